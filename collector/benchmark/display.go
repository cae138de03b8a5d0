package benchmark

import (
	"slices"

	"fabricbench/collector/result"
	"fabricbench/collector/units"
)

// Display is the part of a Spec that reports use. It holds nothing that belongs to one output format.
type Display struct {
	// Title is set if a test's name alone would not say which tool ran.
	Title string
	// UsualSetup is the Setup that reports leave out, because it is the default.
	UsualSetup string
	// Options are those of a run's options that its heading shows.
	Options []Option
	// Columns returns those in which a run's Records are shown.
	Columns func(*result.Run) []Column
	// Table returns a run's rows as text, from an index on. By default they are its Records in the Columns.
	Table func(run *result.Run, from int) Table
	// Totals returns the figures of a whole run. The first is the one for a summary.
	Totals func(*result.Run) []Total
	// Charts returns a run's charts, the main one first.
	Charts func(*result.Run) []Chart
	// Measurements visits a run's rows for CSV. The visitor must not keep one.
	Measurements func(run *result.Run, visit func(*Measurement))
	// SlowAdvice says what to do about a run that is slower than a threshold, a published figure or a ceiling.
	SlowAdvice func(result.Shape) string
}

// Option is a key of Run.Options, and a format with one %s for its value.
type Option struct{ Name, Format string }

// SizeColumn is the key of a Record's message size.
const SizeColumn = "size_bytes"

// Column is a key of Record.Values in a table.
type Column struct {
	Name, Title, Unit string
	Decimals          int
}

// ColumnsPresent returns a Columns function that keeps those of a list that some record has.
func ColumnsPresent(all ...Column) func(*result.Run) []Column {
	return func(run *result.Run) (columns []Column) {
		for _, column := range all {
			has := func(record result.Record) bool {
				_, ok := record.Values[column.Name]
				return ok
			}
			if slices.ContainsFunc(run.Records, has) {
				columns = append(columns, column)
			}
		}
		return columns
	}
}

// Total is a figure of a whole run, as in "peak busbw 467.28 GB/s at 8 GiB".
type Total struct {
	Label    string
	Value    float64
	Decimals int
	Unit     string
	Note     string // what follows the unit
}

// TotalOf returns the total for a key of Run.Metrics, or none if the run lacks it.
func TotalOf(run *result.Run, name, label string, decimals int, note string) []Total {
	value, ok := run.Metrics[name]
	if !ok {
		return nil
	}
	return []Total{{Label: label, Value: value, Decimals: decimals, Unit: units.Of(name).Symbol, Note: note}}
}

// Axis is what a chart's lines run over.
type Axis int

// The axes.
const (
	Sizes  Axis = iota // of messages. Such a chart has one line, and shows its reference
	Counts             // on a logarithmic scale
	Order              // such as ranks
)

// Chart has either bars or lines, all of one unit.
type Chart struct {
	Kind  string // a word for the page's style sheet and its tests
	Title string
	Bars  []Sample
	// NamedBars are several values of one Metric.
	NamedBars []NamedBar
	Metric    string

	Lines   []Line
	Axis    Axis
	XTitle  string
	XFormat string // names a point on an axis other than Sizes, as "rank %g" does
	LogY    bool
}

// NamedBar is a bar that stands for a GPU, or for anything else that has a name.
type NamedBar struct {
	Name  string
	Value float64
	Slow  bool
}

// Line is a metric's values along a chart's axis.
type Line struct {
	Metric string
	Points []Point
}

// Point is a point of a Line.
type Point struct{ X, Value float64 }

// SizeChart returns the chart of a metric by size, or none if it has no value above 0.
func SizeChart(metric *Metric, points []Point) []Chart {
	if !slices.ContainsFunc(points, func(p Point) bool { return p.Value > 0 }) {
		return nil
	}
	chart := Chart{Kind: "bandwidth", Title: metric.Label, XTitle: "message size", Lines: []Line{{metric.Name, points}}}
	if metric.LowerIsBetter {
		chart.Kind, chart.LogY = "latency", true
	}
	return []Chart{chart}
}

// Measurement is a row of CSV.
type Measurement struct {
	Phase, Type, Op, Source string
	Figures                 map[string]float64 // by the CSV's column
	Metric                  *result.Metric     // set if the figure is in the column "value"
}

// FigureColumns are the CSV's columns for Measurement.Figures, in their order. No two may differ only in case, which
// SQL and spreadsheets ignore.
var FigureColumns = []string{
	"line", SizeColumn, "experts", "tokens", "rank",
	"time_us", "algbw_GBps", "busbw_GBps", "bw_avg_Gbps", "bw_GBps", "rdma_GBps", "nvl_GBps", "wrong", "value",
}

// Take resets a measurement and fills it from a record. Each pair names one of the record's values and its column.
// Of two values for one column, the later counts.
func (m *Measurement) Take(record *result.Record, pairs ...[2]string) {
	if m.Figures == nil {
		m.Figures = map[string]float64{}
	}
	clear(m.Figures)
	m.Phase, m.Source = record.Phase, record.Source
	m.Figures["line"] = float64(record.Line)
	for _, pair := range pairs {
		if value, has := record.Values[pair[0]]; has {
			m.Figures[pair[1]] = value
		}
	}
}
