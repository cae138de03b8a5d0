package plan

import (
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// A retested node must show more than any other: a good pair with a partner that is not retested itself, and then
// each of its rails with such a partner. A rail that fails is tried with a second partner, since it may be the first
// one's.

// planRetests adds what the retested nodes that have passed so far still lack.
func (p *Planner) planRetests(r *round) {
	for _, n := range filter(p.nodes, func(n *node) bool { return n.retested && n.available() }) {
		if n.railTests != nil && (n.failedRails() == nil || n.firstRailTests != nil) {
			continue
		}
		switch partner := n.partnerForRetest(); {
		case partner == nil || p.rounds >= maxRounds:
		case n.passedWithPartner() && len(n.rails) > 1:
			n.firstRailTests = append(n.firstRailTests, n.railTests...)
			n.railTests = nil
			r.addRails(railsOfRetest, n, partner)
		case !n.passedWithPartner():
			r.add(retestWithPartner, result.TestPair, n, partner)
		}
	}
}

// partnerForRetest returns a good node that is free and is not retested, from the same leaf if there is one.
// It is never the one with which the rails have been tested.
func (n *node) partnerForRetest() *node {
	tried := slices.Concat(n.firstRailTests, n.railTests)
	suits := func(other *node) bool { return !other.retested && (tried == nil || tried[0].partnerOf(n) != other) }
	if partner := n.partnerAmong(filter(n.leaf.nodes, suits)); partner != nil {
		return partner
	}
	return n.partnerAmong(filter(n.group.nodes, suits))
}

// passedWithPartner reports whether a node has had a good pair with a good node that is not retested.
func (n *node) passedWithPartner() bool {
	return slices.ContainsFunc(n.pairs, func(s *step) bool {
		return s.good() && !s.partnerOf(n).retested && s.partnerOf(n).knownGood()
	})
}

func (n *node) failedRails() []*step { return filter(n.railTests, (*step).failed) }

// markRailsOfRetests makes a retested node bad if one of its rails has failed with both partners.
func (p *Planner) markRailsOfRetests() {
	for _, n := range filter(p.nodes, func(n *node) bool { return n.fault == nil && n.firstRailTests != nil }) {
		f := fault{part: result.PartNIC, code: "nic-faulty"}
		var symptoms []string
		for _, again := range n.failedRails() {
			isSame := func(first *step) bool { return first.failed() && first.Rail == again.Rail }
			if first := filter(n.firstRailTests, isSame); first != nil {
				f.nics = append(f.nics, again.Rail)
				f.steps = append(f.steps, again, first[0])
				symptoms = append(symptoms, again.Rail+" "+symptomOf([]*step{again}))
			}
		}
		// If all rails crash though the pairs have passed, the test of a rail is more likely broken than the node.
		if f.nics != nil && len(f.nics) < len(n.rails) {
			f.reason = strings.Join(symptoms, ", and ")
			p.markBad(n.host, f)
		}
	}
}

// whyRetestUndecided says what a retested node that is not bad has failed to show, or returns "".
func (n *node) whyRetestUndecided() string {
	isOwn := func(s *step) bool { return s.inside() && s.unexplained() }
	once := append(filter(n.alone, (*step).failed), filter(n.pairs, isOwn)...)
	switch failed := filter(slices.Concat(n.firstRailTests, n.railTests), (*step).failed); {
	case once != nil:
		return "it " + symptomOf(once) + " in some steps, and passes in others"
	case failed != nil:
		return "with " + failed[0].partnerOf(n).host + " the rail of " + failed[0].Rail + " " + symptomOf(failed[:1]) +
			", and no second partner has shown which one is at fault"
	case !n.passedWithPartner():
		return "there is no good partner to test it with"
	case len(n.rails) > 1 && len(n.railTests) < len(n.rails):
		return "its rails were not all tested"
	}
	return ""
}
