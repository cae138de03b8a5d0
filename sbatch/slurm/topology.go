package slurm

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
)

// topology is where Slurm believes a partition's nodes to be.
type topology struct {
	leaves, blocks map[string]string // by host
	// placesByBlock is set if the blocks limit which nodes one job can have.
	placesByBlock bool
}

// readTopology returns a partition's topology. With topology.yaml that may be another than the cluster's default,
// which then adds what it lacks: one may have the switches, and the other the racks.
func readTopology(ctx context.Context, partition string) topology {
	standard := show(ctx, "topology")
	if partition != "" {
		if name := show(ctx, "partition", partition).Value("Topology"); name != "" {
			return parseTopology(show(ctx, "topology", name), standard)
		}
	}
	return parseTopology(standard, "")
}

func parseTopology(own, other Shown) topology {
	t := topology{leaves: parseLeaves(own), blocks: parseBlocks(own)}
	t.placesByBlock = len(t.blocks) > 0
	if len(t.leaves) == 0 {
		t.leaves = parseLeaves(other)
	}
	if len(t.blocks) == 0 {
		t.blocks = parseBlocks(other)
	}
	return t
}

// parseLeaves gives each node's leaf switch, as far as the topology is a tree. Of several, a node gets the first.
func parseLeaves(topology Shown) map[string]string {
	leaves := map[string]string{}
	for line := range strings.Lines(string(topology)) {
		if entry := Shown(line); entry.Value("SwitchName") != "" && entry.Value("Level") == "0" {
			hosts, _ := hostlist.Expand(entry.Value("Nodes")) // none, for "(null)"
			for _, host := range hosts {
				leaves[host] = cmp.Or(leaves[host], entry.Value("SwitchName"))
			}
		}
	}
	return leaves
}

// parseBlocks gives each host's base block. Larger blocks have lines that start otherwise.
func parseBlocks(topology Shown) map[string]string {
	blocks := map[string]string{}
	for line := range strings.Lines(string(topology)) {
		if entry := Shown(line); strings.HasPrefix(line, "BlockName=") {
			hosts, _ := hostlist.Expand(entry.Value("Nodes")) // none, for "(null)"
			for _, host := range hosts {
				blocks[host] = entry.Value("BlockName")
			}
		}
	}
	return blocks
}

// addTo adds the switches and the blocks to a survey.
func (t topology) addTo(survey *sbatch.Survey) { survey.Leaves, survey.Domains = t.leaves, t.blocks }

// fit makes the idle nodes something that Slurm can grant to one job. Under topology/block it refuses a --nodelist
// that spans more blocks than its length needs, as the idle nodes of a busy cluster do. But it grants any nodes in
// segments of one, if they are asked for by number. Before 24.05 there are no segments, so only one block is taken.
func (t topology) fit(idle *sbatch.Survey, version string) {
	idleIn, sizes := map[string]int{}, map[string]int{}
	for _, host := range idle.Hosts {
		idleIn[t.blocks[host]]++
	}
	if len(idleIn) < 2 {
		return
	}
	var others []string
	isIdle := map[string]bool{}
	for _, host := range idle.Hosts {
		isIdle[host] = true
	}
	for host, block := range t.blocks {
		if sizes[block]++; !isIdle[host] {
			others = append(others, host)
		}
	}
	slices.SortFunc(others, textutil.CompareNaturally)
	if version == "" || textutil.CompareNaturally(version, "24.05") >= 0 {
		idle.InsteadOfList = []string{"--segment=1"}
		if others != nil {
			idle.InsteadOfList = append(idle.InsteadOfList, "--exclude="+hostlist.Compress(others))
		}
		return
	}
	if slices.ContainsFunc(others, func(host string) bool { return idleIn[t.blocks[host]] > 0 }) {
		t.keepLargestBlock(idle, idleIn)
	}
}

// keepLargestBlock leaves out the idle nodes of all blocks but the one that has the most.
func (t topology) keepLargestBlock(idle *sbatch.Survey, idleIn map[string]int) {
	byIdleNodes := func(a, b string) int { return idleIn[t.blocks[a]] - idleIn[t.blocks[b]] }
	largest := t.blocks[slices.MaxFunc(idle.Hosts, byIdleNodes)]
	skipped := result.SkippedNodes{
		Reason: "Slurm before 24.05 gives no job parts of several blocks; sweep each with --nodelist",
	}
	var kept []string
	for _, host := range idle.Hosts {
		if t.blocks[host] == largest {
			kept = append(kept, host)
		} else {
			skipped.Nodes = append(skipped.Nodes, host)
		}
	}
	idle.Hosts, idle.Others = kept, append(idle.Others, skipped)
}
