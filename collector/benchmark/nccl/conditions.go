package nccl

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/result"
)

// allows reports whether one of NCCL's lists, such as "Ring,Tree" or "^LL128", leaves it a choice.
func allows(list, choice string) bool {
	rest, excludes := strings.CutPrefix(strings.ToLower(list), "^")
	return list == "" || slices.Contains(strings.Split(rest, ","), choice) != excludes
}

// Two values of a shape's Algorithm.
const (
	ring        = "ring"
	withoutNVLS = "^nvls" // an all_reduce that may choose any but NVLink SHARP
)

func describe(job *result.Job, run *result.Run, c *benchmark.Conditions) {
	env := func(name string) string {
		if run.NCCL != nil && run.NCCL.Env[name] != "" {
			return run.NCCL.Env[name]
		}
		return job.Env[name]
	}
	// What is in the setup changes the figures little, or for the better, so the published ones still hold.
	var setup []string
	series := mainSeries(run.Table)
	switch {
	case series.Type == "float" || !strings.Contains(c.Benchmark, "reduce"):
	case strings.Contains(series.Type, "8"): // NVLink's switch cannot add those
		c.AddWork("type=" + series.Type)
	default:
		setup = append(setup, "type="+series.Type)
	}
	if !isUsualOp(series.Op) {
		c.AddWork("op=" + series.Op)
	}
	for _, name := range []string{"NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE"} {
		if value := env(name); value != "" && value != "0" {
			c.AddVariant(name + "=" + value)
			c.PathsDisabled, c.Unbounded = true, true
		}
	}
	if value := env("NCCL_COLLNET_ENABLE"); value != "" && value != "0" {
		setup = append(setup, "NCCL_COLLNET_ENABLE="+value)
	}
	// Large messages take the simple protocol, which the EFA plug-in sets itself.
	if protocols := env("NCCL_PROTO"); !allows(protocols, "simple") {
		c.AddVariant("NCCL_PROTO=" + protocols)
		c.Unbounded = true
	} else if protocols != "" && !strings.EqualFold(protocols, "simple") {
		setup = append(setup, "NCCL_PROTO="+protocols)
	}
	c.Setup = strings.Join(setup, " ")

	c.Algorithm = strings.ToLower(env("NCCL_ALGO"))
	if c.Algorithm == "" && env("NCCL_NVLS_ENABLE") == "0" && c.Benchmark == "all_reduce" {
		c.Algorithm = withoutNVLS
	}
	describeMNNVL(run, env("NCCL_MNNVL_ENABLE"), c)
	c.Sockets = usedSockets(job, run)

	groupSize := ranksByBusFactor(run)
	c.Ranks = cmp.Or(c.Ranks, groupSize)
	switch groups, perRail := groupsOf(run, groupSize, env); {
	case perRail:
		c.PerRail = true
	case groups > 1:
		c.AddWork("groups=" + strconv.Itoa(groups))
		c.Unbounded = true
	}
}

// describeMNNVL notes whether NVLink joined the nodes. enable is NCCL_MNNVL_ENABLE, which can forbid that, but cannot
// join two domains.
func describeMNNVL(run *result.Run, enable string, c *benchmark.Conditions) {
	var isUsed *bool
	if run.NCCL != nil {
		isUsed = run.NCCL.MNNVL
	}
	switch {
	case enable == "0":
		c.Hardware.MultiNodeNVLink = new(false)
		return
	case c.Domains == 0 && (enable == "1" || isUsed != nil && *isUsed):
		c.Hardware.MultiNodeNVLink = new(true)
	}
	c.MissedNVLink = isUsed != nil && !*isUsed
}

// usedSockets reports whether a run sent over TCP between nodes.
func usedSockets(job *result.Job, run *result.Run) bool {
	if run.NCCL == nil {
		return false
	}
	return slices.Contains(run.NCCL.Networks, "Socket") && job.HasFinding("socket-fallback") ||
		run.NCCL.ProviderIsTCP() && run.Nodes > 1
}

// groupsOf counts the groups into which NCCL_TESTS_SPLIT has cut the ranks. perRail says that each has one GPU of every
// node.
func groupsOf(run *result.Run, groupSize int, env func(string) string) (groups int, perRail bool) {
	if len(run.Devices) == 0 || run.Nodes == 0 {
		return 1, false
	}
	perNode := run.Ranks / run.Nodes
	isRail := perNode > 1 && run.Nodes > 1
	// nccl-tests before 2025 ignores NCCL_TESTS_SPLIT, and then lists all ranks in group 0.
	unsplit := !slices.ContainsFunc(run.Devices, func(d result.Device) bool { return d.Group == nil || *d.Group != 0 })
	byModulo := env("NCCL_TESTS_SPLIT") == "MOD "+strconv.Itoa(perNode) && !unsplit
	if mask, _ := strconv.ParseInt(env("NCCL_TESTS_SPLIT_MASK"), 0, 0); isRail && (int(mask) == perNode-1 || byModulo) {
		return perNode, true
	}
	if run.Devices[0].Group == nil { // an old release, in which only the bus factor tells
		if groupSize == 0 || run.Ranks%groupSize != 0 {
			return 1, false
		}
		return run.Ranks / groupSize, isRail && groupSize == run.Nodes && groupSize != perNode
	}
	first := run.Devices[0]
	members := 0
	for _, device := range run.Devices {
		if device.Group != nil && *device.Group == *first.Group {
			members++
			isRail = isRail && (device.Rank == first.Rank || device.Host != first.Host)
		}
	}
	return (len(run.Devices) + members - 1) / members, isRail && members == run.Nodes
}

// ranksByBusFactor solves busbw = algbw × factor(ranks) at the peak. It returns 0 unless the rounding leaves one
// answer, or one that is a multiple of 8.
func ranksByBusFactor(run *result.Run) int {
	scale := map[string]float64{"all_reduce": 2, "all_gather": 1, "reduce_scatter": 1, "alltoall": 1}[run.Benchmark]
	var peak result.Placement
	for _, row := range run.Table {
		if p := cmp.Or(row.OutOfPlace, row.InPlace); p != nil && p.BusBWGBps > peak.BusBWGBps {
			peak = *p
		}
	}
	const rounding = 0.0101
	low := (peak.BusBWGBps - rounding) / (peak.AlgBWGBps + rounding) / scale
	high := (peak.BusBWGBps + rounding) / (peak.AlgBWGBps - rounding) / scale
	if scale == 0 || peak.AlgBWGBps < 1 || high >= 1 {
		return 0
	}
	least, most := math.Ceil(1/(1-low)), math.Floor(1/(1-high))
	if least != most {
		least, most = 8*math.Ceil(least/8), 8*math.Floor(most/8)
	}
	if least != most {
		return 0
	}
	return int(least)
}
