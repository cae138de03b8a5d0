package judge

import (
	"cmp"
	"slices"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
)

// ConditionsOf returns what a job's log says of the conditions of one of its runs.
func ConditionsOf(job *result.Job, run *result.Run) benchmark.Conditions {
	c := benchmark.Conditions{
		Shape: result.Shape{
			Tool: run.Tool, Benchmark: run.Benchmark, Nodes: run.Nodes, Ranks: run.Ranks,
			GPU: gpuOf(job, run), Fabric: fabricOf(run.NCCL),
		},
		Hardware: job.Hardware, Cluster: job.Cluster, Simulated: job.Simulated, Domains: countDomains(job, run),
	}
	if c.Domains > 0 && c.Nodes > 1 {
		c.Hardware.MultiNodeNVLink = new(c.Domains < c.Nodes)
	}
	registry.Of(run).Describe(job, run, &c)
	return c
}

// CompleteConditions is ConditionsOf with what follows from the job's profile and its GPU's model.
func CompleteConditions(job *result.Job, run *result.Run) benchmark.Conditions {
	c := ConditionsOf(job, run)
	complete(&c, registry.Of(run), job.Supplied)
	return c
}

// gpuOf returns the model of a run's GPUs. It joins the names of mixed models, which no reference matches.
func gpuOf(job *result.Job, run *result.Run) string {
	var names []string
	note := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for i := range run.Devices {
		note(run.Devices[i].GPU)
	}
	for i := range run.GPUs {
		note(run.GPUs[i].Model)
	}
	if len(run.Devices) == 0 && names == nil {
		for _, node := range job.Nodes {
			for _, gpu := range node.Latest().GPUs {
				note(gpu.Name)
			}
		}
	}
	return shortNames(names...)
}

// mixedGPUs stands between the names of mixed models.
const mixedGPUs = " and "

// shortNames returns a shape's GPU for the names of devices, or for a GPU that was stored with other tables of models.
func shortNames(names ...string) string {
	names = strings.Split(strings.Join(names, mixedGPUs), mixedGPUs)
	for i, name := range names {
		names[i] = hardware.ShortName(name)
	}
	return strings.Join(sortedSet(names), mixedGPUs)
}

// fabricOf returns the fabric that NCCL's lines name. It is never sockets, which are what NCCL falls back on, and
// not what the cluster has.
func fabricOf(nccl *result.NCCL) string {
	if nccl == nil {
		return ""
	}
	anyNIC := func(link string) bool {
		return slices.ContainsFunc(nccl.NICs, func(nic string) bool { return strings.Contains(nic, link) })
	}
	switch {
	case nccl.Provider != "" && !nccl.ProviderIsTCP():
		return strings.TrimSuffix(nccl.Provider, "-direct")
	case anyNIC("/IB"):
		return hardware.InfiniBand
	case anyNIC("/RoCE"):
		return hardware.RoCE
	}
	for _, network := range nccl.Networks {
		// These names are of NCCL's own transports and plug-ins, which serve several fabrics.
		isGeneral := network == "Socket" || network == "OFI" || strings.HasPrefix(network, "UCX") ||
			strings.Contains(network, "IB") || strings.Contains(network, "Libfabric")
		if !isGeneral {
			return network
		}
	}
	return ""
}

// complete fills in what the log lacks: from the job's own profile, then from what is supplied, then from what is
// usual for the GPU.
func complete(c *benchmark.Conditions, spec *benchmark.Spec, supplied result.Supplied) {
	if _, isItsTest := spec.Test(supplied.Benchmark); isItsTest && spec.TestNoun != "" {
		c.Benchmark = cmp.Or(c.Benchmark, supplied.Benchmark)
	}
	completeHardware(c, spec, supplied.Hardware)
	c.Nodes = cmp.Or(c.Nodes, supplied.Nodes)
	if spec.Subject == benchmark.GPULinks {
		completeCounts(c)
	}
	if spec.Subject != benchmark.EachGPU {
		completeFabric(c, spec)
	}
}

// completeHardware takes nothing from a site whose GPU is another, since the run was not on its cluster.
func completeHardware(c *benchmark.Conditions, spec *benchmark.Spec, site result.Hardware) {
	own := &c.Hardware
	ownGPU, siteGPU := cmp.Or(c.GPU, hardware.ShortName(own.GPU)), hardware.ShortName(site.GPU)
	if spec.Subject != benchmark.NICPair {
		c.GPU = cmp.Or(ownGPU, siteGPU)
	}
	if agree(ownGPU, siteGPU) {
		own.GPUsPerNode = cmp.Or(own.GPUsPerNode, site.GPUsPerNode)
		own.Fabric = cmp.Or(own.Fabric, site.Fabric)
		own.NICs = cmp.Or(own.NICs, site.NICs)
		own.NICGbps = cmp.Or(own.NICGbps, site.NICGbps)
		own.MultiNodeNVLink = cmp.Or(own.MultiNodeNVLink, site.MultiNodeNVLink)
	}
}

// completeCounts derives the nodes from the ranks or the reverse, for a test with a rank on each GPU.
func completeCounts(c *benchmark.Conditions) {
	model, node := c.Model(), &c.Hardware
	node.GPUsPerNode = cmp.Or(node.GPUsPerNode, model.UsualGPUs())
	// Where nodes vary, a run shows their size if it fills a board, or if no count of NICs says that they are larger.
	if model.Board.Varies && c.Nodes > 0 && (c.Ranks >= c.Nodes*model.Board.GPUs || node.NICs <= 1) {
		node.GPUsPerNode = cmp.Or(node.GPUsPerNode, c.Ranks/c.Nodes)
	}
	if c.Nodes == 0 && node.GPUsPerNode > 0 && c.Ranks%node.GPUsPerNode == 0 {
		c.Nodes = c.Ranks / node.GPUsPerNode
	}
	c.Ranks = cmp.Or(c.Ranks, c.Nodes*node.GPUsPerNode)
}

// isIdentified reports whether enough is known of a run to tell which others are like it.
func isIdentified(c *benchmark.Conditions, spec *benchmark.Spec) bool {
	if spec.Subject == benchmark.GPULinks {
		return c.Benchmark != "" && c.Ranks > 0 && (c.GPU != "" || c.Cluster != "")
	}
	return c.Benchmark != "" && c.Nodes > 0
}

// agree reports whether two facts are equal, or one is unknown.
func agree(a, b string) bool { return a == b || a == "" || b == "" }
