package report

import (
	"fmt"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// jobs adds each job in full.
func (out *textWriter) jobs(jobs []result.Job, withRows bool) {
	for i := range jobs {
		if i > 0 {
			out.line("")
		}
		out.job(viewOfJob(&jobs[i], i), withRows)
	}
}

// job adds a job in full: the verdict and its cause first, then the runs.
func (out *textWriter) job(v jobView, withRows bool) {
	out.verdict(v.Conclusion)
	out.stacks(v.Stacks)
	out.line("")
	for _, fact := range v.Facts {
		label := fmt.Sprintf("%-6s ", fact.Name)
		if fact.isPath {
			out.line("%s%s", label, fact.Value)
		} else {
			out.paragraph(label, fact.Value)
		}
	}
	isSweep := v.Sweep != nil // a sweep is about its nodes, so its runs get no rows and no chart
	for _, run := range v.Runs {
		out.line("")
		out.paragraph("", run.Heading)
		out.optionalParagraph("variables: ", run.Variables)
		if withRows && !isSweep {
			out.runRows(run.Rows, true)
		}
		if len(run.charts) > 0 && !isSweep {
			out.chart(run.charts[0])
		}
		out.paragraph("", run.Totals)
		if run.Speed != nil {
			out.speed(run.Speed)
		}
	}
	if isSweep { // last, so that the host lists and the summary stay on the screen
		out.sweep(v.Sweep)
	}
}

func (out *textWriter) verdict(v verdictView) {
	start := len(out.text)
	out.paragraph("", v.Headline)
	out.highlight(start, ": ", string(v.Verdict))
	for _, answer := range v.Answers {
		out.paragraph("  ", answer)
	}
	out.optionalParagraph("    advice: ", v.Advice)
	for _, finding := range v.Findings {
		out.finding(finding)
	}
}

// finding adds a finding. The cause, the node and the fix come before the evidence, which can be long.
func (out *textWriter) finding(v findingView) {
	start := len(out.text)
	out.line("%s", shorten(fmt.Sprintf("  %s: %s", v.Severity, v.Heading), lineWidth))
	out.highlight(start, "  ", string(v.Severity))
	out.paragraph("    advice: ", v.Advice)
	out.paragraph("    ", v.Location+": "+v.Evidence)
	for _, line := range v.Context {
		out.paragraph("    ", line)
	}
	headingIsCut := width(v.Heading) > lineWidth-len("  warning: ")
	if hosts := hostlist.Compress(v.Nodes); headingIsCut && width(hosts) > lineWidth/4 {
		out.paragraph("    nodes: ", hosts)
	}
}

func (out *textWriter) stacks(stacks []stackView) {
	const maxStacks, maxFrames = 8, 8
	for _, stack := range stacks[:min(len(stacks), maxStacks)] {
		out.line("")
		out.paragraph("stack  ", stack.Heading)
		for i, frame := range stack.Frames[:min(len(stack.Frames), maxFrames)] {
			out.line("%s", shorten(fmt.Sprintf("  #%d   %s", i, frame), lineWidth))
		}
		if len(stack.Frames) == 0 {
			out.line("       %s", noFrames)
		}
		switch cores := stack.Cores; {
		case len(cores) > 1:
			out.unwrapped(fmt.Sprintf("  core %s and %d more", cores[0], len(cores)-1))
		case len(cores) == 1:
			out.unwrapped("  core " + cores[0])
		case stack.expectsCore:
			out.line("       no core was kept: see --core-count and --core-cap")
		}
	}
	if more := len(stacks) - maxStacks; more > 0 {
		out.line("%s more; --format json has them all", textutil.Plural(more, "stack"))
	}
}

// runRows adds some of a run's rows, in columns of fixed widths.
func (out *textWriter) runRows(table benchmark.Table, withTitles bool) {
	rows := table.Rows
	if withTitles && len(rows) > 0 {
		if table.GroupLine != "" {
			out.line("%s", table.GroupLine)
		}
		var titles, units []string
		for _, column := range table.Columns {
			titles = append(titles, column.Title)
			units = append(units, column.Unit)
		}
		rows = append([][]string{titles, units}, rows...)
	}
	for _, row := range rows {
		var text strings.Builder
		for i, column := range table.Columns {
			cell := row[i]
			if column.IsLabel {
				cell = shorten(cell, -column.Width)
			}
			fmt.Fprintf(&text, "%*s%*s ", column.Indent, "", column.Width, cell)
		}
		out.line("%s", text.String())
	}
}

func (out *textWriter) speed(v *speedView) {
	start := len(out.text)
	out.paragraph("speed      ", fmt.Sprintf("%s, for %s", v.Verdict, v.JudgedAs))
	out.highlight(start, " ", string(v.Verdict))
	lastSource := ""
	for _, check := range v.Checks {
		out.paragraph(fmt.Sprintf("%-10s ", check.Basis), fmt.Sprintf("%s (%s)", check.Statement, check.Limits))
		if check.Source != "" && check.Source != lastSource {
			out.line("  source   %s", check.Source)
		}
		lastSource = check.Source
	}
	out.optionalParagraph("threshold  ", labelled("not applied: ", v.NotApplied))
	out.optionalParagraph("assumed    ", v.Assumed)
	out.optionalParagraph("exercised  ", v.Exercised)
}

func (out *textWriter) sweep(v *sweepView) {
	for _, row := range v.Inventory.Rows {
		out.line("")
		out.line("%s, serial number %s", row[0], row[1])
		out.paragraph("  GPUs  ", row[2])
		out.paragraph("  NICs  ", row[3])
	}
	for _, table := range []grid{v.Passes, v.Domains, v.Offenders} {
		if table.Rows != nil {
			out.line("")
			out.grid(table)
		}
	}
	if v.Criteria != nil {
		out.criteria(v.Criteria)
	}
	out.line("")
	for _, list := range v.Lists {
		out.unwrapped(fmt.Sprintf("%-10s %s", list.Name, list.Value))
	}
	out.line("")
	out.unwrapped(v.Summary)
}
