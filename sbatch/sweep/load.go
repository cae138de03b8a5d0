package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/burnin"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/sbatch/internal/plan"
)

// The load is what follows the planner's passes: the GPU workloads, and then a burn-in. The nodes are probed
// throughout. A plain sweep has none.

// loadState is what the driver keeps of the load.
type loadState struct {
	judge     *burnin.Judge
	since     time.Time // of the first probe
	nextProbe time.Time
	reported  int // how many of the judge's faults the planner and the user have been told

	hasBegun    bool               // the planner's passes are over
	passes      []result.SweepPass // of the GPU workloads
	burnIn      result.BurnIn
	stepOptions map[result.SweepTest]stepOptions // for the pass that runs

	mutex  sync.Mutex // for the checks, since steps end side by side
	checks checks
}

// stepOptions is how a step of the load differs from one of the planner's.
type stepOptions struct {
	extraTime time.Duration
	env       []string
	ownImage  bool
}

// optionsOf returns those of a step. They are zero for any that is not of the load.
func (d *driver) optionsOf(step *result.SweepStep) stepOptions {
	if d.load == nil {
		return stepOptions{}
	}
	return d.load.stepOptions[step.Test]
}

// startJudging begins to follow the nodes from their first probe, if there is to be a load.
func (d *driver) startJudging() {
	if d.Load == nil {
		return
	}
	d.load = &loadState{since: time.Now(), stepOptions: map[result.SweepTest]stepOptions{}}
	d.load.burnIn = result.BurnIn{AskedSeconds: d.Load.Duration.Seconds(), Loads: []string{}}
	d.load.checks = checks{thresholds: map[string]result.Check{}, gpus: map[gpuCheck]result.Check{}}
	d.load.judge = burnin.New(d.Hosts, burnin.Options{
		Rules: d.readOptions.Rules, Expected: d.expected(),
		SlowBelow: d.slowBelow(), Oversubscription: d.Oversubscription,
	})
	probes := map[string]*result.Topology{}
	for _, host := range d.Hosts {
		probes[host] = d.firstProbe(host)
	}
	d.load.judge.Probe(d.load.since, probes)
	d.load.reported = len(d.load.judge.Faults()) // the planner has these from the same probe
}

// slowBelow returns the percentage of its peers' bandwidth under which a step is slow.
func (d *driver) slowBelow() float64 {
	return cmp.Or(d.readOptions.Standards.SlowBelow(), plan.DefaultSlowBelow)
}

// runLoad runs the GPU workloads and the burn-in on the nodes that have passed so far.
func (d *driver) runLoad(ctx context.Context) error {
	if d.load == nil {
		return nil
	}
	d.load.hasBegun = true
	swept := d.planner.Conclude()
	for _, node := range fitForLoad(&swept.Sweep, d.sharedErrors != nil) {
		d.load.judge.Admit(node, d.load.since)
	}
	err := d.probeLoad(ctx)
	for _, w := range d.Load.Workloads {
		if err == nil {
			err = d.runWorkloadOnce(ctx, w)
		}
	}
	if err == nil && d.Load.Duration > 0 {
		err = d.burnIn(ctx)
	}
	if err == nil {
		err = d.probeLoad(ctx)
	}
	d.markDoubts()
	_, saveErr := d.save()
	return cmp.Or(err, saveErr)
}

// fitForLoad returns the healthy nodes, and those that are undecided only for want of a peer.
func fitForLoad(s *result.Sweep, hasSharedErrors bool) []result.SweepNode {
	hasPassed, hasFailed := map[string]bool{}, map[string]bool{}
	for _, step := range s.Steps {
		for _, host := range step.Hosts {
			hasPassed[host] = true
			hasFailed[host] = hasFailed[host] || step.Outcome != result.StepGood || step.Baseline == result.Slow
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n result.SweepNode) bool {
		lacksPeer := n.State == result.NodeUndecided && hasPassed[n.Host] && !hasFailed[n.Host] && !hasSharedErrors
		return n.State != result.NodeHealthy && !lacksPeer
	})
}

// whileProbing calls run, and probes the nodes whenever that is due meanwhile. run must leave the judge, the planner
// and the logs alone.
func (d *driver) whileProbing(ctx context.Context, run func()) (span burnin.Span, err error) {
	span.From = time.Now()
	ended := make(chan time.Time)
	go func() {
		run()
		ended <- time.Now()
	}()
	for {
		select {
		case span.To = <-ended:
			return span, err
		case <-time.After(time.Until(d.load.nextProbe)):
			err = cmp.Or(err, d.probeLoad(ctx))
		}
	}
}

