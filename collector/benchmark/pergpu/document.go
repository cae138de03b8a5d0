package pergpu

import (
	"encoding/json"

	"fabricbench/collector/internal/parse"
	"fabricbench/collector/textutil"
)

// maxDocument bounds the bytes of a Document.
const maxDocument = 8 << 20

// Document is a JSON object that is collected line by line, since each line may have a launcher's label.
type Document struct {
	Text     []byte
	Depth    int
	InString bool // srun cuts a long line in two
}

// startsJSON tells a line of a document from a message between its lines, such as "[CUDA_ERROR_UNKNOWN] ...".
var startsJSON = textutil.LazyRegexp(`^(?:[{}\]",\d]|\[(?:$|[^A-Za-z])|null)`)

// CutDocument returns the text of a line from a JSON key on, if the line is JSON and opens an object under that key.
func CutDocument(text, key string) (from string, found bool) {
	at := parse.IndexDocument(text, key)
	if at < 0 || at > 0 && text[0] != '{' {
		return "", false
	}
	return text[at:], true
}

// StartDocument starts an output that is a JSON object. The brace before its first key is taken as read.
func (r *Reader[T]) StartDocument(source string, line int) *Output[T] {
	output := r.Start(source, line)
	output.Document = &Document{Text: []byte("{"), Depth: 1}
	return output
}

// FeedDocument adds a line to an output's document. Once that is whole it decodes it, and reports whether it could.
// The rest is what follows it on the line.
func (r *Reader[T]) FeedDocument(output *Output[T], text string, into any) (decoded bool, rest string) {
	d := output.Document
	if !d.InString && !startsJSON().MatchString(text) || len(d.Text) > maxDocument {
		return false, ""
	}
	end := d.scan(text)
	if d.Text = append(d.Text, text[:end]...); d.Depth > 0 {
		return false, ""
	}
	output.Document = nil
	if output.Mixed || json.Unmarshal(d.Text, into) != nil {
		r.Unreadable(output.Line, parse.Keep(string(d.Text), parse.MaxName))
		return false, ""
	}
	output.End()
	return true, text[end:]
}

// scan follows a line's braces, and returns how much of the line belongs to the document.
func (d *Document) scan(text string) int {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			d.InString = !d.InString
		case d.InString && c == '\\':
			i++
		case !d.InString && c == '{':
			d.Depth++
		case !d.InString && c == '}':
			if d.Depth--; d.Depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
