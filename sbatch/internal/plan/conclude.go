package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// conclusion is a sweep's result while it is being put together.
type conclusion struct {
	result.SweepFile
	headlines []string // the parts of the summary
}

// ExtraFinding is a finding from outside the planner, such as a probe's, with the verdict that it causes.
type ExtraFinding struct {
	Code, Evidence string
	Nodes          []string
	Verdict        result.Verdict
	Headline       string // its part of the summary, if any
}

// Conclude returns what the passes so far prove. The findings do not have their advice yet.
func (p *Planner) Conclude(extra ...ExtraFinding) result.SweepFile {
	c := conclusion{SweepFile: result.SweepFile{Schema: 1, Verdict: result.Pass, Findings: []result.Finding{}}}
	c.Sweep = result.Sweep{
		Finished: p.done, Rounds: p.rounds,
		Passes: append([]result.SweepPass{}, p.passes...), Steps: make([]result.SweepStep, len(p.steps)),
		BadNodes: []string{}, HealthyNodes: []string{}, UndecidedNodes: []string{}, UntestedNodes: []string{},
		BadSwitches: []string{}, Exclude: []string{},
	}
	for i, s := range p.steps {
		c.Steps[i] = s.SweepStep
		if s.failed() {
			at := slices.IndexFunc(c.Passes, func(pass result.SweepPass) bool { return pass.Name == s.Pass })
			c.Passes[at].Failed++
		}
	}
	c.addBadNodes(filter(p.nodes, (*node).isBad))
	for _, finding := range extra {
		c.add(finding.Code, finding.Verdict, finding.Evidence, finding.Nodes, nil)
		if finding.Headline != "" && !slices.Contains(c.headlines, finding.Headline) {
			c.headlines = append(c.headlines, finding.Headline)
		}
	}
	problems := map[*node]string{} // of a node's whole group or domain
	for _, g := range p.groups {
		groupProblem, domainProblems := c.addGroupProblem(g), map[*domain]string{}
		if p.done { // until then, more pairs may show that some trays are the cause
			domainProblems = c.addDomainProblems(g)
		}
		for _, n := range g.nodes {
			if problem := cmp.Or(groupProblem, domainProblems[n.domain]); problem != "" {
				problems[n] = problem
			}
		}
		c.addBadSwitches(g)
		c.addFailedConfirmation(g)
		c.addUnreproducedFailures(g)
	}
	var healthy []*node
	for _, n := range p.nodes {
		out := p.resultOf(n, problems[n])
		if c.addNode(out); out.State == result.NodeHealthy {
			healthy = append(healthy, n)
		}
	}
	c.addUnjudgedNodes(problems, p.verdictOfUntested)
	c.addUntestedNVLink(healthy, p.verdictOfUntestedNVLink())
	if !c.Finished {
		c.Verdict = result.Worse(c.Verdict, result.Incomplete)
	}
	c.Summary = c.summary()
	return c.SweepFile
}

// add adds a finding, and makes the sweep's verdict at least as bad as the finding's.
func (c *conclusion) add(code string, verdict result.Verdict, evidence string, nodes []string, steps []*step) {
	finding := result.Finding{Code: code, Severity: result.Error, Count: 1, Evidence: evidence, Nodes: nodes}
	if verdict.OK() {
		finding.Severity = result.Warning
	}
	if len(steps) > 0 {
		finding.File, finding.Line = steps[0].Log, max(steps[0].Line, 1)
		finding.Context = describeSteps(steps)
	}
	c.Findings = append(c.Findings, finding)
	c.Verdict = result.Worse(c.Verdict, verdict)
}

// addWithHeadline adds a finding that names no node, and puts its text into the summary too.
func (c *conclusion) addWithHeadline(code string, verdict result.Verdict, text string, steps []*step) {
	c.add(code, verdict, text, nil, steps)
	c.headlines = append(c.headlines, text)
}

