package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/internal/verdict"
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

// Below smallSize a time varies by unrepeatedNoise percent from run to run, for all that one run can tell.
const (
	smallSize, smallPerftestSize = 128 << 20, 64 << 10
	unrepeatedNoise              = 25
	// At a large size no more than this passes for noise, or else one very bad run would excuse itself.
	mostNoise = 15
)

type key struct {
	figure string
	size   int64
	tokens int
}

type measurement struct {
	key
	value, time float64
}

// speed prefers a collective's time where its bandwidth has too few digits.
func (m measurement) speed(byTime bool) float64 {
	switch {
	case byTime:
		return 1 / m.time
	case verdict.IsTime(m.figure):
		return 1 / m.value
	}
	return max(m.value, 0.005) // what is printed as 0.00
}

func measurementsOf(run *result.Run) (all []measurement) {
	decode := func(tokens int, values map[string]float64) {
		dispatch, combine := values[result.DispatchTime], values[result.CombineTime]
		all = append(all, measurement{key: key{result.DispatchTime, 0, tokens}, value: dispatch}, measurement{key: key{result.CombineTime, 0, tokens}, value: combine})
	}
	switch {
	case run.Tool == result.PplxKernels:
		for _, record := range verdict.LastModel(run.Records) {
			decode(int(record.Values["tokens"]), record.Values)
		}
	case run.Benchmark == "low_latency":
		tokens := 128
		for word := range strings.FieldsSeq(run.Judgement.Shape.Variant) {
			if count, named := strings.CutPrefix(word, "tokens="); named {
				tokens, _ = strconv.Atoi(count)
			}
		}
		decode(tokens, run.Metrics)
	case run.Tool == result.UCCLEP:
		for _, point := range verdict.PointsOf(run) {
			all = append(all, measurement{key: key{figure: point.Figure}, value: point.Value})
		}
	}
	for _, step := range verdict.Curve(run) {
		switch {
		case run.Tool != result.Perftest:
			all = append(all, measurement{key{result.BusBW, step.SizeBytes, 0}, step.Bandwidth, step.TimeUS})
		case step.TimeUS > 0:
			all = append(all, measurement{key: key{"latency_us", step.SizeBytes, 0}, value: step.TimeUS})
		default:
			all = append(all, measurement{key: key{"bw_avg_Gbps", step.SizeBytes, 0}, value: step.Bandwidth})
		}
	}
	return slices.DeleteFunc(all, func(m measurement) bool { return m.value <= 0 && verdict.IsTime(m.figure) })
}

func (p *Pair) measure(first, second []*result.Run, tolerance float64) {
	var order []key
	sides := [2]map[key][]measurement{{}, {}}
	for side, runs := range [2][]*result.Run{first, second} {
		for _, run := range runs {
			for _, m := range measurementsOf(run) {
				sides[side][m.key] = append(sides[side][m.key], m)
				if side == 1 && len(sides[1][m.key]) == 1 && sides[0][m.key] != nil {
					order = append(order, m.key)
				}
			}
		}
	}
	slices.SortStableFunc(order, func(a, b key) int { return int(a.size-b.size) + a.tokens - b.tokens })
	p.Rows, p.Warnings = []Row{}, []string{}
	for i, k := range order {
		small := int64(smallSize)
		if p.A.Tool == result.Perftest {
			small = smallPerftestSize
		}
		// perftest's latency is the median of a thousand, and what a run ends with is what it was for.
		isSmall := k.size > 0 && k.size < small && k.figure != "latency_us" && i < len(order)-1 || k.tokens > 0 && k.tokens < order[len(order)-1].tokens
		if row, ok := rowOf(sides[0][k], sides[1][k], isSmall, tolerance); ok {
			if p.Unlike != "" {
				row.Outcome = NotJudged
			}
			p.Rows = append(p.Rows, row)
		}
	}

	if p.A.Tool != p.B.Tool && isDecode(p.A) {
		p.Warnings = append(p.Warnings, "pplx-kernels times whole calls, and UCCL-EP its kernels alone, so small differences mean little")
	} else {
		names := [2]string{"A", "B"}
		for side := range sides {
			if all := len(sides[side]); all > len(order) {
				p.Warnings = append(p.Warnings, fmt.Sprintf("left out: %d of %s's %d figures, which %s lacks", all-len(order), names[side], all, names[1-side]))
			}
		}
	}
	if p.A.Benchmark == "" || p.B.Benchmark == "" {
		p.Warnings = append(p.Warnings, "a log does not name its collective, so these may be different ones")
	}
	if p.A.Ranks == 0 || p.B.Ranks == 0 {
		p.Warnings = append(p.Warnings, "a log does not say how many ranks ran, so the shapes may differ")
	}
	if p.Unlike == "" && p.RunsA+p.RunsB-2 < leastFreedom {
		p.Warnings = append(p.Warnings, "too few runs to tell noise from change; run each side with --repeat 3 and a --label")
	}
}

const leastFreedom = 2

func rowOf(a, b []measurement, isSmall bool, tolerance float64) (row Row, ok bool) {
	row = Row{Figure: a[0].figure, SizeBytes: a[0].size, Tokens: a[0].tokens, Outcome: Same}
	both := slices.Concat(a, b)
	byTime := slices.ContainsFunc(both, func(m measurement) bool { return m.value < 10 }) && !slices.ContainsFunc(both, func(m measurement) bool { return m.time <= 0 })
	// Noise is in proportion, so the means are geometric and the test is on logarithms.
	var squares float64
	summarise := func(all []measurement) (value, time, logSpeed float64) {
		n := float64(len(all))
		value, time = 1, 1
		for _, m := range all {
			value, time, logSpeed = value*math.Pow(m.value, 1/n), time*math.Pow(m.time, 1/n), logSpeed+math.Log(m.speed(byTime))/n
		}
		for _, m := range all {
			squares += math.Pow(math.Log(m.speed(byTime))-logSpeed, 2)
		}
		return math.Round(value*1000) / 1000, math.Round(time*1000) / 1000, logSpeed
	}
	var speedA, speedB, noise float64
	row.A, row.TimeA, speedA = summarise(a)
	row.B, row.TimeB, speedB = summarise(b)
	shift := speedB - speedA
	if math.IsNaN(shift) || math.IsInf(shift, 0) {
		return row, false
	}
	if freedom := len(a) + len(b) - 2; freedom >= leastFreedom {
		noise = student(freedom, isSmall) * math.Sqrt(squares/float64(freedom)*(1/float64(len(a))+1/float64(len(b))))
		if !isSmall {
			noise = min(noise, -math.Log(1-mostNoise/100.0))
		}
		row.Noise = new(math.Abs(percent(-noise)))
	} else if isSmall {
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

func percent(logRatio float64) float64 {
	return cmp.Or(math.Round(10000*math.Expm1(logRatio))/100, 0) // never -0
}

// student returns the two-sided quantile of Student's t at 99%, or at 99.9% for the small sizes, which are
// many and noisy. Between the rows it takes the wider.
func student(freedom int, strict bool) float64 {
	quantiles := [][3]float64{
		{2, 9.925, 31.599}, {3, 5.841, 12.924}, {4, 4.604, 8.610}, {5, 4.032, 6.869}, {6, 3.707, 5.959}, {8, 3.355, 5.041},
		{10, 3.169, 4.587}, {14, 2.977, 4.140}, {20, 2.845, 3.850}, {40, 2.704, 3.551},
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
