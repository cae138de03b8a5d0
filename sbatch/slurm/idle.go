package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
)

// findIdle returns the idle nodes that have at least so many GPUs, of the selected nodes or of the selection's
// reservation.
func findIdle(ctx context.Context, s Selection, gpus int) (idle sbatch.Survey, err error) {
	all, err := nodeStates(ctx)
	if errors.Is(err, errMissing) {
		return idle, fmt.Errorf("%w; %s", err, missingAdvice)
	}
	if err != nil {
		return idle, err
	}
	reserved, err := s.reservedHosts(ctx)
	if err != nil {
		return idle, err
	}
	limit := s.Limit
	isNamed := s.Hosts != nil
	s.Limit = 0
	if !isNamed && s.Partition == "" {
		s.Hosts = reserved
	}
	chosen, err := s.pick(all)
	if err != nil {
		return idle, err
	}
	isOutside := func(node NodeState) bool { return !slices.Contains(reserved, node.Name) }
	if inside := slices.DeleteFunc(slices.Clone(chosen), isOutside); !isNamed && len(inside) > 0 {
		chosen = inside
	}
	// The first partition that any of them is idle in takes the job.
	isAvailable := func(node NodeState) bool { return s.whyUnavailable(node, sbatchReservation) == "" }
	idle.Partition = chosen[max(0, slices.IndexFunc(chosen, isAvailable))].Partition
	if s.Partition != "" && !strings.Contains(s.Partition, ",") {
		idle.Partition = s.Partition
	}
	members, isReserved := map[string]bool{}, map[string]bool{}
	for _, node := range all {
		members[node.Name] = members[node.Name] || node.Partition == idle.Partition
	}
	for _, host := range reserved {
		isReserved[host] = true
	}
	described, _ := listNodes(ctx) // without it, sbatch will say what is lacking
	gpusOf := map[string]int{}
	for _, node := range described {
		gpusOf[node.Name] = node.GPUs
	}
	topology := readTopology(ctx, idle.Partition)
	excluded, _ := hostlist.Expand(excludeOption.Value(s.Options)) // sbatch will say if that is no list
	var others []sbatch.Answer
	slices.SortFunc(chosen, func(a, b NodeState) int { return textutil.CompareNaturally(a.Name, b.Name) })
	for _, node := range chosen {
		problem := s.whyUnavailable(node, "--reservation NAME")
		switch count, known := gpusOf[node.Name]; {
		case !members[node.Name]:
			problem = "not in the partition " + idle.Partition
		case reserved != nil && !isReserved[node.Name]:
			problem = "not in the reservation"
		case slices.Contains(excluded, node.Name):
			problem = "left out by --exclude"
		case topology.placesByBlock && topology.blocks[node.Name] == "":
			problem = "in no block of Slurm's topology, so no job can have it"
		case known && count < gpus:
			problem = fmt.Sprintf("Slurm gives it %d GPUs, and the sweep uses %d", count, gpus)
		case strings.HasPrefix(node.State, "allocated") || strings.HasPrefix(node.State, "mixed"):
			problem, idle.Busy = "busy", true
		case s.SkipPlanned && problem == "" && isPlanned(node.State):
			problem, idle.Busy = "held for a job that waits", true
		}
		if problem != "" {
			others = append(others, sbatch.Answer{Host: node.Name, Problem: problem})
		} else if limit == 0 || len(idle.Hosts) < limit {
			idle.Hosts = append(idle.Hosts, node.Name)
		}
	}
	if limit == 0 || len(idle.Hosts) < limit {
		idle.Others = nodes.Silent(others)
	}
	topology.addTo(&idle)
	topology.fit(&idle, func() Shown { return show(ctx, "config") })
	return idle, nil
}

var excludeOption = Option{Long: "--exclude", Shortest: "--exclud", Letter: "-x"}

// isPlanned reports whether the backfill scheduler holds a node for a job that waits.
func isPlanned(state string) bool {
	return strings.HasPrefix(state, "planned") || strings.HasSuffix(state, "-")
}

// reservedHosts returns the nodes of the reservation that the options name, or nil if they name none.
// A hold's reservation does not count, since its job may have any nodes.
func (s Selection) reservedHosts(ctx context.Context) ([]string, error) {
	for _, option := range admissionOptions(s.Options) {
		if name, found := strings.CutPrefix(option, "--reservation="); found && !isHoldName(name) {
			hosts, _ := hostlist.Expand(show(ctx, "reservation", name).Value("Nodes"))
			if hosts == nil {
				return nil, sbatch.Refusalf(
					"Slurm knows no reservation %q with nodes; `scontrol show reservation` lists them", name)
			}
			return hosts, nil
		}
	}
	return nil, nil
}
