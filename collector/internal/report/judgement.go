package report

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

// A figure's name ends in its unit.
func unitOf(figure string) string {
	return map[string]string{"GBps": "GB/s", "Gbps": "Gb/s", "us": "us"}[figure[strings.LastIndexByte(figure, '_')+1:]]
}

// nameOf turns dispatch_fp8_rdma_GBps into "FP8 dispatch".
func nameOf(figure string) string {
	for _, name := range [][2]string{
		{"dispatch_fp8", "FP8 dispatch"}, {"dispatch_bf16", "BF16 dispatch"}, {"dispatch", "dispatch"}, {"combine", "combine"},
		{"busbw", "bus bandwidth"}, {"latency", "latency"},
	} {
		if strings.Contains(figure, name[0]) {
			return name[1]
		}
	}
	return "bandwidth"
}

func amount(figure string, value float64) string {
	return fmt.Sprintf("%.2f %s", value, unitOf(figure))
}

// number keeps a figure short: 467.28, 480, 0.05.
func number(value float64) string {
	return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64)
}

// measured gives "467.28 GB/s at 8 GiB" or "dispatch in 226.00 us".
func measured(figure string, size int64, value float64) string {
	switch {
	case figure == result.BusBW || figure == result.TypicalLatency:
		return amount(figure, value) + " at " + verdict.Size(size)
	case figure == result.PeakBW:
		return amount(figure, value)
	case verdict.IsTime(figure):
		return nameOf(figure) + " in " + amount(figure, value)
	}
	return nameOf(figure) + " at " + amount(figure, value)
}

// percentOf has a decimal only where a whole number would hide which side of the mark it is on.
func percentOf(check result.Check) string {
	if check.Percent < 9.5 || check.IsSlow() && math.Round(check.Percent) >= check.SlowBelow {
		return fmt.Sprintf("%.1f%%", check.Percent)
	}
	return fmt.Sprintf("%.0f%%", check.Percent)
}

func share(check result.Check) string {
	if verdict.IsTime(check.Figure) {
		return percentOf(check) + " of the speed of " + check.Name
	}
	return percentOf(check) + " of " + check.Name
}

func statement(check result.Check) string {
	if check.Basis == result.OwnCurve {
		return amount(check.Figure, check.Value) + " at " + verdict.Size(check.SizeBytes) + " is " + share(check)
	}
	return measured(check.Figure, check.SizeBytes, check.Value) + " is " + share(check)
}

// terms gives the reference's figure and the mark.
func terms(check result.Check) string {
	text := number(check.Reference) + " " + unitOf(check.Figure)
	if check.Basis == result.History {
		text += fmt.Sprintf(" ± %.1f%%", check.Spread)
	}
	return fmt.Sprintf("%s; slow below %g%%", text, check.SlowBelow)
}

func shareOf(j *result.Judgement) string {
	if j == nil || len(j.Checks) == 0 || j.Verdict == result.Unjudged {
		return "-"
	}
	return percentOf(j.Checks[0])
}

// Answer says in a sentence what a run's verdict rests on.
func Answer(j *result.Judgement) string {
	var parts []string
	if len(j.Checks) > 0 {
		first := j.Checks[0]
		text := statement(first)
		if first.Basis == result.Ceiling { // which no cluster reaches
			text += fmt.Sprintf(" (slow below %g%%)", first.SlowBelow)
		}
		if i := slices.IndexFunc(j.Checks, func(c result.Check) bool {
			return c.Basis != first.Basis && c.Figure == first.Figure && c.SizeBytes == first.SizeBytes
		}); i >= 0 {
			text += ", and " + share(j.Checks[i])
		}
		parts = append(parts, text)
	} else if j.Figure != "" {
		parts = append(parts, measured(j.Figure, j.SizeBytes, j.Value))
	}
	if j.Reason != "" {
		parts = append(parts, j.Reason)
	}
	return strings.Join(parts, "; ")
}

// notApplied names the site's thresholds that a run was not held to, each with the key that rules it out.
func notApplied(j *result.Judgement) string {
	var thresholds []string
	for _, threshold := range j.NotApplied {
		thresholds = append(thresholds, fmt.Sprintf("%s (the run differs in %s)", filepath.Base(threshold.Source), threshold.Key))
	}
	return strings.Join(thresholds, ", ")
}

func judgedAs(j *result.Judgement) string {
	return strings.TrimSuffix(verdict.Describe(j.Shape)+": "+j.Reason, ": ")
}

const mostAnswers = 4

// answersOf explains a verdict that rests on the figures, by the runs that share it.
func answersOf(job result.Job) (answers []string, advice string) {
	if job.Sweep != nil {
		answers = []string{job.Sweep.Summary}
	}
	for _, run := range job.Runs {
		if j := run.Judgement; j != nil && j.Verdict == job.Verdict {
			name := strings.TrimSuffix(cmp.Or(run.Benchmark, run.Tool)+" on "+j.Shape.Device, " on ")
			text := name + ": " + Answer(j)
			if j.Verdict == result.Pass && j.Figure == result.BusBW && run.Rows > 2 && !slices.ContainsFunc(job.Findings, verdict.IsDip) {
				text += ", with no dips"
			}
			if j.NotApplied != nil && (len(j.Checks) == 0 || j.Checks[0].Basis != result.Threshold) {
				text += "; thresholds not applied: " + notApplied(j)
			}
			answers = append(answers, text)
			if j.Verdict == result.Slow && advice == "" && j.Reason == "" && job.Sweep == nil {
				advice = adviceFor(j)
			}
		}
	}
	if more := len(answers) - mostAnswers; more > 1 {
		answers = append(answers[:mostAnswers], fmt.Sprintf("and %d more runs", more))
	}
	return answers, advice
}

func adviceFor(j *result.Judgement) string {
	switch s := j.Shape; {
	case j.Checks[0].Basis == result.History || j.Checks[0].Basis == result.Blessed:
		return "`fabricbench compare` with a good job shows which pins, variables, drivers and nodes differ."
	case j.Checks[0].Basis == result.OwnCurve:
		return "" // the dip's finding has it
	case s.Tool == result.Perftest:
		return "Check this port's rate and PCIe width at both ends with `fabricbench probe`, then test each end against a third node."
	case s.Nodes == 1 || s.Fabric == "nvlink":
		return "Look for links that are down and GPUs that are throttled with `fabricbench probe`, and check that no variable turns off P2P or NVLS."
	}
	return "One slow NIC holds back all the nodes: `fabricbench sweep` finds it. If the nodes are alike, check GPUDirect RDMA, ACS and NCCL_IB_HCA."
}
