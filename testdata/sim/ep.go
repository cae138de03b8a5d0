package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// need ends the program as Python would for a variable that the benchmark reads.
func need(variables ...string) {
	for _, name := range variables {
		if os.Getenv(name) == "" {
			log.Fatalf("KeyError: '%s'", name)
		}
	}
}

// crashInChild is the crash of a rank that the program has started, as torch.multiprocessing does.
func crashInChild() {
	if os.Getenv("SIM_CHILD") != "" {
		log.Print("Fatal Python error: Segmentation fault")
		crash()
	}
	child := exec.Command(os.Args[0], os.Args[1:]...)
	child.Env, child.Stderr = append(os.Environ(), "SIM_CHILD=1"), os.Stderr
	log.Fatalf("torch.multiprocessing.spawn.ProcessExitedException: process 0 terminated with %v", child.Run())
}

// pplxKernels is `python3 -m tests.bench_all_to_all`, of which there is one on each node.
func pplxKernels(here step) {
	dpSize := flag.Int("dp-size", 1, "ranks that share a batch")
	flag.String("in-dtype", "", "has no effect")
	flag.String("out-dtype", "", "has no effect")
	check(flag.CommandLine.Parse(os.Args[3:]))
	need("MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", "WORLD_LOCAL_SIZE", "NODE_RANK")
	if here.faultyNode("SIM_CRASH") == here.host {
		crashInChild()
	}
	if number("NODE_RANK") != 0 {
		return
	}

	ranks := number("WORLD_SIZE")
	markSimulated("bench_all_to_all")
	fmt.Printf("EP=%d DP=%d\nE\tE/tok\ttok\tdim", ranks, ranks / *dpSize)
	for _, column := range []string{"Dispatch", "Combine", "Torch", "NVSHMEM"} {
		fmt.Printf("\t%s_lat\t%[1]s_bw\t%[1]s_bytes", column)
	}
	fmt.Println()
	for _, model := range []struct{ experts, topk, hidden int }{{64, 6, 2048}, {256, 8, 7168}} {
		for _, tokens := range []int{1, 4, 8, 16, 32, 64, 128} {
			if model.experts < ranks {
				continue
			}
			fmt.Printf("%d\t%d\t%d\t%d", model.experts, model.topk, tokens, model.hidden)
			scaled := model.hidden + 4*model.hidden/128
			dense := model.experts * tokens * scaled
			routed := tokens * model.topk
			for _, bytes := range []int{routed * scaled, routed * model.hidden * 2, dense, dense} {
				micros := 50 + float64(bytes)/(25e3*here.speed())
				fmt.Printf("\t%4.1fμs ± %4.1fμs\t%.3fGB/s\t%d", micros, micros/50, float64(bytes)/micros/1e3, bytes)
			}
			fmt.Println()
		}
	}
	fmt.Println("Saved to /pplx-kernels/data/simulated_all_to_all.tsv")
}

// batch is the shape of the tokens in a test of DeepEP or UCCL-EP.
type batch struct{ tokens, hidden, topk, experts int }

func (b *batch) defineFlags() {
	flag.IntVar(&b.tokens, "num-tokens", 0, "tokens")
	flag.IntVar(&b.hidden, "hidden", 0, "size of a token")
	flag.IntVar(&b.topk, "num-topk", 0, "experts of a token")
	flag.IntVar(&b.experts, "num-experts", 0, "experts")
}

// scriptTest returns the NAME of the script test_NAME.py that Python was given.
func scriptTest() string {
	return strings.TrimSuffix(strings.TrimPrefix(filepath.Base(os.Args[1]), "test_"), ".py")
}

// ucclEP is `python3 bench/test_NAME.py`, of which there is one for each GPU.
func ucclEP(here step) {
	test := scriptTest()
	var b batch
	b.defineFlags()
	flag.Bool("test-ll-compatibility", false, "has no effect")
	check(flag.CommandLine.Parse(os.Args[2:]))
	need("MASTER_ADDR", "MASTER_PORT", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
	rank, ranks := number("RANK"), number("WORLD_SIZE")
	if b.experts%ranks != 0 {
		log.Fatal("AssertionError")
	}
	if rank == 0 {
		markSimulated("test_" + test)
	}

	if test == "low_latency" {
		fmt.Println("✓ All correctness tests passed!")
		b.printLowLatency(rank, here.speed())
	} else if number("LOCAL_RANK") == 0 {
		b.printTuning(test, ranks, here.speed())
	}
}

// printLowLatency prints one rank's records of the low-latency test.
func (b batch) printLowLatency(rank int, speed float64) {
	dispatch, combine := 230/speed, 300/speed
	sent := float64(b.tokens*b.topk*(b.hidden+b.hidden/128*4+16)) / 1e3
	combined := float64(b.tokens*b.topk*b.hidden*2) / 1e3
	both := dispatch + combine
	fmt.Printf("[rank %d] Dispatch + combine bandwidth: %.2f GB/s, avg_t=%.2f us, min_t=%.2f us, max_t=%.2f us\n",
		rank, (sent+combined)/both, both, both*0.9, both*1.1)
	fmt.Printf("[rank %d] Dispatch bandwidth: %.2f GB/s, avg_t=%.2f us | "+
		"Combine bandwidth: %.2f GB/s, avg_t=%.2f us\n",
		rank, sent/dispatch, dispatch, combined/combine, combine)
	fmt.Printf("[rank %d] Dispatch send/recv time: 16.00 + 8.00 us | "+
		"Combine send/recv time: 22.00 + 13.00 us\n", rank)
}

// printTuning prints one node's lines of the intranode or the internode test.
func (b batch) printTuning(test string, ranks int, speed float64) {
	groups, best := "", fmt.Sprintf("NVL chunk 6, %.2f GB/s (NVL), t: 500.00 us", 320*speed)
	if test == "internode" {
		groups = fmt.Sprintf("num_topk_groups=%d, ", min(ranks/8, 4))
		best = fmt.Sprintf("NVL chunk 16, RDMA chunk 20, transmit: 1200.00 us, notify: 45.00 us, "+
			"BW: %.2f GB/s (RDMA), %.2f GB/s (NVL)", 50*speed, 165*speed)
	}
	fmt.Printf("[config] num_tokens=%d, hidden=%d, %snum_topk=%d\n[layout] Kernel performance: 0.041 ms\n\n",
		b.tokens, b.hidden, groups, b.topk)
	for _, phase := range []string{"dispatch (FP8)", "dispatch (BF16)", "combine"} {
		fmt.Printf("[tuning] Best %s: SMs 24, %s\n\n", phase, best)
	}
}
