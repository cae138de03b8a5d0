package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"fabricbench/collector/result"
)

const pageWidth = 100

// page gathers text. Every line passes through result.Printable, since most hold text from a log.
type page struct{ text strings.Builder }

func (p *page) line(format string, args ...any) {
	p.text.WriteString(strings.TrimRight(result.Printable(fmt.Sprintf(format, args...)), " "))
	p.text.WriteByte('\n')
}

// paragraph wraps text to the page, with later lines indented as far as the lead.
func (p *page) paragraph(lead, text string) {
	current, empty := lead, true
	for word := range strings.FieldsSeq(text) {
		if !empty && width(current)+width(word) > pageWidth {
			p.line("%s", current)
			current = strings.Repeat(" ", width(lead))
		}
		current, empty = current+word+" ", false
	}
	p.line("%s", current)
}

type column struct {
	title      string
	alignRight bool
	optional   bool // left out, from left to right, where the page is too narrow
}

// columns aligns rows, and cuts what still does not fit at the page's edge.
func (p *page) columns(columns []column, rows [][]string) {
	const gap = 2
	titles, widths, total := make([]string, len(columns)), make([]int, len(columns)), -gap
	for i, column := range columns {
		titles[i], widths[i] = column.title, width(column.title)
		for _, row := range rows {
			widths[i] = max(widths[i], width(row[i]))
		}
		total += widths[i] + gap
	}
	for i, column := range columns {
		if column.optional && total > pageWidth {
			total, widths[i] = total-widths[i]-gap, 0
		} else if !column.alignRight {
			widths[i] = -widths[i]
		}
	}
	for _, row := range append([][]string{titles}, rows...) {
		var text strings.Builder
		for i, cell := range row {
			if widths[i] != 0 {
				fmt.Fprintf(&text, "%*s%*s", widths[i], cell, gap, "")
			}
		}
		p.line("%s", shorten(strings.TrimRight(text.String(), " "), pageWidth))
	}
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.text.String())
	return err
}

func width(text string) int { return utf8.RuneCountInString(text) }

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// size is exact: it uses a binary unit only where that divides evenly.
func size(bytes int64) string {
	unit := "B"
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, larger
	}
	return strconv.FormatInt(bytes, 10) + " " + unit
}
