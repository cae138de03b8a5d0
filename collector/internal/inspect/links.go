package inspect

import (
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// One probe does not know how a node was meant to be wired, so these checks hold a device against
// its siblings: those of the same model in the same node.

func narrowed(link result.PCIe) bool { return 0 < link.Width && link.Width < link.MaxWidth }

func slowed(link result.PCIe) bool {
	return 0 < link.Generation && link.Generation < link.MaxGeneration
}

func pcieFaults(gpu result.GPU, all []result.GPU) (faults []fault) {
	link := gpu.PCIe
	if narrowed(link) {
		// Where all are equally narrow, the node was probably built so.
		byDesign := len(all) > 1 && !slices.ContainsFunc(all, func(other result.GPU) bool { return other.PCIe.Width != link.Width })
		faults = append(faults, gpuFault(pcieNarrow, gpu, "has a PCIe link of x%d, not x%d", link.Width, link.MaxWidth).seriousIf(!byDesign))
	}
	// An idle GPU slows its link to save power.
	if slowed(link) && underLoad(gpu) {
		faults = append(faults, gpuFault(pcieSlow, gpu, "runs PCIe generation %d under load, not %d", link.Generation, link.MaxGeneration))
	}
	return faults
}

func nvlinkFaults(gpu result.GPU, t *result.Topology) []fault {
	links := gpu.NVLinks
	if links == nil || len(links.Inactive) == 0 || isTrue(gpu.MIG) { // MIG turns the links off
		return nil
	}
	most, complete, switched := 0, false, t.NVSwitches > 0 && len(t.GPUs) > 1
	for _, other := range t.GPUs {
		if other.Name == gpu.Name && other.NVLinks != nil {
			most = max(most, other.NVLinks.Active)
			complete = complete || len(other.NVLinks.Inactive) == 0
			switched = switched || other.NVLinks.Peers[result.NVSwitch] > 0
		}
	}
	f := gpuFault(nvlinkDown, gpu, "has %d of %d NVLinks up; down: %v", links.Active, links.Active+len(links.Inactive), links.Inactive)
	switch {
	case links.Active == 0 && !switched: // a card without a bridge, or a GPU passed through alone
		return nil
	case links.Active < most && (switched || complete):
		return []fault{f.seriousIf(true)}
	case switched && !strings.Contains(gpu.Name, "800"): // A800 and H800 are sold with links turned off
		return []fault{f}
	}
	return nil
}

// siblingPorts returns the same port of the other cards of a model. The PCI function counts, since
// the second port of a card is often left without a cable.
func siblingPorts(nic result.NIC, all []result.NIC) (active []result.NIC, total int) {
	function := func(nic result.NIC) string { return nic.PCIBusID[max(0, len(nic.PCIBusID)-1):] }
	for _, other := range all {
		if other.Name != nic.Name && other.Board == nic.Board && other.Fabric == nic.Fabric && other.Port == nic.Port && function(other) == function(nic) {
			total++
			if other.Active() {
				active = append(active, other)
			}
		}
	}
	return active, total
}

func portFaults(nics []result.NIC) (faults []fault) {
	for _, nic := range nics {
		if nic.Fault != "" {
			faults = append(faults, portFault(nicUnresponsive, nic, "did not answer in time"))
		}
		siblings, total := siblingPorts(nic, nics)
		switch {
		case nic.Active():
			faults = append(faults, speedFaults(nic, siblings)...)
		case nic.State == "INIT" || nic.State == "ARMED":
			faults = append(faults, portFault(portDown, nic, "has a link but is %s, not ACTIVE", nic.State))
		case nic.State == "DOWN" && len(siblings) >= 3 && 4*len(siblings) >= 3*(total+1):
			faults = append(faults, portFault(portDown, nic, "is DOWN while %d of the %d ports like it are ACTIVE", len(siblings), total))
		case nic.State == "DOWN" && nic.Errors["link_downed"] > 0:
			faults = append(faults, portFault(portDown, nic, "is DOWN and was up before (link_downed=%d)", nic.Errors["link_downed"]))
		}
	}
	return faults
}

func speedFaults(nic result.NIC, siblings []result.NIC) (faults []fault) {
	link, wider, faster, rate := nic.PCIe, 0, 0, 0.0
	for _, other := range siblings {
		if other.PCIe.Width > link.Width {
			wider++
		}
		if other.RateGbps > nic.RateGbps {
			faster, rate = faster+1, max(rate, other.RateGbps)
		}
	}
	if narrowed(link) {
		faults = append(faults, portFault(pcieNarrow, nic, "has a PCIe link of x%d, not x%d", link.Width, link.MaxWidth).seriousIf(2*wider > len(siblings)))
	}
	if slowed(link) {
		faults = append(faults, portFault(pcieSlow, nic, "runs PCIe generation %d, not %d", link.Generation, link.MaxGeneration))
	}
	if nic.RateGbps > 0 && 2*faster > len(siblings)+1 {
		faults = append(faults, portFault(portSlow, nic, "runs at %g Gb/s, most ports like it at %g", nic.RateGbps, rate))
	}
	return faults
}
