package report

import (
	"fmt"
	"slices"
	"strconv"

	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

// chart is what a drawing shows, as text or as SVG. It has either series or bars.
type chart struct {
	kind, title  string
	subject      string // which runs, where the page does not say so above it
	unit, xTitle string
	x            scale
	logY         bool
	series       []series
	band         []bandPoint // from where a figure is slow to the reference
	bandName     string
	bars         []bar
}

type scale int

const (
	bySize  scale = iota // logarithmic
	byCount              // logarithmic
	byTime
	byOrder
)

type series struct {
	name   string
	points []point
}

type point struct {
	x, y float64
	tip  string
	slow bool
}

type bandPoint struct{ x, mark, reference float64 }

type bar struct {
	name  string
	value float64
	check *result.Check
	slow  bool
	other bool // it is what the rest are compared with
}

// markOf returns the figure from which on a check is slow.
func markOf(check result.Check, reference float64) float64 {
	if verdict.IsTime(check.Figure) {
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
func chartsOf(run *result.Run) []chart {
	switch {
	case run.Tool == result.PplxKernels:
		return slices.Concat(phaseBars(run), tokenChart(run))
	case run.Benchmark == "low_latency":
		return slices.Concat(phaseBars(run), rankChart(run))
	case run.Tool == result.UCCLEP:
		return phaseBars(run)
	}
	return curveCharts(run)
}

func curveCharts(run *result.Run) (charts []chart) {
	curve, rate, time := verdict.Curve(run), result.BusBW, "time_us"
	if run.Tool == result.Perftest {
		rate, time = result.PeakBW, result.TypicalLatency
	}
	for _, figure := range []string{rate, time} {
		c := chart{kind: "bandwidth", title: nameOf(figure), unit: unitOf(figure), xTitle: "message size"}
		if figure == time {
			c.kind, c.title, c.logY = "latency", "latency", true
		}
		line, check := series{name: "measured"}, checkFor(run, figure)
		for _, step := range curve {
			at := point{x: float64(step.SizeBytes), y: step.Bandwidth}
			if figure == time {
				at.y = step.TimeUS
			}
			at.tip = verdict.Size(step.SizeBytes) + ": " + amount(figure, at.y)
			at.slow = run.Judgement != nil && slices.ContainsFunc(run.Judgement.Checks, func(c result.Check) bool {
				return c.IsSlow() && c.Figure == figure && c.SizeBytes == step.SizeBytes
			})
			line.points = append(line.points, at)
		}
		if !slices.ContainsFunc(line.points, func(p point) bool { return p.y > 0 }) {
			continue
		}
		if len(curve) == 1 {
			c.bars = []bar{{name: verdict.Size(curve[0].SizeBytes), value: line.points[0].y, check: check, slow: line.points[0].slow}}
		} else {
			c.series = []series{line}
			if check != nil {
				c.addBand(*check)
			}
		}
		charts = append(charts, c)
	}
	return charts
}

func (c *chart) addBand(check result.Check) {
	c.bandName = fmt.Sprintf("%g%% to 100%% of %s", check.SlowBelow, check.Name)
	if check.SlowBelow == 100 {
		c.bandName = check.Name
	}
	for _, at := range check.Curve {
		c.band = append(c.band, bandPoint{float64(at.SizeBytes), markOf(check, at.Value), at.Value})
		for i, p := range c.series[0].points {
			if p.x == float64(at.SizeBytes) {
				c.series[0].points[i].tip += "; reference " + number(at.Value)
			}
		}
	}
}

func phaseBars(run *result.Run) []chart {
	c := chart{kind: "phases", title: "dispatch and combine"}
	for _, figure := range verdict.PointsOf(run) {
		check := checkFor(run, figure.Figure)
		c.unit, c.bars = unitOf(figure.Figure), append(c.bars, bar{name: nameOf(figure.Figure), value: figure.Value, check: check, slow: check != nil && check.IsSlow()})
	}
	if c.bars == nil {
		return nil
	}
	return []chart{c}
}

// phaseChart draws dispatch's and combine's times over a value of some records.
func phaseChart(c chart, records []result.Record, over, format string) []chart {
	for _, figure := range []string{result.DispatchTime, result.CombineTime} {
		line := series{name: nameOf(figure)}
		for _, record := range records {
			if x, y := record.Values[over], record.Values[figure]; y > 0 && (x > 0 || c.x == byOrder) {
				line.points = append(line.points, point{x: x, y: y, tip: fmt.Sprintf(format, x) + ": " + measured(figure, 0, y)})
			}
		}
		if len(line.points) > 1 {
			c.series = append(c.series, line)
		}
	}
	if c.series == nil {
		return nil
	}
	c.unit = "us"
	return []chart{c}
}

func tokenChart(run *result.Run) []chart {
	if len(run.Records) == 0 {
		return nil
	}
	largest := verdict.LastModel(run.Records)
	c := chart{kind: "tokens", title: fmt.Sprintf("time by batch size, %g experts", largest[0].Values["experts"]), xTitle: "tokens", x: byCount, logY: true}
	return phaseChart(c, largest, "tokens", "%g tokens")
}

func rankChart(run *result.Run) []chart {
	return phaseChart(chart{kind: "ranks", title: "time of each rank", xTitle: "rank", x: byOrder}, run.Records, "rank", "rank %g")
}

// shortSize fits an axis: 8, 64K, 8G.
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
