package job

import (
	"fmt"
	"math"

	"fabricbench/collector/hardware"
	"fabricbench/templates/internal/settings"
	"fabricbench/templates/internal/workload"
)

// setSegment takes a number of nodes, all, or 0 for no segments.
func (b *builder) setSegment(s setting) (err error) {
	if s.Value == "all" {
		b.Segment = math.MaxInt
	} else if b.Segment, err = workload.ParseCount(s.Value, 0); err != nil {
		return fmt.Errorf("%q is neither a number of nodes nor all", s.Value)
	}
	return nil
}

// fitSegment makes one segment of a job that fits in one, and refuses what the target cannot arrange.
func (b *builder) fitSegment() error {
	given := b.last["segment"]
	canPlace := b.Target == "slurm" || b.Target == "mpijob"
	b.Segment = min(b.Segment, b.Nodes)
	switch isSeveral := b.Segment < b.Nodes; {
	case b.Segment == 0 || b.Nodes == 1:
		b.Segment = 0
	case !canPlace && given.Layer <= settings.FileLayer: // a file may serve several targets
		b.Warn("%s has no effect on the target %s", given.Origin, b.Target)
		b.Segment = 0
	case !canPlace:
		return given.Errorf("the target %s cannot choose nodes by their NVLink domain; "+
			"give it the nodes of one rack instead", b.Target)
	case b.Nodes%b.Segment != 0:
		return given.Errorf("%d nodes do not divide into segments of %d", b.Nodes, b.Segment)
	case isSeveral && b.Target == "mpijob":
		return given.Errorf("an MPIJob can keep only all of its workers in one NVLink domain; give --segment all")
	case isSeveral && len(b.Hosts) > 0:
		b.refuse("Slurm before 25.11 takes no --nodelist with several segments")
	}
	return nil
}

// forbidMultiNodeNVLink turns NVLink between nodes off in NCCL where the user has, since NCCL takes it unasked.
func (b *builder) forbidMultiNodeNVLink() {
	isOff := b.Hardware.MultiNodeNVLink != nil && !b.MultiNodeNVLink
	if isOff && b.Nodes > 1 && hardware.Find(b.GPU).Board.Rack {
		b.Env["NCCL_MNNVL_ENABLE"] = "0"
	}
}
