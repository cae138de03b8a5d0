package plan

import (
	"cmp"
	"slices"

	"fabricbench/collector/result"
)

// assess works out from the graded steps which nodes are bad, which are good, and which must be tested again.
func (g *group) assess() {
	alone := g.stepsOf(result.TestAlone)
	g.broken = alone != nil && !slices.ContainsFunc(alone, (*step).measured)
	for _, l := range g.leaves {
		l.badUplink = false
	}
	for _, n := range g.nodes {
		n.passedInPair = slices.ContainsFunc(n.pairs, (*step).good)
		n.pathInDoubt = false
		n.fault = cmp.Or(n.reportedFault, n.trayFault, n.faultAtScale)
		if n.fault == nil && !g.broken && n.failsAlone() {
			n.fault = &fault{part: result.PartGPU, steps: n.alone}
		}
	}
	g.countCrossings()
	g.markFaultsInPairs()
	g.withdrawDoubtfulFaults()
	g.countCrossings()
	g.markBadUplinks()
	for _, n := range g.nodes {
		n.suspect = n.usable() && n.needsAnotherPair()
	}
}

// markFaultsInPairs finds the nodes that are the cause of their pairs' failures. It judges all before it marks any.
// Otherwise the first of two bad nodes in one pair would explain the failure, and hide the second.
func (g *group) markFaultsInPairs() {
	faults := map[*node]*fault{}
	for _, n := range g.nodes {
		failures := filter(n.pairs, (*step).unexplained)
		if n.fault != nil || len(failures) < 2 || !n.isFaulty(failures) {
			continue
		}
		if !n.leafUnknown() || n.isFaultyWithoutTopology() {
			faults[n] = &fault{part: result.PartNIC, steps: failures}
		}
	}
	for n, fault := range faults {
		n.fault = fault
	}
}

// unexplained reports whether a pair has failed, and no node or uplink that is known to be bad explains it.
func (s *step) unexplained() bool {
	if s.good() {
		return false
	}
	a, b := s.nodes[0], s.nodes[1]
	return a.fault == nil && b.fault == nil && (s.inside() || !a.leaf.badUplink && !b.leaf.badUplink)
}

// recentFailures returns the unexplained failures since the node's last good pair.
func (n *node) recentFailures() []*step { return filter(n.pairsSinceLastGood(), (*step).unexplained) }

// needsAnotherPair reports whether a node has not passed in a pair yet, or has failed with a good partner since.
func (n *node) needsAnotherPair() bool {
	if !n.passedInPair {
		return true
	}
	failures := n.recentFailures()
	if slices.ContainsFunc(failures, func(s *step) bool { return s.inside() && n.hadGoodPartner(s) }) {
		return true
	}
	return len(failures) > 1 && !n.group.slowAcross && n.hadGoodPartner(n.lastPair())
}

// isFaulty reports whether a node is the cause of its unexplained failures, of which it has two or more.
// A failure is the node's own if the partner is good and the path between them is known to work.
func (n *node) isFaulty(failures []*step) bool {
	own := filter(failures, func(s *step) bool {
		pathWorks := s.inside() || !n.passedInPair && n.leaf.uplinkWorks() && s.partnerOf(n).leaf.uplinkWorks()
		return pathWorks && n.hadGoodPartner(s)
	})
	if own == nil || !slices.ContainsFunc(failures, (*step).inside) {
		return false
	}
	onePartner := all(own, func(s *step) bool { return s.partnerOf(n) == own[0].partnerOf(n) })
	if !onePartner || len(own) > 1 && !n.passedInPair {
		return true
	}
	// One failure is enough if noise cannot explain it. But the partner may have gone bad since it passed.
	// The rail tests use another partner, and would show that.
	beyondNoise := !own[0].measured() || own[0].Percent < clearlySlow
	return beyondNoise && (!n.passedInPair || len(n.recentFailures()) > 2) && !n.allRailsPassed()
}

// allRailsPassed reports whether each of a node's rails was tested, and came near those of a good node.
func (n *node) allRailsPassed() bool {
	expected := n.group.goodRailGBps
	return n.railTests != nil && expected > 0 &&
		all(n.railTests, func(s *step) bool { return s.good() && 100*s.BusBW >= clearlySlow*expected })
}

func (l *leaf) uplinkWorks() bool { return l.goodCrossings > 0 && l.goodCrossings >= l.failedCrossings }

// failedCrossing reports whether a step is evidence against the uplinks, and not against its nodes.
func (s *step) failedCrossing() bool {
	return s.crosses() && s.unexplained() && s.nodes[0].passedInPair && s.nodes[1].passedInPair
}

func (g *group) countCrossings() {
	for _, l := range g.leaves {
		l.goodCrossings, l.failedCrossings = 0, 0
	}
	for _, s := range g.steps {
		if !s.crosses() {
			continue
		}
		for _, n := range s.nodes {
			if s.good() {
				n.leaf.goodCrossings++
			} else if s.failedCrossing() {
				n.leaf.failedCrossings++
			}
		}
	}
}

// markBadUplinks marks each leaf of which most crossings fail, to at least two leaves that have good crossings.
func (g *group) markBadUplinks() {
	unreachable := map[*leaf][]*leaf{}
	for _, s := range filter(g.steps, (*step).failedCrossing) {
		for _, n := range s.nodes {
			other := s.partnerOf(n).leaf
			if other.goodCrossings > 0 && !slices.Contains(unreachable[n.leaf], other) {
				unreachable[n.leaf] = append(unreachable[n.leaf], other)
			}
		}
	}
	for l, others := range unreachable {
		l.badUplink = l.name != "" && len(others) > 1 && l.failedCrossings > l.goodCrossings
	}
	failed := count(g.steps, (*step).failedCrossing)
	good := count(g.steps, func(s *step) bool { return s.crosses() && s.good() })
	g.slowAcross = failed > 1 && failed > good
}

// badSwitch reports whether a leaf has three or more usable nodes, and all of them fail with every partner.
func (l *leaf) badSwitch() bool {
	if slices.ContainsFunc(l.nodes, (*node).knownGood) {
		return false
	}
	nodes := filter(l.nodes, (*node).usable)
	return l.name != "" && len(nodes) > 2 && all(nodes, (*node).failsEverywhere)
}

// failsEverywhere reports whether a node has passed in no pair, though it was tested inside its leaf and with good
// nodes of two other leaves.
func (n *node) failsEverywhere() bool {
	crossings := filter(n.pairs, func(s *step) bool { return s.crosses() && n.hadGoodPartner(s) })
	oneLeaf := all(crossings, func(s *step) bool { return s.partnerOf(n).leaf == crossings[0].partnerOf(n).leaf })
	return !n.passedInPair && slices.ContainsFunc(n.pairs, (*step).inside) && !oneLeaf
}
