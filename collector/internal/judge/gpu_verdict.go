package judge

import (
	"cmp"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/result"
)

// GPUSummary is what a run's GPU results add to its figures.
type GPUSummary struct {
	// Slowest is the GPU or pair that is furthest behind its peers. It is nil if none has any.
	Slowest *PeerFigure `json:"slowest,omitempty"`
	// Passed is set if the program has passed some test by limits of its own.
	Passed bool `json:"passed,omitempty"`
	// NoLoad is set if no test has loaded a GPU.
	NoLoad bool `json:"no_load,omitempty"`
	// Gap says why some GPU or node cannot pass, whatever the others' figures.
	Gap string `json:"gap,omitempty"`
}

// PeerFigure is a GPU's figure and its peers'.
type PeerFigure struct {
	Metric    string  `json:"metric"`
	Value     float64 `json:"value"`
	Peers     float64 `json:"peers"`
	SlowBelow float64 `json:"slow_below"`
}

func (p *PeerFigure) check(spec *benchmark.Spec) result.Check {
	check := checkOf(spec.Metric(p.Metric), benchmark.Sample{Value: p.Value}, p.Peers, p.SlowBelow)
	check.Basis, check.Name = result.Peers, "its peers"
	return check
}

// isSkipped reports whether a run consists of tests that were skipped, so that it counts neither way.
func isSkipped(run *result.Run) bool {
	ran := func(r result.GPUResult) bool { return r.Status != result.GPUSkipped }
	return run.GPUs != nil && !slices.ContainsFunc(run.GPUs, ran)
}

// summarizeGPUs returns nil for a run without GPU results.
func summarizeGPUs(run *result.Run, spec *benchmark.Spec) *GPUSummary {
	if run.GPUs == nil {
		return nil
	}
	summary, leastMargin := &GPUSummary{}, 0.0
	for i := range run.GPUs {
		r := &run.GPUs[i]
		switch {
		case r.Status == result.GPUPassed:
			summary.Passed = true
		case r.Status == result.GPUFailed:
			summary.Gap = cmp.Or(summary.Gap, "a GPU has failed")
		case r.Status != result.GPUSkipped && (r.Value == 0 || r.Code == result.CodeTestWarning):
			summary.Gap = cmp.Or(summary.Gap, r.Detail, "a GPU has no result")
		}
		if r.Peers == 0 {
			continue
		}
		figure := &PeerFigure{r.Figure, Round(r.Value), Round(r.Peers), slowBelowPeers(spec.PeersAgree(r))}
		if margin := figure.check(spec).Percent - figure.SlowBelow; summary.Slowest == nil || margin < leastMargin {
			summary.Slowest, leastMargin = figure, margin
		}
	}
	summary.NoLoad = !slices.ContainsFunc(run.GPUs, result.GPUResult.HasLoaded)
	if name := findLeftOut(run); name != "" && !summary.NoLoad {
		summary.Gap = cmp.Or(summary.Gap, name+" was left out, so the others' results do not speak for it")
	}
	return summary
}

// findLeftOut names a GPU or a node on which a run has skipped every test that would have loaded it, or returns "".
func findLeftOut(run *result.Run) string {
	isLoaded := map[string]bool{}
	for _, r := range run.GPUs {
		if r.HasLoaded() {
			isLoaded[r.Name()], isLoaded[r.Node()] = true, true
		}
	}
	for _, r := range run.GPUs {
		if r.Status == result.GPUSkipped && !isLoaded[r.Name()] {
			return r.Name()
		}
	}
	return ""
}

// judgeGPUs adds a run's GPU results to the judgement of its figures. Peers can make it slow, but cannot let it pass.
func (c *class) judgeGPUs(j *result.Judgement, s *GPUSummary) {
	if s.Passed && j.Figure == "" {
		j.Verdict, j.Reason = result.Pass, "every test that ran has passed by the program's own limits"
		if s.NoLoad {
			j.Reason = "the checks of the software have passed; no GPU was tested under load"
		}
	}
	if s.Gap != "" && j.Verdict != result.Slow {
		j.Verdict, j.Reason = result.Unjudged, s.Gap
	}
	if s.Slowest == nil {
		return
	}
	check := s.Slowest.check(c.spec)
	j.Checks = append(j.Checks, check)
	slices.SortStableFunc(j.Checks, c.decidesFirst)
	if check.IsSlow() {
		j.Verdict, j.Reason = result.Slow, ""
	}
}

// SetJudgement gives a run its judgement, and settles the GPU results that were waiting for a reference. A GPU that
// misses it is slow only if another meets it.
func SetJudgement(run *result.Run, j *result.Judgement) {
	if run.Judgement = j; run.GPUs == nil {
		return
	}
	spec := registry.Of(run)
	references := slices.DeleteFunc(slices.Clone(j.Checks), func(c result.Check) bool {
		isOutside := slices.Index(bases, c.Basis) <= slices.Index(bases, result.Ceiling)
		most := spec.Metric(c.Figure).PlausiblePercent
		return !isOutside || c.Basis == result.Ceiling && most > 0 && c.Percent > most
	})
	if len(references) == 0 {
		return
	}
	run.GPUs = slices.Clone(run.GPUs) // another report may judge them by other standards
	var missed []*result.GPUResult
	ifMissed := result.GPUUndecided
	for i := range run.GPUs {
		r := &run.GPUs[i]
		misses := func(c result.Check) bool { return Recheck(c, r.Value).IsSlow() }
		switch {
		case r.Status != result.GPUUnjudged || r.Code != "" || r.Figure != references[0].Figure:
		case slices.ContainsFunc(references, misses):
			missed = append(missed, r)
		default:
			r.Status, ifMissed = result.GPUPassed, result.GPUSlow
		}
	}
	for _, r := range missed {
		r.Status, r.Detail = ifMissed, "it falls short of "+references[0].Name
	}
}
