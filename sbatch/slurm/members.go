package slurm

import (
	"context"

	"fabricbench/collector/fleet"
)

// Members returns the cluster's name, and each of its nodes once.
func Members(ctx context.Context) (cluster string, members []fleet.Member, err error) {
	states, err := nodeStates(ctx)
	if err != nil {
		return "", nil, err
	}
	described, _ := listNodes(ctx) // without it, all nodes count as having GPUs
	hasGPUs, seen := map[string]bool{}, map[string]bool{}
	for _, node := range described {
		hasGPUs[node.Name] = node.GPUs > 0
	}
	topology := readTopology(ctx, "")
	for _, node := range states {
		if seen[node.Name] {
			continue
		}
		seen[node.Name] = true
		member := fleet.Member{
			Host: node.Name, HasGPUs: hasGPUs[node.Name],
			Place: fleet.Place{Switch: topology.leaves[node.Name], Rack: topology.blocks[node.Name]},
		}
		if node.Reason != "" { // Slurm drains no node without one
			member.Drain = &fleet.Drain{State: node.State, Reason: node.Reason}
		}
		members = append(members, member)
	}
	return show(ctx, "config").Value("ClusterName"), members, nil
}
