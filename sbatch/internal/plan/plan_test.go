package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"fabricbench/collector/analyze"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
)

var (
	slow    = defect{speed: 0.5}
	crashes = defect{outcome: result.StepCrashed}
	hangs   = defect{outcome: result.StepHung}
)

func plant(d defect, hosts string) func(*cluster) {
	return func(c *cluster) {
		names, _ := hostlist.Expand(hosts)
		for _, host := range names {
			c.defects[host] = d
		}
	}
}

func noNoise(c *cluster) { c.noise = func() float64 { return 1 } }

func oversubscribed(c *cluster) { c.options.Oversubscription = 3 }

func withBaseline(c *cluster) { c.baseline = true }

func unmapped(c *cluster) { c.unmapped, c.baseline = true, true }

// behind puts nodes, wherever they stand, behind one bad uplink.
func behind(hosts string) func(*cluster) {
	return func(c *cluster) {
		names, _ := hostlist.Expand(hosts)
		for _, host := range names {
			c.leaves[host] = "odd"
		}
		c.uplinks["odd"] = 0.6
	}
}

func uplink(leaves ...string) func(*cluster) {
	return func(c *cluster) {
		for _, leaf := range leaves {
			c.uplinks[leaf] = 0.6
		}
	}
}

// outcome is the verdict, the rounds, and then whatever there is of bad nodes, switches, undecided nodes and codes.
func outcome(got result.SweepFile) string {
	var codes []string
	for _, finding := range got.Findings {
		codes = append(codes, finding.Code)
	}
	text := fmt.Sprintf("%s in %d", got.Verdict, got.Rounds)
	for _, part := range [][2]string{
		{"bad ", hostlist.Compress(got.BadNodes)}, {"", strings.Join(got.BadSwitches, ",")},
		{"", strings.Join(got.BadDomains, ",")},
		{"undecided ", hostlist.Compress(got.UndecidedNodes)}, {"", strings.Join(slices.Compact(codes), " ")},
	} {
		if part[1] != "" {
			text += "; " + part[0] + part[1]
		}
	}
	return text
}

type changes = []func(*cluster)

// sweepCase is a cluster, and how its sweep must end.
type sweepCase struct {
	name           string
	nodes, perLeaf int
	changes        changes
	want, summary  string
}

func checkSweeps(t *testing.T, cases []sweepCase) {
	var rules *analyze.Rules
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			cluster := newCluster(c.nodes, c.perLeaf)
			for _, change := range c.changes {
				change(cluster)
			}
			got := cluster.sweep(t)
			if outcome(got) != c.want || !strings.Contains(got.Summary, c.summary) {
				t.Errorf("got  %s\nwant %s\nsummary: %s\n%v", outcome(got), c.want, got.Summary, got.Passes)
			}
			for _, finding := range got.Findings {
				hasItsCode := func(cause result.Cause) bool { return cause.Code == finding.Code }
				if !slices.ContainsFunc(rules.Causes(), hasItsCode) {
					t.Errorf("%s has no advice", finding.Code)
				}
			}
		})
	}
}

