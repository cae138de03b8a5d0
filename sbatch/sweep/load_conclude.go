package sweep

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch/internal/burnin"
	"fabricbench/sbatch/internal/plan"
)

// loadFindings returns what the load has shown beside bad nodes, which the planner has been told.
func (d *driver) loadFindings() []plan.ExtraFinding {
	if d.load == nil {
		return nil
	}
	return slices.Concat(d.unfinishedLoad(), d.sharedFaults(), d.unexplainedFailures(), d.gapFindings())
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// unfinishedLoad returns a finding while the load has not had its time, or its last probe.
func (d *driver) unfinishedLoad() []plan.ExtraFinding {
	state := d.load.burnIn
	var text string
	switch {
	case state.Seconds < state.AskedSeconds && !state.Started.IsZero():
		text = fmt.Sprintf("the burn-in is unfinished after %s of %s",
			resulttext.Duration(seconds(state.Seconds)), resulttext.Duration(d.Load.Duration))
	case state.Seconds < state.AskedSeconds:
		text = "the burn-in has not begun"
	case !d.finished && d.load.hasBegun:
		text = "unfinished before the last probe"
	default:
		return nil
	}
	return []plan.ExtraFinding{{Code: "load-unfinished", Evidence: text, Verdict: result.Incomplete, Headline: text}}
}

// sharedFaults returns a finding for each criterion that nodes have missed by a fault that may not be their own.
func (d *driver) sharedFaults() (findings []plan.ExtraFinding) {
	var firsts []*burnin.Fault
	hosts, verdicts := map[result.CriterionCode][]string{}, map[result.CriterionCode]result.Verdict{}
	for _, f := range d.load.judge.Faults() {
		if !f.Undecided || f.FirstSeen.Equal(d.load.since) { // the first probe's have their findings
			continue
		}
		if hosts[f.Criterion] == nil {
			firsts = append(firsts, f)
		}
		hosts[f.Criterion] = append(hosts[f.Criterion], f.Host)
		verdicts[f.Criterion] = result.Worse(verdicts[f.Criterion], f.Verdict)
	}
	for _, f := range firsts {
		slices.SortFunc(hosts[f.Criterion], textutil.CompareNaturally)
		text := "on " + hostlist.Compress(slices.Compact(hosts[f.Criterion])) + ": " + d.reasonOf(f)
		finding := plan.ExtraFinding{Code: "fault-shared", Evidence: text, Verdict: verdicts[f.Criterion]}
		if d.sharedErrors == nil { // else the last probe says the same
			finding.Headline = text
		}
		findings = append(findings, finding)
	}
	return findings
}

func (d *driver) unexplainedFailures() []plan.ExtraFinding {
	u := d.load.judge.Unexplained()
	if u.Count == 0 {
		return nil
	}
	headline := textutil.Plural(u.Count, "step") + " of the burn-in failed for no known cause"
	evidence := headline + ": " + strings.Join(u.Examples, "; ")
	return []plan.ExtraFinding{{Code: "not-reproduced", Evidence: evidence, Verdict: u.Verdict, Headline: headline}}
}

// gapFindings returns a warning for each GPU workload that has not run and need not. The summary names them all, so
// that a pass does not seem to include them.
func (d *driver) gapFindings() (findings []plan.ExtraFinding) {
	var names []string
	for _, gap := range d.workloadGaps() {
		if gap.fails {
			continue
		}
		evidence := fmt.Sprintf("%s was not run on %s: %s", gap.workload, hostlist.Compress(gap.hosts), gap.why)
		findings = append(findings, plan.ExtraFinding{
			Code: "workload-not-run", Evidence: evidence, Verdict: result.Pass,
		})
		name := gap.workload
		if d.load.judge.Tested(gap.workload) != nil {
			name += " on some nodes"
		}
		names = append(names, name)
	}
	if findings != nil {
		findings[0].Headline = "not run: " + strings.Join(slices.Compact(names), ", ")
	}
	return findings
}

// addLoad adds to a result what the load has measured.
func (d *driver) addLoad(file *result.SweepFile) {
	if d.load == nil {
		return
	}
	judge := d.load.judge
	file.Passes = append(file.Passes, d.load.passes...)
	if d.Load.Duration > 0 {
		file.BurnIn = new(d.load.burnIn)
		file.BurnIn.Started = file.BurnIn.Started.UTC().Truncate(time.Second)
	}
	logs := map[string][]string{} // of each node's first fault of its own
	for _, f := range judge.Faults() {
		timed := f.TimedFault
		timed.BeganAfter = f.BeganAfter.UTC().Truncate(time.Second)
		timed.FirstSeen = f.FirstSeen.UTC().Truncate(time.Second)
		file.Faults = append(file.Faults, timed)
		if _, isKnown := logs[f.Host]; !isKnown && !f.Undecided {
			logs[f.Host] = f.Logs
		}
	}
	for i, finding := range file.Findings {
		if len(finding.Nodes) == 1 && finding.File == "" && logs[finding.Nodes[0]] != nil {
			file.Findings[i].File, file.Findings[i].Line = logs[finding.Nodes[0]][0], 1
		}
	}
	for i, node := range file.Nodes {
		file.Nodes[i].Load = judge.LoadOf(node.Host)
	}
	for _, w := range d.Load.all() {
		file.Steps = append(file.Steps, judge.WorkloadSteps(w.Name)...)
	}
	file.Steps = append(file.Steps, judge.FailedSteps()...)
	if d.Acceptance || d.Load.Duration > 0 {
		file.Criteria, file.NotTested = d.criteria(file)
	}
}
