package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"fabricbench/collector/internal/compare"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// markdownWriter builds a report in Markdown.
type markdownWriter struct{ strings.Builder }

// markup matches the characters that Markdown gives a meaning. An underscore has one only at a word's edge.
var markup = regexp.MustCompile("[\\\\`*\\[\\]|#~$!]|\\b_|_\\b")

// entities escapes HTML. It also puts a zero-width space into addresses and after an @, of which an issue tracker
// would make links and mentions.
var entities = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;",
	"@", "@\u200b", "://", ":\u200b//", "www.", "www\u200b.",
)

// escape returns Markdown that shows a text as it is.
func escape(text string) string {
	return entities.Replace(markup.ReplaceAllString(textutil.Printable(text), `\$0`))
}

// line adds a line. The format is Markdown, and the arguments are escaped.
func (out *markdownWriter) line(format string, args ...string) {
	escaped := make([]any, len(args))
	for i, arg := range args {
		escaped[i] = escape(arg)
	}
	out.WriteString(fmt.Sprintf(format, escaped...) + "\n")
}

// optionalLine adds a line unless its value is empty.
func (out *markdownWriter) optionalLine(format, value string) {
	if value != "" {
		out.line(format, value)
	}
}

// code adds a block of code. Its fence is longer than any in the text.
func (out *markdownWriter) code(indent string, lines ...string) {
	fence := "```"
	for strings.Contains(strings.Join(lines, "\n"), fence) {
		fence += "`"
	}
	out.WriteString("\n" + indent + fence + "text\n")
	for _, line := range lines {
		out.WriteString(indent + textutil.Printable(line) + "\n")
	}
	out.WriteString(indent + fence + "\n")
}

func (out *markdownWriter) table(table grid) {
	if len(table.Rows) == 0 {
		return
	}
	var titles []string
	rule := "|"
	for _, column := range table.Columns {
		titles = append(titles, column.Title)
		if column.AlignRight {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	row := "|" + strings.Repeat(" %s |", len(titles))
	out.line("\n"+row+"\n"+rule, titles...)
	for _, cells := range table.Rows {
		out.line(row, cells...)
	}
}

func (out *markdownWriter) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, strings.TrimPrefix(out.String(), "\n"))
	return err
}

// writeMarkdown writes one job in full. Of several it writes a table, and those with a problem in full, or all.
func writeMarkdown(w io.Writer, jobs []result.Job, counts verdictCounts, all bool) error {
	var out markdownWriter
	if len(jobs) == 1 {
		out.job(viewOfJob(&jobs[0], 0), "#")
		return out.writeTo(w)
	}
	o := overviewOf(jobs, counts, all)
	out.line("# %s", counts.String())
	for _, matrix := range o.Matrices {
		out.line("\n## %s", matrix.Title)
		out.table(matrix.Table)
		out.winners(matrix.Winners, "###")
	}
	if len(jobs) > 0 && !isMatrix(jobs) {
		table := grid{Columns: summaryColumns}
		for _, row := range o.Jobs {
			table.Rows = append(table.Rows, row.Cells)
		}
		out.table(table)
	}
	if o.Unlisted > 0 {
		out.line("\n%s not listed; use filters such as `--since`, or CSV.", textutil.Plural(o.Unlisted, "older job"))
	}
	for _, job := range o.InFull {
		if all || !job.Verdict.OK() {
			out.job(job, "##")
		}
	}
	withProblem := counts.Jobs - counts.Verdicts[result.Pass] - counts.Verdicts[result.Unjudged]
	if hidden := withProblem - len(o.InFull); hidden > 0 {
		out.line("\n%s with a problem not shown in full; `--all` shows every one.", textutil.Plural(hidden, "more job"))
	}
	return out.writeTo(w)
}

