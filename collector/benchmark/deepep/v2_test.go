package deepep_test

import (
	"fmt"
	"strings"
	"testing"

	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
)

func v2Config(domains, tokens int) string {
	return fmt.Sprintf("Config:\n > Ranks: %d x 8\n > Experts: 8/256\n > Tokens: %d (max: %d), hidden: 7168\n"+
		" > #SM: 12, #QPs: 9/9\nRunning all test cases:\n", domains, tokens-1, tokens)
}

func v2Mode(fp8 int) string {
	return fmt.Sprintf(" > Testing with do_handle_copy=1, use_fp8_dispatch=%d, num_bias=0 ...\n", fp8)
}

// v2Ranks returns the lines of 16 ranks for one mode. Rank 3 is the slowest, and the other kernels are far faster.
func v2Ranks(rdma int) (text string) {
	for _, kernel := range []string{"*dispatch", "-expanded dispatch", "@combine", "+reduced combine"} {
		for rank := range 16 {
			out, micros := rdma+1, 700.0+float64(rank%2)
			if rank == 3 {
				out = rdma
			} else if strings.Contains(kernel, " ") {
				out = 999
			}
			text += fmt.Sprintf("   %c EP: %3d/16 | %s: %d GB/s (SO), 260 GB/s (SU), %.3f us, 180000000 bytes | "+
				"copy: 5000 GB/s, 90.000 us\n", kernel[0], rank, kernel[1:], out, micros)
		}
	}
	return text
}

func v2Run(tokens, rdma int) string {
	return v2Config(2, tokens) + v2Config(2, tokens) + v2Mode(1) + v2Mode(1) + v2Ranks(rdma)
}

func TestV2Runs(t *testing.T) {
	const (
		figures = " [combine_nvl_GBps:260 combine_rdma_GBps:80 combine_us:700.5 " +
			"dispatch_fp8_nvl_GBps:260 dispatch_fp8_rdma_GBps:80 dispatch_us:700.5]"
		whole  = "v2 16 true" + figures
		marked = "fabricbench: nodes list=n[1-2]\nfabricbench: workload name=deepep\n" +
			"fabricbench: parameters test=v2\nfabricbench: step program=python3\n"
	)
	run := v2Run(4096, 80)
	var oneNode string
	for line := range strings.Lines(run) {
		if !strings.Contains(line, "EP:  1") {
			oneNode += line
		}
	}
	beforeCombine, _, _ := strings.Cut(v2Ranks(80), "   @")
	for name, c := range map[string]struct{ log, want string }{
		"one mode":               {run, whole},
		"labelled":               {marked + testutil.Prefixed("0: ", run), whole},
		"a node's block is late": {marked + v2Config(2, 4096) + v2Ranks(80) + v2Config(2, 4096), whole},
		"twice":                  {run + run, whole + "; " + whole},
		"later modes":            {run + v2Mode(0) + v2Ranks(10), whole},
		"a later mode hangs":     {run + v2Mode(0) + beforeCombine, "v2 16 false" + figures},
		"the ranks alone":        {v2Ranks(80) + v2Ranks(80), whole + "; " + whole},
		"lines run together":     {v2Config(2, 4096) + strings.ReplaceAll(v2Ranks(80), "\n", "") + "\n", whole},
		"a small batch":          {v2Run(128, 80), "v2_decode 16 true" + figures},
		"BF16":                   {v2Mode(0) + v2Ranks(80), strings.ReplaceAll(whole, "fp8", "bf16")},
		"it dies at its start":   {v2Config(2, 4096), "v2 0 false []"},
		"a silent step":          {marked, "v2 0 false []"},
		"some ranks' output":     {oneNode, "v2 10 true" + figures},
		"our job lacks ranks":    {marked + oneNode, "v2 10 false" + figures},
		"a trainer's words":      {"step 4 EP: 1/8 | loss: 2.5\n > Ranks: 2 x 8\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			job := testutil.Read(t, c.log)
			if testutil.Runs(job) != c.want || len(job.Findings) > 0 {
				t.Errorf("got  %s, %s\nwant %s", testutil.Runs(job), testutil.Findings(job), c.want)
			}
			if len(job.Runs) > 0 && job.Runs[0].Tool != "deepep" {
				t.Errorf("got the tool %s", job.Runs[0].Tool)
			}
		})
	}
}

func TestV2WithinOneDomainIsJudgedByNVLink(t *testing.T) {
	log := v2Config(1, 4096) + strings.NewReplacer(": 80 GB", ": 0 GB", ": 81 GB", ": 0 GB").Replace(v2Ranks(80))
	site := testutil.Standards(t, testutil.Nebius, "thresholds: [{benchmark: v2, combine_nvl_GBps: 250}]")
	job := testutil.JudgeAll(t, site, log)[0]
	testutil.WantPrefix(t, testutil.Outcome(job), "pass threshold 104%")
	if got := job.Runs[0].Judgement.Figure; got != "dispatch_fp8_nvl_GBps" {
		t.Errorf("got the main figure %s", got)
	}
}

