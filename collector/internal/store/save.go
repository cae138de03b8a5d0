package store

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// Entry is a job and the stamp of the log from which it was read.
type Entry struct {
	Job   result.Job
	Stamp string
}

// Stamps returns the stamp of every log, by its path.
func (s *Store) Stamps() (map[string]string, error) {
	stamps := map[string]string{}
	return stamps, s.transaction(reading, func() error {
		return s.each("SELECT path, stamp FROM job", nil, func(rows *sql.Rows) error {
			var path, stamp string
			err := rows.Scan(&path, &stamp)
			stamps[path] = stamp
			return err
		})
	})
}

// Save stores all of the entries or none. Each replaces what its log gave before, under the same key.
func (s *Store) Save(entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return s.transaction(writing, func() error {
		w := writer{db: s.db, statements: map[string]*sql.Stmt{}}
		defer w.close()
		for i := range entries {
			w.job(&entries[i].Job, entries[i].Stamp)
		}
		return w.err
	})
}

// writer prepares each statement once, and does nothing after its first error.
type writer struct {
	db         *sql.DB
	statements map[string]*sql.Stmt
	err        error
}

func (w *writer) close() {
	for _, statement := range w.statements {
		_ = statement.Close() // it can only repeat an error that Exec has returned
	}
}

func (w *writer) statement(query string) *sql.Stmt {
	if w.err == nil && w.statements[query] == nil {
		var statement *sql.Stmt
		if statement, w.err = w.db.Prepare(query); w.err == nil {
			w.statements[query] = statement
		}
	}
	return w.statements[query]
}

func (w *writer) exec(query string, args ...any) {
	if statement := w.statement(query); w.err == nil {
		_, w.err = statement.Exec(args...)
	}
}

func (w *writer) job(job *result.Job, stamp string) {
	var key int64
	find := w.statement("SELECT coalesce((SELECT key FROM job WHERE path = ?), (SELECT max(key) + 1 FROM job), 1)")
	if w.err == nil {
		w.err = find.QueryRow(job.Path).Scan(&key)
	}
	w.exec("DELETE FROM job WHERE key = ?", key)
	w.exec(insertQuery(jobTable.name, "key, stamp, "+jobTable.columns), append([]any{key, stamp}, jobTable.fields(job)...)...)
	insert(w, findingTable, job.Findings, key)
	insert(w, runTable, job.Runs, key)
	for i, run := range job.Runs {
		insert(w, deviceTable, run.Devices, key, i+1)
		insert(w, rowTable, run.Table, key, i+1)
	}
}

// insert numbers the values from 1 under their parent's key.
func insert[T any](w *writer, t table[T], values []T, parent ...any) {
	query := insertQuery(t.name, t.keys+", "+t.columns)
	for i := range values {
		w.exec(query, slices.Concat(parent, []any{i + 1}, t.fields(&values[i]))...)
	}
}

func insertQuery(table, columns string) string {
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", table, columns, strings.Repeat(", ?", strings.Count(columns, ",")))
}
