package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"fabricbench/collector/result"
)

// model is a GPU as it sits on its maker's board.
type model struct {
	gpus int // on a node
	// nicGbps is the NIC that a GPU usually has, which is also all that its PCIe link carries.
	nicGbps int
	// ringGBps and reduceGBps are the best busbw that is published for its links: of a ring, and of all_reduce.
	ringGBps, reduceGBps float64
	rack                 bool // NVLink usually joins its nodes
	amd                  bool
}

var models = map[string]model{
	"A100":   {gpus: 8, nicGbps: 200, ringGBps: 231, reduceGBps: 231},
	"H100":   {gpus: 8, nicGbps: 400, ringGBps: 370, reduceGBps: 480},
	"H200":   {gpus: 8, nicGbps: 400, ringGBps: 370, reduceGBps: 480},
	"H800":   {gpus: 8, nicGbps: 400},
	"B200":   {gpus: 8, nicGbps: 400, ringGBps: 680, reduceGBps: 830},
	"B300":   {gpus: 8, nicGbps: 800, ringGBps: 680, reduceGBps: 830},
	"GB200":  {gpus: 4, nicGbps: 400, ringGBps: 680, reduceGBps: 680, rack: true},
	"GB300":  {gpus: 4, nicGbps: 800, ringGBps: 680, reduceGBps: 680, rack: true},
	"MI300X": {gpus: 8, nicGbps: 400, ringGBps: 314, reduceGBps: 314, amd: true},
	"MI325X": {gpus: 8, nicGbps: 400, ringGBps: 314, reduceGBps: 314, amd: true},
}

// modelOf turns "NVIDIA H100 80GB HBM3" into H100. A card, which lacks the board's links, keeps a name of its own, as does an unknown GPU.
func modelOf(name string) string {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, word := range words {
		if _, known := models[word]; !known {
			continue
		}
		for _, form := range []string{"PCIe", "NVL", "MIG"} {
			if slices.Contains(words, strings.ToUpper(form)) {
				return word + " " + form
			}
		}
		return word
	}
	return strings.TrimPrefix(strings.TrimPrefix(name, "NVIDIA "), "AMD Instinct ")
}

// gpuGbps returns each GPU's share of its node's NICs, and what that is on the clusters whose figures are published.
// It goes by the profile and never by the log, in which a NIC that has failed is simply absent.
func (s *setting) gpuGbps() (actual, usual float64) {
	model, hardware := models[s.GPU], s.Hardware
	usual = float64(model.nicGbps)
	if s.Fabric == efa && s.GPU == "A100" {
		usual = 50 // p4d has 4 devices of 100
	}
	// EFA gives a GPU several devices, so their rate alone says nothing.
	if hardware.NICs == 0 && (hardware.NICGbps == 0 || s.Fabric == efa) || hardware.GPUsPerNode == 0 {
		return usual, usual
	}
	all := float64(cmp.Or(hardware.NICs, hardware.GPUsPerNode)) * cmp.Or(float64(hardware.NICGbps), max(usual, 100))
	return min(all/float64(hardware.GPUsPerNode), usual), usual
}

// Healthy clusters have published 72% to 96% of the ceiling for collectives, and 43% to 78% for expert dispatch.
const (
	ceilingSlowBelow       = 70
	expertCeilingSlowBelow = 40
	looseSlowBelow         = 30
	// A tree, the slowest algorithm that NCCL chooses for large messages, levels out at half of a ring.
	levelSlowBelow = 45
)

// The shares of a ceiling that are known of healthy hardware: perftest on a link of 100 Gb/s or more, which loses
// only its headers, and a ring between two nodes, for which the vendors' pass marks are this high.
const healthyLink, healthyPairRing = 0.96, 0.92

const rackNodes = 18

