package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"fabricbench/collector/result"
)

// portFaults returns the faults of a node's ports. Only those of the ports that the GPUs need are serious.
func portFaults(t *result.Topology, want Expected) []fault {
	compute := ComputePorts(t, want)
	// A card's rate may be split over two ports.
	rate := int(fastest(compute))
	if want.NICs > 0 && 2*rate == want.NICGbps && len(filter(compute, isCabled)) > want.NICs {
		want.NICs, want.NICGbps = 2*want.NICs, rate
	}
	faults := slices.Concat(downRails(t, compute, want), slowRails(t, compute, want))
	for _, nic := range t.NICs {
		isCompute := slices.ContainsFunc(compute, nic.Is)
		isReported := slices.ContainsFunc(faults, func(f fault) bool { return f.device == nic.Label() })
		switch {
		case nic.Fault != "":
			faults = append(faults, portFault(nicUnresponsive, nic, "did not answer in time"))
		case nic.Active():
			faults = append(faults, portPCIeFaults(nic, activeSiblings(nic, t.NICs), isCompute)...)
			faults = append(faults, fullCounters(nic)...)
		case nic.State != "" && isCabled(nic) && !isReported:
			faults = append(faults, downFault(nic, ""))
		}
	}
	return faults
}

// activeSiblings returns the same port of the other cards of a model, where it is up. The PCI function counts, since
// the second port of a card is often left without a cable.
func activeSiblings(nic result.NIC, all []result.NIC) []result.NIC {
	function := func(nic result.NIC) string { return nic.PCIBusID[max(0, len(nic.PCIBusID)-1):] }
	return filter(all, func(other result.NIC) bool {
		isAlike := sameModel(nic, other) && other.Port == nic.Port && function(other) == function(nic)
		return other.Name != nic.Name && other.Active() && isAlike
	})
}

func downFault(nic result.NIC, shortfall string) fault {
	f := portFault(portDown, nic, "is DOWN%s", shortfall)
	if nic.State != "DOWN" {
		f = portFault(portDown, nic, "has a link but is %s, not ACTIVE", nic.State)
	} else if wasUp(nic) {
		f = portFault(portDown, nic, "is DOWN and was up before")
	}
	f.mayBeBooting = nic.State != "DOWN" || !wasUp(nic)
	return f
}

// downRails returns the compute ports that are down or missing. How many should be up comes from the configuration,
// else from the node's peers, else from its GPUs, which every design gives equal shares of the ports.
func downRails(t *result.Topology, compute []result.NIC, want Expected) (faults []fault) {
	if want.Fabric == "tcp" {
		return nil
	}
	isDown := func(nic result.NIC) bool { return nic.State != "" && !nic.Active() }
	down, gpus := filter(compute, isDown), t.GPUCount()
	up := len(compute) - len(down)
	wanted, whose := want.NICs, "the configuration has"
	if wanted == 0 {
		wanted, whose = want.usual.ports, "most nodes like it have"
	}
	oneEach := gpus > 0 && up > 0 && up%gpus == 0
	isEven := gpus == 0 || oneEach || up > 0 && gpus%up == 0 || up == 0 && want.Fabric == ""
	rails := filter(down, isCabled)
	if want.NICs > 0 && up >= want.NICs || want.NICs == 0 && oneEach && up >= wanted && len(rails) < gpus {
		return nil
	}
	shortfall := fmt.Sprintf(", which leaves %d compute ports for %d GPUs", up, gpus)
	if up < wanted {
		shortfall = fmt.Sprintf(", which leaves %d compute ports where %s %d", up, whose, wanted)
	}
	for _, nic := range down {
		isLikeARail := up == 0 || len(activeSiblings(nic, compute)) > 0
		if !isCabled(nic) && isLikeARail && (up+len(rails) < wanted || want.NICs == 0 && !isEven) {
			rails = append(rails, nic)
		}
	}
	for _, nic := range rails {
		faults = append(faults, downFault(nic, shortfall).seriousIf(true))
	}
	// Nodes of one kind may be built with different numbers of cards, but not with one that the GPUs cannot share.
	found, missing := up+len(rails), fault{cause: nicMissing, serious: true, mayBeBooting: true}
	switch {
	case found < wanted && (want.NICs > 0 || !isEven):
		missing.evidence = fmt.Sprintf("the node has %d compute ports, and %s %d", found, whose, wanted)
	case want.NICs == 0 && !isEven && (found == 0 || gpus >= 4 && found == gpus-1):
		missing.evidence = fmt.Sprintf("the node has %d compute ports for %d GPUs", found, gpus)
	default:
		return faults
	}
	return append(faults, missing)
}

// slowRails returns the compute ports that are slower than the configuration says, else than the node's peers, else
// than most ports like them.
func slowRails(t *result.Topology, compute []result.NIC, want Expected) (faults []fault) {
	// EFA's driver reports a nominal rate.
	up := filter(compute, func(nic result.NIC) bool { return nic.Active() && nic.RateGbps > 0 && nic.Fabric != "efa" })
	full, whose := float64(want.NICGbps), "the configuration has"
	if full == 0 {
		full, whose = want.usual.gbps, "most nodes like it have"
	}
	if full == 0 {
		full, whose = fastest(up), "most ports like it have"
	}
	fit := len(filter(up, func(nic result.NIC) bool { return nic.RateGbps >= full }))
	switch wanted, gpus := cmp.Or(want.NICs, want.usual.ports), t.GPUCount(); {
	case wanted > 0 && fit >= wanted, wanted == 0 && gpus > 0 && fit > 0 && fit%gpus == 0:
		// The slower ports serve another network.
	case want.NICGbps == 0 && want.usual.gbps == 0 && 2*fit <= len(up):
	default:
		for _, nic := range filter(up, func(nic result.NIC) bool { return nic.RateGbps < full }) {
			f := portFault(portSlow, nic, "runs at %g Gb/s, and %s %g", nic.RateGbps, whose, full)
			faults = append(faults, f.seriousIf(true))
		}
	}
	return faults
}

// counterLimits are the values at which InfiniBand's narrow counters stop.
var counterLimits = []struct {
	name  string
	limit uint64
}{{"link_downed", 255}, {"link_error_recovery", 255}, {"symbol_error", 65535}, {"port_rcv_errors", 65535}}

// fullCounters warns of a counter that can rise no further, so that a test cannot show the port's errors.
func fullCounters(nic result.NIC) []fault {
	for _, counter := range counterLimits {
		if nic.Errors[counter.name] == counter.limit {
			const format = "has %s=%d, the highest value that it can count; reset it with `perfquery -R` and test again"
			return []fault{portFault(nicErrors, nic, format, counter.name, counter.limit).ofKind("full")}
		}
	}
	return nil
}
