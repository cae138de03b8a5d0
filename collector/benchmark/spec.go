// Package benchmark describes a benchmark to the rest of fabricbench: how its output is read, what it measures, what
// is expected of it, and how it is shown. The judge, compare and the reports know a tool only through its Spec.
// Each tool's Spec is in a package below this one, and the package registry lists them.
package benchmark

import (
	"slices"
	"strings"

	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
	"fabricbench/collector/units"
)

// Subject is what a benchmark measures, which decides what must be known of a run before it is like another.
type Subject int

// The subjects.
const (
	Anything Subject = iota // a run of one rank counts, and nothing follows from the GPU's model
	GPULinks                // between the GPUs of one node or of several
	NICPair                 // one NIC at each of two ends, whatever the GPUs
	EachGPU                 // by itself or with each other one, so that a run has GPU results and no fabric
)

// Spec is the description of one family of programs. New fills in the functions that it leaves out.
type Spec struct {
	Tools   []string // the values of Run.Tool
	Subject Subject
	// UsesRackNVLink is set if the traffic between nodes takes NVLink where that joins them.
	UsesRackNVLink bool
	Format         parse.Format
	Metrics        []Metric
	Tests          []Test
	// TestPrefix, if set, makes any name that starts with it a test with all the Metrics.
	TestPrefix string
	// TestNoun, such as "collective", is set if a log may leave its test unnamed, so that the user has to name it.
	TestNoun string

	Judging
	Display
}

// Judging is the part of a Spec that the judge and compare use.
type Judging struct {
	// Describe adds to the conditions what only this tool's output says.
	Describe func(*result.Job, *result.Run, *Conditions)
	// Samples returns the figures that a run is judged by: those of each metric together, by rising size. The first
	// metric is the run's main one.
	Samples func(*result.Run) []Sample
	// Compared returns the figures that compare sets side by side. By default they are the Samples.
	Compared func(*result.Job, *result.Run) []Compared
	// MayBeSameTest reports whether two runs, of which one has no test's name, may be of the same test.
	MayBeSameTest func(a, b result.Shape) bool

	// Published lists the figures of healthy clusters. The first that applies to a run counts.
	Published func() []Reference
	// Ceilings returns what the hardware allows, the strictest first. They count where nothing is published.
	Ceilings func(*Conditions) []*Reference
	// Curve is nil unless the bandwidth should rise with the size, so that a dip is a fault.
	Curve *Curve
	// PeersAgree is needed for EachGPU. It reports whether healthy GPUs of one model give the same figure in a
	// result's test, wherever they sit. If not, a GPU must be much further behind the others to be slow.
	PeersAgree func(*result.GPUResult) bool
	// SkippedDataCheck is nil unless the program can check its results. It reports whether a run did not.
	SkippedDataCheck func(*result.Run) bool

	// Exercised says which hardware a run's figures speak of.
	Exercised func(*Conditions) string
	// WhyUnjudged may say why a run has no samples, or no reference. For "" the judge has a general reason.
	WhyUnjudged func(c *Conditions, hasSamples bool) string
}

// Metric is a figure that a benchmark measures, and the sizes at which it counts.
type Metric struct {
	result.Metric
	// JudgedFrom is the size below which the figure says nothing of the hardware.
	JudgedFrom int64
	// LevelFrom, if set, is the size from which all sizes are checked against a reference, and not only the main one.
	LevelFrom int64
	// ThresholdFrom is the least size that a threshold may name, or 0 if it may name none.
	ThresholdFrom int64
	// ThresholdUpTo, if set, is the largest such size. Only a threshold then judges the figure, at the size that it
	// names: the figure has no history and no baseline, and does not stand in for the run's main one.
	ThresholdUpTo int64
	// SlowAdvice, if set, replaces the Spec's for a run that this figure makes slow.
	SlowAdvice string
	// NoisyBelow is the size below which the figure varies much from run to run.
	NoisyBelow int64
	// PlausiblePercent, if set, is the share of a published figure or a ceiling above which that cannot be this run's.
	PlausiblePercent float64
}

