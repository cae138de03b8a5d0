package plan

import (
	"cmp"
	"fmt"
	"slices"

	"fabricbench/collector/result"
)

// resultOf decides a node's state. problem is that of its whole group or domain, if there is one.
func (p *Planner) resultOf(n *node, problem string) result.SweepNode {
	out := result.SweepNode{
		Host: n.host, Switch: n.leafName, Domain: n.domainName, Tray: n.tray, GPU: n.gpu, State: result.NodeUndecided,
	}
	out.Retested = n.retested
	if n.alone != nil && problem == "" {
		out.Passed = n.passedParts()
	}
	for _, s := range n.pairs {
		out.Percent = max(out.Percent, s.Percent)
	}
	switch {
	case n.fault != nil:
		report := n.faultReport()
		out.State, out.Failed = result.NodeBad, n.fault.part
		out.Code, out.Reason = report.code, report.reason
		out.NICs, out.Percent = report.nics, report.percent
	case n.probeDoubt != "":
		out.Reason = n.probeDoubt
	case n.pathInDoubt:
		out.Reason = "it fails in pairs, but so do the good nodes together, " +
			"and no topology is known to tell a node from its uplink"
	case n.alone == nil || n.dropped:
		out.State = result.NodeUntested
		out.Reason = cmp.Or(n.whyUntested, "the sweep has not reached it")
	case problem != "":
		out.Reason = problem
	case n.doubtAtScale != "":
		out.Reason = n.doubtAtScale
	case (n.domain != nil || n.retested) && !p.done:
		out.Reason = "the sweep has not finished"
	case n.nvlinkInDoubt():
		out.Reason = "it fails over NVLink, and " + n.domainName +
			" has too few good nodes to show which one is at fault"
	case n.knownGood() && n.retested && n.whyRetestUndecided() != "":
		out.Reason = n.whyRetestUndecided()
	case n.knownGood() && n.group.hasComparison():
		out.State = result.NodeHealthy
	case !p.done:
		out.Reason = "the sweep has not finished"
	case p.rounds >= maxRounds && n.suspect:
		out.Reason = fmt.Sprintf("%d rounds were not enough to decide", maxRounds)
	default:
		out.Reason = n.whyUndecided()
	}
	return out
}

// passedParts returns the parts of a node that its steps have shown to work.
func (n *node) passedParts() (parts []result.NodePart) {
	add := func(part result.NodePart, passed bool) {
		if passed && (n.fault == nil || n.fault.part != part) {
			parts = append(parts, part)
		}
	}
	add(result.PartGPU, n.passedAlone())
	add(result.PartNIC, n.passedInPair && !n.suspect && !n.pathInDoubt && n.group.hasComparison())
	add(result.PartNVLink, n.goodOverNVLink() && n.whyNVLinkUntested() == "" && n.domain.flaw == noFlaw &&
		n.doubtAtScale == "")
	add(result.PartScale, n.passedAtScale)
	return parts
}

// hasComparison reports whether a group's pairs were compared with anything: with other pairs, or with a reference.
// A single pair is always as fast as itself.
func (g *group) hasComparison() bool {
	paired := 0
	for i := 0; i < len(g.nodes) && paired < 3; i++ {
		if slices.ContainsFunc(g.nodes[i].pairs, (*step).measured) {
			paired++
		}
	}
	return paired > 2 || slices.ContainsFunc(g.stepsOf(result.TestPair), (*step).meetsReference)
}

// whyUndecided says why a finished sweep could not decide on a node, and what would decide it.
func (n *node) whyUndecided() string {
	switch failures := n.recentFailures(); {
	case n.pairs == nil:
		return "there is no other node with the same GPUs to pair it with"
	case n.knownGood():
		return "a single pair has no peers and no reference to be compared with; " +
			"add nodes, or give --profile or a threshold with `algorithm: ring`"
	case failures == nil:
		return "there is no good node to pair it with"
	case n.leaf.badSwitch():
		return "it is behind " + n.leafName + ", where every node fails"
	case !slices.ContainsFunc(n.group.nodes, (*node).knownGood):
		return "every pair " + symptomOf(failures) + ", and there are too few nodes to show which one is at fault; " +
			"add nodes"
	case n.leafUnknown():
		return "it fails in pairs, but no topology is known to tell a node from its uplink"
	}
	return "it fails across the leaves, and its own leaf has no good node, " +
		"so the node or the switch may be bad; add nodes of that leaf"
}

// verdictOfUntested returns the verdict that an untested node causes. One that was dropped never leaves a pass.
func (p *Planner) verdictOfUntested(host string) result.Verdict {
	if p.byHost[host].dropped {
		return result.Worse(p.options.Untested, result.Incomplete)
	}
	return p.options.Untested
}

// verdictOfUntestedNVLink returns the verdict for a healthy node whose NVLink was not tested. It is a warning, unless
// the hardware is known to have one and every node must be tested, as in an acceptance.
func (p *Planner) verdictOfUntestedNVLink() result.Verdict {
	if p.nvlink.Expected && !p.nvlink.NICsOnly && p.options.Untested == result.Failed {
		return result.Failed
	}
	return result.Pass
}
