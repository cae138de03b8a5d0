package slurm

import (
	"context"
	_ "embed"
	"strconv"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch/internal/nodes"
)

// This file makes a job's allocation an sbatch.ImageKeeper, through Pyxis's named containers.

//go:embed containers.sh
var containersScript string

// removalTime is Slurm's usual KillWait: how long the tasks of a job that has ended may go on.
const removalTime = 30 * time.Second

func (a *jobAllocation) RemoveImage(ctx context.Context, hosts []string) bool {
	if a.container == "" || len(hosts) == 0 {
		return true
	}
	answers, err := a.Ask(ctx, hosts, containersScript+nodes.Call("remove_container", a.container), 2*time.Minute)
	return err == nil && len(nodes.Silent(answers)) == 0
}

// KeepImage starts a step now that waits for the job's end, since a job that has ended can start none.
func (a *jobAllocation) KeepImage(ctx context.Context, name string, hosts []string) (remove func(hosts []string)) {
	a.container = "fabricbench-" + a.id + "-" + name
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ended, count := make(chan struct{}), strconv.Itoa(len(hosts))
	go func() {
		defer close(ended)
		_, _, _ = runSrun(ctx, "--jobid="+a.id, "--nodelist="+hostlist.Compress(hosts), "--nodes="+count,
			"--ntasks="+count, "--ntasks-per-node=1", "--overlap", "--mem=0", "--gres=none", "--mpi=none",
			"--cpu-bind=none", "--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--input=none", "--chdir=/",
			"--export=ALL", "--job-name=remove-image",
			"/bin/bash", "-c", containersScript+nodes.Call("remove_at_end", a.container))
	}()
	return func(hosts []string) {
		if !a.RemoveImage(ctx, hosts) {
			select {
			case <-ended:
			case <-time.After(removalTime):
			}
		}
		cancel()
		<-ended
	}
}
