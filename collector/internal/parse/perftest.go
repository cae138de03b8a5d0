package parse

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// perftestParser reads ib_write_bw and its siblings. A server and its client each print a whole
// report, and many pairs may write at once, so it reads each end apart and pairs them afterwards.
type perftestParser struct {
	*ledger `json:"-"`
	Ends    []*perftestEnd
	Open    []int    // of Ends, those that may print more, the newest first
	Servers []string // the source of each server's banner that no title has followed yet
	// Closed is 1 + the index of an end that the very last line has closed.
	Closed int
}

// maxOpenEnds is how many may print at once.
const maxOpenEnds = 1024

// perftestEnd is what one process has printed.
type perftestEnd struct {
	run
	Source        string
	Server        bool // it has printed the banner
	Titled        bool
	InSettings    bool // between the title and the next rule
	Prefix        int  // fields before the title
	Local, Remote string
	Figures       figureTable
	Twin          int // the Number of an end whose lines are mixed with this one's, with no label to part them
}

const perftestRule = "----------------------------------------"

var (
	perftestPhrases = []string{"BW Test", "Latency Test", "Waiting for client to connect", " address: LID", "iterations"}
	perftestProgram = regexp.MustCompile(`^ib_(send|write|read|atomic)_(bw|lat)$`)
	perftestTitle   = regexp.MustCompile(`\b(Send|RDMA_Write(?:_imm)?|RDMA_Read|Atomic)((?: +\w+){0,5}?) +(BW|Latency) Test`)
	perftestRow     = regexp.MustCompile(`\b\d+ +\d+(?: +\d+\.\d+){2,} *$`)
	perftestAddress = regexp.MustCompile(`(local|remote) address: LID +(\w{1,10}) +QPN +(\w{1,10}) +PSN +(\w{1,10})`)
)

func (p *perftestParser) open(line int, source string) *perftestEnd {
	p.Runs++
	end := &perftestEnd{run: run{result.Run{Tool: result.Perftest, Line: line}, p.Runs}, Source: source}
	p.Open = slices.Insert(p.Open[:min(len(p.Open), maxOpenEnds-1)], 0, len(p.Ends))
	p.Ends = append(p.Ends, end)
	return end
}

func (p *perftestParser) startStep(line int, program string) { p.open(line, "").Benchmark = program }

func (p *perftestParser) endStep() { p.Open, p.Servers, p.Closed = nil, nil, 0 }

func (p *perftestParser) wants(text []byte) bool {
	if len(p.Open) == 0 && p.Closed == 0 {
		return false
	}
	inSettings := len(p.Open) > 0 && p.Ends[p.Open[0]].InSettings || len(p.Open) > 1
	return hasNumber(text) || bytes.Contains(text, []byte(perftestRule)) || inSettings && bytes.Contains(text, []byte(": "))
}

// candidates returns the open ends that can have written a line, the newest first. A source that
// none of them has is some prefix that changes from line to line.
func (p *perftestParser) candidates(source string) (ends []*perftestEnd) {
	known := slices.ContainsFunc(p.Open, func(i int) bool { return p.Ends[i].Source == source })
	for _, i := range p.Open {
		if !known || p.Ends[i].Source == source {
			ends = append(ends, p.Ends[i])
		}
	}
	return ends
}

// writer picks the newest end that lacks what a line says. That is right for reports that follow
// each other; where two are mixed line by line, the second copy of each line goes to the older.
func (p *perftestParser) writer(prefix string, lacks func(*perftestEnd) bool) *perftestEnd {
	ends := p.candidates(sourceOf(prefix))
	i := slices.IndexFunc(ends, lacks)
	if i < 0 {
		return nil
	}
	if i > 0 && ends[0].Benchmark == ends[i].Benchmark {
		ends[0].Twin, ends[i].Twin = ends[i].Number, ends[0].Number
	}
	return ends[i]
}

func (p *perftestParser) feed(l line) bool {
	closed := p.Closed
	p.Closed = 0
	if prefix, _, isRule := strings.Cut(l.text, perftestRule); isRule {
		p.readRule(prefix)
	} else if prefix, _, isBanner := strings.Cut(l.text, "Waiting for client to connect"); isBanner {
		p.Servers = append(p.Servers[max(0, len(p.Servers)-maxOpenEnds):], sourceOf(prefix))
	} else if !p.readTitle(l, closed) && !p.readAddress(l) && !p.readHeader(l) {
		return p.readRow(l) || p.readSettings(l)
	}
	return true
}

func (p *perftestParser) readTitle(l line, closed int) bool {
	if !strings.Contains(l.text, " Test") {
		return false
	}
	match := perftestTitle.FindStringSubmatch(l.text)
	if match == nil {
		return false
	}
	prefix, _, _ := strings.Cut(l.text, match[0])
	source := sourceOf(prefix)
	// The rule that seemed to close a sweep that stops short was this report's first.
	if closed > 0 && p.Ends[closed-1].Source == source && p.Ends[closed-1].stopsShort() {
		p.Ends[closed-1].Complete = false
	}

	var end *perftestEnd
	if len(p.Open) > 0 && !p.Ends[p.Open[0]].Titled && p.Ends[p.Open[0]].Figures.Columns == nil {
		end = p.Ends[p.Open[0]] // our script's marker has opened it
	} else {
		end = p.open(l.number, source)
	}
	verb := strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(match[1], "RDMA_"), "_imm"))
	end.Benchmark = "ib_" + verb + map[string]string{"BW": "_bw", "Latency": "_lat"}[match[3]]
	end.Source, end.Titled, end.InSettings, end.Prefix = source, true, true, len(rowFields(prefix))
	if variant := strings.Join(strings.Fields(match[2]), " "); variant != "" {
		set(&end.Options, "variant", variant)
	}
	if i := slices.Index(p.Servers, source); i >= 0 {
		end.Server, p.Servers = true, slices.Delete(p.Servers, i, i+1)
	}
	return true
}

