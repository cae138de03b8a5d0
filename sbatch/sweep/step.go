package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"fabricbench/collector/query"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/plan"
)

// launchInterval is the time between the starts of two steps, since slurmctld creates steps one at a time.
const launchInterval = 20 * time.Millisecond

// These name a sweep's other scripts. They never appear in its results.
const (
	pulling     result.SweepTest = "pull"
	unpacking   result.SweepTest = "unpack"
	perRail     result.SweepTest = "per-rail"
	allOverNICs result.SweepTest = "all-over-nics"
)

// largeStepTimeout is the time limit of a step on many nodes. NCCL takes longer to start the more ranks there are.
func largeStepTimeout(stepTimeout time.Duration, hosts, collectives int) time.Duration {
	return stepTimeout * time.Duration(max(collectives, 1)*(2+hosts/256))
}

// stepOutput is what the driver needs to know of a step's log.
type stepOutput struct {
	path       string
	size       int64       // without what the step printed while it was being stopped
	job        *result.Job // nil if the step was lost
	gpu        string
	simulated  bool
	thresholds []string // the sources of those that it was compared with

	timedOut  bool
	failed    bool              // its script's exit status was not 0
	unstarted []string          // the hosts on which a container did not start
	lost      *sbatch.LostError // set if the scheduler could not start or follow the step
}

// counts reports whether the step's result is evidence about its nodes.
func (o stepOutput) counts() bool { return len(o.unstarted) == 0 && o.lost == nil }

// runPass runs a pass's steps at once, and fills in their results. An error is the driver's own, such as a full disk,
// and says nothing of any node.
func (d *driver) runPass(ctx context.Context, pass plan.Pass) ([]stepOutput, error) {
	dir := d.passFolder(pass.Name)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	outputs, errs := make([]stepOutput, len(pass.Steps)), make([]error, len(pass.Steps))
	var steps sync.WaitGroup
	for i := 0; i < len(pass.Steps) && ctx.Err() == nil; i++ {
		step := &pass.Steps[i]
		// Not .out or .log: a search for jobs' logs would take each step for a job.
		path := filepath.Join(dir, d.logName(step)+".txt")
		step.Log = d.relative(path)
		steps.Go(func() {
			outputs[i], errs[i] = d.runStep(ctx, step, path)
			if errs[i] == nil && d.PerRail && step.Test == result.TestPair && step.Outcome == result.StepGood {
				errs[i] = d.runRails(ctx, step, &outputs[i])
			}
		})
		sbatch.Pause(ctx, launchInterval)
	}
	steps.Wait()
	if at := slices.IndexFunc(errs, func(err error) bool { return err != nil }); at >= 0 {
		return nil, errs[at]
	}
	return outputs, nil
}

// passFolder returns the folder for the logs of a pass.
func (d *driver) passFolder(name string) string {
	return filepath.Join(d.folder, strings.ReplaceAll(name, " ", "-"))
}

// runRails runs a pair again after its ring, with each GPU sending through its own NIC. NCCL routes a ring round a
// weak NIC, but in this run it cannot. A worse result replaces the pair's.
func (d *driver) runRails(ctx context.Context, pair *result.SweepStep, ring *stepOutput) error {
	named := func(path string) string { return strings.TrimSuffix(path, ".txt") + ".rails.txt" }
	step := result.SweepStep{Test: perRail, Hosts: pair.Hosts, Log: named(pair.Log)}
	out, err := d.runStep(ctx, &step, named(ring.path))
	ring.unstarted, ring.lost = out.unstarted, out.lost
	ring.thresholds = append(ring.thresholds, out.thresholds...)
	pair.SlowestRail = step.BusBW
	if step.Outcome != result.StepGood {
		pair.Outcome, pair.Diagnosis = step.Outcome, step.Diagnosis
		pair.BusBW = 0
		pair.Log, pair.Line = step.Log, step.Line
	} else if step.Baseline == result.Slow && pair.Baseline != result.Slow {
		pair.Baseline, pair.Shortfall = step.Baseline, "per rail, "+step.Shortfall
		pair.Log, pair.Line = step.Log, step.Line
	}
	return err
}

