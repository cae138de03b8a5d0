package benchmark

import (
	"cmp"
	"fmt"
	"strings"

	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
)

// Conditions are all that is known of the circumstances of a run.
type Conditions struct {
	result.Shape
	Hardware  result.Hardware `json:"hardware,omitzero"`
	Cluster   string          `json:"cluster,omitempty"`
	Simulated bool            `json:"simulated,omitempty"`
	Sockets   bool            `json:"sockets,omitempty"` // NCCL sent over TCP sockets between nodes
	// Domains is how many NVLink domains the nodes are in; 0 is unknown.
	Domains int `json:"nvlink_domains,omitempty"`
	// MissedNVLink is set if NCCL took the NICs between nodes that NVLink joins, though no variable told it to.
	MissedNVLink bool `json:"missed_nvlink,omitempty"`
	// PathsDisabled is set if a variable forbids some of the paths within a node.
	PathsDisabled bool `json:"paths_disabled,omitempty"`
	// Unbounded is set if the Variant can explain any slowness, so that not even a loose ceiling holds.
	Unbounded bool `json:"unbounded,omitempty"`
	// Work is the part of the Variant that changes what is done, and not just how. Only compare needs it.
	Work string `json:"-"`
}

// AddVariant notes a departure from the way in which published figures are measured.
func (c *Conditions) AddVariant(words string) { c.Variant = strings.TrimSpace(c.Variant + " " + words) }

// AddWork is AddVariant for a departure that changes the work, so that the run is unlike one without it.
func (c *Conditions) AddWork(words string) {
	c.AddVariant(words)
	c.Work = strings.TrimSpace(c.Work + " " + words)
}

// FellBack reports whether the run went over TCP without being meant to.
func (c *Conditions) FellBack() bool { return c.Sockets && c.Fabric != hardware.TCP }

// FewestDomains returns how many NVLink racks it takes to hold the run's nodes.
func (c *Conditions) FewestDomains() int {
	return (c.Nodes + hardware.RackNodes - 1) / hardware.RackNodes
}

// InOneDomain reports whether all of a run's traffic between nodes goes over NVLink.
func (c *Conditions) InOneDomain() bool {
	return c.Fabric == hardware.NVLink && cmp.Or(c.Domains, c.FewestDomains()) <= 1
}

// Model returns that of the run's GPUs. Mixed models have no board.
func (c *Conditions) Model() hardware.Model {
	if model := hardware.Find(c.GPU); model.Name == c.GPU {
		return model
	}
	return hardware.Model{}
}

// GbpsPerGPU returns each GPU's share of its node's NICs, and what that is on the clusters whose figures are
// published. It goes by the profile and never by the log, in which a NIC that has failed is simply absent.
func (c *Conditions) GbpsPerGPU() (actual, usual float64) {
	board, node := c.Model().Board, c.Hardware
	usual = float64(board.NICGbps)
	if c.Fabric == hardware.EFA {
		usual = float64(cmp.Or(board.EFAGbps, board.NICGbps))
	}
	if board.Varies {
		usual = max(usual, float64(node.NICGbps))
	}
	// EFA gives a GPU several devices, so their rate alone says nothing.
	if node.NICs == 0 && (node.NICGbps == 0 || c.Fabric == hardware.EFA) || node.GPUsPerNode == 0 {
		return usual, usual
	}
	all := float64(cmp.Or(node.NICs, node.GPUsPerNode)) * cmp.Or(float64(node.NICGbps), max(usual, 100))
	return min(all/float64(node.GPUsPerNode), usual), usual
}

// NICRateUnknown reports whether a run crosses NICs whose rate neither the profile nor the GPU's model gives.
func (c *Conditions) NICRateUnknown() bool {
	return c.Nodes > 1 && c.Fabric != hardware.NVLink && c.Hardware.NICGbps == 0 && c.Model().Board.Varies
}

// ExercisedLinks says which links a run between GPUs has tested. allNICs reports whether that is every NIC of
// several nodes, which some tests do not load evenly.
func (c *Conditions) ExercisedLinks() (text string, allNICs bool) {
	links := "the links between GPUs"
	if model := c.Model(); model.Board.GPUs > 0 {
		links = model.Link()
	}
	nics := "the " + strings.TrimSpace(hardware.FabricName(c.Fabric)+" NICs")
	switch installed := c.Hardware.GPUsPerNode; {
	case c.Ranks == 1:
		return "one GPU; no link at all", false
	case c.Nodes == 1 && c.PathsDisabled:
		return "the paths within one node that the job's variables allow", false
	case c.Nodes == 1:
		return links + " within one node; no NIC was tested", false
	case c.Nodes == 0:
		return "", false
	case c.Fabric == hardware.TCP:
		return fmt.Sprintf("TCP between %d nodes; no RDMA NIC was tested", c.Nodes), false
	case c.InOneDomain():
		return fmt.Sprintf("NVLink across %d nodes; no NIC was tested", c.Nodes), false
	case c.Fabric == hardware.NVLink:
		return fmt.Sprintf("NVLink within the domains of %d nodes, and some NICs between them", c.Nodes), false
	case c.Ranks > 0 && c.Ranks < c.Nodes*installed:
		return fmt.Sprintf("%d of each node's %d GPUs and the NICs near them, on %d nodes; the others were not tested",
			c.Ranks/c.Nodes, installed, c.Nodes), false
	case c.PerRail:
		return fmt.Sprintf("%s of %d nodes, each rail by itself; not %s", nics, c.Nodes, links), false
	}
	return fmt.Sprintf("%s and %s of %d nodes", links, nics, c.Nodes), true
}

// SlowLinksAdvice is the SlowAdvice of a benchmark of the links between GPUs.
func SlowLinksAdvice(shape result.Shape) string {
	if shape.Nodes == 1 || shape.Fabric == hardware.NVLink {
		return "Look for links that are down and GPUs that are throttled with `fabricbench probe`, " +
			"and check that no variable turns off P2P or NVLS."
	}
	return "One slow NIC slows down all the nodes: `fabricbench sweep` finds it. " +
		"If all nodes are equally slow, check GPUDirect RDMA, ACS and NCCL_IB_HCA."
}
