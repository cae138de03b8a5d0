package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/internal/compare"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/textutil"
	"fabricbench/collector/units"
)

// regression is the word for a comparison in which B is worse than A.
const regression = "regression"

// comparisonView is all that a report says of a comparison.
type comparisonView struct {
	Outcome      string
	Regressed    bool
	Answers      []string
	Sides        []fact
	Warnings     []string
	Differences  grid
	NoDifference string // stands in for that table if it has no rows
	Pairs        []pairView
	Winners      []rankingView
}

// pairView is one table of figures from both sides.
type pairView struct {
	Title    string
	Warnings []string
	Table    grid
	charts   []chart
}

func viewOfComparison(c *compare.Comparison) comparisonView {
	v := comparisonView{
		Outcome:      outcomeOf(c) + simulatedNote(c.A.Simulated || c.B.Simulated),
		Regressed:    c.Regressed,
		Sides:        []fact{{Name: "A", Value: describeSide(c.A)}, {Name: "B", Value: describeSide(c.B)}},
		Warnings:     c.Warnings,
		Differences:  grid{Columns: []column{{Title: "DIFFERS"}, {Title: "A"}, {Title: "B"}}},
		NoDifference: "The logs show no difference in pins, variables, drivers or nodes.",
		Winners:      viewOfWinners(c.Matrices),
	}
	if c.Broken {
		v.Answers = []string{"B has more jobs that went wrong than A"}
	}
	for _, d := range c.Differences {
		v.Differences.Rows = append(v.Differences.Rows, []string{d.Name, cmp.Or(d.A, "-"), cmp.Or(d.B, "-")})
	}
	for _, pair := range c.Pairs {
		for _, part := range splitIntoTables(pair) {
			v.Answers = append(v.Answers, pairAnswers(part)...)
			v.Pairs = append(v.Pairs, viewOfPair(c, part))
		}
	}
	return v
}

func outcomeOf(c *compare.Comparison) string {
	switch {
	case c.Broken:
		return regression
	case c.Regressed:
		return fmt.Sprintf("%s past %g%%", regression, c.Tolerance)
	case len(c.Pairs) == 0:
		return "speed not compared: the logs hold no benchmark results"
	case !slices.ContainsFunc(c.Pairs, func(p compare.Pair) bool { return p.Unlike == "" }):
		return "not judged: the runs differ in test, hardware or size"
	}
	return fmt.Sprintf("no regression past %g%%", c.Tolerance)
}

func viewOfPair(c *compare.Comparison, p compare.Pair) pairView {
	v := pairView{
		Title:    judge.Describe(p.A),
		Warnings: p.Warnings,
		Table:    pairTable(p),
		charts:   pairCharts(p, c.A.Name, c.B.Name),
	}
	if other := judge.Describe(p.B); other != v.Title {
		v.Title = "A: " + v.Title + "; B: " + other
	}
	if len(p.Rows) > 0 && p.Rows[0].Metric.BySize && p.Rows[0].Metric.Wording == result.WithLabel {
		v.Title += ": " + p.Rows[0].Metric.Label
	}
	v.Title += simulatedNote(c.A.Simulated || c.B.Simulated)
	if p.RunsA+p.RunsB > 2 {
		v.Title += fmt.Sprintf("; the means of %d and %d runs", p.RunsA, p.RunsB)
	}
	if p.Unlike != "" {
		warning := "the runs differ (" + p.Unlike + "), so no change here counts as a regression"
		v.Warnings = append([]string{warning}, v.Warnings...)
	}
	return v
}

// splitIntoTables splits a pair into parts whose rows fit one table: those of one metric by size, or else those of one
// unit. Only the first part keeps the warnings.
func splitIntoTables(p compare.Pair) (parts []compare.Pair) {
	if len(p.Rows) == 0 {
		return []compare.Pair{p}
	}
	for _, row := range p.Rows {
		fits := func(part compare.Pair) bool {
			other := part.Rows[0].Metric
			return other.Name == row.Figure || !other.BySize && !row.Metric.BySize && other.Unit == row.Metric.Unit
		}
		if i := slices.IndexFunc(parts, fits); i >= 0 {
			parts[i].Rows = append(parts[i].Rows, row)
			continue
		}
		part := p
		part.Rows = []compare.Row{row}
		parts = append(parts, part)
		p.Warnings = nil
	}
	return parts
}

