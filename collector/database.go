package collector

import (
	"context"
	"path/filepath"
	"time"

	"fabricbench/collector/internal/report"
	"fabricbench/collector/internal/store"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

// lockWait is how long another process may be in the way. Tests lower it.
var lockWait = 30 * time.Second

// Database is an open fabricbench database.
type Database struct{ store *store.Store }

// Open opens the database at path, and creates it if it does not exist. It refuses, untouched, a
// file that is something else or comes from a newer release.
func Open(ctx context.Context, path string) (*Database, error) {
	opened, err := store.Open(ctx, path, lockWait)
	if err != nil {
		return nil, err
	}
	return &Database{opened}, nil
}

// Close closes the database.
func (d *Database) Close() error { return d.store.Close() }

// Find returns the jobs with the given id, log name or log path. An id can belong to several, and
// that of an array stands for its tasks.
func (d *Database) Find(ctx context.Context, name string) ([]result.Job, error) {
	if name == "" {
		return nil, nil
	}
	folder, file := filepath.Split(name)
	path := filepath.Join(tail.Canonical(folder), file)
	jobs, _, err := d.store.Load(ctx, store.Query{Name: name, Path: path, Detail: true})
	return jobs, err
}

// Select returns the jobs that a report of the whole database needs, and has the report count the rest.
// Those with a problem are the last to be left out, so the jobs are all OK only if the rest are too.
func (d *Database) Select(ctx context.Context, r *Report) (jobs []result.Job, err error) {
	query := store.Query{Detail: r.Format != Text || r.Detail}
	if !query.Detail && !r.All {
		query.Urgent = report.ScreenLines
	}
	jobs, r.omitted, err = d.store.Load(ctx, query)
	return jobs, err
}
