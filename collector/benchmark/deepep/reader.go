package deepep

import (
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/internal/parse"
	"fabricbench/collector/textutil"
)

// reader reads the tests of UCCL-EP and DeepEP. Every node or rank prints its own figures, and
// unbuffered Python runs their lines together, so it looks for any number of records anywhere in a line.
type reader struct {
	*parse.Shared `json:"-"`
	All           []*runState
	Partial       *parse.PartialRow // the start of a record that other output has cut

	Library  libraryEvidence
	V2Config map[string]string // the lines so far of the block that starts a run of V2
}

// runState is a run while it is being read.
type runState struct {
	parse.NumberedRun
	Ended bool
	Died  bool // an error has followed it, so that the next start is another run's

	// Of intranode and internode:
	Configs    int             // [config] lines: one from each node
	Tuning     bool            // a sweep has begun
	LineCounts map[string]int  // by phase, how many nodes have printed their best
	Sources    map[string]bool // "source phase" for each labelled [config] and best

	// Of low_latency and V2:
	RankRecord map[int]int   // into Records
	RankKinds  map[int]uint8 // a bit for each kind of record that the rank has printed

	// Of V2:
	HasModes bool // a line has announced a mode, so that a rank's second figure is of a later mode
	// Uncombined is the ranks' dispatch lines less their combine lines, in all modes.
	Uncombined int
}

// These come before the low-latency test's timing, so they show a run that dies before it has any.
const (
	ucclChecked    = "✓ All correctness tests passed!"
	deepEPStarting = "Allocating buffer size: "
)

var (
	keywords = slices.Concat(
		[]string{"[config] ", "[tuning] ", "] Dispatch", ucclChecked, deepEPStarting},
		v2Keywords, ucclPhrases, nvshmemPhrases)
	recordStart = textutil.LazyRegexp(`\[config\] +num_tokens=|\[tuning\] +(?:Best|SMs )|\[rank +\d+\] +Dispatch|` +
		`\bEP: +\d+/\d+ +\| +(?:\w+ )?(?:dispatch|combine):`)
	// debugTail is what an NCCL message adds to the line that it cuts.
	debugTail = textutil.LazyRegexp(`([A-Za-z][\w.-]*):\d+:\d+ \[\d+\]`)
)

func (p *reader) current() *runState {
	if n := len(p.All); n > 0 && !p.All[n-1].Ended {
		return p.All[n-1]
	}
	return nil
}

func (p *reader) open(line int, benchmark string) *runState {
	run := &runState{
		NumberedRun: p.OpenRun(p.Library.tool(), benchmark, line),
		LineCounts:  map[string]int{},
		Sources:     map[string]bool{},
		RankRecord:  map[int]int{},
		RankKinds:   map[int]uint8{},
	}
	p.All = append(p.All, run)
	return run
}

// enter returns the current run if a line of the benchmark can belong to it, and otherwise a new one.
func (p *reader) enter(line int, benchmark string, startsAnother func(*runState) bool) *runState {
	run := p.current()
	if run != nil && run.Configs == 0 && !run.Tuning && len(run.Records) == 0 &&
		(run.Benchmark == benchmark || run.Benchmark != lowLatency && !run.isV2()) {
		run.Benchmark = benchmark // only our script's marker has spoken yet
	} else if run == nil || run.Benchmark != benchmark || startsAnother(run) {
		run = p.open(line, benchmark)
	}
	return run
}

func (p *reader) StartStep(step parse.Step) {
	if workload := step.Job.Workload; workload == ucclEP || workload == deepEP {
		p.Library.Workload = workload
		p.open(step.Line, parse.Keep(step.Job.Parameters["test"], parse.MaxName)).Nodes = step.Nodes()
	}
}

func (p *reader) EndStep() {
	if run := p.current(); run != nil {
		run.Ended = true
	}
}

func (p *reader) NoteDeath() {
	if run := p.current(); run != nil && (run.Configs > 0 || len(run.Records) > 0) {
		run.Died = true
	}
}

func (p *reader) Wants([]byte) bool { return p.Partial != nil }

