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
	lastOnly  bool    // it holds for a run's largest size alone
	loose     bool    // a healthy run may lie far below it, so it can make a run slow, but cannot let one pass
}

// Applies says which runs a reference is for. What is empty admits any, except that TCP, a forced
// algorithm, a split and a variant must be named.
type Applies struct {
	Benchmarks, GPUs, Fabrics, Algorithms []string
	Nodes, Ranks, NICGbps                 int
	PerRail                               bool
	Variant, Device, Cluster              string
}

func (a *Applies) to(s *setting) bool {
	among := func(list []string, value string) bool { return list == nil || slices.Contains(list, value) }
	gpu := cmp.Or(s.GPU, modelOf(s.Hardware.GPU))
	return slices.Contains(a.Benchmarks, s.Benchmark) && among(a.GPUs, gpu) && among(a.Fabrics, s.Fabric) && among(a.Algorithms, s.Algorithm) &&
		(a.Fabrics != nil || s.Fabric != tcp) && (a.Algorithms != nil || s.Algorithm == "") && a.PerRail == s.PerRail && a.Variant == s.Variant &&
		admits(a.Nodes, s.Nodes) && admits(a.Ranks, s.Ranks) && admits(a.NICGbps, s.Hardware.NICGbps) && admits(a.Device, s.Device) && admits(a.Cluster, s.Cluster)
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
			next := checkOf(point, expected, cmp.Or(r.slowBelow, slowBelow))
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
