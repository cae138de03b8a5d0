package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"fabricbench/collector/analyze"
	"fabricbench/collector/grade"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/ingest"
	"fabricbench/collector/marker"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/plan"
)

// driver runs a sweep inside its allocation.
type driver struct {
	driverConfig
	scheduler   sbatch.Scheduler
	allocation  sbatch.Allocation
	folder      string
	log         io.Writer // the job's log
	stderr      io.Writer // a batch job's standard error; nil in the user's own command
	progress    io.Writer // the terminal
	readOptions ingest.Options
	planner     *plan.Planner
	load        *loadState // nil for a plain sweep

	held         map[string]bool // the hosts that the allocation still has
	probed       map[string]result.Node
	sharedErrors []result.Finding // the probes' errors that several nodes share
	rails        map[string][]rail
	domains      plan.Domains
	simulated    bool
	finished     bool // the last probe has been taken

	appliedThresholds map[string]bool // by source: those that some step was compared with
	thresholdPasses   []plan.Pass     // the extra runs for the other thresholds
}

// ErrFault means that a sweep has ended with a verdict that must fail its job.
var ErrFault = errors.New("the sweep has found a fault")

// Drive runs the sweep that is configured in a folder, inside the job of this process, and writes that job's log.
// When ctx ends it keeps the finished passes.
func Drive(ctx context.Context, inJob sbatch.Scheduler, folder string, log, stderr io.Writer) error {
	allocation, err := inJob.Allocate(ctx, sbatch.AllocationRequest{}) // the job has its nodes already
	if err != nil {
		return err
	}
	d := &driver{
		scheduler: inJob, allocation: allocation, folder: folder, log: log, stderr: stderr, progress: io.Discard,
	}
	return errors.Join(d.drive(ctx), allocation.Release())
}

func (d *driver) drive(ctx context.Context) error {
	d.appliedThresholds = map[string]bool{}
	d.markStart()
	err := d.setUp(ctx)
	if err == nil {
		err = d.sweep(ctx)
	}
	switch {
	case ctx.Err() != nil || errors.Is(err, sbatch.ErrEnded):
		d.progressf("stopped; the results so far are kept")
		return sbatch.ErrInterrupted
	case errors.Is(err, ErrFault):
		d.markExit(1)
	case err != nil:
		d.writeLine(marker.Error(err.Error()))
		d.markExit(3)
	default:
		d.markExit(0)
	}
	return err
}

// setUp reads the configuration, makes the planner, and asks what the allocation holds.
func (d *driver) setUp(ctx context.Context) error {
	err := readJSON(filepath.Join(d.folder, configFile), &d.driverConfig)
	if err == nil {
		d.readOptions.Standards, err = grade.UnpackStandards(d.Standards)
	}
	if err != nil {
		return err
	}
	d.mark(marker.Nodes, "list", hostlist.Compress(d.Hosts))
	for _, line := range d.Markers {
		d.writeLine(line)
	}
	if d.readOptions.Rules, err = analyze.LoadRules(nil, d.RuleFiles...); err != nil {
		d.progressf("the steps are diagnosed without the site's rules: %s", err)
	}
	// After a bisection's last pass there must be time for the last probe.
	reserve := largeStepTimeout(d.StepTimeout, len(d.Hosts), d.Collectives) + 2*time.Minute
	lastStart := time.Now().Add(d.TimeLimit - reserve)
	options := plan.Options{
		SlowBelow: d.readOptions.Standards.SlowBelow(), Oversubscription: d.Oversubscription,
		Collectives: d.Collectives, OutOfTime: func() bool { return time.Now().After(lastStart) },
		Retested: d.Retested,
	}
	if d.Acceptance {
		options.Untested = result.Failed
	} else if d.Named {
		options.Untested = result.Incomplete
	}
	d.planner = plan.New(d.Hosts, d.Leaves, d.Untested, options)
	if _, err := d.save(); err != nil {
		return err
	}
	d.mark(marker.Sweep, "dir", d.folder)
	state, err := d.allocation.State(ctx)
	d.held = setOf(state.Hosts)
	for _, skipped := range state.Unavailable {
		d.dropHosts(skipped.Nodes, skipped.Reason)
	}
	return err
}

