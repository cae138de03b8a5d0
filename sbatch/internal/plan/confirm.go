package plan

import (
	"cmp"
	"fmt"
	"slices"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
)

// confirmations are the runs on all good nodes of a group, or of a domain. A failed one is bisected.
type confirmations []*step

// last returns the one that counts, or nil if none has run.
func (c confirmations) last() *step {
	if len(c) == 0 {
		return nil
	}
	return c[len(c)-1]
}

// isDue reports whether so many good nodes must run together. They run once more if the first run has led to another
// bad node, unless a bisection has already run the rest.
func (c confirmations) isDue(nodes int) bool {
	if len(c) != 1 {
		return len(c) == 0
	}
	isExplained := c[0].bisection != nil && c[0].bisection.ending == culpritsFound
	return nodes < len(c[0].nodes) && !isExplained
}

// unexplained returns the last run if it has failed or is slow, and none of its nodes is known to be bad.
func (c confirmations) unexplained() *step {
	last := c.last()
	if last == nil || last.good() && last.Baseline != result.Slow || slices.ContainsFunc(last.nodes, (*node).isBad) {
		return nil
	}
	return last
}

// planConfirmation runs the group's healthy nodes together.
func (g *group) planConfirmation(r *round) {
	nodes := filter(g.nodes, func(n *node) bool { return n.knownGood() && !n.leaf.badUplink })
	if len(nodes) > 1 && g.confirmations.isDue(len(nodes)) {
		r.add(unlisted, result.TestAll, nodes...)
		r.counts[confirmation] += len(nodes)
	}
}

// failedConfirmation returns the group's failed run on all nodes, unless its nodes or its pairs explain that.
func (g *group) failedConfirmation() *step {
	if last := g.confirmations.unexplained(); last != nil &&
		(!last.measured() || g.slowThroughout(result.TestPair) == nil) {
		return last
	}
	return nil
}

// startBisection starts to bisect a failed run, if there is one and that was not done before.
func (p *Planner) startBisection(failed *step) {
	if failed != nil && failed.bisection == nil {
		failed.bisection = newBisection(failed)
		p.bisections = append(p.bisections, failed.bisection)
	}
}

// planBisections adds the next steps of each bisection, and draws the conclusions of those that have ended.
func (p *Planner) planBisections(r *round) {
	hasTime := p.options.OutOfTime == nil || !p.options.OutOfTime()
	p.bisections = filter(p.bisections, func(b *bisection) bool {
		sets := b.nextSets(hasTime)
		for _, set := range sets {
			r.add(subset, result.TestSubset, slices.SortedFunc(slices.Values(set), byName)...)
			r.steps[len(r.steps)-1].Domain = b.failed.Domain
			for _, n := range set {
				n.bisection = b
			}
		}
		if b.ending == culpritsFound {
			b.markCulprits()
		}
		return sets != nil
	})
}

func byName(a, b *node) int { return cmp.Compare(a.rank, b.rank) }

// record adds a subset's step. Where the failed run was slow, a subset is slow if it misses a reference or is no
// faster: a reference may hold only for the number of nodes that the failed run had.
func (b *bisection) record(s *step, options Options) {
	b.steps = append(b.steps, s)
	if !s.measured() || !b.failed.measured() {
		return
	}
	// Of several collectives only the first has its figure in a step, and another may be the slow one.
	figureTells, share := options.Collectives < 2 || s.Baseline != result.Pass, float64(nearPeers)
	if b.failed.Percent > 0 && b.failed.Percent < clearlySlow { // beside other domains, which leaves room for noise
		figureTells, share = true, options.SlowBelow
	}
	isAsSlow := figureTells && 100*b.failed.BusBW > share*s.BusBW
	if s.Baseline == result.Slow || s.OverNICs || isAsSlow {
		s.Outcome = result.StepSlow
	}
}

