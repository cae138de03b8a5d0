// Package judge gives jobs their verdicts: first each by its own log, then by its figures against references and
// against the jobs before it. It is pure, and knows a tool only by its benchmark.Spec.
package judge

import (
	"slices"

	"fabricbench/collector/result"
)

// OfLog returns the worst verdict that a job's own log shows. The best is Unjudged, which leaves it to a Judge.
func OfLog(job *result.Job) result.Verdict {
	startedWithoutEnd := !job.Started.IsZero() && job.ExitStatus == nil
	switch {
	case job.HasFinding(result.CodeWrongData):
		return result.WrongData
	case slices.ContainsFunc(job.Findings, func(f result.Finding) bool { return f.Severity == result.Error }):
		return result.Failed
	case startedWithoutEnd || job.StopsShort(),
		job.HasFinding("too-many-results"), job.HasFinding("hosts-untested"):
		return result.Incomplete
	}
	return result.Unjudged
}
