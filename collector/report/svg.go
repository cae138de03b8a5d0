package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/resulttext"
)

// The drawing's size and the edges of its plot, in its own units.
const (
	svgWidth, svgHeight               = 520, 270
	plotLeft, plotRight               = 54, 504
	plotTop, plotBottom               = 14, 228
	barLeft, barRight, barPitch, barY = 170, 440, 34, 12
	barNameWidth                      = 28 // in characters
)

// drawing is a chart with everything in its place, for the page's template.
type drawing struct {
	Kind, Title, Subject, XTitle string
	Height                       int
	XTicks, YTicks               []tick
	Lines                        []line
	Band, Reference              string // paths
	BandName                     string
	Bars                         []placedBar
	HasSlow, HasReference        bool
	HasOffLine                   bool
}

// tick is a label on an axis.
type tick struct {
	At    float64
	Label string
}

// line is a series with its SVG path.
type line struct {
	Name, Path, Symbol string
	Points             []placedPoint
}

// placedPoint is a point in the coordinates of the drawing.
type placedPoint struct {
	X, Y float64
	Tip  string
	Slow bool
}

// placedBar is a bar in the coordinates of the drawing.
type placedBar struct {
	Name, Label, Tip             string
	Y, End, SlowLimit, Reference float64 // the last two are 0 without a reference
	Slow, Other                  bool
}

// symbols tell lines apart where there is no colour.
var symbols = [maxSeries]string{
	"M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "M-3-3h6v6h-6z", "M0-4l4 7h-8z", "M0-4l4 4-4 4-4-4z",
	"M0 4l4-7h-8z", "M-1.2-4h2.4v2.8h2.8v2.4h-2.8v2.8h-2.4v-2.8h-2.8v-2.4h2.8z", "M4 0l-7 4v-8z", "M-4 0l7 4v-8z",
}

// axis maps the values from low to high onto the coordinates between from and to.
type axis struct {
	low, high, from, to float64
	log                 bool
}

func (a axis) place(value float64) float64 {
	share := (value - a.low) / (a.high - a.low)
	if a.log {
		share = math.Log(max(value, a.low)/a.low) / math.Log(a.high/a.low)
	}
	return math.Round(10*(a.from+share*(a.to-a.from))) / 10
}

// roundStep returns 1, 2 or 5 times a power of ten, so that a span has at most five steps.
func roundStep(span float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span/5)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= span/5 {
			return factor * power
		}
	}
	return 10 * power
}

// valueLabel formats a value for an axis: 480, 12k, 1.5M.
func valueLabel(value float64) string {
	switch {
	case value >= 1e6:
		return fmt.Sprintf("%.4gM", value/1e6)
	case value >= 1e4:
		return fmt.Sprintf("%.4gk", value/1e3)
	}
	return fmt.Sprintf("%.4g", value)
}

// yAxis returns a vertical axis that covers the values and ends at round numbers.
func yAxis(values []float64, log bool) (a axis, ticks []tick) {
	values = slices.DeleteFunc(values, func(value float64) bool { return value <= 0 })
	if len(values) == 0 {
		values = []float64{1}
	}
	a = axis{from: plotBottom, to: plotTop, log: log}
	var tickValues []float64
	if top := slices.Max(values); log {
		first, last := math.Floor(math.Log10(slices.Min(values))), math.Floor(math.Log10(top))+1
		for power := first; power <= last; power++ {
			tickValues = append(tickValues, math.Pow(10, power))
		}
	} else {
		step := roundStep(top * 1.02)
		for n := 0.0; n < 2 || (n-1)*step < top*1.02; n++ {
			tickValues = append(tickValues, n*step)
		}
	}
	a.low, a.high = tickValues[0], tickValues[len(tickValues)-1]
	for i, value := range tickValues {
		if i%(1+len(tickValues)/10) == 0 {
			ticks = append(ticks, tick{a.place(value), valueLabel(value)})
		}
	}
	return a, ticks
}

