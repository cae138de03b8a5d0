package slurm

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

var segmentOption = Option{Long: "--segment", Shortest: "--seg", Letter: "--segment="}

// checkSegment refuses a job whose segments this cluster cannot keep in a block each. Slurm itself would ignore the
// option without topology/block, and otherwise say only that the "node configuration is not available".
func checkSegment(ctx context.Context, job *templates.RenderedJob) error {
	size, _ := strconv.Atoi(segmentOption.Value(job.SbatchOptions)) // 0 without the option
	if size == 0 || clusters.Value(job.SbatchOptions) != "" {
		return nil
	}
	const instead = "; leave out --segment, and name one rack's nodes with --nodelist"
	config := show(ctx, "config")
	switch version := config.Value("SLURM_VERSION"); {
	case version == "": // sbatch will say what is wrong
		return nil
	case textutil.CompareNaturally(version, "24.05") < 0:
		return sbatch.Refusalf("--segment needs Slurm 24.05 or later, and this is %s"+instead, version)
	case textutil.CompareNaturally(version, "25.05") >= 0 && hasSeveralTopologies(ctx):
		return nil // the job's partition may have other blocks than the default topology
	}
	blocks := parseBlocks(show(ctx, "topology"))
	if len(blocks) == 0 {
		return sbatch.Refusalf("--segment needs topology/block, and this cluster's topology has no blocks" + instead)
	}
	return checkBlocks(blocks, size, job.Needs)
}

// hasSeveralTopologies reports whether topology.yaml has more than one, with blocks in any.
func hasSeveralTopologies(ctx context.Context) bool {
	text := string(show(ctx, "topoconf"))
	return strings.Count(text, "topology:") > 1 && strings.Contains(text, "blocks:")
}

// checkBlocks refuses a segment that no block can hold. blocks gives each host's.
func checkBlocks(blocks map[string]string, size int, needs templates.Needs) error {
	sizes, largest := map[string]int{}, 0
	for _, block := range blocks {
		sizes[block]++
		largest = max(largest, sizes[block])
	}
	if size > largest {
		return sbatch.Refusalf("no block holds a segment of %d nodes; the largest has %d", size, largest)
	}
	isElsewhere := func(host string) bool { return blocks[host] != blocks[needs.Hosts[0]] }
	if size == needs.Nodes && slices.ContainsFunc(needs.Hosts, isElsewhere) {
		return sbatch.Refusalf("%s are not in one block, so they cannot be one segment; see `scontrol show topology`",
			hostlist.Compress(needs.Hosts))
	}
	return nil
}
