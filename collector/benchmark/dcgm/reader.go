package dcgm

import (
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/textutil"
)

// reader reads the table of `dcgmi diag` and its JSON, as versions 3 and 4 print them.
type reader struct {
	pergpu.Reader[state]
	// Iterating is set once the log has said that one node runs the diagnostic several times.
	Iterating bool
	// FailedOverall has the sources whose iterations have failed as a whole. One that cannot start prints no results.
	FailedOverall map[string]bool
}

// state is what one output has said.
type state struct {
	Outcomes []*outcome
	Error    string // that kept the diagnostic from running
	GPUs     int    // how many the table's heading lists
	Table    tableState
}

// outcome is DCGM's word on one GPU in one test.
type outcome struct {
	Category, Test string
	GPU            int    // or wholeNode, or allGPUs
	Status         string // Pass, Fail, Warn, Skip or Not Run
	Line           int
	Warnings       []warning
	Info           string
}

// warning is one of the messages that say why a test has not passed.
type warning struct {
	Text string
	ID   int // DCGM's code, or 0 where it prints none
}

// What an outcome is about, if that is no single GPU.
const (
	wholeNode = -1
	allGPUs   = -2
)

type output = pergpu.Output[state]

const (
	tableStart  = "Successfully ran diagnostic for group"
	tableHeader = "| Diagnostic  "
	root3       = "DCGM GPU Diagnostic"
	root4       = "DCGM Diagnostic"
)

const noEngine = "Error: Unable to connect to host engine"

// refusals are what dcgmi prints in place of a table.
var refusals = []string{
	"Error: Unable to complete diagnostic", "Error: Diagnostic could not be run", "Error: Diagnostic can only be",
}

var keywords = append(refusals,
	noEngine, tableStart, tableHeader, root3, root4, `"iterations"`, "Running iteration ", overallKey)

const overallKey = `"Overall Result"`

var overallFailure = textutil.LazyRegexp(overallKey + ` *: *"Fail"`)

func (r *reader) Feed(l parse.Line) bool {
	source, text := parse.CutLabel(l.Text)
	if strings.HasPrefix(text, "Running iteration ") || strings.Contains(text, `"iterations"`) {
		r.Iterating = true
	}
	if overallFailure().MatchString(text) {
		if r.FailedOverall == nil {
			r.FailedOverall = map[string]bool{}
		}
		r.FailedOverall[strings.Clone(source)] = true
	}
	isOwn := r.feedJSON(source, text, l.Number)
	o := r.Current(source)
	switch {
	case isOwn:
	case strings.HasPrefix(text, tableStart):
		r.Start(source, l.Number).IsRepeat = r.Iterating
	case strings.HasPrefix(text, noEngine): // DCGM 4 may yet start one of its own, and a monitor prints the same
		task := r.Task(source)
		task.Error, task.Line = pergpu.Detail(text), l.Number
		return false
	case slices.ContainsFunc(refusals, func(start string) bool { return strings.HasPrefix(text, start) }):
		o = r.Start(source, l.Number)
		o.State.Error = pergpu.Detail(text)
		o.End()
	case o == nil && strings.HasPrefix(text, tableHeader) && isHeader(text): // of a table that was copied out
		r.Start(source, l.Number).State.Table.Borders = 1
	default:
		return o != nil && r.feedTable(o, text, l.Number)
	}
	return true
}

func (r *reader) add(o *output, added *outcome) {
	if len(o.State.Outcomes)%parse.MaxColumns == 0 { // a node's outcomes are far smaller than as many rows
		r.Rows++
	}
	o.State.Outcomes = append(o.State.Outcomes, added)
}

func (r *reader) Results(problems *parse.Problems) []parse.NumberedRun {
	unexplained := maps.Clone(r.FailedOverall)
	for _, launch := range r.Launches {
		for _, o := range launch.Outputs {
			if o.State.hasFailed() {
				delete(unexplained, o.Source)
			}
		}
	}
	return r.Runs(problems, func(o *output) []pergpu.Part {
		if unexplained[o.Source] {
			withError := *o
			withError.State.Error = "the overall result of the iterations is Fail, and no test says why"
			o = &withError
		}
		return partsOf(o)
	})
}

// hasFailed reports whether the diagnostic could not run, or one of its tests has failed.
func (s *state) hasFailed() bool {
	return s.Error != "" || slices.ContainsFunc(s.Outcomes, func(o *outcome) bool { return o.Status == "Fail" })
}
