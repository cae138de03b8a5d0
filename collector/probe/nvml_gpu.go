package probe

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
)

const (
	maxProcesses = 8 // of a GPU
	maxCPUs      = 1024
)

func busID(pci nvml.PciInfo) string {
	return fmt.Sprintf("%04x:%02x:%02x.0", pci.Domain, pci.Bus, pci.Device)
}

func (n *nvmlGPU) locate(gpu *result.GPU) {
	if pci := query(n, "GetPciInfo_v3", n.device.GetPciInfo); pci != nil {
		gpu.PCIBusID = busID(*pci)
	}
}

func (n *nvmlGPU) identify(gpu *result.GPU) {
	gpu.UUID = orZero(query(n, "GetUUID", n.device.GetUUID))
	gpu.Name = orZero(query(n, "GetName", n.device.GetName))
	gpu.Serial = orZero(query(n, "GetSerial", n.device.GetSerial))
	gpu.VBIOS = orZero(query(n, "GetVbiosVersion", n.device.GetVbiosVersion))
	gpu.MemoryMiB = int(orZero(query(n, "GetMemoryInfo", n.device.GetMemoryInfo)).Total >> 20)
	gpu.MIG = query(n, "GetMigMode", func() (bool, nvml.Return) {
		current, _, status := n.device.GetMigMode()
		return current == nvml.DEVICE_MIG_ENABLE, status
	})
}

func (n *nvmlGPU) readPCIe(gpu *result.GPU) {
	gpu.PCIe = result.PCIe{
		Generation:    orZero(query(n, "GetCurrPcieLinkGeneration", n.device.GetCurrPcieLinkGeneration)),
		MaxGeneration: orZero(query(n, "GetMaxPcieLinkGeneration", n.device.GetMaxPcieLinkGeneration)),
		Width:         orZero(query(n, "GetCurrPcieLinkWidth", n.device.GetCurrPcieLinkWidth)),
		MaxWidth:      orZero(query(n, "GetMaxPcieLinkWidth", n.device.GetMaxPcieLinkWidth)),
	}
}

func (n *nvmlGPU) readAffinity(gpu *result.GPU) {
	gpu.CPUAffinity = bitRanges(orZero(queryWith(n, "GetCpuAffinity", n.device.GetCpuAffinity, maxCPUs)))
	nodes := query(n, "GetMemoryAffinity", func() ([]uint, nvml.Return) {
		return n.device.GetMemoryAffinity(bits.UintSize, nvml.AFFINITY_SCOPE_NODE)
	})
	gpu.NUMANode = parseCount(bitRanges(orZero(nodes)))
}

// bitRanges writes a mask as the kernel writes a list of CPUs.
func bitRanges(mask []uint) string {
	var set []int
	for bit := range len(mask) * bits.UintSize {
		if mask[bit/bits.UintSize]>>(bit%bits.UintSize)&1 == 1 {
			set = append(set, bit)
		}
	}
	return hostlist.Ranges(set)
}

func (n *nvmlGPU) readLoad(gpu *result.GPU) {
	gpu.ClockMHz = scaled(queryWith(n, "GetClockInfo", n.device.GetClockInfo, nvml.CLOCK_SM), 1)
	gpu.MemoryClockMHz = scaled(queryWith(n, "GetClockInfo", n.device.GetClockInfo, nvml.CLOCK_MEM), 1)
	gpu.MaxClockMHz = int(orZero(queryWith(n, "GetMaxClockInfo", n.device.GetMaxClockInfo, nvml.CLOCK_SM)))
	gpu.TemperatureC = scaled(queryWith(n, "GetTemperature", n.device.GetTemperature, nvml.TEMPERATURE_GPU), 1)
	gpu.PowerW = scaled(query(n, "GetPowerUsage", n.device.GetPowerUsage), 1000)
	gpu.PowerLimitW = orZero(scaled(query(n, "GetEnforcedPowerLimit", n.device.GetEnforcedPowerLimit), 1000))
	if rates := query(n, "GetUtilizationRates", n.device.GetUtilizationRates); rates != nil {
		gpu.UtilizationPercent = new(int(rates.Gpu))
		gpu.MemoryBusyPercent = new(int(rates.Memory))
	}
}

// throttleReasons names the bits of NVML's mask, from the one after idleness.
var throttleReasons = []string{
	"clock_setting", "sw_power_cap", "hw_slowdown", "sync_boost", "sw_thermal", "hw_thermal", "hw_power_brake",
}

