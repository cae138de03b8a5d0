package store

import (
	"context"
	"math"
	"time"
)

// MaxEntries is how many one Save takes.
const MaxEntries = 2000

// A process that waits for the lock tries every 100 ms, and would never find it free between a long
// collection's transactions. So that pauses for yieldTime after every turnTime.
const (
	turnTime  = 5 * time.Second
	yieldTime = 120 * time.Millisecond
)

// Entry is what came of reading a log.
type Entry struct {
	Path     string
	Stamp    string    // changes when the log or the way it is read changes
	Seen     time.Time // when it had that stamp
	Replaces string    // the stamp that was stored before it was read
	// Identity stays the same when the log is moved or gzipped; a stream has none.
	Identity   string
	Checkpoint Checkpoint
	Job        *Packed // nil for a file that is no job's log
}

// Bytes is roughly how much there is to store.
func (e *Entry) Bytes() int {
	bytes := len(e.Checkpoint.Log) + len(e.Checkpoint.Errors)
	if e.Job != nil {
		bytes += e.Job.bytes
	}
	return bytes
}

// Outcome is what Save did with an entry.
type Outcome int

// The outcomes.
const (
	NoJob Outcome = iota
	New
	Changed
	Unchanged // another collector has stored the same, or something later
)

// Save stores all of the entries or none. Each replaces what its log gave before, under the same key.
// An entry takes over the job of a path that isGone, if it has the identity of the log that was there.
func (s *Store) Save(ctx context.Context, entries []Entry, isGone func(path string) bool) ([]Outcome, error) {
	if time.Duration(s.saving.Load()) > turnTime {
		s.saving.Store(0)
		time.Sleep(yieldTime)
	}
	defer func(start time.Time) { s.saving.Add(int64(time.Since(start))) }(time.Now())

	outcomes := make([]Outcome, len(entries))
	return outcomes, s.update(ctx, func(w *writer) {
		replacer := newReplacer(w, entries, isGone)
		sources, checkpoints, jobs := newInserter(w, sourceTable), newInserter(w, checkpointTable), newInserter(w, jobTable)
		findings, runs, details := newInserter(w, findingTable), newInserter(w, runTable), newInserter(w, detailTable)
		nodes, briefs, swept := newInserter(w, nodeTable), newInserter(w, briefTable), newInserter(w, sweptTable)
		staleFrom := int64(math.MaxInt64)
		for n := range entries {
			var file *source
			entry := &entries[n]
			if file, outcomes[n] = replacer.makeRoom(entry); file == nil {
				continue
			}
			sources.add(sourceTable.rowOf(file))
			if entry.Checkpoint.Log != nil || entry.Checkpoint.Errors != nil {
				checkpoints.add(row{entry.Path, entry.Checkpoint.Log, entry.Checkpoint.Errors})
			}
			if job := entry.Job; job != nil {
				jobs.add(job.job, file.job)
				briefs.add(job.brief, file.job)
				if job.gradedAt != nil {
					staleFrom = min(staleFrom, *job.gradedAt)
				}
				findings.addNumbered(job.findings, file.job)
				runs.addNumbered(job.runs, file.job)
				details.addNumbered(job.details, file.job)
				nodes.addNumbered(job.nodes, file.job)
				swept.addNumbered(job.swept, file.job)
			}
		}
		for _, table := range []*inserter{sources, checkpoints, jobs, briefs, findings, runs, details, nodes, swept} {
			table.flush()
		}
		if staleFrom < math.MaxInt64 {
			w.write("UPDATE grading SET stale_from = min(?1, coalesce(stale_from, ?1))", named(staleFrom))
		}
	})
}
