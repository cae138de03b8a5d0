package verdict

import (
	"cmp"
	"math"
	"slices"

	"fabricbench/collector/result"
)

// Point is a figure at a size, which is 0 for a figure that has none.
type Point struct {
	Figure    string
	SizeBytes int64
	Value     float64
}

// Reference is what runs of some shapes should reach.
type Reference struct {
	Basis        result.Basis
	Name, Source string
	Applies
	Points []Point // of each figure, by rising size

	slowBelow float64 // percent; 0 is the site's
	// healthy is the share of a ceiling that healthy hardware is known to reach. The site's percentage is then of that.
	healthy   float64
	lastOnly  bool // it holds for a run's largest size alone
	loose     bool // a healthy run may lie far below it, so it can make a run slow, but cannot let one pass
	levelOnly bool // it holds only for a curve that has stopped rising
}

// mark returns the percentage of the reference below which a run is slow.
func (r *Reference) mark(sites float64) float64 {
	if r.healthy > 0 {
		return math.Round(r.healthy * sites)
	}
	return cmp.Or(r.slowBelow, sites)
}

// Applies says which runs a reference is for. What is empty admits any, except that TCP, a forced
// algorithm, a split and a variant must be named.
type Applies struct {
	Benchmarks, GPUs, Fabrics, Algorithms []string
	Nodes, Ranks, NICGbps                 int
	PerRail                               bool
	Variant, Device, Cluster              string
}

func (a *Applies) to(s *setting) bool { return a.mismatch(s) == "" }

// mismatch returns the first key, as a threshold spells it, by which the reference is for other runs.
func (a *Applies) mismatch(s *setting) string {
	among := func(list []string, value string) bool { return list == nil || slices.Contains(list, value) }
	switch {
	case !slices.Contains(a.Benchmarks, s.Benchmark):
		return "benchmark"
	case !admits(a.Nodes, s.Nodes):
		return "nodes"
	case !admits(a.Ranks, s.Ranks):
		return "ranks"
	case a.PerRail != s.PerRail:
		return "per_rail"
	case !among(a.Algorithms, s.Algorithm) || a.Algorithms == nil && s.Algorithm != "":
		return "algorithm"
	case a.Variant != s.Variant:
		return "variant"
	case !among(a.GPUs, cmp.Or(s.GPU, modelOf(s.Hardware.GPU))):
		return "gpu"
	case !among(a.Fabrics, s.Fabric) || a.Fabrics == nil && s.Fabric == tcp:
		return "fabric"
	case !admits(a.NICGbps, s.Hardware.NICGbps):
		return "nic_gbps"
	case !admits(a.Device, s.Device):
		return "device"
	case !admits(a.Cluster, s.Cluster):
		return "cluster"
	}
	return ""
}

func admits[T comparable](only, actual T) bool { return cmp.Or(only, actual) == actual }

// at returns the reference's figure at a size: between two of its own by the logarithm, and level after the last.
func (r *Reference) at(figure string, size int64) (value float64, covered bool) {
	var below *Point
	for i := range r.Points {
		switch point := &r.Points[i]; {
		case point.Figure != figure:
		case point.SizeBytes == size:
			return point.Value, true
		case point.SizeBytes < size:
			below = point
		case below == nil:
			return 0, false
		default:
			share := math.Log(float64(size)/float64(below.SizeBytes)) / math.Log(float64(point.SizeBytes)/float64(below.SizeBytes))
			return below.Value + share*(point.Value-below.Value), true
		}
	}
	if below == nil {
		return 0, false
	}
	return below.Value, true
}

// check adds a check for each figure that the reference covers: at the largest size or, if only others are slow, at the worst.
func (r *Reference) check(checks []result.Check, points []Point, slowBelow float64, withCurve bool) []result.Check {
	for len(points) > 0 {
		n := 1
		for n < len(points) && points[n].Figure == points[0].Figure {
			n++
		}
		var chosen result.Check
		var lastIsSlow bool
		var curve []result.Point
		for i, point := range slices.Backward(points[:n]) {
			// Clusters differ more before the plateau. The site has its reasons for a size that it names.
			counts := point.SizeBytes >= plateauSize || r.Basis == result.Threshold
			if chosen.Figure != "" && !counts && !withCurve {
				break
			}
			expected, covered := r.at(point.Figure, point.SizeBytes)
			if !covered || expected <= 0 {
				continue
			}
			if withCurve {
				curve = slices.Insert(curve, 0, result.Point{SizeBytes: point.SizeBytes, Value: expected})
			}
			next := checkOf(point, expected, r.mark(slowBelow))
			if chosen.Figure == "" {
				chosen, lastIsSlow = next, next.IsSlow()
			} else if counts && !lastIsSlow && next.IsSlow() && next.Percent < chosen.Percent {
				chosen = next
			}
			if r.lastOnly && i == n-1 {
				break
			}
		}
		points = points[n:]
		if chosen.Figure != "" {
			chosen.Basis, chosen.Name, chosen.Source, chosen.Curve = r.Basis, r.Name, r.Source, curve
			checks = append(checks, chosen)
		}
	}
	return checks
}

// checkOf rounds the percentage down, so that a figure that is just short never shows as enough.
func checkOf(point Point, expected, slowBelow float64) result.Check {
	share := point.Value / expected
	if IsTime(point.Figure) {
		share = expected / point.Value
	}
	return result.Check{
		Figure: point.Figure, SizeBytes: point.SizeBytes, Value: point.Value, Reference: math.Round(expected*1000) / 1000,
		Percent: math.Floor(share*1000+1e-9) / 10, SlowBelow: slowBelow,
	}
}
