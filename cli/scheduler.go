package cli

import (
	"context"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/fleet"
	"fabricbench/sbatch"
	"fabricbench/sbatch/kubernetes"
	"fabricbench/sbatch/slurm"
	"fabricbench/sbatch/ssh"
	"fabricbench/templates"
)

// schedulerOptions is what a command tells its scheduler.
type schedulerOptions struct {
	// useCurrentJob says that a command which runs inside a job takes that job's nodes.
	useCurrentJob bool
	// where is doctor's --wait and --job.
	where slurm.Selection
	// wait is --wait, if the user has given it.
	wait time.Duration
	// isDryRun is a sweep's --dry-run.
	isDryRun bool
}

// newScheduler returns what starts the jobs of a target. It contacts nothing.
func (s *invocation) newScheduler(job *templates.RenderedJob, options schedulerOptions) (sbatch.Scheduler, error) {
	switch job.Target {
	case "slurm":
		scheduler := &slurm.Scheduler{Log: s.log, Where: options.where}
		if id := slurm.CurrentJob(); id != "" && options.useCurrentJob {
			return scheduler.InJob(id), nil
		}
		return scheduler, nil
	case "mpijob":
		isOffline := options.isDryRun && job.Needs.Hosts != nil
		return &kubernetes.Scheduler{Log: s.log, Wait: options.wait, IsOffline: isOffline}, nil
	case "mpirun":
		return &ssh.Scheduler{Log: s.log}, nil
	}
	return nil, usagef("fabricbench cannot start the jobs of the target %s itself; "+
		"use `fabricbench render %s -o DIR`, which says how to start one", job.Target, job.Workload)
}

// whereToSweep says whether a sweep takes the job that it runs in. It does not if that job is only there to start it.
func whereToSweep(c *cli.Context) schedulerOptions {
	id := slurm.CurrentJob()
	size, _ := sweepSize(c) // sweepRequest reports a wrong one
	return schedulerOptions{useCurrentJob: id != "" && !slurm.IsLauncher(c.Context, id, size)}
}

// membersTimeout is how long nodes waits for a scheduler, which it can do without.
const membersTimeout = 10 * time.Second

// withSlurmsNodes adds what Slurm says of the nodes, if this host has it.
func (s *invocation) withSlurmsNodes(c *cli.Context, nodes fleet.Nodes) fleet.Nodes {
	if !slurm.Installed() {
		return nodes
	}
	ctx, cancel := context.WithTimeout(c.Context, membersTimeout)
	defer cancel()
	cluster, members, err := slurm.Members(ctx)
	if err != nil {
		s.log.Warn("Slurm does not answer, so its drains and the nodes that no job names are left out")
		return nodes
	}
	return nodes.WithMembers(cluster, members)
}

// withKubernetesNodes adds what Kubernetes says of the nodes. It asks only if some were tested on the cluster of
// kubectl's current context.
func (s *invocation) withKubernetesNodes(c *cli.Context, nodes fleet.Nodes) fleet.Nodes {
	if !slices.ContainsFunc(nodes, func(node fleet.Node) bool { return node.Target == "mpijob" }) {
		return nodes
	}
	ctx, cancel := context.WithTimeout(c.Context, membersTimeout)
	defer cancel()
	scheduler := &kubernetes.Scheduler{Log: s.log}
	cluster := scheduler.ClusterName(ctx)
	if cluster == "" || !slices.ContainsFunc(nodes, func(node fleet.Node) bool { return node.Cluster == cluster }) {
		return nodes
	}
	members, err := scheduler.Members(ctx)
	if err != nil {
		s.log.Warn("Kubernetes does not answer, so its cordons and the nodes that no job names are left out")
		return nodes
	}
	return nodes.WithMembers(cluster, members)
}

// currentJob returns the scheduler as the driver of a sweep's batch job sees it.
func (s *invocation) currentJob() sbatch.Scheduler {
	return (&slurm.Scheduler{Log: s.log}).InJob(slurm.CurrentJob())
}

// renderForScheduler renders jobs, and returns them with their target's scheduler. It renders them again if the
// cluster forces settings on them.
func (s *invocation) renderForScheduler(
	ctx context.Context, options schedulerOptions,
	render func(forced []templates.Setting) ([]*templates.RenderedJob, error),
) ([]*templates.RenderedJob, sbatch.Scheduler, error) {
	jobs, err := render(nil)
	if err != nil {
		return nil, nil, err
	}
	for _, job := range jobs {
		if first := jobs[0]; job.Target != first.Target {
			return nil, nil, usagef("%s has the target %s, and %s has %s; give one --target for all",
				first.Workload, first.Target, job.Workload, job.Target)
		}
	}
	scheduler, err := s.newScheduler(jobs[0], options)
	if err != nil {
		return nil, nil, err
	}
	if forced := scheduler.Settings(ctx); forced != nil {
		jobs, err = render(forced)
	}
	return jobs, scheduler, err
}

// queueOf returns the scheduler for --detach, which needs jobs that go on without this command.
func queueOf(scheduler sbatch.Scheduler, job *templates.RenderedJob) (sbatch.Queue, error) {
	queue, isQueue := scheduler.(sbatch.Queue)
	switch {
	case isQueue:
		return queue, nil
	case job.Target == "slurm":
		return nil, usagef("inside an allocation there is nothing to submit; leave out --detach")
	}
	return nil, usagef("with the target %s this command runs the job itself; "+
		"leave out --detach, and use nohup or tmux", job.Target)
}
