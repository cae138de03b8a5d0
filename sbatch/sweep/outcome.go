package sweep

import (
	"cmp"
	"slices"
	"strings"

	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
)

// gpuOf returns the GPU's name as the benchmark has printed it, or "".
func gpuOf(job *result.Job) string {
	if len(job.Runs) == 0 || len(job.Runs[0].Devices) == 0 {
		return ""
	}
	return job.Runs[0].Devices[0].GPU
}

// thresholdsOf returns the sources of the site's thresholds that a job was compared with.
func thresholdsOf(job *result.Job) (sources []string) {
	for _, run := range job.Runs {
		for _, check := range cmp.Or(run.Judgement, &result.Judgement{}).Checks {
			if check.Basis == result.Threshold {
				sources = append(sources, check.Source)
			}
		}
	}
	return sources
}

// setOutcome fills in a step's result from the job that was read from its log.
func setOutcome(step *result.SweepStep, job *result.Job, timedOut bool) {
	isProblem := func(f result.Finding) bool { return f.Severity != result.Info && f.Code != "data-unchecked" }
	if at := slices.IndexFunc(job.Findings, isProblem); at >= 0 {
		step.Diagnosis, step.Line = &job.Findings[at], job.Findings[at].Line
	}
	for _, run := range job.Runs {
		if step.Diagnosis == nil && len(run.Table) > 0 {
			step.Line = run.Table[len(run.Table)-1].Line
		}
	}
	switch {
	case job.Verdict == result.WrongData:
		step.Outcome = result.StepWrongData
		return
	case timedOut:
		step.Outcome = result.StepHung
		return
	case !job.Verdict.Sound() || len(job.Runs) == 0 || job.Runs[0].Judgement == nil:
		step.Outcome = result.StepCrashed
		return
	}
	step.Outcome, step.Baseline = result.StepGood, job.Verdict
	step.BusBW = job.Runs[0].Judgement.Value
	if step.BusBW == 0 && len(step.Hosts) > 1 { // each rank has run alone
		step.Outcome = result.StepCrashed
	}
	needsReference := step.Test == result.TestAll || step.Test == result.TestDomain
	if job.Verdict == result.Slow || job.Verdict == result.Unjudged && needsReference {
		step.Shortfall = shortfallOf(job)
	}
}

// shortfallOf describes the runs that have caused a job's verdict.
func shortfallOf(job *result.Job) string {
	var parts []string
	for _, run := range job.Runs {
		if j := run.Judgement; j != nil && j.Verdict == job.Verdict {
			parts = append(parts, run.Benchmark+": "+resulttext.Answer(j))
		}
	}
	return strings.Join(parts, "; ")
}
