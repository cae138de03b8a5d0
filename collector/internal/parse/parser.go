// Package parse turns the lines of a log into facts: the job's marker lines and the benchmark runs.
// It is pure, and reads each line once, so the same parser serves a finished log and a growing one.
//
// A Parser's state is saved as JSON, to go on where a growing log ended. That is why the fields of
// all its parts are exported.
package parse

import (
	"bytes"
	"maps"
	"slices"

	"fabricbench/collector/internal/phrase"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

// Parser takes a log line by line.
type Parser struct {
	Markers  result.Job // what the marker lines say
	Nodes    nodeCount
	Requeue  requeue
	Ledger   ledger
	NCCL     ncclParser
	Perftest perftestParser
	Pplx     pplxParser
	UCCL     ucclParser
	Latest   int // of formats, the last that had a line

	words   *phrase.Set
	formats [4]format
}

// format reads the output of one family of programs.
type format interface {
	// feed takes a line that has one of the format's words, or that it wants. It reports whether the line was its own.
	feed(line line) bool
	// wants reports, without allocating, whether a line that has none of the format's words may be its own.
	wants(text []byte) bool
	// endStep says that the programs so far have ended.
	endStep()
	// runs also adds to problems those that later lines may yet clear up.
	runs(problems *Problems) []run
}

// run is a run and its place among those of all formats, from 1. Its line does not tell that where
// lines end in carriage returns.
type run struct {
	result.Run
	Number int
}

// line is a line that may hold results.
type line struct {
	number int
	text   string
	cut    bool // it has no ending
}

// The words that make a line worth a closer look. Bit n is that of a Parser's nth format.
const (
	ncclWords = 1 << iota
	perftestWords
	pplxWords
	ucclWords
	markerWords
	versionWords
	deathWords
	slurmWords
)

// FreeTag is the lowest bit that AddWords leaves to others.
const FreeTag = slurmWords << 1

// AddWords adds what a Parser looks for to a set.
func AddWords(set *phrase.Set) {
	set.Add(ncclWords, ncclPhrases...)
	set.Add(perftestWords, perftestPhrases...)
	set.Add(pplxWords, pplxPhrases...)
	set.Add(ucclWords, ucclPhrases...)
	set.Add(markerWords, markerTag)
	set.Add(versionWords, versionPhrases...)
	set.Add(deathWords, deathPhrases...)
	set.Add(slurmWords, slurmPhrases...)
}

// New returns a Parser for the start of a log, or to unmarshal a saved one into. The set has had
// AddWords, and may hold the words of others, so that a line is scanned once for all.
func New(words *phrase.Set) *Parser {
	p := &Parser{words: words}
	p.reset()
	return p
}

func (p *Parser) reset() {
	*p = Parser{words: p.words, formats: [...]format{&p.NCCL, &p.Perftest, &p.Pplx, &p.UCCL}}
	p.NCCL.ledger, p.Perftest.ledger, p.Pplx.ledger, p.UCCL.ledger = &p.Ledger, &p.Ledger, &p.Ledger, &p.Ledger
}

// Kind is what a line turned out to be.
type Kind int

// The kinds.
const (
	Output      Kind = iota // anything that may tell of a failure
	Info                    // NCCL's INFO: nearly all of a large log, and harmless however alarming it sounds
	Marker                  // ours, which quotes the user's label and settings
	NextJob                 // the marker of a job that appends to another's log; all before it is forgotten
	NextAttempt             // the first sign that Slurm has started the job again
)

// Feed reads the next line. Unless that is an INFO line, it returns the tags of its words too.
func (p *Parser) Feed(l tail.Line) (Kind, uint64) {
	before, message, isInfo := cutInfo(l.Text)
	if isInfo && (isJustOrigin(before) || p.feedBeforeInfo(tail.Line{Text: before, Number: l.Number})) {
		if !l.Cut {
			p.Ledger.readInfo(&info{l.Number, before, message})
		}
		// Where a message was itself cut short, a row or a footer can follow it on its line.
		if p.NCCL.inTable() && p.words.Tags(message)&ncclWords != 0 && hasNumber(message) {
			p.feedResults(tail.Line{Text: message, Number: l.Number, Cut: l.Cut}, ncclWords)
		}
		return Info, 0
	}
	tags := p.words.Tags(l.Text)
	return p.feedOutput(l, tags), tags
}

// isJustOrigin reports whether text is "host:pid:tid [device]" and no more.
func isJustOrigin(text []byte) bool { return bytes.IndexByte(text, ' ')+len(" [00]") >= len(text) }

// feedBeforeInfo takes a launcher's label, or output that an INFO message has cut. It returns false
// for a marker, which merely quotes the words.
func (p *Parser) feedBeforeInfo(before tail.Line) bool {
	tags := p.words.Tags(before.Text)
	if tags&markerWords == 0 && (tags != 0 || p.formats[p.Latest].wants(before.Text)) {
		p.feedResults(before, tags)
	}
	return tags&markerWords == 0
}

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
		p.Ledger.Problems.LongLine.Add(l.Number, string(l.Text[:maxText]))
	}
	if tags&markerWords != 0 {
		if kind := p.feedMarker(line{l.Number, string(l.Text), l.Cut}); kind != Output {
			return kind
		}
	}
	if tags&deathWords != 0 {
		p.UCCL.noteDeath()
	}
	if tags&slurmWords != 0 && !l.Cut {
		p.readSlurmMessage(string(l.Text))
	}
	runs := p.Ledger.Runs
	if traced := starts(l.Text, "+ ") || starts(l.Text, "++"); !traced && (tags != 0 || runs > 0) { // set -x prints commands, not results
		p.feedResults(l, tags)
	}
	if tags&versionWords != 0 && !l.Cut {
		p.Ledger.readVersion(string(l.Text))
	}
	if p.Requeue.Pending && p.Ledger.Runs > runs {
		return p.nextAttempt(runs)
	}
	return Output
}