// markCulprits accuses each culprit that is one node whose uplink is ruled out. The others become undecided.
func (b *bisection) markCulprits() {
	rest := b.steps[len(b.steps)-1] // the last that confirm has run
	for _, c := range b.culprits {
		evidence := filter(b.steps, func(s *step) bool { return s.failed() && c.isIn(s) })
		slices.Reverse(evidence)
		text := fmt.Sprintf("a run on %d nodes%s %s", c.size, b.failed.path(), symptomAtScale(evidence))
		switch n := c.nodes[0]; {
		case len(c.nodes) > 1:
			text += " if it has all of " + hostsOf(c.nodes) + ", and the other nodes pass; check the path between them"
			for _, n := range c.nodes {
				n.doubtAtScale = text
			}
		case b.failed.Domain == "" && !n.uplinkRuledOut(rest, len(b.culprits)):
			n.doubtAtScale = text + " with it and passes without it, but its uplink may be the cause"
		default:
			text += " with it, whichever the others are, and the rest pass without it"
			n.faultAtScale = n.faultOver(b.failed.Domain, text, append(evidence, rest))
			n.fault = n.faultAtScale
		}
	}
	rest.nodes[0].group.assess()
}

// uplinkRuledOut reports whether a node that shares the culprit's leaf has passed in the run without it. Where leaves
// are unknown, several culprits are more likely to share a bad uplink than to be bad each by itself.
func (n *node) uplinkRuledOut(rest *step, culprits int) bool {
	if n.leafUnknown() {
		return culprits == 1
	}
	return slices.ContainsFunc(rest.nodes, func(other *node) bool { return other.leaf == n.leaf })
}

// symptomAtScale is symptomOf for runs that have no peers to be compared with.
func symptomAtScale(failed []*step) string {
	if s := worst(failed); s.measured() && !s.OverNICs {
		return "is slow"
	}
	return symptomOf(failed)
}

func (s *step) path() string {
	if s.Domain != "" {
		return " over NVLink"
	}
	return ""
}

// describeFailure says how a run on all nodes has failed and what its bisection has found. It returns the steps that
// show it, and their verdict.
func (s *step) describeFailure() (text string, steps []*step, verdict result.Verdict) {
	steps, verdict = []*step{s}, result.Slow
	text = fmt.Sprintf("the nodes pass in pairs, but the run on all %d of them%s ", len(s.nodes), s.path())
	switch {
	case !s.measured() || s.OverNICs:
		text, verdict = text+symptomOf(steps), verdictOf(steps)
	case s.Baseline == result.Slow:
		text += "is slow: " + s.Shortfall
	default:
		text += symptomOf(steps)
	}
	b := s.bisection
	if b == nil {
		return text, steps, verdict
	}
	failed := slices.Concat(steps, filter(b.steps, (*step).failed))
	if slices.ContainsFunc(failed, (*step).wrongData) {
		verdict = result.WrongData
	}
	smallest := slices.MinFunc(failed, func(a, b *step) int { return len(a.nodes) - len(b.nodes) })
	if smallest != s {
		steps = append(steps, smallest)
	}
	return text + "; " + b.describe(smallest), steps, verdict
}

// describe says what a bisection has found. smallest is the smallest run that has failed.
func (b *bisection) describe(smallest *step) string {
	smallestSet := "the smallest set that has failed is " + hostsOf(smallest.nodes)
	switch b.ending {
	case culpritsFound:
		var nodes []*node
		for _, c := range b.culprits {
			nodes = append(nodes, c.nodes...)
		}
		return "it passes without " + hostsOf(nodes)
	case anyNodesFail:
		return fmt.Sprintf("that happens only at %d nodes or more, whichever they are", b.anyNodes)
	case notRepeated:
		return fmt.Sprintf("the same nodes then passed %d times", maxRepeats)
	case intermittent:
		return "the failure comes and goes, and " + smallestSet
	case widespread:
		return smallestSet + ", but sets without those nodes fail too"
	}
	return "the bisection has not finished, and " + smallestSet
}

func hostsOf(nodes []*node) string {
	var hosts []string
	for _, n := range slices.SortedFunc(slices.Values(nodes), byName) {
		hosts = append(hosts, n.host)
	}
	return hostlist.Compress(hosts)
}
