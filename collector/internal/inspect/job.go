package inspect

import (
	"fmt"
	"slices"

	"fabricbench/collector/result"
)

// Job returns the findings of a job's probes. Those that would explain a failure come apart from the others, if the
// job has failed for no known cause.
func Job(nodes []result.Node, want Expected, failed bool) (causes, others []result.Finding) {
	cutOff, connected := map[string]bool{}, 0
	for _, node := range nodes {
		if t := node.Latest(); t != nil && slices.ContainsFunc(t.NICs, result.NIC.Active) {
			connected++
		} else {
			cutOff[node.Host] = true
		}
	}
	var explaining, rest []fault
	for _, f := range finishedJobFaults(nodes, want) {
		if failed && (f.fatal || f.cause == portDown && cutOff[f.host] && connected > 0) {
			explaining = append(explaining, f.seriousIf(true))
		} else {
			rest = append(rest, f)
		}
	}
	return toFindings(explaining), toFindings(rest)
}

// Standing is what a job's probes show on one node: findings of its own, and those that it shares with others.
type Standing struct {
	Own, Shared []result.Finding
	Ports       []string // that have serious faults of their own
}

// Standings returns those of the nodes that have a finding. A shared one has no Nodes.
func Standings(nodes []result.Node, want Expected) map[string]Standing {
	faults, own := finishedJobFaults(nodes, want), map[string][]fault{}
	for _, f := range faults {
		if f.host != "" && !f.isShared {
			own[f.host] = append(own[f.host], f)
		}
	}
	standings := map[string]Standing{}
	for host, faults := range own {
		standing := Standing{Own: toFindings(faults)}
		for _, f := range faults {
			if f.serious && f.isPort && !slices.Contains(standing.Ports, f.device) {
				standing.Ports = append(standing.Ports, f.device)
			}
		}
		standings[host] = standing
	}
	for _, group := range grouped(filter(faults, func(f fault) bool { return f.isShared })) {
		finding := findingOf(group)
		for _, host := range hostsOf(group) {
			standing := standings[host]
			standing.Shared = append(standing.Shared, finding)
			standings[host] = standing
		}
	}
	return standings
}

// finishedJobFaults returns the faults in probes from before a job and after it, when none of its own processes uses
// a GPU.
func finishedJobFaults(nodes []result.Node, want Expected) []fault {
	return append(jobFaults(nodes, want), busyBeforeJob(nodes)...)
}

// jobFaults returns what happened between each node's probes, what is wrong in either, and how the nodes differ.
func jobFaults(nodes []result.Node, want Expected) (faults []fault) {
	var present []fault
	wants, hasAfter := expectedOfEach(nodes, want), map[string]bool{}
	for _, node := range nodes {
		own := wants[node.Host]
		hasAfter[node.Host] = node.After != nil
		faults = append(faults, locate(node, afterLine, faultsBetween(node.Before, node.After, own))...)
		present = append(present, locate(node, beforeLine, faultsOf(node.Before, own))...)
		present = append(present, locate(node, afterLine, faultsOf(node.After, own))...)
	}
	differences, alike := comparePeers(nodes)
	// A port that the GPUs do not need, and that is down on all nodes alike, is unused.
	present = slices.DeleteFunc(present, func(f fault) bool {
		return f.cause == portDown && !f.serious && alike[fact{portState, f.device}] == "DOWN"
	})
	// What was still starting before the job is no fault if it has started since.
	present = slices.DeleteFunc(present, func(f fault) bool {
		return f.cause == booting && f.line == beforeLine && hasAfter[f.host]
	})
	faults = distinct(slices.Concat(faults, domainFaults(nodes, want), present, differences))
	// The others' warning that they cannot reach a node adds nothing to that node's own error.
	if slices.ContainsFunc(faults, func(f fault) bool { return f.serious && f.isOfIMEX() }) {
		faults = slices.DeleteFunc(faults, func(f fault) bool { return !f.serious && f.isShared && f.isOfIMEX() })
	}
	return markShared(faults, nodes, want.Leaves)
}

// busyBeforeJob returns the GPUs that were in use before the job began.
func busyBeforeJob(nodes []result.Node) (faults []fault) {
	for _, node := range nodes {
		if node.Before != nil {
			faults = append(faults, locate(node, beforeLine, busyGPUs(node.Before))...)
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
	Device    string // a GPU's PCI address or a NIC's label; anything else stands for the node
	Evidence  string
	Code      string
	IsPort    bool
	IsSerious bool // it justifies draining the node, unless a site's rules say otherwise
	IsShared  bool // with other nodes, so that it accuses none
}

// Marks returns what a job's probes show on each host.
func Marks(job *result.Job) map[string][]Mark {
	marks := map[string][]Mark{}
	for _, f := range finishedJobFaults(job.Nodes, ExpectedBy(job)) {
		if f.severity() != result.Info {
			marks[f.host] = append(marks[f.host], Mark{
				Device: f.device, Evidence: f.evidence, Code: codes[f.cause],
				IsPort: f.isPort, IsSerious: f.serious, IsShared: f.isShared,
			})
		}
	}
	return marks
}
