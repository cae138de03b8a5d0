package slurm

import (
	"maps"
	"testing"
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
