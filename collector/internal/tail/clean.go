package tail

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

const escape = 0x1b

// appendClean appends a line without what terminals, editors and web pages add to it.
func appendClean(clean, text []byte) []byte {
	for {
		plain := indexUnusual(text)
		clean, text = append(clean, text[:plain]...), text[plain:]
		if len(text) == 0 {
			return clean
		}
		r, size := utf8.DecodeRune(text)
		if size == 1 {
			r = rune(text[0]) // what is not UTF-8 reads as Latin-1, in which µ and ± survive
		}
		switch {
		case r == 0: // NFS shows these where a write has not arrived
			size = len(text) - len(bytes.TrimLeft(text, "\x00"))
		case r == '\ufeff' || r == '\u200b': // cat leaves byte order marks in the middle of a file
		case r == escape && len(text) > 1:
			size = escapeLength(text)
		case unicode.IsSpace(r):
			clean = append(clean, ' ')
		default:
			clean = utf8.AppendRune(clean, r)
		}
		text = text[size:]
	}
}

// escapeLength measures the code at the start of text: a colour, a move of the cursor or a window's title.
func escapeLength(text []byte) int {
	end := 2
	switch text[1] {
	case '[':
		for end < len(text) && ' ' <= text[end] && text[end] <= '?' {
			end++
		}
		return min(end+1, len(text))
	case '(':
		return min(3, len(text))
	case ']':
		// The title ends at a bell, or at another code.
		if length := bytes.IndexAny(text[end:], "\a\x1b"); length >= 0 {
			if end += length; text[end] == '\a' {
				end++
			}
		}
		return end
	case '\\':
		return end
	}
	return 1
}
