package store

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"fabricbench/collector/result"
)

// Query selects jobs.
type Query struct {
	Name   string // a job id, a log's file name or its path; empty selects all
	Detail bool   // with devices and table rows, which are most of a database
}

// Load returns jobs in the order in which they were first stored.
func (s *Store) Load(query Query) ([]result.Job, error) {
	l := loader{store: s, selected: "SELECT key FROM job"}
	if query.Name != "" {
		l.selected, l.args = "SELECT key FROM job WHERE ?1 IN (id, log, path)", []any{query.Name}
	}
	jobs := []result.Job{}
	err := s.transaction(reading, func() error {
		position := map[int]int{}
		job := func(keys []int) *result.Job { return &jobs[position[keys[0]]] }
		run := func(keys []int) *result.Run { return &job(keys).Runs[keys[1]-1] }

		load(&l, jobTable, func(keys []int, j result.Job) {
			j.Findings, j.Runs = []result.Finding{}, []result.Run{}
			position[keys[0]], jobs = len(jobs), append(jobs, j)
		})
		load(&l, findingTable, func(keys []int, f result.Finding) { job(keys).Findings = append(job(keys).Findings, f) })
		load(&l, runTable, func(keys []int, r result.Run) { job(keys).Runs = append(job(keys).Runs, r) })
		if query.Detail {
			load(&l, deviceTable, func(keys []int, d result.Device) { run(keys).Devices = append(run(keys).Devices, d) })
			load(&l, rowTable, func(keys []int, r result.Row) { run(keys).Table = append(run(keys).Table, r) })
		}
		return l.err
	})
	return jobs, err
}

// loader does nothing after its first error.
type loader struct {
	store    *Store
	selected string // a query for the keys of the jobs
	args     []any
	err      error
}

// load hands over a table's values in the order of their keys.
func load[T any](l *loader, t table[T], receive func(keys []int, value T)) {
	if l.err != nil {
		return
	}
	jobKey, _, _ := strings.Cut(t.keys, ",")
	query := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s IN (%s) ORDER BY %[1]s", t.keys, t.columns, t.name, jobKey, l.selected)
	keys := make([]int, strings.Count(t.keys, ",")+1)
	var value, zero T
	var destinations []any
	for i := range keys {
		destinations = append(destinations, &keys[i])
	}
	destinations = append(destinations, t.fields(&value)...)
	l.err = l.store.each(query, l.args, func(rows *sql.Rows) error {
		value = zero
		if err := rows.Scan(destinations...); err != nil {
			return err
		}
		receive(keys, value)
		return nil
	})
}

func (s *Store) each(query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := s.db.Query(query, args...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}
