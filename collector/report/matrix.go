package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/internal/compare"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/stats"
	"fabricbench/collector/units"
)

// isMatrix reports whether the jobs are all of one matrix.
func isMatrix(jobs []result.Job) bool {
	return !slices.ContainsFunc(jobs, func(job result.Job) bool {
		return job.MatrixID == "" || job.MatrixID != jobs[0].MatrixID
	})
}

// cellOf names a job's cell in its matrix: "nodes=4 NCCL_ALGO=Ring".
func cellOf(job *result.Job) string { return compare.Settings(job.Matrix).String() }

// cell is one benchmark at one set of a matrix's values, with its repeats.
type cell struct {
	test, name string
	values     map[string]string
	runs       []*result.Run // those that have a figure
	jobs       []string
	verdict    result.Verdict
	simulated  bool
}

// medianRun returns the run with the median figure, or of two the lower. The spread is half the range of the figures,
// in percent of that median.
func (c *cell) medianRun() (run *result.Run, spread float64) {
	run = stats.Middle(c.runs, func(a, b *result.Run) int { return cmp.Compare(a.Judgement.Value, b.Judgement.Value) })
	lowest, highest := c.runs[0].Judgement.Value, c.runs[len(c.runs)-1].Judgement.Value
	return run, 50 * (highest - lowest) / cmp.Or(run.Judgement.Value, 0.01)
}

// cellsByTest is the cells of a matrix, with a list for each benchmark.
type cellsByTest [][]*cell

// add notes that a job ran a test, and returns the cell that it belongs to.
func (all *cellsByTest) add(job *result.Job, test string) *cell {
	at := slices.IndexFunc(*all, func(cells []*cell) bool { return cells[0].test == test })
	if at < 0 {
		at = len(*all)
		*all = append(*all, nil)
	}
	cells, name := &(*all)[at], cellOf(job)
	n := slices.IndexFunc(*cells, func(c *cell) bool { return c.name == name })
	if n < 0 {
		n = len(*cells)
		*cells = append(*cells, &cell{test: test, name: name, values: job.Matrix})
	}
	c := (*cells)[n]
	c.simulated = c.simulated || job.Simulated
	if jobName := cmp.Or(job.ID, job.Log); !slices.Contains(c.jobs, jobName) {
		c.jobs = append(c.jobs, jobName)
	}
	return c
}

// cellsOf returns the cells of a matrix, and the names that were varied.
func cellsOf(jobs []result.Job) (tests cellsByTest, axes []string) {
	for _, i := range byDate(jobs) {
		job := &jobs[i]
		axes = slices.AppendSeq(axes, maps.Keys(job.Matrix))
		if len(job.Runs) == 0 {
			c := tests.add(job, job.Workload)
			c.verdict = result.Worse(c.verdict, job.Verdict)
		}
		for n := range job.Runs {
			run := &job.Runs[n]
			c := tests.add(job, joinNonEmpty(" ", cmp.Or(run.Benchmark, run.Tool), run.Options["device"]))
			verdict := job.Verdict
			if run.Judgement != nil && verdict.Sound() {
				verdict = run.Judgement.Verdict
				if run.Judgement.Figure != "" {
					c.runs = append(c.runs, run)
				}
			}
			c.verdict = result.Worse(c.verdict, verdict)
		}
	}
	slices.Sort(axes)
	return tests, slices.Compact(axes)
}

// maxSeries is how many lines a chart can have.
const maxSeries = 8

// matrixOf returns a matrix's table and, for each benchmark, its bars and, if the cells are few enough, its curves.
func matrixOf(jobs []result.Job) (table grid, bars, curves []chart) {
	tests, axes := cellsOf(jobs)
	table.Columns = []column{{Title: "BENCHMARK"}}
	for _, axis := range axes {
		table.Columns = append(table.Columns, column{Title: shorten(axis, 24), KeepsCase: true})
	}
	table.Columns = append(table.Columns,
		column{Title: "VERDICT", IsVerdict: true},
		column{Title: "RESULT ", AlignRight: true},
		column{Title: "AT", AlignRight: true, optional: true},
		column{Title: "RANGE", AlignRight: true, optional: true},
		column{Title: "OF REF", AlignRight: true},
		column{Title: "JOBS"},
	)
	for _, cells := range tests {
		byCell, bySize := chart{kind: "matrix"}, chart{}
		// Long names would be cut to the same text. The bars then show only the values, and the heading the axes.
		hasLongName := slices.ContainsFunc(cells, func(c *cell) bool { return width(c.name) > barNameWidth })
		for _, c := range cells {
			values := c.shortValues(axes)
			row := append([]string{c.test}, values...)
			var run *result.Run
			var spread float64
			if c.runs != nil {
				run, spread = c.medianRun()
				name := cmp.Or(c.name, c.test)
				if hasLongName {
					name = strings.Join(values, ", ")
				}
				byCell.addBar(name, c, run)
				bySize.addCurve(run, c.name)
			}
			row = append(row, string(c.verdict))
			row = append(row, c.figures(run, spread)...)
			table.Rows = append(table.Rows, append(row, strings.Join(c.jobs, " ")))
		}
		if n := len(bySize.series); n > 1 && n <= maxSeries {
			bySize.title, bySize.subject = byCell.title, byCell.subject
			curves = append(curves, bySize)
		}
		if len(byCell.bars) > 1 {
			byCell.subject += onlyIf(hasLongName, " by "+strings.Join(axes, ", "))
			bars = append(bars, byCell)
		}
	}
	return table, bars, curves
}

