package probe

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"fabricbench/collector/result"
)

// driverInfo is what NVML says of the driver and its GPUs.
type driverInfo struct {
	version, cuda string
	fault         result.Fault
	isCounted     bool // count is known
	count         int
	gpus          []result.GPU
	tray          *result.Tray
	notes         []string
}

// readDriver reads the driver and each GPU through NVML. It never shuts NVML down: that would unload the library
// under a call that still hangs.
func (p prober) readDriver(ctx context.Context) driverInfo {
	d, hung := readAsync(p.startLimit, driverInfo{}, p.openDriver).wait(ctx)
	if hung {
		d.fault = result.Unresponsive
	}
	var reads []*asyncRead[result.GPU]
	var tray atomic.Pointer[result.Tray]
	for index := range d.count {
		reader := &nvmlGPU{library: p.library, root: p.root, tray: &tray, countUntil: time.Now().Add(p.readLimit / 2)}
		reads = append(reads, readAsync(p.readLimit, result.GPU{Index: index, Vendor: "nvidia"}, reader.steps()...))
	}
	d.gpus = slices.DeleteFunc(waitForGPUs(ctx, reads), func(gpu result.GPU) bool {
		return gpu.Fault == "" && gpu.UUID == "" && gpu.PCIBusID == ""
	})
	d.tray = tray.Load()
	if denied := d.count - len(d.gpus); denied > 0 {
		d.notes = append(d.notes, fmt.Sprintf("NVML gave no access to %d of its %d GPUs", denied, d.count))
	}
	return d
}

func (p prober) openDriver(d *driverInfo) {
	// The library binds lazily, so any call after a failed Init would kill the process.
	switch status := p.library.Init(); status {
	case nvml.SUCCESS:
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		d.notes = []string{"no NVIDIA driver: libnvidia-ml.so.1 was not found"}
		return
	case nvml.ERROR_DRIVER_NOT_LOADED:
		d.notes = []string{"no NVIDIA driver: its kernel module is not loaded"}
		return
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		d.fault = result.Mismatched
		return
	default:
		d.notes = []string{fmt.Sprintf("NVML did not start: error %d", int(status))}
		return
	}
	if version, status := p.library.SystemGetDriverVersion(); status == nvml.SUCCESS {
		d.version = version
	}
	if version, status := p.library.SystemGetCudaDriverVersion(); status == nvml.SUCCESS {
		d.cuda = fmt.Sprintf("%d.%d", version/1000, version%1000/10)
	}
	if count, status := p.library.DeviceGetCount(); status == nvml.SUCCESS {
		d.count, d.isCounted = count, true
	} else {
		d.notes = []string{"NVML did not count its GPUs: " + status.Error()}
	}
}

// nvmlGPU asks NVML about one GPU.
type nvmlGPU struct {
	library nvml.Interface
	root    dir
	device  nvml.Device
	fault   result.Fault
	tray    *atomic.Pointer[result.Tray] // the node's, which any of its GPUs may tell
	// NVLink's counters take hundreds of calls. Past this time they stay unknown, lest a slow GPU pass for hung.
	countUntil time.Time
}

// steps returns the steps that read the GPU. Its identity comes first, so that one which hangs can be named.
func (n *nvmlGPU) steps() []func(*result.GPU) {
	steps := []func(*result.GPU){n.open}
	for _, step := range []func(*result.GPU){
		n.locate, n.identify, n.readPCIe, n.readAffinity, n.readLoad, n.readThrottle, n.readThrottledTime,
		n.readErrors, n.readRecoveryAction, n.readFabric, n.readTray, n.readProcesses, n.readNVLinks,
	} {
		steps = append(steps, func(gpu *result.GPU) {
			if n.device != nil && n.fault != result.Lost {
				step(gpu)
				gpu.Fault = n.fault
			}
		})
	}
	return steps
}

func (n *nvmlGPU) open(gpu *result.GPU) {
	device, status := n.library.DeviceGetHandleByIndex(gpu.Index)
	if n.succeeded(status) {
		n.device = device
	} else if status == nvml.ERROR_UNKNOWN { // how most drivers refuse a GPU that has left the bus
		n.fault = result.Lost
	}
	gpu.Fault = n.fault
}

// exports reports whether the driver has a function. A call of one that it lacks would kill the process.
func (n *nvmlGPU) exports(function string) bool {
	return n.library.Extensions().LookupSymbol("nvmlDevice"+function) == nil
}

// succeeded reports whether a call did, and notes the errors that are faults. Others, such as Not Supported, are none.
func (n *nvmlGPU) succeeded(status nvml.Return) bool {
	switch status {
	case nvml.ERROR_GPU_IS_LOST:
		n.fault = result.Lost
	case nvml.ERROR_RESET_REQUIRED:
		n.fault = result.NeedsReset
	}
	return status == nvml.SUCCESS
}

// query calls the named function if the driver has it, and returns nil for no answer.
func query[T any](n *nvmlGPU, function string, call func() (T, nvml.Return)) *T {
	if n.exports(function) {
		if value, status := call(); n.succeeded(status) {
			return &value
		}
	}
	return nil
}

// queryWith is query for a function with an argument.
func queryWith[A, T any](n *nvmlGPU, function string, call func(A) (T, nvml.Return), argument A) *T {
	return query(n, function, func() (T, nvml.Return) { return call(argument) })
}
