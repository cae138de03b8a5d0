package store

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
)

// applicationID marks a file as ours: "FabB".
const applicationID = 0x46616242

//go:embed schema1.sql
var schema1 string

// migrations[n] takes a database from format n to n+1. A released one never changes.
var migrations = []string{schema1}

var errNotOurs = errors.New("not a fabricbench database; it was left untouched, so name another file with --db")

func (s *Store) migrate(ctx context.Context) error {
	var format int
	err := s.view(ctx, func() (err error) {
		format, err = s.format()
		return err
	})
	if err != nil || format == len(migrations) {
		return err
	}
	// Fewer and larger writes suit network file systems. It has an effect only on a file that is still empty.
	if err := s.patiently(ctx, func() error { return s.exec("PRAGMA page_size = 16384") }); err != nil {
		return err
	}
	return s.transaction(ctx, beginWriting, func() error {
		format, err := s.format() // another process may have been quicker
		if err != nil {
			return err
		}
		for _, migration := range migrations[format:] {
			if err := s.exec(migration); err != nil {
				return err
			}
		}
		return s.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(migrations)))
	})
}

// format returns 0 for an empty database.
func (s *Store) format() (int, error) {
	var id, format, objects int
	err := s.each(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`, nil, func(c *cursor) {
		integer(c, &id)
		integer(c, &format)
		integer(c, &objects)
	})
	switch empty := id == 0 && format == 0 && objects == 0; {
	case err != nil || empty:
		return 0, err
	case id != applicationID || format < 1:
		return 0, errNotOurs
	case format > len(migrations):
		return 0, fmt.Errorf("its format is %d and this release knows up to %d; it was left untouched, so upgrade fabricbench", format, len(migrations))
	}
	return format, nil
}
