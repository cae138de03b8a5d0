// Package marker reads and writes the lines by which a job tells the collector about itself:
//
//	fabricbench: KIND name=value name="quoted value"
//
// Values are quoted as in Go where they must be. docs/reference/formats.md lists the kinds and their names.
package marker

import (
	"strconv"
	"strings"

	"fabricbench/collector/secret"
	"fabricbench/collector/textutil"
)

// Tag starts a marker, after any prefix that a launcher has added.
const Tag = "fabricbench: "

// Kind is the word after the Tag.
type Kind string

// The kinds.
const (
	Job        Kind = "job"        // the first line of a log
	Stderr     Kind = "stderr"     // the same in a separate error file
	Errors     Kind = "errors"     // names that file in the log
	Nodes      Kind = "nodes"      // the job's host list
	Workload   Kind = "workload"   // its name, profile and label
	Hardware   Kind = "hardware"   // what the profile says of the cluster
	Matrix     Kind = "matrix"     // the job's cell in a matrix of settings
	Pins       Kind = "pins"       // the image and its versions
	Parameters Kind = "parameters" // of the workload
	Env        Kind = "env"        // the variables that bear on the fabric
	Simulated  Kind = "simulated"  // printed by a stand-in for a benchmark
	Probes     Kind = "probes"     // names the folder of probe files
	Sweep      Kind = "sweep"      // names a sweep's folder
	Progress   Kind = "progress"   // a sweep's word to whoever follows its log
	Drain      Kind = "drain"      // the nodes that a sweep has drained, or why it could not
	Cores      Kind = "cores"      // core dumps are on
	Stack      Kind = "stack"      // a rank's backtrace
	Step       Kind = "step"       // a program is about to start
	Started    Kind = "started"    // a node's container has started
	Task       Kind = "task"       // a node's own copy of a program starts, or has ended
	Inside     Kind = "inside"     // what doctor's trial has found in a container
	Fact       Kind = "fact"       // a piece of a node's answer to doctor, cores or probe; it is in no log
	Exit       Kind = "exit"       // the last line of a log
)

// maxPairs bounds what is kept of one line.
const maxPairs = 256

// Marker is a line that has been read.
type Marker struct {
	Kind   Kind
	Values map[string]string
}

// Parse reads a line, and reports whether it is a marker. The kind may be one that only a later release knows.
func Parse(line string) (Marker, bool) {
	prefix, rest, _ := strings.Cut(line, Tag)
	// Under `set -x` the shell prints each echo before it runs it.
	if strings.HasPrefix(prefix, "+") || strings.Contains(prefix, "+ echo ") {
		return Marker{}, false
	}
	kind, rest, _ := strings.Cut(strings.TrimSpace(rest), " ")
	values := map[string]string{}
	for rest != "" {
		name, after, found := strings.Cut(strings.TrimLeft(rest, " "), "=")
		if !found || strings.Contains(name, " ") {
			return Marker{}, false
		}
		var value string
		if quoted, err := strconv.QuotedPrefix(after); err == nil {
			value, _ = strconv.Unquote(quoted)
			value, rest = strings.ToValidUTF8(value, "\uFFFD"), after[len(quoted):]
		} else {
			value, rest, _ = strings.Cut(after, " ")
		}
		if len(values) < maxPairs {
			values[name] = value
		}
	}
	return Marker{Kind(kind), values}, len(values) > 0
}

var bareValue = textutil.LazyRegexp("^[!#-&(-\\[\\]-_a-~]+$") // printable, without a space, a quote or a backslash

// Pair writes name=value. It leaves out the secrets in the value, since logs get passed around.
func Pair(name, value string) string { return ExactPair(name, secret.Redact(value)) }

// ExactPair is Pair for a value that a reader needs whole, such as a path or a host list, even if it looks random.
func ExactPair(name, value string) string {
	if !bareValue().MatchString(value) {
		value = strconv.Quote(value)
	}
	return name + "=" + value
}

// Error writes a line of free text that the diagnosis reports as an error of the job.
func Error(text string) string { return Tag + "error: " + text }

// Warning writes a line of free text that the diagnosis may report as a warning.
func Warning(text string) string { return Tag + "warning: " + text }

// Line writes one marker of pairs that Pair has written.
func (k Kind) Line(pairs ...string) string {
	return Tag + string(k) + " " + strings.Join(pairs, " ")
}

// Lines spreads pairs over short markers, which a reader joins again. There is none for no pairs.
func (k Kind) Lines(pairs []string) (lines []string) {
	const width = 100
	for _, pair := range pairs {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(pair) < width {
			lines[last] += " " + pair
		} else {
			lines = append(lines, k.Line(pair))
		}
	}
	return lines
}
