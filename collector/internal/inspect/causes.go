// Package inspect turns probes into findings: what one probe shows, what happened between two, and
// how a node differs from its peers or from its past. It reads nothing itself.
package inspect

import "fabricbench/collector/result"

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

// causes gives each the highest severity that it can have.
var causes = [...]result.Cause{
	gpuLost: {Code: "gpu-lost", Severity: result.Error,
		Advice: "Drain the node and power-cycle it. If the GPU drops off the bus again, have its power, cooling and seating checked."},
	gpuUnresponsive: {Code: "gpu-unresponsive", Severity: result.Error,
		Advice: "Drain the node, look for Xids in `dmesg`, and reboot it. If nvidia-smi is merely slow there, start nvidia-persistenced."},
	driverMismatch: {Code: "gpu-driver-mismatch", Severity: result.Error,
		Advice: "The driver was upgraded while its old kernel module stayed loaded. Reboot the node."},
	gpuECC: {Code: "gpu-ecc", Severity: result.Error,
		Advice: "Drain the node and reset the GPU (`nvidia-smi -r`). Have it replaced if the errors return or a row remap has failed."},
	gpuXid: {Code: "gpu-xid", Severity: result.Error,
		Advice: "Look the number up in NVIDIA's Xid catalog. Unless the GPU has been reset since, drain the node, run nvidia-bug-report.sh and reboot."},
	gpuNeedsReset: {Code: "gpu-needs-reset", Severity: result.Error,
		Advice: "Drain the node, then reset the GPU (`nvidia-smi -r`) or reboot. `dmesg` has the Xid that led to it."},
	noFabricManager: {Code: "fabric-manager-not-running", Severity: result.Error,
		Advice: "Run `systemctl enable --now nvidia-fabricmanager`. Its version must be the driver's."},
	fabricNotReady: {Code: "fabric-not-ready", Severity: result.Error,
		Advice: "CUDA cannot start on this GPU. Read /var/log/fabricmanager.log; then stop Fabric Manager, reset the GPUs and start it again."},
	nvlinkDown: {Code: "nvlink-down", Severity: result.Error,
		Advice: "Confirm with `nvidia-smi nvlink -s`, drain the node and reset its GPUs. A link that stays down needs service."},
	gpuMissing: {Code: "gpu-missing", Severity: result.Error,
		Advice: "Power-cycle the node, and have it serviced if `lspci` still lacks the GPU. If the node was built so, correct gpus_per_node."},
	railFaulty: {Code: "rail-faulty", Severity: result.Error,
		Advice: "Look at this rail's leaf switch and the subnet manager, and drain no node. If the nodes were built so, correct nics and nic_gbps."},
	nicMissing: {Code: "nic-missing", Severity: result.Error,
		Advice: "Look for the card in `lspci` and for its driver's errors in `dmesg`, and power-cycle the node. If it was built so, correct nics."},
	booting: {Code: "node-booting", Severity: result.Error,
		Advice: "Links and Fabric Manager can take minutes to start. Look again when the node has been up for ten."},
	portDown: {Code: "ib-port-down", Severity: result.Error,
		Advice: "Check the port with `ibstat` and `mlxlink`, then its cable and switch port. INIT means that no subnet manager has set it up."},
	nicUnresponsive: {Code: "nic-unresponsive", Severity: result.Warning,
		Advice: "Look for the card's firmware timeouts in `dmesg`; reset the card or reboot."},
	pcieNarrow: {Code: "pcie-link-narrow", Severity: result.Error,
		Advice: "Compare LnkSta with LnkCap in `lspci -vv`. Unless the slot is wired so, drain the node, power-cycle it, and reseat the card or its riser."},
	rebooted: {Code: "node-rebooted", Severity: result.Warning,
		Advice: "`journalctl -b -1` and the BMC's event log may say why."},
	gpuThrottled: {Code: "gpu-throttled", Severity: result.Warning,
		Advice: "Check the node's fans, inlet temperature and power supplies; `nvidia-smi -q -d PERFORMANCE` shows how long it has lasted."},
	gpuSlowClock: {Code: "gpu-slow-clock", Severity: result.Warning,
		Advice: "All ranks wait for the slowest. Compare its cooling, power limit and locked clocks with a peer's: `nvidia-smi -q -d CLOCK,POWER,TEMPERATURE`."},
	portSlow: {Code: "ib-port-slow", Severity: result.Error,
		Advice: "See what the link negotiated with `mlxlink`; reseat or replace the cable, and check the switch port's speed."},
	pcieSlow: {Code: "pcie-link-slow", Severity: result.Error,
		Advice: "Check the slot's generation in the BIOS, and look for PCIe AER errors in `dmesg`; reseat the card if there are any."},
	nvlinkErrors: {Code: "nvlink-errors", Severity: result.Warning,
		Advice: "Watch `nvidia-smi nvlink -e` under load. If the counts keep rising, drain the node and have its GPU board checked."},
	nicErrors: {Code: "nic-errors", Severity: result.Error,
		Advice: "Symbol, receive and recovery errors point to this port's cable or optics; timeouts, drops and discards to congestion or a peer."},
	gpuErrors: {Code: "gpu-errors", Severity: result.Warning,
		Advice: "The GPU recovered from these. If they keep rising, run `dcgmi diag -r 3`; for PCIe replays, reseat the card."},
	gpuUnderused: {Code: "gpu-underused", Severity: result.Warning,
		Advice: "Its peers may be waiting for this rank. Look at the rank's stack, its CPU binding and its data loading."},
	gpuBusy: {Code: "gpu-busy", Severity: result.Warning,
		Advice: "The results may be low. End what earlier jobs left behind, or ask for the nodes with --exclusive."},
	remapPending: {Code: "gpu-remap-pending", Severity: result.Warning,
		Advice: "Reset the GPU (`nvidia-smi -r`) when the node is next idle, to take the bad memory out of use."},
	programFault: {Code: "gpu-program-fault", Severity: result.Warning,
		Advice: "This Xid usually comes from the program, not the GPU. Suspect the GPU only if other programs fault on it too."},
	acsEnabled: {Code: "pcie-acs-enabled", Severity: result.Warning,
		Advice: "GPUDirect traffic takes a detour through the CPU, or fails. On bare metal turn ACS off in the BIOS or with setpci; virtual machines need it, with ATS."},
	nodeDiffers: {Code: "node-differs", Severity: result.Warning,
		Advice: "Bring the nodes into line, or keep unlike nodes out of one job."},
	nodeChanged: {Code: "node-changed", Severity: result.Info,
		Advice: "If the results moved since then, look at this change first."},
}

// Causes lists the codes of all findings, most important first.
func Causes() []result.Cause { return append([]result.Cause{}, causes[:]...) }
