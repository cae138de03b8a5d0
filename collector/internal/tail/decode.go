package tail

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read hands over every line of a finished log, which may be gzipped or UTF-16.
func Read(log io.Reader, receive func(Line)) error {
	text, err := decode(log)
	if err != nil {
		return err
	}
	lines := Splitter{Receive: receive}
	if _, err := io.Copy(&lines, text); err != nil {
		return err
	}
	lines.Flush()
	return nil
}

func decode(log io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(log)
	magic, err := buffered.Peek(2)
	if err != nil && err != io.EOF {
		return nil, err
	}
	if bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		log = unzipped
	} else {
		log = buffered
	}
	return transform.NewReader(log, unicode.BOMOverride(transform.Nop)), nil
}
