// Package parse turns the lines of a log into facts: the job's marker lines and the benchmark runs.
// It is pure, and reads each line once, so the same parser serves a finished log and a growing one.
//
// A Parser's state is saved as JSON, to go on where a growing log ended. That is why the fields of
// all its parts are exported.
package parse

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

// Parser takes one job's lines. The zero value is that of a job without any.
type Parser struct {
	Markers result.Job // what the marker lines say
	Nodes   nodeCount
	Requeue requeue
	Shared  Shared
	Latest  int // of the readers, the last that had a line

	formats *Formats
	Readers []Reader          // one for each format
	saved   []json.RawMessage // the readers' states, between UnmarshalJSON and Resume
}

// NewParser returns a Parser for the start of a job.
func (f *Formats) NewParser() *Parser {
	p := &Parser{}
	p.makeReaders(f)
	return p
}

func (p *Parser) makeReaders(f *Formats) {
	p.formats, p.Readers = f, make([]Reader, len(f.all))
	for i, format := range f.all {
		p.Readers[i] = format.NewReader(&p.Shared)
	}
}

// parserFields is a Parser without its UnmarshalJSON.
type parserFields Parser

// UnmarshalJSON restores a saved Parser, which is ready after Resume.
func (p *Parser) UnmarshalJSON(saved []byte) error {
	return json.Unmarshal(saved, &struct {
		*parserFields
		Readers *[]json.RawMessage
	}{(*parserFields)(p), &p.saved})
}

// Resume gives a restored Parser the formats with which it was saved.
func (p *Parser) Resume(formats *Formats) error {
	p.makeReaders(formats)
	if len(p.saved) != len(p.Readers) {
		return errors.New("the parser was saved with other formats")
	}
	for i, saved := range p.saved {
		if err := json.Unmarshal(saved, p.Readers[i]); err != nil {
			return err
		}
	}
	p.saved = nil
	return nil
}

// Kind is what a line turned out to be.
type Kind int

// The kinds.
const (
	Output      Kind = iota // anything that may tell of a failure
	Info                    // NCCL's INFO: nearly all of a large log, and harmless however alarming it sounds
	Marker                  // ours, which quotes the user's label and settings
	NextAttempt             // the first sign that Slurm has started the job again
)

// Scanned is a line that has been searched for words, which is done once for all who read it.
type Scanned struct {
	tail.Line
	formats *Formats
	tags    uint64 // none for an INFO line

	isInfo          bool
	before, message []byte // of an INFO line
	tagsBefore      uint64
}

// Scan searches a line for the keywords.
func (s *Scanned) Scan(formats *Formats, l tail.Line) {
	s.Line, s.formats = l, formats
	s.tags, s.tagsBefore = 0, 0
	s.before, s.message, s.isInfo = cutInfo(l.Text)
	if s.isInfo && !isJustOrigin(s.before) {
		s.tagsBefore = formats.Keywords.Tags(s.before)
		s.isInfo = s.tagsBefore&markerWords == 0 // a marker merely quotes the words
	}
	if !s.isInfo {
		s.tags = formats.Keywords.Tags(l.Text)
	}
}

// Tags returns those of the line's words.
func (s *Scanned) Tags() uint64 { return s.tags }

// IsMarker reports whether the line has the words of our markers.
func (s *Scanned) IsMarker() bool { return s.tags&markerWords != 0 }

// Feed reads the next line.
func (p *Parser) Feed(s *Scanned) Kind {
	if !s.isInfo {
		return p.feedOutput(s.Line, s.tags)
	}
	// Before the message stands a launcher's label, or output that the message has cut.
	if s.tagsBefore != 0 || !isJustOrigin(s.before) && p.Readers[p.Latest].Wants(s.before) {
		p.feedResults(tail.Line{Text: s.before, Number: s.Number}, s.tagsBefore)
	}
	p.Shared.NCCLInfo = true
	if !s.Cut {
		p.Shared.readInfo(&info{s.Number, s.before, s.message})
	}
	// Where a message was itself cut short, a row or a footer can follow it on its line.
	if table, ok := p.Readers[p.Latest].(TableReader); ok && table.InTable() {
		if tag := uint64(1) << p.Latest; s.formats.Keywords.Tags(s.message)&tag != 0 && HasNumber(s.message) {
			p.feedResults(tail.Line{Text: s.message, Number: s.Number, Cut: s.Cut}, tag)
		}
	}
	return Info
}

// isJustOrigin reports whether text is "host:pid:tid [device]" and no more.
func isJustOrigin(text []byte) bool { return bytes.IndexByte(text, ' ')+len(" [00]") >= len(text) }