func TestWhichLibraryRan(t *testing.T) {
	const (
		allocating = "Allocating buffer size: 2116.29 MB ...\n"
		checked    = "✓ All correctness tests passed!\n"
		nvshmem    = "NVSHMEM v3.4.5\n"
	)
	step := func(workload string) string {
		return "fabricbench: workload name=" + workload + "\nfabricbench: parameters test=internode\n" +
			"fabricbench: step program=python3\n"
	}
	internode := testutil.InternodeConfig + testutil.Tuning(50)
	for name, c := range map[string]struct{ log, want string }{
		"no evidence":             {internode, "uccl-ep"},
		"an error that both have": {internode + "DeepEP timeout check failed: rank = 1\n", "uccl-ep"},
		"NVSHMEM":                 {nvshmem + internode, "deepep"},
		"proxies after NVSHMEM":   {nvshmem + "Registered proxies for device 0\n" + internode, "uccl-ep"},
		"DeepEP's first line":     {allocating + testutil.LowLatency, "deepep"},
		"UCCL-EP's check as well": {allocating + checked + testutil.LowLatency, "uccl-ep"},
		"one after the other":     {allocating + testutil.LowLatency + checked + testutil.LowLatency, "deepep uccl-ep"},
		"our job of DeepEP":       {step("deepep") + internode, "deepep"},
		"our job of UCCL-EP":      {nvshmem + step("uccl-ep") + internode, "uccl-ep"},
	} {
		var tools []string
		for _, run := range testutil.Read(t, c.log).Runs {
			tools = append(tools, run.Tool)
		}
		if got := strings.Join(tools, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestDeepEPsVerdicts(t *testing.T) {
	h200 := testutil.Nebius
	h200.GPU = "H200"
	const nvshmem = "NVSHMEM v3.4.5\n"
	small := strings.ReplaceAll(v2Ranks(9), "180000000", "6000000")
	for name, c := range map[string]struct{ config, log, want string }{
		"the published batch":      {"", v2Run(8192, 88), "pass published"},
		"below it":                 {"", v2Run(8192, 60), "slow published 67%"},
		"the usual batch":          {"", v2Run(4096, 80), "pass ceiling 80%"},
		"one slow rank":            {"", strings.Replace(v2Run(4096, 80), ": 80 GB", ": 9 GB", 1), "slow ceiling 9%"},
		"a slow combine":           {"", strings.Replace(v2Run(4096, 80), "e: 80 GB", "e: 9 GB", 1), "slow ceiling 9%"},
		"a small batch, not named": {"", small, "unjudged"},
		"UCCL-EP's figure":         {"", testutil.InternodeRun(2, 50, 50), "slow published"},
		"is not for DeepEP":        {"", nvshmem + testutil.InternodeRun(2, 50, 50), "pass ceiling"},
		"a threshold": {
			"thresholds: [{benchmark: v2_decode, dispatch_us: 350}]", v2Run(128, 9), "slow threshold 50%",
		},
		"a threshold for the other tool": {
			"thresholds: [{benchmark: internode, tool: uccl-ep, combine_rdma_GBps: 99}]",
			nvshmem + testutil.InternodeRun(2, 50, 50), "pass ceiling",
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := testutil.JudgeAll(t, testutil.Standards(t, h200, c.config), c.log)[0]
			testutil.WantPrefix(t, testutil.Outcome(job), c.want)
		})
	}
}

func TestV2ComparesWithTheOtherLibraries(t *testing.T) {
	for _, c := range []struct{ other, v2, want string }{
		{testutil.InternodeRun(2, 40, 40), v2Run(4096, 80), "FP8 dispatch: B is 2.0 times as fast as A"},
		{testutil.InternodeRun(2, 40, 40), v2Run(8192, 80), "not judged: the runs differ in test"},
		{testutil.PplxRun(16, 1401, 1401), v2Run(128, 9), "dispatch, 128 tokens: B is 2.0 times as fast as A"},
		{testutil.LowLatencyRun(128, 350, 350), v2Run(128, 9), "combine, 128 tokens: B is 2.0 times slower than A"},
	} {
		jobs := testutil.JudgeAll(t, testutil.Standards(t, testutil.Nebius, ""), c.other, c.v2)
		side := func(job result.Job) report.Side { return report.Side{Name: job.Log, Jobs: []result.Job{job}} }
		var page strings.Builder
		_, err := (&report.Report{Format: report.HTML}).Compare(&page, side(jobs[0]), side(jobs[1]), 5)
		testutil.Must(t, err)
		testutil.WantAll(t, page.String(), c.want, "<svg")
	}
}
