// Package analyze turns the lines of a log, and the files beside it, into diagnosed jobs.
package analyze

import (
	"encoding/json"
	"fmt"
	"slices"

	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/hang"
	"fabricbench/collector/internal/identity"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/internal/tail"
)

// readerVersion is part of every log's stamp and checkpoint. Raise it when the same log would give
// another job, or an analysis has other fields, and the next collection reads old logs again.
const readerVersion = 11

// A log's jobs are in memory together, so their number is bounded, and that of their rows and rank lines.
const (
	MaxJobs       = 5_000
	maxJobsLength = 500_000
)

// Analysis is the one pass over a file's lines. As JSON it is a checkpoint.
type Analysis struct {
	Version  string
	Position tail.Position
	Parts    []*part // in the file's order, and at least one
	// Holding is set after a line that has named the job after its work. The lines that follow are held back, because
	// the next such line may name another job.
	Holding bool
	Length  int // of all parts but the last, in rows and rank lines
	FullAt  int // the line from which nothing was read, since a limit was reached
	// ResultFileLines are those that hold a benchmark's result file, in JSON.
	ResultFileLines []int

	rules   *compiledRules
	scanned parse.Scanned
	held    heldLines // may hold secrets, so there is no checkpoint while there are any
}

// part is the lines of one job in a file.
type part struct {
	Line      int // its first; 0 for the file's first part
	Parser    *parse.Parser
	Diagnosis diagnose.Diagnosis
	Watchdog  hang.Watchdog `json:",omitzero"`
	Trace     identity.Trace
	Bounds    bounds
}

func (r *Rules) NewAnalysis() *Analysis {
	rules := r.orBuiltIn().compiled()
	return &Analysis{Version: rules.version, Parts: []*part{{Parser: rules.formats.NewParser()}}, rules: rules}
}

// Restore goes on from a checkpoint, and reports whether that is whole and of the same rules.
func (a *Analysis) Restore(checkpoint []byte) bool {
	if json.Unmarshal(checkpoint, a) != nil || a.Version != a.rules.version {
		return false
	}
	return !slices.ContainsFunc(a.Parts, func(p *part) bool { return p.Parser.Resume(a.rules.formats) != nil })
}

func (a *Analysis) Last() *part { return a.Parts[len(a.Parts)-1] }

// Rows is about how many table rows there are, which are most of a saved analysis.
func (a *Analysis) Rows() int { return a.Length + a.Last().Parser.Rows() }

func (a *Analysis) Feed(line tail.Line) {
	switch {
	case len(line.Text) == 0 || line.Text[0] != '{': // nearly every line
		a.route(line)
	case a.rules.formats.ExpandJSON(line, a.route):
		if len(a.ResultFileLines) < MaxJobs { // which bounds the memory
			a.ResultFileLines = append(a.ResultFileLines, line.Number)
		}
	case tail.IsDockerRecord(line):
		tail.ReadDockerRecord(line, a.route)
	default:
		a.route(line)
	}
}

// Finish takes the file's last line, if that has no ending. Feeding may go on only if there was none.
func (a *Analysis) Finish(rest tail.Line) {
	if len(rest.Text) > 0 {
		a.Feed(rest)
	}
	a.release(len(a.held.lines))
}

// give hands a line to the last part.
func (a *Analysis) give(line *parse.Scanned) {
	if a.FullAt > 0 {
		return
	}
	p := a.Last()
	kind := p.Parser.Feed(line)
	switch kind {
	case parse.Output:
		a.rules.Feed(&p.Diagnosis, line.Line, line.Tags())
		if line.Tags()&watchdogWord != 0 || p.Watchdog.WantsLine() {
			p.Watchdog.Feed(line.Text)
		}
	case parse.NextAttempt:
		a.rules.NextAttempt(&p.Diagnosis)
		p.Watchdog = hang.Watchdog{}
	}
	if p.Bounds.Ended {
		p.Trace.After += int64(len(line.Text))
	} else {
		p.Trace.Add(identity.Line{Text: line.Text, Cut: line.Cut, IsInfo: kind == parse.Info}, p.Parser.Rows() > 0)
	}
}

func (a *Analysis) startPart(line int) {
	if a.FullAt > 0 {
		return
	}
	length := a.Length + a.Last().Parser.Rows() + a.Last().Parser.Ranks()
	if len(a.Parts) == MaxJobs || length > maxJobsLength {
		a.FullAt = line
		return
	}
	a.Length, a.Parts = length, append(a.Parts, &part{Line: line, Parser: a.rules.formats.NewParser()})
}

// CheckLimits returns an error if some of the file was not read.
func (a *Analysis) CheckLimits() error {
	if a.FullAt == 0 {
		return nil
	}
	return fmt.Errorf("not read from line %d on: a log may hold %d jobs, "+
		"with %d rows and rank lines in all; split it there",
		a.FullAt, MaxJobs, maxJobsLength)
}

// HoldsLines reports whether lines are held back, in which case there must be no checkpoint.
func (a *Analysis) HoldsLines() bool { return len(a.held.lines) > 0 }
