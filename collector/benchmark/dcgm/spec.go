// Package dcgm describes `dcgmi diag`, the diagnostic of NVIDIA's Data Center GPU Manager. It passes or fails each GPU
// by limits of its own, so its figures are compared only between the GPUs.
package dcgm

import (
	"slices"
	"strconv"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
)

// Tool is the value of Run.Tool.
const Tool = "dcgm-diag"

const diagTest = "diag"

// The metrics.
const (
	rate      = "diagnostic_GFLOPS"
	bandwidth = "host_to_gpu_GBps"
	passed    = "results_passed"
)

// softwareOnly is the Setup of a run in which no test has loaded a GPU.
const softwareOnly = "software only"

var figures = []benchmark.Metric{
	{Metric: result.Metric{Name: rate, Label: "matrix products", Unit: "GFLOPS"}},
	{Metric: result.Metric{Name: bandwidth, Label: "copies from the host", Unit: "GB/s"}},
}

// Spec describes DCGM's diagnostic.
var Spec = pergpu.NewSpec(benchmark.Spec{
	Tools:   []string{Tool},
	Metrics: append(figures, benchmark.Metric{Metric: result.Metric{Name: passed, Label: "passed", Unit: "results"}}),
	Format: parse.Format{
		Keywords:  keywords,
		Documents: []string{root3, root4},
		NewReader: func(shared *parse.Shared) parse.Reader {
			return &reader{Reader: pergpu.Reader[state]{Shared: shared, Tool: Tool}}
		},
	},
	Judging: benchmark.Judging{
		Describe: describe,
		Samples:  func(*result.Run) []benchmark.Sample { return nil },
		// The copies of several GPUs share a server's PCIe switches.
		PeersAgree:  func(r *result.GPUResult) bool { return r.Figure == rate },
		Exercised:   exercised,
		WhyUnjudged: func(*benchmark.Conditions, bool) string { return "no test has passed" },
	},
	Display: benchmark.Display{
		Table:      table,
		Totals:     func(*result.Run) []benchmark.Total { return nil },
		Charts:     charts,
		SlowAdvice: func(result.Shape) string { return "" }, // only peers make it slow, and their finding has advice
	},
})

func describe(_ *result.Job, run *result.Run, c *benchmark.Conditions) {
	pergpu.CountGPUs(run, c)
	if !slices.ContainsFunc(run.GPUs, result.GPUResult.HasLoaded) {
		c.Setup = softwareOnly
	}
}

func exercised(c *benchmark.Conditions) string {
	if c.Setup == softwareOnly {
		return "the driver, the settings and the error counts; no GPU was loaded"
	}
	return "what the tests above do on each node; no NIC. Silent corruption is not ruled out"
}

// tally is how many of a test's results have each status.
type tally struct {
	test   string
	counts map[result.GPUStatus]int
}

// talliesOf returns a tally for each of a run's tests, in their order.
func talliesOf(run *result.Run) (tallies []tally) {
	for _, r := range run.GPUs {
		at := slices.IndexFunc(tallies, func(t tally) bool { return t.test == r.Test })
		if r.Test == "" {
			continue
		} else if at < 0 {
			at, tallies = len(tallies), append(tallies, tally{r.Test, map[result.GPUStatus]int{}})
		}
		tallies[at].counts[r.Status]++
	}
	return tallies
}

// table returns a row for each test. It has all its rows at once, or none.
func table(run *result.Run, from int) (table benchmark.Table) {
	if from > 0 {
		return table
	}
	table.Columns = []benchmark.TableColumn{{Title: "test", Width: -26, IsLabel: true}}
	for _, status := range slices.Backward(result.GPUStatuses) {
		table.Columns = append(table.Columns, benchmark.TableColumn{Title: string(status), Width: 9})
	}
	for _, t := range talliesOf(run) {
		row := []string{t.test}
		for _, status := range slices.Backward(result.GPUStatuses) {
			cell := "-"
			if t.counts[status] > 0 {
				cell = strconv.Itoa(t.counts[status])
			}
			row = append(row, cell)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// charts returns those of the GPUs' figures, where the output has any, and one of how many passed each test.
func charts(run *result.Run) []benchmark.Chart {
	passes := benchmark.Chart{Kind: "tests", Title: "passes of each test", Metric: passed}
	for _, t := range talliesOf(run) {
		bar := benchmark.NamedBar{Name: t.test, Value: float64(t.counts[result.GPUPassed])}
		passes.NamedBars = append(passes.NamedBars, bar)
	}
	if passes.NamedBars == nil {
		return nil
	}
	return append(pergpu.Charts(run, figures), passes)
}
