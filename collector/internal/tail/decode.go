package tail

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Past its first freeText bytes, a gzip file may unpack to maxRatio times its size. Debug logs reach 10 to 30.
const (
	freeText = 64 << 20
	maxRatio = 200
)

const (
	magicLength = 6
	gzipMagic   = "\x1f\x8b"
)

// unpackers names the program for each kind of compression that is not read.
var unpackers = map[string]string{"\xfd7zXZ\x00": "xzcat", "\x28\xb5\x2f\xfd": "zstdcat", "BZh91A": "bzcat", "PK\x03\x04": "unzip -p"}

// isPlain reports whether a log that starts so can be read from any of its lines on.
func isPlain(head []byte) bool {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	return len(head) >= 2 && !starts(gzipMagic) && !starts("\xff\xfe") && !starts("\xfe\xff") && unpackerOf(head) == ""
}

func unpackerOf(head []byte) string {
	for magic, program := range unpackers {
		if bytes.HasPrefix(head, []byte(magic)) {
			return program
		}
	}
	return ""
}

// decode returns the text of a log that may be gzipped or UTF-16.
func decode(log io.Reader) (io.Reader, error) {
	var packed int64
	buffered := bufio.NewReaderSize(counter{log, func(n int) { packed += int64(n) }}, 64<<10)
	head, err := buffered.Peek(magicLength)
	if err != nil && err != io.EOF {
		return nil, err
	}
	if program := unpackerOf(head); program != "" {
		return nil, fmt.Errorf("of compressed files only gzip is read; use `%s FILE | fabricbench collect -`", program)
	}
	log = buffered
	if bytes.HasPrefix(head, []byte(gzipMagic)) {
		text, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, damaged(err)
		}
		log = &unzipper{text: text, packed: &packed}
	}
	return transform.NewReader(log, unicode.BOMOverride(transform.Nop)), nil
}

type unzipper struct {
	text     io.Reader
	packed   *int64
	unpacked int64
}

func (u *unzipper) Read(into []byte) (int, error) {
	n, err := u.text.Read(into)
	if u.unpacked += int64(n); u.unpacked > freeText+maxRatio*(*u.packed) {
		return n, fmt.Errorf("it unpacks to over %d times its size; if it is a log, use `zcat FILE | fabricbench collect -`", maxRatio)
	}
	return n, damaged(err)
}

func damaged(err error) error {
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable || err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("the gzip file is damaged or cut short (%w); `zcat FILE | fabricbench collect -` reads what is left", err)
}

// counter tells how much was read.
type counter struct {
	io.Reader
	add func(bytes int)
}

func (c counter) Read(into []byte) (int, error) {
	n, err := c.Reader.Read(into)
	c.add(n)
	return n, err
}
