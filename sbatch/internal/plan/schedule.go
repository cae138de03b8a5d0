package plan

import (
	"slices"

	"fabricbench/collector/result"
)

// planRound adds the steps that the group needs most. A node takes part in one test of a round.
func (g *group) planRound(r *round) {
	if g.broken || g.overTCP {
		return
	}
	for _, n := range g.nodes {
		if n.fault == nil && !n.dropped && len(n.alone) == 1 && n.alone[0].failed() {
			r.add(aloneAgain, result.TestAlone, n)
		}
	}
	if g.planPairs(r) {
		return
	}
	suspects := filter(g.nodes, func(n *node) bool { return n.suspect })
	rechecked := planSuspects(r, suspects)
	if !g.crossed && len(g.leaves) > 1 {
		// The suspects come first: they need the good nodes, and those that pass can then cross too.
		hasFailures := slices.ContainsFunc(suspects, func(n *node) bool { return n.pairs != nil })
		if rechecked > 0 && hasFailures && (r.number < 3 || 4*rechecked > count(g.nodes, (*node).knownGood)) {
			return
		}
		g.crossed = true
		if g.planCrossings(r) {
			return
		}
	}
	g.planRepeatedCrossings(r)
	g.planRails(r)
}

// planPairs pairs up all nodes, and reports whether that was due. It is due in the first round, and again while every
// pair so far may have had a bad node.
func (g *group) planPairs(r *round) bool {
	nodes := filter(g.nodes, (*node).usable)
	pairs := g.stepsOf(result.TestPair)
	noneGood := all(pairs, (*step).failed)
	peers := len(nodes) + count(g.nodes, func(n *node) bool { return n.trayFault != nil || n.faultAtScale != nil })
	mayAllBeSlow := !slices.ContainsFunc(pairs, (*step).meetsReference) &&
		(peers == 3 || peers == 4 || g.slowThroughout(result.TestPair) != nil)
	maxPairings := 2
	if len(nodes) > 2 && len(nodes) <= 8 {
		maxPairings = 3
	}
	why := newPair
	switch {
	case len(nodes) < 2:
		return false
	case g.pairings == 0 || g.pairAgain:
		why = firstPair
	case g.pairings >= maxPairings || !noneGood && !mayAllBeSlow:
		return false
	}
	g.pairings++
	g.pairAgain = false
	before := len(r.steps)
	for _, l := range g.leaves {
		r.addPairs(why, result.TestPair, filter(l.nodes, (*node).usable), neverPaired)
	}
	r.addPairs(why, result.TestPair, nodes, neverPaired)
	if len(r.steps) == before {
		r.addPairs(why, result.TestPair, nodes, anyTwo)
	}
	return true
}

// planSuspects gives each suspect a good partner from its own leaf, or else from another. It returns how many got one.
func planSuspects(r *round, suspects []*node) (planned int) {
	isGood := func(_, other *node) bool { return other.knownGood() }
	isGoodAndAdjacent := func(n, other *node) bool {
		return other.knownGood() && (other.index == n.index-1 || other.index == n.index+1)
	}
	planned += r.pairWithNeighbours(suspects, isGoodAndAdjacent)
	planned += r.pairWithNeighbours(suspects, isGood)
	for _, n := range suspects {
		// After two failures with good nodes, only its neighbours can show more of a node whose leaf is unknown.
		failedTwice := count(n.recentFailures(), n.hadGoodPartner) > 1
		if n.busy || n.leafUnknown() && failedTwice && n.untriedNeighbours() != nil {
			continue
		}
		if partner := n.partnerAmong(n.leaf.nodes); partner != nil {
			r.add(suspectWithGoodNode, result.TestPair, n, partner)
			planned++
		}
	}
	planned += r.pairWithNeighbours(filter(suspects, (*node).failedWithGoodNode), anyTwo)
	waiting := 0
	for _, n := range suspects {
		if n.busy || !n.worthCrossing() {
			continue
		}
		if partner := n.partnerInOtherLeaf(0); partner != nil {
			r.add(suspectWithGoodNode, result.TestPair, n, partner)
			planned++
		} else {
			waiting++
		}
	}
	if planned > 0 && waiting > 1 { // a single one may just be left over from an odd count
		r.counts[suspectWithoutPartner] += waiting
	}
	return planned
}

