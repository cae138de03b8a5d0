package textutil

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Unknown returns the error for a name that is not valid. It suggests a near miss, if there is one, and lists the
// valid names.
func Unknown(kind, name string, valid []string) error {
	hint := ""
	if meant, found := NearMiss(name, valid); found {
		hint = fmt.Sprintf("; did you mean %q?", meant)
	}
	return fmt.Errorf("unknown %s %q%s (valid: %s)", kind, name, hint, cmp.Or(strings.Join(valid, ", "), "none"))
}

// NearMiss returns the valid name that the user probably meant to type, and whether there is one. Every "did you
// mean" comes from here. A name that is only the least different is not returned, because a wrong guess misleads.
func NearMiss(typed string, valid []string) (meant string, found bool) {
	typed = plainName(typed)
	best, fewestEdits := unrelated, 0
	for _, name := range valid {
		plain := plainName(name)
		edits := levenshtein.ComputeDistance(typed, plain)
		if kind := missOf(typed, plain, edits); kind < best || kind == best && edits < fewestEdits {
			meant, best, fewestEdits = name, kind, edits
		}
	}
	return meant, best != unrelated
}

// plainName leaves out the case and the separators of a name.
func plainName(name string) string {
	return strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
}

// miss is the way in which a typed name differs from a valid one. The most likely comes first.
type miss int

const (
	shortened   miss = iota // nccl for nccl-tests
	mistyped                // colective for collective, reprot for report
	otherEnding             // iterations for iters, integer for int
	unrelated
)

// missOf compares two plain names that are so many edits apart.
func missOf(typed, valid string, edits int) miss {
	const minLength = 3 // shorter names resemble too many others
	shorter := min(len(typed), len(valid))
	stem := max(minLength+1, shorter-1)
	switch {
	case typed == valid:
		return shortened
	case shorter < minLength:
		return unrelated
	case strings.HasPrefix(valid, typed):
		return shortened
	case edits <= max(1, shorter/4), edits == 2 && haveSameLetters(typed, valid):
		return mistyped
	case strings.HasPrefix(typed, valid), shorter >= stem && typed[:stem] == valid[:stem]:
		return otherEnding
	}
	return unrelated
}

func haveSameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}
