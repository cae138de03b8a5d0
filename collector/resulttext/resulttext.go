// Package resulttext formats figures, checks and judgements as text, so that all commands word them alike.
package resulttext

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/result"
	"fabricbench/collector/units"
)

// Amount formats a value with its unit: "467.28 GB/s".
func Amount(metric *result.Metric, value float64) string { return Fixed(value) + " " + metric.Unit }

// Fixed formats a value with two decimals. One that would show as 0.00 gets two significant digits instead.
func Fixed(value float64) string {
	if value > 0 && value < 0.005 {
		return strconv.FormatFloat(value, 'g', 2, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}

// Number formats a value like Fixed, without trailing zeros: 467.28, 480, 0.05.
func Number(value float64) string {
	rounded, _ := strconv.ParseFloat(Fixed(value), 64) // it is a number
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Measured formats a measurement in its metric's wording: "467.28 GB/s at 8 GiB" or "latency in 2.10 us".
func Measured(metric *result.Metric, size int64, value float64) string {
	text := Amount(metric, value)
	switch {
	case metric.Wording == result.Alone || metric.Wording == result.WithSize && size == 0:
		return text
	case metric.Wording == result.WithSize:
		return text + " at " + units.Size(size)
	case size > 0:
		return metric.Label + " " + text + " at " + units.Size(size)
	case metric.LowerIsBetter:
		return metric.Label + " in " + text
	}
	return metric.Label + " at " + text
}

// PercentOf formats a check's percentage. It has a decimal if it is small, or if rounding would lift it to the
// slow threshold.
func PercentOf(check result.Check) string {
	if check.Percent < 9.5 || check.IsSlow() && math.Round(check.Percent) >= check.SlowBelow {
		return fmt.Sprintf("%.1f%%", check.Percent)
	}
	return fmt.Sprintf("%.0f%%", check.Percent)
}

// Share formats a check's percentage with the name of its reference.
func Share(check result.Check) string {
	if check.Metric.LowerIsBetter {
		return PercentOf(check) + " of the speed of " + check.Name
	}
	return PercentOf(check) + " of " + check.Name
}

// Statement says what was measured, and how that compares with the reference.
func Statement(check result.Check) string {
	if check.Basis == result.OwnCurve {
		return Amount(check.Metric, check.Value) + " at " + units.Size(check.SizeBytes) + " is " + Share(check)
	}
	return Measured(check.Metric, check.SizeBytes, check.Value) + " is " + Share(check)
}

// Answer says in a sentence what a run's verdict rests on.
func Answer(j *result.Judgement) string {
	var parts []string
	if len(j.Checks) > 0 {
		first := j.Checks[0]
		text := Statement(first)
		if first.Basis == result.Ceiling {
			text += " (" + ceilingNote(first) + ")"
		}
		isOfSameFigure := func(c result.Check) bool {
			return c.Basis != first.Basis && c.Figure == first.Figure && c.SizeBytes == first.SizeBytes
		}
		if i := slices.IndexFunc(j.Checks, isOfSameFigure); i >= 0 {
			text += ", and " + Share(j.Checks[i])
		}
		parts = append(parts, text)
	} else if j.Figure != "" {
		parts = append(parts, Measured(j.Metric, j.SizeBytes, j.Value))
	}
	if j.Reason != "" {
		parts = append(parts, j.Reason)
	}
	return strings.Join(parts, "; ")
}

// Duration formats a time to the second, without the parts that are zero at its end: 4h, 1h30m, 2m5s.
func Duration(d time.Duration) string {
	text := d.Round(time.Second).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// ceilingNote says how to read a share of a ceiling. Most healthy clusters stay below 100%, and some exceed it.
func ceilingNote(check result.Check) string {
	if math.Round(check.Percent) > 100 {
		return "that is calculated from the link rates, and some algorithms do better"
	}
	return fmt.Sprintf("slow below %g%%", check.SlowBelow)
}
