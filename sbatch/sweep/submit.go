package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

const (
	// queuePause is the time between queries of the queue.
	queuePause = 2 * time.Second
	// recheckTime is how long a job is pending before we check that its nodes are still idle.
	recheckTime = 10 * time.Second
)

// Outcome is the job of a sweep that has run, and the nodes that it drained.
type Outcome struct {
	JobID   string
	Log     string // empty if there is none
	Drained []string

	folder string
}

// Run runs the sweep to its end. The outcome is valid even with an error. When ctx ends, the job is cancelled.
func (r *Request) Run(ctx context.Context, progress io.Writer) (Outcome, error) {
	var outcome Outcome
	var err error
	if queue, isQueue := r.Scheduler.(sbatch.Queue); isQueue {
		outcome, err = r.runAsJob(ctx, queue, progress)
	} else {
		outcome, err = r.runHere(ctx, progress)
	}
	if outcome.Log == "" || r.DrainLimit == 0 {
		return outcome, err
	}
	var drainErr error
	outcome.Drained, drainErr = drainOnce(ctx, r.Scheduler, outcome.folder, outcome.JobID, r.DrainLimit)
	return outcome, errors.Join(err, drainErr)
}

// runAsJob submits the sweep as a batch job, and follows it.
func (r *Request) runAsJob(ctx context.Context, queue sbatch.Queue, progress io.Writer) (Outcome, error) {
	job, folder, err := r.start(ctx, queue, true)
	if err != nil {
		return Outcome{}, err
	}
	hasLog, err := job.Follow(ctx, progress)
	submitted := job.Submission()
	queue.AwaitEnd(context.WithoutCancel(ctx), submitted.ID)
	if !hasLog {
		return Outcome{JobID: submitted.ID}, err
	}
	return Outcome{JobID: submitted.ID, Log: submitted.Log, folder: folder}, err
}

// Submit submits the sweep as a batch job, and does not wait for it.
func (r *Request) Submit(ctx context.Context, queue sbatch.Queue) (sbatch.Job, error) {
	job, _, err := r.start(ctx, queue, false)
	return job, err
}

// start submits a job for the idle nodes. With watch it waits for the job to start, and submits a new one if another
// job takes some of the nodes first.
func (r *Request) start(
	ctx context.Context, queue sbatch.Queue, watch bool,
) (job sbatch.Job, folder string, err error) {
	deadline := time.Now().Add(r.Wait)
	defer func() {
		if job == nil && folder != "" && !errors.Is(err, sbatch.ErrUnconfirmed) {
			_ = os.RemoveAll(folder) // it has only the configuration of a job that never ran
		}
	}()
	for {
		idle, err := r.awaitIdle(ctx, deadline)
		if err == nil && folder == "" {
			folder, err = r.newFolder()
		}
		if err == nil {
			job, err = r.submit(ctx, folder, idle, deadline)
		}
		if err != nil || !watch {
			return job, folder, err
		}
		submitted := job.Submission()
		withdrawn, why := r.awaitStart(ctx, queue, submitted.ID, idle, deadline)
		if !withdrawn {
			return job, folder, nil
		}
		_ = os.Remove(submitted.Script) // as above
		if time.Now().After(deadline) {
			return nil, folder, fmt.Errorf("%w: job %s did not start within %s (%s), and was withdrawn; "+
				"raise --wait, or give --reservation", ErrNoNodes, submitted.ID, r.Wait, why)
		}
		r.Log.Infof("some nodes of job %s have been taken, so it is withdrawn", submitted.ID)
	}
}

// awaitIdle returns the idle nodes. It waits only while there are too few for a pair and busy ones may become idle.
func (r *Request) awaitIdle(ctx context.Context, deadline time.Time) (sbatch.Survey, error) {
	for logged := false; ; logged = true {
		idle, err := r.findNodes(ctx)
		switch {
		case ctx.Err() != nil:
			return idle, fmt.Errorf("%w: nothing was submitted", sbatch.ErrInterrupted)
		case err != nil || len(idle.Hosts) > 1 || len(idle.Hosts) == 1 && (!idle.Busy || r.Limit == 1):
			return idle, err
		case r.givesWay(idle) && (!r.rotation.waits || time.Now().After(deadline)):
			return idle, ErrBusy
		case !idle.Busy || time.Now().After(deadline):
			return idle, noneIdle(idle)
		case !logged:
			r.Log.Infof("the nodes are busy; waiting up to %s for two to be idle", r.Wait)
		}
		sbatch.Pause(ctx, queuePause)
	}
}

