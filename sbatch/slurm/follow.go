package slurm

import (
	"context"
	"fmt"
	"io"
	"time"

	"fabricbench/sbatch"
)

const (
	// logInterval is the time between reads of the log, which cost the controller nothing.
	logInterval = 250 * time.Millisecond
	// The time between queries of the controller doubles from the first of these to the second.
	minQueryInterval, maxQueryInterval = time.Second, 20 * time.Second
	// outageLimit is how long to wait while the controller does not answer and the log does not grow.
	outageLimit = 15 * time.Minute
	// settleTime is how long the last lines may take to arrive over a network file system.
	settleTime = 10 * time.Second
)

// Follow reads the log from the folder that the nodes share.
func (j *Job) Follow(ctx context.Context, out io.Writer) (hasLog bool, err error) {
	return j.follow(ctx, out, controller{query, func(id jobID) error { return cancel(id) }})
}

// controller is the part of Slurm that following needs. Tests replace it.
type controller struct {
	query  func(context.Context, jobID) (Status, error)
	cancel func(jobID) error
}

// queryResult is the controller's answer to one query.
type queryResult struct {
	status Status
	err    error
}

// follower is the state of following one job.
type follower struct {
	*Job
	output jobLog

	status    Status
	answered  time.Time // when the controller last answered; it is not asked again once the job has ended
	lastErr   error     // the controller's error, while it does not answer
	interval  time.Duration
	nextQuery time.Time
	ending    time.Time // when the job first seemed to be ending
	cancelled bool
	lastState string // what logState printed last
}

func (j *Job) follow(ctx context.Context, out io.Writer, slurmctld controller) (hasLog bool, err error) {
	f := follower{Job: j, output: jobLog{out: out, id: j.ID, since: j.submitted}, answered: time.Now()}
	f.querySoon()
	// Queries run beside the loop, because they block for many seconds if the controller is down.
	queryCtx, stopQueries := context.WithCancel(context.WithoutCancel(ctx))
	defer stopQueries()
	var results chan queryResult
	tick := time.NewTicker(logInterval)
	defer tick.Stop()

	for interrupt := ctx.Done(); ; {
		select {
		case <-interrupt:
			interrupt = nil
			if err := slurmctld.cancel(j.id); err != nil {
				err = fmt.Errorf("job %s may still run; cancel it with `scancel %[1]s`:\n%w", j.ID, err)
				return f.output.started(), err
			}
			j.log.Infof("cancelling job %s", j.ID)
			f.cancelled, f.ending = true, time.Now()
			f.querySoon()
		case got := <-results:
			results = nil
			f.onQueryResult(got)
		case <-tick.C:
		}
		if err := f.readLog(); err != nil {
			return false, fmt.Errorf("job %s goes on, but its log cannot be read: %w", j.ID, err)
		}
		if over, err := f.isOver(); over {
			return f.output.started(), err
		}
		if results == nil && !f.status.Ended() && time.Now().After(f.nextQuery) {
			results = make(chan queryResult, 1)
			go func(to chan<- queryResult) {
				status, err := slurmctld.query(queryCtx, j.id)
				to <- queryResult{status, err}
			}(results)
		}
	}
}

func (f *follower) querySoon() {
	f.interval = minQueryInterval
	f.nextQuery = time.Now().Add(f.interval)
}

// logState prints the job's state, unless it is the same as before.
func (f *follower) logState(text string) {
	if text != f.lastState {
		f.lastState = text
		f.log.Infof("job %s %s", f.ID, text)
	}
}

// onQueryResult takes in the controller's answer, and sets the time of the next query.
func (f *follower) onQueryResult(got queryResult) {
	f.interval = min(2*f.interval, maxQueryInterval)
	f.nextQuery = time.Now().Add(f.interval)
	if got.err != nil {
		if f.lastErr == nil {
			f.log.Warnf("the controller does not answer; still following job %s\n%s", f.ID, got.err)
		}
		f.lastErr = got.err
		return
	}
	if f.lastErr != nil {
		f.log.Info("the controller answers again")
	}
	f.status = got.status
	f.answered = time.Now()
	f.lastErr = nil
	f.setLog(f.status.Log)
	switch {
	case f.status.State == "PENDING" && f.status.Reason != "":
		f.ending = time.Time{} // it may have been requeued
		text := "is pending (" + f.status.WhyPending() + ")"
		if f.status.Start != "" {
			text += "; expected to start at " + f.status.Start
		}
		f.logState(text)
	case f.status.State == "COMPLETING" && !f.status.MayRequeue && f.ending.IsZero() &&
		!f.output.job.Started.IsZero():
		f.ending = time.Now()
	case f.status.State == "RUNNING":
		f.logState("is running on " + f.status.Nodes)
	case f.status.State == "SUSPENDED" || f.status.State == "CONFIGURING":
		f.logState("is " + f.status.State)
	}
}

// readLog prints the log's new rows. It brings the next query forward if the log shows a failure or its end.
func (f *follower) readLog() error {
	before := f.output.job
	// A job that completed has written its log, whatever the clocks say about the file's age.
	if err := f.output.poll(f.Log, f.status.State == "COMPLETED"); err != nil {
		return err
	}
	job := f.output.job
	if job.NodeList != "" && job.NodeList != before.NodeList {
		f.logState("is running on " + job.NodeList)
	}
	f.output.flush()
	justExited := job.ExitStatus != nil && before.ExitStatus == nil
	if justExited {
		f.ending = time.Now()
	}
	if justExited || len(job.Findings) > len(before.Findings) {
		f.querySoon()
	}
	return nil
}

// isOver decides whether to stop. The log counts first, so that neither a slow epilog nor a dead controller delays
// the result.
func (f *follower) isOver() (bool, error) {
	exit := f.output.job.ExitStatus
	quietSince := func(event time.Time) time.Duration { return min(time.Since(event), time.Since(f.output.grew)) }
	switch {
	case exit != nil && *exit == 0:
	case f.status.Ended():
		// Only a script that ran to its end has last lines that may still arrive.
		expectsMore := exit == nil && (f.status.State == "COMPLETED" || f.status.State == "FAILED")
		if expectsMore && quietSince(f.answered) < settleTime {
			return false, nil
		}
		if f.status.State != "COMPLETED" && f.output.started() {
			f.logState("ended: " + f.status.State)
		}
	case !f.ending.IsZero() && quietSince(f.ending) > settleTime:
	case f.lastErr != nil && quietSince(f.answered) > outageLimit:
		return true, fmt.Errorf("no answer about job %s for %s; it was not cancelled. "+
			"When it has run: fabricbench collect %s\n%w", f.ID, outageLimit, f.Log, f.lastErr)
	default:
		return false, nil
	}
	return true, f.outcome()
}

// outcome returns the error for a job that is over. It is nil if the job has run, whatever its result.
func (f *follower) outcome() error {
	switch {
	case f.cancelled:
		return fmt.Errorf("%w: job %s was cancelled", sbatch.ErrInterrupted, f.ID)
	case !f.output.job.Started.IsZero():
		return nil // from the script's first line on, the log's verdict tells the rest
	case !f.output.started() && (f.status.State == "COMPLETED" || f.status.State == "FAILED"):
		return fmt.Errorf("job %s ended as %s and left no log at %s; "+
			"that folder must exist on the compute nodes too, so choose a shared one with -o",
			f.ID, f.status.State, f.Log)
	}
	return fmt.Errorf("job %s is %s: %w", f.ID, f.status.State, sbatch.ErrNeverRan)
}
