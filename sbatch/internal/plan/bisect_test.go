package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"fabricbench/collector/result"
)

func hangsFrom(nodes int) defect { return defect{outcome: result.StepHung, atNodes: nodes} }

func atScale(d defect) func(*cluster) { return func(c *cluster) { c.atScale = d } }

func outOfTime(c *cluster) { c.options.OutOfTime = func() bool { return true } }

func TestBisections(t *testing.T) {
	once, together := hangsFrom(3), hangsFrom(3)
	once.until, together.with = 3, "n11"
	checkSweeps(t, []sweepCase{
		{"a node", 16, 4, changes{plant(hangsFrom(3), "n7")}, "failed in 3; bad n7; node-fails-at-scale",
			"n7: a run on 3 nodes hangs with it, whichever the others are, and the rest pass without it; the other 15"},
		{"a slow node", 16, 0, changes{withBaseline, plant(defect{speed: 0.6, atNodes: 6}, "n16")},
			"slow in 1; bad n16; node-fails-at-scale", "a run on 6 nodes is slow"},
		{"wrong data", 8, 0, changes{plant(defect{outcome: result.StepWrongData, atNodes: 4}, "n1")},
			"wrong-data in 2; bad n1; node-wrong-data", ""},
		{"two nodes", 16, 4, changes{plant(hangsFrom(4), "n[2,3]")},
			"failed in 3; bad n[2-3]; node-fails-at-scale", ""},
		{"two nodes that may share an uplink", 16, 0, changes{plant(hangsFrom(4), "n[2,3]")},
			"failed in 2; undecided n[2-3]; confirmation-failed sweep-undecided", "it passes without n[2-3]"},
		{"the only node of its leaf", 9, 4, changes{plant(hangsFrom(3), "n9")},
			"failed in 3; undecided n9; confirmation-failed sweep-undecided", ""},
		{"two nodes together", 16, 4, changes{plant(together, "n2")},
			"failed in 3; undecided n[2,11]; confirmation-failed sweep-undecided", "it passes without n[2,11]"},
		{"any nodes", 16, 4, changes{atScale(hangsFrom(6))},
			"failed in 3; confirmation-failed", "only at 6 nodes or more, whichever they are; no node is accused"},
		{"once", 16, 4, changes{atScale(once)}, "failed in 3; confirmation-failed", "then passed 3 times"},
		{"many nodes", 32, 0, changes{plant(hangsFrom(3), "n[1-6]")},
			"failed in 2; confirmation-failed", "but sets without those nodes fail too"},
		{"out of time", 16, 4, changes{plant(hangsFrom(3), "n7"), outOfTime},
			"failed in 3; confirmation-failed", "the bisection has not finished, and the smallest set"},
		{"a node that dies meanwhile", 16, 4,
			changes{plant(hangsFrom(3), "n7"), func(c *cluster) { c.dies = map[int]string{6: "n1"} }},
			"failed in 3; bad n[1,7]; node-lost node-fails-at-scale", ""},
	})
}

// Every node of every small cluster is found, from whichever size on it fails. So is every size at which all fail.
func TestBisectionFindsEveryNodeAndEverySize(t *testing.T) {
	for nodes := 4; nodes <= 13; nodes++ {
		for size := 3; size <= nodes; size++ {
			c := newCluster(nodes, 0)
			c.atScale = hangsFrom(size)
			if got := c.sweep(t); !strings.Contains(got.Summary, fmt.Sprintf("only at %d nodes or more", size)) {
				t.Errorf("any %d of %d: %s", size, nodes, got.Summary)
			}
			for i := 0; i < nodes && size < nodes; i++ {
				c := newCluster(nodes, 0)
				c.defects[c.hosts[i]] = hangsFrom(size)
				if got := c.sweep(t); !slices.Equal(got.BadNodes, c.hosts[i:i+1]) {
					t.Errorf("%s in %d of %d: %s", c.hosts[i], size, nodes, got.Summary)
				}
			}
		}
	}
}

func TestAnIntermittentFailureAccusesNoInnocentNode(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for trial := range 4000 {
		c := newCluster(4+random.IntN(20), 0)
		d, likelihood, runs := hangsFrom(3+random.IntN(len(c.hosts)-2)), 0.2+0.7*random.Float64(), 0
		d.chance = func() bool { return random.Float64() < likelihood }
		if period := 2 + random.IntN(3); trial%5 == 0 {
			d.chance = func() bool { runs++; return runs%period == 1 }
		}
		if trial%2 == 0 {
			c.atScale = d
		} else {
			c.defects[c.hosts[random.IntN(len(c.hosts))]] = d
		}
		if got := c.sweep(t); slices.ContainsFunc(got.BadNodes, c.isHealthy) {
			t.Fatalf("trial %d: %s", trial, got.Summary)
		}
	}
}