// shortValues returns the cell's value on each axis, short enough for a column.
func (c *cell) shortValues(axes []string) (values []string) {
	for _, axis := range axes {
		value, varied := c.values[axis]
		if !varied {
			value = "-"
		}
		values = append(values, shortenMiddle(cmp.Or(value, "(unset)"), 24))
	}
	return values
}

// figures returns the columns RESULT, AT, RANGE and OF REF for a cell's median run, which may be nil.
func (c *cell) figures(run *result.Run, spread float64) []string {
	if run == nil {
		return []string{"- ", "-", "-", "-"}
	}
	j := run.Judgement
	return []string{
		resulttext.Amount(j.Metric, j.Value) + simulatedMark(c.simulated),
		cmp.Or(onlyIf(j.SizeBytes > 0, units.Size(j.SizeBytes)), "-"),
		cmp.Or(onlyIf(len(c.runs) > 1, fmt.Sprintf("±%.1f%%", spread)), "-"),
		percentOfReference(j),
	}
}

// addBar adds the bar of a cell's median run.
func (c *chart) addBar(name string, of *cell, run *result.Run) {
	j := run.Judgement
	c.title, c.unit = j.Metric.Label, j.Metric.Unit
	c.subject = of.test + simulatedNote(of.simulated)
	c.bars = append(c.bars, bar{
		name:  name,
		value: j.Value,
		check: checkFor(run, j.Figure),
		slow:  of.verdict == result.Slow,
	})
}

// addCurve adds a run's main curve, if it has one, under a name.
func (c *chart) addCurve(run *result.Run, name string) {
	charts := chartsOf(run)
	if len(charts) == 0 || charts[0].series == nil || charts[0].x != bySize {
		return
	}
	own := charts[0]
	for i := range own.series[0].points {
		own.series[0].points[i].tip = name + ", " + own.series[0].points[i].tip
	}
	c.kind = "matrix"
	c.unit, c.logY = own.unit, own.logY
	c.xTitle = own.xTitle
	c.series = append(c.series, series{name, own.series[0].points})
}

// matrix adds the jobs of a matrix as one table and a chart, the verdicts of those with a problem, and the winners.
func (out *textWriter) matrix(jobs []result.Job, counts verdictCounts) {
	table, bars, _ := matrixOf(jobs)
	out.paragraph("", joinNonEmpty(": ", jobs[0].Label, counts.String()))
	out.line("")
	out.grid(table)
	out.line("")
	out.line("RESULT is the figure that the run is judged by. For repeated runs it is the median.")
	for _, c := range bars {
		out.bars(c)
	}
	shown := map[string]bool{}
	for i := range jobs {
		if key := problemKey(&jobs[i]); key != "" && !shown[key] {
			shown[key] = true
			out.line("")
			out.verdict(viewOfVerdict(&jobs[i]))
		}
	}
	out.winners(viewOfWinners(winnersOf(jobs)))
}

// winners adds the table of each ranking, and its lines for nccl.conf as they are to be copied.
func (out *textWriter) winners(views []rankingView) {
	for _, v := range views {
		out.line("")
		out.paragraph("", v.Title)
		out.grid(v.Table)
		for _, note := range v.Notes {
			out.paragraph("", note)
		}
		out.line("")
		out.paragraph("", v.Advice)
		for _, line := range v.Lines {
			out.unwrapped(line)
		}
		out.optionalParagraph("", strings.Join(v.Costs, " "))
	}
}

// problemKey returns a text that is equal for jobs with the same problems, so that these are shown once. It is empty
// for a job that passes without a warning.
func problemKey(job *result.Job) (key string) {
	if !job.Verdict.OK() {
		key = job.Workload + cellOf(job) + string(job.Verdict)
	}
	for _, finding := range job.Findings {
		if finding.Severity != result.Info {
			key += codeAndNodes(finding)
		}
	}
	for _, run := range job.Runs {
		if run.Judgement != nil {
			key += run.Judgement.Reason
		}
	}
	return key
}
