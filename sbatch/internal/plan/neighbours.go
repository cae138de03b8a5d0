package plan

import (
	"slices"

	"fabricbench/collector/result"
)

// This file is for nodes whose leaf Slurm does not know. Any pair with such a node may cross a bad uplink, so its
// failure proves nothing. The node must also fail with its neighbours: the nodes most likely to share its switch.

// failedWithGoodNode is true of a bad node, but also of every node behind a bad uplink.
func (n *node) failedWithGoodNode() bool {
	return slices.ContainsFunc(n.pairs, func(s *step) bool { return s.failed() && n.hadGoodPartner(s) })
}

// repeatsWrongData reports whether a node was in two pairs with wrong data. A slow path cannot cause that.
func (n *node) repeatsWrongData() bool { return count(n.pairs, (*step).wrongData) > 1 }

// neighbours returns the node's last good partner and, on each side of it by name, the nodes up to the first good one.
// It adds the nearest node that has failed with a good one, however far: names need not follow the cables.
func (n *node) neighbours() (found []*node) {
	if good := filter(n.pairs, (*step).good); good != nil {
		found = append(found, good[len(good)-1].partnerOf(n))
	}
	for _, direction := range []int{-1, 1} {
		hasGood, hasFailing := false, false
		for i := n.index + direction; 0 <= i && i < len(n.leaf.nodes) && (!hasGood || !hasFailing); i += direction {
			other := n.leaf.nodes[i]
			isFailing := other.failedWithGoodNode()
			if (hasGood && !isFailing) || !other.canPair() || other.repeatsWrongData() {
				continue
			}
			found = append(found, other)
			hasGood = hasGood || other.passedInPair
			hasFailing = hasFailing || isFailing
		}
	}
	return filter(found, (*node).canPair)
}

// untriedNeighbours returns the neighbours with which the node has not run since its last good pair.
func (n *node) untriedNeighbours() []*node {
	failures := n.pairsSinceLastGood()
	return filter(n.neighbours(), func(neighbour *node) bool {
		return !slices.ContainsFunc(failures, func(s *step) bool { return s.partnerOf(n) == neighbour })
	})
}

// isFaultyWithoutTopology is the further condition for a node that isFaulty, if its leaf is unknown.
func (n *node) isFaultyWithoutTopology() bool {
	return n.repeatsWrongData() || n.lastPair().failed() && n.untriedNeighbours() == nil
}

// pairWithNeighbours pairs each suspect whose leaf is unknown with its first untried neighbour that suits.
func (r *round) pairWithNeighbours(suspects []*node, suits func(n, neighbour *node) bool) (planned int) {
	for _, n := range suspects {
		if n.busy || !n.leafUnknown() {
			continue
		}
		free := filter(n.untriedNeighbours(), func(other *node) bool { return !other.busy && suits(n, other) })
		if free != nil {
			r.add(suspectWithNeighbour, result.TestPair, n, free[0])
			planned++
		}
	}
	return planned
}

// withdrawDoubtfulFaults takes back the faults that a bad uplink could explain, once the good nodes have failed
// together and so shown that there is one. It keeps wrong data, and a NIC that is slower than the node's others.
func (g *group) withdrawDoubtfulFaults() {
	if g.confirmations.unexplained() == nil || g.slowThroughout(result.TestPair) != nil {
		return
	}
	for _, n := range g.nodes {
		if n.leafUnknown() && n.failsInPairs() && !n.repeatsWrongData() && n.faultReport().nics == nil {
			n.fault = nil
			n.pathInDoubt = true
		}
	}
}