func TestSweeps(t *testing.T) {
	checkSweeps(t, []sweepCase{
		{"healthy", 16, 4, nil, "pass in 2", "all 16 nodes are healthy"},
		{"healthy without a topology", 16, 0, nil, "pass in 1", ""},
		{"healthy and odd", 17, 5, nil, "pass in 2", ""},
		{"a NIC", 512, 32, changes{plant(defect{speed: 0.48, rail: "mlx5_3"}, "n7"), noNoise},
			"slow in 4; bad n7; nic-faulty", "n7: mlx5_3 runs at 48% of its peers; the other 511 nodes are healthy"},
		{"a NIC that hangs", 8, 0, changes{plant(defect{outcome: result.StepHung, rail: "mlx5_1"}, "n2")},
			"failed in 3; bad n2; nic-faulty", "n2: mlx5_1 hangs"},
		{"two in a pair", 16, 4, changes{plant(slow, "n[1-2]"), plant(crashes, "n7"), plant(hangs, "n12")},
			"failed in 4; bad n[1-2,7,12]; node-slow node-fails", "4 nodes are bad"},
		{"a leaf without a good pair", 16, 4, changes{plant(slow, "n[1-3]")},
			"slow in 4; bad n[1-3]; node-slow", "3 nodes are bad: n[1-3]"},
		{"slow on every NIC", 16, 4, changes{plant(slow, "n1")},
			"slow in 4; bad n1; node-slow", "no single NIC explains it"},
		{"slow alone", 16, 4, changes{plant(defect{speed: 0.7, alone: true}, "n3")},
			"slow in 2; bad n3; node-slow", "of its peers by itself"},
		{"wrong data", 8, 0, changes{plant(defect{outcome: result.StepWrongData}, "n3")},
			"wrong-data in 3; bad n3; node-wrong-data", ""},
		{"the odd one out", 9, 0, changes{plant(slow, "n9")}, "slow in 4; bad n9; node-slow", ""},
		{"a little slow", 16, 0, changes{plant(defect{speed: 0.86}, "n[1-2]")}, "slow in 4; bad n[1-2]; node-slow", ""},
		{"most pairs bad", 16, 0, changes{plant(slow, "n[1,3,5,7,9,11]")},
			"slow in 7; bad n[1,3,5,7,9,11]; node-slow", ""},
		{"every pair bad", 4, 0, changes{plant(slow, "n[1,3]")}, "slow in 4; bad n[1,3]; node-slow", ""},

		{"an uplink", 16, 4, changes{uplink("leaf2")},
			"slow in 2; leaf2; uplink-faulty", "leaf2: pairs within the switch pass"},
		{"two uplinks", 64, 8, changes{uplink("leaf2", "leaf3")}, "slow in 2; leaf2,leaf3; uplink-faulty", ""},
		{"an uplink of two leaves", 8, 4, changes{uplink("leaf1")}, "slow in 2; slow-across", "no single switch"},
		{"an uplink and a node behind it", 16, 4, changes{uplink("leaf1"), plant(slow, "n2")},
			"slow in 4; bad n2; leaf1; node-slow uplink-faulty", ""},
		{"a thin spine", 16, 4, changes{uplink("leaf1", "leaf2", "leaf3", "leaf4")}, "slow in 2; slow-across", ""},
		{"a spine that is meant to be thin", 16, 4, changes{uplink("leaf1", "leaf2", "leaf3", "leaf4"), oversubscribed},
			"pass in 2", ""},
		{"a whole leaf", 16, 4, changes{plant(slow, "n[5-8]")},
			"incomplete in 4; leaf2; undecided n[5-8]; switch-faulty sweep-undecided", ""},
		{"failing only across", 9, 4, changes{plant(slow, "n9")}, "incomplete in 4; undecided n9; sweep-undecided", ""},

		{"a NIC that NCCL routes round", 16, 4, changes{plant(defect{speed: 0.5, ring: 0.94, rail: "mlx5_3"}, "n7")},
			"slow in 4; bad n7; nic-faulty", "n7: mlx5_3 runs at"},
		{"an uplink without a topology", 12, 3, changes{unmapped, uplink("leaf1")},
			"slow in 2; confirmation-failed not-reproduced", "no node is accused"},
		{"an uplink of scattered nodes", 12, 0, changes{unmapped, behind("n[1,5,9]")},
			"incomplete in 6; undecided n[1,5,9]; confirmation-failed not-reproduced sweep-undecided", ""},
		{"an uplink of a pair and one far off", 12, 0, changes{unmapped, behind("n[1-2,9]")},
			"incomplete in 3; undecided n[1-2,9]; confirmation-failed sweep-undecided", "it passes without n[1-2]"},
		{"a slow node without a topology", 12, 3, changes{unmapped, plant(slow, "n3")},
			"slow in 3; bad n3; node-slow", ""},
		{"every pair over TCP", 4, 0, changes{func(c *cluster) { c.overTCP = true }},
			"slow in 1; undecided n[1-4]; cluster-slow", "every pair falls back to TCP sockets"},

		{"broken", 16, 4, changes{plant(defect{outcome: result.StepCrashed, alone: true}, "n[1-16]")},
			"failed in 0; undecided n[1-16]; test-broken", "every step crashes"},
		{"broken between nodes", 16, 4, changes{plant(hangs, "n[1-16]")},
			"failed in 2; undecided n[1-16]; test-broken", "every pair hangs"},
		{"slow throughout", 16, 4, changes{withBaseline, func(c *cluster) { c.speed = 0.6 }},
			"slow in 3; undecided n[1-16]; cluster-slow", ""},
		{"failing only at scale", 16, 4, changes{atScale(hangsFrom(16))},
			"failed in 3; confirmation-failed", "the run on all 16 of them hangs"},

		{"one node", 1, 0, nil, "incomplete in 0; undecided n1; sweep-undecided", ""},
		{"two without a baseline", 2, 0, nil, "incomplete in 1; undecided n[1-2]; sweep-undecided", ""},
		{"two with a baseline", 2, 0, changes{withBaseline}, "pass in 1", ""},
		{"two that crash", 2, 0, changes{plant(crashes, "n1")},
			"incomplete in 2; undecided n[1-2]; sweep-undecided", ""},
		{"one bad of three", 3, 0, changes{plant(slow, "n1")}, "slow in 4; bad n1; node-slow", ""},
		{"two bad of three", 3, 0, changes{plant(crashes, "n[1-2]")},
			"incomplete in 3; undecided n[1-3]; sweep-undecided", ""},
		{"mixed GPUs", 16, 4, changes{plant(slow, "n3"), func(c *cluster) {
			for i, host := range c.hosts {
				c.gpus[host] = []string{"A100", "H100"}[i/8]
			}
		}}, "slow in 4; bad n3; node-slow", ""},

		{"a passing glitch", 16, 4, changes{plant(defect{outcome: result.StepHung, until: 1}, "n5")},
			"pass in 3; not-reproduced", "all 16"},
		{"wrong data once", 16, 0, changes{plant(defect{outcome: result.StepWrongData, until: 1}, "n5")},
			"wrong-data in 2; not-reproduced", ""},
		{"a partner that goes bad", 16, 0, changes{plant(slow, "n2"), plant(defect{speed: 0.5, from: 2}, "n4")},
			"slow in 5; bad n[2,4]; node-slow", ""},
		{"a node that goes bad late", 16, 4, changes{plant(defect{outcome: result.StepCrashed, from: 2}, "n6")},
			"failed in 5; bad n6; node-fails", ""},
		{"a node that goes bad at the end", 16, 0, changes{plant(defect{outcome: result.StepCrashed, from: 2}, "n6")},
			"failed in 5; bad n6; node-fails", ""},
		{"a node that dies", 16, 4, changes{func(c *cluster) { c.dies = map[int]string{1: "n4"} }},
			"failed in 3; bad n4; node-lost", "n4: went down"},
		{"interrupted", 16, 4, changes{plant(slow, "n4"), func(c *cluster) { c.stopAt = 2 }},
			"incomplete in 1; undecided n[3-4]; sweep-undecided", "unfinished after 1 round"},
	})
}

