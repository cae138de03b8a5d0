package plan

import (
	"cmp"
	"slices"

	"fabricbench/collector/result"
)

// This file plans and assesses the steps over NVLink. They are kept apart from the steps over the NICs: they have
// other peers, and a domain has no uplink that could explain a failure.

const (
	// maxNVLinkRounds ends the pairs over NVLink if their results keep changing.
	maxNVLinkRounds = 8
	// nvlinkLead is the percentage of the NICs' bandwidth that a pair over NVLink surely exceeds. In a rack with the
	// fastest NICs it reaches about 170.
	nvlinkLead = 115
)

// Domains says which nodes NVLink joins.
type Domains struct {
	Names map[string]string // each host's domain, where it is known
	Trays map[string]string // each host's place in its rack, where it is known
	// Expected is set if the hardware is known to have NVLink between nodes. Otherwise the domains are only Slurm's
	// blocks, which may be mere groups of nodes.
	Expected bool
	// NICsOnly is set if no step is to run over NVLink between nodes.
	NICsOnly bool
}

// domain is a group's nodes in one NVLink domain, which is usually a rack.
type domain struct {
	name  string
	group *group
	nodes []*node

	pairings      int // the rounds in which all its nodes were paired up
	pairs         []*step
	confirmations confirmations

	flaw flaw // set by assess
}

// flaw is what is wrong with all of a domain's pairs.
type flaw int

const (
	noFlaw          flaw = iota
	allPairsFail         // as when IMEX is down
	noFasterThanNIC      // NCCL has probably fallen back to the NICs without a word
	belowOthers          // the other domains are faster
	belowReference
)

// canPairOverNVLink reports whether a node can take part in a pair of its domain. Where NVLink is not expected, a node
// that fails over the NICs would only fail again.
func (n *node) canPairOverNVLink() bool {
	return n.domain != nil && n.fault == nil && n.canPair() && (n.group.expectsNVLink || n.knownGood())
}

func (n *node) passedOverNVLink() bool { return slices.ContainsFunc(n.nvlinkPairs, (*step).good) }

// nvlinkFailures returns the node's failures since its last good pair, one for each partner that has passed in some
// pair and is not bad.
func (n *node) nvlinkFailures() (failures []*step) {
	for _, s := range slices.Backward(n.nvlinkPairs) {
		if s.good() {
			break
		}
		partner := s.partnerOf(n)
		if partner.fault == nil && partner.passedOverNVLink() && !hasPartner(failures, n, partner) {
			failures = append(failures, s)
		}
	}
	return failures
}

func hasPartner(pairs []*step, n, partner *node) bool {
	return slices.ContainsFunc(pairs, func(s *step) bool { return s.partnerOf(n) == partner })
}

// goodOverNVLink reports whether a node has passed in a pair, and has not failed with a good partner since.
func (n *node) goodOverNVLink() bool { return n.passedOverNVLink() && n.nvlinkFailures() == nil }

// planPairs pairs up all of the domain's nodes while that is due, and then gives each suspect a good partner.
func (d *domain) planPairs(r *round) {
	nodes, before := filter(d.nodes, (*node).canPairOverNVLink), len(r.steps)
	if d.needsPairing(len(nodes)) {
		d.pairings++
		slices.SortStableFunc(nodes, func(a, b *node) int { return len(a.nvlinkPairs) - len(b.nvlinkPairs) })
		r.addPairs(nvlinkPair, result.TestNVLink, nodes, func(a, b *node) bool {
			return len(nodes) == 2 || !hasPartner(a.nvlinkPairs, a, b)
		})
	}
	for _, n := range nodes {
		if n.busy || n.goodOverNVLink() {
			continue
		}
		partners := filter(nodes, func(other *node) bool {
			return !other.busy && other.goodOverNVLink() && !hasPartner(n.nvlinkFailures(), n, other)
		})
		if partners != nil {
			r.add(nvlinkSuspect, result.TestNVLink, n, slices.MinFunc(partners, byNVLinkFailures))
		}
	}
	for i := before; i < len(r.steps); i++ {
		r.steps[i].Domain = d.name
	}
}

func byNVLinkFailures(a, b *node) int {
	return count(a.nvlinkPairs, (*step).failed) - count(b.nvlinkPairs, (*step).failed)
}

// needsPairing reports whether all nodes must be paired up: at first, and again while every pair so far may have had
// a bad tray.
func (d *domain) needsPairing(nodes int) bool {
	peers := nodes + count(d.nodes, func(n *node) bool { return n.isBad() && n.nvlinkPairs != nil })
	mayAllBeSlow := (peers == 3 || peers == 4) && !slices.ContainsFunc(d.pairs, (*step).meetsReference)
	mostPairings := 3
	if nodes == 2 {
		mostPairings = 2
	}
	return d.pairings == 0 || d.pairings < mostPairings && (d.flaw != noFlaw || mayAllBeSlow)
}