// ceiling returns what the hardware allows, or nil where that cannot be said.
func (s *setting) ceiling() *Reference {
	limit := func(figure string, from int64, value, slowBelow float64, name string) *Reference {
		return &Reference{Basis: result.Ceiling, Name: "the ceiling of " + name, Points: []Point{{figure, from, value}}, slowBelow: slowBelow, lastOnly: true}
	}
	if s.Tool == result.Perftest {
		rate := s.Hardware.NICGbps
		// One queue pair cannot fill an EFA device.
		if rate == 0 || s.Variant != "" || s.Fabric == efa || !isPerftestBandwidth(s.Benchmark) {
			return nil
		}
		link := limit(result.PeakBW, perftestSize, float64(rate), ceilingSlowBelow, fmt.Sprintf("a %d Gb/s link", rate))
		if rate >= 100 { // older links lose up to a fifth to their encoding
			link.healthy = healthyLink
		}
		return link
	}
	model := models[s.GPU]
	if model.ringGBps == 0 || s.Nodes == 0 || s.Ranks < 2 || s.Variant != "" {
		return nil
	}
	gbps, _ := s.gpuGbps()
	nics := fmt.Sprintf("%g Gb/s for each GPU", gbps)
	overNICs := slices.Contains([]string{infiniband, roce, efa}, s.Fabric)
	nodes, ranks, perGPU := float64(s.Nodes), float64(s.Ranks), gbps/8
	if s.Benchmark == "internode" && overNICs {
		return limit("dispatch_fp8_rdma_GBps", 0, perGPU*nodes/(nodes-1), expertCeilingSlowBelow, nics)
	}

	if s.PerRail {
		ranks = nodes
	}
	gpus, isReduce := ranks/nodes, s.Benchmark == "all_reduce"
	isRing := slices.Contains(ringCollectives, s.Benchmark) || isReduce
	mayBeTree := isReduce && allows(s.Algorithm, "tree")
	// How NCCL spreads some of a node's GPUs over links and NICs depends on which they are.
	isWhole := gpus == float64(s.Hardware.GPUsPerNode) && gpus >= 4
	if !isRing && s.Benchmark != "alltoall" || !allows(s.Algorithm, ring) || !isWhole && gpus != 1 {
		return nil
	}
	inside, across := model.ringGBps, perGPU*gpus
	switch {
	case s.Nodes == 1 && gpus == float64(model.gpus) || s.Fabric == nvlink && s.Nodes <= rackNodes:
		across = inside
	case !overNICs:
		return nil
	case s.Benchmark == "alltoall":
		across = perGPU * (ranks - 1) / (ranks - gpus)
	case mayBeTree && s.Nodes == 2: // each node reduces first, and sends the message across once
		across *= 2 * (ranks - 1) / ranks
		if s.Algorithm == "" {
			inside = model.reduceGBps
		}
	}
	// The more ranks, the later a collective reaches its plateau.
	from := min(max(largeSize, int64(ranks)*16<<20), 16<<30)
	links := "the " + s.GPU + "'s NVLink"
	if model.amd {
		links = "the " + s.GPU + "'s xGMI"
	}
	if across < inside {
		links = nics
	} else if overNICs {
		links += " and NICs"
	}
	ceiling := limit(result.BusBW, from, min(across, inside), ceilingSlowBelow, links)
	if isReduce && s.Nodes == 2 && (!mayBeTree || gpus == 1) && (s.Fabric == infiniband || s.Fabric == roce) {
		ceiling.healthy = healthyPairRing
	}
	return ceiling
}

// levelCeiling is a collective's ceiling for a run that stops below that ceiling's sizes, but has stopped rising.
func (s *setting) levelCeiling() *Reference {
	ceiling := s.ceiling()
	if ceiling == nil || !IsCollective(s.Tool) {
		return nil
	}
	ceiling.Points[0].SizeBytes = plateauSize
	ceiling.loose, ceiling.levelOnly, ceiling.healthy, ceiling.slowBelow = true, true, 0, levelSlowBelow
	return ceiling
}

// looseCeiling is a ring's over the slowest links that the run may have taken. It is for a collective that has no
// ceiling of its own, or stops below that one's sizes: no reading of such hardware explains a figure far below it.
func (s *setting) looseCeiling() *Reference {
	isOtherTest := strings.Contains(s.Variant, "NCCL_") || strings.Contains(s.Variant, "groups=")
	if !IsCollective(s.Tool) || s.Nodes == 0 || s.Ranks < s.Nodes || s.Fabric == tcp || isOtherTest {
		return nil
	}
	plain := *s
	plain.Algorithm, plain.Variant = ring, ""
	inOneRack := s.Fabric == nvlink && s.Nodes <= rackNodes
	if s.Nodes > 1 && s.Fabric != efa && !inOneRack {
		plain.Fabric = infiniband
	}
	// Some of a node's GPUs may all share one NIC.
	if s.Ranks < s.Nodes*s.Hardware.GPUsPerNode {
		plain.Ranks = s.Nodes
	}
	ceiling := plain.ceiling()
	if ceiling != nil {
		ceiling.loose, ceiling.healthy, ceiling.slowBelow = true, 0, looseSlowBelow
		ceiling.Points[0].SizeBytes = max(largeSize, ceiling.Points[0].SizeBytes/4)
	}
	return ceiling
}

var ringCollectives = []string{"all_gather", "reduce_scatter", "broadcast", "reduce"}
