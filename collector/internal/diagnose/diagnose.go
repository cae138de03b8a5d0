// Package diagnose names what went wrong in a log. It is pure: lines in, findings out.
package diagnose

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/internal/parse"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

const maxEvidence = 400 // bytes

// Diagnosis takes a log line by line. The zero value is ready.
type Diagnosis struct {
	matches    map[int]*match // by index into rules
	suspicious parse.Sighting // the first line that sounds like an error
}

type match struct {
	parse.Sighting
	nodes map[string]bool
}

// Feed reads the next line of kind parse.Output.
func (d *Diagnosis) Feed(line tail.Line) {
	if d.suspicious.Count == 0 && soundsLikeError(line.Text) {
		d.suspicious.Add(line.Number, string(line.Text))
	}
	for i := range rules {
		if rules[i].matches(line.Text) {
			d.record(i, line)
			return
		}
	}
}

func containsAny(text []byte, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(text, []byte(phrase)) })
}

func (r *rule) matches(text []byte) bool {
	return containsAny(text, r.any) && (r.also == nil || r.also.Match(text))
}

var errorWords = []string{
	"NCCL WARN", "failure", "error:", "Error", "ERROR", "error while", "not found", "No such file",
	"Permission denied", "unrecognized option", "Invalid ",
}

func soundsLikeError(text []byte) bool {
	return containsAny(text, errorWords) && !bytes.Contains(text, []byte("Errors with asterisks"))
}

func (d *Diagnosis) record(rule int, line tail.Line) {
	if d.matches == nil {
		d.matches = map[int]*match{}
	}
	if d.matches[rule] == nil {
		d.matches[rule] = &match{nodes: map[string]bool{}}
	}
	found := d.matches[rule]
	found.Add(line.Number, string(line.Text))
	if pattern := rules[rule].node; pattern != nil {
		if groups := pattern.FindStringSubmatch(string(line.Text)); groups != nil {
			found.nodes[cmp.Or(groups[1:]...)] = true
		}
	}
}

type ranked struct {
	result.Finding
	rank rank
}

// Findings joins what the lines said with what the parser saw, root cause first.
func (d *Diagnosis) Findings(problems parse.Problems) []result.Finding {
	var all []ranked
	add := func(cause Cause, rank rank, seen parse.Sighting, nodes map[string]bool) {
		if seen.Count == 0 {
			return
		}
		if cause == unknown && d.suspicious.Count > 0 && d.suspicious.Line < seen.Line {
			seen = d.suspicious
		}
		all = append(all, ranked{rank: rank, Finding: result.Finding{
			Code: cause.Code, Severity: cause.Severity, Advice: cause.Advice,
			Line: seen.Line, Count: seen.Count, Evidence: evidence(seen.Text), Nodes: slices.Sorted(maps.Keys(nodes)),
		}})
	}
	add(wrongData, specific, problems.WrongData, nil)
	add(singletons, specific, problems.Singletons, nil)
	add(unknown, scriptFailure, problems.BadExit, nil)
	add(earlierJobs, warning, problems.EarlierJobs, nil)
	add(interleaved, warning, problems.Interleaved, nil)
	add(unreadable, warning, problems.Unreadable, nil)
	for i, rule := range rules {
		if found := d.matches[i]; found != nil {
			add(rule.Cause, rule.rank, found.Sighting, found.nodes)
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.rank, b.rank), a.Line-b.Line) })

	findings := []result.Finding{}
	for i, finding := range all {
		if consequence := finding.rank >= taskFailure && finding.rank < warning; i == 0 || !consequence {
			findings = append(findings, finding.Finding)
		}
	}
	return findings
}

func evidence(line string) string {
	line = strings.Join(strings.Fields(line), " ")
	if len(line) > maxEvidence {
		line = line[:maxEvidence] + "…"
	}
	return strings.ToValidUTF8(line, "\uFFFD")
}
