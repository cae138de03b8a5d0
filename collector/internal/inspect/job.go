package inspect

import (
	"fmt"
	"slices"

	"fabricbench/collector/result"
)

// Job returns the findings of a job's probes. They are warnings, except that in a job that failed
// those which would explain the failure are errors.
func Job(nodes []result.Node, failed bool) []result.Finding {
	faults := append(jobFaults(nodes), strangers(nodes)...)
	cutOff, connected := map[string]bool{}, 0
	for _, node := range nodes {
		if t := node.Latest(); t != nil && slices.ContainsFunc(t.NICs, result.NIC.Active) {
			connected++
		} else {
			cutOff[node.Host] = true
		}
	}
	for i, f := range faults {
		faults[i].serious = failed && (f.fatal || f.cause == portDown && cutOff[f.host] && connected > 0)
	}
	return fold(faults)
}

func jobFaults(nodes []result.Node) (faults []fault) {
	var standing []fault
	for _, node := range nodes {
		faults = append(faults, seenIn(node, afterLine, between(node.Before, node.After))...)
		standing = append(standing, seenIn(node, beforeLine, faultsOf(node.Before))...)
		standing = append(standing, seenIn(node, afterLine, faultsOf(node.After))...)
	}
	differences, alike := comparePeers(nodes)
	// A port that is down or slow on all nodes alike is unused, or serves another network.
	standing = slices.DeleteFunc(standing, func(f fault) bool {
		return f.cause == portDown && alike[fact{portState, f.device}] == "DOWN" || f.cause == portSlow && alike[fact{portRate, f.device}] != ""
	})
	return distinct(slices.Concat(faults, standing, differences))
}

// strangers returns the GPUs that were in use before the job began.
func strangers(nodes []result.Node) (faults []fault) {
	for _, node := range nodes {
		if node.Before != nil {
			faults = append(faults, seenIn(node, beforeLine, busyGPUs(node.Before))...)
		}
	}
	return faults
}

func busyGPUs(t *result.Topology) (faults []fault) {
	for _, gpu := range t.GPUs {
		// The MPS server stays attached between jobs.
		i := slices.IndexFunc(gpu.Processes, func(p result.Process) bool { return p.Name != "nvidia-cuda-mps" })
		if i < 0 {
			continue
		}
		process := gpu.Processes[i]
		f := gpuFault(gpuBusy, gpu, "was in use before the job, by process %d", process.PID)
		if process.Name != "" {
			f.evidence += " (" + process.Name + ")"
		}
		if process.MemoryMiB != nil {
			f.evidence += fmt.Sprintf(" with %d MiB", *process.MemoryMiB)
		}
		faults = append(faults, f)
	}
	return faults
}

// Mark is one fault of a node, or of one of its devices.
type Mark struct {
	Device   string // a GPU's PCI address or a NIC's label; anything else stands for the node
	Evidence string
}

// Marks returns what a job's probes show on each host.
func Marks(nodes []result.Node) map[string][]Mark {
	marks := map[string][]Mark{}
	for _, f := range append(jobFaults(nodes), strangers(nodes)...) {
		if f.severity() != result.Info {
			marks[f.host] = append(marks[f.host], Mark{f.device, f.evidence})
		}
	}
	return marks
}
