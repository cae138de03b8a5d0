package slurm

import (
	"maps"
	"strings"
	"testing"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
)

func TestParseLeaves(t *testing.T) {
	got := parseLeaves(`SwitchName=a Level=0 LinkSpeed=1 Nodes=n[1-2]
SwitchName=rail2 Level=0 LinkSpeed=1 Nodes=n[2-3]
SwitchName=empty Level=0 LinkSpeed=1 Nodes=(null)
SwitchName=spine Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=a,rail2
BlockName=b1 BlockIndex=0 Nodes=n5 BlockSize=1
`)
	if want := map[string]string{"n1": "a", "n2": "a", "n3": "rail2"}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// threeRacks is as Slurm 24.11 prints them, but for the last line. That is 23.11's, which has no BlockSize.
const threeRacks = `BlockName=b1 BlockIndex=0 Nodes=n[1-4] BlockSize=4
BlockName=b2 BlockIndex=1 Nodes=n[5-8] BlockSize=4
AggregatedBlock=b[1-2] BlockIndex=4 Nodes=n[1-8] BlockSize=8
BlockName=b3 BlockIndex=2 Nodes=n[9-12]
`

func TestAPartitionsTopologyIsCompletedByTheDefault(t *testing.T) {
	const tree = "SwitchName=a Level=0 LinkSpeed=1 Nodes=n[1-12]\n"
	for _, got := range []topology{parseTopology(threeRacks, tree), parseTopology(tree, threeRacks)} {
		if got.leaves["n5"] != "a" || got.blocks["n5"] != "b2" || got.blocks["n12"] != "b3" {
			t.Errorf("got %+v", got)
		}
	}
	if parseTopology(tree, threeRacks).placesByBlock {
		t.Error("another topology's blocks limit the partition's jobs")
	}
}

func TestIdleNodesAreFittedToTheBlocks(t *testing.T) {
	for _, c := range []struct{ version, idle, taken, options string }{
		{"24.11.5", "n[1-3]", "n[1-3]", ""},
		{"24.11.5", "n[1-2,5-7]", "n[1-2,5-7]", "--segment=1 --exclude=n[3-4,8-12]"},
		{"25.05.0", "n[1-12]", "n[1-12]", "--segment=1"},
		{"23.11.9", "n[1-2,5-7]", "n[5-7]", ""},
		{"23.11.9", "n[1-8]", "n[1-8]", ""},
	} {
		var idle sbatch.Survey
		idle.Hosts, _ = hostlist.Expand(c.idle)
		parseTopology(threeRacks, "").fit(&idle, func() Shown { return Shown("SLURM_VERSION = " + c.version) })
		isAnyLeftOut := idle.Others != nil
		if hostlist.Compress(idle.Hosts) != c.taken || strings.Join(idle.InsteadOfList, " ") != c.options ||
			isAnyLeftOut != (c.taken != c.idle) {
			t.Errorf("%s on %s: got %+v", c.idle, c.version, idle)
		}
	}
}

func TestOnlyOneTreeIsTakenUnlessSlurmMayCrossThem(t *testing.T) {
	const trees = `SwitchName=a Level=0 LinkSpeed=1 Nodes=n[1-2]
SwitchName=b Level=0 LinkSpeed=1 Nodes=n[3-4]
SwitchName=c Level=0 LinkSpeed=1 Nodes=n[5-6]
SwitchName=spine Level=1 LinkSpeed=1 Nodes=n[3-6] Switches=b,c
`
	for parameter, want := range map[string]string{"(null)": "n[3-6]", "TopoOptional": "n[1-6]"} {
		var idle sbatch.Survey
		idle.Hosts, _ = hostlist.Expand("n[1-6]")
		parseTopology(trees, "").fit(&idle, func() Shown { return Shown("TopologyParam = " + parameter) })
		if got := hostlist.Compress(idle.Hosts); got != want {
			t.Errorf("with %s: got %s, want %s", parameter, got, want)
		}
	}
}
