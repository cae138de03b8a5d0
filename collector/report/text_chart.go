package report

import (
	"math"
	"slices"
	"strings"
)

const (
	plotHeight, plotWidth = 8, 84
	barWidth              = 40
	blocks                = " ▁▂▃▄▅▆▇█"
)

// chart draws a chart's bars, or else its first series as columns, with the slow threshold as a dashed line.
func (out *textWriter) chart(c chart) {
	if c.bars != nil {
		if len(c.bars) > 1 {
			out.bars(c)
			out.line("")
		}
		return
	}
	points := c.series[0].points
	points = points[max(0, len(points)-plotWidth):]
	top, bottom := 0.0, math.Inf(1)
	for _, at := range points {
		top, bottom = max(top, at.y), min(bottom, max(at.y, 0.01))
	}
	for _, at := range c.band {
		top = max(top, at.slowLimit)
	}
	y := axis{high: top, to: plotHeight}
	if c.logY {
		y.log = true
		y.low = math.Pow(10, math.Ceil(math.Log10(bottom))-1)
	}
	each := min(plotWidth/len(points), 6) // the columns that a point takes
	levels := []rune(blocks)
	out.line("")
	legend := ""
	for row := plotHeight - 1; row >= 0; row-- {
		var cells strings.Builder
		for _, at := range points {
			eighths := int(math.Round(8 * (y.place(at.y) - float64(row))))
			cell := levels[min(max(eighths, 0), 8)]
			i := slices.IndexFunc(c.band, func(b bandPoint) bool { return b.x == at.x })
			if cell == ' ' && i >= 0 && int(math.Ceil(y.place(c.band[i].slowLimit)))-1 == row {
				cell = '╌'
				legend = "   ╌╌ slow threshold"
			}
			cells.WriteString(strings.Repeat(string(cell), each))
		}
		label := ""
		switch row {
		case plotHeight - 1:
			label = valueLabel(top)
		case 0:
			label = valueLabel(y.low)
		}
		out.line("%9s │%s", label, cells.String())
	}
	// A label takes six columns. Labels are counted from the right, so that the largest size always has one.
	labels, every := "", (6+each-1)/each
	for i, at := range points {
		if (len(points)-1-i)%every == 0 {
			labels += strings.Repeat(" ", max(i*each-len(labels), 0)) + shortSize(at.x) + " "
		}
	}
	out.line("%9s  %s", "", labels)
	out.line("%9s  %s by size, in %s%s%s", "", c.title, c.unit, onlyIf(c.logY, " on a log scale"), legend)
	out.line("")
}

// bars draws a chart's bars, after an empty line.
func (out *textWriter) bars(c chart) {
	top, nameWidth := 0.0, 0
	for _, b := range c.bars {
		top = max(top, b.value)
		nameWidth = min(max(nameWidth, width(b.name)), 40)
	}
	out.line("")
	out.paragraph("", joinNonEmpty(": ", c.subject, c.heading()))
	for _, b := range c.bars {
		name := shortenMiddle(b.name, nameWidth)
		name += strings.Repeat(" ", nameWidth-width(name))
		length := 0
		if top > 0 {
			length = int(math.Round(barWidth * b.value / top))
		}
		out.line("  %s │%s %.2f%s", name, strings.Repeat("█", length), b.value, onlyIf(b.slow, " slow"))
	}
}
