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

// history is the last good runs of one shape on one cluster. It has few enough figures and sizes to search.
type history struct{ windows []*window }

// window is the last good runs' figures at one size.
type window struct {
	figure          string
	size            int64
	inOrder, sorted []float64
	// best is the best level that the full window has had, or until it is full, its present one. A level that followed
	// the runs would hide a slow decline.
	best level
}

// level is the median of some runs, and their robust standard deviation in percent of it.
type level struct {
	median, spread float64
	runs           int
	isPast         bool // the window has since been worse
}

func (h *history) of(point Point) *window {
	for _, w := range h.windows {
		if w.size == point.SizeBytes && w.figure == point.Figure {
			return w
		}
	}
	return nil
}

func (w *window) add(value float64) {
	if len(w.inOrder) == mostRuns {
		oldest, _ := slices.BinarySearch(w.sorted, w.inOrder[0])
		w.sorted, w.inOrder = slices.Delete(w.sorted, oldest, oldest+1), slices.Delete(w.inOrder, 0, 1)
	}
	at, _ := slices.BinarySearch(w.sorted, value)
	w.sorted, w.inOrder = slices.Insert(w.sorted, at, value), append(w.inOrder, value)

	median := medianOf(w.sorted)
	isWorse := median < w.best.median
	if IsTime(w.figure) {
		isWorse = median > w.best.median
	}
	if w.best.runs == mostRuns && isWorse {
		w.best.isPast = true
		return
	}
	w.best = level{median: median, spread: spreadOf(w.sorted, median), runs: len(w.sorted)}
}

// spreadOf returns the median distance from the median, scaled to a normal distribution's deviation, in percent.
func spreadOf(values []float64, median float64) float64 {
	var room [mostRuns]float64
	distances := room[:len(values)]
	for i, value := range values {
		distances[i] = math.Abs(value - median)
	}
	slices.Sort(distances)
	return math.Round(1000*1.4826*medianOf(distances)/median) / 10
}

func (l level) name() string {
	if l.isPast {
		return "the best median of " + strconv.Itoa(l.runs) + " earlier good runs"
	}
	return "the median of " + strconv.Itoa(l.runs) + " earlier good runs"
}

func (h *history) add(points []Point) {
	for _, point := range points {
		if !isJudgedSize(point) {
			continue
		}
		w := h.of(point)
		if w == nil {
			w = &window{figure: point.Figure, size: point.SizeBytes}
			h.windows = append(h.windows, w)
		}
		w.add(point.Value)
	}
}

// check holds each figure against the earlier runs' best level, at the largest size that enough of them reached.
func (h *history) check(checks []result.Check, points []Point, slowBelow float64, withCurve bool) []result.Check {
	done := ""
	for _, point := range slices.Backward(points) {
		if h == nil || point.Figure == done && !withCurve {
			continue
		}
		earlier := h.of(point)
		if earlier == nil || earlier.best.runs < leastRuns || earlier.best.median <= 0 {
			continue
		}
		best := earlier.best
		if point.Figure != done {
			check := checkOf(point, best.median, min(slowBelow, max(math.Round(100-spreads*best.spread), ceilingSlowBelow)))
			check.Basis, check.Name, check.Runs, check.Spread = result.History, best.name(), best.runs, best.spread
			checks, done = append(checks, check), point.Figure
		}
		if last := len(checks) - 1; withCurve {
			checks[last].Curve = slices.Insert(checks[last].Curve, 0, result.Point{SizeBytes: point.SizeBytes, Value: best.median})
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

func medianOf(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
