// Package diagnose names what went wrong in a log. It is pure: lines in, findings out.
package diagnose

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"fabricbench/collector/internal/parse"
	"fabricbench/collector/internal/phrase"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

// maxNodes is how many a finding names.
const maxNodes = 1000

// Diagnosis takes a log line by line. The zero value is ready. Its fields are exported to be saved as JSON.
type Diagnosis struct {
	Matches    map[int]*match   // by index into rules
	Suspicious parse.Sighting   // the first line that sounds like an error
	Earlier    []result.Finding // of the attempts that Slurm has requeued
}

type match struct {
	parse.Sighting
	Nodes []string // in order
}

// The tags of words, after the parser's. The rules take turns with the bits that are left.
const (
	errorWord = parse.FreeTag << iota
	falseWord
	firstRule
)

var ruleBits = bits.LeadingZeros64(firstRule) + 1

func tagOf(rule int) uint64 { return firstRule << (rule % ruleBits) }

// AddWords adds what a Diagnosis looks for to a set.
func AddWords(set *phrase.Set) {
	for i, rule := range rules {
		set.Add(tagOf(i), rule.any...)
	}
	set.Add(errorWord, "NCCL WARN", "failure", "error:", "Error", "ERROR", "error while", "not found", "No such file",
		"Permission denied", "unrecognized option", "Invalid ")
	set.Add(falseWord, "Errors with asterisks")
}

// Feed reads the next line of kind parse.Output, with the tags of its words.
func (d *Diagnosis) Feed(line tail.Line, tags uint64) {
	if tags < errorWord {
		return
	}
	if tags&(errorWord|falseWord) == errorWord && d.Suspicious.Count == 0 {
		d.Suspicious.Add(line.Number, string(line.Text))
	}
	for i := range rules {
		if tags&tagOf(i) != 0 && rules[i].matches(line.Text) {
			d.record(i, line)
			return
		}
	}
}

func (r *rule) matches(text []byte) bool {
	holds := func(phrase string) bool { return bytes.Contains(text, []byte(phrase)) }
	return slices.ContainsFunc(r.any, holds) && (r.also == nil || r.also.Match(text))
}

func (d *Diagnosis) record(rule int, line tail.Line) {
	if d.Matches == nil {
		d.Matches = map[int]*match{}
	}
	if d.Matches[rule] == nil {
		d.Matches[rule] = &match{}
	}
	found := d.Matches[rule]
	found.Add(line.Number, string(line.Text))
	if pattern := rules[rule].node; pattern != nil {
		if groups := pattern.FindStringSubmatch(string(line.Text)); groups != nil {
			found.Nodes = addNodes(found.Nodes, cmp.Or(groups[1:]...))
		}
	}
}

func addNodes(nodes []string, added ...string) []string {
	const maxHostName = 255
	for _, node := range added {
		if at, known := slices.BinarySearch(nodes, node); !known && len(nodes) < maxNodes && len(node) <= maxHostName {
			nodes = slices.Insert(nodes, at, strings.Clone(node))
		}
	}
	return nodes
}

// NextAttempt turns what has gone wrong so far into warnings: the job's last attempt decides.
func (d *Diagnosis) NextAttempt() {
	earlier := d.Earlier
	d.Earlier = nil
	for _, finding := range Findings(File{Diagnosis: d}) {
		finding.Severity, finding.Advice = result.Warning, "This ended an earlier attempt, and Slurm started the job again. "+finding.Advice
		if i := slices.IndexFunc(earlier, func(f result.Finding) bool { return f.Code == finding.Code }); i >= 0 {
			fold(&earlier[i], finding)
		} else {
			earlier = append(earlier, finding)
		}
	}
	*d = Diagnosis{Earlier: earlier}
}
