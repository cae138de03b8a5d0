package report

import (
	"io"

	"fabricbench/collector/fleet"
	"fabricbench/collector/result"
)

// nodeGauges has the name and help of each gauge of the command nodes. None is also one of a report's, so that both
// files can lie in one folder of node_exporter's.
var nodeGauges = [][2]string{
	{"nodes", "Nodes, by state."},
	{"node_state", "1 for each node, with its state as a label."},
	{"node_last_tested_timestamp_seconds", "When that node's last test started; absent if it had none."},
	{"node_drained", "1 for a node that Slurm gives no jobs; absent for the others."},
}

func nodeLabels(node *fleet.Node) string {
	return labels("cluster", node.Cluster, "simulated", onlyIf(node.Simulated, "true"), "node", node.Host)
}

func writeNodesPrometheus(w io.Writer, nodes fleet.Nodes) error {
	g := newGaugeValues(nodeGauges)
	for _, count := range countStates(nodes) {
		g["nodes"][labels("state", string(count.State))] = float64(count.Nodes)
	}
	for i := range nodes {
		node, series := &nodes[i], nodeLabels(&nodes[i])
		g["node_state"][series+labels("state", string(node.State))] = 1
		if node.LastTested != nil {
			g["node_last_tested_timestamp_seconds"][series] = float64(node.LastTested.Unix())
		}
		if node.Drain != nil {
			g["node_drained"][series] = 1
		}
	}
	return g.writeTo(w, nodeGauges)
}

// accuser identifies a job that may have shown a node's fault.
type accuser struct {
	path string
	date int64
}

// setBadNodes sets a report's node_bad, and the findings that still stand although their job may no longer be the
// newest. It takes the series of those jobs.
func (g gaugeValues) setBadNodes(nodes fleet.Nodes, accusers map[accuser]string) {
	for i := range nodes {
		node := &nodes[i]
		if node.LastTested != nil || node.State == fleet.Bad {
			g["node_bad"][nodeLabels(node)] = oneIf(node.State == fleet.Bad)
		}
		for _, fault := range node.Faults {
			series, known := accusers[accuser{fault.Last.Path, fault.Last.Time.Unix()}]
			if known && fault.State == fleet.Bad {
				finding := result.Finding{Code: fault.Code, Severity: result.Error}
				g["job_finding"][series+findingLabels(finding, node.Host)] = 1
			}
		}
	}
}
