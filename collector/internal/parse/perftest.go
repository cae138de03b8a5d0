package parse

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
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
	OneWay bool // the next table is one of those for each direction that --report-both adds
}

const (
	perftestRule = "----------------------------------------" // the least that is taken for one
	usualRule    = 87
)

var (
	perftestPhrases = []string{"BW Test", "Latency Test", "Waiting for client to connect", " address: LID", "iterations", "Local results:", "Remote results:"}
	perftestProgram = lazy(`^ib_(send|write|read|atomic)_(bw|lat)$`)
	perftestTitle   = lazy(`\b(Send|RDMA_Write(?:_imm)?|RDMA_Read|Atomic)((?: +\w+){0,5}?) +(BW|Latency) Test`)
	perftestRow     = lazy(`\b\d+ +\d+(?: +\d+\.\d+){2,} *$`)
	perftestAddress = lazy(`(local|remote) address: LID +(\w{1,10}) +QPN +(\w{1,10}) +PSN +(\w{1,10})`)
)

func (p *perftestParser) startStep(line int, program string) { p.open(line, "").Benchmark = program }

func (p *perftestParser) endStep() { p.Open, p.Servers, p.Closed = nil, nil, 0 }

func (p *perftestParser) wants(text []byte) bool {
	if len(p.Open) == 0 && p.Closed == 0 {
		return false
	}
	inSettings := len(p.Open) > 0 && p.Ends[p.Open[0]].InSettings || len(p.Open) > 1
	return hasNumber(text) || bytes.Contains(text, []byte(perftestRule)) || inSettings && bytes.Contains(text, []byte(": "))
}

func (p *perftestParser) feed(l line) bool {
	closed := p.Closed
	p.Closed = 0
	if prefix, rest, isRule := strings.Cut(l.text, perftestRule); isRule {
		p.readRule(prefix, len(perftestRule)+len(rest)-len(strings.TrimLeft(rest, "-")))
	} else if prefix, _, isBanner := strings.Cut(l.text, "Waiting for client to connect"); isBanner {
		p.Servers = append(p.Servers[max(0, len(p.Servers)-maxOpenEnds):], sourceOf(strings.TrimRight(prefix, "* ")))
	} else if strings.Contains(l.text, "Local results:") || strings.Contains(l.text, "Remote results:") {
		p.OneWay = len(p.Ends) > 0
	} else if !p.readTitle(l, closed) && !p.readAddress(l) && !p.readHeader(l) {
		return p.readRow(l) || p.readSettings(l)
	}
	return true
}

func (p *perftestParser) readTitle(l line, closed int) bool {
	if !strings.Contains(l.text, " Test") {
		return false
	}
	match := perftestTitle().FindStringSubmatch(l.text)
	if match == nil {
		return false
	}
	prefix, _, _ := strings.Cut(l.text, match[0])
	source := sourceOf(prefix)
	// The rule that seemed to close a sweep that stops short was this report's first.
	if closed > 0 && p.Ends[closed-1].stopsShort() {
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
	p.OneWay = false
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
			end = p.writer(ends, func(end *perftestEnd) bool {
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
	if match, ends := perftestAddress().FindStringSubmatch(l.text), p.candidates(sourceOf(prefix)); match != nil && len(ends) > 0 {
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
	if p.OneWay {
		p.OneWay = false
		return true
	}
	end := p.writer(p.candidates(sourceOf(prefix)), func(end *perftestEnd) bool { return end.Figures.Columns == nil })
	if end == nil {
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
		lost := isOpen && !l.cut && perftestRow().MatchString(l.text)
		if lost {
			p.unreadable(l.number, l.text)
		}
		return lost
	}
	row, claimed := ends[0].Figures.read(p.ledger, l)
	if row == nil {
		return claimed
	}
	end := p.writer(ends, func(end *perftestEnd) bool {
		return end.Benchmark == ends[0].Benchmark && !end.hasSize(row.Values["size_bytes"])
	})
	end = cmp.Or(end, ends[0]) // --run_infinitely repeats a size
	end.Records = append(end.Records, *row)
	p.Rows++
	return true
}

// readRule closes a table, which is the only sign that a test has ended. Scripts and mpirun draw rules too, of other lengths.
func (p *perftestParser) readRule(prefix string, length int) {
	ends := p.candidates(sourceOf(prefix))
	// An older end that shares the source with a newer, and has no lines mixed with that, has died.
	ends = slices.DeleteFunc(ends, func(end *perftestEnd) bool { return end != ends[0] && (end.Group == 0 || end.Group != ends[0].Group) })
	opening := false
	for _, end := range ends {
		if end.Figures.Columns == nil {
			end.Rule, opening = length, true
		}
	}
	i := slices.IndexFunc(ends, func(end *perftestEnd) bool {
		return (len(end.Records) > 0 || end.Figures.Partial != nil) && (length == usualRule || cmp.Or(end.Rule, length) == length)
	})
	if i < 0 || opening {
		if i = slices.IndexFunc(ends, func(end *perftestEnd) bool { return end.InSettings && len(end.Options) > 1 }); i >= 0 {
			ends[i].InSettings = false
		}
		return
	}
	p.drop(&ends[i].Figures.Partial)
	ends[i].Complete = true
	at := slices.IndexFunc(p.Open, func(n int) bool { return p.Ends[n] == ends[i] })
	p.Closed, p.Open = p.Open[at]+1, slices.Delete(p.Open, at, at+1)
}
