package store

import (
	"context"
	"fmt"
	"strings"

	"fabricbench/collector/fleet"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
)

// StoredJob is a job as it was stored: with the verdict of its log alone, and no judgements.
type StoredJob struct {
	result.Job
	Summary  judge.Summary
	Changes  []NodeChange
	Evidence *fleet.Evidence // only if it was loaded without its rows
}

// Load returns the jobs that have some keys. Only withRows do they have their devices, table rows and topology, which
// are most of a database.
func (s *Store) Load(ctx context.Context, keys []int, withRows bool) (jobs map[int]*StoredJob, err error) {
	err = s.View(ctx, func(tx *Tx) error {
		jobs = tx.load(keys, withRows)
		return nil
	})
	return jobs, err
}

func (tx *Tx) load(keys []int, withRows bool) map[int]*StoredJob {
	jobs, list := make(map[int]*StoredJob, len(keys)), jsonList(keys)
	for _, r := range rowsOf(tx, jobTable, list) {
		r.value.Findings, r.value.Runs = []result.Finding{}, []result.Run{}
		jobs[r.job] = &StoredJob{Job: r.value}
	}
	summaries, _ := tx.SummariesOf(keys) // tx keeps the error
	for _, summary := range summaries {
		jobs[summary.Key].Summary = summary
	}
	for _, r := range rowsOf(tx, findingTable, list) {
		jobs[r.job].Findings = append(jobs[r.job].Findings, r.value)
	}
	for _, r := range rowsOf(tx, runTable, list) {
		jobs[r.job].Runs = append(jobs[r.job].Runs, r.value)
	}
	for _, r := range rowsOf(tx, nodeChangeView, list) {
		jobs[r.job].Changes = append(jobs[r.job].Changes, r.value)
	}
	if !withRows {
		for _, job := range jobs {
			job.Hosts = job.Summary.Hosts
		}
		for _, r := range rowsOf(tx, evidenceTable, list) {
			jobs[r.job].Evidence = tx.decodeEvidence(r.value)
		}
		return jobs
	}
	for _, r := range rowsOf(tx, detailTable, list) {
		run := &jobs[r.job].Runs[r.number-1]
		run.Devices = r.value.Devices
		run.Table, run.Records = r.value.Table, r.value.Records
	}
	for _, r := range rowsOf(tx, nodeTable, list) {
		jobs[r.job].Nodes = append(jobs[r.job].Nodes, r.value.Node)
	}
	for _, job := range jobs {
		tx.loadSweepCounts(&job.Job)
	}
	return jobs
}

// keyedRow is a table's value with its keys.
type keyedRow[T any] struct {
	job, number int
	value       T
}

// rowsOf returns the rows of some jobs in the order of their keys. It takes the jobs' keys as a JSON list.
func rowsOf[T any](tx *Tx, t *table[T], jobs string) []keyedRow[T] {
	jobKey, _, isNumbered := strings.Cut(t.keys, ",")
	fields := func(r *keyedRow[T]) []any {
		keys := []any{&r.job}
		if isNumbered {
			keys = append(keys, &r.number)
		}
		return append(keys, t.fields(&r.value)...)
	}
	const query = "SELECT %[1]s, %s FROM %s WHERE %s IN (SELECT value FROM json_each(?)) ORDER BY %[1]s"
	return selectAll(tx, fields, fmt.Sprintf(query, t.keys, t.columns, t.name, jobKey), jobs)
}