// IsThresholdOnly reports whether only a threshold judges the figure.
func (m *Metric) IsThresholdOnly() bool { return m.ThresholdUpTo > 0 }

// Test is one of a tool's programs or modes. Its name is a run's Benchmark.
type Test struct {
	Name    string
	Metrics []string // those that a threshold can name
	// Family is shared by the tests of different tools that do the same work, and so can be compared.
	Family string
	Timing string // what a test of a family times, such as "whole calls"
	// RowsGrow is set if later lines add to a row, so that none is final before the job ends.
	RowsGrow bool
}

// Sample is a metric's value at a size, which is 0 for a metric that has none.
type Sample struct {
	Metric    string  `json:"metric"`
	SizeBytes int64   `json:"size_bytes,omitempty"`
	Value     float64 `json:"value"`
}

// Compared is a figure that two runs are compared by.
type Compared struct {
	Sample
	Tokens int     // in the batch, of an expert-parallel test
	TimeUS float64 // of a collective, whose bandwidth may be printed with too few digits
}

// New returns a Spec that has every function but those that are documented as optional.
func New(s Spec) *Spec {
	if s.Compared == nil {
		s.Compared = func(_ *result.Job, run *result.Run) []Compared { return AsCompared(s.Samples(run)) }
	}
	if s.Table == nil {
		s.Table = func(run *result.Run, from int) Table { return recordTable(run, from, s.Columns(run)) }
	}
	if s.MayBeSameTest == nil {
		s.MayBeSameTest = func(_, _ result.Shape) bool { return true }
	}
	if s.Published == nil {
		s.Published = func() []Reference { return nil }
	}
	if s.Ceilings == nil {
		s.Ceilings = func(*Conditions) []*Reference { return nil }
	}
	if s.Exercised == nil {
		s.Exercised = func(c *Conditions) (text string) {
			if s.Subject == GPULinks {
				text, _ = c.ExercisedLinks()
			}
			return text
		}
	}
	if s.WhyUnjudged == nil {
		s.WhyUnjudged = func(*Conditions, bool) string { return "" }
	}
	return &s
}

// AsCompared returns samples as figures to compare.
func AsCompared(samples []Sample) (all []Compared) {
	for _, sample := range samples {
		all = append(all, Compared{Sample: sample})
	}
	return all
}

// Metric returns the metric of a name. One that the Spec lacks, as in a damaged database, has only that name.
func (s *Spec) Metric(name string) *Metric {
	for i := range s.Metrics {
		if s.Metrics[i].Name == name {
			return &s.Metrics[i]
		}
	}
	return &Metric{Metric: result.Metric{Name: name, Label: name}}
}

// Test returns the test of a name, and reports whether the Spec has it.
func (s *Spec) Test(name string) (Test, bool) {
	if i := slices.IndexFunc(s.Tests, func(test Test) bool { return test.Name == name }); i >= 0 {
		return s.Tests[i], true
	}
	if s.TestPrefix == "" || !strings.HasPrefix(name, s.TestPrefix) {
		return Test{}, false
	}
	test := Test{Name: name}
	for _, metric := range s.Metrics {
		test.Metrics = append(test.Metrics, metric.Name)
	}
	return test, true
}

// SamplesOf returns those of some keys that a run's Metrics have, for a tool without sizes. A time of 0 is no
// measurement.
func SamplesOf(run *result.Run, names []string) (samples []Sample) {
	for _, name := range names {
		if value, ok := run.Metrics[name]; ok && (value > 0 || units.Of(name).Quantity != units.Time) {
			samples = append(samples, Sample{Metric: name, Value: value})
		}
	}
	return samples
}

// MainSample returns the one of a metric's samples that stands for them all: a rate's at the largest size, and a
// time's at the smallest. There must be one.
func MainSample(metric *result.Metric, samples []Sample) Sample {
	if metric.LowerIsBetter {
		return samples[0]
	}
	return samples[len(samples)-1]
}
