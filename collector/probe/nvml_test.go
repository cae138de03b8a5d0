package probe

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock/server"

	"fabricbench/collector/result"
)

func TestLayouts(t *testing.T) {
	for name, test := range map[string]struct {
		peers func(gpu int) []int
		row   string // of GPU 0
	}{
		"NVSwitch": {
			func(int) []int { return slices.Repeat([]int{toSwitch}, 12) },
			"X NV12 NV12 NV12 NV12 NV12 NV12 NV12",
		},
		"direct": {
			func(i int) []int { return []int{i ^ 1, i ^ 2, i ^ 3, i ^ 3, i ^ 4, i ^ 4} },
			"X NV1 NV1 NV2 NV2 SYS SYS SYS",
		},
		"PCIe only": {func(int) []int { return nil }, "X PIX NODE NODE SYS SYS SYS SYS"},
		"no bridge": {func(int) []int { return []int{unplugged, unplugged} }, "X PIX NODE NODE SYS SYS SYS SYS"},
	} {
		t.Run(name, func(t *testing.T) {
			m := eightGPUs(t)
			for i, gpu := range m.gpus {
				wire(gpu, test.peers(i)...)
			}
			got := m.read()
			m.equal("GPUs", strings.Join(got.GPUs[0].ToGPUs, " "), test.row)
			m.equal("NICs", strings.Join(got.GPUs[2].ToNICs, " "), "NODE NODE PIX PIX SYS SYS SYS SYS")
			for i, gpu := range got.GPUs {
				m.equal("nearest NIC", gpu.NearestNIC, got.NICs[i].Name)
			}
			m.equal("versions and notes", []any{got.Driver, got.CUDA, got.Notes},
				[]any{m.server.DriverVersion, "12.4", []string(nil)})
		})
	}
}

func answerAll(gpu *server.Device) {
	gpu.GetSerialFunc, gpu.GetVbiosVersionFunc = answer("1650"), answer("92.00.45")
	gpu.GetCurrPcieLinkGenerationFunc, gpu.GetMaxPcieLinkGenerationFunc = answer(1), answer(4)
	gpu.GetCurrPcieLinkWidthFunc, gpu.GetMaxPcieLinkWidthFunc = answer(8), answer(16)
	gpu.GetClockInfoFunc = func(clock nvml.ClockType) (uint32, nvml.Return) {
		return map[nvml.ClockType]uint32{nvml.CLOCK_SM: 1095, nvml.CLOCK_MEM: 1215}[clock], nvml.SUCCESS
	}
	gpu.GetMaxClockInfoFunc = func(nvml.ClockType) (uint32, nvml.Return) { return 1410, nvml.SUCCESS }
	gpu.GetTemperatureFunc = func(nvml.TemperatureSensors) (uint32, nvml.Return) { return 88, nvml.SUCCESS }
	gpu.GetPowerUsageFunc, gpu.GetEnforcedPowerLimitFunc = answer[uint32](312_600), answer[uint32](400_000)
	gpu.GetUtilizationRatesFunc, gpu.GetPcieReplayCounterFunc = answer(nvml.Utilization{Gpu: 0}), answer(0)
	gpu.GetCurrentClocksEventReasonsFunc = answer[uint64](nvml.ClocksEventReasonGpuIdle |
		nvml.ClocksEventReasonSwPowerCap | nvml.ClocksThrottleReasonHwThermalSlowdown)
	gpu.GetEccModeFunc = func() (_, _ nvml.EnableState, _ nvml.Return) {
		return nvml.FEATURE_ENABLED, nvml.FEATURE_DISABLED, nvml.SUCCESS
	}
	gpu.GetTotalEccErrorsFunc = func(kind nvml.MemoryErrorType, _ nvml.EccCounterType) (uint64, nvml.Return) {
		counts := map[nvml.MemoryErrorType]uint64{
			nvml.MEMORY_ERROR_TYPE_CORRECTED:   7,
			nvml.MEMORY_ERROR_TYPE_UNCORRECTED: 2,
		}
		return counts[kind], nvml.SUCCESS
	}
	gpu.GetRemappedRowsFunc = func() (int, int, bool, bool, nvml.Return) { return 1, 2, true, false, nvml.SUCCESS }
	gpu.GetGpuFabricInfoFunc = answer(nvml.GpuFabricInfo{State: nvml.GPU_FABRIC_STATE_COMPLETED})
	gpu.GetComputeRunningProcessesFunc = answer([]nvml.ProcessInfo{
		{Pid: 77, UsedGpuMemory: 5 << 20},
		{Pid: 78, UsedGpuMemory: math.MaxUint64},
	})
	wire(gpu, append([]int{unplugged}, slices.Repeat([]int{toSwitch}, 17)...)...)
	gpu.GetNvLinkErrorCounterFunc = func(link int, counter nvml.NvLinkErrorCounter) (uint64, nvml.Return) {
		if link == 3 && counter == nvml.NVLINK_ERROR_DL_RECOVERY {
			return 4, nvml.SUCCESS
		}
		return 0, nvml.SUCCESS
	}
}

