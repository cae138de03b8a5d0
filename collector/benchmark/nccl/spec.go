// Package nccl describes nccl-tests and rccl-tests, which time collectives and print the same table.
package nccl

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
	"fabricbench/collector/units"
)

// The values of Run.Tool.
const (
	Tool     = "nccl-tests"
	RCCLTool = "rccl-tests"
)

// The keys of Run.Metrics.
const (
	peakBusBW = "peak_busbw_GBps" // the largest of both placements
	AvgBusBW  = "avg_busbw_GBps"  // the footer's; it depends on the range of sizes, so never judge by it
)

// busBWName is the metric by which a collective is judged: its bus bandwidth at a size.
const busBWName = "busbw_GBps"

const (
	// A collective's bandwidth says something of the hardware from largeSize on, and is level from plateauSize on.
	largeSize   = 512 * units.MiB
	plateauSize = units.GiB
	// Sizes from keptSize on are kept for the site's own references, up to maxSizes of them.
	keptSize = 128 * units.MiB
	maxSizes = 12
	// Times up to smallSize are kept for the site's thresholds: the first maxSmallSizes, and every power of two.
	smallSize     = units.MiB
	maxSmallSizes = 32
)

var (
	busBW = benchmark.Metric{
		Metric: result.Metric{
			Name: busBWName, Label: "bus bandwidth", Unit: "GB/s", BySize: true, Wording: result.WithSize,
		},
		JudgedFrom: largeSize, LevelFrom: plateauSize, ThresholdFrom: keptSize, NoisyBelow: keptSize,
		PlausiblePercent: 250, // switches that reduce double the busbw
	}
	latency = benchmark.Metric{
		Metric:        result.Metric{Name: "time_us", Label: "latency", Unit: "us", LowerIsBetter: true, BySize: true},
		ThresholdFrom: 1, ThresholdUpTo: smallSize,
		SlowAdvice: "Small messages wait for the slowest rank. Check the CPU governor, the binding of ranks to CPUs, " +
			"other work on the nodes, NCCL_ALGO and NCCL_PROTO, and the number of switches between the nodes.",
	}
)

var collectives = strings.Fields(
	"all_reduce all_gather reduce_scatter alltoall alltoallv broadcast reduce sendrecv gather scatter hypercube")

//go:embed published.yaml
var published []byte

// Spec describes the two tools.
var Spec = benchmark.New(benchmark.Spec{
	Tools:          []string{Tool, RCCLTool},
	Subject:        benchmark.GPULinks,
	Metrics:        []benchmark.Metric{busBW, latency},
	Tests:          tests(),
	TestNoun:       "collective",
	UsesRackNVLink: true,
	Format: parse.Format{
		Keywords:      keywords,
		StartKeywords: []string{"nThread ", "ccl-tests version", "Collective test starting:"},
		NewReader:     func(shared *parse.Shared) parse.Reader { return &reader{Shared: shared} },
		ExpandJSON:    expandResultFile,
		Finish:        recogniseRCCL,
	},
	Judging: benchmark.Judging{
		Describe:         describe,
		Samples:          samples,
		Compared:         compared,
		MayBeSameTest:    mayBeSameTest,
		Published:        benchmark.PublishedIn(published),
		Ceilings:         ceilings,
		Curve:            &benchmark.Curve{Metric: busBWName, Points: curve, CollapseFrom: 64 * units.MiB},
		SkippedDataCheck: skippedDataCheck,
		Exercised:        exercised,
	},
	Display: benchmark.Display{
		Table:        table,
		Totals:       totals,
		Charts:       charts,
		Measurements: measurements,
		SlowAdvice:   benchmark.SlowLinksAdvice,
	},
})

func tests() (all []benchmark.Test) {
	for _, name := range collectives {
		all = append(all, benchmark.Test{Name: name, Metrics: []string{busBWName, latency.Name}})
	}
	return all
}

// recogniseRCCL gives a run the tool rccl-tests if its library is RCCL. The two tools print the same table.
func recogniseRCCL(run *result.Run) {
	if run.Tool == Tool && cmp.Or(run.Versions["rccl"], run.Versions[RCCLTool]) != "" {
		run.Tool = RCCLTool
	}
}

// mayBeSameTest reports whether an unnamed run may be of the other's collective. It is no all_reduce of more than two
// ranks, since that is recognised by its bus factor.
func mayBeSameTest(a, b result.Shape) bool {
	return a.Benchmark != "all_reduce" && b.Benchmark != "all_reduce" || a.Ranks == 2
}

func skippedDataCheck(run *result.Run) bool {
	isChecked := func(p *result.Placement) bool { return p.Wrong != nil || p.MaxError != nil }
	hasCheck := func(row result.Row) bool { return slices.ContainsFunc(row.Placements(), isChecked) }
	return run.Options["validation"] == "0" || !slices.ContainsFunc(run.Table, hasCheck)
}

func exercised(c *benchmark.Conditions) string {
	text, allNICs := c.ExercisedLinks()
	switch {
	case !allNICs:
	case c.Benchmark == "all_reduce" && c.Nodes == 2 && c.Algorithm != ring:
		text += ". It does not prove every NIC, since this all_reduce can hide a slow one; " +
			"--set per_rail=true or alltoall loads them all"
	case c.Benchmark == "sendrecv" || c.Benchmark == "gather" || c.Benchmark == "scatter":
		text += "; this collective uses only some of those NICs"
	}
	return text
}