// cutInfo is bytes.Cut at " NCCL INFO ", which would stop at every space.
func cutInfo(text []byte) (before, message []byte, found bool) {
	const tag = "NCCL INFO "
	for at := 0; ; at++ {
		next := bytes.IndexByte(text[at:], tag[0])
		if at += next; next < 0 || at+len(tag) > len(text) {
			return nil, nil, false
		}
		if string(text[at:at+len(tag)]) == tag {
			return text[:max(0, at-1)], text[at+len(tag):], true
		}
	}
}

func (p *Parser) feedOutput(l tail.Line, tags uint64) Kind {
	if len(l.Text) >= tail.MaxLine {
		p.Shared.Problems.LongLine.Add(l.Number, string(l.Text))
	}
	if p.Shared.Independent {
		if whole := p.Shared.rejoin(l.Text); whole != nil {
			l.Text, tags = whole, p.formats.Keywords.Tags(whole)
		}
	}
	if tags&markerWords != 0 {
		if kind := p.feedMarker(Line{l.Number, string(l.Text), l.Cut}); kind != Output {
			return kind
		}
	}
	if tags&deathWords != 0 {
		for _, reader := range p.Readers {
			if observer, ok := reader.(DeathObserver); ok {
				observer.NoteDeath()
			}
		}
		if p.Shared.Tasks != nil {
			p.Shared.readTaskEnd(string(l.Text))
		}
	}
	if tags&listingWords != 0 {
		p.Shared.readListing(string(l.Text))
	}
	if tags&slurmWords != 0 && !l.Cut {
		p.readSlurmMessage(string(l.Text))
	}
	runs := p.Shared.Runs
	traced := starts(l.Text, "+ ") || starts(l.Text, "++") // set -x prints commands, not results
	if !traced && (tags&(FreeTag-1) != 0 || runs > 0 || p.Shared.Tasks != nil) {
		p.feedResults(l, tags)
	}
	if tags&versionWords != 0 && !l.Cut {
		p.Shared.readVersion(string(l.Text))
	}
	if p.Requeue.Pending && p.Shared.Runs > runs {
		return p.nextAttempt(runs)
	}
	return Output
}

// feedResults offers a line to the formats, first to the one that had the last.
func (p *Parser) feedResults(l tail.Line, tags uint64) {
	if p.Shared.IsFull(l.Number) {
		for i, reader := range p.Readers {
			if table, ok := reader.(TableReader); ok && tags&(1<<i) != 0 {
				table.FeedPastLimit(Line{Number: l.Number, Text: string(l.Text)})
			}
		}
		return
	}
	var text string
	for n := range p.Readers {
		i := (p.Latest + n) % len(p.Readers)
		if tags&(1<<i) == 0 && !p.Readers[i].Wants(l.Text) {
			continue
		}
		if text == "" {
			text = string(l.Text)
		}
		if p.Readers[i].Feed(Line{l.Number, text, l.Cut}) {
			p.Latest = i
			return
		}
	}
}

// Rows is how many table rows there are so far, which are most of a saved Parser.
func (p *Parser) Rows() int { return p.Shared.Rows }

// Ranks is how many lines so far say where a rank ran.
func (p *Parser) Ranks() int { return p.Shared.Ranks }

// Job returns what the lines so far say. Feeding may go on afterwards.
func (p *Parser) Job() (result.Job, Facts) {
	job := p.Markers
	job.Pins, job.Parameters = maps.Clone(job.Pins), maps.Clone(job.Parameters)
	job.Env, job.Matrix = maps.Clone(job.Env), maps.Clone(job.Matrix)
	problems := p.Shared.Problems
	problems.Unreadable.Lines = slices.Clone(problems.Unreadable.Lines)
	job.Stacks = slices.Clone(job.Stacks)
	var runs []NumberedRun
	for _, reader := range p.Readers {
		runs = append(runs, reader.Results(&problems)...)
	}
	slices.SortStableFunc(runs, func(a, b NumberedRun) int { return a.Number - b.Number })
	p.Shared.explain(&job, runs, &problems)
	p.Requeue.describe(&job, runs)
	job.Runs = make([]result.Run, len(runs))
	for i := range runs {
		job.Runs[i] = runs[i].Run
		p.formats.finish(&job.Runs[i])
	}
	return job, Facts{
		Problems:  problems,
		Paths:     p.Shared.Paths,
		Placement: p.Shared.placement(),
		CoreDumps: p.Shared.CoreDumps,
		NCCLInfo:  p.Shared.NCCLInfo,
	}
}
