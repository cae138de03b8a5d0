package fleet

import (
	"slices"

	"fabricbench/collector/internal/catalogue"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/result"
)

// unansweredCodes are those of a link that has failed, which a rank also reports when its peer has died.
var unansweredCodes = []string{"ib-retry-exceeded", "ib-transfer-failed"}

// deathCodes are those of a rank that dies by its program's fault.
var deathCodes = []string{
	"rank-exception", "rank-killed", "segfault", "gpu-exception", "cuda-out-of-memory", "slurm-oom",
}

// failureOf returns the root cause of a job's failure, or nil if there is none or hardware cannot cause it.
func failureOf(job *result.Job, inBenchmark bool) *Failure {
	if len(job.Findings) == 0 || job.Findings[0].Severity != result.Error {
		return nil
	}
	cause := job.Findings[0]
	entry, _ := catalogue.Lookup(cause.Code) // a site's own code says nothing of hardware
	if entry.Hardware == "" {
		return nil
	}
	isBug := entry.Hardware == catalogue.InBenchmarks || isProgramsXid(cause) || followsDeath(cause, job.Findings)
	if isBug && !inBenchmark {
		return nil
	}
	return &Failure{
		Code: cause.Code, Evidence: cause.Evidence, Named: cause.Nodes, Ranks: cause.Ranks,
		MayBeProgram: entry.Hardware == catalogue.Possible,
	}
}

func isProgramsXid(cause result.Finding) bool {
	return cause.Code == "gpu-xid" && inspect.IsProgramsXid(cause.Evidence)
}

// followsDeath reports whether a link has failed only after a rank had died by itself. Lines of two files have no
// order, so the death then counts as the earlier.
func followsDeath(cause result.Finding, findings []result.Finding) bool {
	return slices.Contains(unansweredCodes, cause.Code) && slices.ContainsFunc(findings, func(f result.Finding) bool {
		isEarlier := f.File != cause.File || f.Line < cause.Line
		return f.Severity == result.Error && slices.Contains(deathCodes, f.Code) && isEarlier
	})
}
