package judge

import (
	"cmp"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
	"fabricbench/collector/units"
)

// judge returns the judgement of one of the class's runs.
func (c *class) judge(run []series, collapse *Collapse, past levels, checker checker) result.Judgement {
	j := result.Judgement{Verdict: result.Unjudged, Shape: c.Shape, Exercised: c.exercised, FellBack: c.FellBack()}
	j.NVLinkDomains = c.Domains
	if len(run) == 0 || c.Ranks == 1 && c.spec.Subject == benchmark.GPULinks {
		j.Reason = c.whyNoSamples()
		return j
	}
	metric, main := run[0].metric, run[0].fromMain(0)
	j.Figure, j.Metric = metric.Name, &metric.Metric
	j.SizeBytes, j.Value = main.SizeBytes, main.Value
	j.NotApplied = c.notApplied
	for _, s := range run {
		if !s.metric.IsThresholdOnly() {
			j.Figures = append(j.Figures, result.Figure{Metric: s.metric.Name, Value: s.fromMain(0).Value})
		}
	}

	for _, reference := range c.own {
		n := len(j.Checks)
		j.Checks = checker.check(j.Checks, reference, run)
		if len(j.Checks) == n && reference.Basis == result.Threshold {
			j.Reason = c.whyNotCovered(reference)
		}
	}
	// Only these and the external ones can let a run pass. A cluster that has always been slow agrees with its own
	// history and curve.
	hasReference := slices.ContainsFunc(j.Checks, func(check result.Check) bool { return !c.isSideCheck(check) })
	if !hasReference {
		external, obstacle := c.checkExternal(run, checker)
		switch {
		case len(external) > 0:
			hasReference, j.Assumed = true, c.assumed
		case len(j.Checks) > 0 && main.SizeBytes < metric.JudgedFrom: // it measures latency alone
			hasReference, obstacle = true, ""
		}
		j.Reason = cmp.Or(j.Reason, obstacle)
		j.Checks = checker.checkHistory(append(j.Checks, external...), past, run)
	}
	if collapse != nil && !c.hasSiteReference(metric, collapse.To.SizeBytes) {
		bottom := benchmark.Sample{SizeBytes: collapse.To.SizeBytes, Value: collapse.To.Value}
		fall := checkOf(metric, bottom, collapse.From.Value, 100*collapseShare)
		fall.Basis, fall.Name = result.OwnCurve, "what the run reached at "+units.Size(collapse.From.SizeBytes)
		j.Checks = append(j.Checks, fall)
	}
	slices.SortStableFunc(j.Checks, c.decidesFirst)

	switch {
	case c.FellBack() && (c.Model().Board.GPUs > 0 || c.Fabric != ""):
		j.Verdict, j.Reason = result.Slow, "NCCL fell back to TCP sockets"
	case c.MissedNVLink:
		j.Verdict, j.Reason = result.Slow, "NCCL used the NICs, though NVLink should connect the nodes"
	case len(j.Checks) > 0 && j.Checks[0].IsSlow():
		j.Verdict, j.Reason = result.Slow, ""
	case j.Reason != "":
	case hasReference:
		j.Verdict = result.Pass
	case main.SizeBytes < metric.JudgedFrom:
		j.Reason = "its sizes are too small to show the bandwidth"
	case c.notApplied != nil:
		j.Reason = "the site's thresholds are for other runs, and " + c.whyNoReference()
	default:
		j.Reason = c.whyNoReference()
	}
	return j
}

// isSideCheck reports whether a check is of a figure that only a threshold judges. It can make a run slow, but it says
// nothing of the main figure, which still needs a reference.
func (c *class) isSideCheck(check result.Check) bool {
	return c.spec.Metric(check.Figure).IsThresholdOnly()
}

// hasSiteReference reports whether one of the site's references is checked at a size, the largest or not.
func (c *class) hasSiteReference(metric *benchmark.Metric, size int64) bool {
	return metric.BySize && slices.ContainsFunc(c.own, func(r *benchmark.Reference) bool {
		_, covered := valueAt(r, metric, size)
		return covered && !r.MainSizeOnly && (size >= metric.LevelFrom || r.Basis == result.Threshold)
	})
}

// checkExternal checks a run against a published figure or a ceiling. It also says why one that exists for the shape
// could not be used.
func (c *class) checkExternal(run []series, checker checker) (checks []result.Check, obstacle string) {
	checks, missed := checker.checkFirst(c.external[0], run)
	switch {
	case checks == nil && missed != nil:
		obstacle = c.whyNotCovered(missed)
	case checks != nil && c.isImplausible(checks[0]):
		obstacle = "that is more than this hardware can do; check the profile, the node count and the GPU count"
	}
	isSlow := slices.ContainsFunc(checks, result.Check.IsSlow)
	for _, references := range c.external[1:] {
		others, _ := checker.checkFirst(references, run)
		otherIsSlow := slices.ContainsFunc(others, result.Check.IsSlow)
		if c.Fabric == hardware.NVLink && isSlow && !otherIsSlow {
			return nil, "the verdict depends on whether NVLink joins all the nodes; " +
				"give --profile or --multi-node-nvlink"
		}
		if c.Fabric != hardware.NVLink && ((others == nil) != (checks == nil) || otherIsSlow != isSlow) {
			return nil, "the verdict depends on the fabric, which the log does not name; give --profile or --fabric"
		}
	}
	return checks, obstacle
}

// checkFirst returns the checks of the first reference that says something of a run. missed is the last before it
// that could have let the run pass, had it covered its sizes.
func (c checker) checkFirst(
	references []*benchmark.Reference, run []series,
) (checks []result.Check, missed *benchmark.Reference) {
	for _, reference := range references {
		if reference.LevelOnly && !isLevel(run[0].samples) {
			continue
		}
		if checks := c.check(nil, reference, run); checks != nil && (!reference.Loose || checks[0].IsSlow()) {
			return checks, missed
		}
		if !reference.Loose {
			missed = reference
		}
	}
	return nil, missed
}

// isLevel reports whether a bandwidth has reached its plateau: its last size added less than a tenth.
func isLevel(samples []benchmark.Sample) bool {
	n := len(samples)
	return n >= 2 && samples[n-1].SizeBytes >= 2*samples[n-2].SizeBytes && samples[n-1].Value < 1.1*samples[n-2].Value
}

// isImplausible reports whether a figure is more than the supposed hardware can do.
func (c *class) isImplausible(check result.Check) bool {
	most := c.spec.Metric(check.Figure).PlausiblePercent
	return most > 0 && check.Percent > most
}

var bases = []result.Basis{
	result.Threshold, result.Blessed, result.Published, result.Ceiling, result.History, result.OwnCurve,
	result.Peers,
}

// decidesFirst orders checks: the slow ones first, then side checks after the others, then by the weight of their
// basis, then the worst.
func (c *class) decidesFirst(a, b result.Check) int {
	switch aIsSide := c.isSideCheck(a); {
	case a.IsSlow() != b.IsSlow():
		return cmp.Compare(a.Percent-a.SlowBelow, b.Percent-b.SlowBelow)
	case aIsSide && !c.isSideCheck(b):
		return 1
	case !aIsSide && c.isSideCheck(b):
		return -1
	}
	return cmp.Or(slices.Index(bases, a.Basis)-slices.Index(bases, b.Basis), cmp.Compare(a.Percent, b.Percent))
}