// labelsOf joins the labels of the metrics that some rows have.
func labelsOf(rows []compare.Row) string {
	var labels []string
	for _, row := range rows {
		if !slices.Contains(labels, row.Metric.Label) {
			labels = append(labels, row.Metric.Label)
		}
	}
	return strings.Join(labels, " and ")
}

// describeSide names a side and its first jobs, with their verdicts.
func describeSide(side *compare.Side) string {
	var jobs []string
	for _, job := range side.Jobs[:min(len(side.Jobs), 6)] {
		name := title(result.Job{ID: job.ID, Log: job.Log})
		jobs = append(jobs, fmt.Sprintf("%s (%s)", name, joinNonEmpty(", ", string(job.Verdict), job.Code)))
	}
	if more := len(side.Jobs) - len(jobs); more > 0 {
		jobs = append(jobs, fmt.Sprintf("and %d more", more))
	}
	if first := side.Jobs[0]; len(jobs) == 1 && (side.Name == first.ID || side.Name == first.Log && first.ID == "") {
		return jobs[0]
	}
	return side.Name + ": " + strings.Join(jobs, ", ")
}

func rowName(row compare.Row) string {
	switch {
	case row.SizeBytes > 0:
		return units.Size(row.SizeBytes)
	case row.Tokens > 0:
		return row.Metric.Label + ", " + textutil.Plural(row.Tokens, "token")
	}
	return row.Metric.Label
}

// describeChange says how B's speed compares with A's. It gives a factor where a percentage would mislead.
func describeChange(row compare.Row) string {
	factor := 1 + row.Change/100
	if factor < 0.1 && row.A > 0 && row.B > 0 { // the percentage has too few digits left
		slowdown := max(row.A/row.B, row.B/row.A)
		factor = 1 / slowdown
	}
	switch {
	case factor > 0 && (factor <= 0.4 || factor <= 1/1.5 && row.Metric.LowerIsBetter):
		return fmt.Sprintf("%.1f times slower than", 1/factor)
	case factor >= 1.5:
		return fmt.Sprintf("%.1f times as fast as", factor)
	case math.Abs(row.Change) < 0.05:
		return "as fast as"
	case row.Change < 0:
		return fmt.Sprintf("%.1f%% slower than", -row.Change)
	}
	return fmt.Sprintf("%.1f%% faster than", row.Change)
}

// keyRows returns the main row of each metric. If only other rows are slower, the worst of those comes first.
func keyRows(rows []compare.Row) (key []compare.Row) {
	var slower []compare.Row
	mainIsSlower := false
	for _, row := range rows {
		if row.IsMain {
			key = append(key, row)
		}
		if row.Outcome == compare.Slower {
			slower = append(slower, row)
			mainIsSlower = mainIsSlower || row.IsMain
		}
	}
	if slower == nil || mainIsSlower {
		return key
	}
	worst := slices.MinFunc(slower, func(a, b compare.Row) int { return cmp.Compare(a.Change, b.Change) })
	return slices.Insert(key, 0, worst)
}

// pairAnswers returns a sentence for each of a pair's key rows.
func pairAnswers(p compare.Pair) (answers []string) {
	test := joinNonEmpty(" on ", cmp.Or(p.A.Benchmark, registry.Find(p.A.Tool, nil).TestNoun), p.A.Device)
	for _, row := range keyRows(p.Rows) {
		name := rowName(row)
		if row.SizeBytes > 0 {
			name = test + onlyIf(row.Metric.Wording == result.WithLabel, ", "+row.Metric.Label) + " at " + name
		}
		text := fmt.Sprintf("%s: B is %s A, %s against %s",
			name, describeChange(row), resulttext.Fixed(row.B), resulttext.Amount(row.Metric, row.A))
		if row.Outcome == compare.Noise {
			text += ", which is within the noise"
		}
		answers = append(answers, text)
	}
	return answers
}

