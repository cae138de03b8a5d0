package judge

import (
	"cmp"
	"math"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/result"
)

// series is a run's samples of one metric, by rising size.
type series struct {
	metric  *benchmark.Metric
	samples []benchmark.Sample
}

// fromMain returns the nth sample from the main one, which is at one end.
func (s series) fromMain(n int) benchmark.Sample {
	if s.metric.LowerIsBetter {
		return s.samples[n]
	}
	return s.samples[len(s.samples)-1-n]
}

// isFarEnd reports whether the nth sample from the main one is a time at the largest size. That shows the bandwidth,
// as the main one shows the latency, so both count.
func (s series) isFarEnd(n int) bool { return s.metric.LowerIsBetter && n == len(s.samples)-1 }

// checker checks runs against references.
type checker struct {
	slowBelow  float64 // the site's percentage
	withCurves bool    // whether checks get what a chart needs
}

// slowBelowFor returns the percentage of a reference below which a run is slow.
func (c checker) slowBelowFor(r *benchmark.Reference) float64 {
	if r.HealthyShare > 0 {
		return math.Round(r.HealthyShare * c.slowBelow)
	}
	return cmp.Or(r.SlowBelow, c.slowBelow)
}

// check adds a check for each of a run's metrics that a reference covers.
func (c checker) check(checks []result.Check, r *benchmark.Reference, run []series) []result.Check {
	for _, s := range run {
		if check := c.checkSeries(r, s); check.Metric != nil {
			check.Basis, check.Name, check.Source = r.Basis, r.Name, r.Source
			checks = append(checks, check)
		}
	}
	return checks
}

// checkSeries returns the check at the main size or, if only others are slow, at the worst. It is zero if the
// reference covers no size.
func (c checker) checkSeries(r *benchmark.Reference, s series) (chosen result.Check) {
	var mainIsSlow bool
	var curve []result.Point
	for n := range s.samples {
		sample := s.fromMain(n)
		// Clusters differ more before the plateau. A size that a threshold names always counts.
		isLevel := s.metric.LevelFrom > 0 && sample.SizeBytes >= s.metric.LevelFrom
		counts := isLevel || r.Basis == result.Threshold || s.isFarEnd(n)
		expected, covered := valueAt(r, s.metric, sample.SizeBytes)
		if !covered || expected <= 0 {
			continue
		}
		if c.withCurves {
			curve = append(curve, result.Point{SizeBytes: sample.SizeBytes, Value: expected})
		}
		next := checkOf(s.metric, sample, expected, c.slowBelowFor(r))
		if chosen.Metric == nil {
			chosen, mainIsSlow = next, next.IsSlow()
		} else if counts && !mainIsSlow && next.IsSlow() && next.Percent < chosen.Percent {
			chosen = next
		}
		if r.MainSizeOnly {
			break
		}
	}
	slices.SortFunc(curve, func(a, b result.Point) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) })
	chosen.Curve = curve
	return chosen
}

// valueAt returns a reference's figure at a size. Between two of its own sizes it goes by the logarithm, and after
// the last it stays level. A time does neither, since it keeps rising with the size.
func valueAt(r *benchmark.Reference, metric *benchmark.Metric, size int64) (value float64, covered bool) {
	var below *benchmark.Sample
	for i := range r.Samples {
		switch sample := &r.Samples[i]; {
		case sample.Metric != metric.Name:
		case sample.SizeBytes == size:
			return sample.Value, true
		case metric.BySize && metric.LowerIsBetter && sample.SizeBytes > 0:
		case sample.SizeBytes < size:
			below = sample
		case below == nil:
			return 0, false
		default:
			from := float64(below.SizeBytes)
			share := math.Log(float64(size)/from) / math.Log(float64(sample.SizeBytes)/from)
			return below.Value + share*(sample.Value-below.Value), true
		}
	}
	if below == nil {
		return 0, false
	}
	return below.Value, true
}

// checkOf compares a sample with what is expected. It rounds the percentage down, so that a figure that is just
// short never shows as enough.
func checkOf(metric *benchmark.Metric, sample benchmark.Sample, expected, slowBelow float64) result.Check {
	share := sample.Value / expected
	if metric.LowerIsBetter {
		share = expected / sample.Value
	}
	return result.Check{
		Figure: metric.Name, Metric: &metric.Metric, SizeBytes: sample.SizeBytes, Value: sample.Value,
		Reference: Round(expected), Percent: math.Floor(share*1000+1e-9) / 10, SlowBelow: slowBelow,
	}
}

// Recheck returns the check of another value against the same reference.
func Recheck(check result.Check, value float64) result.Check {
	metric := &benchmark.Metric{Metric: *check.Metric}
	check.Value = value
	check.Percent = checkOf(metric, benchmark.Sample{Value: value}, check.Reference, check.SlowBelow).Percent
	return check
}
