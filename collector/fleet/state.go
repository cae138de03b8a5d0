package fleet

import (
	"cmp"
	"slices"
)

// Nodes returns every node that a job has named, worst first. None is stale yet, and none has its next step.
func (f *Fleet) Nodes() Nodes {
	var bad []int
	for _, r := range f.Records {
		if slices.ContainsFunc(r.Faults, func(fault Fault) bool { return fault.State == Bad }) {
			bad = append(bad, r.Period)
		}
	}
	shares, common := f.Usage.shares(len(f.Records), bad), f.commonSuspicions()
	nodes := make(Nodes, len(f.Records))
	for i, r := range f.Records {
		node := &nodes[i]
		*node = Node{
			Host: r.Host, Cluster: r.Cluster, Target: r.Target, Place: r.Place,
			Faults: slices.Clone(r.Faults), Jobs: shares[r.Period], Story: f.storyOf(r), LastTried: r.Tried,
		}
		if !r.Tested.IsZero() {
			node.LastTested = new(r.Tested)
		}
		for n, fault := range node.Faults {
			if isFromBenchmark(fault) && common[suspicion{r.Cluster, fault.Code, fault.Test}] {
				node.Faults[n].State = Untested
			}
		}
		slices.SortStableFunc(node.Faults, func(a, b Fault) int {
			return cmp.Or(compareStates(a.State, b.State), b.Last.Time.Compare(a.Last.Time))
		})
		node.decide(r.Pass)
	}
	nodes.Sort()
	return nodes
}

// decide gives a node its state and the reason, from its faults, its share of failed jobs and its last pass.
func (n *Node) decide(last pass) {
	switch {
	case len(n.Faults) > 0 && (n.Faults[0].State != Untested || !n.Jobs.Suspect):
		n.State, n.Simulated = n.Faults[0].State, n.Faults[0].Last.Simulated
		n.Reason = describeFaults(n.Faults)
	case n.Jobs.Suspect:
		n.State, n.Simulated = Suspect, n.Jobs.Simulated
		n.Reason = n.Jobs.Describe()
	case last.MetReference:
		n.State, n.Simulated = Healthy, last.Source.Simulated
		n.Reason = describePass(last) + " in " + last.Source.Name()
		n.LastPassed = last.Source.Time
	default:
		n.State, n.Simulated = Untested, last.Source.Simulated
		n.Reason = whyUntested(last, n.LastTested != nil)
	}
}

// suspicion is one way in which a benchmark has gone wrong on a cluster.
type suspicion struct {
	cluster, code string
	test          Test
}

func isFromBenchmark(fault Fault) bool { return fault.State == Suspect && !fault.Test.Probe }

// commonSuspicions returns those that more nodes have than have passed a test. A setting is then the likelier cause.
func (f *Fleet) commonSuspicions() map[suspicion]bool {
	counts, passed := map[suspicion]int{}, map[string]int{}
	for _, r := range f.Records {
		for _, fault := range r.Faults {
			if isFromBenchmark(fault) {
				counts[suspicion{r.Cluster, fault.Code, fault.Test}]++
			}
		}
		if r.Pass.MetReference && len(r.Faults) == 0 {
			passed[r.Cluster]++
		}
	}
	common := map[suspicion]bool{}
	for s, count := range counts {
		common[s] = count > 1 && count > passed[s.cluster]
	}
	return common
}
