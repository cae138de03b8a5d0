package parse

import (
	"maps"
	"strings"

	"fabricbench/collector/result"
)

// ucclParser reads the tests of UCCL-EP and DeepEP. Every node or rank prints its own figures, and
// unbuffered Python runs their lines together, so it looks for any number of records anywhere in a line.
type ucclParser struct {
	*ledger `json:"-"`
	All     []*ucclRun
	Partial *partialRow // the start of a record that other output has cut
}

type ucclRun struct {
	run
	Ended bool
	Died  bool // an error has followed it, so that the next start is another run's

	// Of intranode and internode:
	Configs int             // [config] lines: one from each node
	Tuning  bool            // a sweep has begun
	Said    map[string]int  // by phase, how many nodes have printed their best
	Sources map[string]bool // "source phase" for each labelled [config] and best

	// Of low_latency:
	RankRecord map[int]int   // into Records
	RankKinds  map[int]uint8 // a bit for each kind of record that the rank has printed
}

const (
	intranode  = "intranode"
	internode  = "internode"
	lowLatency = "low_latency"
)

// These come before the low-latency test's timing, so they show a run that dies before it has any.
const (
	ucclChecked    = "✓ All correctness tests passed!"
	deepEPStarting = "Allocating buffer size: "
)

var (
	ucclPhrases = []string{
		"[config] ", "[tuning] ", "] Dispatch", ucclChecked, deepEPStarting,
	}
	ucclRecordStart = lazy(`\[config\] +num_tokens=|\[tuning\] +(?:Best|SMs )|\[rank +\d+\] +Dispatch`)
	// debugTail is what an NCCL message adds to the line that it cuts.
	debugTail = lazy(`([A-Za-z][\w.-]*):\d+:\d+ \[\d+\]`)
)

func (p *ucclParser) current() *ucclRun {
	if n := len(p.All); n > 0 && !p.All[n-1].Ended {
		return p.All[n-1]
	}
	return nil
}

func (p *ucclParser) open(line int, benchmark string) *ucclRun {
	run := &ucclRun{
		run:  p.openRun(result.UCCLEP, benchmark, line),
		Said: map[string]int{}, Sources: map[string]bool{}, RankRecord: map[int]int{}, RankKinds: map[int]uint8{},
	}
	p.All = append(p.All, run)
	return run
}

// enter returns the current run if a line of the benchmark can belong to it, and otherwise a new one.
func (p *ucclParser) enter(line int, benchmark string, startsAnother func(*ucclRun) bool) *ucclRun {
	run := p.current()
	if run != nil && run.Configs == 0 && !run.Tuning && len(run.Records) == 0 && (run.Benchmark == benchmark || run.Benchmark != lowLatency) {
		run.Benchmark = benchmark // only our script's marker has spoken yet
	} else if run == nil || run.Benchmark != benchmark || startsAnother(run) {
		run = p.open(line, benchmark)
	}
	return run
}

func (p *ucclParser) endStep() {
	if run := p.current(); run != nil {
		run.Ended = true
	}
}

// deathPhrases are signs that the programs have ended, though some of their output may still follow.
var deathPhrases = []string{"Traceback (most recent call last)", "srun: error: ", " CANCELLED AT "}

func (p *ucclParser) noteDeath() {
	if run := p.current(); run != nil && (run.Configs > 0 || len(run.Records) > 0) {
		run.Died = true
	}
}

func (p *ucclParser) wants([]byte) bool { return p.Partial != nil }

func (p *ucclParser) feed(l line) bool {
	starts := ucclRecordStart().FindAllStringIndex(l.text, maxRecordsOnLine)
	if len(starts) == 0 {
		if strings.Contains(l.text, ucclChecked) || strings.Contains(l.text, deepEPStarting) && strings.Contains(l.text, " MB ...") {
			// A rank whose output is buffered says so after others have printed their figures.
			if run := p.current(); run == nil || run.Tuning || run.Died {
				p.open(l.number, lowLatency)
			}
			return true
		}
		return p.mend(l)
	}
	p.drop(&p.Partial)
	source := sourceOf(l.text[:starts[0][0]])
	for i, start := range starts {
		last, record := i == len(starts)-1, line{number: l.number, text: l.text[start[0]:]}
		if last {
			record.cut = l.cut
		} else {
			record.text = l.text[start[0]:starts[i+1][0]]
		}
		switch {
		case p.full(l.number) || p.readRecord(record, source) || record.cut:
		case last:
			p.Partial = partialRow{Line: l.number, Text: record.text, Cells: []string{source}}.kept()
		default:
			p.unreadable(l.number, record.text)
		}
	}
	return true
}

// maxRecordsOnLine is more than fit a line of the longest kind.
const maxRecordsOnLine = 20_000

// mend tries a line as the rest of a record. Neither where the line's prefix ends is known, nor where
// the host's name starts that an NCCL message has glued to the record, so it tries each place.
func (p *ucclParser) mend(l line) bool {
	// A message, or what precedes one on its line, is not the rest.
	if p.Partial == nil || len(l.text) > maxText || debugTail().MatchString(l.text) {
		return false
	}
	head, glued := p.Partial.Text, ""
	if match := debugTail().FindStringSubmatchIndex(head); match != nil {
		head, glued = head[:match[0]], head[match[2]:match[3]]
		if mayBeContainer(glued) && !strings.HasSuffix(head, " ") {
			p.drop(&p.Partial)
			return false
		}
	}
	fields := rowFields(l.text)
	for prefix := range min(len(fields), 6) {
		if prefix > 0 && !strings.ContainsAny(fields[prefix-1], ":])") {
			continue
		}
		for kept := range min(len(glued), 12) + 1 {
			if p.readRecord(line{p.Partial.Line, head + glued[:kept] + " " + strings.Join(fields[prefix:], " "), l.cut}, p.Partial.Cells[0]) {
				p.Partial = nil
				return true
			}
		}
	}
	p.drop(&p.Partial)
	return false
}

func (p *ucclParser) readRecord(l line, source string) bool {
	l.text = strings.Join(strings.Fields(l.text[:min(len(l.text), maxText)]), " ")
	switch {
	case strings.HasPrefix(l.text, "[config]"):
		p.readConfig(l, source)
	case strings.HasPrefix(l.text, "[tuning] SMs"):
		p.readSweep(l)
	case strings.HasPrefix(l.text, "[tuning]"):
		return p.readBest(l, source)
	default:
		return p.readRank(l)
	}
	return true
}

func (p *ucclParser) runs(problems *Problems) (runs []run) {
	if p.Partial != nil { // its rest has not come
		problems.addUnreadable(p.Partial.Line, p.Partial.Text)
	}
	for _, read := range p.All {
		run := read.run
		run.Rows, run.Options = len(run.Records), maps.Clone(run.Options)
		if run.Benchmark == lowLatency {
			read.summariseRanks(&run.Run)
		} else {
			read.summariseTuning(&run.Run)
		}
		runs = append(runs, run)
	}
	return runs
}
