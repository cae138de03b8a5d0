// Package plan is a sweep's logic: which nodes to test together next, and what the results prove.
// It does no I/O. It grades every step again after each pass, since later steps can change what is normal.
package plan

import (
	"cmp"
	"fmt"
	"slices"

	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// maxRounds ends a sweep whose results keep changing.
const maxRounds = 16

// DefaultSlowBelow is Options.SlowBelow for a site that has set none.
const DefaultSlowBelow = 90

// Options are the site's settings. Zero values are the defaults.
type Options struct {
	// SlowBelow is the percentage of its peers' bandwidth under which a step is slow.
	SlowBelow float64
	// Oversubscription is how many times slower pairs may be when all use the leaf-to-spine uplinks at once.
	Oversubscription float64
	// Untested is the sweep's verdict if a node was not tested: Pass, unless the user has asked for that node.
	Untested result.Verdict
	// Collectives is how many a run on all nodes has.
	Collectives int
	// OutOfTime reports whether it is too late for another pass of a bisection. It may be nil.
	OutOfTime func() bool
	// Retested are the hosts of a retest, without their partners.
	Retested []string
}

// Planner plans one sweep. Call Next, run the steps, and Record them, until there are none.
type Planner struct {
	options Options
	nodes   []*node
	byHost  map[string]*node
	groups  []*group  // nil before the first Record
	domains []*domain // of all groups
	steps   []*step
	passes  []result.SweepPass
	rounds  int
	done    bool

	nvlink          Domains
	nvlinkRounds    int
	bisections      []*bisection // those that have not ended
	bisectionPasses int
}

// New returns a planner for the allocation's hosts. leaves has the leaf switch of each host for which it is known.
func New(hosts []string, leaves map[string]string, untested []result.SkippedNodes, options Options) *Planner {
	options.SlowBelow = cmp.Or(options.SlowBelow, DefaultSlowBelow)
	options.Oversubscription = max(options.Oversubscription, 1)
	options.Untested = cmp.Or(options.Untested, result.Pass)
	p := &Planner{options: options, byHost: make(map[string]*node, len(hosts))}
	add := func(hosts []string, whyUntested string) {
		for _, host := range hosts {
			n := &node{host: host, leafName: leaves[host], whyUntested: whyUntested}
			p.nodes = append(p.nodes, n)
			p.byHost[host] = n
		}
	}
	add(hosts, "")
	for _, skipped := range untested {
		add(skipped.Nodes, skipped.Reason)
	}
	slices.SortStableFunc(p.nodes, func(a, b *node) int { return textutil.CompareNaturally(a.host, b.host) })
	for i, n := range p.nodes {
		n.rank = i
		n.retested = slices.Contains(options.Retested, n.host)
	}
	return p
}

// SetDomains says which nodes NVLink joins. It must come before the first Record. A domain stands in for its nodes'
// leaf where that is unknown, so that the NICs are tested both inside the domains and between them.
func (p *Planner) SetDomains(domains Domains) {
	p.nvlink = domains
	for _, n := range p.nodes {
		n.domainName, n.tray = domains.Names[n.host], domains.Trays[n.host]
		n.leafName = cmp.Or(n.leafName, n.domainName)
	}
}

// SetHardware sets a node's GPU model and the names of its rails. It must come before the first Record.
func (p *Planner) SetHardware(host, gpu string, rails []string) {
	n := p.byHost[host]
	n.gpu, n.rails = gpu, rails
}

// MarkUnfit marks a node as bad because of an error in its probe. nics are those that the error names, if any.
func (p *Planner) MarkUnfit(host, evidence string, nics []string) {
	p.markBad(host, fault{code: "node-unfit", reason: evidence, nics: nics})
}

// MarkLost marks a node as bad that Slurm has removed from the allocation. It comes before the Record of that pass.
func (p *Planner) MarkLost(host string) {
	p.markBad(host, fault{code: "node-lost", reason: "went down during the sweep"})
}

// Fault is one that a GPU workload or a burn-in has found.
type Fault struct {
	Code, Reason string
	Verdict      result.Verdict
	Part         result.NodePart
	NICs         []string
}

// MarkBad marks a node as bad after the planner's own passes.
func (p *Planner) MarkBad(host string, f Fault) {
	p.markBad(host, fault{code: f.Code, reason: f.Reason, verdict: f.Verdict, part: f.Part, nics: f.NICs})
}

// markBad gives a node a fault that was found outside the steps. A finished sweep keeps a fault that its steps proved.
func (p *Planner) markBad(host string, f fault) {
	if n := p.byHost[host]; n.reportedFault == nil && (n.fault == nil || !p.done) {
		n.reportedFault, n.fault = &f, &f
	}
}

// MarkUndecided keeps a node out of the pairs, because its probe shows a fault that may not be its own.
func (p *Planner) MarkUndecided(host, reason string) {
	n := p.byHost[host]
	n.probeDoubt = cmp.Or(n.probeDoubt, reason)
}

// Drop ends the tests of a node on which they cannot start. It is untested, unless it has shown a fault before.
// The steps that could not start must not be recorded.
func (p *Planner) Drop(host, reason string) {
	n := p.byHost[host]
	n.whyUntested = cmp.Or(n.whyUntested, reason)
	n.dropped = true
}

// Pass is a set of steps that run at the same time. Only the rail tests of one pair share nodes.
type Pass struct {
	Name, Purpose string
	Steps         []result.SweepStep
}

// Next plans the next pass. It has no steps when the sweep is over.
func (p *Planner) Next() Pass {
	r := &round{number: p.rounds + 1, counts: map[purpose]int{}}
	for _, n := range p.nodes {
		n.busy = false
		if len(p.passes) == 0 && n.whyUntested == "" && n.fault == nil {
			r.add(firstAlone, result.TestAlone, n)
		}
	}
	// A stage runs only when those before it have nothing left to test.
	for _, plan := range []func(*round){
		p.planBisections, p.planRounds, p.planRetests, p.planNVLinkPairs, p.planWholeDomains, p.bisectDomains,
		p.planConfirmations, p.bisectGroups,
	} {
		if r.steps == nil {
			plan(r)
		}
	}
	p.done = r.steps == nil
	pass := Pass{Name: p.nameOf(r), Purpose: r.describe(), Steps: r.steps}
	if slices.ContainsFunc(p.passes, func(earlier result.SweepPass) bool { return earlier.Name == pass.Name }) {
		pass.Name += " again"
	}
	for i := range pass.Steps {
		pass.Steps[i].Pass = pass.Name
	}
	return pass
}

func (p *Planner) planRounds(r *round) {
	if p.rounds < maxRounds {
		for _, g := range p.groups {
			g.planRound(r)
		}
	}
}

func (p *Planner) planNVLinkPairs(r *round) {
	if p.nvlinkRounds < maxNVLinkRounds {
		for _, d := range p.domains {
			d.planPairs(r)
		}
	}
}

func (p *Planner) planWholeDomains(r *round) {
	for _, d := range p.domains {
		d.planConfirmation(r)
	}
}

func (p *Planner) bisectDomains(r *round) {
	for _, d := range p.domains {
		p.startBisection(d.confirmations.unexplained())
	}
	p.planBisections(r)
}

func (p *Planner) planConfirmations(r *round) {
	for _, g := range p.groups {
		g.planConfirmation(r)
	}
}

// bisectGroups bisects the failed runs on all nodes, unless the pairs across the leaves have failed too.
func (p *Planner) bisectGroups(r *round) {
	for _, g := range p.groups {
		if !g.slowAcross {
			p.startBisection(g.failedConfirmation())
		}
	}
	p.planBisections(r)
}

func (p *Planner) nameOf(r *round) string {
	switch {
	case r.counts[confirmation] > 0:
		return "confirmation"
	case r.counts[wholeDomain] > 0:
		return "domains"
	case r.counts[subset] > 0:
		return fmt.Sprintf("bisection %d", p.bisectionPasses+1)
	case r.counts[nvlinkPair]+r.counts[nvlinkSuspect] > 0:
		return fmt.Sprintf("nvlink %d", p.nvlinkRounds+1)
	case isRound(r.steps):
		return fmt.Sprintf("round %d", r.number)
	}
	return "alone"
}

// isRound reports whether a pass counts as a round, which is one that tests pairs over the NICs.
func isRound(steps []result.SweepStep) bool {
	return hasTest(steps, result.TestPair, result.TestAcross, result.TestRail)
}

func hasTest(steps []result.SweepStep, tests ...result.SweepTest) bool {
	return slices.ContainsFunc(steps, func(s result.SweepStep) bool { return slices.Contains(tests, s.Test) })
}

// Record adds a pass whose steps have their results. A step that ran to its end must be StepGood, whatever its
// bandwidth: the planner decides which are slow.
func (p *Planner) Record(pass Pass, seconds float64) {
	if p.groups == nil {
		p.formGroups()
	}
	for _, ran := range pass.Steps {
		p.recordStep(ran)
	}
	summary := result.SweepPass{Name: pass.Name, Purpose: pass.Purpose, Steps: len(pass.Steps), Seconds: seconds}
	p.passes = append(p.passes, summary)
	switch {
	case hasTest(pass.Steps, result.TestSubset):
		p.bisectionPasses++
		return // its steps are graded as they come, and prove nothing until it ends
	case hasTest(pass.Steps, result.TestNVLink):
		p.nvlinkRounds++
	case isRound(pass.Steps):
		p.rounds++
	}
	for _, g := range p.groups {
		if hasTest(pass.Steps, result.TestNVLink, result.TestDomain) {
			g.assessDomains(p.options)
		} else if !hasTest(pass.Steps, result.TestAll) { // which has no peers
			g.grade(p.options)
		}
		g.assess()
	}
	p.markRailsOfRetests()
}

func (p *Planner) recordStep(ran result.SweepStep) {
	s := &step{SweepStep: ran, nodes: make([]*node, len(ran.Hosts))}
	for i, host := range ran.Hosts {
		s.nodes[i] = p.byHost[host]
	}
	p.steps = append(p.steps, s)
	switch first := s.nodes[0]; s.Test {
	case result.TestSubset:
		first.bisection.record(s, p.options)
	case result.TestDomain:
		first.domain.confirmations = append(first.domain.confirmations, s)
	case result.TestNVLink:
		first.domain.pairs = append(first.domain.pairs, s)
		for _, n := range s.nodes {
			n.nvlinkPairs = append(n.nvlinkPairs, s)
		}
	default:
		first.group.record(s)
	}
}

func (g *group) record(s *step) {
	first := s.nodes[0]
	g.steps = append(g.steps, s)
	switch s.Test {
	case result.TestAlone:
		first.alone = append(first.alone, s)
	case result.TestRail:
		first.railTests = append(first.railTests, s)
	case result.TestAll:
		g.confirmations = append(g.confirmations, s)
		g.pairAgain = !s.measured() && len(g.confirmations) == 1
		for _, n := range s.nodes {
			n.passedAtScale = s.good() && !s.missesReference()
		}
	default:
		for _, n := range s.nodes {
			n.pairs = append(n.pairs, s)
		}
	}
}

// formGroups sorts the nodes into groups by GPU model, and each group's nodes into leaves and domains.
func (p *Planner) formGroups() {
	groups := map[string]*group{}
	leaves := map[[2]string]*leaf{}
	domains := map[[2]string]*domain{}
	for _, n := range p.nodes {
		if n.whyUntested != "" {
			continue
		}
		if groups[n.gpu] == nil {
			groups[n.gpu] = &group{gpu: n.gpu, expectsNVLink: p.nvlink.Expected, nicsOnly: p.nvlink.NICsOnly}
			p.groups = append(p.groups, groups[n.gpu])
		}
		n.group = groups[n.gpu]
		n.group.nodes = append(n.group.nodes, n)

		key := [2]string{n.gpu, n.leafName}
		if leaves[key] == nil {
			leaves[key] = &leaf{name: n.leafName, index: len(n.group.leaves)}
			n.group.leaves = append(n.group.leaves, leaves[key])
		}
		n.leaf = leaves[key]
		n.index = len(n.leaf.nodes)
		n.leaf.nodes = append(n.leaf.nodes, n)

		if n.domainName == "" || p.nvlink.NICsOnly {
			continue
		}
		if key = [2]string{n.gpu, n.domainName}; domains[key] == nil {
			domains[key] = &domain{name: n.domainName, group: n.group}
			n.group.domains = append(n.group.domains, domains[key])
			p.domains = append(p.domains, domains[key])
		}
		n.domain = domains[key]
		n.domain.nodes = append(n.domain.nodes, n)
	}
}
