package main

import (
	"flag"
	"fmt"
	"log"
	"os"
)

// deepEP is `python3 tests/FOLDER/test_NAME.py`, of which there is one on each node.
func deepEP(here step) {
	test := scriptTest()
	var b batch
	b.defineFlags()
	perNode := flag.Int("num-processes", 8, "GPUs of each node")
	switch test {
	case "ep":
		flag.Int("num-sms", 0, "has no effect")
		flag.Bool("test-first-only", false, "has no effect")
	case "low_latency":
		flag.Bool("allow-mnnvl", false, "has no effect")
	}
	check(flag.CommandLine.Parse(os.Args[2:]))
	need("MASTER_ADDR", "MASTER_PORT", "RANK", "WORLD_SIZE")
	node, nodes := number("RANK"), number("WORLD_SIZE")
	ranks := nodes * *perNode
	if b.experts%ranks != 0 {
		log.Fatal("AssertionError")
	}
	if here.faultyNode("SIM_CRASH") == here.host {
		crashInChild()
	}
	if node == 0 {
		markSimulated("test_" + test)
	}

	switch test {
	case "ep":
		b.printV2(node, nodes, *perNode, here.speed())
	case "low_latency":
		fmt.Println("Allocating buffer size: 2116.29 MB ...")
		for local := range *perNode {
			b.printLowLatency(node**perNode+local, here.speed())
		}
	default:
		b.printTuning(test, ranks, here.speed())
	}
}

// printV2 prints one node's lines for the first mode of V2's test.
func (b batch) printV2(node, nodes, perNode int, speed float64) {
	fmt.Printf("Config:\n > Ranks: %d x %d\n > Experts: %d/%d\n", nodes, perNode, b.topk, b.experts)
	fmt.Printf(" > Tokens: %d (max: %d), hidden: %d\n > #SM: 12, #QPs: 12/12\n",
		max(1, b.tokens-node*perNode), b.tokens, b.hidden)
	fmt.Println("Running all test cases:")
	fmt.Println(" > Testing with do_handle_copy=1, expert_alignment=128, use_fp8_dispatch=1, num_bias=0 ...")

	fp8, bf16 := b.hidden+b.hidden/128*4, 2*b.hidden
	for _, kernel := range []struct {
		sign, name, after string
		tokenBytes        int
	}{
		{"*", "dispatch", "copy", fp8}, {"-", "expanded dispatch", "copy", fp8}, {"#", "cached dispatch", "copy", fp8},
		{"@", "combine", "reduce", bf16}, {"+", "reduced combine", "reduce", bf16},
	} {
		// A token goes once to each node that has one of its experts, and there to three in four of their ranks.
		upBytes := float64(b.tokens*kernel.tokenBytes*min(b.topk, nodes*perNode)) * 0.75
		outBytes, micros := 0.0, 40+upBytes/(340e3*speed)
		if nodes > 1 {
			outBytes = float64(b.tokens * kernel.tokenBytes * min(b.topk, nodes))
			micros = 100 + outBytes/(44e3*float64(nodes)/float64(nodes-1)*speed)
		}
		for local := range perNode {
			fmt.Printf("   %s EP: %3d/%d | %s: %.0f GB/s (SO), %.0f GB/s (SU), %.3f us, %.0f bytes | "+
				"%s: 2500 GB/s, %.3f us\n",
				kernel.sign, node*perNode+local, nodes*perNode, kernel.name,
				outBytes/micros/1e3, upBytes/micros/1e3, micros, upBytes, kernel.after, 2*upBytes/2500e3)
		}
	}
}
