package benchmark

import (
	"cmp"
	"slices"

	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
)

// CeilingSlowBelow is the percentage of a ceiling below which a run is slow, unless more is known. Healthy clusters
// have published 72% to 96% for collectives.
const CeilingSlowBelow = 70

// Reference is what runs of some shapes should reach.
type Reference struct {
	Basis        result.Basis
	Name, Source string
	Applies
	Samples []Sample // of each metric, by rising size

	// SlowBelow is the percentage below which a run is slow. For 0 it is the site's.
	SlowBelow float64
	// HealthyShare is the share of a ceiling that healthy hardware is known to reach. If it is set, the site's
	// percentage is of that share.
	HealthyShare float64
	MainSizeOnly bool // the reference holds for a run's main size alone
	Loose        bool // a healthy run may lie far below it, so it can make a run slow, but cannot let one pass
	LevelOnly    bool // it holds only for a curve that has stopped rising
}

// Ceiling returns the reference for what some hardware allows, from a size on.
func Ceiling(of string, limit Sample) *Reference {
	return &Reference{
		Basis: result.Ceiling, Name: "the ceiling of " + of, Samples: []Sample{limit},
		SlowBelow: CeilingSlowBelow, MainSizeOnly: true,
	}
}

// Applies says which runs a reference is for. What is empty admits any, except that TCP, a forced algorithm, a split
// and a variant must be named.
type Applies struct {
	Tools      []string `json:"tools,omitempty"`
	Benchmarks []string `json:"benchmarks"`
	GPUs       []string `json:"gpus,omitempty"`
	Fabrics    []string `json:"fabrics,omitempty"`
	Algorithms []string `json:"algorithms,omitempty"`
	Nodes      int      `json:"nodes,omitempty"`
	Ranks      int      `json:"ranks,omitempty"`
	PerRail    bool     `json:"per_rail,omitempty"`
	Variant    string   `json:"variant,omitempty"`
	Device     string   `json:"device,omitempty"`
	Cluster    string   `json:"cluster,omitempty"`
}

// Mismatch returns "" if the reference is for a run. Otherwise it returns the first key that rules the run out, as a
// threshold spells it.
func (a *Applies) Mismatch(c *Conditions) string {
	among := func(list []string, value string) bool { return list == nil || slices.Contains(list, value) }
	switch {
	case !slices.Contains(a.Benchmarks, c.Benchmark):
		return "benchmark"
	case !among(a.Tools, c.Tool):
		return "tool"
	case !admits(a.Nodes, c.Nodes):
		return "nodes"
	case !admits(a.Ranks, c.Ranks):
		return "ranks"
	case a.PerRail != c.PerRail:
		return "per_rail"
	case !among(a.Algorithms, c.Algorithm) || a.Algorithms == nil && c.Algorithm != "":
		return "algorithm"
	case a.Variant != c.Variant:
		return "variant"
	case !among(a.GPUs, cmp.Or(c.GPU, hardware.ShortName(c.Hardware.GPU))):
		return "gpu"
	case !among(a.Fabrics, c.Fabric) || a.Fabrics == nil && c.Fabric == hardware.TCP:
		return "fabric"
	case !admits(a.Device, c.Device):
		return "device"
	case !admits(a.Cluster, c.Cluster):
		return "cluster"
	}
	return ""
}

func admits[T comparable](only, actual T) bool { return cmp.Or(only, actual) == actual }
