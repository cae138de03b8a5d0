package report

import "fmt"

// criteria adds the tables of an acceptance or a burn-in. Their long cells are wrapped, so that no fact is cut off.
func (out *textWriter) criteria(v *criteriaView) {
	out.line("")
	nodes := grid{Columns: v.Nodes.Columns[:len(v.Nodes.Columns)-1]} // the findings have the reasons
	for _, row := range v.Nodes.Rows {
		nodes.Rows = append(nodes.Rows, row[:len(nodes.Columns)])
	}
	out.grid(nodes)

	out.line("")
	out.optionalParagraph("burn-in   ", v.BurnIn)
	const nameWidth = 30
	for _, row := range v.Criteria.Rows {
		outcome, name, limit, figure, hosts := row[0], row[1], row[2], row[3], row[4]
		start := len(out.text)
		label := fmt.Sprintf("%-9s %-*s  ", outcome, nameWidth, name)
		if width(name) > nameWidth {
			out.line("%s", label)
			label = fmt.Sprintf("%-9s %-*s  ", "", nameWidth, "")
		}
		out.paragraph(label, joinNonEmpty("; ", figure, "limit: "+limit, labelled("missed by ", hosts)))
		out.highlight(start, "", outcome)
	}

	if v.Faults.Rows != nil {
		out.line("")
		out.line("When each fault began:")
	}
	for _, row := range v.Faults.Rows {
		out.paragraph("  "+row[0]+"  ", row[1]+": "+row[2])
	}
	out.line("")
	out.line("Not tested:")
	for _, row := range v.NotTested.Rows {
		out.paragraph("  - ", fmt.Sprintf("%s, on %s: %s", row[0], row[1], row[2]))
	}
}
