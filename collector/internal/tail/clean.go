package tail

import (
	"bytes"
	"regexp"
)

// Colour and cursor codes, window titles, byte order marks (cat leaves them mid-file), zero-width
// spaces, and the NULs that NFS shows where a write has not arrived.
var invisible = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B|[\x{feff}\x{200b}\x00]+`)

// clean removes what terminals, editors and web pages add to a line.
func clean(text []byte) []byte {
	for _, c := range text {
		if c < ' ' || c > '~' {
			text = invisible.ReplaceAll(text, nil)
			text = bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" "))
			return bytes.ReplaceAll(text, []byte("\t"), []byte(" "))
		}
	}
	return text
}
