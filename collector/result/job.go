// Package result holds the values that every part of fabricbench shares. Their JSON form is
// what `report --format json` prints. What a log does not say is nil, zero or empty, never a guess.
package result

import (
	"slices"
	"time"
)

// Job is everything that a log says of one job, with the files that the job left beside it.
type Job struct {
	ID      string  `json:"id,omitempty"`   // Slurm's; it repeats across clusters, so it is no key
	Log     string  `json:"log"`            // the log's file name
	Path    string  `json:"path"`           // of the log: an absolute one, or "stream:" and a hash of the content
	Line    int     `json:"line,omitempty"` // at which the job starts, if other jobs came before it in the log
	Verdict Verdict `json:"verdict"`
	// Simulated is set when the figures came from a stand-in program and say nothing about hardware.
	Simulated bool      `json:"simulated,omitempty"`
	Modified  time.Time `json:"modified,omitzero"` // of the log
	// Redated is set if the job was dated in the future when it was read, and is when its log had really last changed.
	Redated time.Time `json:"redated,omitzero"`
	// Supplied is what the user has said of the job's log when it was collected.
	Supplied Supplied `json:"supplied,omitzero"`

	// These come from the marker lines of a script that fabricbench rendered.
	Cluster    string            `json:"cluster,omitempty"`
	Workload   string            `json:"workload,omitempty"`
	Target     string            `json:"target,omitempty"` // unless it is Slurm
	Profile    string            `json:"profile,omitempty"`
	Label      string            `json:"label,omitempty"`
	Image      string            `json:"image,omitempty"`
	NodeList   string            `json:"nodelist,omitempty"`
	Started    time.Time         `json:"started,omitzero"`
	Ended      time.Time         `json:"ended,omitzero"`
	ExitStatus *int              `json:"exit_status,omitempty"`
	Pins       map[string]string `json:"pins,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	Hardware   Hardware          `json:"hardware,omitzero"`
	// GPUsPerNode is how many the job used.
	GPUsPerNode int `json:"gpus_per_node,omitempty"`
	// The jobs of a matrix share its id, and each has its own values of what was varied.
	MatrixID string            `json:"matrix_id,omitempty"`
	Matrix   map[string]string `json:"matrix,omitempty"`
	// Script is the one that `run` left beside the log, without the values that may be secrets.
	Script string `json:"script,omitempty"`

	Attempts int `json:"attempts,omitempty"` // set if Slurm started the job more than once
	// These come from NCCL's debug lines outside any run, as in a training job's log.
	Versions map[string]string `json:"versions,omitempty"`
	NCCL     *NCCL             `json:"nccl,omitempty"`

	Nodes  []Node  `json:"topology,omitempty"` // from the job's probe files
	Stacks []Stack `json:"stacks,omitempty"`   // of a job with core dumps

	// Hosts are those that its log mentions. In a job that was loaded without its ranks they stand in for those.
	Hosts []string `json:"-"`

	Sweep *Sweep `json:"sweep,omitempty"`

	Findings []Finding `json:"findings"` // root cause first
	Runs     []Run     `json:"runs"`     // in the log's order
}

// Date is when the job started or, failing that, when its log was last written.
func (j *Job) Date() time.Time {
	switch {
	case !j.Redated.IsZero():
		return j.Redated
	case j.Started.IsZero():
		return j.Modified
	}
	return j.Started
}

// StopsShort reports whether a run of the last attempt is incomplete. Runs of earlier attempts do not count, because
// Slurm has stopped them.
func (j *Job) StopsShort() bool {
	return slices.ContainsFunc(j.Runs, func(run Run) bool { return !run.Complete && run.Attempt == j.Attempts })
}

// HasFinding reports whether the job has a finding of a code.
func (j *Job) HasFinding(code string) bool {
	return slices.ContainsFunc(j.Findings, func(f Finding) bool { return f.Code == code })
}

// Verdict is the judgement of a job.
type Verdict string

// The verdicts.
const (
	WrongData  Verdict = "wrong-data"
	Failed     Verdict = "failed"
	Incomplete Verdict = "incomplete" // a run stops short with no known cause, or still runs
	Slow       Verdict = "slow"
	Unjudged   Verdict = "unjudged" // nothing failed, and there is no reference to compare with
	Pass       Verdict = "pass"
)

// WorstFirst lists the verdicts. It must not be changed.
var WorstFirst = []Verdict{WrongData, Failed, Incomplete, Slow, Unjudged, Pass}

// Worse returns the worse of two verdicts. An empty one yields to any.
func Worse(a, b Verdict) Verdict {
	if a == "" || b != "" && slices.Index(WorstFirst, b) < slices.Index(WorstFirst, a) {
		return b
	}
	return a
}

// Sound reports whether nothing went wrong, so that the verdict rests on the figures.
func (v Verdict) Sound() bool { return v.OK() || v == Slow }

// OK reports whether a check should let the verdict through.
func (v Verdict) OK() bool { return v == Pass || v == Unjudged }

// Finding is something in a log that an admin should know. Repeats are folded into one.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	File     string   `json:"file,omitempty"`  // the job's error file or a probe's, if the lines are there
	Line     int      `json:"line,omitempty"`  // of the evidence, from 1; 0 for a probe that is in no file
	Lines    []int    `json:"lines,omitempty"` // of unreadable rows, where there are several
	Count    int      `json:"count"`
	Evidence string   `json:"evidence"`
	Context  []string `json:"context,omitempty"` // more suspicious lines, where the cause is unknown
	Nodes    []string `json:"nodes,omitempty"`   // those that the log accuses
	Ranks    []int    `json:"ranks,omitempty"`
	GPUs     []GPUID  `json:"gpus,omitempty"` // that a test of each GPU has found so; both ends of a pair
	Advice   string   `json:"advice"`
}

// Cause is a kind of finding.
type Cause struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Advice   string   `json:"advice"`
}

// Severity says how much a finding matters.
type Severity string

// Only an Error fails a job.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)
