package sweep

import (
	"cmp"
	"fmt"
	"slices"

	"fabricbench/collector/hardware"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/textutil"
)

// criteria returns the conditions of an acceptance or a burn-in with their results, and what was not tested.
// They say why the verdict is as it is, and do not decide it.
func (d *driver) criteria(file *result.SweepFile) (criteria []result.Criterion, omissions []result.Omission) {
	judge := d.load.judge
	d.load.mutex.Lock()
	defer d.load.mutex.Unlock()
	criteria, omissions = []result.Criterion{nodesCriterion(&file.Sweep)}, untestedNodes(&file.Sweep)
	if d.Acceptance {
		thresholds, unapplied := d.thresholdCriteria()
		criteria = slices.Concat(criteria, []result.Criterion{d.inventoryCriterion(&file.Sweep)},
			stepCriteria(&file.Sweep, d.slowBelow()), d.load.checks.collectiveCriteria(), thresholds)
		omissions = append(omissions, unapplied...)
	}
	for _, w := range d.Load.all() {
		criterion, skipped := judge.WorkloadCriterion(w.Name)
		criteria = append(append(criteria, criterion), d.load.checks.speedCriteria(w.Name)...)
		omissions = append(omissions, skipped...)
		if criterion.Result == result.CriterionNotTested && len(judge.Gaps(w.Name)) == 0 {
			omissions = append(omissions, result.Omission{What: w.Name, Why: "no node passed the earlier tests"})
		}
	}
	for _, gap := range d.workloadGaps() {
		omissions = append(omissions, result.Omission{What: gap.workload, Why: gap.why, Nodes: gap.hosts})
	}
	if d.Load.Duration > 0 {
		criteria = append(append(criteria, d.durationCriterion()), judge.NetworkCriteria()...)
	}
	probed, unprobed := judge.ProbeCriteria()
	return agreeWithVerdict(append(criteria, probed...), file), slices.Concat(omissions, unprobed, d.neverTested())
}

// agreeWithVerdict makes sure that a criterion is missed if the sweep fails, and only then. A figure can be below its
// limit in a sweep that passes, if the same nodes have reached it in another step.
func agreeWithVerdict(criteria []result.Criterion, file *result.SweepFile) []result.Criterion {
	isMissed := func(c result.Criterion) bool { return c.Result == result.CriterionMissed }
	for i, c := range criteria {
		if isMissed(c) && file.Verdict.OK() {
			criteria[i].Result = result.CriterionWarning
		}
	}
	if file.Verdict.OK() || slices.ContainsFunc(criteria, isMissed) {
		return criteria
	}
	reason := "it has not finished"
	isError := func(f result.Finding) bool { return f.Severity == result.Error }
	if at := slices.IndexFunc(file.Findings, isError); at >= 0 {
		reason = file.Findings[at].Evidence
	}
	return append(criteria, result.OtherCriterion(reason))
}

func metIf(isMet bool) result.CriterionResult {
	if isMet {
		return result.CriterionMet
	}
	return result.CriterionMissed
}

func nodesCriterion(s *result.Sweep) result.Criterion {
	return result.Criterion{
		Code: result.CriterionNodes, Name: "Healthy nodes", Limit: fmt.Sprintf("all %d", len(s.Nodes)),
		Figure: fmt.Sprint(len(s.HealthyNodes)), Result: metIf(len(s.HealthyNodes) == len(s.Nodes)),
		Nodes: slices.Concat(s.BadNodes, s.UndecidedNodes, s.UntestedNodes),
	}
}

func untestedNodes(s *result.Sweep) (omissions []result.Omission) {
	for _, node := range s.Nodes {
		if node.State != result.NodeUntested {
			continue
		}
		at := slices.IndexFunc(omissions, func(o result.Omission) bool { return o.Why == node.Reason })
		if at < 0 {
			at = len(omissions)
			omissions = append(omissions, result.Omission{What: "Whole nodes", Why: node.Reason})
		}
		omissions[at].Nodes = append(omissions[at].Nodes, node.Host)
	}
	if s.NVLinkUntested != nil {
		omissions = append(omissions, result.Omission{
			What: "NVLink between nodes", Why: "see the finding nvlink-untested", Nodes: s.NVLinkUntested,
		})
	}
	return omissions
}

