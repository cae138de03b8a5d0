package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
)

// member is a node of an NVLink domain, in one round of probes.
type member struct {
	*result.Topology
	node   result.Node
	line   int
	domain string
}

// with returns a fault as one of this node.
func (m member) with(f fault) fault { return locate(m.node, m.line, []fault{f})[0] }

func hostListOf(members []member) string {
	var hosts []string
	for _, m := range members {
		hosts = append(hosts, m.node.Host)
	}
	return hostlist.Compress(hosts)
}

// groupBy sorts members by a key, the largest group first. It leaves out those whose key is "".
func groupBy(members []member, key func(member) string) (groups [][]member) {
	byKey := map[string][]member{}
	for _, m := range members {
		if k := key(m); k != "" {
			byKey[k] = append(byKey[k], m)
		}
	}
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		groups = append(groups, byKey[k])
	}
	slices.SortStableFunc(groups, func(a, b []member) int { return len(b) - len(a) })
	return groups
}

func domainOf(m member) string { return m.domain }

func blockOf(m member) string { return m.Block }

// imexMembersOf returns the list that a node's IMEX goes by.
func imexMembersOf(m member) string {
	if m.IMEX == nil {
		return ""
	}
	return strings.Join(m.IMEX.Members, " ")
}

// loneOutlier returns the one member outside the first group, if there is just one and that group has several.
// Anything else could be the doing of a switch or of the configuration.
func loneOutlier(groups [][]member) (member, bool) {
	if len(groups) == 2 && len(groups[0]) > 1 && len(groups[1]) == 1 {
		return groups[1][0], true
	}
	return member{}, false
}

// unexplained returns the members that a disagreement leaves in doubt: those outside the first group if that is a
// majority, and otherwise all.
func unexplained(groups [][]member) []member {
	if rest := slices.Concat(groups[1:]...); len(rest) < len(groups[0]) {
		return rest
	}
	return slices.Concat(groups...)
}

// sharedBy returns a fault for each of some members, which accuses none of them.
func sharedBy(members []member, f fault) (faults []fault) {
	f.isShared = true
	for _, m := range members {
		faults = append(faults, m.with(f))
	}
	return faults
}

// domainFaults returns where Slurm's blocks, the GPUs' domains and IMEX's members disagree, before a job or after it.
func domainFaults(nodes []result.Node, want Expected) (faults []fault) {
	for _, line := range []int{beforeLine, afterLine} {
		var members []member
		for _, node := range nodes {
			t := node.Before
			if line == afterLine {
				t = node.After
			}
			if domain := t.NVLinkDomain(); domain != "" && isMeantForARack(t, want.forNode(t)) {
				members = append(members, member{t, node, line, domain})
			}
		}
		faults = append(faults, placementFaults(members)...)
		for _, domain := range groupBy(members, domainOf) {
			faults = slices.Concat(faults, imexMemberFaults(domain), imexStateFaults(domain))
		}
	}
	return faults
}

// placementFaults holds the domains against Slurm's blocks, and against IMEX's lists. It reports a node once.
func placementFaults(members []member) (faults []fault) {
	for _, block := range groupBy(members, blockOf) {
		faults = append(faults, mixedDomains(block, "Slurm's block "+block[0].Block, true)...)
	}
	isReported := map[string]bool{}
	for _, f := range faults {
		isReported[f.host] = true
	}
	rest := filter(members, func(m member) bool { return !isReported[m.node.Host] })
	for _, listed := range groupBy(rest, imexMembersOf) {
		// A prolog may give IMEX all of a job's nodes, whatever their racks.
		inOneChassis := !slices.ContainsFunc(listed, func(m member) bool {
			return m.Tray == nil || m.Tray.Chassis != listed[0].Tray.Chassis
		})
		faults = append(faults, mixedDomains(listed, "one list of IMEX members", inOneChassis)...)
	}
	// A site may cut a rack into several blocks, so this only warns.
	for _, domain := range groupBy(rest, domainOf) {
		if blocks := groupBy(domain, blockOf); len(blocks) > 1 {
			evidence := fmt.Sprintf("the NVLink domain %s is in several of Slurm's blocks: %s",
				domain[0].domain, describeGroups(blocks, blockOf))
			f := fault{cause: domainMismatch, kind: domain[0].domain, evidence: evidence}
			faults = append(faults, sharedBy(unexplained(blocks), f)...)
		}
	}
	return faults
}

