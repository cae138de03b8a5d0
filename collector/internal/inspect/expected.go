package inspect

import (
	"fmt"
	"slices"

	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
)

// Expected is what a node should have. What nobody has said is zero.
type Expected struct {
	result.Hardware
	HCA string // the value of NCCL_IB_HCA
	// Leaves names the leaf switch of each host whose leaf is known.
	Leaves map[string]string

	usual network // of most nodes like it in the job
}

// ExpectedBy returns what a job's log says of its nodes.
func ExpectedBy(job *result.Job) Expected {
	want := Expected{Hardware: job.Hardware, HCA: job.Env["NCCL_IB_HCA"], Leaves: map[string]string{}}
	if job.Sweep != nil {
		for _, node := range job.Sweep.Nodes {
			want.Leaves[node.Host] = node.Switch
		}
	}
	return want
}

// forNode returns what is expected of one node. The counts do not hold for a node with another GPU model, since a
// partition may have several kinds.
func (e Expected) forNode(t *result.Topology) Expected {
	isNamed := func(gpu result.GPU) bool { return gpu.Name != "" }
	isExpected := func(gpu result.GPU) bool { return hardware.Matches(gpu.Name, e.GPU) }
	if e.GPU != "" && slices.ContainsFunc(t.GPUs, isNamed) && !slices.ContainsFunc(t.GPUs, isExpected) {
		e.GPUsPerNode, e.NICs, e.NICGbps = 0, 0, 0
		e.MultiNodeNVLink = nil
	}
	return e
}

func missingGPUs(t *result.Topology, want Expected) []fault {
	if t.GPUCount() >= want.GPUsPerNode {
		return nil
	}
	evidence := fmt.Sprintf("the node has %d GPUs, and the configuration %d", t.GPUCount(), want.GPUsPerNode)
	return []fault{{cause: gpuMissing, evidence: evidence, serious: true}}
}

// network is how many compute ports a node has up, and the rate of the fastest.
type network struct {
	ports int
	gbps  float64
}

// expectedOfEach returns what is expected of each host: what the job says, and what most nodes with the same GPU and
// NIC have.
func expectedOfEach(nodes []result.Node, want Expected) map[string]Expected {
	type kind struct{ gpu, board string }
	kinds := map[string]kind{}
	sizes := map[kind]int{}
	votes := map[kind]map[network]int{}
	hasGPUs, hasNICs := false, false
	for _, node := range nodes {
		t := node.First()
		if t == nil {
			continue
		}
		hasGPUs = hasGPUs || t.GPUCount() > 0
		hasNICs = hasNICs || len(t.NICs) > 0
		ports := ComputePorts(t, want)
		if len(ports) == 0 {
			continue
		}
		k := kind{distinctValues(t.GPUs, func(gpu result.GPU) string { return gpu.Name }), ports[0].Board}
		kinds[node.Host] = k
		if votes[k] == nil {
			votes[k] = map[network]int{}
		}
		sizes[k]++
		votes[k][network{len(filter(ports, result.NIC.Active)), fastest(ports)}]++
	}
	// Where no node shows any, the probe has no hardware to look at, as in a container without /sys.
	if !hasGPUs {
		want.GPUsPerNode = 0
		if !hasNICs {
			want.NICs = 0
		}
	}
	each := make(map[string]Expected, len(nodes))
	for _, node := range nodes {
		own := want
		if k, known := kinds[node.Host]; known {
			for network, count := range votes[k] {
				if count > 1 && 2*count > sizes[k] {
					own.usual = network
				}
			}
		}
		each[node.Host] = own
	}
	return each
}
