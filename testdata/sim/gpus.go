package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
)

const simulatedGPU = "NVIDIA H100 80GB HBM3"

// gpuCount is how many GPUs a node has for the programs that test each.
func gpuCount() int { return cmp.Or(number("SIM_GPUS"), number("SLURM_GPUS_ON_NODE"), 8) }

// faultyGPU returns the GPU of a host that has the fault of a variable, or -1.
func faultyGPU(variable, host string) int {
	isElsewhere := os.Getenv("SIM_NETWORK") != "" || os.Getenv("SIM_RAIL") != ""
	if isElsewhere && os.Getenv("SIM_GPU") == "" || !slices.Contains(expand(os.Getenv(variable)), host) {
		return -1
	}
	if os.Getenv("SIM_GPU") == "" {
		return min(3, gpuCount()-1)
	}
	return number("SIM_GPU")
}

// jitter returns a factor within half a percent of 1, which is always the same for the same facts.
func jitter(facts ...any) float64 {
	return 0.995 + float64(sha256.Sum256(fmt.Append(nil, facts...))[0])/25500
}

// listGPUs prints what `nvidia-smi -L` does.
func listGPUs(host string) {
	for gpu := range gpuCount() {
		id := sha256.Sum256(fmt.Append(nil, host, gpu))
		fmt.Printf("GPU %d: %s (UUID: GPU-%x-%x-%x-%x-%x)\n",
			gpu, simulatedGPU, id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
	}
}

// valueAfter returns the argument that follows an option, or "".
func valueAfter(option string) string {
	if at := slices.Index(os.Args, option); at > 0 && at+1 < len(os.Args) {
		return os.Args[at+1]
	}
	return ""
}
