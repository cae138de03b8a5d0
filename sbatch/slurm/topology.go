package slurm

import (
	"cmp"
	"context"
	"maps"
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
	// roots has each host's highest switch in the partition's own topology. No job can have nodes of two.
	roots map[string]string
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
	t := topology{leaves: parseLeaves(own), blocks: parseBlocks(own), roots: parseRoots(own)}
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

// parseRoots gives each host the switch above it that has the most nodes.
func parseRoots(topology Shown) map[string]string {
	roots, sizes := map[string]string{}, map[string]int{}
	for line := range strings.Lines(string(topology)) {
		if name := Shown(line).Value("SwitchName"); name != "" {
			hosts, _ := hostlist.Expand(Shown(line).Value("Nodes")) // none, for "(null)"
			sizes[name] = len(hosts)
			for _, host := range hosts {
				if len(hosts) > sizes[roots[host]] {
					roots[host] = name
				}
			}
		}
	}
	return roots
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

// fit makes the idle nodes something that Slurm can grant to one job. config is only read if they are in several blocks
// or trees.
func (t topology) fit(idle *sbatch.Survey, config func() Shown) {
	switch {
	case t.placesByBlock && len(countBy(idle.Hosts, t.blocks)) > 1:
		t.fitBlocks(idle, config().Value("SLURM_VERSION"))
	case len(countBy(idle.Hosts, t.roots)) > 1:
		if !strings.Contains(strings.ToLower(config().Value("TopologyParam")), "topooptional") {
			keepLargest(idle, t.roots, "Slurm's topology has no switch that joins them to the others")
		}
	}
}

// fitBlocks is for idle nodes in several blocks. Slurm refuses a --nodelist that spans more blocks than its length
// needs, as on a busy cluster. But it grants any nodes in segments of one, if they are asked for by number. Before
// 24.05 there are no segments, so only whole blocks can be had together.
func (t topology) fitBlocks(idle *sbatch.Survey, version string) {
	busy := maps.Clone(t.blocks)
	for _, host := range idle.Hosts {
		delete(busy, host)
	}
	others := slices.SortedFunc(maps.Keys(busy), textutil.CompareNaturally)
	if version == "" || textutil.CompareNaturally(version, "24.05") >= 0 {
		idle.InsteadOfList = []string{"--segment=1"}
		if others != nil {
			idle.InsteadOfList = append(idle.InsteadOfList, "--exclude="+hostlist.Compress(others))
		}
		return
	}
	idleIn := countBy(idle.Hosts, t.blocks)
	if slices.ContainsFunc(others, func(host string) bool { return idleIn[t.blocks[host]] > 0 }) {
		keepLargest(idle, t.blocks, "Slurm before 24.05 gives no job parts of several blocks")
	}
}

// countBy counts the hosts in each block or tree. It leaves out those that are in none.
func countBy(hosts []string, names map[string]string) map[string]int {
	counts := map[string]int{}
	for _, host := range hosts {
		counts[names[host]]++
	}
	delete(counts, "")
	return counts
}

// keepLargest leaves out the idle nodes of all blocks or trees but the one that has the most.
func keepLargest(idle *sbatch.Survey, names map[string]string, reason string) {
	counts := countBy(idle.Hosts, names)
	largest := names[slices.MaxFunc(idle.Hosts, func(a, b string) int { return counts[names[a]] - counts[names[b]] })]
	skipped := result.SkippedNodes{Reason: reason + "; sweep them by themselves with --nodelist"}
	var kept []string
	for _, host := range idle.Hosts {
		if names[host] == largest {
			kept = append(kept, host)
		} else {
			skipped.Nodes = append(skipped.Nodes, host)
		}
	}
	idle.Hosts, idle.Others = kept, append(idle.Others, skipped)
}
