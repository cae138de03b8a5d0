package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
)

// Row is one figure on both sides: the geometric mean of each side's runs.
type Row struct {
	Figure    string  `json:"figure"`
	SizeBytes int64   `json:"size_bytes,omitempty"`
	Tokens    int     `json:"tokens,omitempty"`
	A         float64 `json:"a"`
	B         float64 `json:"b"`
	TimeA     float64 `json:"time_a_us,omitempty"` // of a collective
	TimeB     float64 `json:"time_b_us,omitempty"`
	// Change is in speed, so it is negative for less bandwidth and for more time.
	Change float64 `json:"change_percent"`
	// Noise is the fall that chance could explain. It is set where there are repeated runs.
	Noise   *float64 `json:"noise_percent,omitempty"`
	Outcome Outcome  `json:"outcome"`

	Metric *result.Metric `json:"-"` // that Figure names
	IsMain bool           `json:"-"` // the row that stands for its metric
}

// Outcome is what a change amounts to.
type Outcome string

// The outcomes.
const (
	Same      Outcome = "same"  // within the tolerance
	Noise     Outcome = "noise" // past it, but within what chance explains
	Slower    Outcome = "slower"
	Faster    Outcome = "faster"
	NotJudged Outcome = "unlike"
)

const (
	// unrepeatedNoise is the noise in percent that is assumed at a noisy size, where there are too few runs to measure
	// it.
	unrepeatedNoise = 25
	// maxNoise bounds the noise at a large size. Otherwise one very bad run would raise it enough to hide the loss.
	maxNoise = 15
)

// rowKey is what the two sides' figures of a row have in common.
type rowKey struct {
	metric string
	size   int64
	tokens int
}

// figuresOf returns the figures of a group's runs by their rows, and the rows in the order of their appearance.
func figuresOf(g *group) (figures map[rowKey][]benchmark.Compared, order []rowKey) {
	figures = map[rowKey][]benchmark.Compared{}
	for _, run := range g.runs {
		for _, figure := range run {
			key := rowKey{figure.Metric, figure.SizeBytes, figure.Tokens}
			if figure.Value <= 0 && g.spec.Metric(figure.Metric).LowerIsBetter {
				continue
			}
			if figures[key] == nil {
				order = append(order, key)
			}
			figures[key] = append(figures[key], figure)
		}
	}
	return figures, order
}

// measure fills in a pair's rows and warnings.
func (p *Pair) measure(first, second *group, tolerance float64) {
	a, _ := figuresOf(first)
	b, order := figuresOf(second)
	order = slices.DeleteFunc(order, func(key rowKey) bool { return a[key] == nil })
	slices.SortStableFunc(order, func(a, b rowKey) int {
		return cmp.Or(cmp.Compare(a.size, b.size), a.tokens-b.tokens)
	})
	// The main row of a time by size is its first, and that of any other metric its last.
	mainRows := map[string]rowKey{}
	for _, key := range order {
		metric := second.spec.Metric(key.metric)
		if _, seen := mainRows[key.metric]; !seen || !metric.BySize || !metric.LowerIsBetter {
			mainRows[key.metric] = key
		}
	}
	p.Rows, p.Warnings = []Row{}, []string{}
	for _, key := range order {
		metric, isMain := second.spec.Metric(key.metric), key == mainRows[key.metric]
		// The main row is what the run was for, so it gets no allowance.
		isNoisy := !isMain && (key.size < metric.NoisyBelow || key.tokens > 0)
		if row, ok := rowOf(&metric.Metric, a[key], b[key], isNoisy, tolerance); ok {
			row.IsMain = isMain
			if p.Unlike != "" {
				row.Outcome = NotJudged
			}
			p.Rows = append(p.Rows, row)
		}
	}

	warn := func(format string, args ...any) { p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...)) }
	if timingA, timingB := first.test().Timing, second.test().Timing; timingA != timingB {
		warn("%s times %s, and %s %s, so small differences mean little",
			p.A.Tool, timingA, p.B.Tool, timingB)
	} else {
		for side, all := range []int{len(a), len(b)} {
			if all > len(order) {
				warn("left out: %d of %c's %d figures, which %c lacks", all-len(order), "AB"[side], all, "BA"[side])
			}
		}
	}
	if p.A.Benchmark == "" || p.B.Benchmark == "" {
		warn("a log does not name its %s, so these may be different ones", cmp.Or(first.spec.TestNoun, "test"))
	}
	if p.A.Ranks == 0 || p.B.Ranks == 0 {
		warn("a log does not say how many ranks ran, so the rank counts may differ")
	}
	if p.Unlike == "" && p.RunsA+p.RunsB-2 < minFreedom {
		warn("too few runs to tell noise from change; run each side with --repeat 3 and a --label")
	}
}

