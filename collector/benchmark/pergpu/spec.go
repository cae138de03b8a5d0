package pergpu

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// NewSpec is benchmark.New for a tool whose runs have GPU results. Unless the tool has its own, a run's samples are
// the figures of its worst GPU or pair, and its table has a row for each node.
func NewSpec(s benchmark.Spec) *benchmark.Spec {
	m := metrics(s.Metrics)
	s.Subject = benchmark.EachGPU
	s.Title = s.Tools[0]
	if s.Samples == nil {
		s.Samples = m.worst
	}
	if s.Table == nil {
		s.Table = m.table
	}
	if s.Totals == nil {
		s.Totals = m.totals
	}
	if s.Charts == nil {
		s.Charts = m.charts
	}
	s.Measurements = m.measurements
	return benchmark.New(s)
}

// CountGPUs sets a run's ranks to the number of the GPUs that it has tested, and its nodes to theirs.
func CountGPUs(run *result.Run, c *benchmark.Conditions) {
	gpus, nodes := map[string]bool{}, map[string]bool{}
	for _, r := range run.GPUs {
		if r.Index != nil {
			gpus[r.Name()], nodes[r.Node()] = true, true
		}
	}
	c.Ranks, c.Nodes = len(gpus), cmp.Or(len(nodes), c.Nodes)
}

// metrics are those of a tool.
type metrics []benchmark.Metric

// worst returns the worst value of each metric that a run has.
func (all metrics) worst(run *result.Run) (samples []benchmark.Sample) {
	for _, metric := range all {
		key := lowest + metric.Name
		if metric.LowerIsBetter {
			key = highest + metric.Name
		}
		if value, has := run.Metrics[key]; has {
			samples = append(samples, benchmark.Sample{Metric: metric.Name, Value: value})
		}
	}
	return samples
}

func (all metrics) find(name string) *result.Metric {
	return &(&benchmark.Spec{Metrics: all}).Metric(name).Metric
}

// decimalsFor returns how many decimals a figure is worth.
func decimalsFor(value float64) int {
	if value >= 10_000 {
		return 0
	}
	return 2
}

func (all metrics) totals(run *result.Run) (totals []benchmark.Total) {
	for _, metric := range all {
		low, has := run.Metrics[lowest+metric.Name]
		if !has {
			continue
		}
		worst, best := low, run.Metrics[highest+metric.Name]
		if metric.LowerIsBetter {
			worst, best = best, worst
		}
		totals = append(totals,
			benchmark.Total{Label: "slowest", Value: worst, Decimals: decimalsFor(worst), Unit: metric.Unit},
			benchmark.Total{Label: "fastest", Value: best, Decimals: decimalsFor(best), Unit: metric.Unit})
	}
	return totals
}

// mostColumns is how many GPUs a row of the table shows. A node with more takes several rows.
const mostColumns = 8

// table returns a row for each node, with the figure of each GPU. It has all its rows at once, or none.
func (all metrics) table(run *result.Run, from int) (table benchmark.Table) {
	samples := all.worst(run)
	if from > 0 || len(samples) == 0 {
		return table
	}
	var rows [][]result.GPUResult
	width := 0
	for _, node := range ByNode(run.GPUs) {
		rows = slices.AppendSeq(rows, slices.Chunk(node, mostColumns))
		width = max(width, min(len(node), mostColumns))
	}
	table.Columns = []benchmark.TableColumn{{Title: "node", Width: -16, IsLabel: true}}
	for i := range width {
		column := benchmark.TableColumn{Title: "GPU " + strconv.Itoa(i), Width: 7}
		column.Unit = all.find(samples[0].Metric).Unit
		table.Columns = append(table.Columns, column)
	}
	table.Columns = append(table.Columns, benchmark.TableColumn{Title: "result", Width: -18, IsLabel: true})
	for _, results := range rows {
		cells := slices.Repeat([]string{"-"}, width)
		for i, r := range results {
			if r.Value > 0 {
				cells[i] = strconv.FormatFloat(r.Value, 'f', decimalsFor(r.Value), 64)
			}
		}
		row := slices.Concat([]string{cmp.Or(results[0].Node(), "-")}, cells, []string{describeWorst(results)})
		table.Rows = append(table.Rows, row)
	}
	return table
}

// describeWorst gives the worst status among a node's results, with the GPUs that have it unless all do. It is empty
// if nothing is amiss, since the table may be printed before the job is judged.
func describeWorst(results []result.GPUResult) string {
	shown := []result.GPUStatus{result.GPUFailed, result.GPUSlow, result.GPUUndecided, result.GPUSkipped}
	for _, status := range shown {
		var indexes []int
		count := 0
		for _, r := range results {
			if r.Status != status {
				continue
			}
			if count++; r.Index != nil {
				indexes = append(indexes, *r.Index)
			}
		}
		if count == len(results) || count > 0 && indexes == nil {
			return string(status)
		} else if count > 0 {
			return fmt.Sprintf("GPU %s %s", hostlist.Ranges(indexes), status)
		}
	}
	return ""
}

// mostBars is how many GPUs a chart shows. Of more it shows the slowest.
const mostBars = 8

// charts returns the Charts of a run's metrics.
func (all metrics) charts(run *result.Run) []benchmark.Chart { return Charts(run, all) }

// Charts returns a chart for each of some metrics that a run has, with a bar for each GPU.
func Charts(run *result.Run, all []benchmark.Metric) (charts []benchmark.Chart) {
	for _, metric := range all {
		results := slices.DeleteFunc(slices.Clone(run.GPUs), func(r result.GPUResult) bool {
			return r.Figure != metric.Name || r.Value == 0
		})
		chart := benchmark.Chart{Kind: "gpus", Title: metric.Label + " of each GPU", Metric: metric.Name}
		if len(results) > mostBars {
			chart.Title = fmt.Sprintf("%s of the %d slowest of %s",
				metric.Label, mostBars, textutil.Plural(len(results), "GPU"))
			slices.SortStableFunc(results, func(a, b result.GPUResult) int {
				if metric.LowerIsBetter {
					a, b = b, a
				}
				return cmp.Compare(a.Value, b.Value)
			})
			results = results[:mostBars]
		}
		for _, r := range results {
			bar := benchmark.NamedBar{Name: r.Name(), Value: r.Value, Slow: r.Status == result.GPUSlow}
			chart.NamedBars = append(chart.NamedBars, bar)
		}
		if chart.NamedBars != nil {
			charts = append(charts, chart)
		}
	}
	return charts
}

// measurements visits each result, or each of its pairs.
func (all metrics) measurements(run *result.Run, visit func(*benchmark.Measurement)) {
	for _, r := range run.GPUs {
		m := benchmark.Measurement{
			Phase: r.Test, Type: string(r.Status), Source: r.Name(),
			Figures: map[string]float64{"line": float64(r.Line)},
		}
		if r.Value > 0 {
			m.Metric, m.Figures["value"] = all.find(r.Figure), r.Value
		}
		if len(r.Pairs) == 0 {
			visit(&m)
		}
		for _, pair := range r.Pairs {
			m.Source = strings.Join([]string{r.Name(), run.GPUs[pair.With].Name()}, " with ")
			m.Figures["value"] = pair.Value
			visit(&m)
		}
	}
}
