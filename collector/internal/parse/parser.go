// Package parse turns the lines of a log into facts: the job's marker lines and the benchmark runs.
// It is pure, and reads each line once, so the same parser serves a finished log and a growing one.
package parse

import (
	"bytes"

	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

// Parser takes a log line by line. The zero value is ready.
type Parser struct {
	job     result.Job
	badExit Sighting
	nccl    ncclParser
}

// Sighting is a kind of line that was seen: the first of them, and how many there were.
type Sighting struct {
	Line  int
	Text  string
	Count int
}

// Add records one more.
func (s *Sighting) Add(line int, text string) {
	if s.Count == 0 {
		s.Line, s.Text = line, text
	}
	s.Count++
}

// Problems are the faults that only the structure of a log shows, not the wording of any one line.
type Problems struct {
	WrongData   Sighting // rows and footers that report wrong values
	Singletons  Sighting // processes that each ran alone, side by side
	Interleaved Sighting // other runs that wrote to the log at the same time
	Unreadable  Sighting // rows that could not be put together
	BadExit     Sighting // the script's exit marker, with a status other than 0
}

var infoTag = []byte(" NCCL INFO ")

// SplitInfo separates an NCCL INFO message from the text before it. Such lines are nearly all of a
// large log, and their messages are harmless however alarming they sound.
func SplitInfo(text []byte) (before, message []byte, isInfo bool) {
	return bytes.Cut(text, infoTag)
}

// Feed reads the next line.
func (p *Parser) Feed(line tail.Line) {
	if before, message, isInfo := SplitInfo(line.Text); isInfo {
		p.nccl.feedInfo(line.Number, before, message)
		return
	}
	text := string(line.Text)
	if kind, values, ok := parseMarker(text); ok {
		// A last line without its newline may lack digits, unless it ends in a whole time.
		if !line.Cut || !parseTime(values["time"]).IsZero() {
			p.applyMarker(kind, values, line.Number, text)
		}
		return
	}
	p.nccl.feed(line.Number, text, line.Cut)
}

// Job returns what the lines so far say. Feeding may go on afterwards.
func (p *Parser) Job() (result.Job, Problems) {
	job := p.job
	job.Runs = make([]result.Run, len(p.nccl.runs))
	for i, run := range p.nccl.runs {
		job.Runs[i] = run.summary()
	}
	problems := p.nccl.problems()
	problems.BadExit = p.badExit
	return job, problems
}
