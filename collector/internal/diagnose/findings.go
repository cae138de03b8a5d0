package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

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

// clue is what one rule, or the parser, has seen in one file.
type clue struct {
	rule
	match
	file string
}

// ranked is a finding with its place among the others, which is that of its strongest clue.
type ranked struct {
	result.Finding
	place clue
	// origins are of the clues that blame alike, since a rank that prints any of their lines is not silent.
	origins map[string][]origin
}

var severities = []result.Severity{result.Error, result.Warning, result.Info}

func (c *clue) compare(other *clue) int {
	kinds := 0
	if c.severity == result.Error {
		kinds = int(c.kind - other.kind)
	}
	return cmp.Or(slices.Index(severities, c.severity)-slices.Index(severities, other.severity), kinds,
		strings.Compare(c.file, other.file), c.Line-other.Line)
}

// Findings joins what the lines said with what the parser saw, root cause first.
func (t *Table) Findings(job *result.Job, files ...File) []result.Finding {
	clues := t.clues(job, files)
	forgive(clues, job)
	world := sync.OnceValue(func() *world { return worldOf(job, files) })

	findings := []result.Finding{}
	for i, next := range fold(clues) {
		isError := next.Severity == result.Error
		switch follows := i > 0 && isError; {
		case follows && next.place.kind >= taskFailure:
			continue
		case follows && next.place.kind == symptom:
			next.Advice = "This follows from the cause above."
		case isError && next.Code == "unknown-failure":
			next.Finding = withSuspicions(next.Finding, files)
		case isError || next.place.blames != blamesPeer: // nobody died in a job that went well
			for blames, origins := range next.origins {
				nodes, ranks := world().accuse(blames, origins)
				next.Nodes, next.Ranks = eachOnce(next.Nodes, nodes), eachOnce(next.Ranks, ranks)
			}
		}
		findings = append(findings, next.Finding)
	}
	for _, file := range files {
		for _, finding := range file.Earlier {
			finding.File = file.Name
			findings = append(findings, finding)
		}
	}
	return findings
}

// clues come in the order in which they make the better evidence: the parser's, then the table's.
func (t *Table) clues(job *result.Job, files []File) (clues []clue) {
	for _, file := range files {
		t.parsersClues(&clues, file)
	}
	if job.ExitStatus == nil || *job.ExitStatus != 0 { // else the ranks were only slow
		t.stacksClues(&clues, job.Stacks)
	}
	var matched []int
	for _, file := range files {
		matched = slices.AppendSeq(matched, maps.Keys(file.Matches))
	}
	slices.Sort(matched)
	for _, i := range slices.Compact(matched) {
		r := t.rules[i]
		if r.with != nil && !slices.ContainsFunc(files, func(file File) bool { return file.saw(r.with) }) {
			continue
		}
		for _, file := range files {
			if found := file.Matches[i]; found != nil {
				clues = append(clues, clue{r, *found, file.Name})
			}
		}
	}
	return slices.DeleteFunc(clues, func(c clue) bool { return c.severity == ignore })
}

// fold makes one finding of each code's clues, at the worst of their severities.
func fold(clues []clue) (all []ranked) {
	for _, c := range clues {
		i := slices.IndexFunc(all, func(r ranked) bool { return r.Code == c.code })
		if i < 0 {
			i, all = len(all), append(all, ranked{place: c})
		}
		r := &all[i]
		if c.compare(&r.place) < 0 {
			r.place = c
		}
		if r.Severity != r.place.severity {
			r.Finding, r.origins = findingOf(&c.rule, c.file, c.Sighting), map[string][]origin{}
		} else if c.severity == r.Severity && (c.file != r.File || c.Line != r.Line) { // two rules can share a line
			r.Count += c.Count
		}
		if c.severity == r.Severity && c.Origins != nil {
			r.origins[c.blames] = append(r.origins[c.blames], c.Origins...)
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return a.place.compare(&b.place) })
	return all
}

func findingOf(r *rule, file string, seen parse.Sighting) result.Finding {
	finding := result.Finding{
		Code: r.code, Severity: r.severity, Advice: r.advice, File: file, Line: seen.Line, Count: seen.Count, Evidence: evidence(seen.Text),
	}
	if len(seen.Lines) > 1 {
		finding.Lines = seen.Lines
	}
	return finding
}

// withSuspicions points past the news that something failed, to the lines that may say why.
func withSuspicions(failure result.Finding, files []File) result.Finding {
	moved := false
	for _, file := range files {
		for _, seen := range file.Suspicious {
			switch here := file.Name == failure.File; {
			case here && seen.Line == failure.Line:
			case !moved && (!here || seen.Line < failure.Line):
				failure.File, failure.Line, failure.Count, failure.Evidence, moved = file.Name, seen.Line, 1, evidence(seen.Text), true
			default:
				place := strings.TrimSuffix(fmt.Sprintf("line %d of %s", seen.Line, file.Name), " of ")
				failure.Context = append(failure.Context, place+": "+evidence(seen.Text))
			}
		}
	}
	return failure
}

func evidence(line string) string {
	line = strings.Join(strings.Fields(line), " ")
	if len(line) > maxEvidence {
		line = strings.ToValidUTF8(line[:maxEvidence], "") + "…"
	}
	return line
}
