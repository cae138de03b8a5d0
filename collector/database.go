package collector

import (
	"errors"
	"fmt"
	"io"

	"fabricbench/collector/internal/store"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

// readerVersion is part of every log's stamp. Raise it when the same log would give another job,
// and the next collection reads old logs again.
const readerVersion = 1

// rowsPerTransaction bounds memory, and the time for which other processes are locked out.
const rowsPerTransaction = 20_000

// Database is an open fabricbench database.
type Database struct{ store *store.Store }

// Open opens the database at path, and creates it if it does not exist. It refuses, untouched, a
// file that is something else or comes from a newer release.
func Open(path string) (*Database, error) {
	opened, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	return &Database{opened}, nil
}

// Close closes the database.
func (d *Database) Close() error { return d.store.Close() }

// Tally counts the logs of a collection.
type Tally struct{ New, Changed, Unchanged int }

// Collect stores the jobs of files, folders and "-" (stdin). A log that has changed replaces its
// job. Logs that cannot be read do not stop it: their errors come back at the end.
func (d *Database) Collect(paths []string, stdin io.Reader) (Tally, error) {
	stamps, err := d.store.Stamps()
	if err != nil {
		return Tally{}, err
	}
	sources, err := tail.Find(paths)
	errs := []error{err}

	var tally Tally
	var batch []store.Entry
	rows := 0
	for _, source := range sources {
		stamp := stampOf(source)
		if stamps[source.Path] == stamp {
			tally.Unchanged++
			continue
		}
		job, isJob, err := readSource(source, stdin)
		errs = append(errs, err)
		switch old, known := stamps[job.Path]; {
		case err != nil || !isJob && !known:
			continue
		case old == stamp: // a stream, whose path is known only once it is read
			tally.Unchanged++
			continue
		case known:
			tally.Changed++
		default:
			tally.New++
		}
		batch = append(batch, store.Entry{Job: job, Stamp: stamp})
		if rows += rowCount(job); rows >= rowsPerTransaction {
			if err := d.store.Save(batch); err != nil {
				return Tally{}, err
			}
			batch, rows = nil, 0
		}
	}
	if err := d.store.Save(batch); err != nil {
		return Tally{}, err
	}
	return tally, errors.Join(errs...)
}

// stampOf uses what the file looked like before it was read, so that a log that grows meanwhile is read again.
func stampOf(source tail.Source) string {
	if source.Info == nil {
		return fmt.Sprint(readerVersion)
	}
	return fmt.Sprint(readerVersion, source.Info.Size(), source.Info.ModTime().UnixNano())
}

func rowCount(job result.Job) int {
	rows := 1 + len(job.Findings)
	for _, run := range job.Runs {
		rows += 1 + len(run.Devices) + len(run.Table)
	}
	return rows
}

// Find returns the jobs with the given id, log name or log path. An id can belong to several.
func (d *Database) Find(name string) ([]result.Job, error) {
	if name == "" {
		return nil, nil
	}
	return d.store.Load(store.Query{Name: name, Detail: true})
}

// All returns every job: with devices and table rows if the report will show them.
func (d *Database) All(report Report) ([]result.Job, error) {
	jobs, err := d.store.Load(store.Query{Detail: report.Format != Text})
	if err == nil && len(jobs) == 1 {
		return d.Find(jobs[0].Path)
	}
	return jobs, err
}