// xAxis returns a horizontal axis that covers the values, with as many labels as fit.
func xAxis(values []float64, kind scale) (a axis, ticks []tick) {
	slices.Sort(values)
	values = slices.Compact(values)
	a = axis{low: values[0], high: values[len(values)-1], from: plotLeft + 12, to: plotRight - 12}
	a.log = kind == bySize || kind == byCount
	if a.high == a.low {
		a.high = 2*a.low + 1
	}
	label, room := valueLabel, 44.0
	switch kind {
	case bySize:
		label = shortSize
	case byOrder:
		values = nil
		step := math.Ceil(roundStep((a.high - a.low) / 2))
		for value := math.Ceil(a.low/step) * step; value <= a.high; value += step {
			values = append(values, value)
		}
		room = 20
	case byTime:
		format := "2006-01-02"
		if a.high-a.low < 5*24*3600 {
			format = "Jan 2 15:04"
		}
		label = func(seconds float64) string { return time.Unix(int64(seconds), 0).Format(format) }
		a.from, a.to = plotLeft+20, plotRight-20
		values = nil
		for i := range 5 {
			values = append(values, a.low+(a.high-a.low)*float64(i)/4)
		}
	}
	// Start from the right, so that the largest size always has a label.
	for _, value := range slices.Backward(values) {
		if at := a.place(value); ticks == nil || ticks[len(ticks)-1].At-at >= room {
			ticks = append(ticks, tick{at, label(value)})
		}
	}
	return a, ticks
}

// draw lays charts out for SVG.
func draw(charts []chart) (drawings []drawing) {
	for _, c := range charts {
		d := drawing{
			Kind: c.kind, Title: strings.ReplaceAll(c.heading(), ", us", ", µs"), Subject: c.subject, XTitle: c.xTitle,
			Height: svgHeight, BandName: c.bandName,
		}
		if c.x == bySize || c.x == byCount {
			d.XTitle += ", log scale"
		}
		if c.bars != nil {
			d.placeBars(c)
		} else {
			d.placeLines(c)
		}
		drawings = append(drawings, d)
	}
	return drawings
}

func (d *drawing) placeLines(c chart) {
	var xs, ys []float64
	for _, s := range c.series {
		for _, at := range s.points {
			xs, ys = append(xs, at.x), append(ys, at.y)
		}
	}
	for _, at := range c.band {
		ys = append(ys, at.slowLimit, at.reference)
	}
	var x, y axis
	x, d.XTicks = xAxis(xs, c.x)
	y, d.YTicks = yAxis(ys, c.logY)
	for i, s := range c.series {
		l := line{Name: s.name, Symbol: symbols[i]}
		var path []string
		for _, at := range s.points {
			placed := placedPoint{x.place(at.x), y.place(at.y), at.tip, at.slow}
			l.Points = append(l.Points, placed)
			if !at.offLine {
				path = append(path, fmt.Sprint(placed.X, placed.Y))
			}
			d.HasSlow = d.HasSlow || at.slow
			d.HasOffLine = d.HasOffLine || at.offLine
		}
		l.Path = labelled("M", strings.Join(path, "L"))
		d.Lines = append(d.Lines, l)
	}
	if c.band == nil {
		return
	}
	// The band reaches a little past its ends, so that a reference at one size shows too.
	var upper, lower []string
	add := func(place float64, at bandPoint) {
		upper = append(upper, fmt.Sprint(place, y.place(at.reference)))
		lower = slices.Insert(lower, 0, fmt.Sprint(place, y.place(at.slowLimit)))
	}
	first, last := c.band[0], c.band[len(c.band)-1]
	add(x.place(first.x)-12, first)
	for _, at := range c.band {
		add(x.place(at.x), at)
	}
	add(x.place(last.x)+12, last)
	d.Reference = "M" + strings.Join(upper, "L")
	d.Band = d.Reference + "L" + strings.Join(lower, "L") + "z"
}

func (d *drawing) placeBars(c chart) {
	x := axis{high: 0.01, from: barLeft, to: barRight}
	for _, b := range c.bars {
		x.high = max(x.high, b.value)
		if b.check != nil {
			x.high = max(x.high, b.check.Reference, slowLimitOf(*b.check, b.check.Reference))
		}
	}
	for i, b := range c.bars {
		placed := placedBar{
			Name: shortenMiddle(b.name, barNameWidth), Label: resulttext.Number(b.value), Y: float64(barY + i*barPitch),
			End: x.place(b.value), Slow: b.slow, Other: b.isBaseline,
		}
		placed.Tip = b.name + ": " + resulttext.Number(b.value) + " " + c.unit
		if b.check != nil && b.check.Value == b.value {
			placed.Reference = x.place(b.check.Reference)
			placed.SlowLimit = x.place(slowLimitOf(*b.check, b.check.Reference))
			placed.Tip += ", " + resulttext.Share(*b.check) + " (" + describeLimits(*b.check) + ")"
			d.HasReference = true
		}
		d.Bars = append(d.Bars, placed)
	}
	d.Height = barY + len(c.bars)*barPitch
}
