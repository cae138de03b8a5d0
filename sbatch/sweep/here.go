package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
)

// runHere runs the driver in this process.
func (r *Request) runHere(ctx context.Context, progress io.Writer) (_ Outcome, err error) {
	idle, err := r.findNodes(ctx)
	switch {
	case err != nil:
		return Outcome{}, err
	case r.givesWay(idle):
		return Outcome{}, ErrBusy
	case idle.Hosts == nil:
		return Outcome{}, noneIdle(idle)
	}
	for _, skipped := range idle.Others {
		r.Log.Warnf("untested: %s", skipped)
	}
	minutes, err := r.jobMinutes(len(idle.Hosts))
	if err != nil {
		return Outcome{}, err
	}
	allocation, err := r.Scheduler.Allocate(ctx, sbatch.AllocationRequest{
		Job: &r.Scripts.RenderedJob, Hosts: idle.Hosts, Partition: idle.Partition, Dir: r.Dir,
		StartTimeout: r.ImageTimeout, TimeLimit: time.Duration(minutes) * time.Minute,
	})
	if err != nil {
		return Outcome{}, err
	}
	defer func() { err = errors.Join(err, allocation.Release()) }()

	folder, err := r.newFolder()
	if err == nil {
		err = r.writeConfig(folder, idle)
	}
	if err != nil {
		return Outcome{}, err
	}
	log, err := os.Create(folder + ".out")
	if err != nil {
		return Outcome{}, err
	}
	d := &driver{scheduler: r.Scheduler, allocation: allocation, folder: folder, log: log, progress: progress}
	id, _ := allocation.Name()
	r.Log.Infof("sweeping %s in job %s", hostlist.Compress(idle.Hosts), id)
	if limit := r.Scripts.TimeLimit; limit > 0 && idle.Job == "" { // a job of the user's has its own
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	if err = d.drive(ctx); errors.Is(err, ErrFault) {
		err = nil // the report says which
	} else if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("%w: the sweep has reached its time limit of %s; raise --time", err, r.Scripts.TimeLimit)
	}
	return Outcome{JobID: id, Log: log.Name(), folder: folder}, errors.Join(err, log.Close())
}
