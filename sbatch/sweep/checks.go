package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/units"
)

// checks is what the steps' runs were compared with, for the criteria of an acceptance or a burn-in.
type checks struct {
	collectives []result.Run            // of the last run on all nodes, without their rows
	thresholds  map[string]result.Check // the worst for each source
	gpus        map[gpuCheck]result.Check
}

// gpuCheck names the comparison of one test of a GPU workload with the peers, or else with a reference.
type gpuCheck struct {
	tool, benchmark string
	withPeers       bool
}

// noteChecks keeps the worst comparisons of a step's runs.
func (d *driver) noteChecks(step *result.SweepStep, job *result.Job) {
	if d.load == nil {
		return
	}
	d.load.mutex.Lock()
	defer d.load.mutex.Unlock()
	c := &d.load.checks
	for _, run := range job.Runs {
		if step.Test == result.TestAll {
			isRepeated := func(known result.Run) bool { return isSameTest(known, run) }
			c.collectives = slices.DeleteFunc(c.collectives, isRepeated)
			c.collectives = append(c.collectives, result.Run{Benchmark: run.Benchmark, Judgement: run.Judgement})
		}
		for _, check := range cmp.Or(run.Judgement, &result.Judgement{}).Checks {
			if check.Basis == result.Threshold {
				keepWorst(c.thresholds, check.Source, check)
			}
			if run.GPUs != nil && check.Basis != result.History {
				keepWorst(c.gpus, gpuCheck{run.Tool, run.Benchmark, check.Basis == result.Peers}, check)
			}
		}
	}
}

// isSameTest reports whether a run on all nodes repeats an earlier one, and is not that of another kind of GPU.
func isSameTest(earlier, run result.Run) bool {
	return earlier.Benchmark == run.Benchmark &&
		(earlier.Judgement == nil || run.Judgement == nil || earlier.Judgement.Shape.GPU == run.Judgement.Shape.GPU)
}

// keepWorst keeps the check that is nearest to its limit, or furthest below it.
func keepWorst[K comparable](worst map[K]result.Check, key K, check result.Check) {
	if known, isKnown := worst[key]; !isKnown || check.Percent-check.SlowBelow < known.Percent-known.SlowBelow {
		worst[key] = check
	}
}

// criterionOf returns the criterion that a figure meets its reference.
func criterionOf(code result.CriterionCode, name string, check result.Check) result.Criterion {
	c := result.Criterion{Code: code, Name: name, Result: result.CriterionMet}
	limit := check.Reference * check.SlowBelow / 100
	if check.Metric.LowerIsBetter {
		limit = check.Reference * 100 / check.SlowBelow
	}
	c.Limit = fmt.Sprintf("%s, %g%% of %s", resulttext.Amount(check.Metric, limit), check.SlowBelow, check.Name)
	c.Figure = resulttext.Amount(check.Metric, check.Value)
	if check.SizeBytes > 0 {
		c.Figure += " at " + units.Size(check.SizeBytes)
	}
	if check.IsSlow() {
		c.Result = result.CriterionMissed
	}
	return c
}

// collectiveCriteria returns one for each collective of the run on all nodes.
func (c *checks) collectiveCriteria() (criteria []result.Criterion) {
	for _, run := range c.collectives {
		name, j := run.Benchmark+" on all nodes", run.Judgement
		criterion := result.Criterion{Code: result.CriterionCollective, Name: name, Limit: "it runs to its end"}
		switch {
		case j == nil:
			criterion.Figure = "it failed"
		case j.Verdict == result.Unjudged || j.Checks == nil:
			criterion.Limit, criterion.Figure = "a reference is met", resulttext.Answer(j)
		default:
			criterion = criterionOf(result.CriterionCollective, name, j.Checks[0])
		}
		if j == nil || j.Verdict != result.Pass {
			criterion.Result = result.CriterionMissed
		}
		criteria = append(criteria, criterion)
	}
	if criteria == nil {
		return []result.Criterion{{
			Code: result.CriterionCollective, Name: "Collectives on all nodes", Limit: "a reference is met",
			Result: result.CriterionNotTested,
		}}
	}
	return criteria
}

// speedCriteria returns those for the slowest GPU in each test of a workload.
func (c *checks) speedCriteria(tool string) (criteria []result.Criterion) {
	for _, key := range slices.SortedFunc(maps.Keys(c.gpus), func(a, b gpuCheck) int {
		return cmp.Or(cmp.Compare(a.benchmark, b.benchmark), cmp.Compare(c.gpus[a].Basis, c.gpus[b].Basis))
	}) {
		if key.tool == tool {
			name := "Slowest GPU in " + key.benchmark
			if key.withPeers {
				name += ", against its peers"
			}
			criteria = append(criteria, criterionOf(result.CriterionGPUSpeed, name, c.gpus[key]))
		}
	}
	return criteria
}
