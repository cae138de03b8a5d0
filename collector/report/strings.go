package report

import (
	"slices"
	"strconv"
	"strings"

	eastasian "golang.org/x/text/width"
)

// runeWidth returns how many columns a character takes on a terminal.
func runeWidth(r rune) int {
	if r < 0x1100 {
		return 1
	}
	switch eastasian.LookupRune(r).Kind() {
	case eastasian.EastAsianWide, eastasian.EastAsianFullwidth:
		return 2
	}
	return 1
}

// width returns how many columns a text takes on a terminal.
func width(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

// cutToWidth returns as much of a text as fits so many columns.
func cutToWidth(text string, columns int) string {
	for i, r := range text {
		if columns -= runeWidth(r); columns < 0 {
			return text[:i]
		}
	}
	return text
}

// shorten cuts a text that is wider than so many columns, and ends it with an ellipsis.
func shorten(text string, columns int) string {
	if width(text) > columns {
		return cutToWidth(text, columns-1) + "…"
	}
	return text
}

// shortenMiddle is like shorten, but keeps both ends. It is for names that differ only at their end.
func shortenMiddle(text string, columns int) string {
	if width(text) <= columns {
		return text
	}
	head := cutToWidth(text, columns/3) + "…"
	tail := []rune(text)
	for excess := width(head+text) - columns; excess > 0; tail = tail[1:] {
		excess -= runeWidth(tail[0])
	}
	return head + string(tail)
}

// onlyIf returns the text if the condition holds, and otherwise "".
func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// nonEmpty returns the texts that are not empty.
func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
}

// joinNonEmpty joins the texts that are not empty.
func joinNonEmpty(separator string, texts ...string) string {
	return strings.Join(nonEmpty(texts...), separator)
}

// labelled puts a label before a value. It returns "" if the value is empty.
func labelled(label, value string) string { return onlyIf(value != "", label+value) }

// known formats a count or a size. It returns "" for 0, which means that the log does not give it.
func known[T int | int64](n T) string { return onlyIf(n != 0, strconv.FormatInt(int64(n), 10)) }

// simulatedNote follows a heading whose figures are simulated.
func simulatedNote(simulated bool) string { return onlyIf(simulated, " [simulated]") }

// simulatedMark follows a figure in a table. It is one column wide either way.
func simulatedMark(simulated bool) string {
	if simulated {
		return "*"
	}
	return " "
}
