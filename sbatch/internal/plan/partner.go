package plan

import "slices"

func (n *node) available() bool { return !n.busy && n.trusted() }

func areStrangers(a, b *node) bool {
	return !slices.ContainsFunc(a.pairs, func(s *step) bool { return s.partnerOf(a) == b })
}

// matchInOrder gives each free node the next that suits it. join must make both busy.
func matchInOrder(nodes []*node, suits func(a, b *node) bool, join func(a, b *node)) {
	for i, a := range nodes {
		for j := i + 1; j < len(nodes) && !a.busy; j++ {
			if !nodes[j].busy && suits(a, nodes[j]) {
				join(a, nodes[j])
			}
		}
	}
}

// drawback is 0 for a partner whose result can be laid to nobody but n.
func (n *node) drawback(partner *node) (cost int) {
	if partner.leaf != n.leaf {
		switch failedThere := func(s *step) bool { return !s.good() && s.partnerOf(n).leaf == partner.leaf }; {
		case partner.leaf.blamed:
			cost += 8
		case slices.ContainsFunc(n.pairs, failedThere):
			cost += 2
		case partner.leaf.failed > partner.leaf.good:
			cost++
		}
	}
	if !areStrangers(n, partner) {
		cost += 4
	}
	if slices.ContainsFunc(partner.pairs, (*step).open) {
		cost++
	}
	return cost
}

// partnerAmong returns the best good node that is free, or nil.
func (n *node) partnerAmong(candidates []*node) (best *node) {
	least := 0
	for _, candidate := range candidates {
		if !candidate.available() {
			continue
		}
		if cost := n.drawback(candidate); cost == 0 {
			return candidate
		} else if best == nil || cost < least {
			best, least = candidate, cost
		}
	}
	return best
}

// partnerElsewhere goes through the other leaves, from the next but skip.
func (n *node) partnerElsewhere(skip int) *node {
	var bestOfEach []*node
	leaves := n.group.leaves
	for i := range len(leaves) - 1 {
		l := leaves[(n.leaf.index+1+(i+skip)%(len(leaves)-1))%len(leaves)]
		if best := n.partnerAmong(l.nodes); best != nil && n.drawback(best) == 0 {
			return best
		} else if best != nil {
			bestOfEach = append(bestOfEach, best)
		}
	}
	return n.partnerAmong(bestOfEach)
}
