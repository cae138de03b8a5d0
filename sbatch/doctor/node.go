package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/analyze"
	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
	"fabricbench/collector/units"
	"fabricbench/containers"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/templates"
)

// enoughMemlock is a limit that a site must have raised on purpose: the defaults are 8 MiB at most.
const enoughMemlock = units.GiB

// node is what a job needs, with one node's probe. Each of its checks returns a status, the reason and the fix.
type node struct {
	needs templates.Needs
	*result.Topology
	faults []result.Finding
}

// nodeOutcomes runs those checks of one node's hardware and limits that apply to a job.
func nodeOutcomes(needs templates.Needs, facts map[string]string, advice sbatch.Advice) []outcome {
	topology, problem := nodes.ReadProbe(facts)
	var builtIn *analyze.Rules
	n := node{needs, topology, builtIn.Faults(topology, analyze.Expected{})}
	outcomes := []outcome{
		n.memlock(facts["memlock_limit"], advice.Memlock), coreLimit(facts["core_limit"], advice.CoreLimit),
	}
	nvidia, betweenNodes := needs.Vendor == hardware.NVIDIA, needs.Fabric != hardware.TCP
	for _, c := range []struct {
		name    string
		applies bool
		run     func() (status, string, string)
	}{
		{"gpus", needs.Vendor != "", n.gpus},
		{"driver", nvidia, n.driver},
		{"fabric-manager", nvidia, n.fabricManager},
		{"rdma", betweenNodes, n.rdma},
		{"gdrdrv", needs.GDRCopy || nvidia && betweenNodes, n.gdrdrv},
		{"peer-memory", needs.PeerMemory || nvidia && betweenNodes, n.peerMemory},
		{"profiling", needs.Profiling, n.profiling},
		{"hardware", true, nil},
	} {
		switch {
		case !c.applies:
		case topology == nil:
			outcomes = append(outcomes, outcome{c.name, notChecked, problem, ""})
		case c.run == nil:
			outcomes = append(outcomes, n.otherFaults()...)
		default:
			status, reason, fix := c.run()
			outcomes = append(outcomes, outcome{c.name, status, reason, fix})
		}
	}
	return outcomes
}

// memlock checks the hard limit, to which each task raises its own. shellLimit is used if the probe has none.
func (n node) memlock(shellLimit, fix string) outcome {
	limit := int64(result.Unlimited)
	if kib, err := strconv.ParseInt(shellLimit, 10, 64); err == nil {
		limit = kib * units.KiB
	}
	if n.Topology != nil && n.MemlockBytes != nil {
		limit = *n.MemlockBytes
	}
	o := outcome{"memlock", failed, fmt.Sprintf("a task may lock only %d KiB", limit/units.KiB), fix}
	switch hasNICs := n.Topology != nil && len(n.NICs) > 0; {
	case limit == result.Unlimited:
		return outcome{"memlock", ok, "unlimited", ""}
	case n.needs.Fabric == hardware.TCP:
		return outcome{"memlock", ok, o.Reason + ", but this job uses no RDMA", ""}
	case n.needs.InPod:
		return outcome{"memlock", ok, o.Reason + ", but the pod's IPC_LOCK lifts that limit", ""}
	case limit >= enoughMemlock || n.needs.Fabric == "" && !hasNICs:
		o.Status = warning
	}
	o.Reason += ", and RDMA locks its buffers"
	return o
}

func coreLimit(hard, fix string) outcome {
	if hard == "unlimited" {
		return outcome{"core-limit", ok, "unlimited", ""}
	}
	return outcome{"core-limit", warning, "the hard limit is " + hard + " KiB, so a crash leaves no whole core", fix}
}

func (n node) gpus() (status, string, string) {
	count := 0
	for _, gpu := range n.GPUs {
		if gpu.Vendor == n.needs.Vendor {
			count++
		}
	}
	reason := fmt.Sprintf("a task sees %d %s GPUs", count, strings.ToUpper(n.needs.Vendor))
	if count < n.needs.GPUsPerNode {
		return failed, fmt.Sprintf("%s, and the job needs %d", reason, n.needs.GPUsPerNode),
			"check the choice of nodes and --gpus-per-node, and `fabricbench probe` on the node"
	}
	return ok, reason, ""
}

