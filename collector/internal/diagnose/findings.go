package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
)

const maxEvidence = 400 // bytes

// File is what was seen in one of a job's files.
type File struct {
	Name string // empty for the log itself
	*Diagnosis
	Problems parse.Problems
}

type ranked struct {
	result.Finding
	rank rank
}

// Findings joins what the lines said with what the parser saw, root cause first.
func Findings(files ...File) []result.Finding {
	var all []ranked
	for _, file := range files {
		add := func(cause Cause, rank rank, seen parse.Sighting, nodes []string) {
			if seen.Count == 0 {
				return
			}
			finding := findingOf(cause, file.Name, seen, nodes)
			if cause == unknown {
				finding = firstSuspicion(finding, files)
			}
			if i := slices.IndexFunc(all, func(r ranked) bool { return r.Code == cause.Code && r.rank == rank && rank != warning }); i >= 0 {
				fold(&all[i].Finding, finding)
			} else {
				all = append(all, ranked{finding, rank})
			}
		}
		problems := &file.Problems
		add(wrongData, specific, problems.WrongData, nil)
		add(singletons, specific, problems.Singletons, nil)
		add(unknown, scriptFailure, problems.BadExit, nil)
		add(tooMany, warning, problems.Full, nil)
		add(earlierJobs, warning, problems.EarlierJobs, nil)
		add(interleaved, warning, problems.Interleaved, nil)
		add(unreadable, warning, problems.Unreadable, nil)
		add(longLine, warning, problems.LongLine, nil)
		for i, rule := range rules {
			if found := file.Matches[i]; found != nil {
				add(rule.Cause, rule.rank, found.Sighting, found.Nodes)
			}
		}
		for _, finding := range file.Earlier {
			finding.File, finding.Nodes = file.Name, slices.Clone(finding.Nodes)
			all = append(all, ranked{finding, warning})
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.File, b.File), a.Line-b.Line)
	})

	findings := []result.Finding{}
	for i, finding := range all {
		if consequence := finding.rank >= taskFailure && finding.rank < warning; i == 0 || !consequence {
			findings = append(findings, finding.Finding)
		}
	}
	return findings
}

func findingOf(cause Cause, file string, seen parse.Sighting, nodes []string) result.Finding {
	finding := result.Finding{
		Code: cause.Code, Severity: cause.Severity, Advice: cause.Advice,
		File: file, Line: seen.Line, Count: seen.Count, Evidence: evidence(seen.Text), Nodes: slices.Clone(nodes),
	}
	if len(seen.Lines) > 1 {
		finding.Lines = seen.Lines
	}
	return finding
}

// firstSuspicion points past the news that something failed, to the line that may say why.
func firstSuspicion(failure result.Finding, files []File) result.Finding {
	for _, file := range files {
		if seen := file.Suspicious; seen.Count > 0 && (file.Name != failure.File || seen.Line < failure.Line) {
			return findingOf(unknown, file.Name, seen, nil)
		}
	}
	return failure
}

func fold(into *result.Finding, repeat result.Finding) {
	into.Count += repeat.Count
	into.Nodes = addNodes(into.Nodes, repeat.Nodes...)
}

func evidence(line string) string {
	line = strings.Join(strings.Fields(line), " ")
	if len(line) > maxEvidence {
		line = strings.ToValidUTF8(line[:maxEvidence], "") + "…"
	}
	return line
}
