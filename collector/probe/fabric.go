package probe

import (
	"bytes"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"fabricbench/collector/result"
)

// fabricInfo returns the newest form of a GPU's fabric information that the driver gives. What an older form lacks is
// zero, which NVML uses for "not supported".
func (n *nvmlGPU) fabricInfo() nvml.GpuFabricInfo_v3 {
	if n.exports("GetGpuFabricInfoV") {
		if info, status := n.device.GetGpuFabricInfoV().V3(); n.succeeded(status) {
			return info
		}
		if info, status := n.device.GetGpuFabricInfoV().V2(); n.succeeded(status) {
			return nvml.GpuFabricInfo_v3{
				ClusterUuid: info.ClusterUuid, CliqueId: info.CliqueId,
				State: info.State, Status: info.Status, HealthMask: info.HealthMask,
			}
		}
	}
	info := orZero(query(n, "GetGpuFabricInfo", n.device.GetGpuFabricInfo))
	return nvml.GpuFabricInfo_v3{
		ClusterUuid: info.ClusterUuid, CliqueId: info.CliqueId, State: info.State, Status: info.Status,
	}
}

// readFabric reads how far a GPU has got with the NVLink switches. Its domain and health mean something only once it
// has got to the end.
func (n *nvmlGPU) readFabric(gpu *result.GPU) {
	switch info := n.fabricInfo(); info.State {
	case nvml.GPU_FABRIC_STATE_NOT_STARTED:
		gpu.Fabric = "not started"
	case nvml.GPU_FABRIC_STATE_IN_PROGRESS:
		gpu.Fabric = "in progress"
	case nvml.GPU_FABRIC_STATE_COMPLETED:
		switch status := nvml.Return(info.Status); status {
		case nvml.ERROR_NOT_SUPPORTED:
			return
		case nvml.SUCCESS:
			gpu.Fabric = result.FabricReady
			gpu.ClusterUUID = formatUUID(info.ClusterUuid)
			gpu.CliqueID = new(info.CliqueId)
		default:
			gpu.Fabric = "failed: " + status.Error()
		}
		gpu.FabricHealth = fabricHealth(info.HealthMask, info.HealthSummary)
	}
}

// formatUUID writes a UUID as nvidia-smi does, and returns "" for one of zeros.
func formatUUID(id [16]uint8) string {
	if id == [16]uint8{} {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

var healthSummaries = map[uint8]string{
	nvml.GPU_FABRIC_HEALTH_SUMMARY_HEALTHY:          result.FabricHealthy,
	nvml.GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY:        "unhealthy",
	nvml.GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY: "limited capacity",
}

var misconfigurations = map[uint32]string{
	2: "wrong system GUID", 3: "wrong chassis serial number", 4: "no partition", 5: "too few NVLinks",
	6: "incompatible GPU firmware", 7: "invalid location", 8: "invalid GPU state",
}

// fabricHealth decodes NVML's mask. It returns nil if the driver has said nothing.
func fabricHealth(mask uint32, summary uint8) *result.FabricHealth {
	if mask == 0 && summary == 0 {
		return nil
	}
	health := &result.FabricHealth{Mask: mask, Summary: healthSummaries[summary]}
	// Each flag has two bits: 0 is not supported, 1 true and 2 false.
	isSet := func(shift int) bool { return mask>>shift&3 == 1 }
	if isSet(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW) {
		health.Problems = append(health.Problems, "degraded bandwidth")
	}
	if isSet(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY) {
		health.Problems = append(health.Problems, "unhealthy route")
	}
	code := mask >> nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_INCORRECT_CONFIGURATION & 0xf
	if name, known := misconfigurations[code]; known {
		health.Problems = append(health.Problems, name)
	} else if code > nvml.GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_NONE {
		health.Problems = append(health.Problems, fmt.Sprint("misconfiguration ", code))
	}
	if isSet(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_RECOVERY) {
		health.Recovery = append(health.Recovery, "route recovery")
	}
	if isSet(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_ACCESS_TIMEOUT_RECOVERY) {
		health.Recovery = append(health.Recovery, "access timeout recovery")
	}
	return health
}

// readTray reads the GPU's place in its rack. Outside a rack the driver may answer with an empty serial number.
func (n *nvmlGPU) readTray(*result.GPU) {
	info := orZero(query(n, "GetPlatformInfo", n.device.GetPlatformInfo))
	serial := bytes.TrimRight(info.ChassisSerialNumber[:], "\x00 ")
	if len(serial) == 0 {
		return
	}
	tray := result.Tray{Chassis: string(serial), Slot: int(info.SlotNumber), Index: int(info.TrayIndex)}
	if bytes.ContainsFunc(serial, func(r rune) bool { return r < ' ' || r > '~' }) {
		tray.Chassis = fmt.Sprintf("%x", serial)
	}
	n.tray.Store(&tray)
}
