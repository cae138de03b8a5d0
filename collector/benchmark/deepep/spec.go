// Package deepep describes the expert-parallel tests of DeepEP, and those of UCCL-EP, which derive from DeepEP V1's and
// print the same lines.
package deepep

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strconv"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/hardware"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
)

// The values of Run.Tool.
const (
	deepEP = "deepep"
	ucclEP = "uccl-ep"
)

// The tests. V2 has one program, whose runs count as v2Decode up to maxDecodeTokens.
const (
	intranode  = "intranode"
	internode  = "internode"
	lowLatency = "low_latency"
	v2         = "v2"
	v2Decode   = "v2_decode"
)

// prefillFamily is the Family of the tests that measure bandwidth with a large batch.
const prefillFamily = "prefill"

// phases are those of the prefill tests. Each has a bandwidth over NVLink, and between nodes over RDMA too.
var phases = []struct{ name, label string }{
	{"dispatch_fp8", "FP8 dispatch"}, {"dispatch_bf16", "BF16 dispatch"}, {"combine", "combine"},
}

// The endings of those metrics' names.
const overNVLink, overRDMA = "_nvl_GBps", "_rdma_GBps"

var times = []string{benchmark.DispatchTime, benchmark.CombineTime}

// judgedBy has the metrics of each test.
var judgedBy = map[string][]string{
	intranode:  bandwidths(overNVLink),
	internode:  bandwidths(overRDMA),
	lowLatency: times,
	v2:         slices.Concat(bandwidths(overRDMA), bandwidths(overNVLink)),
	v2Decode:   times,
}

//go:embed published.yaml
var published []byte

// Spec describes the two tools.
var Spec = benchmark.New(benchmark.Spec{
	Tools:   []string{ucclEP, deepEP},
	Subject: benchmark.GPULinks,
	Metrics: metrics(),
	Tests: []benchmark.Test{
		{Name: intranode, Metrics: judgedBy[intranode], Family: prefillFamily},
		{Name: internode, Metrics: judgedBy[internode], Family: prefillFamily},
		{
			Name: lowLatency, Metrics: judgedBy[lowLatency], RowsGrow: true,
			Family: benchmark.DecodeFamily, Timing: "its kernels alone",
		},
		{Name: v2, Metrics: judgedBy[v2], RowsGrow: true, Family: prefillFamily},
		{
			Name: v2Decode, Metrics: judgedBy[v2Decode], RowsGrow: true,
			Family: benchmark.DecodeFamily, Timing: "its kernels without the copy that follows",
		},
	},
	Format: parse.Format{
		Keywords:      keywords,
		StartKeywords: []string{"[config] num_tokens", "> Ranks: "},
		NewReader:     func(shared *parse.Shared) parse.Reader { return &reader{Shared: shared} },
	},
	Judging: benchmark.Judging{
		Describe:  describe,
		Samples:   samples,
		Compared:  compared,
		Published: benchmark.PublishedIn(published),
		Ceilings:  ceilings,
	},
	Display: display,
})

func bandwidths(link string) (names []string) {
	for _, phase := range phases {
		names = append(names, phase.name+link)
	}
	return names
}

func metrics() []benchmark.Metric {
	all := slices.Clone(benchmark.DecodeMetrics)
	for _, phase := range phases {
		for _, link := range []string{overNVLink, overRDMA} {
			metric := result.Metric{Name: phase.name + link, Label: phase.label, Unit: "GB/s"}
			all = append(all, benchmark.Metric{Metric: metric})
		}
	}
	return all
}

func samples(run *result.Run) []benchmark.Sample {
	if rdma := benchmark.SamplesOf(run, bandwidths(overRDMA)); run.Benchmark == v2 && rdma != nil {
		return rdma // NVLink then only keeps pace with the NICs
	}
	return benchmark.SamplesOf(run, judgedBy[run.Benchmark])
}

func compared(job *result.Job, run *result.Run) []benchmark.Compared {
	if run.Benchmark != lowLatency && run.Benchmark != v2Decode {
		return benchmark.AsCompared(samples(run))
	}
	tokens, err := strconv.Atoi(cmp.Or(run.Options["num_tokens"], job.Parameters["tokens"]))
	if err != nil {
		tokens = benchmark.DecodeTokens
	}
	return benchmark.DecodeCompared(tokens, run.Metrics)
}

// ceilings has one for the dispatch between nodes. Healthy clusters have published 43% to 92% of it.
func ceilings(c *benchmark.Conditions) []*benchmark.Reference {
	fillsLinks := c.Benchmark == internode && c.Variant == "" || c.Benchmark == v2 && !c.Unbounded
	isKnown := c.Model().Board.RingGBps > 0 && c.Nodes > 1 && !c.NICRateUnknown()
	if !fillsLinks || !hardware.IsRDMA(c.Fabric) || !isKnown {
		return nil
	}
	gbps, _ := c.GbpsPerGPU()
	nodes := float64(c.Nodes)
	dispatch := benchmark.Sample{Metric: "dispatch_fp8" + overRDMA, Value: gbps / 8 * nodes / (nodes - 1)}
	limit := benchmark.Ceiling(fmt.Sprintf("%g Gb/s for each GPU", gbps), dispatch)
	limit.SlowBelow = 40
	if c.Benchmark == v2 { // it has one type of dispatch, and its combine is about as fast
		for _, phase := range []string{"dispatch_bf16", combinePhase} {
			limit.Samples = append(limit.Samples, benchmark.Sample{Metric: phase + overRDMA, Value: dispatch.Value})
		}
	}
	return []*benchmark.Reference{limit}
}
