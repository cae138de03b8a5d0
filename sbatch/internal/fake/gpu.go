package fake

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
)

// isGPUStep reports whether a step runs a program on each node by itself.
func isGPUStep(step sbatch.Step) bool { return bytes.Contains(step.Script, []byte("mark task ")) }

// runGPUStep prints what gpu-burn would on the hosts that have it. No host has any other GPU workload.
func (c *Cluster) runGPUStep(step sbatch.Step, faults []Fault, log io.Writer) (failure error) {
	var text strings.Builder
	fmt.Fprintf(&text, "fabricbench: job id=7\nfabricbench: nodes list=%s\n", hostlist.Compress(step.Hosts))
	isBurn := bytes.Contains(step.Script, []byte("gpu_burn"))
	if isBurn {
		text.WriteString("fabricbench: step program=gpu_burn\n")
	}
	for task, host := range step.Hosts {
		lines := []string{"fabricbench: task host=" + host}
		switch {
		case !isBurn || !slices.Contains(c.WithGPUBurn, host):
			lines = append(lines, lines[0]+" status=127")
			failure = errors.New("exit status 127")
		case faults[task] == BurnHangs:
			defer step.BeforeStop()
		default:
			lines = append(append(lines, c.burnLines(faults[task])...), lines[0]+" status=0")
		}
		for _, line := range lines {
			fmt.Fprintf(&text, "%d: %s\n", task, line)
		}
	}
	_, err := io.WriteString(log, text.String()+"fabricbench: exit status=0\n")
	return errors.Join(err, failure)
}

// burnLines returns one node's output of gpu-burn. A fault is that of its last GPU.
func (c *Cluster) burnLines(fault Fault) []string {
	lines := []string{"Burning for 10 seconds."}
	for report := 1; report <= 10; report++ {
		var rates, counts, temperatures []string
		for gpu := range c.GPUsPerNode {
			gflops := 50_000
			if fault == SlowGPU && gpu == c.GPUsPerNode-1 {
				gflops = 40_000
			}
			rates = append(rates, fmt.Sprintf("%d (%d Gflop/s) ", 100*report, gflops))
			counts, temperatures = append(counts, "0 "), append(temperatures, "60 C ")
		}
		lines = append(lines, fmt.Sprintf("%d.0%%  proc'd: %s  errors: %s  temps: %s", 10*report,
			strings.Join(rates, "- "), strings.Join(counts, "- "), strings.Join(temperatures, "- ")))
	}
	lines = append(lines, fmt.Sprintf("Tested %d GPUs:", c.GPUsPerNode))
	for gpu := range c.GPUsPerNode {
		outcome := "OK"
		if fault == FaultyGPU && gpu == c.GPUsPerNode-1 {
			outcome = "FAULTY"
		}
		lines = append(lines, fmt.Sprintf("\tGPU %d: %s", gpu, outcome))
	}
	return lines
}
