package store

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"

	"github.com/mattn/go-sqlite3"
)

// applicationID marks a file as ours: "FabB".
const applicationID = 0x46616242

var (
	//go:embed schema1.sql
	schema1 string
	//go:embed schema2.sql
	schema2 string
)

// migrations[n] takes a database from format n to n+1. A released one never changes.
var migrations = []string{schema1, schema2}

var errNotOurs = errors.New("not a fabricbench database; it was left untouched, so name another file with --db")

// migrate brings the database to the present format.
func (s *Store) migrate(ctx context.Context) error {
	var format int
	err := s.View(ctx, func(tx *Tx) (err error) {
		format, err = tx.format()
		return err
	})
	if err != nil || format == len(migrations) {
		return err
	}
	err = s.runMigrations(ctx)
	switch {
	case format > 0 && codeOf(err) == sqlite3.ErrReadonly:
		return s.migrateCopy(ctx)
	case format == 1 && err == nil:
		makePrivate(s.path)
		// Secrets that format 1 has stored must not stay in the file's unused space.
		return s.retryWhileBusy(ctx, func() error { return s.exec("VACUUM") })
	}
	return err
}

func (s *Store) runMigrations(ctx context.Context) error {
	if err := s.withDriver(addMigrationFunctions); err != nil {
		return err
	}
	// Fewer and larger writes suit network file systems. It has an effect only on a file that is still empty.
	if err := s.retryWhileBusy(ctx, func() error { return s.exec("PRAGMA page_size = 16384") }); err != nil {
		return err
	}
	return s.transaction(ctx, beginWriting, func(tx *Tx) error {
		format, err := tx.format() // another process may have been quicker
		if err != nil {
			return err
		}
		for _, migration := range migrations[format:] {
			tx.exec(migration)
		}
		if format == 1 {
			tx.addEvidence()
		}
		tx.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(migrations)))
		return tx.RefreshNodes()
	})
}

// migrateCopy migrates a temporary copy, for a user who may not write the database. SQLite deletes the copy on Close.
func (s *Store) migrateCopy(ctx context.Context) error {
	temporary, err := connect("")
	if err != nil {
		return err
	}
	original := s.connection
	defer original.close() //nolint:errcheck // it was only read
	s.connection = temporary
	err = s.retryWhileBusy(ctx, func() error {
		return temporary.withDriver(func(to *sqlite3.SQLiteConn) error {
			return original.withDriver(func(from *sqlite3.SQLiteConn) error { return copyDatabase(to, from) })
		})
	})
	if err != nil {
		return err
	}
	return cmp.Or(s.runMigrations(ctx), s.exec("PRAGMA query_only = ON"))
}

// withDriver runs work on the driver's connection, for the calls that database/sql lacks.
func (c connection) withDriver(work func(*sqlite3.SQLiteConn) error) error {
	return c.conn.Raw(func(conn any) error { return work(conn.(*sqlite3.SQLiteConn)) })
}

func copyDatabase(to, from *sqlite3.SQLiteConn) error {
	backup, err := to.Backup("main", from, "main")
	if err != nil {
		return err
	}
	done, err := backup.Step(-1)
	if err == nil && !done {
		err = sqlite3.Error{Code: sqlite3.ErrBusy}
	}
	return cmp.Or(err, backup.Close())
}

// makePrivate closes a database that format 1 has left open to all. A group that may write it was meant to.
func makePrivate(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode()&0o004 != 0 {
		mode := info.Mode().Perm() &^ 0o007
		if mode&0o020 == 0 {
			mode &^= 0o070
		}
		_ = os.Chmod(path, mode) // only its owner can
	}
}

// format returns the database's format, which is 0 if it is empty.
func (tx *Tx) format() (int, error) {
	var id, format, objects int
	tx.scanOne([]any{&id, &format, &objects}, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`)
	switch empty := id == 0 && format == 0 && objects == 0; {
	case tx.err != nil || empty:
		return 0, tx.err
	case id != applicationID || format < 1:
		return 0, errNotOurs
	case format > len(migrations):
		return 0, fmt.Errorf("its format is %d and this release knows up to %d; "+
			"it was left untouched, so upgrade fabricbench", format, len(migrations))
	}
	return format, nil
}