// feedResults offers a line to the formats, first to the one that had the last.
func (p *Parser) feedResults(l tail.Line, tags uint64) {
	if p.Ledger.full(l.Number) {
		if tags&ncclWords != 0 {
			p.NCCL.checkBounds(line{number: l.Number, text: string(l.Text)})
		}
		return
	}
	var text string
	for n := range p.formats {
		i := (p.Latest + n) % len(p.formats)
		if tags&(1<<i) == 0 && !p.formats[i].wants(l.Text) {
			continue
		}
		if text == "" {
			text = string(l.Text)
		}
		if p.formats[i].feed(line{l.Number, text, l.Cut}) {
			p.Latest = i
			return
		}
	}
}

// Rows is how many table rows there are so far, which are most of a saved Parser.
func (p *Parser) Rows() int { return p.Ledger.Rows }

// Job returns what the lines so far say. Feeding may go on afterwards.
func (p *Parser) Job() (result.Job, Problems) {
	job := p.Markers
	job.Pins, job.Parameters, job.Env = maps.Clone(job.Pins), maps.Clone(job.Parameters), maps.Clone(job.Env)
	job.Matrix = maps.Clone(job.Matrix)
	problems := p.Ledger.Problems
	problems.Unreadable.Lines = slices.Clone(problems.Unreadable.Lines)
	if p.Ledger.Processes != nil {
		problems.Processes = slices.Collect(maps.Values(p.Ledger.Processes))
	}
	job.Stacks = slices.Clone(job.Stacks)
	var runs []run
	for _, format := range p.formats {
		runs = append(runs, format.runs(&problems)...)
	}
	slices.SortFunc(runs, func(a, b run) int { return a.Number - b.Number })
	p.Ledger.explain(&job, runs, &problems)
	p.Requeue.describe(&job, runs)
	job.Runs = make([]result.Run, len(runs))
	for i := range runs {
		job.Runs[i] = runs[i].Run
	}
	return job, problems
}
