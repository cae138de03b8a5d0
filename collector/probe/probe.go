// Package probe reads what a node says about its GPUs and NICs, from NVML and from sysfs. It runs
// on sick nodes, so whatever cannot be read costs a field or a note, never the whole probe.
package probe

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"fabricbench/collector/result"
)

// Without persistence mode NVML starts each GPU in turn, so it gets longer than a device.
const driverLimit, deviceLimit = 15 * time.Second, 10 * time.Second

// prober reads one node.
type prober struct {
	host       string
	root       dir // holds sys, proc and dev
	library    nvml.Interface
	startLimit time.Duration // for NVML to start
	readLimit  time.Duration // for each device
}

// Read probes this node. A read that hangs is left behind, and ends with the process.
func Read(ctx context.Context) result.Topology {
	host := nodeName()
	root := cmp.Or(strings.ReplaceAll(os.Getenv("FABRICBENCH_PROBE_ROOT"), "%h", host), "/")
	return prober{host, dir(root), nvml.New(), driverLimit, deviceLimit}.read(ctx)
}

func nodeName() string {
	host, _ := os.Hostname() // Linux always has one
	return cmp.Or(os.Getenv("FABRICBENCH_NODE"), os.Getenv("SLURMD_NODENAME"), host)
}

func (p prober) read(ctx context.Context) result.Topology {
	began := time.Now().UTC().Truncate(time.Millisecond)
	fromNVML := make(chan driverInfo, 1)
	go func() { fromNVML <- p.readDriver(ctx) }()

	imex := readAsync(p.readLimit, imexInfo{}, func(info *imexInfo) { *info = p.readIMEX(ctx) })
	ports := p.startPorts()
	bus, busHung := readAsync(p.readLimit, result.Topology{}, p.scanBus).wait(ctx)
	installed := bus.GPUs
	host := readAsync(p.readLimit, bus, p.hostSteps(installed)...)
	var onBus []*asyncRead[result.GPU]
	for _, gpu := range installed {
		onBus = append(onBus, readAsync(p.readLimit, gpu, p.sysfsSteps(gpu)...))
	}

	t, hung := host.wait(ctx)
	t.Notes = slices.Clone(t.Notes) // a step that hangs may yet append to them
	if hung || busHung {
		t.Notes = append(t.Notes, "a read of sysfs or procfs did not return")
	}
	t.Schema = 1
	t.Host = p.host
	t.Time = began
	t.Block = slurmBlock(p.host)
	t.InstalledGPUs = len(installed)
	t.NICs = waitForPorts(ctx, ports)
	installed = waitForGPUs(ctx, onBus)

	driver := <-fromNVML
	t.Driver = cmp.Or(driver.version, t.Driver)
	t.CUDA = driver.cuda
	t.DriverFault = driver.fault
	t.Tray = driver.tray
	t.GPUs = joinGPUs(driver, installed)
	if onlyAMD := len(t.GPUs) > 0 && !slices.ContainsFunc(t.GPUs, isNVIDIA); !onlyAMD {
		t.Notes = append(t.Notes, driver.notes...)
	}
	fromIMEX, _ := imex.wait(ctx)
	t.IMEX = fromIMEX.imex
	// Many nodes outside racks have IMEX installed, and never use it.
	if fromIMEX.note != "" && t.NVLinkDomains() != nil {
		t.Notes = append(t.Notes, fromIMEX.note)
	}
	if ctx.Err() != nil {
		t.Notes = append(t.Notes, "the probe was interrupted")
	}
	p.fillMatrix(&t)
	return t
}

func isNVIDIA(gpu result.GPU) bool { return gpu.Vendor == "nvidia" }

func waitForGPUs(ctx context.Context, reads []*asyncRead[result.GPU]) (gpus []result.GPU) {
	for _, read := range reads {
		gpu, hung := read.wait(ctx)
		if hung {
			gpu.Fault = cmp.Or(gpu.Fault, result.Unresponsive)
		}
		gpus = append(gpus, gpu)
	}
	return gpus
}

// joinGPUs completes NVML's list from the PCI bus. A sound GPU that a working NVML leaves out
// belongs to another job, and stays out.
func joinGPUs(driver driverInfo, installed []result.GPU) []result.GPU {
	gpus, next := append([]result.GPU{}, driver.gpus...), 0
	if len(gpus) > 0 {
		next = gpus[len(gpus)-1].Index + 1
	}
	for _, onBus := range installed {
		i := slices.IndexFunc(gpus, func(gpu result.GPU) bool { return gpu.PCIBusID == onBus.PCIBusID })
		if i < 0 && onBus.Fault != "" && isNVIDIA(onBus) {
			// NVML gives no address for a GPU that it cannot reach.
			i = slices.IndexFunc(gpus, func(gpu result.GPU) bool { return gpu.PCIBusID == "" && gpu.Fault != "" })
		}
		switch {
		case i >= 0:
			gpu := &gpus[i]
			gpu.PCIBusID = onBus.PCIBusID
			gpu.UUID = cmp.Or(gpu.UUID, onBus.UUID)
			gpu.Name = cmp.Or(gpu.Name, onBus.Name)
			gpu.PCIe = cmp.Or(gpu.PCIe, onBus.PCIe)
			gpu.Fault = cmp.Or(onBus.Fault, gpu.Fault)
			gpu.NUMANode = cmp.Or(onBus.NUMANode, gpu.NUMANode)
			gpu.CPUAffinity = cmp.Or(onBus.CPUAffinity, gpu.CPUAffinity)
		case !driver.isCounted || !isNVIDIA(onBus) || onBus.Fault != "":
			onBus.Index = next
			gpus = append(gpus, onBus)
			next++
		}
	}
	return gpus
}
