package nccl

import (
	"cmp"
	"fmt"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/hardware"
	"fabricbench/collector/units"
)

const (
	// A tree, the slowest algorithm that NCCL chooses for large messages, levels out at half of a ring.
	levelSlowBelow = 45
	looseSlowBelow = 30
	// healthyPairRing is the share of its ceiling that vendors ask of a ring between two nodes.
	healthyPairRing = 0.92
)

var ringCollectives = []string{"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce"}

func ceilings(c *benchmark.Conditions) []*benchmark.Reference {
	all := []*benchmark.Reference{ceiling(c), levelCeiling(c), looseCeiling(c)}
	return slices.DeleteFunc(all, func(r *benchmark.Reference) bool { return r == nil })
}

// ceiling returns what the hardware allows, or nil where that cannot be said.
func ceiling(c *benchmark.Conditions) *benchmark.Reference {
	model := c.Model()
	board := model.Board
	if board.RingGBps == 0 || c.Nodes == 0 || c.Ranks < 2 || c.Variant != "" || c.NICRateUnknown() {
		return nil
	}
	nodes, ranks := float64(c.Nodes), float64(c.Ranks)
	if c.PerRail {
		ranks = nodes
	}
	gpus := ranks / nodes
	// How NCCL spreads some of a node's GPUs over links and NICs depends on which they are.
	isWholeNode := gpus == float64(c.Hardware.GPUsPerNode) && gpus >= 4
	isWholeBoard := gpus == float64(board.GPUs) || board.Varies && isWholeNode
	isModelled := slices.Contains(ringCollectives, c.Benchmark) || c.Benchmark == "alltoall"
	if !isModelled || !allows(c.Algorithm, ring) || !isWholeNode && gpus != 1 {
		return nil
	}

	gbps, _ := c.GbpsPerGPU()
	isReduce := c.Benchmark == "all_reduce"
	mayBeTree := isReduce && allows(c.Algorithm, "tree")
	inside, across := board.RingGBps, gbps/8*gpus
	switch {
	case c.Nodes == 1 && isWholeBoard || c.InOneDomain():
		across = inside
	case !hardware.IsRDMA(c.Fabric):
		return nil
	case c.Benchmark == "alltoall":
		across = gbps / 8 * (ranks - 1) / (ranks - gpus)
	case mayBeTree && c.Nodes == 2: // each node reduces first, and sends the message across once
		across *= 2 * (ranks - 1) / ranks
		if c.Algorithm == "" {
			inside = board.ReduceGBps
		}
	}

	links := "the " + c.GPU + "'s " + model.Link()
	if across < inside {
		links = fmt.Sprintf("%g Gb/s for each GPU", gbps)
	} else if hardware.IsRDMA(c.Fabric) {
		links += " and NICs"
	}
	// The more ranks, the later a collective reaches its plateau.
	from := min(max(largeSize, int64(ranks)*16*units.MiB), 16*units.GiB)
	limit := benchmark.Ceiling(links, benchmark.Sample{Metric: busBWName, SizeBytes: from, Value: min(across, inside)})
	isPairRing := isReduce && c.Nodes == 2 && (!mayBeTree || gpus == 1)
	if isPairRing && (c.Fabric == hardware.InfiniBand || c.Fabric == hardware.RoCE) {
		limit.HealthyShare = healthyPairRing
	}
	return limit
}

// levelCeiling is the ceiling for a run that stops below that one's sizes, but has stopped rising.
func levelCeiling(c *benchmark.Conditions) *benchmark.Reference {
	limit := ceiling(c)
	if limit != nil {
		makeLoose(limit, levelSlowBelow, plateauSize)
		limit.LevelOnly = true
	}
	return limit
}

// looseCeiling is a ring's over the slowest links that the run may have taken. It is for a collective that has no
// ceiling of its own, or stops below that one's sizes: no use of such hardware explains a figure far below it.
func looseCeiling(c *benchmark.Conditions) *benchmark.Reference {
	if c.Nodes == 0 || c.Ranks < c.Nodes || c.Fabric == hardware.TCP || c.Unbounded {
		return nil
	}
	plain := *c
	plain.Algorithm, plain.Variant = ring, ""
	if c.Nodes > 1 && c.Fabric != hardware.EFA && !c.InOneDomain() {
		plain.Fabric = hardware.InfiniBand
	}
	if board := c.Model().Board; board.Varies {
		plain.Hardware.NICGbps = cmp.Or(c.Hardware.NICGbps, board.NICGbps)
	}
	// Some of a node's GPUs may all share one NIC.
	if c.Ranks < c.Nodes*c.Hardware.GPUsPerNode {
		plain.Ranks = c.Nodes
	}
	limit := ceiling(&plain)
	if limit != nil {
		makeLoose(limit, looseSlowBelow, max(largeSize, limit.Samples[0].SizeBytes/4))
	}
	return limit
}

// makeLoose turns a ceiling into one that cannot let a run pass, and holds from another size on.
func makeLoose(limit *benchmark.Reference, slowBelow float64, from int64) {
	limit.Loose = true
	limit.HealthyShare, limit.SlowBelow = 0, slowBelow
	limit.Samples[0].SizeBytes = from
}
