package collector

import (
	"context"
	"io"

	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/internal/probe"
	"fabricbench/collector/internal/report"
	"fabricbench/collector/result"
)

// Probe reads this node's GPUs and NICs. It waits at most 25 seconds for a driver that hangs, and
// what it cannot read is left out or noted.
func Probe(ctx context.Context) result.Topology { return probe.Read(ctx) }

// Faults returns what is wrong in one probe, worst first. An error justifies draining the node.
func Faults(topology *result.Topology) []result.Finding { return inspect.Node(topology) }

// WriteProbe writes a probe with its faults. As JSON it is one line, which reads back as a Topology.
func WriteProbe(w io.Writer, format Format, topology result.Topology) error {
	if format == JSON {
		return report.TopologyJSON(w, topology, Faults(&topology))
	}
	return report.Topology(w, topology, Faults(&topology))
}

// WriteOutliers ranks the nodes of a running job, each sampled twice, and writes those that stand apart
// and those that gave no sample.
func WriteOutliers(w io.Writer, format Format, nodes []result.Node, missed []result.Missed) error {
	if format == JSON {
		return report.OutliersJSON(w, len(nodes), inspect.Rank(nodes), missed)
	}
	return report.Outliers(w, len(nodes), inspect.Rank(nodes), missed)
}
