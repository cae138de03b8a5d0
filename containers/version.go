package containers

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	releaseText = regexp.MustCompile(`^(?:v|rocm-)?(\d+(?:\.\d+)+)`)
	commitText  = regexp.MustCompile(`^[0-9a-f]{7,40}$`)
)

// release is a version's numbers. That of a commit or a branch is empty, and neither below nor above any other.
type release []int

func parseRelease(text string) (r release) {
	if match := releaseText.FindStringSubmatch(text); match != nil {
		for part := range strings.SplitSeq(match[1], ".") {
			n, _ := strconv.Atoi(part) // digits; too many give the largest int
			r = append(r, n)
		}
	}
	return r
}

func (r release) atLeast(other string) bool {
	return len(r) > 0 && slices.Compare(append(slices.Clone(r), 0, 0), parseRelease(other)) >= 0
}

func (r release) below(other string) bool { return len(r) > 0 && !r.atLeast(other) }
