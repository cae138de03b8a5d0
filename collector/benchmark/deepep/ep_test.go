package deepep_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/result"
)

func TestEveryWordingOfABestLine(t *testing.T) {
	type values = map[string]float64
	for line, want := range map[string]values{
		"NVL chunk 8, 300.50 GB/s (NVL)":               {},
		"NVL chunk 8: 300.50 GB/s (NVL), t: 499.50 us": {"transmit_us": 499.5},
		"NVL chunk 8, RDMA chunk 4: 60.25 GB/s (RDMA), 300.50 GB/s (NVL)": {"rdma_chunk": 4,
			"rdma_GBps": 60.25},
		"NVL chunk 8, RDMA chunk 4, transmit: 751.00 us, notify: 81.00 us, BW: 60.25 GB/s (RDMA), 300.50 GB/s (NVL)": {
			"rdma_chunk": 4, "rdma_GBps": 60.25, "notify_us": 81, "transmit_us": 751,
		},
		"NVL chunk 8, RDMA chunk 4: 81 + 751 us, 60.25 GB/s (RDMA), 300.50 GB/s (NVL)": {
			"rdma_chunk": 4, "rdma_GBps": 60.25, "notify_us": 81, "transmit_us": 751,
		},
	} {
		want["sms"], want["nvl_chunk"], want["nvl_GBps"] = 24, 8, 300.5
		if diff := cmp.Diff([]result.Record{{Line: 1, Source: "3", Phase: "combine", Values: want}},
			testutil.OnlyRun(t, " 3: [tuning] Best combine: SMs 24, "+line+"\n").Records); diff != "" {
			t.Error(line, diff)
		}
	}
}

func TestExpertParallelRuns(t *testing.T) {
	const (
		table   = "all_to_all 2 true [combine_us:1200 dispatch_us:900.5]"
		metrics = " [combine_nvl_GBps:200 combine_rdma_GBps:52 dispatch_bf16_nvl_GBps:200 dispatch_bf16_rdma_GBps:51 " +
			"dispatch_fp8_nvl_GBps:200 dispatch_fp8_rdma_GBps:50]"
		latency = "low_latency 2 true [combine_us:300 dispatch_us:205]"
		marked  = "fabricbench: nodes list=n[1-2]\nfabricbench: workload name=uccl-ep\n" +
			"fabricbench: parameters test=internode\nfabricbench: step program=python3\n"
	)
	node, faster := testutil.InternodeConfig+testutil.Tuning(50), testutil.InternodeConfig+testutil.Tuning(70)
	first, _, _ := strings.Cut(testutil.PplxRows, "\n")
	for name, c := range map[string]struct{ log, want string }{
		"pplx twice":      {testutil.PPLX + testutil.PPLX, table + "; " + table},
		"pplx's own file": {testutil.PplxHead + testutil.PplxRows, table},
		"pplx stops short": {
			testutil.PplxHead + first + "\n", "all_to_all 1 false [combine_us:20 dispatch_us:9.5]",
		},
		"pplx skips every shape": {strings.Replace(testutil.PPLX, testutil.PplxRows, "", 1), "all_to_all 0 true []"},
		"pplx with a new column": {
			strings.NewReplacer("\tdim", "\tdim\tdtype", "\t2048", "\t2048\tfp8", "\t7168",
				"\t7168\tfp8").Replace(testutil.PPLX), table,
		},
		"pplx in Latin-1":   {strings.NewReplacer("μ", "\xb5", "±", "\xb1").Replace(testutil.PPLX), table},
		"a trainer's sizes": {"parallelism: EP=8 DP=4\n", ""},
		"one node":          {node, "internode 3 true" + metrics},
		"a test twice":      {node + node, "internode 3 true" + metrics + "; internode 3 true" + metrics},
		"labelled nodes appended": {
			testutil.Prefixed("[pod/a/x] ", faster) + testutil.Prefixed("[pod/b/x] ", node),
			"internode 6 true" + metrics,
		},
		"a labelled test twice": {
			testutil.Prefixed("0: ", node+node), "internode 3 true" + metrics + "; internode 3 true" + metrics,
		},
		"only the best, twice": {
			testutil.Tuning(50) + testutil.Tuning(50), "internode 3 true" + metrics + "; internode 3 true" + metrics,
		},
		"intranode dies": {
			testutil.IntranodeConfig + node, "intranode 0 false []; internode 3 true" + metrics,
		},
		"a dead run, then the same": {
			testutil.InternodeConfig + "Traceback (most recent call last):\n" + node,
			"internode 0 false []; internode 3 true" + metrics,
		},
		"a node stops short": {
			testutil.InternodeConfig + testutil.InternodeConfig +
				strings.Split(testutil.Tuning(70), "[tuning] Best combine")[0] + testutil.Tuning(50),
			"internode 5 false" + metrics,
		},
		"the next test dies": {
			node + "✓ All correctness tests passed!\n", "internode 3 true" + metrics + "; low_latency 0 false []",
		},
		"other programs' words": {"[config] num_tokens=1000000, lr=0.1\nAllocating buffer size: 512 MB\n", ""},
		"epoch seconds": {
			testutil.Prefixed("[1767323045] ", node) + testutil.Prefixed("[1767323046] ", node),
			"internode 3 true" + metrics + "; internode 3 true" + metrics,
		},
		"a node is missing":    {marked + node, "internode 3 false" + metrics},
		"a silent step":        {marked, "internode 0 false []"},
		"low latency":          {"✓ All correctness tests passed!\n" + testutil.LowLatency, latency},
		"low latency dies":     {"Allocating buffer size: 2116.29 MB ...\n", "low_latency 0 false []"},
		"a pressure test":      {testutil.LowLatency + testutil.LowLatency, latency + "; " + latency},
		"records run together": {strings.ReplaceAll(testutil.LowLatency, "\n", "") + "\n\n\n", latency},
		"an early release": {
			strings.NewReplacer("16.00 + 8.00", "24.00", "22.00 + 12.00", "34.00").Replace(testutil.LowLatency),
			latency,
		},
		"a rank stops short": {
			testutil.LowLatency + strings.SplitAfter(testutil.RankRecords(2, 0), "\n")[0],
			"low_latency 3 false [combine_us:300 dispatch_us:205]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if job := testutil.Read(t, c.log); testutil.Runs(job) != c.want || len(job.Findings) > 0 {
				t.Errorf("got  %s, %s\nwant %s", testutil.Runs(job), testutil.Findings(job), c.want)
			}
		})
	}

	random := rand.New(rand.NewPCG(11, 12))
	for i := range 100 {
		label := func(n int) string { return []string{"", fmt.Sprint(n, ": ")}[i%2] }
		log := testutil.Interleave(random, testutil.Prefixed(label(0), testutil.InternodeConfig),
			testutil.Prefixed(label(8), testutil.InternodeConfig)) +
			testutil.Interleave(random, testutil.Prefixed(label(0), testutil.Tuning(70)),
				testutil.Prefixed(label(8), testutil.Tuning(50))) +
			testutil.Interleave(random, testutil.Prefixed(label(0), testutil.RankRecords(0, 200)),
				testutil.Prefixed(label(1), testutil.RankRecords(1, 210)))
		if got := testutil.Runs(testutil.Read(t, log)); got != "internode 6 true"+metrics+"; "+latency {
			t.Fatalf("%s\ngave %s", log, got)
		}
	}
}
