package collector

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fabricbench/collector/result"
)

const (
	pplxHead = "EP=16 DP=8\nE\tE/tok\ttok\tdim\tDispatch_lat\tDispatch_bw\tDispatch_bytes\tCombine_lat\tCombine_bw\tCombine_bytes\n"
	pplxRows = "64\t6\t1\t2048\t 9.5μs ±  0.5μs\t1.334GB/s\t12672\t20.0μs ± 11.0μs\t1.229GB/s\t24576\n" +
		"256\t8\t128\t7168\t900.5μs ± 104.0μs\t8.406GB/s\t7569408\t1200.0μs ± 23.0μs\t12.233GB/s\t14680064\n"
	pplx = pplxHead + pplxRows + "Saved to /x/20260102_030405_all_to_all.tsv\n"

	internodeConfig = "[config] num_tokens=4096, hidden=7168, num_topk_groups=2, num_topk=8\n"
	intranodeConfig = "[config] num_tokens=4096, hidden=7168, num_topk=8\n"
)

// tuning is what one node prints after its [config] line.
func tuning(rdma float64) (text string) {
	text = "[testing] Running with BF16, without top-k (async=False, previous=False) ... passed\n"
	for i, phase := range []string{"dispatch (FP8)", "dispatch (BF16)", "combine"} {
		text += "[tuning] SMs 24, NVL chunk default, RDMA chunk 4: 999.00 GB/s (RDMA), 999.00 GB/s (NVL) \n"
		text += fmt.Sprintf("[tuning] Best %s: SMs 24, NVL chunk 16, RDMA chunk 20, transmit: 700.50 us, notify: 40.25 us, BW: %.2f GB/s (RDMA), 200.00 GB/s (NVL)\n\n", phase, rdma+float64(i))
	}
	return text
}

func rankRecords(rank int, dispatch float64) string {
	return fmt.Sprintf(`[rank %d] Dispatch + combine bandwidth: 40.00 GB/s, avg_t=500.00 us, min_t=450.00 us, max_t=550.00 us
[rank %[1]d] Dispatch bandwidth: 30.00 GB/s, avg_t=%.2f us | Combine bandwidth: 50.00 GB/s, avg_t=300.00 us
[rank %[1]d] Dispatch send/recv time: 16.00 + 8.00 us | Combine send/recv time: 22.00 + 12.00 us
`, rank, dispatch)
}

var lowLatency = rankRecords(0, 200) + rankRecords(1, 210)

func TestAPplxRun(t *testing.T) {
	got := onlyRun(t, pplx)
	got.Records = got.Records[:1]
	want := result.Run{
		Tool: "pplx-kernels", Benchmark: "all_to_all", Line: 2, Ranks: 16, Complete: true, Rows: 2,
		Metrics: map[string]float64{"dispatch_us": 900.5, "combine_us": 1200}, Options: map[string]string{"dp": "8"},
		Records: []result.Record{{Line: 3, Values: map[string]float64{
			"experts": 64, "topk": 6, "tokens": 1, "hidden": 2048,
			"dispatch_us": 9.5, "dispatch_stdev_us": 0.5, "dispatch_GBps": 1.334, "dispatch_bytes": 12672,
			"combine_us": 20, "combine_stdev_us": 11, "combine_GBps": 1.229, "combine_bytes": 24576,
		}}},
	}
	if diff := cmp.Diff(want, got, ignoreJudgement); diff != "" {
		t.Error(diff)
	}
}

func TestEveryWordingOfABestLine(t *testing.T) {
	type values = map[string]float64
	for line, want := range map[string]values{
		"NVL chunk 8, 300.50 GB/s (NVL)":                                                                             {},
		"NVL chunk 8: 300.50 GB/s (NVL), t: 499.50 us":                                                               {"transmit_us": 499.5},
		"NVL chunk 8, RDMA chunk 4: 60.25 GB/s (RDMA), 300.50 GB/s (NVL)":                                            {"rdma_chunk": 4, "rdma_GBps": 60.25},
		"NVL chunk 8, RDMA chunk 4, transmit: 751.00 us, notify: 81.00 us, BW: 60.25 GB/s (RDMA), 300.50 GB/s (NVL)": {"rdma_chunk": 4, "rdma_GBps": 60.25, "notify_us": 81, "transmit_us": 751},
		"NVL chunk 8, RDMA chunk 4: 81 + 751 us, 60.25 GB/s (RDMA), 300.50 GB/s (NVL)":                               {"rdma_chunk": 4, "rdma_GBps": 60.25, "notify_us": 81, "transmit_us": 751},
	} {
		want["sms"], want["nvl_chunk"], want["nvl_GBps"] = 24, 8, 300.5
		if diff := cmp.Diff([]result.Record{{Line: 1, Source: "3", Phase: "combine", Values: want}}, onlyRun(t, " 3: [tuning] Best combine: SMs 24, "+line+"\n").Records); diff != "" {
			t.Error(line, diff)
		}
	}
}

