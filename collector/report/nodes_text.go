package report

import (
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/fleet"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/textutil"
)

// mostNodeRows is how many nodes a list may have before it joins those that need no attention of their own.
const mostNodeRows = 100

func needsOwnRow(node *fleet.Node) bool {
	return node.State == fleet.Bad || node.State == fleet.Suspect || node.Drain != nil
}

// nodeList adds a row for each node, and a last line with the counts.
func (out *textWriter) nodeList(nodes fleet.Nodes, all bool) {
	if len(nodes) == 0 {
		out.line("no collected job names a node")
		return
	}
	hasClusters := len(clustersOf(nodes)) > 1
	var rows, joined fleet.Nodes
	for i, node := range nodes {
		if all || len(nodes) <= mostNodeRows || needsOwnRow(&nodes[i]) {
			rows = append(rows, node)
		} else {
			joined = append(joined, node)
		}
	}
	out.nodeRows(rows, hasClusters)
	out.joinedNodes(joined, hasClusters)

	var counts []string
	for _, count := range countStates(nodes) {
		if count.Nodes > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count.Nodes, count.State))
		}
	}
	out.line("")
	if joined != nil {
		out.line("--all gives every node a row, and `fabricbench nodes HOST` tells its story")
	}
	out.line("%s: %s%s", textutil.Plural(len(nodes), "node"), strings.Join(counts, ", "), simulatedNote(
		slices.ContainsFunc(nodes, func(node fleet.Node) bool { return node.Simulated })))
}

// nodeRows adds the table. A next step that several nodes in a row share follows the last of them.
func (out *textWriter) nodeRows(nodes fleet.Nodes, hasClusters bool) {
	if len(nodes) == 0 {
		return
	}
	nameOf := func(node *fleet.Node) string {
		return node.Host + onlyIf(hasClusters && node.Cluster != "", " ("+node.Cluster+")")
	}
	const widestName = 40 // a longer one shifts only its own row
	nameWidth := len("NODE")
	for i := range nodes {
		nameWidth = max(nameWidth, min(width(nameOf(&nodes[i])), widestName))
	}
	const format = "%-*s  %-8s  %-16s  "
	out.line(format+"WHY", nameWidth, "NODE", "STATE", "LAST TESTED")
	indent := strings.Repeat(" ", nameWidth+columnGap)
	for i := range nodes {
		node, start := &nodes[i], len(out.text)
		out.paragraph(fmt.Sprintf(format, nameWidth, nameOf(node), node.State, lastTested(node)),
			node.Reason+simulatedNote(node.Simulated))
		out.highlight(start, "  ", string(node.State))
		out.optionalParagraph(indent+"Slurm: ", describeDrain(node))
		if node.Next != "" && (i == len(nodes)-1 || nodes[i+1].Next != node.Next) {
			out.unwrapped(indent + "next: " + node.Next)
		}
	}
}

// joinedNodes adds a host list for each state and cluster, and the first next step of each.
func (out *textWriter) joinedNodes(nodes fleet.Nodes, hasClusters bool) {
	for len(nodes) > 0 {
		first := &nodes[0]
		count := slices.IndexFunc(nodes, func(node fleet.Node) bool {
			return node.State != first.State || node.Cluster != first.Cluster
		})
		if count < 0 {
			count = len(nodes)
		}
		var hosts []string
		for _, node := range nodes[:count] {
			hosts = append(hosts, node.Host)
		}
		out.line("")
		start := len(out.text)
		out.line("%d %s%s:", count, first.State, onlyIf(hasClusters, labelled(" in ", first.Cluster)))
		out.highlight(start, " ", string(first.State))
		out.unwrapped("  " + hostlist.Compress(hosts))
		if first.Next != "" {
			out.unwrapped("  next: " + first.Next)
		}
		nodes = nodes[count:]
	}
}
