package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/textutil"
)

// criteriaView is what a report says of an acceptance or a burn-in, beyond what it says of any sweep.
type criteriaView struct {
	Title, Summary string
	IsAcceptance   bool
	BurnIn         string // how long, and with what
	NodesNote      string

	Criteria, Faults, NotTested, Nodes grid
}

// viewOfCriteria returns nil for a plain sweep.
func viewOfCriteria(job *result.Job) *criteriaView {
	s := job.Sweep
	if s.Criteria == nil {
		return nil
	}
	v := &criteriaView{
		Title: "Burn-in report", Summary: s.Summary + simulatedNote(job.Simulated), IsAcceptance: s.Acceptance,
		BurnIn:    describeBurnIn(s.BurnIn),
		NodesNote: "Each percentage is of the node's peers: its pair in the sweep, its worst stretch, its slowest GPU.",
		Criteria:  criteriaTable(s.Criteria), Faults: faultTable(s.Faults), NotTested: omissionTable(s),
		Nodes: nodeResultTable(job),
	}
	if s.Acceptance {
		v.Title = "Acceptance report"
	}
	return v
}

func durationOf(seconds float64) string {
	return resulttext.Duration(time.Duration(seconds * float64(time.Second)))
}

func describeBurnIn(b *result.BurnIn) string {
	switch {
	case b == nil:
		return ""
	case b.Started.IsZero():
		return "none of " + durationOf(b.AskedSeconds)
	}
	return fmt.Sprintf("%s of %s from %s UTC, with %s and %s; the loads were %s",
		durationOf(b.Seconds), durationOf(b.AskedSeconds), b.Started.UTC().Format(time.DateTime),
		textutil.Plural(b.Rounds, "round"), textutil.Plural(b.Probes, "probe"),
		cmp.Or(strings.Join(b.Loads, ", "), "none"))
}

func criteriaTable(criteria []result.Criterion) grid {
	table := grid{Columns: []column{
		{Title: "RESULT", IsVerdict: true},
		{Title: "CRITERION"}, {Title: "LIMIT"}, {Title: "FIGURE"}, {Title: "MISSED BY"},
	}}
	for _, c := range criteria {
		table.Rows = append(table.Rows,
			[]string{string(c.Result), c.Name, c.Limit, cmp.Or(c.Figure, "-"), hostlist.Compress(c.Nodes)})
	}
	return table
}

func faultTable(faults []result.TimedFault) grid {
	table := grid{Columns: []column{{Title: "NODE"}, {Title: "BEGAN"}, {Title: "FAULT"}}}
	for _, f := range faults {
		evidence := f.Evidence + onlyIf(f.Undecided, " (it may not be this node's own)")
		table.Rows = append(table.Rows, []string{f.Host, f.Period(), evidence})
	}
	return table
}

func omissionTable(s *result.Sweep) grid {
	table := grid{Columns: []column{{Title: "WHAT"}, {Title: "ON"}, {Title: "WHY"}}}
	for _, o := range s.NotTested {
		hosts := hostlist.Compress(o.Nodes)
		if o.Nodes == nil || len(o.Nodes) == len(s.Nodes) {
			hosts = "all nodes"
		}
		table.Rows = append(table.Rows, []string{o.What, hosts, o.Why})
	}
	return table
}

// nodeResultTable has a row for each node. Its last column is the reason for any state but healthy.
func nodeResultTable(job *result.Job) grid {
	table := grid{Columns: []column{
		{Title: "NODE"},
		{Title: "STATE", IsVerdict: true},
		{Title: "SERIAL", optional: true},
		{Title: "PAIR", AlignRight: true},
		{Title: "WORST STRETCH", AlignRight: true},
		{Title: "SLOWEST GPU", AlignRight: true},
		{Title: "HOTTEST", AlignRight: true},
		{Title: "LOADED", AlignRight: true},
		{Title: "REASON"},
	}}
	serials := map[string]string{}
	for _, node := range job.Nodes {
		serials[node.Host] = node.Latest().Serial
	}
	figure := func(value float64, text string) string { return cmp.Or(onlyIf(value > 0, text), "-") }
	percent := func(value float64) string { return figure(value, fmt.Sprintf("%.1f%%", value)) }
	for _, node := range job.Sweep.Nodes {
		load := node.Load
		table.Rows = append(table.Rows, []string{
			node.Host, string(node.State), cmp.Or(serials[node.Host], "-"),
			percent(node.Percent), percent(load.NetworkPercent), percent(load.GPUPercent),
			figure(float64(load.TemperatureC), fmt.Sprintf("%d °C", load.TemperatureC)),
			figure(load.Seconds, durationOf(load.Seconds)), node.Reason,
		})
	}
	return table
}
