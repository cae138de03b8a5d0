package analyze

import (
	"slices"

	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/result"
)

// Expected is what a node should have.
type Expected = inspect.Expected

// Faults returns what is wrong in one probe, worst first, at the site's severities. An error
// justifies draining the node.
func (r *Rules) Faults(topology *result.Topology, want Expected) []result.Finding {
	faults := r.orBuiltIn().compiled().Adjust(inspect.Node(topology, want))
	diagnose.SortWorstFirst(faults)
	return faults
}

// FaultsOfNodes is Faults for one probe of each of several nodes. It also finds where they disagree.
func (r *Rules) FaultsOfNodes(nodes []result.Node, want Expected) []result.Finding {
	faults := r.orBuiltIn().compiled().Adjust(inspect.Nodes(nodes, want))
	diagnose.SortWorstFirst(faults)
	return faults
}

// ComputePorts returns the ports that carry a node's GPU traffic, up or not.
func ComputePorts(topology *result.Topology, want Expected) []result.NIC {
	return inspect.ComputePorts(topology, want)
}

// Rail is a GPU and one of its ways into the network.
type Rail = inspect.Rail

// Rails returns a node's compute ports that are up, each with its nearest GPU.
func Rails(topology *result.Topology, want Expected) []Rail { return inspect.Rails(topology, want) }

// ProbeErrors returns, for each node, the errors that a job's probes show, at the site's severities.
func (r *Rules) ProbeErrors(nodes []result.Node, want Expected) map[string]inspect.Standing {
	errors := func(findings []result.Finding) []result.Finding {
		return slices.DeleteFunc(r.orBuiltIn().compiled().Adjust(findings), func(f result.Finding) bool {
			return f.Severity != result.Error
		})
	}
	standings := inspect.Standings(nodes, want)
	for host, standing := range standings {
		standing.Own, standing.Shared = errors(standing.Own), errors(standing.Shared)
		standings[host] = standing
	}
	return standings
}
