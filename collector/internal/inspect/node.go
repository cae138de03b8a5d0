package inspect

import (
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

const busyPercent = 50 // a GPU's utilisation from which it is under load

// bootSeconds is how long after boot a node may still be starting its links and Fabric Manager.
const bootSeconds = 600

// Node returns the faults that one probe shows. An error justifies draining the node.
func Node(t *result.Topology, want Expected) []result.Finding {
	if t == nil {
		return toFindings(nil)
	}
	return findingsNow(distinct(locate(result.Node{Host: t.Host, Before: t}, 0, faultsOf(t, want))))
}

// Nodes returns the faults that one probe of each of several nodes shows, and where the nodes disagree.
func Nodes(nodes []result.Node, want Expected) []result.Finding {
	return findingsNow(jobFaults(nodes, want))
}

// findingsNow returns the findings of probes that belong to no job. They are in no file, and a node may yet boot.
func findingsNow(faults []fault) []result.Finding {
	for i, f := range faults {
		faults[i].serious = f.serious && f.cause != booting
		faults[i].line = 0
	}
	return toFindings(faults)
}

// faultsOf returns what one probe shows by itself.
func faultsOf(t *result.Topology, want Expected) []fault {
	if t == nil {
		return nil
	}
	want = want.forNode(t)
	faults := slices.Concat(driverFaults(t), missingGPUs(t, want), portFaults(t, want), xidsSinceBoot(t),
		fabricFaults(t, want))
	for _, gpu := range t.GPUs {
		faults = append(faults, healthFaults(gpu)...)
		if gpu.Fault == "" {
			faults = append(append(faults, pcieFaults(gpu, t)...), nvlinkFaults(gpu, t)...)
		}
	}
	for i, f := range faults {
		if f.serious && f.mayBeBooting && t.UptimeS != nil && *t.UptimeS < bootSeconds {
			faults[i].cause = booting
			faults[i].evidence = fmt.Sprintf("%d s after boot, %s", *t.UptimeS, f.evidence)
		}
	}
	sharesSwitch := func(gpu result.GPU) bool {
		return slices.ContainsFunc(slices.Concat(gpu.ToGPUs, gpu.ToNICs), isWithinASwitch)
	}
	if len(t.ACSBridges) > 0 && slices.ContainsFunc(t.GPUs, sharesSwitch) {
		evidence := "ACS redirects peer-to-peer traffic at the PCIe switch port " + t.ACSBridges[0]
		if more := len(t.ACSBridges) - 1; more > 0 {
			evidence += fmt.Sprintf(" and %d more", more)
		}
		faults = append(faults, fault{cause: acsEnabled, evidence: evidence})
	}
	return faults
}

func driverFaults(t *result.Topology) (faults []fault) {
	switch t.DriverFault {
	case result.Unresponsive:
		f := fault{cause: gpuUnresponsive, kind: "driver", evidence: "NVIDIA's driver did not answer in time"}
		faults = append(faults, f.asFatal())
	case result.Mismatched:
		evidence := strings.TrimSpace("NVML's version differs from the kernel module's " + t.Driver)
		faults = append(faults, fault{cause: driverMismatch, evidence: evidence}.asFatal())
	}
	// A fabric that is ready was set up from somewhere, such as a service VM.
	ready := slices.ContainsFunc(t.GPUs, func(gpu result.GPU) bool { return gpu.Fabric == result.FabricReady })
	if t.NVSwitches > 0 && t.FabricManager != nil && !*t.FabricManager && !ready {
		evidence := fmt.Sprintf("no nv-fabricmanager runs for the node's %d NVSwitches", t.NVSwitches)
		return append(faults, fault{cause: noFabricManager, evidence: evidence, mayBeBooting: true}.asFatal())
	}
	for _, gpu := range t.GPUs {
		if gpu.Fabric != "" && gpu.Fabric != result.FabricReady {
			f := gpuFault(fabricNotReady, gpu, "has the fabric state %q", gpu.Fabric).asFatal()
			f.mayBeBooting = true
			faults = append(faults, f)
		}
	}
	return faults
}

// healthFaults returns what a GPU says is wrong with itself.
func healthFaults(gpu result.GPU) (faults []fault) {
	switch gpu.Fault {
	case result.Lost:
		return []fault{gpuFault(gpuLost, gpu, "has fallen off the bus").asFatal()}
	case result.Unresponsive:
		faults = append(faults, gpuFault(gpuUnresponsive, gpu, "did not answer in time").asFatal())
	case result.NeedsReset:
		faults = append(faults, gpuFault(gpuNeedsReset, gpu, "refuses work until it is reset").asFatal())
	}
	if action := gpu.RecoveryAction; action != "" && action != result.NoRecovery {
		f := gpuFault(gpuNeedsReset, gpu, "has the driver's recovery action %q", action).asFatal()
		f.isNVLink = action == result.RecoverIMEX
		faults = append(faults, f)
	}
	if n := gpu.Errors[result.ECCUncorrected]; n > 0 {
		f := gpuFault(gpuECC, gpu, "has %s=%d since the driver started", result.ECCUncorrected, n)
		faults = append(faults, f.seriousIf(true))
	}
	if isTrue(gpu.RemapFailed) {
		f := gpuFault(gpuECC, gpu, "failed to remap a bad row of memory")
		faults = append(faults, f.ofKind("remap").seriousIf(true))
	} else if isTrue(gpu.RemapPending) {
		faults = append(faults, gpuFault(remapPending, gpu, "has bad memory that waits to be remapped"))
	}
	reasons := filter(gpu.Throttle, IsAbnormalThrottling)
	if len(reasons) > 0 {
		f := gpuFault(gpuThrottled, gpu, "is throttled by %s", strings.Join(reasons, ", "))
		if gpu.ClockMHz != nil && gpu.MaxClockMHz > 0 {
			f.evidence += fmt.Sprintf(" to %d of %d MHz", *gpu.ClockMHz, gpu.MaxClockMHz)
			f.extent = 1 - float64(*gpu.ClockMHz)/float64(gpu.MaxClockMHz)
		}
		if gpu.TemperatureC != nil {
			f.evidence += fmt.Sprintf(" at %d °C", *gpu.TemperatureC)
		}
		faults = append(faults, f)
	}
	return faults
}

// IsAbnormalThrottling reports whether a reason for throttling is a fault. The power cap and the clock settings also
// hold back a healthy GPU.
func IsAbnormalThrottling(reason string) bool {
	return strings.HasPrefix(reason, "hw_") || reason == "sw_thermal"
}

func underLoad(gpu result.GPU) bool {
	return gpu.UtilizationPercent != nil && *gpu.UtilizationPercent >= busyPercent
}
