package slurm

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
	"fabricbench/sbatch/internal/nodes"
)

// Probe probes the selection's hosts once, in small jobs of our own. It also returns those that did not answer.
func Probe(ctx context.Context, s Selection) (probed []result.Node, missed []result.SkippedNodes, err error) {
	// A cgroup hides the GPUs that a job has not asked for.
	asksForGPUs := func(option string) bool {
		return strings.HasPrefix(option, "--gres") || strings.HasPrefix(option, "--gpus")
	}
	if gpus := fewestGPUs(ctx, s.Hosts); gpus > 0 && !slices.ContainsFunc(s.Options, asksForGPUs) {
		s.Options = append(slices.Clone(s.Options), "--gpus-per-node="+strconv.Itoa(gpus))
	}
	answers, err := Ask(ctx, s, nodes.ProbeScript, nodes.ProbeTime)
	for i, answer := range answers {
		if answer.Problem != "" {
			continue
		}
		var topology *result.Topology
		if topology, answers[i].Problem = nodes.ReadProbe(answer.Facts); topology != nil {
			probed = append(probed, result.Node{Host: answer.Host, Before: topology})
		}
	}
	return probed, nodes.Silent(answers), err
}

// fewestGPUs returns how many GPUs Slurm gives each of some hosts at least.
func fewestGPUs(ctx context.Context, hosts []string) int {
	described, _ := listNodes(ctx) // Ask will say what is wrong
	var counts []int
	for _, node := range described {
		if slices.Contains(hosts, node.Name) {
			counts = append(counts, node.GPUs)
		}
	}
	if counts == nil {
		return 0
	}
	return slices.Min(counts)
}
