// Package store keeps jobs in SQLite. No other package knows SQL.
package store

import (
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/mattn/go-sqlite3"
)

// applicationID marks a file as ours: "FabB".
const applicationID = 0x46616242

//go:embed schema1.sql
var schema1 string

// migrations[n] takes a database from format n to n+1. A released one never changes.
var migrations = []string{schema1}

var errNotOurs = errors.New("not a fabricbench database; it was left untouched, so name another file with --db")

// Store is an open database.
type Store struct {
	db   *sql.DB
	path string
}

// Open opens the database at path, and creates it if it does not exist.
func Open(path string) (*Store, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// The default rollback journal stays: WAL is unsafe on the NFS and Lustre that hold home folders.
	source := url.URL{Scheme: "file", Path: absolute, RawQuery: "_busy_timeout=30000&_foreign_keys=on&_sync=FULL"}
	db, err := sql.Open("sqlite3", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // see transaction
	store := &Store{db: db, path: path}
	if err := store.migrate(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return store, nil
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

const (
	reading = "BEGIN"
	writing = "BEGIN IMMEDIATE" // a reader that turns writer gets "locked" at once, without waiting
)

// transaction runs work on the one connection. database/sql's own transactions cannot choose their
// kind call by call.
func (s *Store) transaction(begin string, work func() error) error {
	_, err := s.db.Exec(begin)
	if err == nil {
		if err = work(); err == nil {
			_, err = s.db.Exec("COMMIT")
		}
		if err != nil {
			_, _ = s.db.Exec("ROLLBACK") // after some errors SQLite has rolled back already
		}
	}
	if cause := (sqlite3.Error{}); errors.As(err, &cause) && cause.Code == sqlite3.ErrNotADB {
		err = errNotOurs
	}
	if err != nil {
		return fmt.Errorf("database %s: %w", s.path, err)
	}
	return nil
}

func (s *Store) migrate() error {
	var format int
	err := s.transaction(reading, func() (err error) {
		format, err = s.format()
		return err
	})
	if err != nil || format == len(migrations) {
		return err
	}
	return s.transaction(writing, func() error {
		format, err := s.format() // another process may have been quicker
		if err != nil {
			return err
		}
		for _, migration := range migrations[format:] {
			if _, err := s.db.Exec(migration); err != nil {
				return err
			}
		}
		_, err = s.db.Exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(migrations)))
		return err
	})
}

// format returns 0 for an empty database.
func (s *Store) format() (int, error) {
	var id, format, objects int
	err := s.db.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&id, &format, &objects)
	switch empty := id == 0 && format == 0 && objects == 0; {
	case err != nil || empty:
		return 0, err
	case id != applicationID || format < 1:
		return 0, errNotOurs
	case format > len(migrations):
		return 0, fmt.Errorf("its format is %d and this release knows up to %d; upgrade fabricbench", format, len(migrations))
	}
	return format, nil
}
