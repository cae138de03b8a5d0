package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// placedGPU is a row and a column of nvbandwidth's matrices.
type placedGPU struct {
	host  string
	index int
}

// nvbandwidth plays that program: on one node, or across them if it is asked for such a test. Only rank 0 then prints.
func nvbandwidth(here step) {
	tests := os.Args[slices.Index(os.Args, "-t")+1:]
	isAcrossNodes := slices.ContainsFunc(tests, func(test string) bool { return strings.HasPrefix(test, "multinode_") })
	hosts, perHost := []string{here.host}, gpuCount()
	if isAcrossNodes {
		if here.rank > 0 {
			return
		}
		hosts, perHost = here.hosts, here.tasks/len(here.hosts)
	}
	markSimulated("nvbandwidth")
	fmt.Print("nvbandwidth Version: v0.10.0\nBuilt from Git version: v0.10\n\nDriver Version: 580.95.05\n\n")
	if !isAcrossNodes {
		fmt.Println(here.host)
	}
	var gpus []placedGPU
	for _, host := range hosts {
		for index := range perHost {
			prefix := "Device"
			if isAcrossNodes {
				prefix = fmt.Sprintf("Process %d (%s): device", len(gpus), host)
			}
			fmt.Printf("%s %d: %s (00000000:%02x:00)\n", prefix, index, simulatedGPU, 0x18+0x10*index)
			gpus = append(gpus, placedGPU{host, index})
		}
	}
	fmt.Println()
	for _, test := range tests {
		copyTest(test, gpus)
	}
	fmt.Print("NOTE: The reported results may not reflect the full capabilities of the platform.\n\n")
}

// copyTest prints one of nvbandwidth's tests.
func copyTest(test string, gpus []placedGPU) {
	isOfPairs := strings.Contains(test, "device_to_device")
	isWaived := slices.Contains(expand(os.Getenv("SIM_SKIP")), gpus[0].host) || len(gpus) == 1
	if isOfPairs && isWaived {
		fmt.Printf("Waived %s: no accessible peers\n", test)
		return
	}
	fmt.Printf("Running %s.\n", test)
	switch {
	case faultyGPU("SIM_WRONG", gpus[0].host) >= 0:
		fmt.Println(" Invalid value when checking the pattern at 0x7f0000200000\n Current offset : 4096")
		os.Exit(1)
	case faultyGPU("SIM_CRASH", gpus[0].host) >= 0:
		fmt.Fprintln(os.Stderr, "[CUDA_ERROR_LAUNCH_FAILED] unspecified launch failure in expression copy()")
		os.Exit(1)
	case !isOfPairs:
		printMatrix(test, "CPU(row) -> GPU(column)", 55, []placedGPU{{}}, gpus)
	case strings.Contains(test, "bidirectional"):
		printMatrix(test+"_read1", "GPU(row) <-> GPU(column) Read1", 370, gpus, gpus)
		printMatrix(test+"_read2", "GPU(row) <-> GPU(column) Read2", 370, gpus, gpus)
		printMatrix(test+"_total", "GPU(row) <-> GPU(column) Total", 740, gpus, gpus)
	default:
		printMatrix(test, "GPU(row) -> GPU(column)", 375, gpus, gpus)
	}
}

func printMatrix(name, title string, healthy float64, rows, columns []placedGPU) {
	isSlow := func(gpu placedGPU) bool { return gpu.host != "" && faultyGPU("SIM_SLOW", gpu.host) == gpu.index }
	fmt.Printf("memcpy CE %s bandwidth (GB/s)\n  ", title)
	for column := range columns {
		fmt.Printf("%10d", column)
	}
	sum := 0.0
	for n, row := range rows {
		fmt.Printf("\n%2d", n)
		for _, column := range columns {
			if row == column {
				fmt.Printf("%10s", "N/A")
				continue
			}
			value := healthy * jitter(name, row, column)
			if isSlow(row) || isSlow(column) {
				value /= 2
			}
			sum += value
			fmt.Printf("%10.2f", value)
		}
	}
	fmt.Printf("\n\nSUM %s %.2f\nCOEFFICIENT_OF_VARIATION %[1]s 0.00\n\n", name, sum)
}
