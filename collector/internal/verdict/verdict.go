// Package verdict judges jobs: first each by its own log, then its figures against references and
// against the jobs before it. It is pure.
package verdict

import (
	"slices"

	"fabricbench/collector/result"
)

// OfLog returns the worst verdict that a job's own log shows. The best is Unjudged, which leaves it to Judge.
func OfLog(job *result.Job) result.Verdict {
	startedWithoutEnd := !job.Started.IsZero() && job.ExitStatus == nil
	switch {
	case has(job, "wrong-data"):
		return result.WrongData
	case slices.ContainsFunc(job.Findings, func(f result.Finding) bool { return f.Severity == result.Error }):
		return result.Failed
	case startedWithoutEnd || has(job, "too-many-results") || job.StopsShort():
		return result.Incomplete
	}
	return result.Unjudged
}

func has(job *result.Job, code string) bool {
	return slices.ContainsFunc(job.Findings, func(f result.Finding) bool { return f.Code == code })
}
