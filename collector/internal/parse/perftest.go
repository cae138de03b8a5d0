package parse

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// perftestParser reads ib_write_bw and its siblings. A server and its client each print a whole
// report, and many pairs may write at once, so it reads each end apart and pairs them afterwards.
//
// Where ends share a label, a rule does not show whose it is, nor whether it opens or closes. So it
// only marks a table as complete, and the table's next row, or the title that the rule opened, undoes that.
type perftestParser struct {
	*ledger `json:"-"`
	Ends    []*perftestEnd
	Open    []int    // of Ends, those of this step, the newest first
	Servers []string // the source of each server's banner that no title has followed yet
	OneWay  bool     // the next table is one of those for each direction that --report-both adds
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

func (p *perftestParser) endStep() { p.Open, p.Servers = nil, nil }

func (p *perftestParser) wants(text []byte) bool {
	if len(p.Open) == 0 {
		return false
	}
	inSettings := p.Ends[p.Open[0]].InSettings || len(p.Open) > 1
	return hasNumber(text) || bytes.Contains(text, []byte(perftestRule)) || inSettings && bytes.Contains(text, []byte(": "))
}

func (p *perftestParser) feed(l line) bool {
	if prefix, rest, isRule := strings.Cut(l.text, perftestRule); isRule {
		p.readRule(prefix, len(perftestRule)+len(rest)-len(strings.TrimLeft(rest, "-")))
	} else if prefix, _, isBanner := strings.Cut(l.text, "Waiting for client to connect"); isBanner {
		p.readBanner(sourceOf(strings.TrimRight(prefix, "* ")))
	} else if strings.Contains(l.text, "Local results:") || strings.Contains(l.text, "Remote results:") {
		p.OneWay = len(p.Ends) > 0
	} else if !p.readTitle(l) && !p.readAddress(l) && !p.readHeader(l) {
		return p.readRow(l) || p.readSettings(l)
	}
	return true
}

func (p *perftestParser) readBanner(source string) {
	p.Servers = append(p.Servers[max(0, len(p.Servers)-maxOpenEnds):], source)
	// Two reports are to come, and the first rules of both may precede either title.
	for _, end := range current(p.candidates(source)) {
		if end.Source == source && end.stopsShort() && !end.Complete {
			end.setRules(-1)
		}
	}
}

func (p *perftestParser) readTitle(l line) bool {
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
	for _, end := range current(p.candidates(source)) {
		if end.stopsShort() && end.Complete {
			end.setRules(end.Rules - 1)
		}
	}

	var end *perftestEnd
	if len(p.Open) > 0 && !p.Ends[p.Open[0]].Titled && p.Ends[p.Open[0]].Figures.Columns == nil {
		end = p.Ends[p.Open[0]] // our script's marker has opened it
	} else {
		end = p.open(l.number, source)
	}
	verb := strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(match[1], "RDMA_"), "_imm"))
	end.Benchmark = "ib_" + verb + "_bw"
	if match[3] == "Latency" {
		end.Benchmark = "ib_" + verb + "_lat"
	}
	p.OneWay = false
	end.Source, end.Titled, end.InSettings, end.Prefix = source, true, true, len(rowFields(prefix))
	if variant := strings.Join(strings.Fields(match[2]), " "); variant != "" {
		set(&end.Options, "variant", variant)
	}
	if i := slices.Index(p.Servers, source); i >= 0 {
		end.Server, p.Servers = true, slices.Delete(p.Servers, i, i+1)
	}
	end.Overlaps = slices.ContainsFunc(current(p.candidates(source)), func(other *perftestEnd) bool {
		return other != end && other.Figures.Columns == nil
	})
	return true
}

// readSettings takes "Number of qps : 1  Transport type : IB". No value has a space.
func (p *perftestParser) readSettings(l line) bool {
	// The space before the colon tells a setting from a message. One name is too long to leave room for it.
	if l.cut || !strings.Contains(l.text, " : ") && !strings.Contains(l.text, "PCIe relax order: ") {
		return false
	}
	ends := unfinished(p.candidates(sourceOf(l.text)))
	if len(ends) == 0 {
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
	all := p.candidates(sourceOf(l.text))
	running := current(all)
	if p.resumeSweep(running, l) {
		return true
	}
	open := unfinished(all)
	tables := slices.DeleteFunc(slices.Clone(open), func(end *perftestEnd) bool { return end.Figures.Columns == nil })
	if len(tables) == 0 {
		// Without its header a row's unit is unknown.
		lost := len(open) > 0 && !l.cut && perftestRow().MatchString(l.text)
		if lost {
			p.unreadable(l.number, l.text)
		}
		return lost
	}
	row, claimed := tables[0].Figures.read(p.ledger, l)
	if row == nil {
		return claimed
	}
	size := row.Values["size_bytes"]
	end := dueFor(running, size)
	if end == nil {
		end = p.writer(tables, func(end *perftestEnd) bool { return end.Benchmark == tables[0].Benchmark && !end.hasSize(size) })
	}
	p.addRow(cmp.Or(end, tables[0]), row) // --run_infinitely repeats a size
	return true
}

// resumeSweep takes the next row of a sweep that another's rule has closed. Any other line after a
// closed table is none of perftest's, however much it looks like a damaged row.
func (p *perftestParser) resumeSweep(ends []*perftestEnd, l line) bool {
	i := slices.IndexFunc(ends, func(end *perftestEnd) bool { return end.Complete && end.maySweepOn() })
	if i < 0 {
		return false
	}
	table := ends[i].Figures
	row, _ := table.read(&ledger{}, l)
	if row == nil {
		return false
	}
	end := dueFor(ends, row.Values["size_bytes"])
	if end == nil || !end.Complete {
		return false
	}
	p.addRow(end, row)
	return true
}

func (p *perftestParser) addRow(end *perftestEnd, row *result.Record) {
	end.Records = append(end.Records, *row)
	end.setRules(0)
	p.Rows++
}

// readRule closes tables, which is the only sign that a test has ended. Scripts and mpirun draw rules too, of other lengths.
func (p *perftestParser) readRule(prefix string, length int) {
	all := p.candidates(sourceOf(prefix))
	ends := current(all)
	for _, end := range ends {
		if end.Figures.Columns == nil {
			end.Rule = length
		}
		// With a server about, the rule may be that of the test's other end.
		if len(ends) == 1 && len(end.Options) > 1 && !end.Server && !slices.Contains(p.Servers, end.Source) {
			end.InSettings = false
		}
	}
	for _, end := range all {
		hasRows := len(end.Records) > 0 || end.Figures.Partial != nil
		isItsLength := length == usualRule || cmp.Or(end.Rule, length) == length
		if hasRows && isItsLength && end.Source == all[0].Source && (!end.stopsShort() || end.stopsWith(ends)) {
			p.drop(&end.Figures.Partial)
			end.setRules(end.Rules + 1)
		}
	}
}