// logName names a step's log after its hosts and its rail.
func (d *driver) logName(step *result.SweepStep) string {
	switch {
	case len(step.Hosts) > 2:
		return step.Hosts[0] + "+" + strconv.Itoa(len(step.Hosts)-1)
	case step.Rail != "" && d.railOf(step).nth > 0:
		return fmt.Sprintf("%s.gpu%d.%d", strings.Join(step.Hosts, "+"), d.railOf(step).gpu, d.railOf(step).nth+1)
	case step.Rail != "":
		return strings.Join(step.Hosts, "+") + ".gpu" + strconv.Itoa(d.railOf(step).gpu)
	}
	return strings.Join(step.Hosts, "+")
}

// runStep runs and judges a step. It repeats one that was lost, or whose containers did not all start.
func (d *driver) runStep(ctx context.Context, step *result.SweepStep, path string) (stepOutput, error) {
	planned := *step
	out, err := d.attemptStep(ctx, step, path, sbatch.EndOthers)
	if err != nil || out.counts() || ctx.Err() != nil {
		return out, err
	}
	*step = planned
	if out.lost != nil {
		return d.attemptStep(ctx, step, path, sbatch.EndOthers)
	}
	return d.repeatUnstarted(ctx, step, path)
}

// attemptStep runs a step once, and judges it.
func (d *driver) attemptStep(ctx context.Context, step *result.SweepStep, path string,
	onFailure sbatch.FailurePolicy) (stepOutput, error) {
	limit := d.StepTimeout
	switch {
	case step.Test == result.TestAll || step.Test == result.TestDomain || step.Test == result.TestSubset:
		limit = largeStepTimeout(d.StepTimeout, len(step.Hosts), d.Collectives)
	case len(step.Hosts) > 2:
		limit = largeStepTimeout(d.StepTimeout, len(step.Hosts), 1)
	}
	out, err := d.runScript(ctx, step, path, limit+d.optionsOf(step).extraTime, onFailure)
	if err != nil || out.lost != nil {
		return out, err
	}
	log, err := os.Open(path)
	if err != nil {
		return out, err
	}
	defer log.Close()
	options := d.readOptions
	options.Stdin = io.NewSectionReader(log, 0, out.size)
	jobs, err := query.Read(ctx, []string{"-"}, options)
	if err != nil || len(jobs) == 0 {
		return out, fmt.Errorf("cannot read %s: %w", path, errors.Join(err, io.ErrUnexpectedEOF))
	}
	job := &jobs[0]
	d.noteChecks(step, job)
	out.job = job
	out.gpu = gpuOf(job)
	out.simulated = job.Simulated
	out.thresholds = thresholdsOf(job)
	setOutcome(step, job, out.timedOut)
	if step.Domain != "" {
		d.setPath(step, job)
	}
	if step.Outcome != result.StepCrashed && step.Outcome != result.StepHung {
		out.unstarted = nil // the program has run
	}
	return out, nil
}

// runScript runs a step's script for at most limit, and writes its log to path.
func (d *driver) runScript(ctx context.Context, step *result.SweepStep, path string, limit time.Duration,
	onFailure sbatch.FailurePolicy) (stepOutput, error) {
	script, err := os.ReadFile(scriptPath(d.folder, d.scriptOf(step)))
	if err != nil {
		return stepOutput{}, err
	}
	log, err := os.Create(path)
	if err != nil {
		return stepOutput{}, err
	}
	defer log.Close()
	size := func() int64 {
		if info, err := log.Stat(); err == nil {
			return info.Size()
		}
		return 0
	}
	var halfway atomic.Int64
	defer time.AfterFunc(limit/2, func() { halfway.Store(size()) }).Stop()
	out, options := stepOutput{path: path}, d.optionsOf(step)
	err = d.allocation.RunStep(ctx, sbatch.Step{
		Script: script, Hosts: step.Hosts, Limit: limit, OnFailure: onFailure,
		Env: append(d.railVariables(step), options.env...), OwnImage: options.ownImage,
		BeforeStop: func() { out.size, out.timedOut = size(), true },
	}, log)
	out.failed = err != nil
	if errors.As(err, &out.lost) {
		return out, nil
	}
	if !out.timedOut {
		out.size = size()
	}
	if out.size == 0 { // the script's first act is to print
		err = errors.Join(err, ctx.Err(), io.ErrUnexpectedEOF)
		return out, fmt.Errorf("a step could not start or write %s: %w", path, err)
	}
	if d.InContainer {
		inTime := out.size
		if out.timedOut && step.Test != unpacking { // a benchmark has not hung if its container took most of the time
			inTime = halfway.Load()
		}
		out.unstarted = unstartedHosts(io.NewSectionReader(log, 0, inTime), step.Hosts)
	}
	return out, nil
}
