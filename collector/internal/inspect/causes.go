// Package inspect turns probes into findings: what one probe shows, what happened between two, and
// how a node differs from its peers or from its past. It reads nothing itself.
package inspect

// cause is a kind of finding. Causes are declared most important first.
type cause int

const (
	gpuLost cause = iota
	gpuUnresponsive
	driverMismatch
	gpuECC
	gpuXid
	gpuNeedsReset
	noFabricManager
	fabricNotReady
	nvlinkDown
	fabricUnhealthy
	nvlinkBitErrors
	domainMismatch
	imexMismatch
	imexNotReady
	gpuMissing
	railFaulty
	portDown
	nicMissing
	booting
	nicUnresponsive
	pcieNarrow
	rebooted
	gpuThrottled
	gpuSlowClock
	portSlow
	pcieSlow
	nvlinkErrors
	nicErrors
	gpuErrors
	gpuUnderused
	gpuBusy
	remapPending
	programFault
	acsEnabled
	nodeDiffers
	nodeChanged
)

// codes name the causes in the catalogue.
var codes = [...]string{
	gpuLost:         "gpu-lost",
	gpuUnresponsive: "gpu-unresponsive",
	driverMismatch:  "gpu-driver-mismatch",
	gpuECC:          "gpu-ecc",
	gpuXid:          "gpu-xid",
	gpuNeedsReset:   "gpu-needs-reset",
	noFabricManager: "fabric-manager-not-running",
	fabricNotReady:  "fabric-not-ready",
	nvlinkDown:      "nvlink-down",
	fabricUnhealthy: "fabric-unhealthy",
	nvlinkBitErrors: "nvlink-bit-errors",
	domainMismatch:  "nvlink-domain-mismatch",
	imexMismatch:    "imex-members-differ",
	imexNotReady:    "imex-not-ready",
	gpuMissing:      "gpu-missing",
	railFaulty:      "rail-faulty",
	nicMissing:      "nic-missing",
	booting:         "node-booting",
	portDown:        "ib-port-down",
	nicUnresponsive: "nic-unresponsive",
	pcieNarrow:      "pcie-link-narrow",
	rebooted:        "node-rebooted",
	gpuThrottled:    "gpu-throttled",
	gpuSlowClock:    "gpu-slow-clock",
	portSlow:        "ib-port-slow",
	pcieSlow:        "pcie-link-slow",
	nvlinkErrors:    "nvlink-errors",
	nicErrors:       "nic-errors",
	gpuErrors:       "gpu-errors",
	gpuUnderused:    "gpu-underused",
	gpuBusy:         "gpu-busy",
	remapPending:    "gpu-remap-pending",
	programFault:    "gpu-program-fault",
	acsEnabled:      "pcie-acs-enabled",
	nodeDiffers:     "node-differs",
	nodeChanged:     "node-changed",
}
