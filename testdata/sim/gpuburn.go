package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// gpuBurn plays gpu_burn, without taking the time that it is given. Like the real one it exits 0 after FAULTY, ends its
// progress lines in carriage returns, shows a first rate that is far too low, and calls a hung worker OK.
func gpuBurn(here step) {
	markSimulated("gpu_burn")
	listGPUs(here.host)
	gflops, mode := 51_000.0, "FLOATS"
	if slices.Contains(os.Args, "-d") {
		gflops, mode = 55_000, "DOUBLES"
	} else if slices.Contains(os.Args, "-tc") {
		gflops, mode = 350_000, "FLOATS, using Tensor Cores"
	}
	burning := fmt.Sprintf("Using compare file: compare.fatbin\nBurning for %s seconds.\n", os.Args[len(os.Args)-1])
	fmt.Print(burning)

	slow, wrong := faultyGPU("SIM_SLOW", here.host), faultyGPU("SIM_WRONG", here.host)
	dead, hung := faultyGPU("SIM_CRASH", here.host), faultyGPU("SIM_HANG", here.host)
	pause, _ := time.ParseDuration(os.Getenv("SIM_PAUSE"))
	const reports, perSummary, perReport = 40, 4, 268
	for report := 1; report <= reports; report++ {
		time.Sleep(pause)
		var rates, errors, temperatures []string
		for gpu := range gpuCount() {
			done, note := report, "0 "
			switch late := report > reports/2; {
			case late && gpu == hung:
				done = reports / 2
			case late && gpu == dead:
				note = "-1  (DIED!)"
			case late && gpu == wrong && report < reports-perSummary: // the last lines show nothing of it
				note = fmt.Sprintf("%d  (WARNING!)", 7*((report-1)%perSummary+1))
			}
			products, rate := done*perReport, gflops*jitter(here.host, gpu, done)
			if gpu == slow {
				rate /= 2
			}
			if report == 1 {
				rate /= 10
			}
			if strings.Contains(note, "DIED") {
				products = -1
			}
			rates = append(rates, fmt.Sprintf("%d (%.0f Gflop/s) ", products, rate))
			errors, temperatures = append(errors, note), append(temperatures, fmt.Sprintf("%d C ", 35+report))
		}
		fmt.Printf("\r%.1f%%  proc'd: %s  errors: %s  temps: %s", 100*float64(report)/reports,
			strings.Join(rates, "- "), strings.Join(errors, "- "), strings.Join(temperatures, "- "))
		if report%perSummary == 0 && report < reports {
			fmt.Printf("\n\tSummary at:   %s\n\n", time.Now().Format(time.UnixDate))
		}
	}
	fmt.Print("\nKilling processes with SIGTERM (soft kill)\n")
	for gpu := range gpuCount() {
		fmt.Printf("%sInitialized device %d with 81079 MB of memory (80484 MB available, using 72435 MB of it), "+
			"using %s\nFreed memory for dev %[2]d\n", burning, gpu, mode)
	}
	fmt.Printf("done\n\nTested %d GPUs:\n", gpuCount())
	for gpu := range gpuCount() {
		fmt.Printf("\tGPU %d: %s\n", gpu, map[bool]string{true: "FAULTY", false: "OK"}[gpu == wrong || gpu == dead])
	}
}
