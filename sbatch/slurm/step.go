package slurm

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
)

//go:embed step.sh
var stepScript string

// queueStep runs a rendered step in dir on all of the selection's Hosts at once, for up to limit, and returns its log.
// Unless the selection names a job, it has the nodes to itself. It returns an error if the script did not start.
func queueStep(ctx context.Context, s Selection, dir string, script []byte, limit time.Duration) (string, error) {
	call, err := s.planOneSrun(ctx, limit)
	if err != nil {
		return "", err
	}
	waiting, cancel := context.WithTimeout(ctx, s.Wait+limit)
	defer cancel()
	name := newJobName()
	command := []string{
		"--chdir=" + dir, "/bin/bash", "-c", stepScript,
		"step", string(script), hostlist.Compress(s.Hosts), strconv.Itoa(len(s.Hosts)),
	}
	call.hosts = s.Hosts
	log, stderr, err := runSrun(waiting, call.arguments(name, command...)...)
	if waiting.Err() != nil {
		if err := s.cancelJobs(name); err != nil {
			return log, err
		}
	}
	switch {
	case ctx.Err() != nil:
		return "", sbatch.ErrInterrupted
	case log == "":
		return "", errors.New(s.explain(call, stderr, err))
	}
	return log, nil
}

// planOneSrun plans one srun for all of the hosts.
func (s Selection) planOneSrun(ctx context.Context, limit time.Duration) (srun, error) {
	if s.Job != "" {
		sruns, err := s.planInJob(ctx)
		if err != nil {
			return srun{}, err
		}
		return sruns[0], nil
	}
	all, err := nodeStates(ctx)
	if err != nil {
		return srun{}, err
	}
	chosen, err := s.pick(all)
	if err != nil {
		return srun{}, err
	}
	for _, node := range chosen {
		if strings.HasPrefix(node.State, "mixed") { // an exclusive job could preempt the one that is there
			node.State = "allocated"
		}
		if problem := s.whyUnavailable(node, sbatchReservation); problem != "" {
			return srun{}, errors.New(node.Name + ": " + problem)
		}
	}
	minutes := fmt.Sprintf("--time=%.0f", limit.Minutes())
	options := []string{"--partition=" + chosen[0].Partition, s.immediate(), "--exclusive", minutes}
	return srun{options: append(options, admissionOptions(s.Options)...)}, nil
}
