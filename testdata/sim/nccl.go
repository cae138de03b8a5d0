package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"fabricbench/collector/units"
)

// test is one run of a collective.
type test struct {
	step
	program, collective, datatype, op       string
	minBytes, maxBytes, factor              int
	gpus, iters, warmup, check, outOfBounds int
	average                                 int
}

func newTest(program string, here step) *test {
	t := &test{step: here, program: program, collective: strings.TrimSuffix(program, "_perf")}
	t.minBytes, t.maxBytes = 32*units.MiB, 32*units.MiB
	flag.Func("b", "first size", sizeFlag(&t.minBytes))
	flag.Func("e", "last size", sizeFlag(&t.maxBytes))
	flag.IntVar(&t.factor, "f", 2, "factor between sizes")
	flag.IntVar(&t.gpus, "g", 1, "GPUs of each task")
	flag.IntVar(&t.iters, "n", 20, "iterations")
	flag.IntVar(&t.warmup, "w", 5, "warm-up iterations")
	flag.IntVar(&t.check, "c", 1, "checked iterations")
	flag.IntVar(&t.average, "a", 1, "whose time counts: 1 is the mean, 3 the slowest rank")
	flag.StringVar(&t.datatype, "d", "float", "data type")
	flag.StringVar(&t.op, "o", "sum", "reduction")
	flag.Parse()
	if !strings.Contains(t.collective, "reduce") {
		t.op = "none"
	}
	return t
}

func sizeFlag(into *int) func(string) error {
	return func(text string) error {
		size, err := units.ParseSize(text)
		*into = int(size)
		return err
	}
}

func (t *test) print(onlyHalf bool) {
	t.printHeader()
	var sizes []int
	for size := max(1, t.minBytes); size <= t.maxBytes; size *= max(2, t.factor) {
		sizes = append(sizes, size)
	}
	pause, _ := time.ParseDuration(os.Getenv("SIM_PAUSE"))
	noise := rand.New(rand.NewPCG(1, uint64(t.tasks)))
	var sum float64
	for i, size := range sizes {
		if onlyHalf && i == len(sizes)/2 {
			return
		}
		time.Sleep(pause)
		row := fmt.Sprintf("%12d  %12d  %8s  %6s  %6d", size, size/4, t.datatype, t.op, -1)
		for _, inPlace := range []bool{false, true} {
			micros := t.microseconds(size) * (1 + noise.Float64()/100)
			algBW := float64(size) / micros / 1e3
			sum += algBW * t.busFactor()
			row += fmt.Sprintf("  %7.*f  %6.2f  %6.2f  %6s",
				decimals(micros), micros, algBW, algBW*t.busFactor(), t.wrong(size, inPlace))
		}
		fmt.Println(row)
	}
	outcome := "OK"
	if t.outOfBounds > 0 {
		outcome = "FAILED"
	}
	fmt.Printf("# Out of bounds values : %d %s\n# Avg bus bandwidth    : %.6g \n#\n",
		t.outOfBounds, outcome, sum/float64(2*len(sizes)))
	fmt.Printf("# Collective test concluded: %s\n\n", t.program)
}

func (t *test) printHeader() {
	markSimulated(t.program)
	fmt.Printf("# Collective test starting: %s\n", t.program)
	fmt.Printf("# nThread 1 nGpus %d minBytes %d maxBytes %d step: %d(factor) "+
		"warmup iters: %d iters: %d agg iters: 1 validation: %d graph: 0\n",
		t.gpus, t.minBytes, t.maxBytes, t.factor, t.warmup, t.iters, t.check)
	fmt.Print("#\n# Using devices\n")
	if overSockets() {
		for i, host := range t.hosts {
			fmt.Printf("%s:%d:%[2]d [0] NCCL INFO Using network Socket\n", host, 7000+i)
		}
	}
	perHost, model := max(1, t.tasks/len(t.hosts))*t.gpus, "H100"
	if inRack() {
		model = "GB200"
	}
	for rank := range t.tasks * t.gpus {
		fmt.Printf("#  Rank %2d Group  0 Pid %6d on %10s device %2d [0000:%02x:00] Simulated %s\n",
			rank, 7000+rank/t.gpus, t.hosts[rank/perHost%len(t.hosts)], rank%perHost, 0x10*(1+rank%perHost), model)
	}
	const columns = "# %10s  %12s  %8s  %6s  %6s%s%[6]s\n"
	const placement = "  %7s  %6s  %6s  %6s"
	fmt.Printf("#\n#%74s%31s\n", "out-of-place", "in-place")
	fmt.Printf(columns, "size", "count", "type", "redop", "root",
		fmt.Sprintf(placement, "time", "algbw", "busbw", "#wrong"))
	fmt.Printf(columns, "(B)", "(elements)", "", "", "", fmt.Sprintf(placement, "(us)", "(GB/s)", "(GB/s)", ""))
}

