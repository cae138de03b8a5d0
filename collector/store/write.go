package store

import (
	"cmp"
	"maps"
	"slices"

	"fabricbench/collector/fleet"
	"fabricbench/collector/internal/identity"
	"fabricbench/collector/internal/judge"
)

// EncodedJob is a job as the rows that will be inserted. Their first value is left for the job's key.
type EncodedJob struct {
	rows     []encodedRow
	bytes    int
	date     int64
	isGraded bool
	err      error
}

type encodedRow struct {
	target string
	values row
}

// Encode prepares a job for InsertJobs, which needs no lock. It takes an inventory for each of the job's nodes.
func Encode(job *identity.Job, summary *judge.Summary, inventories []map[string]string) (*EncodedJob, error) {
	e := &EncodedJob{date: summary.Date.Unix(), isGraded: summary.IsGraded()}
	e.add(jobTable.target(), jobTable.fields(job.Job))
	e.add(fingerprintTarget, fingerprintValues(job))
	e.add(summaryTarget, append(summaryValues(summary), asJSON(fleet.EvidenceOf(job.Job, summary.Hosts))))
	addNumbered(e, findingTable, job.Findings)
	addNumbered(e, runTable, job.Runs)
	addNumbered(e, detailTable, job.Runs)
	addNumbered(e, nodeTable, nodeRowsOf(job.Job, inventories))
	addNumbered(e, sweptTable, sweptRowsOf(job.Job))
	return e, e.err
}

func (e *EncodedJob) add(target string, fields []any, number ...any) {
	values, err := rowOf(slices.Concat([]any{nil}, number, fields))
	e.rows = append(e.rows, encodedRow{target, values})
	e.bytes += sizeOf(values)
	e.err = cmp.Or(e.err, err)
}

func addNumbered[T any](e *EncodedJob, t *table[T], values []T) {
	for i := range values {
		e.add(t.target(), t.fields(&values[i]), int64(i+1))
	}
}

// Bytes is roughly how much there is to store.
func (e *EncodedJob) Bytes() int { return e.bytes }

// LastKey returns the highest key of a job, or 0.
func (tx *Tx) LastKey() (key int, err error) {
	tx.scanOne([]any{orNull(&key)}, "SELECT max(key) FROM job")
	return key, tx.err
}

// DeleteJobs removes jobs with all their rows.
func (tx *Tx) DeleteJobs(keys []int) {
	for _, key := range keys {
		tx.exec("DELETE FROM job WHERE key = ?", key) // a trigger does the rest
	}
}

// InsertJobs adds jobs under keys that are free.
func (tx *Tx) InsertJobs(jobs map[int]*EncodedJob) {
	byTarget := map[string][]row{}
	staleFrom, first := int64(NotStale), int64(NotStale)
	for _, key := range slices.Sorted(maps.Keys(jobs)) {
		job := jobs[key]
		for _, r := range job.rows {
			r.values[0] = int64(key)
			byTarget[r.target] = append(byTarget[r.target], r.values)
		}
		first = min(first, job.date)
		if job.isGraded {
			staleFrom = min(staleFrom, job.date)
		}
	}
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		tx.insert(target, byTarget[target])
	}
	if staleFrom != NotStale {
		tx.markStale(staleFrom)
	}
	if first != NotStale {
		tx.markFleetStale(first)
	}
}

// UpdateOrigin writes a stored job's new path, id, date and supplied facts, and leaves its results as they are.
func (tx *Tx) UpdateOrigin(job *identity.Job) {
	summaries, _ := tx.SummariesOf([]int{job.Key}) // tx keeps the error
	for _, summary := range summaries {
		from := min(summary.Date.Unix(), job.Date().Unix())
		if summary.IsGraded() {
			tx.markStale(from)
		}
		tx.markFleetStale(from)
		summary.SetOrigin(job.Job)
		tx.exec("UPDATE summary SET ("+summaryOwnColumns+") = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE job = ?",
			append(summaryValues(&summary), job.Key)...)
	}
	tx.exec("UPDATE job SET path = ?, log = ?, id = ?, modified = ?, redated = ?, supplied = ? WHERE key = ?",
		job.Path, job.Log, orNull(&job.ID), asTime(&job.Modified), asTime(&job.Redated), asJSON(&job.Supplied), job.Key)
	tx.exec("UPDATE fingerprint SET id = ?, named = ? WHERE job = ?", orNull(&job.ID), job.Named, job.Key)
}