func (n *nvmlGPU) readThrottle(gpu *result.GPU) {
	mask := query(n, "GetCurrentClocksEventReasons", n.device.GetCurrentClocksEventReasons)
	if mask == nil { // its name before driver 535
		mask = query(n, "GetCurrentClocksThrottleReasons", n.device.GetCurrentClocksThrottleReasons)
	}
	if mask == nil {
		return
	}
	gpu.Throttle = []string{}
	for i, reason := range throttleReasons {
		if *mask&(nvml.ClocksEventReasonApplicationsClocksSetting<<i) != 0 {
			gpu.Throttle = append(gpu.Throttle, reason)
		}
	}
}

// readThrottledTime reads the counters that show throttling between two probes. Older drivers count only the power cap
// and heat.
func (n *nvmlGPU) readThrottledTime(gpu *result.GPU) {
	const (
		powerCap   = nvml.FI_DEV_PERF_POLICY_POWER
		oldThermal = nvml.FI_DEV_PERF_POLICY_THERMAL
		swThermal  = nvml.FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN
		hwThermal  = nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN
		powerBrake = nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN
	)
	values := n.readFields(0, powerCap, oldThermal, swThermal, hwThermal, powerBrake)
	for reason, nanoseconds := range map[string]*uint64{
		"sw_power_cap":   values[powerCap],
		"sw_thermal":     cmp.Or(values[swThermal], values[oldThermal]),
		"hw_thermal":     values[hwThermal],
		"hw_power_brake": values[powerBrake],
	} {
		addCounter(&gpu.ThrottledMS, reason, scaled(nanoseconds, 1e6))
	}
}

func (n *nvmlGPU) readErrors(gpu *result.GPU) {
	gpu.ECC = query(n, "GetEccMode", func() (bool, nvml.Return) {
		current, _, status := n.device.GetEccMode()
		return current == nvml.FEATURE_ENABLED, status
	})
	total := func(kind nvml.MemoryErrorType) (uint64, nvml.Return) {
		return n.device.GetTotalEccErrors(kind, nvml.VOLATILE_ECC)
	}
	corrected := queryWith(n, "GetTotalEccErrors", total, nvml.MEMORY_ERROR_TYPE_CORRECTED)
	uncorrected := queryWith(n, "GetTotalEccErrors", total, nvml.MEMORY_ERROR_TYPE_UNCORRECTED)
	addCounter(&gpu.Errors, result.ECCCorrected, corrected)
	addCounter(&gpu.Errors, result.ECCUncorrected, uncorrected)
	addCounter(&gpu.Errors, result.PCIeReplays, query(n, "GetPcieReplayCounter", n.device.GetPcieReplayCounter))

	if n.exports("GetRemappedRows") {
		if corrected, uncorrected, pending, failed, status := n.device.GetRemappedRows(); n.succeeded(status) {
			addCounter(&gpu.Errors, result.RemappedRows, new(corrected+uncorrected))
			gpu.RemapPending, gpu.RemapFailed = &pending, &failed
			return
		}
	}
	// GPUs before Ampere retire pages instead.
	if pending := query(n, "GetRetiredPagesPendingStatus", n.device.GetRetiredPagesPendingStatus); pending != nil {
		gpu.RemapPending = new(*pending == nvml.FEATURE_ENABLED)
	}
}

// recoveryActions names the values of nvmlDeviceGpuRecoveryAction_t.
var recoveryActions = []string{
	result.NoRecovery, "reset", "reboot", "drain P2P", "drain and reset", result.RecoverIMEX, "bus reset",
	"system reboot",
}

// readRecoveryAction reads what the driver says that the GPU needs. Drivers say so from 570 on.
func (n *nvmlGPU) readRecoveryAction(gpu *result.GPU) {
	const field = nvml.FI_DEV_GET_GPU_RECOVERY_ACTION
	switch action := n.readFields(0, field)[field]; {
	case action == nil:
	case *action < uint64(len(recoveryActions)):
		gpu.RecoveryAction = recoveryActions[*action]
	default:
		gpu.RecoveryAction = fmt.Sprint("number ", *action)
	}
}

func (n *nvmlGPU) readProcesses(gpu *result.GPU) {
	running := query(n, "GetComputeRunningProcesses", n.device.GetComputeRunningProcesses)
	if running == nil {
		return
	}
	gpu.Processes = []result.Process{}
	for _, info := range (*running)[:min(len(*running), maxProcesses)] {
		process := result.Process{PID: int(info.Pid), Name: n.root.text(fmt.Sprintf("proc/%d/comm", info.Pid))}
		if info.UsedGpuMemory != math.MaxUint64 { // NVML's "not available"
			process.MemoryMiB = new(int(info.UsedGpuMemory >> 20))
		}
		gpu.Processes = append(gpu.Processes, process)
	}
}
