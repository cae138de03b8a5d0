package diagnose

import (
	"cmp"
	"regexp"

	"fabricbench/collector/result"
)

// rule recognises a cause by what a line says, wherever in the line it stands. docs/reference/causes.md
// describes its keys.
type rule struct {
	code       string
	advice     string // a site's own; without it the catalogue's is given
	variant    string // of the catalogue's advice
	severity   result.Severity
	kind       kind
	blames     string
	forgivenBy string

	has, also, unless []string
	exception         exceptionKind         // in place of has
	matches           func() *regexp.Regexp // nil for any line
	with, notAfter    []string              // phrases on other lines
}

// ignore is the severity of lines that give no finding, and are not suspicious either.
const ignore result.Severity = "ignore"

// kind orders errors. Ranks interleave their output and a symptom may print before its cause, so the kind counts
// before the position.
type kind int

const (
	specific kind = iota + 1
	link          // specific, but another cause can bring it about
	scheduler
	crash
	lead // it may be the cause, or follow from a crash
	symptom
	cancellation
	// The next four follow from any of the above, and show only where nothing else does.
	abort
	taskFailure
	stepCancellation
	scriptFailure
	// lateCancellation is a cancellation or a time limit that came after an error.
	lateCancellation
)

// kindNames are the values of the key kind, from specific on.
var kindNames = []string{
	"cause", "link", "scheduler", "crash", "lead", "symptom", "cancellation", "abort", "failure", "step-cancellation",
}

// The values of the key blames.
const (
	blameReporter = "printer"
	blamePeer     = "peer"
	blameBoth     = "both"
	blameSilent   = "silent" // the ranks that did not print the line
	blameNobody   = "nobody"
)

var blameNames = []string{blameReporter, blamePeer, blameBoth, blameSilent, blameNobody}

// The values of the key forgiven_by, which says what shows that a job survived an error.
const (
	forgivenByNothing  = "nothing"
	forgivenByRerun    = "rerun"    // results or much output follow the death of a process
	forgivenByRecovery = "recovery" // as success, unless the line came during a benchmark
	forgivenBySuccess  = "success"  // the whole job went well
	forgivenByResults  = "results"  // they follow it, as they follow a complaint at start-up
	forgivenByOutput   = "output"   // it is not at the end of the log
	forgivenByAnything = "anything" // no process dies soon after, or another error explains that
)

var forgivenByNames = []string{
	forgivenByResults, forgivenBySuccess, forgivenByNothing,
	forgivenByRerun, forgivenByRecovery, forgivenByOutput, forgivenByAnything,
}

// fits reports whether a line that holds one of the rule's phrases meets its other conditions too.
func (r *rule) fits(text []byte) bool {
	return (r.also == nil || containsAny(text, r.also)) && !containsAny(text, r.unless) &&
		(r.matches == nil || r.matches().Match(text))
}

// readsLines reports whether lines can fit the rule. Others only set the properties of a code.
func (r *rule) readsLines() bool { return r.has != nil || r.exception != noException }

// isFinal reports whether the rule's lines alone prove that a process or the job has ended badly.
func (r *rule) isFinal() bool {
	return r.severity == result.Error && r.kind >= scheduler && r.forgivenBy == forgivenByNothing
}

// progressNeeded returns how many lines of training show that a job went on after one of the rule's lines.
func (r *rule) progressNeeded() int {
	if r.forgivenBy == forgivenByRerun {
		return manyProgressLines
	}
	return fewProgressLines
}

// inherit fills in what the rule leaves out.
func (r *rule) inherit(from *rule) {
	r.advice = cmp.Or(r.advice, from.advice)
	r.severity = cmp.Or(r.severity, from.severity)
	r.kind = cmp.Or(r.kind, from.kind)
	r.blames = cmp.Or(r.blames, from.blames)
	r.forgivenBy = cmp.Or(r.forgivenBy, from.forgivenBy)
}