func (n node) driver() (status, string, string) {
	isAMD := func(gpu result.GPU) bool { return gpu.Vendor == hardware.AMD }
	switch {
	case n.Driver == "" || slices.ContainsFunc(n.GPUs, isAMD):
		return failed, "NVIDIA's driver is not loaded", "install and load it, or choose nodes that have GPUs"
	case n.needs.CUDA == "" && n.needs.Image == "":
		return unknowable, "it is " + n.Driver + ", but the CUDA of the nodes' programs is unknown", ""
	case n.needs.CUDA == "":
		return unknowable, "it is " + n.Driver + ", but the image has no tag that names its CUDA", ""
	}
	if problem, found := containers.CheckDriver(n.needs.CUDA, n.Driver, "the node"); found {
		return failedIf(problem.Fatal), problem.Text,
			"upgrade the driver, or take an older CUDA with --pin cuda=VERSION or another --image"
	}
	return ok, n.Driver + " runs the image's CUDA " + n.needs.CUDA, ""
}

// failedIf returns failed for a fatal problem, and otherwise warning.
func failedIf(fatal bool) status {
	if fatal {
		return failed
	}
	return warning
}

func concernsFabricManager(f result.Finding) bool {
	return f.Code == "fabric-manager-not-running" || f.Code == "fabric-not-ready"
}

func (n node) fabricManager() (status, string, string) {
	if at := slices.IndexFunc(n.faults, concernsFabricManager); at >= 0 {
		return failed, n.faults[at].Evidence, n.faults[at].Advice
	}
	switch {
	case slices.ContainsFunc(n.GPUs, func(gpu result.GPU) bool { return gpu.Fabric == result.FabricReady }):
		return ok, "the GPUs' fabric is ready", ""
	case n.NVSwitches == 0:
		return ok, "not needed without NVSwitch", ""
	case n.FabricManager == nil:
		return unknowable, "the node has NVSwitch, and hides its processes from a job", ""
	}
	return ok, "it runs", ""
}

func (n node) rdma() (status, string, string) {
	active := 0
	for _, nic := range n.NICs {
		if nic.Active() && (n.needs.Fabric == "" || nic.Fabric == n.needs.Fabric) {
			active++
		}
	}
	kind := cmp.Or(n.needs.Fabric, "RDMA")
	if active == 0 {
		return failedIf(n.needs.Fabric != ""), "no " + kind + " port is active",
			"see `fabricbench probe` on the node, and --fabric; --fabric tcp runs without RDMA"
	}
	return ok, fmt.Sprintf("active %s ports: %d", kind, active), ""
}

func (n node) gdrdrv() (status, string, string) {
	switch {
	case n.GDRDrv:
		return ok, "loaded", ""
	case n.needs.GDRCopy:
		return failed, "not loaded, and this workload needs GDRCopy between nodes",
			"install GDRCopy's kernel module, and run `modprobe gdrdrv`"
	}
	return ok, "not loaded, and this workload does not need it", ""
}

func (n node) peerMemory() (status, string, string) {
	fix := "run `modprobe nvidia-peermem`"
	if n.needs.Fabric == hardware.EFA {
		fix = "run `modprobe efa_nv_peermem`, which comes with the EFA installer"
	}
	switch {
	case n.PeerMemory != "":
		return ok, n.PeerMemory + " is loaded", ""
	case n.needs.PeerMemory:
		return failed, "no module lets the NICs map GPU memory, which this workload needs", fix
	}
	return warning,
		"no module is loaded, so GPUDirect RDMA works only where the driver and the kernel have DMA-BUF", fix
}

func (n node) profiling() (status, string, string) {
	switch {
	case n.ProfilingRestricted == nil:
		return unknowable, "the driver does not say who may profile", ""
	case *n.ProfilingRestricted:
		// Root passes, and so may a driver that restricts only the hardware counters.
		return warning, "only root may profile, and this workload times its kernels with the profiler",
			"load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0"
	}
	return ok, "open to every user", ""
}

// otherFaults returns the probe's errors and warnings that no other check covers.
func (n node) otherFaults() (outcomes []outcome) {
	for _, f := range n.faults {
		if f.Severity != result.Info && !concernsFabricManager(f) {
			status := failedIf(f.Severity == result.Error)
			outcomes = append(outcomes, outcome{"hardware", status, f.Code + ": " + f.Evidence, f.Advice})
		}
	}
	if outcomes == nil {
		return []outcome{{"hardware", ok, "the probe finds no other fault", ""}}
	}
	return outcomes
}
