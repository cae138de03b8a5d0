package judge

import (
	"bytes"
	"encoding/gob"
	"math"
	"slices"
	"strconv"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/result"
	"fabricbench/collector/stats"
)

const (
	leastRuns, mostRuns = 3, 20 // that make a history
	// Where good runs scatter, a run is slow only at so many spreads below them. The margin is never wider than a
	// ceiling's.
	spreads = 3
)

// HistoryKey is what the runs of one history have in common.
type HistoryKey struct {
	Shape     result.Shape
	Cluster   string
	Simulated bool
}

func (c *class) historyKey() HistoryKey { return HistoryKey{c.Shape, c.Cluster, c.Simulated} }

// history is the last good runs of one shape on one cluster. Its fields are exported for snapshots.
type history struct {
	// Levels is replaced and never changed in place, because a Past may share it.
	Levels levels
	Recent [][]float64 // for each level, the values of the last mostRuns runs, oldest first
}

// levels has one level for each metric and size. They are few enough to search.
type levels []level

// level is the best median that mostRuns good runs in a row have had at one size or, until there are so many, the
// median of all. A level that followed the runs would hide a slow decline.
type level struct {
	Metric string
	Size   int64
	Median float64
	Spread float64 // a robust standard deviation, in percent of the median
	Runs   int
	IsPast bool // later runs have been worse
}

func (l levels) index(metric string, size int64) int {
	for i := range l {
		if l[i].Size == size && l[i].Metric == metric {
			return i
		}
	}
	return -1
}

// current returns the levels of a history, which may be nil.
func (h *history) current() levels {
	if h == nil {
		return nil
	}
	return h.Levels
}

// add takes a run that was not slow.
func (h *history) add(spec *benchmark.Spec, run []Series) {
	next := slices.Clone(h.Levels)
	for _, s := range run {
		metric := spec.Metric(s.Metric)
		for n, size := range s.Sizes {
			if size < metric.JudgedFrom || metric.IsThresholdOnly() {
				continue
			}
			i := next.index(s.Metric, size)
			if i < 0 {
				i = len(next)
				next = append(next, level{Metric: s.Metric, Size: size})
				h.Recent = append(h.Recent, nil)
			}
			if len(h.Recent[i]) == mostRuns {
				h.Recent[i] = slices.Delete(h.Recent[i], 0, 1)
			}
			h.Recent[i] = append(h.Recent[i], s.Values[n])
			next[i].update(h.Recent[i], metric.LowerIsBetter)
		}
	}
	if !slices.Equal(next, h.Levels) {
		h.Levels = next
	}
}

// update moves a level to the median of the recent values, unless it is complete and they are worse.
func (l *level) update(recent []float64, lowerIsBetter bool) {
	// Most of the time most values are worse, which settles it without sorting them.
	isWorse := func(value float64) bool { return value != l.Median && (value > l.Median) == lowerIsBetter }
	worse := 0
	for _, value := range recent {
		if isWorse(value) {
			worse++
		}
	}
	if l.Runs == mostRuns && worse > mostRuns/2 {
		l.IsPast = true
		return
	}
	sorted := slices.Clone(recent)
	slices.Sort(sorted)
	median := stats.Median(sorted)
	if l.IsPast = l.Runs == mostRuns && isWorse(median); !l.IsPast {
		l.Median, l.Spread = median, spreadOf(sorted, median)
		l.Runs = len(sorted)
	}
}

// Snapshot returns the Judge's histories, from which Resume can go on without the jobs that made them.
func (j *Judge) Snapshot() ([]byte, error) {
	var snapshot bytes.Buffer
	err := gob.NewEncoder(&snapshot).Encode(j.histories)
	return snapshot.Bytes(), err
}

// Resume is New with the histories of a snapshot, which must have been taken with the same site and blessed jobs.
func Resume(site Site, blessed []Summary, snapshot []byte) (*Judge, error) {
	j := New(site, blessed)
	return j, gob.NewDecoder(bytes.NewReader(snapshot)).Decode(&j.histories)
}

// spreadOf returns the median distance from the median, scaled to a normal distribution's deviation, in percent.
func spreadOf(values []float64, median float64) float64 {
	var room [mostRuns]float64
	distances := room[:len(values)]
	for i, value := range values {
		distances[i] = math.Abs(value - median)
	}
	slices.Sort(distances)
	return math.Round(1000*1.4826*stats.Median(distances)/median) / 10
}

func (l level) name() string {
	if l.IsPast {
		return "the best median of " + strconv.Itoa(l.Runs) + " earlier good runs"
	}
	return "the median of " + strconv.Itoa(l.Runs) + " earlier good runs"
}

// checkHistory adds a check for each metric against the level of the earlier runs.
func (c checker) checkHistory(checks []result.Check, past levels, run []series) []result.Check {
	for _, s := range slices.Backward(run) {
		if check := c.checkPast(past, s); check.Metric != nil {
			checks = append(checks, check)
		}
	}
	return checks
}

// checkPast returns the check at the size nearest to the main one that enough earlier runs reached, or at a time's
// largest size if only that is slow. It is zero if they reached none.
func (c checker) checkPast(past levels, s series) (chosen result.Check) {
	var curve []result.Point
	for n := range s.samples {
		if chosen.Metric != nil && !c.withCurves && !s.isFarEnd(n) {
			continue
		}
		sample := s.fromMain(n)
		i := past.index(sample.Metric, sample.SizeBytes)
		if i < 0 || past[i].Runs < leastRuns || past[i].Median <= 0 {
			continue
		}
		best := past[i]
		mark := min(c.slowBelow, max(math.Round(100-spreads*best.Spread), benchmark.CeilingSlowBelow))
		check := checkOf(s.metric, sample, best.Median, mark)
		if chosen.Metric == nil || s.isFarEnd(n) && check.IsSlow() && !chosen.IsSlow() {
			chosen = check
			chosen.Basis, chosen.Name = result.History, best.name()
			chosen.Runs, chosen.Spread = best.Runs, best.Spread
		}
		if c.withCurves {
			curve = append(curve, result.Point{SizeBytes: sample.SizeBytes, Value: best.Median})
		}
	}
	if !s.metric.LowerIsBetter {
		slices.Reverse(curve)
	}
	chosen.Curve = curve
	return chosen
}
