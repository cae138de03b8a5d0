package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/stats"
	"fabricbench/collector/textutil"
	"fabricbench/collector/units"
)

const (
	maxTrends      = 12  // charts of each kind
	maxTrendPoints = 400 // the newest
	maxSlowMarks   = 8   // the newest slow runs of each node count in a scaling chart
)

// trendKey is what runs must have in common for their figures to be points of one line.
type trendKey struct {
	result.Shape
	cluster   string
	metric    result.Metric
	size      int64
	simulated bool
}

// judgedRun is a judged run and its job.
type judgedRun struct {
	job *result.Job
	*result.Judgement
}

// groupRuns groups the runs of the jobs in which nothing failed. The keys are newest first, and each group is oldest
// first. generalise may clear some fields of a key, to join groups.
func groupRuns(jobs []result.Job, generalise func(*trendKey)) (keys []trendKey, groups map[trendKey][]judgedRun) {
	groups = map[trendKey][]judgedRun{}
	for _, i := range slices.Backward(byDate(jobs)) {
		job := &jobs[i]
		for _, run := range job.Runs {
			j := run.Judgement
			hasFigure := j != nil && j.Figure != "" && job.Verdict.Sound()
			if !hasFigure || j.Shape.Benchmark == "" || j.Shape.Ranks+j.Shape.Nodes == 0 {
				continue
			}
			key := trendKey{j.Shape, job.Cluster, *j.Metric, j.SizeBytes, job.Simulated}
			generalise(&key)
			if groups[key] == nil {
				keys = append(keys, key)
			}
			groups[key] = append(groups[key], judgedRun{job, j})
		}
	}
	for _, group := range groups {
		slices.Reverse(group)
	}
	return keys, groups
}

// chart returns an empty chart with the key's titles.
func (k trendKey) chart(kind string) chart {
	title, subject := kind+" of "+k.metric.Label, judge.Describe(k.Shape)
	if k.size > 0 && k.metric.Wording != result.Alone {
		title += " at " + units.Size(k.size)
	}
	if k.cluster != "" {
		subject += ", cluster " + k.cluster
	}
	return chart{kind: kind, title: title, subject: subject + simulatedNote(k.simulated), unit: k.metric.Unit}
}

// historyCharts draws each shape of the jobs over time, with the runs of that shape among the others.
func historyCharts(jobs, others []result.Job) (charts []chart) {
	keys, _ := groupRuns(jobs, func(*trendKey) {})
	_, groups := groupRuns(slices.Concat(others, jobs), func(*trendKey) {})
	for _, key := range keys {
		runs := groups[key][max(0, len(groups[key])-maxTrendPoints):]
		if len(runs) < 2 || len(charts) == maxTrends {
			continue
		}
		c, line := key.chart("history"), series{name: "measured"}
		// Logs that were copied have all the same date.
		c.x, c.xTitle = byTime, "date"
		if runs[len(runs)-1].job.Date().Sub(runs[0].job.Date()) < time.Hour {
			c.x, c.xTitle = byOrder, "run"
		}
		for i, run := range runs {
			at := point{x: float64(i + 1), y: run.Value, slow: run.Verdict == result.Slow}
			if c.x == byTime {
				at.x = float64(run.job.Date().Unix())
			}
			at.tip = fmt.Sprintf("%s, %s: %s, %s", title(*run.job), run.job.Date().Local().Format(minutesLayout),
				resulttext.Amount(&key.metric, run.Value), run.Verdict)
			line.points = append(line.points, at)
		}
		c.series = []series{line}
		last := runs[len(runs)-1]
		checks := slices.DeleteFunc(slices.Clone(last.Checks), func(c result.Check) bool {
			return c.Figure != key.metric.Name || c.SizeBytes != key.size || c.Basis == result.OwnCurve
		})
		// Prefer any other reference to the history, which changes from run to run.
		slices.SortStableFunc(checks, func(a, b result.Check) int { return a.Runs - b.Runs })
		if len(checks) > 0 {
			checks[0].Curve = nil
			c.addBand(checks[0])
			for _, at := range []point{line.points[0], line.points[len(runs)-1]} {
				c.band = append(c.band,
					bandPoint{at.x, slowLimitOf(checks[0], checks[0].Reference), checks[0].Reference})
			}
		}
		charts = append(charts, c)
	}
	return charts
}

// scalingCharts draws what each node count reaches, with a line for each algorithm and for TCP.
func scalingCharts(jobs []result.Job) (charts []chart) {
	keys, groups := groupRuns(jobs, func(k *trendKey) {
		k.Ranks /= max(k.Nodes, 1) // from here on, those of one node
		k.Nodes = 0
		k.Fabric, k.Algorithm = "", ""
	})
	for _, key := range keys {
		lines := map[string]map[int][]judgedRun{}
		for _, run := range groups[key] {
			name := cmp.Or(run.Shape.Algorithm, "default")
			if judge.AsRun(run.Judgement).Fabric == "tcp" {
				name += " over TCP"
			}
			if lines[name] == nil {
				lines[name] = map[int][]judgedRun{}
			}
			if run.Shape.Nodes > 0 {
				lines[name][run.Shape.Nodes] = append(lines[name][run.Shape.Nodes], run)
			}
		}
		perNode := key.Ranks
		key.Ranks = 0
		c := key.chart("scaling")
		c.x, c.xTitle = byCount, "nodes"
		if perNode > 0 {
			c.xTitle += fmt.Sprintf(" of %d %s", perNode, cmp.Or(key.GPU, "GPUs"))
		}
		for _, name := range slices.Sorted(maps.Keys(lines)) {
			line := series{name: name}
			for _, nodes := range slices.Sorted(maps.Keys(lines[name])) {
				line.points = append(line.points, scalingPoints(name, nodes, lines[name][nodes])...)
			}
			if len(lines[name]) > 1 && len(c.series) < maxSeries {
				c.series = append(c.series, line)
			}
		}
		if c.series != nil && len(charts) < maxTrends {
			charts = append(charts, c)
		}
	}
	return charts
}

// scalingPoints returns the points of one node count in the line of a name. The line takes the median of the runs
// that are not slow. A slow run shows a fault and not how the cluster scales, so it is marked off the line.
func scalingPoints(name string, nodes int, runs []judgedRun) (points []point) {
	describe := func(run judgedRun) string {
		return fmt.Sprintf("%s, %s: %s", name, textutil.Plural(nodes, "node"), resulttext.Amount(run.Metric, run.Value))
	}
	var good []judgedRun
	for _, run := range runs {
		if !run.isSlow() {
			good = append(good, run)
			continue
		}
		tip := fmt.Sprintf("%s in %s, which is slow", describe(run), title(*run.job))
		points = append(points, point{x: float64(nodes), y: run.Value, tip: tip, slow: true, offLine: true})
	}
	points = points[max(0, len(points)-maxSlowMarks):]
	if good == nil {
		return points
	}
	middle := stats.Middle(good, func(a, b judgedRun) int { return cmp.Compare(a.Value, b.Value) })
	tip := describe(middle) + ", the median of " + textutil.Plural(len(good), "run")
	return append(points, point{x: float64(nodes), y: middle.Value, tip: tip})
}

// isSlow reports whether the run is slow, or has no reference and is part of a slow job. A sweep is slow for its bad
// nodes, which its runs leave out.
func (r judgedRun) isSlow() bool {
	if r.Verdict == result.Unjudged && r.job.Sweep == nil {
		return r.job.Verdict == result.Slow
	}
	return r.Verdict == result.Slow
}
