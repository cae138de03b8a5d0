package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// maxBitErrorRate is the effective rate above which DCGM fails an NVLink.
const maxBitErrorRate = 1e-12

// fabricFaults returns what one probe shows of the node's NVLink fabric and of IMEX.
func fabricFaults(t *result.Topology, want Expected) (faults []fault) {
	for _, gpu := range t.GPUs {
		faults = slices.Concat(faults, fabricHealthFaults(gpu), bitErrorFaults(gpu), missingDomain(gpu, t, want))
	}
	if domains := t.NVLinkDomains(); len(domains) > 1 {
		evidence := "its GPUs are in several NVLink domains: " + strings.Join(domains, ", ")
		faults = append(faults, fault{cause: domainMismatch, kind: "split", evidence: evidence, serious: true})
	}
	if t.IMEX != nil && t.NVLinkDomains() != nil && isMeantForARack(t, want) {
		faults = append(faults, imexFaults(t.IMEX)...)
	}
	return faults
}

// isMeantForARack reports whether NVLink should join a node to others: as the configuration says, or else as is usual
// for its GPU.
func isMeantForARack(t *result.Topology, want Expected) bool {
	if want.MultiNodeNVLink != nil {
		return *want.MultiNodeNVLink
	}
	return slices.ContainsFunc(t.GPUs, func(gpu result.GPU) bool { return hardware.Find(gpu.Name).Board.Rack })
}

// fabricHealthFaults returns what the driver says is wrong with a GPU's way through the switches. A recovery alone
// only warns, and not where the driver calls the fabric healthy.
func fabricHealthFaults(gpu result.GPU) []fault {
	health := gpu.FabricHealth
	if health == nil {
		return nil
	}
	words := slices.Concat(health.Problems, health.Recovery)
	isSerious := len(health.Problems) > 0
	if health.Summary != "" && health.Summary != result.FabricHealthy {
		words = slices.Insert(words, 0, health.Summary)
		isSerious = true
	}
	if !isSerious && (len(words) == 0 || health.Summary == result.FabricHealthy) {
		return nil
	}
	f := gpuFault(fabricUnhealthy, gpu, "has the fabric health %#x: %s", health.Mask, strings.Join(words, ", "))
	f.mayBeBooting = true
	return []fault{f.seriousIf(isSerious)}
}

// bitErrorFaults returns a fault for a GPU's worst link, if that has too many bit errors.
func bitErrorFaults(gpu result.GPU) []fault {
	if gpu.NVLinks == nil || len(gpu.NVLinks.BitErrorRates) == 0 {
		return nil
	}
	rates := gpu.NVLinks.BitErrorRates
	worst := slices.MaxFunc(slices.Sorted(maps.Keys(rates)), func(a, b int) int {
		return cmp.Compare(rates[a], rates[b])
	})
	if rates[worst] <= maxBitErrorRate {
		return nil
	}
	f := gpuFault(nvlinkBitErrors, gpu, "has a bit error rate of %g on NVLink %d, and the limit is %g",
		rates[worst], worst, maxBitErrorRate)
	return []fault{f.seriousIf(true).withExtent(rates[worst])}
}

// missingDomain returns a fault for a GPU of a rack whose fabric is ready, and ends at the node. Such GPUs are also
// sold in single servers, so it is serious only with another sign of a rack.
func missingDomain(gpu result.GPU, t *result.Topology, want Expected) []fault {
	if gpu.CliqueID == nil || gpu.ClusterUUID != "" || !isMeantForARack(t, want) {
		return nil
	}
	isSwitched := gpu.NVLinks != nil && gpu.NVLinks.Peers[result.NVSwitch] > 0
	f := gpuFault(domainMismatch, gpu, "is in no NVLink domain: its cluster UUID is zero").ofKind("none")
	f.mayBeBooting = true
	return []fault{f.seriousIf(isSwitched || t.NVLinkDomains() != nil || isTrue(want.MultiNodeNVLink))}
}

// imexFaults returns warnings only, since many sites start IMEX for each job, and a member may be out for repair.
func imexFaults(imex *result.IMEX) (faults []fault) {
	if imex.State != "" && imex.State != result.IMEXReady {
		return []fault{{cause: imexNotReady, evidence: "IMEX is " + imex.State}}
	}
	if len(imex.NotConnected) == 0 {
		return nil
	}
	evidence := "IMEX has no connection to " + describeUnconnected(imex.NotConnected)
	return []fault{{cause: imexNotReady, kind: "connection", evidence: evidence, isShared: true}}
}

// describeUnconnected lists the first few members, each with its reason.
func describeUnconnected(reasons map[string]string) string {
	var parts []string
	members := slices.SortedFunc(maps.Keys(reasons), textutil.CompareNaturally)
	for _, member := range members[:min(len(members), maxExamples)] {
		parts = append(parts, fmt.Sprintf("%s (%s)", member, reasons[member]))
	}
	if more := len(members) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, ", ")
}
