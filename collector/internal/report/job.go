package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// Jobs writes each job in full: the verdict and its cause first, then the runs.
func Jobs(w io.Writer, jobs []result.Job, withTables bool) error {
	var p page
	for i, job := range jobs {
		if i > 0 {
			p.line("")
		}
		p.job(job, withTables)
	}
	return p.writeTo(w)
}

func (p *page) job(job result.Job, withTables bool) {
	name := job.Log
	if job.ID != "" {
		name = "job " + job.ID
	}
	p.paragraph("", fmt.Sprintf("%s: %s%s%s", name, job.Verdict, explain(job), simulatedNote(job)))
	for _, finding := range job.Findings {
		p.paragraph("  "+string(finding.Severity)+": ", fmt.Sprintf("%s, line %d: %s", headline(finding), finding.Line, finding.Evidence))
		p.paragraph("  advice: ", finding.Advice)
	}
	p.line("")
	p.line("log    %s", job.Path)
	for _, fact := range [][2]string{{"label", job.Label}, {"nodes", job.NodeList}, {"image", job.Image}} {
		if fact[1] != "" {
			p.line("%-6s %s", fact[0], fact[1])
		}
	}
	if !job.Started.IsZero() {
		ending := "no end recorded"
		if job.ExitStatus != nil {
			ending = fmt.Sprintf("exit status %d", *job.ExitStatus)
			if !job.Ended.IsZero() {
				ending += fmt.Sprintf(" after %s", job.Ended.Sub(job.Started))
			}
		}
		p.line("start  %s, %s", job.Started.Local().Format("2006-01-02 15:04:05 MST"), ending)
	}
	for _, run := range job.Runs {
		p.line("")
		p.runHeading(job, run)
		if withTables && len(run.Table) > 0 {
			p.tableHeading()
			for _, row := range run.Table {
				p.row(row)
			}
		}
		p.paragraph("", runFooter(run))
	}
}

func explain(job result.Job) string {
	switch {
	case job.Verdict == result.Incomplete:
		return " (it stops short with no known cause, or still runs)"
	case job.Verdict == result.Unjudged && len(job.Runs) == 0:
		return " (the log holds no benchmark results)"
	case job.Verdict == result.Unjudged:
		return " (nothing failed; no baseline to hold it against)"
	}
	return ""
}

func simulatedNote(job result.Job) string {
	if job.Simulated {
		return " [simulated]"
	}
	return ""
}

func headline(finding result.Finding) string {
	text := finding.Code
	if len(finding.Nodes) > 0 {
		text += " on " + result.CompressHosts(finding.Nodes)
	}
	return text
}

func (p *page) runHeading(job result.Job, run result.Run) {
	heading := run.Tool + " " + cmp.Or(run.Benchmark, "(collective not named)")
	if run.Ranks > 0 {
		heading += ": " + plural(run.Ranks, "rank")
	}
	hosts, gpus := map[string]bool{}, map[string]bool{}
	for _, device := range run.Devices {
		hosts[device.Host], gpus[device.GPU] = true, true
	}
	if run.Nodes > 0 {
		heading += " on " + result.CompressHosts(slices.Collect(maps.Keys(hosts)))
	}
	delete(gpus, "")
	parts := append([]string{heading}, slices.Sorted(maps.Keys(gpus))...)
	if version := run.Versions["rccl"]; version != "" {
		parts = append(parts, "RCCL "+version)
	} else if version := run.Versions["nccl"]; version != "" {
		parts = append(parts, "NCCL "+version)
	}
	p.paragraph("", strings.Join(parts, ", ")+simulatedNote(job))
}

func runFooter(run result.Run) string {
	var parts []string
	if peak, ok := run.Metrics[result.PeakBusBW]; ok {
		text := fmt.Sprintf("peak busbw %.2f GB/s", peak)
		reachesPeak := func(p *result.Placement) bool { return p.BusBWGBps == peak }
		if at := slices.IndexFunc(run.Table, func(r result.Row) bool { return slices.ContainsFunc(r.Placements(), reachesPeak) }); at >= 0 {
			text += " at " + size(run.Table[at].SizeBytes)
		}
		parts = append(parts, text)
	}
	switch {
	case run.Wrong != nil && *run.Wrong > 0:
		parts = append(parts, plural(int(*run.Wrong), "wrong value"))
	case run.OutOfBounds != nil && *run.OutOfBounds != 0:
		parts = append(parts, "the data check failed")
	case run.Wrong != nil:
		parts = append(parts, "no wrong values")
	case run.Rows > 0 && run.Complete:
		parts = append(parts, "data not checked")
	}
	if !run.Complete {
		parts = append(parts, "stops after "+plural(run.Rows, "row"))
	} else if run.Rows == 0 {
		parts = append(parts, "no rows")
	}
	return strings.Join(parts, "; ")
}
