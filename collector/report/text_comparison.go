package report

import (
	"io"
	"slices"
	"strings"

	"fabricbench/collector/internal/compare"
)

// writeComparisonText writes a comparison's outcome, what differed, and the figures of each pair.
func writeComparisonText(w io.Writer, c *compare.Comparison, colour bool) error {
	v := viewOfComparison(c)
	out := textWriter{colour: colour}
	out.line("%s", v.Outcome)
	if v.Regressed {
		out.highlight(0, "", regression)
	}
	for _, answer := range v.Answers {
		out.paragraph("  ", answer)
	}
	out.line("")
	for _, side := range v.Sides {
		out.paragraph(side.Name+"  ", side.Value)
	}
	out.notes(v.Warnings)
	out.line("")
	if v.Differences.Rows == nil {
		out.line("%s", v.NoDifference)
	} else {
		out.grid(grid{v.Differences.Columns, wrapDifferences(v.Differences.Rows)})
	}
	for _, pair := range v.Pairs {
		out.line("")
		out.paragraph("", pair.Title)
		out.notes(pair.Warnings)
		if pair.Table.Rows != nil {
			out.grid(pair.Table)
		}
	}
	out.winners(v.Winners)
	return out.writeTo(w)
}

func (out *textWriter) notes(notes []string) {
	for _, note := range notes {
		out.paragraph("note: ", note)
	}
}

// wrapDifferences continues long cells on further rows. They are not cut, since two images may differ only in their
// last letters.
func wrapDifferences(rows [][]string) (lines [][]string) {
	maxWidths := []int{28, 34, 34}
	for _, row := range rows {
		for rest := slices.Clone(row); strings.Join(rest, "") != ""; {
			line := make([]string, len(rest))
			for i := range rest {
				line[i] = cutToWidth(rest[i], maxWidths[i])
				rest[i] = rest[i][len(line[i]):]
			}
			lines = append(lines, line)
		}
	}
	return lines
}
