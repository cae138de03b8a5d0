// Package catalogue holds every kind of finding, with its severity and advice. Logs, probes, figures and sweeps name
// a cause by its code, and take the words from here.
package catalogue

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"fabricbench/collector/result"
)

//go:embed causes.yaml
var causesFile []byte

// Entry is one kind of finding.
type Entry struct {
	Code     string
	Severity result.Severity // the highest that it can have; an error if the file gives none
	Advice   string
	// Variants replace the advice for one program, or where more is known.
	Variants map[string]string
	// CoreDumps is added to the advice of a job that could have had --core-dumps, and did not.
	CoreDumps string `yaml:"core_dumps"`
	// Hardware is empty for a cause in a log that comes from a program or a setting. It never counts against a node.
	Hardware Hardware
}

// Hardware is how strongly a cause in a log points at a node's hardware.
type Hardware string

// The strengths.
const (
	Proven       Hardware = "proven"        // the node that reports it has a fault
	Likely       Hardware = "likely"        // a node or a link has failed, though perhaps not the one that reports it
	Possible     Hardware = "possible"      // a bug in a user's program can look the same
	InBenchmarks Hardware = "in-benchmarks" // in a user's program it is nearly always a bug
)

// All returns the entries in the file's order. Callers must not change them.
var All = sync.OnceValue(func() (entries []Entry) {
	if err := yaml.Unmarshal(causesFile, &entries); err != nil {
		panic(err) // no test passes with a fault in the embedded file
	}
	for i := range entries {
		entries[i].Severity = cmp.Or(entries[i].Severity, result.Error)
	}
	return entries
})

// Lookup returns the entry of a code, and whether there is one.
func Lookup(code string) (Entry, bool) {
	at := slices.IndexFunc(All(), func(entry Entry) bool { return entry.Code == code })
	if at < 0 {
		return Entry{}, false
	}
	return All()[at], true
}

// Finding returns a finding of a code, seen once. The caller adds where, and the evidence.
func Finding(code string) result.Finding {
	entry, known := Lookup(code)
	if !known {
		panic("causes.yaml lacks the code " + code)
	}
	return result.Finding{Code: code, Severity: entry.Severity, Advice: entry.Advice, Count: 1}
}

// AdviceFor returns the first of the variants that the entry has, or else its plain advice.
func (e Entry) AdviceFor(variants ...string) string {
	for _, name := range variants {
		if advice, known := e.Variants[name]; known {
			return advice
		}
	}
	return e.Advice
}

// Cause returns the entry as `list causes` shows it.
func (e Entry) Cause() result.Cause {
	return result.Cause{Code: e.Code, Severity: e.Severity, Advice: strings.TrimSpace(e.Advice + " " + e.CoreDumps)}
}