// batch renders the batch job that runs the driver.
func (r *Request) batch(folder string, idle sbatch.Survey, wait time.Duration) (*templates.RenderedJob, error) {
	minutes, err := r.jobMinutes(len(idle.Hosts))
	if err != nil {
		return nil, err
	}
	job, err := r.Scripts.Batch(templates.Allocation{
		Hosts:         idle.Hosts,
		InsteadOfList: idle.InsteadOfList,
		Partition:     idle.Partition,
		Minutes:       minutes,
		Driver:        append(slices.Clone(r.Driver), folder),
		WaitSeconds:   int((wait + time.Minute).Seconds()), // the submitter's own limit comes first
	})
	if err != nil {
		return nil, err
	}
	return job, r.checkTimeLimit(job)
}

// timeLimitMinutes returns the time for the planner's passes. It is enough for sixteen whose steps all hang. What those
// and the image leave over is for a bisection.
func (r *Request) timeLimitMinutes(hosts int) int {
	passes := time.Duration(16 + 2*len(r.Thresholds))
	limit := passes * (r.StepTimeout + time.Duration(hosts)*launchInterval)
	limit += 2*largeStepTimeout(r.StepTimeout, hosts, len(r.Scripts.Collectives)) + 3*time.Minute
	var forImage time.Duration
	if r.Scripts.Unpack != nil {
		forImage += r.ImageTimeout
	}
	if r.Scripts.Pull != nil {
		forImage += r.ImageTimeout
	}
	limit += max(forImage, 8*largeStepTimeout(r.StepTimeout, hosts, 1))
	if r.rotation != nil {
		return min(int(limit.Minutes())+1, r.rotation.limitMinutes(r.StepTimeout))
	}
	return int(limit.Minutes()) + 1
}

func (r *Request) submit(
	ctx context.Context, folder string, idle sbatch.Survey, deadline time.Time,
) (sbatch.Job, error) {
	rendered, err := r.batch(folder, idle, time.Until(deadline))
	if err == nil {
		err = r.writeConfig(folder, idle)
	}
	if err != nil {
		return nil, err
	}
	job, err := r.Scheduler.Submit(ctx, rendered, r.Dir)
	if err == nil {
		r.noteSubmitted(folder, job)
		r.Log.Infof("submitted job %s for %s; its steps' logs go to %s",
			job.Submission().ID, hostlist.Compress(idle.Hosts), folder)
		for _, skipped := range idle.Others {
			r.Log.Warnf("untested: %s", skipped)
		}
	}
	return job, err
}

// awaitStart waits while a job is pending. It cancels the job at the deadline, or if one of its nodes is no longer
// idle, and then returns the scheduler's reason for the wait.
func (r *Request) awaitStart(
	ctx context.Context, queue sbatch.Queue, id string, asked sbatch.Survey, deadline time.Time,
) (withdrawn bool, why string) {
	checked := time.Now()
	for wait := queuePause / 8; ctx.Err() == nil; wait = min(2*wait, queuePause) {
		reason, isPending := queue.Pending(ctx, id)
		if !isPending {
			break
		}
		giveUp := time.Now().After(deadline)
		if !giveUp && time.Since(checked) > recheckTime {
			if why != reason {
				r.Log.Infof("job %s is pending (%s)", id, reason)
			}
			r.hasQueued = true
			selection := inPartition(r.selection(), asked.Partition)
			selection.Hosts = asked.Hosts
			idle, err := r.Scheduler.Survey(ctx, selection)
			checked, why = time.Now(), reason
			isTaken := func(host string) bool { return !slices.Contains(idle.Hosts, host) }
			giveUp = err == nil && slices.ContainsFunc(asked.Hosts, isTaken)
		}
		if giveUp && queue.Withdraw(ctx, id) {
			return true, reason
		}
		sbatch.Pause(ctx, wait)
	}
	return false, ""
}