// addBadNodes adds a finding for each. The summary has the reasons of up to two, and otherwise a count.
func (c *conclusion) addBadNodes(bad []*node) {
	var hosts []string
	for _, n := range bad {
		report := n.faultReport()
		c.add(report.code, report.verdict, report.reason, []string{n.host}, report.steps)
		c.headlines = append(c.headlines, n.host+": "+report.reason)
		hosts = append(hosts, n.host)
	}
	if len(bad) > 2 {
		c.headlines = []string{nodesAre(len(bad)) + " bad"}
		if list := hostlist.Compress(hosts); len(list) < 60 {
			c.headlines[0] += ": " + list
		}
	}
}

// addGroupProblem looks for a problem of a whole group, with which none of its nodes is healthy. It returns the
// finding's text, or "" if there is none.
func (c *conclusion) addGroupProblem(g *group) string {
	pairs, alone := g.stepsOf(result.TestPair), g.stepsOf(result.TestAlone)
	slowPair, slowAlone := g.slowThroughout(result.TestPair), g.slowThroughout(result.TestAlone)
	ofGroup := ""
	if g.gpu != "" {
		ofGroup = " of the " + g.gpu + " nodes"
	}
	var text string
	switch {
	case g.broken:
		text = "the test is broken: every step" + ofGroup + " " + commonSymptom(alone)
		c.addWithHeadline("test-broken", result.Failed, text, alone)
	case g.overTCP:
		text = "every pair" + ofGroup + " falls back to TCP sockets"
		c.addWithHeadline("cluster-slow", result.Slow, text, pairs)
	case c.Finished && count(g.nodes, (*node).usable) > 3 && pairs != nil && count(pairs, (*step).measured) == 0:
		text = "the test is broken between nodes: every pair" + ofGroup + " " + commonSymptom(pairs)
		c.addWithHeadline("test-broken", result.Failed, text, pairs)
	case slowPair != nil:
		text = "the pairs" + ofGroup + " are all slow: " + slowPair.Shortfall
		c.addWithHeadline("cluster-slow", result.Slow, text, []*step{slowPair})
	case slowAlone != nil:
		text = "the single-node runs" + ofGroup + " are all slow: " + slowAlone.Shortfall
		c.addWithHeadline("cluster-slow", result.Slow, text, []*step{slowAlone})
	}
	return text
}

// addBadSwitches adds the bad switches and uplinks, and then the failed crossings that none of them explains.
func (c *conclusion) addBadSwitches(g *group) {
	for _, l := range g.leaves {
		isKnown := slices.Contains(c.BadSwitches, l.name) // one switch can serve several groups
		if isKnown || !l.badUplink && !l.badSwitch() {
			continue
		}
		failed := filter(g.steps, func(s *step) bool {
			return s.crosses() && s.failed() && !slices.ContainsFunc(s.nodes, (*node).isBad) &&
				(s.nodes[0].leaf == l || s.nodes[1].leaf == l)
		})
		if failed == nil {
			continue
		}
		code, format := "switch-faulty", "%s: every pair with one of its nodes %s, within the switch too"
		if l.badUplink {
			code, format = "uplink-faulty", "%s: pairs within the switch pass, but a pair across its uplinks %s"
		}
		c.addWithHeadline(code, verdictOf(failed), fmt.Sprintf(format, l.name, symptomOf(failed)), failed)
		c.BadSwitches = append(c.BadSwitches, l.name)
	}
	failed := filter(g.steps, func(s *step) bool { return s.failedCrossing() && (g.slowAcross || s.reproduced()) })
	if failed != nil {
		text := fmt.Sprintf("a pair across %s %s, and no single switch explains it",
			leavesOf(failed), symptomOf(failed))
		c.addWithHeadline("slow-across", verdictOf(failed), text, failed)
	}
}

// reproduced reports whether one of a crossing's nodes has failed in another crossing too.
func (s *step) reproduced() bool {
	return slices.ContainsFunc(s.nodes, func(n *node) bool { return count(n.pairs, (*step).failedCrossing) > 1 })
}

// addFailedConfirmation adds a failure of the last run on all healthy nodes, unless a bad node explains it.
func (c *conclusion) addFailedConfirmation(g *group) {
	if failed := g.failedConfirmation(); failed != nil {
		text, steps, verdict := failed.describeFailure()
		c.addWithHeadline("confirmation-failed", verdict, text, steps)
	}
}

