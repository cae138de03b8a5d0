package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/stepjob"
	"fabricbench/templates"
)

const (
	// pullTime is how long a job's pods may take to start while nothing hinders them.
	pullTime = 30 * time.Minute
	// graceTime is how long a launcher may outlast its time limit. That counts only once it has reached its workers.
	graceTime = 15 * time.Minute
)

// Submit creates an MPIJob, and waits until its workers run. Follow starts its launcher.
func (s *Scheduler) Submit(ctx context.Context, rendered *templates.RenderedJob, dir string) (sbatch.Job, error) {
	needs := rendered.Needs
	hosts, err := s.candidates(ctx, rendered)
	if _, isShort := errors.AsType[*shortage](err); isShort {
		return nil, fmt.Errorf("%s cannot start now, so %w; --wait TIME waits for nodes\n%w",
			rendered.Workload, sbatch.ErrNeverRan, err)
	} else if err != nil {
		return nil, err
	}
	j := &stepjob.Job{Probes: needs.Probe.Path != "", Step: sbatch.Step{Limit: math.MaxInt64}}
	options := templates.MPIJobOptions{Nodes: hosts, Workers: needs.Nodes, Gated: j.Probes}
	if needs.Seconds > 0 {
		j.Step.Limit = time.Duration(needs.Seconds)*time.Second + graceTime
		options.Seconds = int((s.Wait + pullTime + j.Step.Limit).Seconds())
	}
	job, err := s.create(ctx, rendered, options)
	if err != nil {
		return nil, err
	}
	workers, obstacles, err := job.awaitWorkers(ctx, needs.Nodes, pullTime, true)
	if err == nil && obstacles != nil {
		err = job.neverRan(obstacles)
	}
	if err == nil {
		j.Allocation = &launcher{allocation: newAllocation(job, workers, needs), isGated: options.Gated}
		err = j.CreateFiles(dir, rendered.Target, job.manifest, ".yaml", 0o666)
	}
	if err != nil {
		return nil, errors.Join(err, job.remove())
	}
	for _, worker := range workers {
		j.Step.Hosts = append(j.Step.Hosts, worker.Spec.NodeName)
	}
	s.Log.Infof("job %s has %s", job.id, hostlist.Compress(j.Step.Hosts))
	return j, nil
}

// neverRan returns the error for a job whose pods did not all start.
func (m *mpiJob) neverRan(obstacles []obstacle) error {
	return fmt.Errorf("job %s cannot start, so %w:\n  %s",
		m.id, sbatch.ErrNeverRan, strings.Join(describe(obstacles), "\n  "))
}
