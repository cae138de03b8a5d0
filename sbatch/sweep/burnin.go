package sweep

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/burnin"
	"fabricbench/sbatch/internal/plan"
	"fabricbench/templates"
)

// burnInRun is the burn-in's loop: a stretch of collectives, a stretch of gpu-burn, and so on until the time is over.
type burnInRun struct {
	*driver
	loads        []burnin.Load
	iterations   map[burnin.Load]int // with which a step lasts a stretch; 0 until one has been timed
	turns        int                 // the rounds of collectives so far, without rechecks
	nextProgress time.Time
}

// burnIn keeps the nodes loaded for the duration, or until none is left.
func (d *driver) burnIn(ctx context.Context) error {
	if d.load.judge.Loaded() == nil {
		return nil
	}
	b := &burnInRun{driver: d, loads: []burnin.Load{burnin.Ring}, iterations: map[burnin.Load]int{}}
	if d.PerRail {
		b.loads = append(b.loads, burnin.PerRail)
	}
	if len(d.domains.Names) > 0 && d.domains.Expected && !d.domains.NICsOnly {
		b.loads = append(b.loads, burnin.NVLink)
	}
	d.load.burnIn.Started = time.Now()
	if _, err := d.save(); err != nil {
		return err
	}
	d.progressf("burn-in: %s on %s", resulttext.Duration(d.Load.Duration), hostlist.Compress(d.load.judge.Loaded()))
	b.nextProgress = time.Now().Add(b.progressInterval())
	for isFirst := true; isFirst || b.goesOn(); isFirst = false {
		if err := b.loadNetwork(ctx); err != nil {
			return err
		}
		if !isFirst && !b.goesOn() {
			break
		}
		if err := b.loadGPUs(ctx); err != nil {
			return err
		}
	}
	b.showProgress()
	return nil
}

func (b *burnInRun) elapsed() time.Duration { return time.Since(b.load.burnIn.Started) }

func (b *burnInRun) goesOn() bool {
	return b.load.burnIn.Seconds < b.Load.Duration.Seconds() && b.load.judge.Loaded() != nil
}

func (b *burnInRun) progressInterval() time.Duration { return max(b.Load.Duration/200, 5*time.Second) }

func (b *burnInRun) groupSize() int { return b.Load.groupSize(len(b.Hosts)) }

// loadNetwork runs rounds of collectives for a stretch. That takes one round, once its iterations are known.
func (b *burnInRun) loadNetwork(ctx context.Context) error {
	for started := time.Now(); time.Since(started) < b.Load.stretch()/2 && b.goesOn(); b.turns++ {
		round := b.load.judge.Next(b.loads[b.turns%len(b.loads)], b.groupSize())
		if round.Steps == nil {
			continue // a single node has no rails to load
		}
		hasFailure, err := b.runRound(ctx, round, b.iterations[round.Load])
		if err == nil && hasFailure {
			err = b.recheck(ctx)
		}
		if err = cmp.Or(err, b.endRound(ctx, string(round.Load))); err != nil {
			return err
		}
	}
	return nil
}

// recheck looks for the cause of a round's failed steps: first in the probes, and then with other partners.
func (b *burnInRun) recheck(ctx context.Context) error {
	if err := b.probeLoad(ctx); err != nil {
		return err
	}
	for round := b.load.judge.Recheck(); round.Steps != nil; round = b.load.judge.Recheck() {
		if _, err := b.runRound(ctx, round, 0); err != nil {
			return err
		}
	}
	return b.reportFaults()
}

// runRound runs a round's steps and gives them to the judge. Without iterations they are as short as a sweep's.
func (b *burnInRun) runRound(ctx context.Context, round burnin.Round, iterations int) (hasFailure bool, err error) {
	pass, test := plan.Pass{Name: b.nextPassName()}, loadScript(round.Load)
	for _, step := range round.Steps {
		pass.Steps = append(pass.Steps, result.SweepStep{Test: test, Hosts: step.Hosts})
	}
	b.load.stepOptions[test] = stepOptions{}
	if iterations > 0 {
		b.load.stepOptions[test] = stepOptions{
			extraTime: b.Load.collectiveTime(b.Oversubscription),
			env:       []string{templates.IterationsVariable + "=" + strconv.Itoa(iterations)},
		}
	}
	var outputs []stepOutput
	var passErr error
	span, err := b.whileProbing(ctx, func() { outputs, passErr = b.runPass(ctx, pass) })
	if err = cmp.Or(ctx.Err(), err, passErr); err == nil {
		err = b.checkAllocation(ctx, pass.Steps, outputs, span)
	}
	if err != nil {
		return false, err
	}
	b.load.burnIn.Steps += len(pass.Steps)
	var times []time.Duration
	for i, out := range outputs {
		if step := &round.Steps[i]; out.counts() {
			step.Outcome, step.Log = pass.Steps[i].Outcome, b.relative(out.path)
			step.MissesReference = pass.Steps[i].Baseline == result.Slow
			if step.Outcome == result.StepGood {
				step.GBps = worstBandwidth(out.job.Runs[0].Table)
				times = append(times, iterationTime(out.job.Runs[0].Table))
			}
		}
	}
	if hasFailure = b.load.judge.Record(round, span); !hasFailure && times != nil && slices.Max(times) > 0 {
		b.iterations[round.Load] = int(b.Load.stretch()/slices.Max(times)) + 1
	}
	return hasFailure, nil
}