// addUnreproducedFailures adds the failures of nodes that have passed since. Only wrong data fails the sweep.
func (c *conclusion) addUnreproducedFailures(g *group) {
	once := filter(g.steps, func(s *step) bool {
		if s.good() || !all(s.nodes, (*node).knownGood) {
			return false
		}
		return s.Test == result.TestAlone ||
			s.isPair() && s.unexplained() && (s.inside() || !g.slowAcross && !s.reproduced())
	})
	once = append(once, g.unreproducedOverNVLink()...)
	if wrong := filter(once, (*step).wrongData); wrong != nil {
		const text = "a pair returned wrong data, and neither of its nodes did so again"
		c.addWithHeadline("not-reproduced", result.WrongData, text, wrong)
	} else if once != nil {
		text := textutil.Plural(len(once), "step") + " failed, but the same nodes passed their other steps"
		c.add("not-reproduced", result.Pass, text, nil, once)
	}
}

// addNode adds a node to the list of its state, and to the nodes to avoid if it belongs there.
func (c *conclusion) addNode(n result.SweepNode) {
	c.Nodes = append(c.Nodes, n)
	switch n.State {
	case result.NodeBad:
		c.BadNodes = append(c.BadNodes, n.Host)
	case result.NodeHealthy:
		c.HealthyNodes = append(c.HealthyNodes, n.Host)
	case result.NodeUndecided:
		c.UndecidedNodes = append(c.UndecidedNodes, n.Host)
	case result.NodeUntested:
		c.UntestedNodes = append(c.UntestedNodes, n.Host)
	}
	if n.State == result.NodeBad || n.State == result.NodeUndecided || slices.Contains(c.BadSwitches, n.Switch) {
		c.Exclude = append(c.Exclude, n.Host)
	}
}

// addUnjudgedNodes adds a finding for each reason for which nodes are undecided or untested. The problem of a group
// or a domain has its finding already.
func (c *conclusion) addUnjudgedNodes(problems map[*node]string, ifUntested func(host string) result.Verdict) {
	var firsts []result.SweepNode // the first node with each reason
	hosts := map[string][]string{}
	for _, n := range c.Nodes {
		if n.State != result.NodeUndecided && n.State != result.NodeUntested {
			continue
		}
		if hosts[n.Reason] == nil {
			firsts = append(firsts, n)
		}
		hosts[n.Reason] = append(hosts[n.Reason], n.Host)
	}
	for _, reason := range problems {
		delete(hosts, reason)
	}
	for _, first := range firsts {
		// The hosts go into the evidence, since a finding's Nodes are the ones at fault.
		switch evidence := hostlist.Compress(hosts[first.Reason]) + ": " + first.Reason; {
		case hosts[first.Reason] == nil:
		case first.State == result.NodeUntested:
			c.add("nodes-untested", ifUntested(first.Host), evidence, nil, nil)
		default:
			c.add("sweep-undecided", result.Incomplete, evidence, nil, nil)
		}
	}
}

// summary returns the last line of the sweep's report.
func (c *conclusion) summary() string {
	parts := c.headlines
	if !c.Finished {
		parts = slices.Insert(parts, 0, "unfinished after "+textutil.Plural(c.Rounds, "round"))
	}
	if n := len(c.UndecidedNodes); n > 0 {
		parts = append(parts, nodesAre(n)+" undecided")
	}
	if n := len(c.UntestedNodes); n > 0 {
		parts = append(parts, nodesAre(n)+" untested")
	}
	switch healthy := len(c.HealthyNodes); {
	case healthy == len(c.Nodes) && c.Verdict == result.Pass:
		parts = append(parts, "all "+nodesAre(healthy)+" healthy")
	case healthy > 0 && c.Verdict == result.Unjudged:
		parts = append(parts, nodesAre(healthy)+" equally fast")
	case healthy == len(c.Nodes):
		parts = append(parts, "no node is accused")
	case healthy == 1:
		parts = append(parts, "the other node is healthy")
	case healthy > 1:
		parts = append(parts, "the other "+nodesAre(healthy)+" healthy")
	}
	if n := len(c.NVLinkUntested); n > 0 {
		parts = append(parts, "NVLink between nodes was not tested on "+textutil.Plural(n, "node"))
	}
	return strings.Join(parts, "; ")
}
