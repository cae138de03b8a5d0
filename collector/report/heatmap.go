package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/result"
	"fabricbench/collector/stats"
	"fabricbench/collector/textutil"
)

// heatRow is a leaf switch on the heat map.
type heatRow struct {
	Switch string
	Uplink heatCell
	Nodes  []heatCell
}

// heatCell is a node or an uplink on the heat map. Its class gives it a colour.
type heatCell struct{ Class, Text, Tip string }

// heatClass returns the class of a healthy cell, for its speed in percent of its peers'.
func heatClass(percent float64) string {
	switch {
	case percent >= 98:
		return "heat3"
	case percent >= 95:
		return "heat2"
	}
	return "heat1"
}

// heatMapOf returns a sweep's heat map, with a row for each leaf switch.
func heatMapOf(s *result.Sweep) (rows []heatRow) {
	leafOf := map[string]string{}
	cells := map[string][]heatCell{}
	prefix := commonPrefix(s.Nodes)
	for _, node := range s.Nodes {
		leafOf[node.Host] = node.Switch
		cells[node.Switch] = append(cells[node.Switch], nodeCell(node, prefix))
	}
	uplinkPercents := map[string][]float64{}
	for _, step := range s.Steps {
		if step.Test != result.TestAcross {
			continue
		}
		for _, host := range step.Hosts {
			uplinkPercents[leafOf[host]] = append(uplinkPercents[leafOf[host]], step.Percent)
		}
	}
	for _, leaf := range slices.Sorted(maps.Keys(cells)) {
		rows = append(rows, heatRow{
			Switch: cmp.Or(leaf, "no known switch"),
			Uplink: uplinkCell(uplinkPercents[leaf], slices.Contains(s.BadSwitches, leaf)),
			Nodes:  cells[leaf],
		})
	}
	slices.SortStableFunc(rows, func(a, b heatRow) int { return textutil.CompareNaturally(a.Switch, b.Switch) })
	return rows
}

// commonPrefix returns what all the nodes' names start with, up to their numbers.
func commonPrefix(nodes []result.SweepNode) (prefix string) {
	for i, node := range nodes {
		if i == 0 {
			prefix = node.Host
		}
		for !strings.HasPrefix(node.Host, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return strings.TrimRight(prefix, "0123456789")
}

// nodeCell returns a node's cell, which shows its name without the prefix.
func nodeCell(node result.SweepNode, prefix string) heatCell {
	sign := map[result.NodeState]string{result.NodeBad: "✕ ", result.NodeUndecided: "? "}[node.State]
	cell := heatCell{
		Class: string(node.State),
		Text:  sign + cmp.Or(strings.TrimPrefix(node.Host, prefix), node.Host),
		Tip:   fmt.Sprintf("%s is %s: %s", node.Host, node.State, node.Reason),
	}
	if node.State == result.NodeHealthy {
		cell.Class = heatClass(node.Percent)
		cell.Tip = fmt.Sprintf("%s is healthy: %.0f%% of its peers", node.Host, node.Percent)
	}
	if node.TimesBad > 0 {
		cell.Tip += "; " + describeRecord(node.TimesBad, node.Sweeps)
	}
	return cell
}

// uplinkCell returns the cell of a leaf's uplinks, from the speeds of the pairs that crossed them.
func uplinkCell(percents []float64, isBad bool) heatCell {
	cell := heatCell{Class: "untested", Tip: "no pair of good nodes was tested through these uplinks"}
	if len(percents) > 0 {
		median := stats.Middle(percents, func(a, b float64) int { return cmp.Compare(b, a) }) // of two, the higher
		cell = heatCell{
			Class: heatClass(median),
			Text:  fmt.Sprintf("%.0f%%", median),
			Tip: "the median of " + textutil.Plural(len(percents), "pair") +
				" across the leaves, in percent of the pairs within a leaf",
		}
	}
	if isBad {
		cell.Class = "bad"
		cell.Text = "✕ " + cmp.Or(cell.Text, "switch")
	}
	cell.Text = cmp.Or(cell.Text, "not tested")
	return cell
}
