package judge

import (
	"cmp"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// countDomains returns how many NVLink domains a run's nodes are in, by NCCL's lines or else by the probes. It returns
// 0 if that is unknown.
func countDomains(job *result.Job, run *result.Run) int {
	if run.NCCL != nil && run.NCCL.NVLinkDomains > 0 {
		return run.NCCL.NVLinkDomains
	}
	domains := map[string]bool{}
	for _, node := range probedNodes(job, run) {
		domain := node.First().NVLinkDomain()
		if domain == "" {
			return 0
		}
		domains[domain] = true
	}
	return len(domains)
}

// probedNodes returns a run's nodes, or nil unless each of them was probed.
func probedNodes(job *result.Job, run *result.Run) (nodes []result.Node) {
	if run.Nodes == len(job.Nodes) { // whatever names the benchmark has for them
		return job.Nodes
	}
	for i, device := range run.Devices {
		if i > 0 && device.Host == run.Devices[i-1].Host {
			continue
		}
		at, found := slices.BinarySearchFunc(job.Nodes, device.Host, func(node result.Node, host string) int {
			return textutil.CompareNaturally(node.Host, host)
		})
		if !found {
			return nil
		}
		nodes = append(nodes, job.Nodes[at])
	}
	return nodes
}

// completeFabric decides between NVLink and the NICs. A run over more domains than its size needs is a variant, so
// that it shares no reference and no history with one that fills its racks.
func completeFabric(c *benchmark.Conditions, spec *benchmark.Spec) {
	joined, isKnown := c.Model().Board.Rack, c.Hardware.MultiNodeNVLink != nil
	if isKnown {
		joined = *c.Hardware.MultiNodeNVLink
	}
	// A run on each rail is taken for a test of the NICs, unless it is seen to lie in a domain.
	joined = joined && c.Nodes != 1 && spec.UsesRackNVLink && (!c.PerRail || c.Domains > 0) && !c.Sockets
	switch {
	case c.Nodes == 1:
		c.Fabric = ""
	case joined && !c.MissedNVLink:
		if c.Domains > max(1, c.FewestDomains()) {
			c.AddVariant(describeDomains(c.Domains))
		}
		c.Fabric = hardware.NVLink
	default:
		c.Fabric = cmp.Or(c.Fabric, c.Hardware.Fabric)
	}
	// It is a fault only where NVLink is known to join the nodes, and the run did nothing unusual.
	c.MissedNVLink = c.MissedNVLink && joined && isKnown && c.Nodes > 1 && !c.Unbounded
}

func describeDomains(count int) string { return textutil.Plural(count, "NVLink domain") }
