package verdict

import (
	"fmt"
	"slices"

	"fabricbench/collector/result"
)

var (
	dip = result.Cause{Code: "bandwidth-dip", Severity: result.Warning,
		Advice: "Run it again. A dip that moves is congestion or a busy node. One that stays at a collective's size is NCCL's choice there, so try NCCL_ALGO and NCCL_PROTO."}
	unchecked = result.Cause{Code: "data-unchecked", Severity: result.Warning,
		Advice: "Run it with -c 1 (--set check=1). Without the check, a link that corrupts data looks healthy."}
	smallRange = result.Cause{Code: "range-too-small", Severity: result.Info,
		Advice: "Run a collective up to 8G (-e, or --set max_bytes=8G), and perftest at 64K or more. Small messages measure latency, not the links."}
)

// Causes lists what Findings can return.
func Causes() []result.Cause { return []result.Cause{dip, unchecked, smallRange} }

// Findings returns what weakens or spoils the figures of a job's complete runs.
func Findings(runs []result.Run) (findings []result.Finding) {
	for i := range runs {
		run := &runs[i]
		add := func(cause result.Cause, line int, format string, args ...any) {
			if at := slices.IndexFunc(findings, func(f result.Finding) bool { return f.Code == cause.Code }); at >= 0 {
				findings[at].Count++
				return
			}
			findings = append(findings, result.Finding{
				Code: cause.Code, Severity: cause.Severity, Advice: cause.Advice, File: run.File, Line: line, Count: 1, Evidence: fmt.Sprintf(format, args...),
			})
		}
		curve := Curve(run)
		if !run.Complete || len(curve) == 0 {
			continue
		}
		last, least, unit := curve[len(curve)-1], int64(largeSize), "GB/s"
		if run.Tool == result.Perftest {
			least, unit = perftestSize, "Gb/s"
		}
		if top, bottom, found := deepestDip(curve, dipSize, dipShare); found {
			format := "%.2f %s at %s, after %.2f at %s"
			if top.SizeBytes == bottom.SizeBytes {
				format = "%.2f %s in the worst stretch at %s, and %.2[4]f in the best"
			}
			add(dip, bottom.Line, format, bottom.Bandwidth, unit, Size(bottom.SizeBytes), top.Bandwidth, Size(top.SizeBytes))
		}
		if IsCollective(run.Tool) && (run.Options["validation"] == "0" || !slices.ContainsFunc(run.Table, isChecked)) {
			add(unchecked, curve[0].Line, "the results were not checked")
		}
		if _, measuresBandwidth := run.Metrics[result.PeakBW]; last.SizeBytes < least && (measuresBandwidth || IsCollective(run.Tool) && run.Ranks != 1) {
			add(smallRange, last.Line, "the sizes end at %s, and bandwidth is judged from %s on", Size(last.SizeBytes), Size(least))
		}
	}
	return findings
}

func isChecked(row result.Row) bool {
	return slices.ContainsFunc(row.Placements(), func(p *result.Placement) bool { return p.Wrong != nil || p.MaxError != nil })
}

// IsDip reports whether a finding is that of a dip in a curve.
func IsDip(finding result.Finding) bool { return finding.Code == dip.Code }
