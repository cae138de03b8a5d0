package report

import (
	"fmt"
	"slices"
	"strconv"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/units"
)

// chart is what a drawing shows, as text or as SVG. It has either series or bars.
type chart struct {
	kind, title  string
	subject      string // which runs, where the page does not say so above it
	unit, xTitle string
	x            scale
	logY         bool
	series       []series
	band         []bandPoint // the area between the slow threshold and the reference
	bandName     string
	bars         []bar
}

// scale is what the x axis of a chart shows.
type scale int

const (
	bySize  scale = iota // logarithmic
	byCount              // logarithmic
	byTime
	byOrder
)

// series is a line of a chart.
type series struct {
	name   string
	points []point
}

// point is a point of a series. Its tip is shown when the mouse is over it.
type point struct {
	x, y    float64
	tip     string
	slow    bool
	offLine bool // the series' line does not pass through it
}

// bandPoint is the reference and the slow threshold at one x.
type bandPoint struct{ x, slowLimit, reference float64 }

// bar is a bar of a chart. Its check, if any, gives it a reference.
type bar struct {
	name       string
	value      float64
	check      *result.Check
	slow       bool
	isBaseline bool // it is what the rest are compared with
}

// slowLimitOf returns the value at which a figure becomes slow, for a check's percentage and a reference.
func slowLimitOf(check result.Check, reference float64) float64 {
	if check.Metric.LowerIsBetter {
		return reference * 100 / check.SlowBelow
	}
	return reference * check.SlowBelow / 100
}

// checkFor returns the check that decides a figure, or nil.
func checkFor(run *result.Run, figure string) *result.Check {
	if run.Judgement == nil {
		return nil
	}
	for i := range run.Judgement.Checks {
		if check := &run.Judgement.Checks[i]; check.Figure == figure && check.Basis != result.OwnCurve {
			return check
		}
	}
	return nil
}

// chartsOf returns a run's charts, the main one first.
func chartsOf(run *result.Run) (charts []chart) {
	spec := registry.Of(run)
	for _, described := range spec.Charts(run) {
		c := chart{kind: described.Kind, title: described.Title, xTitle: described.XTitle, logY: described.LogY}
		switch {
		case described.Bars != nil:
			c.addBars(run, spec, described.Bars)
		case described.NamedBars != nil:
			c.addNamedBars(run, spec.Metric(described.Metric), described.NamedBars)
		case described.Axis == benchmark.Sizes:
			line := described.Lines[0]
			c.addSizes(run, &spec.Metric(line.Metric).Metric, line.Points)
		default:
			c.addLines(spec, &described)
		}
		charts = append(charts, c)
	}
	return charts
}

// addBars adds a bar for each of a run's samples, with its reference.
func (c *chart) addBars(run *result.Run, spec *benchmark.Spec, samples []benchmark.Sample) {
	for _, sample := range samples {
		metric, check := spec.Metric(sample.Metric), checkFor(run, sample.Metric)
		c.unit = metric.Unit
		c.bars = append(c.bars, bar{
			name: metric.Label, value: sample.Value, check: check, slow: check != nil && check.IsSlow(),
		})
	}
}

// addNamedBars adds several values of one metric, each with the run's reference.
func (c *chart) addNamedBars(run *result.Run, metric *benchmark.Metric, bars []benchmark.NamedBar) {
	c.unit = metric.Unit
	for _, named := range bars {
		b := bar{name: named.Name, value: named.Value, slow: named.Slow}
		if check := checkFor(run, metric.Name); check != nil {
			b.check = new(judge.Recheck(*check, named.Value))
			b.slow = b.slow || b.check.IsSlow()
		}
		c.bars = append(c.bars, b)
	}
}

// addSizes adds a metric's values by size, with its reference. A single size makes a bar.
func (c *chart) addSizes(run *result.Run, metric *result.Metric, values []benchmark.Point) {
	c.unit = metric.Unit
	line := series{name: "measured"}
	check := checkFor(run, metric.Name)
	for _, value := range values {
		size := int64(value.X)
		isSlowHere := func(c result.Check) bool { return c.IsSlow() && c.Figure == metric.Name && c.SizeBytes == size }
		line.points = append(line.points, point{
			x: value.X, y: value.Value, tip: units.Size(size) + ": " + resulttext.Amount(metric, value.Value),
			slow: run.Judgement != nil && slices.ContainsFunc(run.Judgement.Checks, isSlowHere),
		})
	}
	if only := line.points[0]; len(values) == 1 {
		c.bars = []bar{{name: units.Size(int64(only.x)), value: only.y, check: check, slow: only.slow}}
		return
	}
	c.series = []series{line}
	if check != nil {
		c.addBand(*check)
	}
}

// addLines adds lines over another axis than the size.
func (c *chart) addLines(spec *benchmark.Spec, described *benchmark.Chart) {
	c.x = map[benchmark.Axis]scale{benchmark.Counts: byCount, benchmark.Order: byOrder}[described.Axis]
	for _, values := range described.Lines {
		metric := &spec.Metric(values.Metric).Metric
		line := series{name: metric.Label}
		for _, value := range values.Points {
			tip := fmt.Sprintf(described.XFormat, value.X) + ": " + resulttext.Measured(metric, 0, value.Value)
			line.points = append(line.points, point{x: value.X, y: value.Value, tip: tip})
		}
		c.unit = metric.Unit
		c.series = append(c.series, line)
	}
}

// addBand adds a check's reference and slow threshold.
func (c *chart) addBand(check result.Check) {
	c.bandName = fmt.Sprintf("%g%% to 100%% of %s", check.SlowBelow, check.Name)
	if check.SlowBelow == 100 {
		c.bandName = check.Name
	}
	for _, at := range check.Curve {
		c.band = append(c.band, bandPoint{float64(at.SizeBytes), slowLimitOf(check, at.Value), at.Value})
		for i, p := range c.series[0].points {
			if p.x == float64(at.SizeBytes) {
				c.series[0].points[i].tip += "; reference " + resulttext.Number(at.Value)
			}
		}
	}
}

// shortSize formats a size for an axis: 8, 64K, 8G.
func shortSize(bytes float64) string {
	unit := ""
	for _, larger := range []string{"K", "M", "G"} {
		if bytes >= 1024 {
			bytes, unit = bytes/1024, larger
		}
	}
	return strconv.FormatFloat(bytes, 'g', 4, 64) + unit
}

func (c *chart) heading() string {
	return c.title + ", " + c.unit
}
