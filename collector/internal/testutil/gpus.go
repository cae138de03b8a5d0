package testutil

import (
	"fmt"
	"strings"

	"fabricbench/collector/result"
)

// H100 is a GPU's name as nvidia-smi prints it.
const H100 = "NVIDIA H100 80GB HBM3"

// Listing returns what `nvidia-smi -L` prints on a node. Each UUID holds the node's name and the GPU's index.
func Listing(node string, gpus int) (text string) {
	for gpu := range gpus {
		text += fmt.Sprintf("GPU %d: %s (UUID: GPU-%s-0000-%[1]d)\n", gpu, H100, node)
	}
	return text
}

// Task wraps a node's output in the markers and the labels of a task of our scripts.
func Task(number int, host string, status int, output string) string {
	start := "fabricbench: task host=" + host
	return Prefixed(fmt.Sprint(number, ": "), fmt.Sprintf("%s\n%s%[1]s status=%[3]d\n", start, output, status))
}

// GPUOutcome gives a job's verdict, and each finding's code with the nodes that it accuses and the GPUs that it names.
func GPUOutcome(job result.Job) string {
	parts := []string{string(job.Verdict)}
	for _, finding := range job.Findings {
		text := strings.TrimSpace(finding.Code + " " + strings.Join(finding.Nodes, ","))
		for _, gpu := range finding.GPUs {
			text += " [" + gpu.Name() + "]"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}

// Statuses gives the first letter of the status of each of a run's results, and "?" for unjudged.
func Statuses(run result.Run) (letters string) {
	for _, r := range run.GPUs {
		letters += map[result.GPUStatus]string{
			result.GPUPassed: "p", result.GPUFailed: "f", result.GPUSlow: "s",
			result.GPUUndecided: "u", result.GPUUnjudged: "?", result.GPUSkipped: "-",
		}[r.Status]
	}
	return letters
}
