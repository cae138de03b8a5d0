// Package tail finds logs and turns their bytes into lines, for finished files and growing ones.
package tail

import "bytes"

// maxLine bounds memory on a file without newlines. A longer line is handed over in pieces.
const maxLine = 1 << 20

// Line is a line of a log without its ending. Text is valid only during the call that receives it.
type Line struct {
	Text   []byte
	Number int  // from 1, as grep -n counts
	Cut    bool // no ending followed, so the writer may have been stopped in the middle of a word
}

// Splitter is an io.Writer that hands each line to Receive, however the bytes are divided among writes.
type Splitter struct {
	Receive  func(Line)
	held     []byte
	newlines int
}

// Write never fails.
func (s *Splitter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		text, after, ended := bytes.Cut(rest, []byte{'\n'})
		if room := maxLine - len(s.held); len(text) > room {
			s.held = append(s.held, text[:room]...)
			s.Flush()
			rest = rest[room:]
			continue
		}
		if len(s.held) > 0 || !ended {
			s.held = append(s.held, text...)
			text = s.held
		}
		if ended {
			s.emit(text, false)
			s.held = s.held[:0]
			s.newlines++
		}
		rest = after
	}
	return len(data), nil
}

// Flush hands over a last line that has no newline.
func (s *Splitter) Flush() {
	s.emit(s.held, true)
	s.held = s.held[:0]
}

// emit also splits at carriage returns: CRLF files and progress bars end their lines with them.
func (s *Splitter) emit(text []byte, cut bool) {
	for len(text) > 0 {
		part, rest, ended := bytes.Cut(text, []byte{'\r'})
		if len(part) > 0 {
			s.Receive(Line{Text: clean(part), Number: s.newlines + 1, Cut: cut && !ended})
		}
		text = rest
	}
}