func (d *driver) inventoryCriterion(s *result.Sweep) result.Criterion {
	profile := d.Hardware
	c := result.Criterion{Code: result.CriterionInventory, Name: "Inventory", Limit: "as in the profile"}
	findings := d.inventoryFindings(s)
	for _, finding := range findings {
		if finding.Nodes == nil {
			c.Figure, c.Result = finding.Evidence, result.CriterionMissed
			return c
		}
		c.Nodes = append(c.Nodes, finding.Nodes...)
	}
	slices.SortFunc(c.Nodes, textutil.CompareNaturally)
	c.Nodes = slices.Compact(c.Nodes)
	c.Limit = fmt.Sprintf("%d %s", profile.GPUsPerNode, profile.GPU)
	if profile.Fabric != hardware.TCP {
		c.Limit += fmt.Sprintf(", %d %s ports", profile.NICs, profile.Fabric)
	}
	if profile.NICGbps > 0 {
		c.Limit += fmt.Sprintf(" at %d Gb/s", profile.NICGbps)
	}
	c.Figure = fmt.Sprintf("%d of %d nodes match", len(d.Hosts)-len(c.Nodes), len(d.Hosts))
	c.Result = metIf(findings == nil)
	return c
}

// stepCriteria returns one for each of the planner's tests that compares nodes with their peers, and has run.
func stepCriteria(s *result.Sweep, slowBelow float64) (criteria []result.Criterion) {
	for _, kind := range []struct {
		test result.SweepTest
		name string
	}{
		{result.TestAlone, "Each node alone"},
		{result.TestPair, "Pairs over the NICs"},
		{result.TestAcross, "Pairs across the leaves"},
		{result.TestNVLink, "Pairs over NVLink"},
	} {
		isOther := func(step result.SweepStep) bool { return step.Test != kind.test }
		steps := slices.DeleteFunc(slices.Clone(s.Steps), isOther)
		if len(steps) == 0 {
			continue
		}
		worst := slices.MinFunc(steps, func(a, b result.SweepStep) int { return cmp.Compare(a.Percent, b.Percent) })
		c := result.Criterion{Code: result.CriterionSteps, Name: kind.name}
		c.Limit = fmt.Sprintf("%g%% of peers", slowBelow)
		c.Figure = fmt.Sprintf("%g%%, %.2f GB/s", worst.Percent, worst.BusBW)
		if worst.Percent == 0 {
			c.Figure = string(worst.Outcome)
		}
		c.Figure += " on " + hostlist.Compress(worst.Hosts)
		c.Result = metIf(!slices.ContainsFunc(steps, func(step result.SweepStep) bool {
			return step.Outcome != result.StepGood || step.Baseline == result.Slow && step.Test != result.TestAcross
		}))
		criteria = append(criteria, c)
	}
	return criteria
}

// thresholdCriteria returns one for each of the site's thresholds, and those that no step was compared with.
func (d *driver) thresholdCriteria() (criteria []result.Criterion, unapplied []result.Omission) {
	for _, t := range d.Thresholds {
		name := "Threshold for " + t.Benchmark
		if check, isApplied := d.load.checks.thresholds[t.Source]; isApplied {
			criteria = append(criteria, criterionOf(result.CriterionThreshold, name, check))
			continue
		}
		criteria = append(criteria, result.Criterion{
			Code: result.CriterionThreshold, Name: name, Limit: "see " + t.Source, Result: result.CriterionNotTested,
		})
		unapplied = append(unapplied, result.Omission{What: name, Why: "no step has the shape of " + t.Source})
	}
	return criteria, unapplied
}

func (d *driver) durationCriterion() result.Criterion {
	state := d.load.burnIn
	return result.Criterion{
		Code: result.CriterionDuration, Name: "Length of the burn-in", Limit: resulttext.Duration(d.Load.Duration),
		Figure: resulttext.Duration(seconds(state.Seconds)), Result: metIf(state.Seconds >= state.AskedSeconds),
	}
}

// neverTested returns what a reader might take to be covered.
func (d *driver) neverTested() (omissions []result.Omission) {
	if d.Load.Duration == 0 {
		omissions = append(omissions, result.Omission{What: "Hours under load", Why: "there was no --duration"})
	}
	return append(omissions,
		result.Omission{What: "Silent data corruption", Why: "no test can rule it out"},
		result.Omission{What: "CPUs, host memory, storage", Why: "fabricbench has no test for them"})
}
