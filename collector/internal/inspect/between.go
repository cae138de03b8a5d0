package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/result"
)

// faultsBetween returns what went wrong from one probe of a node to the next.
func faultsBetween(before, after *result.Topology, want Expected) (faults []fault) {
	if before == nil || after == nil {
		return nil
	}
	if before.BootID != after.BootID && before.BootID != "" && after.BootID != "" {
		return []fault{{cause: rebooted, evidence: "the node rebooted between its two probes"}}
	}
	for _, was := range before.GPUs {
		i := slices.IndexFunc(after.GPUs, func(now result.GPU) bool { return sameGPU(was, now) })
		if i >= 0 {
			faults = append(faults, gpuEvents(was, after.GPUs[i])...)
		} else if was.Fault == "" && vanished(before, after) {
			faults = append(faults, gpuFault(gpuLost, was, "disappeared during the job").asFatal())
		}
	}
	compute := ComputePorts(before, want)
	for _, was := range before.NICs {
		var events []fault
		if i := slices.IndexFunc(after.NICs, was.Is); i >= 0 {
			events = portEvents(was, after.NICs[i], after.Time.Sub(before.Time))
		} else if was.Active() {
			events = []fault{portFault(portDown, was, "disappeared during the job").ofKind("went down").asFatal()}
		}
		isCompute := slices.ContainsFunc(compute, was.Is)
		for _, f := range events {
			faults = append(faults, f.seriousIf(f.serious && isCompute))
		}
	}
	for _, xid := range after.Xids {
		old := slices.ContainsFunc(before.Xids, func(x result.Xid) bool {
			return x.Code == xid.Code && x.PCIBusID == xid.PCIBusID && x.UptimeS >= xid.UptimeS && x.Count >= xid.Count
		})
		if !old && before.Xids != nil {
			faults = append(faults, xidFault(after, xid, "during the job"))
		}
	}
	return faults
}

// sameGPU reports whether two probes of a node mean the same GPU.
func sameGPU(a, b result.GPU) bool {
	if a.PCIBusID == "" || b.PCIBusID == "" {
		return a.Index == b.Index
	}
	return a.PCIBusID == b.PCIBusID
}

// vanished reports whether a GPU that the second probe lacks is gone. It may only be one that a probe without NVML
// has listed from the PCI bus.
func vanished(before, after *result.Topology) bool {
	return after.DriverFault == "" && (before.CUDA == after.CUDA || after.InstalledGPUs < before.InstalledGPUs)
}

// gpuEvents returns what went wrong with a GPU between two probes.
func gpuEvents(was, now result.GPU) (faults []fault) {
	if now.Fault == result.Lost && was.Fault != result.Lost {
		lost := gpuFault(gpuLost, was, "fell off the bus during the job").asFatal()
		lost.device = gpuFault(gpuLost, now, "").device // which may have no address any more
		return []fault{lost}
	}
	for _, r := range rises(was.Errors, now.Errors) {
		if r.name == result.ECCUncorrected {
			faults = append(faults, gpuFault(gpuECC, now, "%s", r).asFatal())
		} else {
			faults = append(faults, gpuFault(gpuErrors, now, "%s", r).ofKind(r.name).withExtent(r.size()))
		}
	}
	faults = append(faults, throttledSince(was, now)...)
	if from, to := was.NVLinkDomain(), now.NVLinkDomain(); from != to && from != "" && to != "" {
		f := gpuFault(domainMismatch, now, "went from the NVLink domain %s to %s during the job", from, to)
		faults = append(faults, f.ofKind("changed").asFatal())
	}
	if was.NVLinks == nil || now.NVLinks == nil {
		return faults
	}
	if now.NVLinks.Active < was.NVLinks.Active {
		f := gpuFault(nvlinkDown, now, "went from %d to %d NVLinks during the job; down: %v",
			was.NVLinks.Active, now.NVLinks.Active, now.NVLinks.Inactive)
		faults = append(faults, f.ofKind("went down").asFatal())
	}
	if risen := rises(was.NVLinks.Errors, now.NVLinks.Errors); len(risen) > 0 {
		f := gpuFault(nvlinkErrors, now, "NVLink %s", describeRises(risen))
		faults = append(faults, f.withExtent(risen[0].size()))
	}
	return faults
}

