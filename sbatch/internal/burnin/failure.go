package burnin

import (
	"fmt"
	"slices"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
)

const (
	// maxUnexplained is how many failures without a known cause are kept, with their logs.
	maxUnexplained = 100
	// clearlySlow is the percentage of the peers' bandwidth under which a single step fails a burn-in.
	clearlySlow = 80
)

// failure is a step of the load that has failed.
type failure struct {
	Step
	Span
	load       Load
	nodes      []*node
	isRepeated bool // one of its nodes did not pass in the recheck either
}

func (f *failure) hasBadNode() bool { return slices.ContainsFunc(f.nodes, (*node).isBad) }

// isExplained reports whether one of the step's nodes is bad, or had a shared fault at the time. The others are then
// not in doubt.
func (f *failure) isExplained() bool {
	overlaps := func(fault *Fault) bool { return !fault.FirstSeen.Before(f.From) && !fault.BeganAfter.After(f.To) }
	return f.hasBadNode() || slices.ContainsFunc(f.nodes, func(n *node) bool {
		return slices.ContainsFunc(n.faults, overlaps)
	})
}

// doubts reports whether the step had so few nodes that each of them is in doubt.
func (f *failure) doubts() bool { return len(f.nodes) < largeGroup }

// keepUnexplained keeps a failure that no fault explains yet. One of its nodes may still turn out to be bad.
func (j *Judge) keepUnexplained(f *failure) {
	j.unexplained = slices.DeleteFunc(j.unexplained, (*failure).isExplained)
	isDip := f.Outcome == result.StepSlow && f.percent >= min(clearlySlow, j.options.SlowBelow) && !f.isRepeated
	switch {
	case f.isExplained():
		return
	case isDip:
		j.dips++
	case len(j.unexplained) < maxUnexplained:
		j.unexplained = append(j.unexplained, f)
		return
	default:
		j.unlisted++
	}
	for _, n := range f.nodes {
		n.hasUnlisted = n.hasUnlisted || !isDip && f.doubts()
		n.load.NetworkPercent = lowest(n.load.NetworkPercent, f.percent)
	}
}

// openFailures returns those that no fault explains, in the order of time. Of a recheck that was interrupted they
// lack the crashes, which the end of the job may have caused.
func (j *Judge) openFailures() []*failure {
	open := slices.Clone(j.unexplained)
	if j.recheck != nil {
		isCrash := func(f *failure) bool { return f.Outcome == result.StepCrashed }
		open = append(open, slices.DeleteFunc(slices.Clone(j.recheck.failures), isCrash)...)
	}
	return slices.DeleteFunc(open, (*failure).isExplained)
}

// Unexplained is the failed steps whose cause was not found.
type Unexplained struct {
	Count    int
	Verdict  result.Verdict
	Examples []string // the first few, for a reader
	Doubted  []string // the hosts that were in one with so few others that it may be their fault
}

// Unexplained returns the failures so far that no node's fault explains.
func (j *Judge) Unexplained() Unexplained {
	const mostExamples = 4
	open := j.openFailures()
	u := Unexplained{Count: len(open) + j.unlisted}
	if j.unlisted > 0 {
		u.Verdict = result.Failed
	}
	doubted := map[*node]bool{}
	for i, f := range open {
		u.Verdict = result.Worse(u.Verdict, f.verdict())
		for _, n := range f.nodes {
			doubted[n] = doubted[n] || f.doubts()
		}
		if i < mostExamples {
			when := result.TimedFault{BeganAfter: f.From, FirstSeen: f.To}
			u.Examples = append(u.Examples, fmt.Sprintf("%s on %s %s, %s (%s)",
				f.load, hostlist.Compress(f.Hosts), f.symptom(), when.Period(), f.Log))
		}
	}
	u.Doubted = hostsOf(j.nodesThat(func(n *node) bool { return doubted[n] || n.hasUnlisted }))
	return u
}

// FailedSteps returns the collectives that are evidence: of a node's fault, or of one that was not found.
func (j *Judge) FailedSteps() (steps []result.SweepStep) {
	for _, f := range j.faults {
		steps = append(steps, f.steps...)
	}
	for _, f := range j.openFailures() {
		steps = append(steps, j.sweepStep(f.Step, f.load))
	}
	return steps
}

func (j *Judge) sweepStep(s Step, load Load) result.SweepStep {
	step := result.SweepStep{
		Pass: string(result.TestBurnIn), Test: result.TestBurnIn, Hosts: s.Hosts,
		Outcome: s.Outcome, BusBW: s.GBps, Percent: s.percent, Log: s.Log,
	}
	if load == NVLink {
		step.Domain = j.byHost[s.Hosts[0]].domain
	}
	return step
}

// Logs returns those of the steps that are evidence, and of each node's last run of a workload.
// No other needs to be kept.
func (j *Judge) Logs() map[string]bool {
	logs := map[string]bool{}
	for _, f := range j.faults {
		for _, log := range f.Logs {
			logs[log] = true
		}
	}
	for _, f := range j.openFailures() {
		logs[f.Log] = true
	}
	for _, n := range j.nodes {
		for _, record := range n.workloads {
			logs[record.log] = true
		}
	}
	return logs
}

var outcomesWorstFirst = []result.StepOutcome{
	result.StepWrongData, result.StepCrashed, result.StepHung, result.StepSlow,
}

func worstFirst(a, b Step) int {
	return slices.Index(outcomesWorstFirst, a.Outcome) - slices.Index(outcomesWorstFirst, b.Outcome)
}

// verdict returns the sweep's verdict for a failed step.
func (s Step) verdict() result.Verdict {
	switch s.Outcome {
	case result.StepWrongData:
		return result.WrongData
	case result.StepSlow:
		return result.Slow
	}
	return result.Failed
}

// criterion returns the one that a failed step misses.
func (s Step) criterion() result.CriterionCode {
	if s.Outcome == result.StepSlow {
		return result.CriterionStretch
	}
	return result.CriterionStability
}

// symptom says what a failed step does, as in "hangs".
func (s Step) symptom() string {
	switch s.Outcome {
	case result.StepWrongData:
		return "returns wrong data"
	case result.StepHung:
		return "hangs"
	case result.StepCrashed:
		return "crashes"
	}
	text := fmt.Sprintf("runs at %.0f%% of its peers", s.percent)
	if s.MissesReference && s.percent >= clearlySlow {
		text += " and below its reference"
	}
	return text
}
