package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"time"

	"fabricbench/collector/fleet"
)

// WriteNodes writes the health of some nodes, in their order. As text, nodes that have their stories are shown in
// full. The format is Text, JSON, CSV, HTML or Prometheus.
func (r *Report) WriteNodes(w io.Writer, nodes fleet.Nodes) error {
	switch r.Format {
	case JSON:
		return IndentedJSON(w, struct {
			Schema int         `json:"schema"`
			Nodes  fleet.Nodes `json:"nodes"`
		}{1, append(fleet.Nodes{}, nodes...)})
	case CSV:
		return writeNodesCSV(w, nodes)
	case HTML:
		return writeNodesHTML(w, nodes, r.Version)
	case Prometheus:
		return writeNodesPrometheus(w, nodes)
	}
	out := textWriter{colour: r.Colour}
	if len(nodes) > 0 && nodes[0].Story != nil {
		out.stories(nodes)
	} else {
		out.nodeList(nodes, r.All)
	}
	return out.writeTo(w)
}

// stateCount is how many nodes have a state.
type stateCount struct {
	State fleet.State
	Nodes int
}

// countStates returns a count for every state, worst first.
func countStates(nodes fleet.Nodes) (counts []stateCount) {
	for _, state := range fleet.WorstFirst {
		counts = append(counts, stateCount{State: state})
	}
	for i := range nodes {
		counts[slices.Index(fleet.WorstFirst, nodes[i].State)].Nodes++
	}
	return counts
}

// clustersOf returns the clusters that are known of some nodes, each once.
func clustersOf(nodes fleet.Nodes) (clusters []string) {
	for i := range nodes {
		if cluster := nodes[i].Cluster; cluster != "" && !slices.Contains(clusters, cluster) {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// lastTested formats when a node was last tested, in local time.
func lastTested(node *fleet.Node) string {
	if node.LastTested == nil {
		return "never"
	}
	return node.LastTested.Local().Format("2006-01-02 15:04")
}

// describeDrain gives Slurm's word on a node, or "" if it takes jobs.
func describeDrain(node *fleet.Node) string {
	if node.Drain == nil {
		return ""
	}
	return node.Drain.State + labelled(": ", node.Drain.Reason)
}

func writeNodesCSV(w io.Writer, nodes fleet.Nodes) error {
	rows := [][]string{{
		"host", "cluster", "state", "reason", "last_tested", "next",
		"switch", "rack", "jobs", "failed_jobs", "drain", "simulated",
	}}
	for i := range nodes {
		node, tested := &nodes[i], ""
		if node.LastTested != nil {
			tested = node.LastTested.UTC().Format(time.RFC3339)
		}
		row := []string{
			node.Host, node.Cluster, string(node.State), node.Reason, tested, node.Next,
			node.Switch, node.Rack, strconv.Itoa(node.Jobs.Ran), strconv.Itoa(node.Jobs.Failed),
			describeDrain(node), strconv.FormatBool(node.Simulated),
		}
		for n, cell := range row {
			row[n] = notFormula(cell)
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}