func TestExpertParallelRuns(t *testing.T) {
	const (
		table   = "all_to_all 2 true [combine_us:1200 dispatch_us:900.5]"
		metrics = " [combine_nvl_GBps:200 combine_rdma_GBps:52 dispatch_bf16_nvl_GBps:200 dispatch_bf16_rdma_GBps:51 dispatch_fp8_nvl_GBps:200 dispatch_fp8_rdma_GBps:50]"
		latency = "low_latency 2 true [combine_us:300 dispatch_us:205]"
		marked  = "fabricbench: nodes list=n[1-2]\nfabricbench: workload name=uccl-ep\nfabricbench: parameters test=internode\nfabricbench: step program=python3\n"
	)
	node, faster := internodeConfig+tuning(50), internodeConfig+tuning(70)
	first, _, _ := strings.Cut(pplxRows, "\n")
	for name, c := range map[string]struct{ log, want string }{
		"pplx twice":                {pplx + pplx, table + "; " + table},
		"pplx's own file":           {pplxHead + pplxRows, table},
		"pplx stops short":          {pplxHead + first + "\n", "all_to_all 1 false [combine_us:20 dispatch_us:9.5]"},
		"pplx skips every shape":    {strings.Replace(pplx, pplxRows, "", 1), "all_to_all 0 true []"},
		"pplx with a new column":    {strings.NewReplacer("\tdim", "\tdim\tdtype", "\t2048", "\t2048\tfp8", "\t7168", "\t7168\tfp8").Replace(pplx), table},
		"pplx in Latin-1":           {strings.NewReplacer("μ", "\xb5", "±", "\xb1").Replace(pplx), table},
		"a trainer's sizes":         {"parallelism: EP=8 DP=4\n", ""},
		"one node":                  {node, "internode 3 true" + metrics},
		"a test twice":              {node + node, "internode 3 true" + metrics + "; internode 3 true" + metrics},
		"labelled nodes appended":   {prefixed("[pod/a/x] ", faster) + prefixed("[pod/b/x] ", node), "internode 6 true" + metrics},
		"a labelled test twice":     {prefixed("0: ", node+node), "internode 3 true" + metrics + "; internode 3 true" + metrics},
		"only the best, twice":      {tuning(50) + tuning(50), "internode 3 true" + metrics + "; internode 3 true" + metrics},
		"intranode dies":            {intranodeConfig + node, "intranode 0 false []; internode 3 true" + metrics},
		"a dead run, then the same": {internodeConfig + "Traceback (most recent call last):\n" + node, "internode 0 false []; internode 3 true" + metrics},
		"a node stops short":        {internodeConfig + internodeConfig + strings.Split(tuning(70), "[tuning] Best combine")[0] + tuning(50), "internode 5 false" + metrics},
		"the next test dies":        {node + "✓ All correctness tests passed!\n", "internode 3 true" + metrics + "; low_latency 0 false []"},
		"other programs' words":     {"[config] num_tokens=1000000, lr=0.1\nAllocating buffer size: 512 MB\n", ""},
		"epoch seconds":             {prefixed("[1767323045] ", node) + prefixed("[1767323046] ", node), "internode 3 true" + metrics + "; internode 3 true" + metrics},
		"a node is missing":         {marked + node, "internode 3 false" + metrics},
		"a silent step":             {marked, "internode 0 false []"},
		"low latency":               {"✓ All correctness tests passed!\n" + lowLatency, latency},
		"low latency dies":          {"Allocating buffer size: 2116.29 MB ...\n", "low_latency 0 false []"},
		"a pressure test":           {lowLatency + lowLatency, latency + "; " + latency},
		"records run together":      {strings.ReplaceAll(lowLatency, "\n", "") + "\n\n\n", latency},
		"an early release":          {strings.NewReplacer("16.00 + 8.00", "24.00", "22.00 + 12.00", "34.00").Replace(lowLatency), latency},
		"a rank stops short":        {lowLatency + strings.SplitAfter(rankRecords(2, 0), "\n")[0], "low_latency 3 false [combine_us:300 dispatch_us:205]"},
	} {
		t.Run(name, func(t *testing.T) {
			if job := read(t, c.log); brief(job) != c.want || len(job.Findings) > 0 {
				t.Errorf("got  %s, %s\nwant %s", brief(job), findings(job), c.want)
			}
		})
	}

	random := rand.New(rand.NewPCG(11, 12))
	for i := range 100 {
		label := func(n int) string { return []string{"", fmt.Sprint(n, ": ")}[i%2] }
		log := interleave(random, prefixed(label(0), internodeConfig), prefixed(label(8), internodeConfig)) +
			interleave(random, prefixed(label(0), tuning(70)), prefixed(label(8), tuning(50))) +
			interleave(random, prefixed(label(0), rankRecords(0, 200)), prefixed(label(1), rankRecords(1, 210)))
		if got := brief(read(t, log)); got != "internode 6 true"+metrics+"; "+latency {
			t.Fatalf("%s\ngave %s", log, got)
		}
	}
}