// readSettings takes "Number of qps : 1  Transport type : IB". No value has a space.
func (p *perftestParser) readSettings(l line) bool {
	ends := p.candidates(sourceOf(l.text))
	if len(ends) == 0 || l.cut {
		return false
	}
	fields := rowFields(l.text)
	var end *perftestEnd
	var name []string
	for i := min(ends[0].Prefix, len(fields)); i+1 < len(fields); i++ {
		word, endsName := strings.CutSuffix(fields[i], ":")
		if word = strings.Trim(strings.ToLower(word), "*."); word != "" {
			name = append(name, word)
		}
		if !endsName {
			continue
		}
		key := strings.ReplaceAll(strings.Join(name, "_"), "-", "_")
		if end == nil {
			// A second copy shows that an older end is writing too, whatever rules have come between.
			isCopy := ends[0].Options[key] != ""
			end = p.writer(l.text, func(end *perftestEnd) bool {
				return end.Options[key] == "" && (end.InSettings || isCopy && end.Figures.Columns == nil)
			})
		}
		if end == nil || key == "" || len(name) > 5 || len(end.Options) >= maxOptions {
			return false
		}
		set(&end.Options, key, keep(fields[i+1], maxName))
		name, i = nil, i+1
	}
	return end != nil
}

// readAddress keeps those of the first queue pair.
func (p *perftestParser) readAddress(l line) bool {
	prefix, _, found := strings.Cut(l.text, " address: LID")
	if !found {
		return false
	}
	if match, ends := perftestAddress.FindStringSubmatch(l.text), p.candidates(sourceOf(prefix)); match != nil && len(ends) > 0 {
		address := &ends[0].Local
		if match[1] == "remote" {
			address = &ends[0].Remote
		}
		if *address == "" {
			*address = strings.Join(match[2:], " ")
		}
	}
	return true
}

func (p *perftestParser) readHeader(l line) bool {
	prefix, table, ok := perftestTable(l.text)
	if !ok || l.cut {
		return ok
	}
	end := p.writer(prefix, func(end *perftestEnd) bool { return end.Figures.Columns == nil })
	if end == nil {
		// With --report-both, a table for each direction follows that of their sum.
		if n := len(p.Ends); n > 0 && strings.Contains(p.Ends[n-1].Options["variant"], "Bidirectional") {
			return true
		}
		end = p.open(l.number, sourceOf(prefix)) // a table that was copied without its title
	}
	end.Figures, end.InSettings = table, false
	return true
}

func (p *perftestParser) readRow(l line) bool {
	ends := p.candidates(sourceOf(l.text))
	isOpen := len(ends) > 0
	if ends = slices.DeleteFunc(ends, func(end *perftestEnd) bool { return end.Figures.Columns == nil }); len(ends) == 0 {
		// Without its header a row's unit is unknown.
		lost := isOpen && !l.cut && perftestRow.MatchString(l.text)
		if lost {
			p.unreadable(l.number, l.text)
		}
		return lost
	}
	row, claimed := ends[0].Figures.read(p.ledger, l)
	if row == nil {
		return claimed
	}
	// --run_infinitely repeats a size too, but has no older end beside it that waits for its rows.
	end := ends[0]
	if size := row.Values["size_bytes"]; len(ends) > 1 && end.hasSize(size) && !ends[1].hasSize(size) && ends[1].Benchmark == end.Benchmark {
		end.Twin, ends[1].Twin = ends[1].Number, end.Number
		end = ends[1]
	}
	end.Records = append(end.Records, *row)
	p.Rows++
	return true
}

// readRule closes a table, which is the only sign that a test has ended.
func (p *perftestParser) readRule(prefix string) {
	ends := p.candidates(sourceOf(prefix))
	// An older end that shares the source with a newer, and has no lines mixed with it, has died.
	ends = slices.DeleteFunc(ends, func(end *perftestEnd) bool { return end != ends[0] && end.Twin != ends[0].Number })
	i := slices.IndexFunc(ends, func(end *perftestEnd) bool { return len(end.Records) > 0 || end.Figures.Partial != nil })
	if i < 0 || slices.ContainsFunc(ends, func(end *perftestEnd) bool { return end.Figures.Columns == nil }) {
		if i = slices.IndexFunc(ends, func(end *perftestEnd) bool { return end.InSettings && len(end.Options) > 1 }); i >= 0 {
			ends[i].InSettings = false
		}
		return
	}
	ends[i].Figures.dropPartial(p.ledger)
	ends[i].Complete = true
	at := slices.IndexFunc(p.Open, func(n int) bool { return p.Ends[n] == ends[i] })
	p.Closed, p.Open = p.Open[at]+1, slices.Delete(p.Open, at, at+1)
}

func (e *perftestEnd) hasSize(size float64) bool {
	recent := e.Records[max(0, len(e.Records)-sweepRows):]
	return slices.ContainsFunc(recent, func(row result.Record) bool { return row.Values["size_bytes"] == size })
}

// sweepRows is the number of sizes that -a runs: 2 bytes to 8 MiB.
const sweepRows = 23

func (e *perftestEnd) stopsShort() bool {
	n := len(e.Records)
	return n > 1 && e.Records[n-1].Values["size_bytes"] < 1<<sweepRows
}