func pairTable(p compare.Pair) (table grid) {
	if len(p.Rows) == 0 {
		return table
	}
	first := p.Rows[0]
	repeated := slices.ContainsFunc(p.Rows, func(row compare.Row) bool { return row.Noise != nil })
	figures := func(unit string) {
		for _, side := range []string{"A ", "B "} {
			table.Columns = append(table.Columns, column{Title: side + unit, AlignRight: true})
		}
	}
	table.Columns = []column{{Title: "FIGURE"}}
	if first.SizeBytes > 0 {
		table.Columns[0] = column{Title: "SIZE", AlignRight: true}
	}
	figures(first.Metric.Unit)
	if first.TimeA > 0 {
		figures("us")
	}
	table.Columns = append(table.Columns, column{Title: "B'S SPEED", AlignRight: true})
	if repeated {
		table.Columns = append(table.Columns, column{Title: "NOISE", AlignRight: true})
	}
	table.Columns = append(table.Columns, column{Title: "OUTCOME", IsVerdict: true})
	for _, row := range p.Rows {
		cells := []string{rowName(row), resulttext.Fixed(row.A), resulttext.Fixed(row.B)}
		if first.TimeA > 0 {
			cells = append(cells, resulttext.Fixed(row.TimeA), resulttext.Fixed(row.TimeB))
		}
		cells = append(cells, fmt.Sprintf("%+.1f%%", row.Change))
		if row.Noise != nil {
			cells = append(cells, fmt.Sprintf("±%.1f%%", *row.Noise))
		} else if repeated {
			cells = append(cells, "-")
		}
		table.Rows = append(table.Rows, append(cells, string(row.Outcome)))
	}
	return table
}

// pairCharts returns the charts of a pair: lines by size, or else bars.
func pairCharts(p compare.Pair, nameA, nameB string) []chart {
	if len(p.Rows) == 0 {
		return nil
	}
	first, last := p.Rows[0], p.Rows[len(p.Rows)-1]
	if first.SizeBytes == 0 || len(p.Rows) == 1 {
		c := chart{kind: "comparison", title: labelsOf(p.Rows), unit: first.Metric.Unit, xTitle: "message size"}
		c.subject = fmt.Sprintf("A is %s (%s), B is %s (%s)", nameA, p.A.Tool, nameB, p.B.Tool)
		for _, row := range p.Rows {
			if row.Tokens == last.Tokens {
				c.bars = append(c.bars,
					bar{name: "A " + rowName(row), value: row.A, isBaseline: true},
					bar{name: "B " + rowName(row), value: row.B, slow: row.Outcome == compare.Slower},
				)
			}
		}
		return []chart{c}
	}
	linesOf := func(metric *result.Metric, values func(compare.Row) (a, b float64)) chart {
		c := chart{kind: "comparison", title: metric.Label, unit: metric.Unit, xTitle: "message size"}
		// On a linear axis, TCP would lie flat on zero beside InfiniBand.
		c.logY = metric.LowerIsBetter || last.A > 10*last.B || last.B > 10*last.A
		c.series = []series{{name: "A: " + nameA}, {name: "B: " + nameB}}
		for _, row := range p.Rows {
			a, b := values(row)
			tip := fmt.Sprintf("%s: A %s, B %s",
				rowName(row), resulttext.Amount(metric, a), resulttext.Amount(metric, b))
			c.series[0].points = append(c.series[0].points, point{x: float64(row.SizeBytes), y: a, tip: tip})
			c.series[1].points = append(c.series[1].points, point{x: float64(row.SizeBytes), y: b, tip: tip})
		}
		return c
	}
	charts := []chart{linesOf(first.Metric, func(row compare.Row) (a, b float64) { return row.A, row.B })}
	if first.TimeA > 0 {
		latency := &result.Metric{Label: "latency", Unit: "us", LowerIsBetter: true}
		charts = append(charts, linesOf(latency, func(row compare.Row) (a, b float64) { return row.TimeA, row.TimeB }))
	}
	return charts
}
