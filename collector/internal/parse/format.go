package parse

import (
	"regexp"
	"slices"
	"strings"

	"fabricbench/collector/internal/multimatch"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/marker"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// Format is the output of one family of programs.
type Format struct {
	// Keywords are phrases of at least multimatch.MinLength bytes. Only a line that has one, or that the reader
	// wants, is offered to it.
	Keywords []string
	// Documents are the keys under which the program's JSON has its results. A search of a folder takes a JSON file for
	// a log only if it has one.
	Documents []string
	// StartKeywords stand in a program's first lines, by which jobs that share a log are told apart.
	StartKeywords []string
	// StartPattern, if set, matches such a line among those with the Keywords.
	StartPattern string
	NewReader    func(*Shared) Reader
	// ExpandJSON, if set, is offered each line that starts with a brace. If that is the program's result file, it emits
	// the text that the program prints for the same run, and returns true. The line itself then goes no further.
	ExpandJSON func(text []byte, isFirstLine bool, emit func(line string)) bool
	// Finish, if set, sees every run of any format once NCCL's facts and versions have been added to it.
	Finish func(*result.Run)
}

// Reader reads a format's lines of one job. Its state is saved as JSON, so its fields are exported.
type Reader interface {
	// Feed takes a line that has one of the keywords, or that it wants. It reports whether the line was its own.
	Feed(Line) bool
	// Wants reports, without allocating, whether a line that has none of the keywords may be its own.
	Wants(text []byte) bool
	// StartStep opens a run if the step is the format's, so that a program that dies silently is not missed.
	StartStep(Step)
	// EndStep says that the programs so far have ended.
	EndStep()
	// Results returns the runs so far. It adds to the problems those that later lines may yet clear up.
	Results(*Problems) []NumberedRun
}

// TableReader is a Reader of a program whose rows NCCL's messages can cut, and that checks its data.
type TableReader interface {
	// InTable reports whether rows are expected.
	InTable() bool
	// FeedPastLimit takes a line with a keyword from a log of which no more results are kept.
	FeedPastLimit(Line)
}

// DeathObserver is a Reader that needs to know of an error that may have ended its programs.
type DeathObserver interface{ NoteDeath() }

// deathPhrases are signs that the programs have ended, though some of their output may still follow.
var deathPhrases = []string{"Traceback (most recent call last)", "srun: error: ", " CANCELLED AT "}

// NumberedRun is a run and its place among those of all formats, from 1. Its line does not tell that where lines
// end in carriage returns.
type NumberedRun struct {
	result.Run
	Number int
}

// Line is a line that may hold results.
type Line struct {
	Number int
	Text   string
	Cut    bool // it has no ending
}

// Step is a program that one of our scripts is about to start.
type Step struct {
	Line    int
	Program string
	Job     *result.Job // what the markers have said so far
	count   *nodeCount
}

// Nodes returns how many nodes the job has, or 0 if that is unknown.
func (s Step) Nodes() int { return s.count.of(s.Job.NodeList) }

// maxFormats is how many bits of a line's tags are for formats. Bit n is that of the nth.
const maxFormats = 12

// The tags of the keywords that the Parser itself looks for.
const (
	markerWords = 1 << (maxFormats + iota)
	versionWords
	deathWords
	slurmWords
	startWords
	signWords
	listingWords
	// FreeTag is the lowest bit that is left to others.
	FreeTag
)

// Formats is all that a Parser reads. Any number of Parsers may share it.
type Formats struct {
	// Keywords are those that make a line worth a closer look. Others may add theirs, with tags from FreeTag on, so
	// that each line is searched once.
	Keywords multimatch.Set

	all       []Format
	mayStart  uint64 // the tags of the formats that have a StartPattern
	startLine func() *regexp.Regexp
}

// NewFormats takes the formats in the order in which a line is first offered to them.
func NewFormats(all []Format) *Formats {
	if len(all) > maxFormats {
		panic("there are more formats than tags for them; raise maxFormats")
	}
	f, starts := &Formats{all: all}, startPattern
	for i, format := range all {
		f.Keywords.Add(1<<i, format.Keywords...)
		f.Keywords.Add(startWords, format.StartKeywords...)
		if format.StartPattern != "" {
			f.mayStart |= 1 << i
			starts += "|" + format.StartPattern
		}
	}
	f.startLine = textutil.LazyRegexp(lineLead + "(?:" + starts + ")")
	f.Keywords.Add(markerWords, marker.Tag)
	f.Keywords.Add(versionWords, versionPhrases...)
	f.Keywords.Add(deathWords, deathPhrases...)
	f.Keywords.Add(slurmWords, slurmPhrases...)
	f.Keywords.Add(startWords, startPhrases...)
	f.Keywords.Add(signWords, signPhrases...)
	f.Keywords.Add(listingWords, listingPhrase)
	return f
}

// ExpandJSON hands over the lines that a result file stands for, under its own line number. It reports whether the
// line was such a file.
func (f *Formats) ExpandJSON(line tail.Line, receive func(tail.Line)) bool {
	emit := func(text string) {
		receive(tail.Line{Text: []byte(strings.Join(strings.Fields(text), " ")), Number: line.Number})
	}
	return slices.ContainsFunc(f.all, func(format Format) bool {
		return format.ExpandJSON != nil && format.ExpandJSON(line.Text, line.Number == 1, emit)
	})
}

// HasDocument reports whether the start of a JSON file has one of the formats' Documents.
func (f *Formats) HasDocument(start string) bool {
	isOpened := func(key string) bool { return IndexDocument(start, key) >= 0 }
	return slices.ContainsFunc(f.all, func(format Format) bool {
		return slices.ContainsFunc(format.Documents, isOpened)
	})
}

// IndexDocument returns where some JSON first has a key, or -1 if it has none or the key's value is no object.
// The brace may be on the next line.
func IndexDocument(text, key string) int {
	before, after, _ := strings.Cut(text, `"`+key+`"`)
	line, _, _ := strings.Cut(after, "\n")
	value, isKey := strings.CutPrefix(strings.TrimSpace(line), ":")
	if value = strings.TrimSpace(value); !isKey || value != "" && value[0] != '{' {
		return -1
	}
	return len(before)
}

func (f *Formats) finish(run *result.Run) {
	for _, format := range f.all {
		if format.Finish != nil {
			format.Finish(run)
		}
	}
}