// mixedDomains returns faults if some nodes that should share a domain do not. set says what they have in common.
func mixedDomains(members []member, set string, isSerious bool) []fault {
	domains := groupBy(members, domainOf)
	if len(domains) < 2 {
		return nil
	}
	f := fault{cause: domainMismatch, kind: set, serious: isSerious}
	if outlier, isAlone := loneOutlier(domains); isAlone && isSerious {
		f.evidence = fmt.Sprintf("it shares %s with %s, but its NVLink domain is %s and theirs is %s",
			set, hostListOf(domains[0]), outlier.domain, domains[0][0].domain)
		return []fault{outlier.with(f)}
	}
	f.evidence = fmt.Sprintf("%s has nodes of several NVLink domains: %s", set, describeGroups(domains, domainOf))
	return sharedBy(unexplained(domains), f)
}

// describeGroups lists the first few groups, each by its key and its hosts.
func describeGroups(groups [][]member, key func(member) string) string {
	var parts []string
	for _, group := range groups[:min(len(groups), maxExamples)] {
		parts = append(parts, key(group[0])+" on "+hostListOf(group))
	}
	if more := len(groups) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, "; ")
}

// imexMemberFaults returns the nodes of a domain that IMEX cannot join to the others. All must have the same list, in
// the same order, and be on it.
func imexMemberFaults(domain []member) (faults []fault) {
	// A daemon that does not run may have the list of an earlier job.
	ready := filter(domain, isIMEXReady)
	lists := groupBy(ready, imexMembersOf)
	if len(lists) == 0 {
		return nil
	}
	f := fault{cause: imexMismatch, kind: domain[0].domain, serious: true}
	if outlier, isAlone := loneOutlier(lists); isAlone {
		f.evidence = fmt.Sprintf("its IMEX members differ from those of %s in the same NVLink domain: %s",
			hostListOf(lists[0]), listDifference(outlier.IMEX.Members, lists[0][0].IMEX.Members))
		return []fault{outlier.with(f)}
	}
	if len(lists) > 1 {
		f.evidence = fmt.Sprintf("IMEX's members differ within the NVLink domain %s; %s, unlike %s: %s",
			domain[0].domain, hostListOf(lists[1]), hostListOf(lists[0]),
			listDifference(lists[1][0].IMEX.Members, lists[0][0].IMEX.Members))
		return sharedBy(unexplained(lists), f)
	}
	// A list may have names that no node knows itself by. It leaves a node out only if most others are found on it.
	missing := filter(lists[0], func(m member) bool { return m.IMEX.Self == "" })
	if 2*len(missing) >= len(lists[0]) {
		return nil
	}
	f.evidence = "it is in the NVLink domain " + domain[0].domain + ", but not among that domain's IMEX members"
	for _, m := range missing {
		faults = append(faults, m.with(f))
	}
	return faults
}

// listDifference says how a list of members departs from the usual one.
func listDifference(own, usual []string) string {
	var parts []string
	if lacked := filter(usual, func(name string) bool { return !slices.Contains(own, name) }); len(lacked) > 0 {
		parts = append(parts, "the list lacks "+hostlist.Compress(lacked))
	}
	if added := filter(own, func(name string) bool { return !slices.Contains(usual, name) }); len(added) > 0 {
		parts = append(parts, "the list adds "+hostlist.Compress(added))
	}
	return cmp.Or(strings.Join(parts, ", and "), "the list is in another order")
}

func isIMEXReady(m member) bool { return m.IMEX != nil && m.IMEX.State == result.IMEXReady }

// imexStateFaults returns the nodes of a domain whose IMEX is not ready while that of others is, and those that are
// connected to less than half of the others.
func imexStateFaults(domain []member) (faults []fault) {
	ready := filter(domain, isIMEXReady)
	if len(ready) == 0 {
		return nil
	}
	for _, m := range domain {
		if m.IMEX == nil || m.IMEX.State == "" {
			continue
		}
		f := fault{cause: imexNotReady, serious: true}
		if !isIMEXReady(m) {
			f.evidence = fmt.Sprintf("IMEX is %s, but READY on %s in the same NVLink domain",
				m.IMEX.State, hostListOf(ready))
			faults = append(faults, m.with(f))
			continue
		}
		reasons := map[string]string{}
		for _, peer := range ready {
			if reason, isCut := m.IMEX.NotConnected[peer.IMEX.Self]; isCut {
				reasons[peer.node.Host] = reason
			}
		}
		if len(reasons) > 0 && 2*len(reasons) > len(ready)-1 {
			f.evidence = "IMEX has no connection to " + describeUnconnected(reasons)
			faults = append(faults, m.with(f.ofKind("connection")))
		}
	}
	return faults
}

// racksOf names the rack of each host for which that is known. A tray that has left its domain is still in its chassis.
func racksOf(nodes []result.Node) map[string]string {
	racks := map[string]string{}
	for _, node := range nodes {
		switch t := node.First(); {
		case t == nil:
		case t.Tray != nil:
			racks[node.Host] = t.Tray.Chassis
		default:
			racks[node.Host] = cmp.Or(t.Block, t.NVLinkDomain())
		}
	}
	return racks
}