// probeLoad probes the nodes for the judge, and acts on what is new. These probes are not kept.
func (d *driver) probeLoad(ctx context.Context) error {
	const mostInARow = 3
	defer func() { d.load.nextProbe = time.Now().Add(d.Load.probeInterval()) }()
	for i := 0; i < mostInARow && d.Probes; i++ {
		answers, _ := d.runOnAllNodes(ctx, nodes.ProbeScript) // the next probe shows what this one misses
		if ctx.Err() != nil {
			break
		}
		probes := map[string]*result.Topology{}
		for _, answer := range answers {
			if answer.Problem == "" {
				probes[answer.Host], _ = nodes.ReadProbe(answer.Facts)
			}
		}
		if len(probes) > 0 {
			d.load.burnIn.Probes++
		}
		if !d.load.judge.Probe(time.Now(), probes) {
			break
		}
	}
	return cmp.Or(d.reportFaults(), ctx.Err())
}

// reportFaults tells the planner and the user of the judge's new faults, and saves them at once.
func (d *driver) reportFaults() error {
	faults := d.load.judge.Faults()[d.load.reported:]
	if d.load.reported += len(faults); len(faults) == 0 {
		return nil
	}
	for _, f := range faults {
		if f.Undecided {
			d.planner.MarkUndecided(f.Host, "it has a fault that may not be its own ("+string(f.Criterion)+")")
			continue
		}
		bad := plan.Fault{Code: f.Code, Reason: d.reasonOf(f), Verdict: f.Verdict, Part: f.Part}
		if f.Part == result.PartNIC && f.Device != "" {
			bad.NICs = []string{f.Device}
		}
		d.planner.MarkBad(f.Host, bad)
	}
	_, err := d.save()
	const mostLines = 16
	for _, f := range faults[:min(len(faults), mostLines)] {
		outcome := "is set aside"
		if f.Undecided {
			outcome = "is undecided"
		}
		d.progressf("  %s %s: %s", f.Host, outcome, d.reasonOf(f))
	}
	if more := len(faults) - mostLines; more > 0 {
		d.progressf("  and %d more faults", more)
	}
	return err
}

// reasonOf gives a fault's evidence, and in a burn-in when it began.
func (d *driver) reasonOf(f *burnin.Fault) string {
	reason := f.Evidence
	if f.Cause != "" {
		reason += " (" + f.Cause + ")"
	}
	started := d.load.burnIn.Started
	if started.IsZero() || f.FirstSeen.Before(started) {
		return reason
	}
	return fmt.Sprintf("%s; it began %s, seen %s into the burn-in",
		reason, f.Period(), resulttext.Duration(f.FirstSeen.Sub(started)))
}

// checkAllocation tells the judge which nodes have gone down during a pass of the load, or can run no more steps.
// The error says that the job has ended, so that the pass says nothing of its nodes.
func (d *driver) checkAllocation(ctx context.Context, steps []result.SweepStep, outputs []stepOutput,
	span burnin.Span) error {
	before := d.alive()
	if slices.ContainsFunc(outputs, func(out stepOutput) bool { return out.failed }) {
		sbatch.Pause(ctx, time.Second) // a scheduler may end a job's steps just before it ends the driver
	}
	if err := errors.Join(d.markLostNodes(ctx, steps, outputs), ctx.Err()); err != nil {
		return err
	}
	isLost := func(out stepOutput) bool { return !out.counts() }
	if len(d.alive()) == len(before) && !slices.ContainsFunc(outputs, isLost) {
		return nil
	}
	d.discardUnstarted(steps, outputs)
	for _, node := range d.planner.Conclude().Nodes {
		switch {
		case !slices.Contains(before, node.Host):
		case node.Code == "node-lost":
			d.load.judge.Lose(node.Host, span)
		case node.State == result.NodeUntested || !d.held[node.Host]:
			d.load.judge.Drop(node.Host)
		}
	}
	return nil
}

// markDoubts makes the nodes undecided that the load could neither pass nor accuse. It comes last, since a later
// fault can still clear a node's partner.
func (d *driver) markDoubts() {
	for _, host := range d.load.judge.Unexplained().Doubted {
		d.planner.MarkUndecided(host, "it took part in a failed step of the burn-in whose cause was not found")
	}
	for _, gap := range d.workloadGaps() {
		for _, host := range gap.hosts {
			if gap.fails {
				d.planner.MarkUndecided(host, gap.workload+" has not tested it: "+gap.why)
			}
		}
	}
}
