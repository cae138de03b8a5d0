package nodes

import (
	"fabricbench/collector/result"
	"fabricbench/sbatch"
)

// Group is nodes of which the same is true.
type Group[T comparable] struct {
	Hosts []string
	Value T
}

// Fold groups the nodes that have answered by what read makes of their facts, in the order of their first nodes.
func Fold[T comparable](answers []sbatch.Answer, read func(facts map[string]string) T) (groups []Group[T]) {
	index := map[T]int{}
	for _, answer := range answers {
		if answer.Problem != "" {
			continue
		}
		value := read(answer.Facts)
		if _, seen := index[value]; !seen {
			index[value] = len(groups)
			groups = append(groups, Group[T]{Value: value})
		}
		groups[index[value]].Hosts = append(groups[index[value]].Hosts, answer.Host)
	}
	return groups
}

// Silent groups the nodes that have not answered.
func Silent(answers []sbatch.Answer) []result.SkippedNodes {
	missed, index := []result.SkippedNodes{}, map[string]int{}
	for _, answer := range answers {
		if answer.Problem == "" {
			continue
		}
		reason := answer.Problem
		if _, seen := index[reason]; !seen {
			index[reason] = len(missed)
			missed = append(missed, result.SkippedNodes{Reason: reason})
		}
		missed[index[reason]].Nodes = append(missed[index[reason]].Nodes, answer.Host)
	}
	return missed
}
