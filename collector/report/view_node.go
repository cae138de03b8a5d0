package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/result"
)

// maxHealthyNodes is how many nodes without a fault are drawn for a job, unless all are asked for.
const maxHealthyNodes = 16

// nodeView is a node as a page draws it: each GPU above the NICs that are nearest to it.
type nodeView struct {
	Host, Facts, Links string
	Faults             []string
	Slots              []slot
	Others             []deviceView // NICs that no GPU is near
}

// slot is a GPU and the NICs that are nearest to it.
type slot struct {
	GPU  deviceView
	NICs []deviceView
}

// deviceView is the box of a GPU or a NIC.
type deviceView struct {
	Name   string
	Lines  []string
	Faulty bool
}

// topologyView is a job's nodes, those with a fault first.
type topologyView struct {
	Nodes []nodeView
	Rest  string // the host list of the healthy nodes that are not drawn
}

func topologyOf(job *result.Job, all bool) (v topologyView) {
	if len(job.Nodes) == 0 {
		return v
	}
	marks := inspect.Marks(job)
	var healthy []nodeView
	var rest []string
	for _, node := range job.Nodes {
		own := marks[node.Host]
		for _, finding := range job.Findings {
			isFromProbe := strings.HasSuffix(finding.File, ".json") // and so among the marks already
			if finding.Severity != result.Info && !isFromProbe && slices.Contains(finding.Nodes, node.Host) {
				own = append(own, inspect.Mark{Evidence: finding.Code + ": " + finding.Evidence})
			}
		}
		switch {
		case own != nil:
			v.Nodes = append(v.Nodes, viewOfNode(node, own))
		case all || len(healthy) < maxHealthyNodes:
			healthy = append(healthy, viewOfNode(node, nil))
		default:
			rest = append(rest, node.Host)
		}
	}
	return topologyView{append(v.Nodes, healthy...), hostlist.Compress(rest)}
}

func viewOfNode(node result.Node, marks []inspect.Mark) nodeView {
	t, v := node.Latest(), nodeView{Host: node.Host}
	for _, mark := range marks {
		v.Faults = append(v.Faults, mark.Evidence)
	}
	device := func(name, key string, lines ...string) deviceView {
		faulty := slices.ContainsFunc(marks, func(mark inspect.Mark) bool { return mark.Device == key })
		return deviceView{name, nonEmpty(lines...), faulty}
	}
	model := ""
	for _, gpu := range t.GPUs {
		model = cmp.Or(model, gpu.Name)
		nvlinks := ""
		if links := gpu.NVLinks; links != nil {
			nvlinks = fmt.Sprintf("NVLinks %d/%d", links.Active, links.Active+len(links.Inactive))
			v.Links = cmp.Or(v.Links, "NVLink")
			if links.Peers[result.NVSwitch] > 0 {
				v.Links = "NVSwitch"
			}
		} else if gpu.XGMIHive != "" {
			v.Links = "xGMI"
		}
		key := cmp.Or(gpu.PCIBusID, fmt.Sprintf("GPU %d", gpu.Index))
		view := device(gpuLabel(gpu), key,
			string(gpu.Fault), gpu.PCIBusID, nvlinks, pcieLink(gpu.PCIe),
			labelled("NUMA ", withUnit(gpu.NUMANode, "")), labelled("S/N ", gpu.Serial))
		v.Slots = append(v.Slots, slot{GPU: view})
	}
	for i, nic := range t.NICs {
		state := nic.State
		if nic.Active() && nic.RateGbps > 0 {
			state = fmt.Sprintf("%g Gb/s", nic.RateGbps)
		}
		view := device(nic.Label(), nic.Label(), state, pcieLink(nic.PCIe))
		if near := nearestGPU(t.GPUs, i, v.Slots); near >= 0 {
			v.Slots[near].NICs = append(v.Slots[near].NICs, view)
		} else {
			v.Others = append(v.Others, view)
		}
	}
	v.Facts = joinNonEmpty(" · ",
		t.Product, labelled("serial ", t.Serial), model, labelled("driver ", t.Driver), labelled("kernel ", t.Kernel),
		trayName(t.Tray), labelled("NVLink domain ", t.NVLinkDomain()))
	return v
}

// nearestGPU returns the index of the GPU that shares a PCIe switch or bridge with a NIC, or -1. Of several it takes
// the one with the fewest NICs so far.
func nearestGPU(gpus []result.GPU, nic int, slots []slot) int {
	for _, path := range []string{"PIX", "PXB", "PHB"} {
		best := -1
		for i, gpu := range gpus {
			isNear := nic < len(gpu.ToNICs) && gpu.ToNICs[nic] == path
			if isNear && (best < 0 || len(slots[i].NICs) < len(slots[best].NICs)) {
				best = i
			}
		}
		if best >= 0 {
			return best
		}
	}
	return -1
}
