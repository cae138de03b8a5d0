// Package verdict judges a job from its runs and findings. It is pure.
package verdict

import (
	"slices"

	"fabricbench/collector/result"
)

// Of returns the worst verdict that applies. With nothing to hold the figures against, the best is Unjudged.
func Of(job result.Job) result.Verdict {
	startedWithoutEnd := !job.Started.IsZero() && job.ExitStatus == nil
	has := func(code string) bool {
		return slices.ContainsFunc(job.Findings, func(f result.Finding) bool { return f.Code == code })
	}
	switch {
	case has("wrong-data"):
		return result.WrongData
	case slices.ContainsFunc(job.Findings, func(f result.Finding) bool { return f.Severity == result.Error }):
		return result.Failed
	case startedWithoutEnd || has("too-many-results") || job.StopsShort():
		return result.Incomplete
	}
	return result.Unjudged
}