// failWithoutIMEX ends as nccl-tests does when a node cannot share its memory with its domain.
func (t *test) failWithoutIMEX(host string) {
	markSimulated(t.program)
	fmt.Printf("%s:7000:7000 [0] mnnvl.cc:74 NCCL WARN MNNVL (cliqueSize %d) is available but not working on "+
		"this system. Check the IMEX configuration (nvidia-imex-ctl -N).\n", host, t.tasks*t.gpus)
	os.Exit(3)
}

func inRack() bool { return os.Getenv("SIM_RACK") != "" }

func overSockets() bool { return os.Getenv("NCCL_NET") == "Socket" || os.Getenv("SIM_SOCKETS") != "" }

func (t *test) busFactor() float64 {
	ranks := float64(t.tasks * t.gpus)
	switch t.collective {
	case "all_reduce":
		return 2 * (ranks - 1) / ranks
	case "broadcast", "reduce", "sendrecv":
		return 1
	}
	return (ranks - 1) / ranks
}

// microseconds is a fixed latency plus the time at a fixed bus bandwidth.
func (t *test) microseconds(size int) float64 {
	busGBps, nodes, algorithm := 360.0, float64(len(t.hosts)), strings.ToLower(os.Getenv("NCCL_ALGO"))
	switch {
	case t.overNVLink() && t.collective == "all_reduce" && algorithm != "ring":
		busGBps = 840
	case t.overNVLink() || nodes == 1 && inRack():
		busGBps = 680
	case nodes > 1 && overSockets():
		busGBps = 9
	case os.Getenv("NCCL_TESTS_SPLIT_MASK") != "" || os.Getenv("FABRICBENCH_RAIL") != "":
		busGBps = 48
	case inRack() && t.collective == "all_reduce" && nodes == 2 && algorithm != "ring":
		busGBps = 330
	case inRack() && t.collective != "alltoall":
		busGBps = 192
	case t.collective == "all_reduce" && nodes <= 2 && algorithm != "ring":
		busGBps = 470
	case algorithm == "tree":
		busGBps = 220 + 400/nodes
	case t.collective == "alltoall" && nodes > 1:
		busGBps = 45 * nodes / (nodes - 1)
	}
	busGBps *= t.routedSpeed()
	return 30 + float64(size)*t.busFactor()/busGBps/1e3
}

// routedSpeed is what NCCL makes of one slow NIC, which SIM_RAIL asks for. It lays its rings round that NIC and loses
// little. Split by rail it cannot, but the mean of the rails hides most of the loss.
func (t *test) routedSpeed() float64 {
	const slowestRank = 3
	speed, gpus := t.speed(), float64(max(1, t.tasks/len(t.hosts))*t.gpus)
	switch {
	case os.Getenv("SIM_RAIL") == "" || t.faultyNode("SIM_SLOW") == "" || gpus == 1:
		return speed
	case os.Getenv("NCCL_TESTS_SPLIT_MASK") == "":
		return 0.94
	case t.average == slowestRank:
		return speed
	}
	return gpus / (gpus - 1 + 1/speed)
}

func (t *test) wrong(size int, inPlace bool) string {
	switch {
	case t.check == 0 || inPlace && (t.collective == "alltoall" || t.collective == "sendrecv"):
		return "N/A"
	case t.faultyNode("SIM_WRONG") != "" && size > t.maxBytes/4:
		t.outOfBounds++
		return "128"
	}
	return "0"
}

func decimals(micros float64) int {
	switch {
	case micros >= 1e5:
		return 0
	case micros >= 1e4:
		return 1
	}
	return 2
}
