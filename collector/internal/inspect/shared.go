package inspect

import (
	"fmt"
	"maps"
	"slices"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// leastNeighbours is how many nodes in a row, by name, must have a fault for it to be their switch's. Chance would
// hardly bring so many together, and Slurm's topology, where there is one, does not know the switch of each rail.
const leastNeighbours = 3

// canBeShared reports whether a switch, a setting or the configuration could give many nodes this fault.
func (f fault) canBeShared() bool {
	causes := []cause{driverMismatch, noFabricManager, gpuMissing, nicMissing, pcieNarrow, pcieSlow}
	return f.serious && f.host != "" && (f.isRailFault() || f.isRackFault() || slices.Contains(causes, f.cause))
}

// isRackFault reports whether the switches or the management of an NVLink rack could cause this fault.
func (f fault) isRackFault() bool {
	causes := []cause{fabricNotReady, nvlinkDown, fabricUnhealthy, nvlinkBitErrors, domainMismatch}
	return f.isNVLink || f.isOfIMEX() || slices.Contains(causes, f.cause)
}

func (f fault) isRailFault() bool {
	return f.cause == portDown || f.cause == portSlow || f.cause == nicErrors
}

// markShared marks the serious faults that accuse nobody: those of a node that is still booting, and those that a node
// has in common with most of the job, most of its leaf or NVLink rack, or its neighbours.
func markShared(faults []fault, nodes []result.Node, leaves map[string]string) []fault {
	type key struct {
		cause    cause
		device   string
		isOfRack bool
	}
	keyOf := func(f fault) key { return key{f.cause, f.device, f.isRackFault()} }
	hostsWith := map[key][]string{}
	for _, f := range faults {
		if f.canBeShared() {
			hostsWith[keyOf(f)] = append(hostsWith[keyOf(f)], f.host)
		}
	}
	var hosts []string
	for _, node := range nodes {
		if node.Latest() != nil {
			hosts = append(hosts, node.Host)
		}
	}
	slices.SortFunc(hosts, textutil.CompareNaturally)
	sharers := map[key]map[string]bool{}
	racks := racksOf(nodes)
	for k, affected := range hostsWith {
		sharers[k] = Sharing(affected, hosts, leaves)
		if k.isOfRack {
			maps.Copy(sharers[k], Sharing(affected, hosts, racks))
		}
	}
	for i, f := range faults {
		faults[i].isShared = f.isShared || f.cause == booting || f.canBeShared() && sharers[keyOf(f)][f.host]
		if faults[i].isShared && f.isRailFault() {
			faults[i].cause, faults[i].kind = railFaulty, f.device
		}
	}
	return faults
}

// Sharing returns those of the affected hosts whose fault is not theirs alone. hosts are all of them, in order.
func Sharing(affected, hosts []string, leaves map[string]string) map[string]bool {
	has, shares := map[string]bool{}, map[string]bool{}
	for _, host := range affected {
		has[host] = true
	}
	if len(has) > 1 && 2*len(has) > len(hosts) {
		return has
	}
	sizes, counts := map[string]int{}, map[string]int{} // of each leaf: its hosts, and those affected
	inARow := 0
	for i, host := range hosts {
		sizes[leaves[host]]++
		if !has[host] {
			inARow = 0
			continue
		}
		counts[leaves[host]]++
		if inARow++; inARow >= leastNeighbours {
			for _, neighbour := range hosts[i+1-leastNeighbours : i+1] {
				shares[neighbour] = true
			}
		}
	}
	for host := range has {
		if leaf := leaves[host]; leaf != "" && counts[leaf] > 1 && 2*counts[leaf] > sizes[leaf] {
			shares[host] = true
		}
	}
	return shares
}

// sharedEvidence names the nodes, since the finding accuses none of them.
func sharedEvidence(group []fault) string {
	return fmt.Sprintf("on %s: %s", hostlist.Compress(hostsOf(group)), group[0].evidence)
}

// SpareSharers takes from what a job's log says of a port the nodes whose probes show that fault to be their rail's.
func SpareSharers(job *result.Job) {
	isRailFault := func(f result.Finding) bool { return f.Code == codes[railFaulty] }
	if !slices.ContainsFunc(job.Findings, isRailFault) {
		return
	}
	standings := Standings(job.Nodes, ExpectedBy(job))
	for i, finding := range job.Findings {
		if finding.Code == codes[portDown] {
			job.Findings[i].Nodes = filter(finding.Nodes, func(host string) bool {
				return standings[host].Ports != nil || !slices.ContainsFunc(standings[host].Shared, isRailFault)
			})
		}
	}
}