// planConfirmation runs the domain's good nodes together.
func (d *domain) planConfirmation(r *round) {
	nodes := filter(d.nodes, func(n *node) bool { return n.canPairOverNVLink() && n.goodOverNVLink() })
	if len(nodes) > 2 && d.group.hasNVLink && d.flaw == noFlaw && d.confirmations.isDue(len(nodes)) {
		r.add(wholeDomain, result.TestDomain, nodes...)
		r.steps[len(r.steps)-1].Domain = d.name
	}
}

// assessDomains grades the steps over NVLink, and works out which trays and which domains are bad.
func (g *group) assessDomains(options Options) {
	var pairs []*step
	for _, d := range g.domains {
		pairs = append(pairs, d.pairs...)
	}
	overNVLink := filter(pairs, func(s *step) bool { return !s.OverNICs })
	g.nvlinkGBps = upperLevelOf(overNVLink)
	g.hasNVLink = g.expectsNVLink || g.beatsNICs(g.nvlinkGBps)
	if !g.hasNVLink { // the pairs are still each other's peers
		g.nvlinkGBps = upperLevelOf(pairs)
	}
	g.nvlinkCompared = count(pairs, (*step).measured) > 1 || slices.ContainsFunc(pairs, (*step).meetsReference)
	for _, d := range g.domains {
		d.gradePairs(options.SlowBelow)
		d.flaw = d.findFlaw(options.SlowBelow)
		d.markBadTrays()
	}
	g.gradeWholeDomains()
}

func (g *group) beatsNICs(gbps float64) bool { return 100*gbps > nvlinkLead*g.pairGBps }

// gradePairs compares the domain's pairs with the group's level, or with its own fastest pair if that is lower. So a
// rack that is slow throughout has no slow tray.
func (d *domain) gradePairs(slowBelow float64) {
	fastest := 0.0
	for _, s := range d.pairs {
		fastest = max(fastest, s.BusBW)
	}
	level := peerLevel{gbps: min(d.group.nvlinkGBps, fastest), noiseFloor: slowBelow}
	for _, s := range d.pairs {
		if level.grade(s, slowBelow, 1); s.measured() && s.OverNICs && d.group.hasNVLink {
			s.Outcome = result.StepSlow
		}
	}
}

func (d *domain) findFlaw(slowBelow float64) flaw {
	good := filter(d.pairs, (*step).good)
	switch gbps := upperLevelOf(good); {
	case d.pairs == nil:
		return noFlaw
	case good == nil:
		return allPairsFail
	case !d.group.hasNVLink:
		return noFlaw
	case !d.group.beatsNICs(gbps):
		return noFasterThanNIC
	case 100*gbps < slowBelow*d.group.nvlinkGBps:
		return belowOthers
	case 2*count(good, (*step).missesReference) > len(good):
		return belowReference
	}
	return noFlaw
}

// markBadTrays finds the nodes that fail with good partners. It judges all before it marks any.
func (d *domain) markBadTrays() {
	for _, n := range d.nodes {
		if n.fault == n.trayFault {
			n.fault = nil
		}
		n.trayFault = nil
	}
	for _, n := range d.nodes {
		if failures := n.nvlinkFailures(); n.fault == nil && d.provesTray(n, failures) {
			n.trayFault = n.faultOver(d.name, symptomOverNVLink(failures), failures)
		}
	}
	for _, n := range d.nodes {
		n.fault = cmp.Or(n.fault, n.trayFault)
	}
}

// provesTray reports whether a node's failures with different good partners are its own. Noise may explain two that
// are only a little slow. In a domain that is slow throughout, no pair without the node may have failed.
func (d *domain) provesTray(n *node, failures []*step) bool {
	beyondNoise := slices.ContainsFunc(failures, func(s *step) bool {
		return !s.measured() || s.OverNICs || s.Percent < clearlySlow
	})
	if d.flaw != noFlaw && (!beyondNoise || count(d.pairs, (*step).failed) > count(n.nvlinkPairs, (*step).failed)) {
		return false
	}
	return len(failures) > 2 || len(failures) == 2 && beyondNoise
}

// gradeWholeDomains compares each run on a whole domain with those on as many nodes.
func (g *group) gradeWholeDomains() {
	bySize := map[int][]*step{}
	for _, d := range g.domains {
		for _, s := range d.confirmations {
			bySize[len(s.nodes)] = append(bySize[len(s.nodes)], s)
		}
	}
	for _, steps := range bySize {
		level := peerLevel{gbps: upperLevelOf(steps), noiseFloor: clearlySlow}
		for _, s := range steps {
			if level.grade(s, clearlySlow, 1); s.measured() && s.OverNICs {
				s.Outcome = result.StepSlow
			}
		}
	}
}