// leastThrottling is for how long a GPU must have been held back between two probes to be worth a finding.
const leastThrottling = time.Second

// throttledSince returns a fault if heat or the power brake has held a GPU back between two probes.
func throttledSince(was, now result.GPU) []fault {
	for _, r := range rises(was.ThrottledMS, now.ThrottledMS) {
		held := time.Duration(r.to-r.from) * time.Millisecond
		if IsAbnormalThrottling(r.name) && held >= leastThrottling {
			f := gpuFault(gpuThrottled, now, "was throttled by %s for %.0f s during the job", r.name, held.Seconds())
			return []fault{f.withExtent(held.Seconds())}
		}
	}
	return nil
}

// portEvents returns what went wrong with a port between two probes.
func portEvents(was, now result.NIC, elapsed time.Duration) (faults []fault) {
	if !was.Active() || now.State == "" {
		return nil
	}
	if !now.Active() {
		f := portFault(portDown, now, "went from ACTIVE to %s during the job", now.State)
		return []fault{f.ofKind("went down").asFatal()}
	}
	if 0 < now.RateGbps && now.RateGbps < was.RateGbps {
		f := portFault(portSlow, now, "fell from %g to %g Gb/s during the job", was.RateGbps, now.RateGbps)
		faults = append(faults, f.seriousIf(true))
	}
	var errors []rise
	for _, r := range rises(was.Errors, now.Errors) {
		if r.name == "link_downed" || r.name == "carrier_down_count" {
			f := portFault(portDown, now, "flapped: %s", r)
			faults = append(faults, f.ofKind("flapped").asFatal().withExtent(r.size()))
		} else {
			errors = append(errors, r)
		}
	}
	if len(errors) > 0 {
		isBad := slices.ContainsFunc(errors, func(r rise) bool { return r.showsABadLink(elapsed) })
		f := portFault(nicErrors, now, "%s", describeRises(errors))
		faults = append(faults, f.withExtent(errors[0].size()).seriousIf(isBad))
	}
	return faults
}

// symbolErrorsPerHour is what InfiniBand's specification allows a link.
const symbolErrorsPerHour = 120

// showsABadLink reports whether these errors are of a port's own link, not such as congestion or a peer can cause.
func (r rise) showsABadLink(elapsed time.Duration) bool {
	if r.name == "symbol_error" {
		return r.size() > symbolErrorsPerHour*max(1, elapsed.Hours())
	}
	return r.name == "local_link_integrity_errors" || r.name == "excessive_buffer_overrun_errors"
}

// rise is the growth of an error counter between two probes.
type rise struct {
	name     string
	from, to uint64
}

func (r rise) size() float64 { return float64(r.to - r.from) }

func (r rise) String() string { return fmt.Sprintf("%s rose from %d to %d", r.name, r.from, r.to) }

// rises returns the counters that rose by more than a healthy link's do, the steepest first.
func rises(was, now result.Counters) (risen []rise) {
	if was == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if r := (rise{name, was[name], now[name]}); r.to > r.from && r.to-r.from >= leastRise(name) {
			risen = append(risen, r)
		}
	}
	slices.SortStableFunc(risen, func(a, b rise) int { return cmp.Compare(b.size(), a.size()) })
	return risen
}

// leastRise returns the smallest rise of a counter that is worth a finding. It is higher for what hardware corrects
// or resends as a matter of course.
func leastRise(counter string) uint64 {
	switch counter[strings.IndexByte(counter, '/')+1:] { // without an NVLink's number
	case result.ECCCorrected, result.PCIeReplays, "replay", "crc_flit", "crc_data",
		"port_xmit_discards", "packet_seq_err", "local_ack_timeout_err", "rx_drops", "retrans_timeout_events":
		return 100
	}
	return 1
}

func describeRises(risen []rise) string {
	switch len(risen) {
	case 1:
		return risen[0].String()
	case 2:
		return fmt.Sprintf("%s, %s", risen[0], risen[1])
	}
	return fmt.Sprintf("%s, and %d other counters rose", risen[0], len(risen)-1)
}
