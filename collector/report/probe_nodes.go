package report

import (
	"cmp"
	"io"
	"slices"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// ProbedNodes is one probe of each of several nodes, and what they show together.
type ProbedNodes struct {
	Nodes    []result.Node
	Missed   []result.SkippedNodes
	Findings []result.Finding
}

// WriteProbedNodes writes the findings of several nodes. As text it adds their NVLink domains, and as JSON each probe.
func WriteProbedNodes(w io.Writer, format Format, probed ProbedNodes) error {
	if format == JSON {
		probes := []*result.Topology{}
		for _, node := range probed.Nodes {
			probes = append(probes, node.Latest())
		}
		return IndentedJSON(w, struct {
			Schema   int                   `json:"schema"`
			Findings []result.Finding      `json:"findings"`
			Missed   []result.SkippedNodes `json:"not_probed"`
			Probes   []*result.Topology    `json:"probes"`
		}{1, probed.Findings, append([]result.SkippedNodes{}, probed.Missed...), probes})
	}
	var out textWriter
	for _, nodes := range probed.Missed {
		out.line("not probed: %s", nodes)
	}
	if len(probed.Nodes) == 0 {
		return out.writeTo(w)
	}
	out.line("%s probed: %s", textutil.Plural(len(probed.Nodes), "node"), countOfFindings(probed.Findings))
	advised := map[string]bool{}
	for _, finding := range probed.Findings {
		if len(finding.Nodes) > 0 {
			finding.Evidence = hostlist.Compress(finding.Nodes) + ": " + finding.Evidence
		}
		out.probeFindings([]result.Finding{finding}, advised)
	}
	out.domainTable(probed.Nodes)
	return out.writeTo(w)
}

// domainTable adds a row for the nodes that agree on their place in the NVLink racks, if any node is in a domain.
func (out *textWriter) domainTable(nodes []result.Node) {
	if !slices.ContainsFunc(nodes, func(node result.Node) bool { return node.Latest().NVLinkDomain() != "" }) {
		return
	}
	type place struct{ domain, block, chassis, imex string }
	var places []place
	hosts := map[place][]string{}
	for _, node := range nodes {
		t := node.Latest()
		at := place{
			domain:  t.NVLinkDomain(),
			block:   t.Block,
			chassis: cmp.Or(t.Tray, &result.Tray{}).Chassis,
			imex:    cmp.Or(t.IMEX, &result.IMEX{}).State,
		}
		if hosts[at] == nil {
			places = append(places, at)
		}
		hosts[at] = append(hosts[at], node.Host)
	}
	var rows [][]string
	for _, at := range places {
		rows = append(rows, []string{hostlist.Compress(hosts[at]), at.domain, at.block, at.chassis, at.imex})
	}
	out.deviceTable([]string{"NODES", "NVLINK DOMAIN", "BLOCK", "CHASSIS", "IMEX"}, rows)
}
