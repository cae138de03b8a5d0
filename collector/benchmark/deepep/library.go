package deepep

import (
	"cmp"
	"slices"
	"strings"
)

// libraryEvidence is what a log has shown of which library runs. The results of DeepEP V1 and UCCL-EP look alike, and
// UCCL-EP's errors even say "DeepEP", so it goes by what is printed while a test starts.
type libraryEvidence struct {
	Workload string // as our script names it
	Latest   string // the tool of the last line that only one of the two prints
}

var (
	ucclPhrases = []string{"Registered proxies for device"}
	// DeepEP V1 runs on NVSHMEM, which UCCL-EP does not use.
	nvshmemPhrases = []string{"NVSHMEM v", "NVSHMEM INFO", "init failed for transport: IB"}
)

// read notes a line that shows the library, and reports whether it was one.
func (e *libraryEvidence) read(text string) bool {
	isInText := func(phrase string) bool { return strings.Contains(text, phrase) }
	switch {
	case slices.ContainsFunc(ucclPhrases, isInText):
		e.Latest = ucclEP
	case slices.ContainsFunc(nvshmemPhrases, isInText):
		e.Latest = deepEP
	default:
		return false
	}
	return true
}

// tool returns the Tool of a V1 run that starts now. Without evidence it is uccl-ep, so that such logs keep the
// history that they have under that name.
func (e *libraryEvidence) tool() string { return cmp.Or(e.Workload, e.Latest, ucclEP) }