// job adds a job in full. The level is that of its heading, such as "##".
func (out *markdownWriter) job(v jobView, level string) {
	out.verdict(v.Conclusion, level)
	facts := grid{Columns: []column{{Title: "Fact"}, {Title: "Value"}}}
	for _, fact := range v.Facts {
		facts.Rows = append(facts.Rows, []string{fact.Name, fact.Value})
	}
	out.table(facts)
	if v.Sweep != nil {
		if v.Sweep.Criteria != nil {
			out.criteria(v.Sweep.Criteria, level+"#")
		}
		out.line("\n" + level + "# Sweep\n")
		for _, list := range v.Sweep.Lists {
			out.line("- %s: %s", list.Name, list.Value)
		}
		out.table(v.Sweep.Passes)
		out.table(v.Sweep.Domains)
		out.table(v.Sweep.Offenders)
		out.table(v.Sweep.Inventory)
	}
	for _, stack := range v.Stacks {
		out.line("\n"+level+"# Stack: %s", stack.Heading)
		if len(stack.Frames) == 0 {
			out.line("\n%s", noFrames)
		} else {
			out.code("", stack.Frames...)
		}
	}
	for _, run := range v.Runs {
		out.line("\n"+level+"# %s\n", run.Heading)
		if run.Speed != nil {
			out.speed(run.Speed)
		}
		out.optionalLine("- Variables: %s", run.Variables)
		out.line("- Measured: %s", run.Totals)
		out.table(run.Grid())
	}
	if v.Command != "" || v.Pins.Rows != nil {
		out.line("\n" + level + "# To reproduce")
		out.table(v.Pins)
	}
	if v.Command != "" {
		out.code("", strings.Split(v.Command, "\n")...)
	}
}

// criteria adds the tables of an acceptance or a burn-in, under headings of a level such as "##".
func (out *markdownWriter) criteria(v *criteriaView, level string) {
	out.line("\n" + level + " Criteria")
	out.optionalLine("\nBurn-in: %s.", v.BurnIn)
	out.table(v.Criteria)
	if v.Faults.Rows != nil {
		out.line("\n" + level + " When each fault began")
		out.table(v.Faults)
	}
	out.line("\n" + level + " Not tested")
	out.table(v.NotTested)
	out.line("\n"+level+" Each node\n\n%s", v.NodesNote)
	out.table(v.Nodes)
}

func (out *markdownWriter) verdict(v verdictView, level string) {
	out.line("\n"+level+" %s\n", v.Headline)
	for _, answer := range v.Answers {
		out.line("- **%s**", answer)
	}
	if v.Advice != "" {
		out.WriteString("  - " + v.Advice + "\n") // our own text, with commands in backticks
	}
	for _, finding := range v.Findings {
		out.line("- **%s: %s.** %s", string(finding.Severity), finding.Heading, finding.Advice)
		out.code("  ", append([]string{finding.Location + ": " + finding.Evidence}, finding.Context...)...)
	}
}

func (out *markdownWriter) speed(v *speedView) {
	out.line("- Speed: %s, for %s", string(v.Verdict), v.JudgedAs)
	for _, check := range v.Checks {
		out.line("- %s (%s)", check.Statement, check.Limits)
		if check.IsLink {
			out.WriteString("  - Source: " + check.Source + "\n")
		} else {
			out.optionalLine("  - Source: %s", check.Source)
		}
	}
	out.optionalLine("- Thresholds not applied: %s", v.NotApplied)
	out.optionalLine("- Assumed: %s", v.Assumed)
	out.optionalLine("- Exercised: %s", v.Exercised)
}

// winners adds the rankings of a matrix. The level is that of their headings.
func (out *markdownWriter) winners(views []rankingView, level string) {
	for _, v := range views {
		out.line("\n"+level+" %s", v.Title)
		out.table(v.Table)
		out.line("\n%s\n\n%s", strings.Join(v.Notes, " "), v.Advice)
		if len(v.Lines) > 0 {
			out.code("", v.Lines...)
		}
		out.optionalLine("\n%s", strings.Join(v.Costs, " "))
	}
}

func writeComparisonMarkdown(w io.Writer, c *compare.Comparison) error {
	var out markdownWriter
	v := viewOfComparison(c)
	out.line("# %s\n", v.Outcome)
	for _, answer := range v.Answers {
		out.line("- **%s**", answer)
	}
	for _, side := range v.Sides {
		out.line("- %s is %s", side.Name, side.Value)
	}
	for _, warning := range v.Warnings {
		out.line("- Note: %s", warning)
	}
	out.table(v.Differences)
	for _, pair := range v.Pairs {
		out.line("\n## %s", pair.Title)
		for _, warning := range pair.Warnings {
			out.line("\nNote: %s", warning)
		}
		out.table(pair.Table)
	}
	out.winners(v.Winners, "##")
	return out.writeTo(w)
}