// sweep runs the planner's passes between two probes, and saves the result after each.
func (d *driver) sweep(ctx context.Context) error {
	d.checkHardware(ctx)
	d.startJudging()
	defer d.keepImage(ctx)()
	if err := d.prepareImage(ctx); err != nil {
		return err
	}
	for first := true; ; first = false {
		pass := d.planner.Next()
		if pass.Steps == nil {
			break
		}
		started := time.Now()
		outputs, err := d.runAndCheckJob(ctx, pass)
		if err != nil {
			return err
		}
		if first {
			d.setHardware(pass.Steps, outputs)
			d.setDomains(outputs)
		}
		for i, out := range outputs {
			d.simulated = d.simulated || out.simulated
			if pass.Steps[i].Test == result.TestAll && out.counts() {
				d.copyToLog(out)
			}
		}
		pass.Steps = d.discardUnstarted(pass.Steps, outputs)
		d.planner.Record(pass, time.Since(started).Round(100*time.Millisecond).Seconds())
		file, err := d.save()
		if err != nil {
			return err
		}
		d.progressf("%s", progressOf(&file.Sweep))
	}
	if err := d.runThresholds(ctx); err != nil {
		return err
	}
	if err := d.runLoad(ctx); err != nil {
		return err
	}
	// A link that has dropped under the load fails its node, whatever the figures were.
	d.checkHardware(ctx)
	if _, err := d.allocation.State(ctx); errors.Is(err, sbatch.ErrEnded) {
		return err // that may have stopped the probes
	}
	d.finished = ctx.Err() == nil
	file, err := d.save()
	if err == nil {
		d.drainIfAsked(ctx)
	}
	if err == nil && !file.Verdict.OK() {
		return ErrFault
	}
	return err
}

// runAndCheckJob runs a pass, and then checks that the job and its nodes are still there.
func (d *driver) runAndCheckJob(ctx context.Context, pass plan.Pass) ([]stepOutput, error) {
	d.progressf("%s: %s", pass.Name, pass.Purpose)
	outputs, err := d.runPass(ctx, pass)
	for _, out := range outputs {
		for _, source := range out.thresholds {
			d.appliedThresholds[source] = true
		}
	}
	if err != nil {
		pass.Steps = nil // there are no outputs
	}
	// Slurm ends the steps of a cancelled job before it tells the driver, and such results say nothing of the nodes.
	return outputs, errors.Join(err, ctx.Err(), d.markLostNodes(ctx, pass.Steps, outputs))
}

// progressOf says how the last pass went.
func progressOf(s *result.Sweep) string {
	last, short := s.Passes[len(s.Passes)-1], 0
	for _, step := range s.Steps {
		isShort := step.Outcome == result.StepGood && step.Baseline == result.Slow && step.Test != result.TestRail
		if step.Pass == last.Name && isShort {
			short++
		}
	}
	text := fmt.Sprintf("  %d of %d good, in %.0f s", last.Steps-last.Failed-short, last.Steps, last.Seconds)
	if short > 0 {
		text += fmt.Sprintf("; %d below the reference", short)
	}
	if len(s.BadNodes) > 0 {
		text += "; bad so far: " + hostlist.Compress(s.BadNodes)
	}
	return text
}

// markLostNodes marks the nodes that the allocation has lost during a pass. One that has only become unavailable is
// untested, and its steps count only for wrong data: another user's load would explain the rest. The error says that
// the allocation has ended. If the scheduler does not answer, the sweep goes on.
func (d *driver) markLostNodes(ctx context.Context, steps []result.SweepStep, outputs []stepOutput) error {
	state, err := d.allocation.State(ctx)
	if errors.Is(err, sbatch.ErrEnded) {
		return err
	} else if err == nil {
		d.applyState(state, steps, outputs)
	}
	return nil
}

// applyState marks the nodes that are unavailable in a state of the allocation, or no longer in it.
func (d *driver) applyState(state sbatch.State, steps []result.SweepStep, outputs []stepOutput) {
	for _, skipped := range state.Unavailable {
		hosts := slices.DeleteFunc(slices.Clone(skipped.Nodes), func(host string) bool { return !d.held[host] })
		isAmong := func(host string) bool { return slices.Contains(hosts, host) }
		for i, step := range steps {
			if step.Outcome != result.StepWrongData && slices.ContainsFunc(step.Hosts, isAmong) {
				outputs[i].lost = &sbatch.LostError{Reason: skipped.Reason}
			}
		}
		d.releaseHosts(hosts, skipped.Reason)
	}
	held := setOf(state.Hosts)
	for _, host := range d.alive() {
		if !held[host] {
			d.progressf("  %s has gone down", host)
			d.planner.MarkLost(host)
			delete(d.held, host)
		}
	}
}

// releaseHosts drops hosts that cannot be reached any more, so that they are not probed either.
func (d *driver) releaseHosts(hosts []string, reason string) {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !d.held[host] })
	d.dropHosts(hosts, reason)
	for _, host := range hosts {
		delete(d.held, host)
	}
}

func setOf(hosts []string) map[string]bool {
	set := map[string]bool{}
	for _, host := range hosts {
		set[host] = true
	}
	return set
}

// alive returns the sweep's hosts that the allocation still holds.
func (d *driver) alive() []string {
	return slices.DeleteFunc(slices.Clone(d.Hosts), func(host string) bool { return !d.held[host] })
}

// save writes the result so far, with the advice for each finding. The next marker makes a collector read it.
func (d *driver) save() (result.SweepFile, error) {
	file := d.conclude()
	causes := d.readOptions.Rules.Causes()
	for i, finding := range file.Findings {
		at := slices.IndexFunc(causes, func(cause result.Cause) bool { return cause.Code == finding.Code })
		if at >= 0 {
			file.Findings[i].Advice = causes[at].Advice
		}
	}
	return file, replaceJSON(filepath.Join(d.folder, resultFile), file)
}