// worstBandwidth returns the lowest bus bandwidth of a table's three largest sizes, which take most of its time.
func worstBandwidth(table []result.Row) (gbps float64) {
	for _, row := range table[max(0, len(table)-3):] {
		for _, placement := range row.Placements() {
			if gbps == 0 || placement.BusBWGBps < gbps {
				gbps = placement.BusBWGBps
			}
		}
	}
	return gbps
}

// iterationTime returns how long one iteration of every row of a table takes.
func iterationTime(table []result.Row) (sum time.Duration) {
	for _, row := range table {
		for _, placement := range row.Placements() {
			sum += time.Duration(placement.TimeUS * float64(time.Microsecond))
		}
	}
	return sum
}

// loadGPUs runs gpu-burn for a stretch, on the nodes that have it.
func (b *burnInRun) loadGPUs(ctx context.Context) error {
	judge := b.load.judge
	if !slices.ContainsFunc(judge.Loaded(), func(host string) bool { return !judge.HasGap(burnin.GPUBurn, host) }) {
		return nil
	}
	steps, err := b.runWorkload(ctx, *b.Load.Burn, b.nextPassName(), max(gpuGroupSize, b.groupSize()))
	b.load.burnIn.Steps += steps
	if err != nil {
		return err
	} else if judge.Tested(burnin.GPUBurn) == nil {
		b.progressf("  the burn-in runs the collectives alone")
		return b.endRound(ctx, "")
	}
	return b.endRound(ctx, burnin.GPUBurn)
}

func (b *burnInRun) nextPassName() string {
	b.load.burnIn.Rounds++
	return "burn-in/" + strconv.Itoa(b.load.burnIn.Rounds)
}

// endRound saves the result after a round of a load, and removes the logs that are no evidence. It then waits if
// steps have ended so soon that the budget would not last.
func (b *burnInRun) endRound(ctx context.Context, load string) error {
	state := &b.load.burnIn
	if load != "" && !slices.Contains(state.Loads, load) {
		state.Loads = append(state.Loads, load)
	}
	b.removeLogs()
	advance := 2*len(b.Hosts) + stepBudget/20 // for the first rounds, which are in pairs
	due := time.Duration(float64(b.Load.Duration) * min(1, float64(state.Steps-advance)/stepBudget))
	var err error
	if wait := due - b.elapsed(); wait > 0 {
		_, err = b.whileProbing(ctx, func() { sbatch.Pause(ctx, wait) })
	}
	state.Seconds = b.elapsed().Truncate(100 * time.Millisecond).Seconds()
	_, saveErr := b.save()
	if time.Now().After(b.nextProgress) && b.goesOn() {
		b.showProgress()
	}
	return cmp.Or(ctx.Err(), err, saveErr)
}

// removeLogs removes those of the burn-in's logs that the judge does not cite. What cannot be removed does no harm.
func (b *burnInRun) removeLogs() {
	cited, dir := b.load.judge.Logs(), b.passFolder("burn-in")
	rounds, _ := os.ReadDir(dir)
	for _, round := range rounds {
		folder := filepath.Join(dir, round.Name())
		logs, _ := os.ReadDir(folder)
		for _, log := range logs {
			if path := filepath.Join(folder, log.Name()); !cited[b.relative(path)] {
				_ = os.Remove(path)
			}
		}
		_ = os.Remove(folder) // if it is empty
	}
}

func (b *burnInRun) showProgress() {
	b.nextProgress = time.Now().Add(b.progressInterval())
	text := fmt.Sprintf("  %s of %s, %s; %s under load", resulttext.Duration(b.elapsed()),
		resulttext.Duration(b.Load.Duration), textutil.Plural(b.load.burnIn.Rounds, "round"),
		textutil.Plural(len(b.load.judge.Loaded()), "node"))
	if failed := b.load.judge.Unexplained().Count; failed > 0 {
		text += "; " + textutil.Plural(failed, "step") + " failed for no known cause"
	}
	if bad := b.planner.Conclude().BadNodes; len(bad) > 0 {
		text += "; bad so far: " + hostlist.Compress(bad)
	}
	b.progressf("%s", text)
}
