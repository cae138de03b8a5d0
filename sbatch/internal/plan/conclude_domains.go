package plan

import (
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// domainProblem is a fault of a whole domain, with which none of its nodes is healthy.
type domainProblem struct {
	code, text string
	verdict    result.Verdict
	steps      []*step
}

// problem returns what is wrong with the domain and with none of its trays, or nil.
func (d *domain) problem() *domainProblem {
	p := &domainProblem{code: "domain-faulty", verdict: result.Slow, steps: filter(d.pairs, (*step).good)}
	switch d.flaw {
	case allPairsFail:
		p.steps = filter(d.pairs, func(s *step) bool { return all(s.nodes, (*node).canPairOverNVLink) })
		if p.steps == nil {
			return nil
		}
		p.text, p.verdict = "every pair "+commonSymptom(p.steps)+" over NVLink", verdictOf(p.steps)
		if all(p.steps, func(s *step) bool { return s.measured() && s.OverNICs }) {
			p.code, p.text = "nvlink-unused", "every pair falls back to the NICs"
		}
	case noFasterThanNIC:
		p.code = "nvlink-unused"
		p.text = "its pairs are no faster over NVLink than over the NICs, so NCCL may not be using it"
	case belowOthers:
		p.text = fmt.Sprintf("its pairs are all slow over NVLink, at %.0f%% of the other domains'", d.percentOfOthers())
	case belowReference:
		p.steps = filter(p.steps, (*step).missesReference)
		p.text = "its pairs are all slow over NVLink: " + p.steps[0].Shortfall
	default:
		failed := d.confirmations.unexplained()
		if failed == nil || failed.isMishap() || failed.bisection != nil && failed.bisection.ending == culpritsFound {
			return nil
		}
		p.text, p.steps, p.verdict = failed.describeFailure()
		return p
	}
	if count(d.nodes, (*node).canPairOverNVLink) == 2 {
		p.text += "; two nodes cannot show whether one of them is the cause"
	}
	return p
}

// isMishap reports whether a run on a whole domain was slow once, and never again.
func (s *step) isMishap() bool {
	return s.measured() && !s.OverNICs && s.bisection != nil && s.bisection.ending == notRepeated
}

func (d *domain) percentOfOthers() float64 {
	return 100 * upperLevelOf(filter(d.pairs, (*step).good)) / d.group.nvlinkGBps
}

// addDomainProblems adds a finding for each bad domain, and returns the reason for which its nodes are undecided.
// The summary has the problems of up to two, and otherwise a count.
func (c *conclusion) addDomainProblems(g *group) map[*domain]string {
	reasons := map[*domain]string{}
	var names, headlines []string
	for _, d := range g.domains {
		if p := d.problem(); p != nil {
			reasons[d] = d.name + ": " + p.text
			c.add(p.code, p.verdict, reasons[d], nil, p.steps)
			names, headlines = append(names, d.name), append(headlines, reasons[d])
		} else if failed := d.confirmations.unexplained(); failed != nil && !failed.isMishap() {
			text, steps, verdict := failed.describeFailure()
			c.addWithHeadline("confirmation-failed", verdict, d.name+": "+text, steps)
		}
	}
	if len(names) > 2 {
		headlines = []string{textutil.Plural(len(names), "NVLink domain") + " are bad"}
		if list := strings.Join(names, ", "); len(list) < 60 {
			headlines[0] += ": " + list
		}
	}
	c.BadDomains = append(c.BadDomains, names...)
	c.headlines = append(c.headlines, headlines...)
	return reasons
}

// unreproducedOverNVLink returns the failed steps over NVLink whose nodes have all passed since.
func (g *group) unreproducedOverNVLink() (once []*step) {
	isGood := func(n *node) bool { return n.fault == nil && n.goodOverNVLink() }
	for _, d := range g.domains {
		if d.flaw == noFlaw {
			once = append(once, filter(d.pairs, func(s *step) bool { return s.failed() && all(s.nodes, isGood) })...)
			once = append(once, filter(d.confirmations, (*step).isMishap)...)
		}
	}
	return once
}

// nvlinkInDoubt reports whether a node has failed over NVLink, and has been neither cleared nor accused.
func (n *node) nvlinkInDoubt() bool {
	isUnexplained := func(s *step) bool { return s.failed() && s.partnerOf(n).canPairOverNVLink() }
	return !n.goodOverNVLink() && slices.ContainsFunc(n.nvlinkPairs, isUnexplained)
}

// whyNVLinkUntested says why a healthy node has not shown that its NVLink to other nodes works. It returns "" if it
// has, or if it has no such link.
func (n *node) whyNVLinkUntested() string {
	switch g := n.group; {
	case n.domain == nil && !g.expectsNVLink:
		return ""
	case g.nicsOnly:
		return "the settings turn NVLink between nodes off"
	case n.domain == nil:
		return "neither the scheduler nor a probe gives their NVLink domain"
	case !n.passedOverNVLink():
		return "no other good node of the same domain was in the sweep"
	case !g.hasNVLink:
		return "the pairs of a block are no faster than over the NICs, so the blocks are not taken for NVLink domains"
	case !g.nvlinkCompared:
		return "their single pair has no peers and no reference to be compared with"
	}
	return ""
}

// addUntestedNVLink adds a finding for each reason for which healthy nodes were not tested over NVLink.
func (c *conclusion) addUntestedNVLink(healthy []*node, verdict result.Verdict) {
	var reasons []string
	hosts := map[string][]string{}
	for _, n := range healthy {
		if reason := n.whyNVLinkUntested(); reason != "" {
			if hosts[reason] == nil {
				reasons = append(reasons, reason)
			}
			hosts[reason] = append(hosts[reason], n.host)
			c.NVLinkUntested = append(c.NVLinkUntested, n.host)
		}
	}
	for _, reason := range reasons {
		c.add("nvlink-untested", verdict, hostlist.Compress(hosts[reason])+": "+reason, nil, nil)
	}
}
