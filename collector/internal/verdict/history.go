package verdict

import (
	"math"
	"slices"
	"strconv"

	"fabricbench/collector/result"
)

const (
	leastRuns, mostRuns = 3, 20 // that make a history
	// Where good runs scatter, a run is slow only at so many spreads below them; but the margin is never wider than a ceiling's.
	spreads = 3
)

// history is the last good runs of one shape on one cluster, by figure and size.
type history map[Point]*window

type window struct {
	inOrder, sorted []float64
}

func (w *window) add(value float64) {
	if len(w.inOrder) == mostRuns {
		oldest, _ := slices.BinarySearch(w.sorted, w.inOrder[0])
		w.sorted, w.inOrder = slices.Delete(w.sorted, oldest, oldest+1), slices.Delete(w.inOrder, 0, 1)
	}
	at, _ := slices.BinarySearch(w.sorted, value)
	w.sorted, w.inOrder = slices.Insert(w.sorted, at, value), append(w.inOrder, value)
}

func (h history) add(points []Point) {
	for _, point := range points {
		key := Point{Figure: point.Figure, SizeBytes: point.SizeBytes}
		if h[key] == nil {
			h[key] = &window{}
		}
		h[key].add(point.Value)
	}
}

// check holds each figure against the median of the earlier runs, at the largest size that enough of them reached.
func (h history) check(checks []result.Check, points []Point, slowBelow float64, withCurve bool) []result.Check {
	done := ""
	for _, point := range slices.Backward(points) {
		earlier := h[Point{Figure: point.Figure, SizeBytes: point.SizeBytes}]
		if earlier == nil || len(earlier.sorted) < leastRuns || Median(earlier.sorted) <= 0 {
			continue
		}
		median := Median(earlier.sorted)
		if point.Figure != done && isJudgedSize(point) {
			var room [mostRuns]float64
			distances := room[:len(earlier.sorted)]
			for i, value := range earlier.sorted {
				distances[i] = math.Abs(value - median)
			}
			slices.Sort(distances)
			spread := math.Round(1000*1.4826*Median(distances)/median) / 10 // the factor makes it a normal distribution's deviation
			check := checkOf(point, median, min(slowBelow, max(math.Round(100-spreads*spread), ceilingSlowBelow)))
			check.Basis, check.Name, check.Runs, check.Spread = result.History, "the median of "+strconv.Itoa(len(distances))+" earlier good runs", len(distances), spread
			checks, done = append(checks, check), point.Figure
		}
		if last := len(checks) - 1; withCurve && point.Figure == done {
			checks[last].Curve = slices.Insert(checks[last].Curve, 0, result.Point{SizeBytes: point.SizeBytes, Value: median})
		}
	}
	return checks
}

func isJudgedSize(point Point) bool {
	switch point.Figure {
	case result.BusBW:
		return point.SizeBytes >= largeSize
	case result.PeakBW:
		return point.SizeBytes >= perftestSize
	}
	return true
}

// Median takes values that are sorted.
func Median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
