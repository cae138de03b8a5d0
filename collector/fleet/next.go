package fleet

import (
	"maps"
	"slices"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/shellquote"
	"fabricbench/collector/textutil"
)

// A sweep can decide only among leastSwept nodes or more. mostSwept keeps its command short.
const leastSwept, mostSwept = 4, 64

// AddNextSteps gives each node that needs one its next step, as a command. A sweep of few nodes gets partners from
// among the others.
func (nodes Nodes) AddNextSteps(others Nodes) {
	type group struct{ cluster, target string }
	due, partners := map[group][]*Node{}, map[group][]*Node{}
	usual := others.onlyTarget()
	for _, list := range []Nodes{nodes, others} {
		for i := range list {
			if node := &list[i]; node.Target == "" && node.LastTested == nil && node.Cluster == "" {
				node.Target = usual
			}
		}
	}
	for i := range nodes {
		node := &nodes[i]
		if g := (group{node.Cluster, node.Target}); node.needsRetest() {
			node.Next = retestCommand(node)
		} else if node.State != Healthy {
			due[g] = append(due[g], node)
		}
	}
	for _, state := range []State{Healthy, Stale, Untested} {
		for i := range others {
			if node := &others[i]; node.State == state && !node.needsRetest() {
				g := group{node.Cluster, node.Target}
				partners[g] = append(partners[g], node)
			}
		}
	}
	for g, all := range due {
		slices.SortFunc(all, func(a, b *Node) int { return textutil.CompareNaturally(a.Host, b.Host) })
		for some := range slices.Chunk(all, mostSwept) {
			command := sweepCommand(some, partners[g], g.target)
			for _, node := range some {
				node.Next = command
			}
		}
	}
}

// onlyTarget returns the target of all tests, or "" if they had several. A node that has had no test is taken to
// have it too, unless Slurm knows the node.
func (nodes Nodes) onlyTarget() (target string) {
	for i := range nodes {
		switch node := &nodes[i]; {
		case node.Target == "" && node.LastTested == nil:
		case node.Target == "" || !agree(node.Target, target):
			return ""
		default:
			target = node.Target
		}
	}
	return target
}

func (n *Node) needsRetest() bool { return n.State == Bad || n.State == Suspect || n.Drain != nil }

func retestCommand(node *Node) string {
	command := "fabricbench retest " + word(node.Host)
	if node.Target != "mpirun" { // which has no scheduler to return it to
		command += " --resume"
		if node.State == Bad && node.Drain == nil { // it must not stay in service if it fails again
			command += " --drain"
		}
	}
	return command + targetOption(node.Target)
}

// sweepCommand returns a sweep of some nodes, with as many partners as it needs. Those on the same switch come first.
func sweepCommand(nodes, partners []*Node, target string) string {
	hosts := map[string]bool{}
	for _, node := range nodes {
		hosts[node.Host] = true
	}
	for _, isNear := range []bool{true, false} {
		for _, partner := range partners {
			if len(hosts) < leastSwept && (partner.Switch == nodes[0].Switch) == isNear {
				hosts[partner.Host] = true
			}
		}
	}
	list := hostlist.Compress(slices.Collect(maps.Keys(hosts)))
	return "fabricbench sweep --nodelist " + word(list) + targetOption(target)
}

func targetOption(target string) string {
	if target == "mpirun" || target == "mpijob" {
		return " --target " + target
	}
	return ""
}

func word(text string) string {
	quoted, _ := shellquote.Word(textutil.Printable(text)) // fails only on NUL
	return quoted
}
