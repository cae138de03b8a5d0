package plan

import (
	"slices"
	"strings"
	"testing"

	"fabricbench/collector/result"
)

func TestARetestedNodeMustPassEveryRailWithAPartner(t *testing.T) {
	// Only the tests of single rails show this one: it begins after the pairs.
	lateRail := func(until int) defect { return defect{speed: 0.5, rail: "mlx5_3", ring: 1, from: 2, until: until} }
	for name, c := range map[string]struct {
		retested []string
		defects  map[string]defect
		state    result.NodeState
		reason   string
	}{
		"healthy":             {[]string{"n2"}, nil, result.NodeHealthy, ""},
		"several":             {[]string{"n1", "n2", "n3"}, nil, result.NodeHealthy, ""},
		"slow in pairs":       {[]string{"n2"}, map[string]defect{"n2": slow}, result.NodeBad, "between nodes"},
		"slow on one rail":    {[]string{"n2"}, map[string]defect{"n2": lateRail(0)}, result.NodeBad, "mlx5_3 runs at"},
		"slow on a rail once": {[]string{"n2"}, map[string]defect{"n2": lateRail(3)}, result.NodeUndecided, "mlx5_3"},
		"a partner's rail": {
			[]string{"n2"}, map[string]defect{"n3": lateRail(0)}, result.NodeUndecided, "with n3 the rail of mlx5_3",
		},
		"a bad partner": {[]string{"n2"}, map[string]defect{"n1": crashes}, result.NodeHealthy, ""},
		"crashes once": {
			[]string{"n2"}, map[string]defect{"n2": {outcome: result.StepCrashed, from: 1, until: 1}},
			result.NodeUndecided, "crashes in some steps",
		},
		"no partner": {[]string{"n1", "n2", "n3", "n4", "n5"}, nil, result.NodeUndecided, "no good partner"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newCluster(5, 8)
			cluster.baseline, cluster.defects = true, c.defects
			cluster.options.Retested = c.retested
			file := cluster.sweep(t)
			node := file.Nodes[1]
			if node.State != c.state || !strings.Contains(node.Reason, c.reason) || !node.Retested {
				t.Errorf("n2 is %s: %s", node.State, node.Reason)
			}
			for _, host := range file.BadNodes {
				if cluster.isHealthy(host) {
					t.Errorf("%s is accused", host)
				}
			}
			isRailWithPartner := func(s result.SweepStep) bool {
				return s.Rail != "" && s.Hosts[0] == "n2" && !slices.Contains(c.retested, s.Hosts[1])
			}
			if tested := count(file.Steps, isRailWithPartner); c.state == result.NodeHealthy && tested != len(rails) {
				t.Errorf("%d of its rails were tested with a partner", tested)
			}
		})
	}
}