func (p *reader) Feed(l parse.Line) bool {
	starts := recordStart().FindAllStringIndex(l.Text, maxRecordsOnLine)
	if len(starts) == 0 {
		if p.Library.read(l.Text) {
			return false // the line may tell another format something too
		}
		return p.readLowLatencyStart(l) || p.readV2Heading(l) || p.joinCutRecord(l)
	}
	p.DropPartialRow(&p.Partial)
	source := parse.SourceOf(l.Text[:starts[0][0]])
	for i, start := range starts {
		last, record := i == len(starts)-1, parse.Line{Number: l.Number, Text: l.Text[start[0]:]}
		if last {
			record.Cut = l.Cut
		} else {
			record.Text = l.Text[start[0]:starts[i+1][0]]
		}
		switch {
		case p.IsFull(l.Number) || p.readRecord(record, source) || record.Cut:
		case last:
			p.Partial = parse.PartialRow{Line: l.Number, Text: record.Text, Cells: []string{source}}.Kept()
		default:
			p.Unreadable(l.Number, record.Text)
		}
	}
	return true
}

// readLowLatencyStart takes a line that comes before the low-latency test's timing, and reports whether it was one.
func (p *reader) readLowLatencyStart(l parse.Line) bool {
	switch {
	case strings.Contains(l.Text, ucclChecked):
		p.Library.Latest = ucclEP
	case strings.Contains(l.Text, deepEPStarting) && strings.Contains(l.Text, " MB ..."):
		p.Library.Latest = deepEP
	default:
		return false
	}
	// A rank whose output is buffered says so after others have printed their figures.
	switch run := p.current(); {
	case run == nil || run.Tuning || run.Died || run.isV2() && len(run.Records) > 0:
		p.open(l.Number, lowLatency)
	case run.Benchmark == lowLatency && len(run.Records) == 0:
		run.Tool = p.Library.tool()
	}
	return true
}

// maxRecordsOnLine is more than fit a line of the longest kind.
const maxRecordsOnLine = 20_000

// joinCutRecord tries a line as the rest of a record. Neither where the line's prefix ends is known, nor where
// the host's name starts that an NCCL message has glued to the record, so it tries each place.
func (p *reader) joinCutRecord(l parse.Line) bool {
	// A message, or what precedes one on its line, is not the rest.
	if p.Partial == nil || len(l.Text) > parse.MaxText || debugTail().MatchString(l.Text) {
		return false
	}
	head, glued := p.Partial.Text, ""
	if match := debugTail().FindStringSubmatchIndex(head); match != nil {
		head, glued = head[:match[0]], head[match[2]:match[3]]
		if parse.MayBeContainer(glued) && !strings.HasSuffix(head, " ") {
			p.DropPartialRow(&p.Partial)
			return false
		}
	}
	fields := parse.RowFields(l.Text)
	for prefix := range min(len(fields), 6) {
		if prefix > 0 && !strings.ContainsAny(fields[prefix-1], ":])") {
			continue
		}
		for kept := range min(len(glued), 12) + 1 {
			joined := head + glued[:kept] + " " + strings.Join(fields[prefix:], " ")
			if p.readRecord(parse.Line{Number: p.Partial.Line, Text: joined, Cut: l.Cut}, p.Partial.Cells[0]) {
				p.Partial = nil
				return true
			}
		}
	}
	p.DropPartialRow(&p.Partial)
	return false
}

func (p *reader) readRecord(l parse.Line, source string) bool {
	l.Text = strings.Join(strings.Fields(l.Text[:min(len(l.Text), parse.MaxText)]), " ")
	switch {
	case strings.HasPrefix(l.Text, "[config]"):
		p.readConfig(l, source)
	case strings.HasPrefix(l.Text, "[tuning] SMs"):
		p.readTrial(l)
	case strings.HasPrefix(l.Text, "[tuning]"):
		return p.readBest(l, source)
	case strings.HasPrefix(l.Text, "EP:"):
		return p.readV2Rank(l)
	default:
		return p.readRank(l)
	}
	return true
}

func (p *reader) Results(problems *parse.Problems) (runs []parse.NumberedRun) {
	if p.Partial != nil { // its rest has not come
		problems.AddUnreadable(p.Partial.Line, p.Partial.Text)
	}
	for _, read := range p.All {
		run := read.NumberedRun
		run.Rows, run.Options = len(run.Records), maps.Clone(run.Options)
		switch {
		case run.Benchmark == lowLatency:
			read.summariseRanks(&run.Run)
		case read.isV2():
			read.summariseV2(&run.Run)
		default:
			read.summariseTuning(&run.Run)
		}
		runs = append(runs, run)
	}
	return runs
}
