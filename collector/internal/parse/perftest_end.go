package parse

import (
	"cmp"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// So many ends may print at once: in all, and with no label to part them.
const (
	maxOpenEnds  = 1024
	maxMixedEnds = 64
)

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
	Rule          int // the length of the last rule before its rows
	// Group is set if its lines are mixed with those of other ends that have no other label: the Number of the first.
	Group int
}

func (p *perftestParser) open(line int, source string) *perftestEnd {
	p.Runs++
	end := &perftestEnd{run: run{result.Run{Tool: result.Perftest, Line: line}, p.Runs}, Source: source}
	alike := 0
	p.Open = slices.DeleteFunc(p.Open[:min(len(p.Open), maxOpenEnds-1)], func(i int) bool {
		if p.Ends[i].Source == source {
			alike++
		}
		return p.Ends[i].Source == source && alike >= maxMixedEnds
	})
	p.Open = slices.Insert(p.Open, 0, len(p.Ends))
	p.Ends = append(p.Ends, end)
	return end
}

// candidates returns the open ends that can have written a line, the newest first. The source may
// have words of the line itself at its end. If no end has it, it is some prefix that changes from line to line.
func (p *perftestParser) candidates(source string) (ends []*perftestEnd) {
	for {
		for _, i := range p.Open {
			if p.Ends[i].Source == source {
				ends = append(ends, p.Ends[i])
			}
		}
		if len(ends) > 0 {
			return ends
		} else if source == "" {
			break
		}
		source = source[:max(0, strings.LastIndexByte(source, ' '))]
	}
	for _, i := range p.Open[:min(len(p.Open), maxMixedEnds)] {
		ends = append(ends, p.Ends[i])
	}
	return ends
}

// writer picks the newest end that lacks what a line says. That is right for reports that follow
// each other; where several are mixed line by line, the further copies of a line go to the older.
func (p *perftestParser) writer(ends []*perftestEnd, lacks func(*perftestEnd) bool) *perftestEnd {
	i := slices.IndexFunc(ends, lacks)
	if i < 0 {
		return nil
	}
	end := ends[i]
	for _, later := range slices.Backward(p.Ends[max(0, len(p.Ends)-maxOpenEnds):]) {
		if later.Number <= end.Number {
			break
		}
		if later.Source == end.Source {
			end.Group = cmp.Or(end.Group, end.Number)
			later.Group = end.Group
		}
	}
	return end
}

func (e *perftestEnd) hasSize(size float64) bool {
	recent := e.Records[max(0, len(e.Records)-sweepRows):]
	return slices.ContainsFunc(recent, func(row result.Record) bool { return row.Values["size_bytes"] == size })
}

// sweepRows is the number of sizes that -a runs: 2 bytes to 8 MiB.
const sweepRows = 23

func (e *perftestEnd) stopsShort() bool {
	n := len(e.Records)
	isSweep := n > 1 || n == 1 && e.Records[0].Values["size_bytes"] == 2 && strings.HasSuffix(e.Benchmark, "_bw")
	return isSweep && e.Records[n-1].Values["size_bytes"] < 1<<sweepRows
}
