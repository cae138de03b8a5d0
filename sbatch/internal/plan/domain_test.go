package plan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"fabricbench/collector/result"
)

var (
	slowTray   = defect{speed: 0.5, nvlink: true}
	imexDown   = defect{outcome: result.StepCrashed, nvlink: true}
	fallsBack  = defect{speed: 0.53, nvlink: true, overNICs: true}
	atNICSpeed = defect{speed: 0.53, nvlink: true}
)

func inRack(d defect, names ...string) func(*cluster) {
	return func(c *cluster) {
		for _, name := range names {
			c.racks[name] = d
		}
	}
}

func onlyBlocks(c *cluster) { c.domains.Expected = false }

func TestSweepsOfRacks(t *testing.T) {
	racks := inRacks(18)
	checkSweeps(t, []sweepCase{
		{"healthy", 36, 0, changes{racks}, "pass in 2", "all 36 nodes are healthy"},
		{"a slow tray", 36, 0, changes{racks, noNoise, plant(slowTray, "n21")}, "slow in 2; bad n21; tray-faulty",
			"n21: runs at 50% of its peers over NVLink between nodes (domain rack2, tray 3); the other 35"},
		{"a tray that is a little slow", 4, 0, changes{racks, noNoise, plant(defect{speed: 0.87, nvlink: true}, "n2")},
			"slow in 3; bad n2; tray-faulty", ""},
		{"the odd tray out", 5, 0, changes{racks, plant(slowTray, "n5")}, "slow in 2; bad n5; tray-faulty", ""},
		{"a tray of three", 3, 0, changes{racks, plant(slowTray, "n1")}, "slow in 3; bad n1; tray-faulty", ""},
		{"a tray in every pair", 22, 0, changes{racks, plant(slowTray, "n[19,21]")},
			"slow in 2; bad n[19,21]; tray-faulty", ""},
		{"a tray without IMEX", 18, 0, changes{racks, plant(imexDown, "n4")}, "failed in 1; bad n4; tray-faulty", ""},
		{"a tray that falls back", 18, 0, changes{racks, plant(fallsBack, "n4")},
			"slow in 1; bad n4; tray-faulty", "n4: falls back to the NICs"},
		{"a NIC", 36, 0, changes{racks, plant(defect{speed: 0.5, rail: "mlx5_1"}, "n4")},
			"slow in 4; bad n4; nic-faulty", ""},
		{"the NICs between racks", 72, 18, changes{racks, unmapped, uplink("leaf2")},
			"slow in 2; rack2; uplink-faulty", ""},

		{"a slow rack", 36, 0, changes{racks, inRack(defect{speed: 0.8, nvlink: true}, "rack1")},
			"slow in 2; rack1; undecided n[1-18]; domain-faulty", "rack1: its pairs are all slow over NVLink"},
		{"the only rack is slow", 18, 0,
			changes{racks, withBaseline, inRack(defect{speed: 0.8, nvlink: true}, "rack1")},
			"slow in 1; rack1; undecided n[1-18]; domain-faulty", ""},
		{"a rack without IMEX", 36, 0, changes{racks, inRack(imexDown, "rack2")},
			"failed in 2; rack2; undecided n[19-36]; domain-faulty", "rack2: every pair crashes over NVLink"},
		{"a rack that falls back", 36, 0, changes{racks, inRack(fallsBack, "rack2")},
			"slow in 2; rack2; undecided n[19-36]; nvlink-unused", "every pair falls back to the NICs"},
		{"all fall back without a word", 54, 0, changes{racks, inRack(atNICSpeed, "rack1", "rack2", "rack3")},
			"slow in 2; rack1,rack2,rack3; undecided n[1-54]; nvlink-unused", "3 NVLink domains are bad"},
		{"one of two trays", 20, 0, changes{racks, plant(defect{speed: 0.7, nvlink: true}, "n20")},
			"slow in 2; rack2; undecided n[19-20]; domain-faulty", "two nodes cannot show"},

		{"a tray by itself in its rack", 19, 0, changes{racks}, "pass in 2; nvlink-untested",
			"all 19 nodes are healthy; NVLink between nodes was not tested on 1 node"},
		{"no domain is known", 8, 0, changes{func(c *cluster) { c.domains.Expected = true }},
			"pass in 1; nvlink-untested", "not tested on 8 nodes"},
		{"blocks without NVLink", 36, 0, changes{racks, onlyBlocks, inRack(fallsBack, "rack1", "rack2")},
			"pass in 2; nvlink-untested", ""},
		{"one block without NVLink", 36, 0, changes{racks, onlyBlocks, inRack(fallsBack, "rack1")},
			"slow in 2; rack1; undecided n[1-18]; nvlink-unused", ""},
		{"interrupted before NVLink", 36, 0, changes{racks, func(c *cluster) { c.stopAt = 3 }},
			"incomplete in 2; undecided n[1-36]; sweep-undecided", ""},
		{"a passing glitch", 18, 0,
			changes{racks, plant(defect{outcome: result.StepHung, nvlink: true, until: 2}, "n4")},
			"pass in 1; not-reproduced", ""},

		{"a tray that fails only in larger runs", 36, 0,
			changes{racks, plant(defect{speed: 0.6, nvlink: true, atNodes: 5}, "n30")},
			"slow in 2; bad n30; tray-faulty", "a run on 5 nodes over NVLink is slow with it, whichever the others"},
		{"a rack that fails only in larger runs", 36, 0,
			changes{racks, inRack(defect{outcome: result.StepHung, nvlink: true, atNodes: 9}, "rack1")},
			"failed in 2; rack1; undecided n[1-18]; domain-faulty", "only at 9 nodes or more, whichever they are"},
	})
}