// worthCrossing reports whether a partner from another leaf could still show anything about a suspect.
func (n *node) worthCrossing() bool {
	if n.passedInPair || n.leafUnknown() && n.failedWithGoodNode() {
		return false
	}
	return count(n.recentFailures(), (*step).crosses) <= 2 && !n.leaf.badSwitch()
}

// planCrossings loads every uplink at once, and reports whether it planned a step.
// It pairs the i-th nodes of the leaves a and b if a+b is i, so that each leaf is paired with many others.
func (g *group) planCrossings(r *round) bool {
	var free [][]*node // by leaf
	largest := 0
	for _, l := range g.leaves {
		if nodes := filter(l.nodes, (*node).available); nodes != nil {
			free = append(free, nodes)
			largest = max(largest, len(nodes))
		}
	}
	before := len(r.steps)
	var leftOver []*node
	for i := range largest {
		for a, nodes := range free {
			switch b := (i - a + largest*len(free)) % len(free); {
			case i >= len(nodes) || nodes[i].busy:
			case a != b && i < len(free[b]):
				r.add(firstCrossing, result.TestAcross, nodes[i], free[b][i])
			default:
				leftOver = append(leftOver, nodes[i])
			}
		}
	}
	r.addPairs(firstCrossing, result.TestAcross, leftOver, func(a, b *node) bool { return a.leaf != b.leaf })
	return len(r.steps) > before
}

// planRepeatedCrossings tries another path for the nodes of a failed crossing, and for leaves that have had none.
func (g *group) planRepeatedCrossings(r *round) {
	if len(g.leaves) < 2 || g.slowAcross {
		return
	}
	var wanted []*node
	for _, l := range g.leaves {
		free := filter(l.nodes, (*node).available)
		if l.goodCrossings+l.failedCrossings == 0 && !slices.ContainsFunc(l.nodes, (*node).hasTestedUplinks) {
			wanted = append(wanted, free[:min(len(free), 3)]...)
		} else {
			wanted = append(wanted, filter(free, (*node).justFailedFirstCrossing)...)
		}
	}
	for _, n := range wanted {
		n.busy = true // so that they are not chosen as each other's partners
	}
	for i, n := range wanted {
		if partner := n.partnerInOtherLeaf(i); partner != nil {
			r.add(repeatedCrossing, result.TestAcross, n, partner)
		} else {
			n.busy = false
		}
	}
}

func (n *node) hasTestedUplinks() bool {
	return slices.ContainsFunc(n.pairs, func(s *step) bool { return s.Test == result.TestAcross })
}

func (n *node) justFailedFirstCrossing() bool {
	return count(n.pairs, (*step).failedCrossing) == 1 && n.lastPair().failedCrossing()
}

// planRails tests each NIC of the nodes that fail in pairs. A pair of good nodes shows what a rail should reach.
func (g *group) planRails(r *round) {
	bad := filter(g.nodes, func(n *node) bool {
		return !n.busy && !n.dropped && n.failsInPairs() && n.railTests == nil && len(n.rails) > 1
	})
	for _, n := range bad {
		if partner := n.partnerAmong(n.leaf.nodes); partner != nil {
			r.addRails(railsOfBadNode, n, partner)
		}
	}
	for _, n := range filter(bad, func(n *node) bool { return !n.busy }) {
		if partner := n.partnerInOtherLeaf(0); partner != nil {
			r.addRails(railsOfBadNode, n, partner)
		}
	}
	if g.goodRailGBps > 0 || !slices.ContainsFunc(bad, func(n *node) bool { return n.busy }) {
		return
	}
	for _, l := range g.leaves {
		if free := filter(l.nodes, (*node).available); len(free) > 1 && free[0].railTests == nil {
			r.addRails(unlisted, free[0], free[1])
			return
		}
	}
}
