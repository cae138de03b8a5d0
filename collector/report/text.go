package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"fabricbench/collector/fleet"
	"fabricbench/collector/internal/compare"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// lineWidth is the width of a text report, in columns.
const lineWidth = 100

// textWriter builds a report for a terminal. Every line passes through textutil.Printable, since most hold text from
// a log.
type textWriter struct {
	colour bool
	text   []byte
}

// line adds a formatted line. One that is too wide, such as a long path, continues on further lines.
func (out *textWriter) line(format string, args ...any) {
	text := strings.TrimRight(textutil.Printable(fmt.Sprintf(format, args...)), " ")
	for width(text) > lineWidth {
		first := cutToWidth(text, lineWidth)
		out.text = append(append(out.text, first...), '\n')
		text = "    " + strings.TrimLeft(text[len(first):], " ")
	}
	out.text = append(append(out.text, text...), '\n')
}

// unwrapped adds a line whole, however wide. It is for text that the reader will copy into a command.
func (out *textWriter) unwrapped(text string) {
	out.text = append(append(out.text, textutil.Printable(text)...), '\n')
}

// paragraph adds a label and a text that is wrapped at its spaces. Further lines are indented by the label's width.
func (out *textWriter) paragraph(label, text string) {
	current := label
	hasWords := false
	for word := range strings.FieldsSeq(text) {
		if hasWords && width(current)+width(word) > lineWidth {
			out.line("%s", current)
			current = strings.Repeat(" ", width(label))
		}
		current += word + " "
		hasWords = true
	}
	out.line("%s", current)
}

// optionalParagraph adds a paragraph unless its text is empty.
func (out *textWriter) optionalParagraph(label, text string) {
	if text != "" {
		out.paragraph(label, text)
	}
}

// The terminal's codes for colours.
const (
	boldRed    = "1;31"
	boldYellow = "1;33"
	boldGreen  = "1;32"
	yellow     = "33"
	green      = "32"
)

// colours has the colour of each verdict, severity and outcome that has one.
var colours = map[string]string{
	string(result.WrongData):  boldRed,
	string(result.Failed):     boldRed,
	string(result.Error):      boldRed,
	string(compare.Slower):    boldRed,
	regression:                boldRed,
	string(result.Slow):       boldYellow,
	string(result.Incomplete): yellow,
	string(result.Warning):    yellow,
	string(result.Pass):       boldGreen,
	string(compare.Faster):    green,
	string(fleet.Bad):         boldRed,
	string(fleet.Suspect):     boldYellow,
	string(fleet.Stale):       yellow,
	string(fleet.Healthy):     green,
}

// highlight colours a word that has been written already: the first after an offset that follows the prefix.
func (out *textWriter) highlight(offset int, prefix, word string) {
	if !out.colour || colours[word] == "" {
		return
	}
	if at := bytes.Index(out.text[offset:], []byte(prefix+word)); at >= 0 {
		at += offset + len(prefix)
		coloured := "\x1b[" + colours[word] + "m" + word + "\x1b[0m"
		out.text = slices.Replace(out.text, at, at+len(word), []byte(coloured)...)
	}
}

// columnGap is the space between the columns of a grid.
const columnGap = 2

// grid adds a table with aligned columns. It cuts a line that is still too wide without the optional ones.
func (out *textWriter) grid(table grid) {
	var titles []string
	for _, column := range table.Columns {
		titles = append(titles, column.Title)
	}
	widths := columnWidths(table)
	out.gridRow(table.Columns, widths, titles)
	for _, row := range table.Rows {
		out.gridRow(table.Columns, widths, row)
	}
}

// columnWidths returns the width of each column of a table. It is 0 for an optional one that does not fit.
func columnWidths(table grid) []int {
	widths := make([]int, len(table.Columns))
	total := -columnGap
	for i, column := range table.Columns {
		widths[i] = width(column.Title)
		for _, row := range table.Rows {
			widths[i] = max(widths[i], width(row[i]))
		}
		total += widths[i] + columnGap
	}
	for i, column := range table.Columns {
		if column.optional && total > lineWidth {
			total -= widths[i] + columnGap
			widths[i] = 0
		}
	}
	return widths
}

func (out *textWriter) gridRow(columns []column, widths []int, row []string) {
	var text strings.Builder
	var verdict, beforeVerdict, overflow string
	for i, cell := range row {
		if widths[i] == 0 {
			continue
		}
		if columns[i].overflows && width(text.String())+width(cell) > lineWidth {
			overflow = cell
			break
		}
		if columns[i].IsVerdict {
			verdict, beforeVerdict = cell, textutil.Printable(text.String())
		}
		padding := strings.Repeat(" ", widths[i]-width(cell))
		if columns[i].AlignRight {
			text.WriteString(padding + cell)
		} else {
			text.WriteString(cell + padding)
		}
		text.WriteString(strings.Repeat(" ", columnGap))
	}
	start := len(out.text)
	out.line("%s", shorten(strings.TrimRight(text.String(), " "), lineWidth))
	out.highlight(start, beforeVerdict, verdict)
	if overflow != "" {
		indent := strings.Repeat(" ", max(columnGap, lineWidth-width(overflow)))
		out.line("%s", shorten(indent+overflow, lineWidth))
	}
}

func (out *textWriter) writeTo(w io.Writer) error {
	_, err := w.Write(out.text)
	return err
}