func TestSaysWhyItTakesMoreRounds(t *testing.T) {
	c := newCluster(16, 0)
	plant(slow, "n[1,3,5,7,9,11]")(c)
	if got := c.sweep(t).Passes[2].Purpose; !strings.Contains(got, "8 suspects, as fewer than half") {
		t.Error(got)
	}
}

// In small clusters of every shape, up to half of the nodes are bad. Some may be left undecided, but no node or switch
// may be judged wrongly.
func TestNoVerdictIsWrong(t *testing.T) {
	defects := []defect{
		slow, crashes, hangs, {speed: 0.8},
		{speed: 0.3, rail: "mlx5_2"}, {speed: 0.5, ring: 0.94, rail: "mlx5_2"}, {outcome: result.StepWrongData},
	}
	random := rand.New(rand.NewPCG(7, 7))
	for trial := range 3000 {
		c := newCluster(2+random.IntN(30), random.IntN(9))
		c.baseline = true
		for range random.IntN(len(c.hosts)/2 + 1) {
			d := defects[random.IntN(len(defects))]
			d.alone = d.rail == "" && random.IntN(4) == 0
			c.defects[c.hosts[random.IntN(len(c.hosts))]] = d
		}
		if random.IntN(2) == 0 {
			uplink("leaf2")(c)
		}
		// Without a topology, nothing can tell the only healthy node on one side of a bad uplink from a bad node.
		healthy := filter(c.hosts, c.isHealthy)
		inLeaf2 := count(healthy, func(host string) bool { return c.leaves[host] == "leaf2" })
		c.unmapped = trial%3 == 0 && inLeaf2 > 1 && len(healthy)-inLeaf2 > 1
		got := c.sweep(t)
		for _, n := range got.Nodes {
			if _, bad := c.defects[n.Host]; n.State == result.NodeBad && !bad || n.State == result.NodeHealthy && bad {
				t.Fatalf("trial %d: %s is called %s: %s\nplanted %v in %v",
					trial, n.Host, n.State, outcome(got), c.defects, c.leaves)
			}
		}
		if len(c.defects) > 0 && got.Verdict.OK() || got.Rounds >= maxRounds {
			t.Fatalf("trial %d: %s with %v", trial, outcome(got), c.defects)
		}
		for _, name := range got.BadSwitches {
			hasHealthyNode := slices.ContainsFunc(healthy, func(host string) bool { return c.leaves[host] == name })
			if c.uplinks[name] == 0 && hasHealthyNode {
				t.Fatalf("trial %d: %s is blamed: %s\nplanted %v in %v",
					trial, name, outcome(got), c.defects, c.leaves)
			}
		}
	}
}

func TestANodeWhoseContainerDoesNotStartIsUntested(t *testing.T) {
	for _, perLeaf := range []int{0, 4} {
		for pass := range 5 {
			for _, host := range newCluster(12, perLeaf).hosts[1:] {
				c := newCluster(12, perLeaf)
				c.defects["n1"], c.noStart = defect{speed: 0.5, rail: "mlx5_3"}, map[string]int{host: pass}
				got := c.sweep(t)
				isLeftOut := slices.Equal(got.UntestedNodes, []string{host})
				others := len(got.HealthyNodes) + len(got.UntestedNodes)
				if !slices.Equal(got.BadNodes, []string{"n1"}) || others != 11 || pass < 2 && !isLeftOut {
					t.Errorf("leaves of %d, %s from pass %d: %s", perLeaf, host, pass, got.Summary)
				}
			}
		}
	}
	c := newCluster(4, 0)
	c.noStart = map[string]int{"n2": 1}
	if got := c.sweep(t); got.Verdict != result.Incomplete {
		t.Errorf("the verdict is %s: %s", got.Verdict, got.Summary)
	}
}