func TestNodesSayWhichPartsPassedAndFailed(t *testing.T) {
	const gpu, nic, nvlink, scale = result.PartGPU, result.PartNIC, result.PartNVLink, result.PartScale
	c := newCluster(19, 0)
	inRacks(18)(c)
	c.defects = map[string]defect{"n1": {speed: 0.5, alone: true}, "n5": slow, "n9": slowTray}
	nodes := c.sweep(t).Nodes
	for i, want := range map[int]result.SweepNode{
		0:  {Failed: gpu},
		4:  {Failed: nic, Passed: []result.NodePart{gpu}},
		8:  {Failed: nvlink, Passed: []result.NodePart{gpu, nic}},
		17: {Passed: []result.NodePart{gpu, nic, nvlink, scale}},
		18: {Passed: []result.NodePart{gpu, nic, scale}},
	} {
		if got := nodes[i]; got.Failed != want.Failed || !slices.Equal(got.Passed, want.Passed) {
			t.Errorf("%s has failed %q and passed %v", got.Host, got.Failed, got.Passed)
		}
	}
}

// In partly busy racks of every size, some trays and some whole racks are bad. No node may be judged wrongly.
func TestNoVerdictOnARackIsWrong(t *testing.T) {
	defects := []defect{slowTray, imexDown, fallsBack, {speed: 0.8, nvlink: true}}
	random := rand.New(rand.NewPCG(18, 18))
	for trial := range 1500 {
		c := newCluster(2+random.IntN(40), 0)
		c.baseline = true
		inRacks(2 + random.IntN(17))(c)
		for range random.IntN(len(c.hosts)/3 + 1) {
			c.defects[c.hosts[random.IntN(len(c.hosts))]] = defects[random.IntN(len(defects))]
		}
		if random.IntN(3) == 0 {
			c.racks["rack1"] = defects[random.IntN(len(defects))]
		}
		got := c.sweep(t)
		for _, n := range got.Nodes {
			_, inBadRack := c.racks[n.Domain]
			passes := n.State == result.NodeHealthy && !slices.Contains(got.NVLinkUntested, n.Host)
			if isBad := !c.isHealthy(n.Host); n.State == result.NodeBad && !isBad || passes && (isBad || inBadRack) {
				t.Fatalf("trial %d: %s is called %s: %s\nplanted %v and %v",
					trial, n.Host, n.State, got.Summary, c.defects, c.racks)
			}
		}
	}
}