// minFreedom is the degrees of freedom from which repeated runs say how large the noise is.
const minFreedom = 2

// mean is the mean of one side's runs of a row. Noise is in proportion, so the means are geometric, and the test is on
// logarithms.
type mean struct {
	value, time float64
	logSpeed    float64
	squares     float64 // of the runs' deviations from logSpeed
}

func meanOf(figures []benchmark.Compared, speed func(benchmark.Compared) float64) mean {
	s := mean{value: 1, time: 1}
	n := float64(len(figures))
	for _, figure := range figures {
		s.value *= math.Pow(figure.Value, 1/n)
		s.time *= math.Pow(figure.TimeUS, 1/n)
		s.logSpeed += math.Log(speed(figure)) / n
	}
	for _, figure := range figures {
		s.squares += math.Pow(math.Log(speed(figure))-s.logSpeed, 2)
	}
	return s
}

// speedFunction returns what gives a speed for each of some figures of one size.
func speedFunction(metric *result.Metric, figures []benchmark.Compared) func(benchmark.Compared) float64 {
	// A collective's time is preferred where its bandwidth has too few digits.
	byTime := slices.ContainsFunc(figures, func(f benchmark.Compared) bool { return f.Value < 10 }) &&
		!slices.ContainsFunc(figures, func(f benchmark.Compared) bool { return f.TimeUS <= 0 })
	return func(figure benchmark.Compared) float64 {
		switch {
		case byTime:
			return 1 / figure.TimeUS
		case metric.LowerIsBetter:
			return 1 / figure.Value
		}
		return cmp.Or(figure.Value, 0.005) // what is printed as 0.00
	}
}

// rowOf compares both sides' figures of one row. It reports false if they have no ratio.
func rowOf(metric *result.Metric, a, b []benchmark.Compared, isNoisy bool, tolerance float64) (Row, bool) {
	speed := speedFunction(metric, slices.Concat(a, b))
	first, second := meanOf(a, speed), meanOf(b, speed)
	row := Row{
		Figure: metric.Name, Metric: metric, SizeBytes: a[0].SizeBytes, Tokens: a[0].Tokens, Outcome: Same,
		A: judge.Round(first.value), TimeA: judge.Round(first.time),
		B: judge.Round(second.value), TimeB: judge.Round(second.time),
	}
	var noise float64
	shift, squares := second.logSpeed-first.logSpeed, first.squares+second.squares
	if math.IsNaN(shift) || math.IsInf(shift, 0) {
		return row, false
	}
	if freedom := len(a) + len(b) - 2; freedom >= minFreedom {
		variance := squares / float64(freedom)
		noise = studentT(freedom, isNoisy) * math.Sqrt(variance*(1/float64(len(a))+1/float64(len(b))))
		if !isNoisy {
			noise = min(noise, -math.Log(1-maxNoise/100.0))
		}
		row.Noise = new(math.Abs(percent(-noise)))
	} else if isNoisy {
		noise = -math.Log(1 - unrepeatedNoise/100.0)
	}
	row.Change = percent(shift)
	switch {
	case math.Abs(row.Change) <= tolerance:
	case math.Abs(shift) <= noise:
		row.Outcome = Noise
	case shift < 0:
		row.Outcome = Slower
	default:
		row.Outcome = Faster
	}
	return row, true
}

// percent turns the logarithm of a ratio into a change in percent.
func percent(logRatio float64) float64 {
	return cmp.Or(math.Round(10000*math.Expm1(logRatio))/100, 0) // never -0
}

// studentT returns the two-sided quantile of Student's t at 99%, or at 99.9% for the small sizes, which are
// many and noisy. Between two rows of its table it takes the larger quantile.
func studentT(freedom int, strict bool) float64 {
	quantiles := [][3]float64{
		{2, 9.925, 31.599}, {3, 5.841, 12.924}, {4, 4.604, 8.610}, {5, 4.032, 6.869}, {6, 3.707, 5.959},
		{8, 3.355, 5.041}, {10, 3.169, 4.587}, {14, 2.977, 4.140}, {20, 2.845, 3.850}, {40, 2.704, 3.551},
	}
	row := quantiles[0]
	for _, next := range quantiles {
		if next[0] <= float64(freedom) {
			row = next
		}
	}
	if strict {
		return row[2]
	}
	return row[1]
}
