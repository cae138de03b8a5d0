package probe

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// hostSteps returns the steps that read what belongs to no one device.
func (p prober) hostSteps(gpus []result.GPU) []func(*result.Topology) {
	return []func(*result.Topology){
		p.readSystem, p.readModules, p.readMemlock, p.findFabricManager,
		func(t *result.Topology) {
			if slices.ContainsFunc(gpus, isNVIDIA) || p.root.has("proc/driver/nvidia") {
				if t.Xids = readXids(p.root.path("dev/kmsg")); t.Xids == nil {
					t.Notes = append(t.Notes, "Xids are unknown: the kernel log cannot be read, which may take root")
				}
			}
		},
		func(t *result.Topology) { t.ACSBridges = p.redirectingBridges(gpus) },
		func(t *result.Topology) {
			restricted := parseCount(p.root.field("proc/driver/nvidia/params", "RmProfilingAdminOnly"))
			if restricted != nil {
				t.ProfilingRestricted = new(*restricted != 0)
			}
		},
	}
}

func (p prober) readSystem(t *result.Topology) {
	if !p.root.has("sys") {
		t.Notes = append(t.Notes, "there is no "+p.root.path("sys"))
	}
	t.BootID = p.root.text("proc/sys/kernel/random/boot_id")
	t.Kernel = p.root.text("proc/sys/kernel/osrelease")
	seconds, _, _ := strings.Cut(p.root.text("proc/uptime"), ".")
	t.UptimeS = parseCount(seconds)
	t.Product = p.root.text("sys/class/dmi/id/product_name")
	t.Serial = p.root.text("sys/class/dmi/id/product_serial")
}

func (p prober) readModules(t *result.Topology) {
	modules := p.root.sub("sys/module")
	t.Driver = cmp.Or(modules.text("nvidia/version"), modules.text("amdgpu/version"))
	t.GDRDrv = modules.has("gdrdrv")
	for _, name := range []string{"nvidia_peermem", "nv_peer_mem", "efa_nv_peermem"} {
		if modules.has(name) {
			t.PeerMemory = name
			break
		}
	}
}

func (p prober) readMemlock(t *result.Topology) {
	_, limits, _ := strings.Cut(p.root.text("proc/self/limits"), "Max locked memory")
	softAndHard := strings.Fields(limits)
	if len(softAndHard) < 2 {
		return
	}
	if hard := softAndHard[1]; hard == "unlimited" {
		t.MemlockBytes = new(int64(result.Unlimited))
	} else if bytes := parseCount(hard); bytes != nil {
		t.MemlockBytes = new(int64(*bytes))
	}
}

func (p prober) findFabricManager(t *result.Topology) {
	if t.NVSwitches > 0 {
		t.FabricManager = p.isRunning("nv-fabricmanage")
	}
}

// isRunning reports whether a process has this name, of which the kernel keeps 15 characters. It returns nil if the
// host's processes cannot be seen.
func (p prober) isRunning(name string) *bool {
	processes := p.root.sub("proc")
	for _, pid := range processes.list(".") {
		if parseCount(pid) != nil && processes.text(pid+"/comm") == name {
			return new(true)
		}
	}
	// A container or hidepid hides the host's daemons, and the kernel's threads with them.
	if processes.text("2/comm") == "kthreadd" {
		return new(false)
	}
	return nil
}

// slurmBlock returns a host's block under topology/block, from what slurmd tells each task: "BLOCK.HOST". A launcher
// may have passed on another host's.
func slurmBlock(host string) string {
	block, isOwn := strings.CutSuffix(os.Getenv("SLURM_TOPOLOGY_ADDR"), "."+host)
	if !isOwn || os.Getenv("SLURM_TOPOLOGY_ADDR_PATTERN") != "block.node" {
		return ""
	}
	return block
}
