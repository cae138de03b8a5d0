package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/textutil"
)

var (
	//go:embed html/nodes/page.tmpl
	nodesTemplate string
	//go:embed html/nodes/page.css
	nodesStyle string
	//go:embed html/nodes/page.js
	nodesScript string
)

// mostNamedCells is how many nodes a map may have before its cells are too small for their names.
const mostNamedCells = 256

// stateSigns has a symbol for each state, so that none is shown by colour alone.
var stateSigns = map[fleet.State]string{
	fleet.Bad: "✕", fleet.Suspect: "!", fleet.Untested: "?", fleet.Stale: "–", fleet.Healthy: "✓",
}

// nodesPage is what the template sees.
type nodesPage struct {
	Subtitle, Version string
	Style             template.CSS
	Script            template.JS
	ScriptHash        string

	Simulated, HasClusters, NamesCells bool
	Counts                             []stateCount
	Rows                               []nodeRow
	Maps                               []nodeMap
}

// nodeRow is a node in the page's table.
type nodeRow struct {
	*fleet.Node
	Number                   int
	Sign, Tested, SlurmState string
	Parts                    string // those at fault
}

// nodeMap is all nodes, grouped in one way.
type nodeMap struct {
	By     string
	Groups []nodeGroup
}

// nodeGroup is the nodes of a switch or a rack.
type nodeGroup struct {
	Name  string
	Nodes []*nodeRow
}

// writeNodesHTML writes one page that needs no other file.
func writeNodesHTML(w io.Writer, nodes fleet.Nodes, version string) error {
	p := nodesPage{
		Version: version, Style: template.CSS(pageStyle + nodesStyle),
		Script: template.JS(nodesScript), ScriptHash: scriptHash(nodesScript),
		Counts: countStates(nodes), NamesCells: len(nodes) <= mostNamedCells,
	}
	clusters := clustersOf(nodes)
	for i := range nodes {
		node := &nodes[i]
		var parts []string
		for _, fault := range node.Faults {
			parts = append(parts, joinNonEmpty(" ", fault.Part.Name, fault.Part.ID))
		}
		p.Rows = append(p.Rows, nodeRow{
			Node: node, Number: i, Sign: stateSigns[node.State], Tested: lastTested(node),
			SlurmState: describeDrain(node), Parts: joinNonEmpty(", ", slices.Compact(parts)...),
		})
		p.Simulated = p.Simulated || node.Simulated
	}
	p.HasClusters = len(clusters) > 1
	p.Subtitle = joinNonEmpty(" · ", append(clusters, time.Now().Format("2 January 2006, 15:04 MST"))...)

	if slices.ContainsFunc(nodes, func(node fleet.Node) bool { return node.Rack != "" }) {
		p.addMap("rack", func(node *fleet.Node) string { return node.Rack })
	}
	if p.Maps == nil || slices.ContainsFunc(nodes, func(node fleet.Node) bool { return node.Switch != "" }) {
		p.addMap("switch", func(node *fleet.Node) string { return node.Switch })
	}
	sign := func(state fleet.State) string { return stateSigns[state] }
	parsed, err := template.New("nodes").Funcs(template.FuncMap{"sign": sign}).Parse(nodesTemplate)
	if err != nil {
		return err
	}
	return executePage(w, parsed, p)
}

// addMap groups the nodes by their cluster and a place, both in the order of their names.
func (p *nodesPage) addMap(by string, placeOf func(*fleet.Node) string) {
	rows := make([]*nodeRow, len(p.Rows))
	for i := range p.Rows {
		rows[i] = &p.Rows[i]
	}
	slices.SortFunc(rows, func(a, b *nodeRow) int {
		return cmp.Or(
			strings.Compare(a.Cluster, b.Cluster),
			textutil.CompareNaturally(placeOf(a.Node), placeOf(b.Node)),
			textutil.CompareNaturally(a.Host, b.Host),
		)
	})
	var groups []nodeGroup
	for _, row := range rows {
		name := joinNonEmpty(": ", onlyIf(p.HasClusters, row.Cluster), cmp.Or(placeOf(row.Node), "no "+by+" known"))
		if len(groups) == 0 || groups[len(groups)-1].Name != name {
			groups = append(groups, nodeGroup{Name: name})
		}
		last := &groups[len(groups)-1]
		last.Nodes = append(last.Nodes, row)
	}
	p.Maps = append(p.Maps, nodeMap{by, groups})
}
