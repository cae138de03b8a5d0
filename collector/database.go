package collector

import (
	"context"
	"time"

	"fabricbench/collector/internal/store"
	"fabricbench/collector/internal/tail"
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

// Close closes the database, which may be nil.
func (d *Database) Close() error {
	if d == nil {
		return nil
	}
	return d.store.Close()
}

// Holds reports whether a file is the log of a job in the database, which may be nil.
func (d *Database) Holds(ctx context.Context, path string) bool {
	if d == nil {
		return false
	}
	path = tail.Canonical(path)
	known, _ := d.store.Known(ctx, path, path) // none, if it fails
	return known[path].IsJob
}