func TestEveryField(t *testing.T) {
	m := eightGPUs(t)
	m.write("proc/77", "comm", "python3")
	for _, gpu := range m.gpus {
		answerAll(gpu)
	}
	got := m.read()
	m.equal("GPU", got.GPUs[7], result.GPU{
		Index: 7, UUID: m.gpus[7].UUID, Name: m.gpus[7].Config.Name,
		PCIBusID: "0000:74:00.0", Vendor: "nvidia", Serial: "1650", VBIOS: "92.00.45",
		MemoryMiB: 40960, PCIe: result.PCIe{Generation: 1, MaxGeneration: 4, Width: 8, MaxWidth: 16},
		NUMANode: new(1), CPUAffinity: "32-63", MIG: new(false),
		ClockMHz: new(1095), MaxClockMHz: 1410, MemoryClockMHz: new(1215),
		UtilizationPercent: new(0), MemoryBusyPercent: new(0),
		TemperatureC: new(88), PowerW: new(313), PowerLimitW: 400,
		Throttle: []string{"sw_power_cap", "hw_thermal"}, ECC: new(true),
		RemapPending: new(true), RemapFailed: new(false),
		Errors: result.Counters{"ecc_corrected": 7, "ecc_uncorrected": 2, "remapped_rows": 3},
		NVLinks: &result.NVLinks{
			Active: 17, Inactive: []int{0}, Peers: map[string]int{"nvswitch": 17},
			Errors: result.Counters{"3/recovery": 4},
		},
		Fabric: "ready", CliqueID: new(uint32(0)),
		Processes: []result.Process{{PID: 77, Name: "python3", MemoryMiB: new(5)}, {PID: 78}},
		ToGPUs:    strings.Fields("NV17 NV17 NV17 NV17 NV17 NV17 NV17 X"),
		ToNICs:    strings.Fields("SYS SYS SYS SYS NODE NODE PIX PIX"), NearestNIC: "mlx5_7",
	})

	text, err := json.Marshal(got)
	m.must(err)
	var back result.Topology
	m.must(json.Unmarshal(text, &back))
	m.equal("read back", back, got)
	if len(text) > 11_000 {
		t.Errorf("the JSON has %d bytes, and every job stores it twice for each node", len(text))
	}
}

func TestNotSupportedIsUnknown(t *testing.T) {
	m := eightGPUs(t)
	m.write(pciDevices+"/"+gpuAddress(0), "numa_node", "-1", "local_cpulist", "",
		"current_link_width", "255", "current_link_speed", "Unknown")
	got := m.read().GPUs[0]
	got.ToGPUs, got.ToNICs = nil, nil
	m.equal("GPU", got, result.GPU{
		UUID: m.gpus[0].UUID, Name: m.gpus[0].Config.Name, PCIBusID: gpuAddress(0),
		Vendor: "nvidia", MemoryMiB: 40960, MIG: new(false),
		PCIe: result.PCIe{MaxGeneration: 4, MaxWidth: 16}, NearestNIC: "mlx5_0",
	})
}

func TestOtherGenerations(t *testing.T) {
	m := eightGPUs(t)
	m.lackFunctions("nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetRemappedRows",
		"nvmlDeviceGetGpuFabricInfo", "nvmlDeviceGetMigMode")
	for _, gpu := range m.gpus { // calling one of these panics
		gpu.GetCurrentClocksEventReasonsFunc = nil
		gpu.GetRemappedRowsFunc = nil
		gpu.GetGpuFabricInfoFunc = nil
		gpu.GetMigModeFunc = nil
	}
	gpu := m.gpus[0]
	gpu.GetCurrentClocksThrottleReasonsFunc = answer[uint64](nvml.ClocksThrottleReasonHwPowerBrakeSlowdown)
	gpu.GetRetiredPagesPendingStatusFunc = answer(nvml.FEATURE_ENABLED)
	m.write(pciDevices+"/"+gpuAddress(0), "numa_node", "-1", "local_cpulist", "")
	gpu.GetCpuAffinityFunc = func(int) ([]uint, nvml.Return) { return []uint{0b1111 | 1<<63, 0b101}, nvml.SUCCESS }
	gpu.GetMemoryAffinityFunc = func(int, nvml.AffinityScope) ([]uint, nvml.Return) {
		return []uint{0b100}, nvml.SUCCESS
	}
	wire(gpu, toSwitch, toSwitch)
	gpu.GetFieldValuesFunc = func(fields []nvml.FieldValue) nvml.Return {
		for i, field := range fields {
			fields[i].ValueType = uint32(nvml.VALUE_TYPE_UNSIGNED_LONG_LONG)
			binary.NativeEndian.PutUint64(fields[i].Value[:], uint64(9*field.ScopeId))
			if field.FieldId != nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS {
				fields[i].NvmlReturn = uint32(nvml.ERROR_NOT_SUPPORTED)
			}
		}
		return nvml.SUCCESS
	}
	got := m.read().GPUs[0]
	m.equal("throttle, retired pages, affinity and link errors",
		[]any{got.Throttle, got.RemapPending, got.CPUAffinity, got.NUMANode, got.NVLinks.Errors},
		[]any{[]string{"hw_power_brake"}, new(true), "0-3,63-64,66", new(2), result.Counters{"1/receive_errors": 9}})
}

func TestFabricStates(t *testing.T) {
	m := eightGPUs(t)
	for i, info := range []nvml.GpuFabricInfo{
		{State: nvml.GPU_FABRIC_STATE_NOT_SUPPORTED}, {State: nvml.GPU_FABRIC_STATE_NOT_STARTED},
		{State: nvml.GPU_FABRIC_STATE_IN_PROGRESS},
		{State: nvml.GPU_FABRIC_STATE_COMPLETED},
		{State: nvml.GPU_FABRIC_STATE_COMPLETED, Status: uint32(nvml.ERROR_TIMEOUT)},
	} {
		m.gpus[i].GetGpuFabricInfoFunc = answer(info)
	}
	var states []string
	for _, gpu := range m.read().GPUs[:5] {
		states = append(states, gpu.Fabric)
	}
	m.equal("states", states,
		[]string{"", "not started", "in progress", "ready", "failed: " + nvml.ERROR_TIMEOUT.Error()})
}
