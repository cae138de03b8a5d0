// Package diagnose names what went wrong in a log. It is pure: lines in, findings out.
package diagnose

import (
	"bytes"
	"slices"

	"fabricbench/collector/internal/parse"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

const (
	maxSuspicious = 4
	// maxTraced is how many of a rule's lines are traced to their ranks. A flood repeats itself long before.
	maxTraced = 20_000
)

// Diagnosis is what a Table has seen in a file. The zero value is ready. Its fields are exported to be saved as JSON.
type Diagnosis struct {
	Matches    map[int]*match   // by index into the table's rules
	Cues       []string         // of the table's, those that were seen
	Suspicious []parse.Sighting // the first lines that sound like an error
	Summary    origin           // of the failure that torchrun is describing
	Earlier    []result.Finding // of the attempts that Slurm has requeued
}

type match struct {
	parse.Sighting
	Last    int      // line
	Origins []origin // in order, each once
}

// Feed reads the next line of kind parse.Output, with the tags of its words.
func (t *Table) Feed(d *Diagnosis, line tail.Line, tags uint64) {
	if tags < errorWord {
		return
	}
	if tags&summaryWord != 0 {
		d.Summary.readSummary(line.Text)
	}
	suspicious := tags&errorWord != 0
	for i := 0; tags >= firstRule && i < len(t.rules); i++ {
		r := &t.rules[i]
		if tags&tagOf(i) == 0 || !r.fits(line.Text) || d.saw(r.notAfter) {
			continue
		}
		if r.severity != ignore {
			d.record(i, r, line)
		}
		// Whether a rule that needs another line holds is not known yet, so the next rules get their turn too.
		if r.with == nil {
			suspicious = suspicious && r.severity == result.Error
			break
		}
	}
	if suspicious {
		d.suspect(line)
	}
	for i := 0; tags&cueWord != 0 && i < len(t.cues); i++ {
		if cue := t.cues[i]; bytes.Contains(line.Text, []byte(cue)) && !slices.Contains(d.Cues, cue) {
			d.Cues = append(d.Cues, cue)
		}
	}
}

func (d *Diagnosis) saw(cues []string) bool {
	return slices.ContainsFunc(cues, func(cue string) bool { return slices.Contains(d.Cues, cue) })
}

func (d *Diagnosis) record(index int, r *rule, line tail.Line) {
	if d.Matches == nil {
		d.Matches = map[int]*match{}
	}
	found := d.Matches[index]
	if found == nil {
		found = &match{}
		d.Matches[index] = found
	}
	if found.Last = line.Number; found.Count >= maxTraced {
		found.Count++
		return
	}
	text := string(line.Text)
	found.Add(line.Number, text)
	for _, from := range originsOf(text, r, d.Summary) {
		if at, known := slices.BinarySearchFunc(found.Origins, from, origin.compare); !known && len(found.Origins) < maxTraced {
			found.Origins = slices.Insert(found.Origins, at, from.clone())
		}
	}
}

// suspect passes over a line that differs from an earlier one only in its numbers, as those of other ranks do.
func (d *Diagnosis) suspect(line tail.Line) {
	if len(d.Suspicious) == maxSuspicious {
		return
	}
	var next parse.Sighting
	next.Add(line.Number, string(line.Text))
	if !slices.ContainsFunc(d.Suspicious, func(old parse.Sighting) bool { return sameWords(old.Text, next.Text) }) {
		d.Suspicious = append(d.Suspicious, next)
	}
}

func sameWords(a, b string) bool {
	skip := func(text string) string {
		for text != "" && text[0] <= '9' {
			text = text[1:]
		}
		return text
	}
	for a, b = skip(a), skip(b); a != "" && b != "" && a[0] == b[0]; {
		a, b = skip(a[1:]), skip(b[1:])
	}
	return a == "" && b == ""
}

// NextAttempt turns what has gone wrong so far into warnings: the job's last attempt decides.
func (t *Table) NextAttempt(d *Diagnosis) {
	earlier := d.Earlier
	d.Earlier = nil
	for _, finding := range t.Findings(&result.Job{}, File{Diagnosis: d}) {
		if finding.Severity == result.Error {
			finding.Severity, finding.Advice = result.Warning, "This ended an earlier attempt, and Slurm started the job again. "+finding.Advice
		}
		if i := slices.IndexFunc(earlier, func(f result.Finding) bool { return f.Code == finding.Code }); i >= 0 {
			old := &earlier[i]
			old.Count, old.Nodes, old.Ranks = old.Count+finding.Count, eachOnce(old.Nodes, finding.Nodes), eachOnce(old.Ranks, finding.Ranks)
		} else {
			earlier = append(earlier, finding)
		}
	}
	*d = Diagnosis{Earlier: earlier}
}
