package parse

import (
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
)

// pplxParser reads bench_all_to_all of pplx-kernels, in which only rank 0 prints.
type pplxParser struct {
	*ledger `json:"-"`
	All     []*pplxRun
	Opening pplxSizes
}

// pplxSizes is the line before the header. Training frameworks print the like, so alone it is no run.
type pplxSizes struct {
	Ranks int
	DP    string
}

type pplxRun struct {
	run
	Figures figureTable
	Ended   bool
}

var (
	pplxPhrases = append([]string{"E/tok", "_all_to_all.tsv"}, eachDigit(" DP=")...)
	pplxOpening = lazy(`\bEP=(\d{1,7}) +DP=(\d{1,7})\b`)
)

// eachDigit makes phrases that are long enough to look for.
func eachDigit(before string) (phrases []string) {
	for digit := range 10 {
		phrases = append(phrases, before+strconv.Itoa(digit))
	}
	return phrases
}

// lastPplxShape is that of the last row, to which the published figures refer.
var lastPplxShape = map[string]float64{"experts": 256, "topk": 8, "tokens": 128, "hidden": 7168}

func (p *pplxParser) current() *pplxRun {
	if n := len(p.All); n > 0 && !p.All[n-1].Ended {
		return p.All[n-1]
	}
	return nil
}

func (p *pplxParser) open(line int) *pplxRun {
	run := &pplxRun{run: p.openRun(result.PplxKernels, "all_to_all", line)}
	p.All = append(p.All, run)
	return run
}

func (p *pplxParser) endStep() {
	if run := p.current(); run != nil {
		run.Ended = true
	}
}

func (p *pplxParser) wants(text []byte) bool {
	run := p.current()
	return run != nil && run.Figures.Columns != nil && hasNumber(text)
}

func (p *pplxParser) feed(l line) bool {
	run := p.current()
	hasTable := run != nil && run.Figures.Columns != nil
	switch {
	case strings.Contains(l.text, " DP="):
		match := pplxOpening().FindStringSubmatch(l.text)
		if match != nil {
			p.Opening = pplxSizes{*optionalInt(match[1]), strings.Clone(match[2])}
		}
		return match != nil
	case strings.Contains(l.text, "E/tok"):
		table, ok := pplxTable(rowFields(l.text))
		if !ok || l.cut {
			return false
		}
		if run == nil || hasTable {
			run = p.open(l.number)
		}
		run.Figures = table
		if p.Opening.Ranks > 0 {
			run.Ranks, run.Options = p.Opening.Ranks, map[string]string{"dp": p.Opening.DP}
		}
		p.Opening = pplxSizes{}
	case !hasTable:
		return false
	case strings.Contains(l.text, "Saved to "):
		p.drop(&run.Figures.Partial)
		run.Complete, run.Ended = true, true
		p.closeSection()
	default:
		row, claimed := run.Figures.read(p.ledger, l)
		if row != nil {
			run.Records = append(run.Records, *row)
			run.Complete = run.Complete || hasValues(row.Values, lastPplxShape)
			p.Rows++
		}
		return claimed
	}
	return true
}

func hasValues(values, wanted map[string]float64) bool {
	for name, value := range wanted {
		if values[name] != value {
			return false
		}
	}
	return true
}

var (
	pplxShapeNames = map[string]string{"E": "experts", "E/tok": "topk", "tok": "tokens", "dim": "hidden"}
	// The program's Greek mu, the micro sign, and what editors make of them.
	microseconds = []string{"μs", "µs", "us", "?s", "Î¼s", "Âµs"}
)

// pplxTable reads the header. A latency fills three fields: "132.6μs ± 5.6μs".
func pplxTable(names []string) (table figureTable, ok bool) {
	table.Prefix = slices.IndexFunc(names, func(name string) bool { return pplxShapeNames[name] != "" })
	if table.Prefix < 0 || len(names)-table.Prefix > maxColumns {
		return table, false
	}
	for _, name := range names[table.Prefix:] {
		at := max(0, strings.LastIndexByte(name, '_'))
		switch subject, kind := strings.ToLower(keep(name[:at], maxName)), name[at:]; {
		case pplxShapeNames[name] != "":
			table.Columns = append(table.Columns, figureColumn{Name: pplxShapeNames[name]})
		case kind == "_lat":
			ok = true
			table.Columns = append(table.Columns,
				figureColumn{Name: subject + "_us", Decimals: 1, Units: microseconds},
				figureColumn{},
				figureColumn{Name: subject + "_stdev_us", Decimals: 1, Units: microseconds})
		case kind == "_bw":
			table.Columns = append(table.Columns, figureColumn{Name: subject + "_GBps", Decimals: 3, Units: []string{"GB/s"}})
		case kind == "_bytes":
			table.Columns = append(table.Columns, figureColumn{Name: subject + kind})
		default:
			table.Columns = append(table.Columns, figureColumn{})
		}
	}
	return table, ok
}

func (p *pplxParser) runs(*Problems) (runs []run) {
	for _, read := range p.All {
		run := read.run
		run.Rows, run.Metrics = len(run.Records), map[string]float64{}
		if run.Rows > 0 {
			for _, name := range []string{result.DispatchTime, result.CombineTime} {
				if value, ok := run.Records[run.Rows-1].Values[name]; ok {
					run.Metrics[name] = value
				}
			}
		}
		runs = append(runs, run)
	}
	return runs
}
