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
	job                  result.Job
	badExit, earlierJobs Sighting
	nccl                 ncclParser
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
	EarlierJobs Sighting // the marker of a job that was appended to the logs of others
	BadExit     Sighting // the script's exit marker, with a status other than 0
}

// Kind is what a line turned out to be.
type Kind int

// The kinds.
const (
	Output  Kind = iota // anything that may tell of a failure
	Info                // NCCL's INFO: nearly all of a large log, and harmless however alarming it sounds
	Marker              // ours, which quotes the user's label and settings
	NextJob             // the marker of a job that appends to another's log; all before it is forgotten
)

var infoTag = []byte(" NCCL INFO ")

// Feed reads the next line.
func (p *Parser) Feed(line tail.Line) Kind {
	if before, message, isInfo := bytes.Cut(line.Text, infoTag); isInfo && !bytes.Contains(before, []byte(markerTag)) {
		p.nccl.feedInfo(line.Number, before, message)
		return Info
	}
	text := string(line.Text)
	name, values, isMarker := parseMarker(text)
	if !isMarker {
		p.nccl.feed(line.Number, text, line.Cut)
		return Output
	}
	// A last line without its newline may lack digits, unless it ends in a whole time.
	if line.Cut && parseTime(values["time"]).IsZero() {
		return Marker
	}
	kind := Marker
	if name == "job" && p.job.ID != "" && p.job.ID != values["id"] {
		*p = Parser{earlierJobs: Sighting{line.Number, text, p.earlierJobs.Count + 1}}
		kind = NextJob
	}
	p.applyMarker(name, values, line.Number, text)
	return kind
}

// Job returns what the lines so far say. Feeding may go on afterwards.
func (p *Parser) Job() (result.Job, Problems) {
	job := p.job
	job.Runs = make([]result.Run, len(p.nccl.runs))
	for i, run := range p.nccl.runs {
		job.Runs[i] = run.summary()
	}
	problems := p.nccl.problems()
	problems.BadExit, problems.EarlierJobs = p.badExit, p.earlierJobs
	return job, problems
}
