package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"fabricbench/sbatch"
)

// Allocate holds no node: each question and each step queues by itself, or runs beside the steps of the job in
// s.Where. That suits doctor's few short steps. A sweep runs inside a job, on the allocation of InJob.
func (s *Scheduler) Allocate(_ context.Context, r sbatch.AllocationRequest) (sbatch.Allocation, error) {
	where := s.Where
	if where.Job != "" {
		return &queuedAllocation{where, r.Dir}, nil
	}
	where.Hosts = r.Hosts
	where.Partition = cmp.Or(r.Partition, r.Job.Needs.Partition)
	where.Limit = r.Job.Needs.Nodes
	where.Options = slices.Clone(r.Job.SbatchOptions)
	for i, option := range where.Options {
		if strings.HasPrefix(option, "--gpus=") { // a count for the whole job, and each node is asked by itself
			where.Options[i] = fmt.Sprint("--gpus-per-node=", r.Job.Needs.GPUsPerNode)
		}
	}
	return &queuedAllocation{where, r.Dir}, nil
}

// queuedAllocation is the sbatch.Allocation of Scheduler.Allocate.
type queuedAllocation struct {
	where Selection
	dir   string
}

func (a *queuedAllocation) Name() (id, cluster string) { return a.where.Job, "" }

func (*queuedAllocation) Release() error { return nil }

func (a *queuedAllocation) State(context.Context) (sbatch.State, error) {
	return sbatch.State{Hosts: a.where.Hosts}, nil
}

func (a *queuedAllocation) Ask(
	ctx context.Context, hosts []string, script string, limit time.Duration,
) ([]sbatch.Answer, error) {
	where := a.where
	if hosts != nil {
		where.Hosts = hosts
	}
	answers, err := Ask(ctx, where, script, limit)
	if where.Job == "" && errors.Is(err, sbatch.ErrRefused) {
		err = errors.New(err.Error()) // a wrong partition or node is a finding of doctor's, and no wrong use of it
	}
	return answers, err
}

func (a *queuedAllocation) RunStep(ctx context.Context, step sbatch.Step, log io.Writer) error {
	where := a.where
	where.Hosts = step.Hosts
	text, err := queueStep(ctx, where, a.dir, step.Script, step.Limit)
	if err == nil {
		_, err = io.WriteString(log, text)
	}
	return err
}
