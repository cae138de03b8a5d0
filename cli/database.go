package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/query"
	"fabricbench/collector/store"
)

func (s *invocation) databasePath(c *cli.Context) (string, error) {
	if path := flagOrVariable(c, "db"); path != "" {
		return path, nil
	}
	config, readErr := s.readConfig(c)
	path, err := config.Database()
	return cmp.Or(path, defaultDatabase), settingsError(cmp.Or(readErr, err))
}

func (s *invocation) openDatabase(c *cli.Context) (*store.Store, error) {
	path, err := s.databasePath(c)
	if err != nil {
		return nil, err
	}
	return store.Open(c.Context, path)
}

var errNoDatabase = errors.New("there is no database")

func (s *invocation) openExistingDatabase(c *cli.Context) (*store.Store, error) {
	path, err := s.databasePath(c)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w at %s; fill it with `fabricbench collect DIR`, "+
			"or read logs directly with `fabricbench report DIR`", errNoDatabase, path)
	}
	return store.Open(c.Context, path)
}

// databaseFor opens the database for a selection. It returns nil if there is none and the selection can do without.
func (s *invocation) databaseFor(c *cli.Context, wanted query.Selection) (*store.Store, error) {
	if len(wanted.Names) == 0 && len(wanted.Paths) > 0 {
		return s.databaseIfAny(c), nil
	}
	db, err := s.openExistingDatabase(c)
	if errors.Is(err, errNoDatabase) && len(wanted.Names) > 0 {
		return nil, nil
	}
	return db, err
}

// databaseIfAny opens the database if it can, or else returns nil. Logs need it only for history and baselines.
func (s *invocation) databaseIfAny(c *cli.Context) *store.Store {
	path, _ := s.databasePath(c) // a broken configuration has been warned of
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return nil
	}
	db, err := store.Open(c.Context, path)
	if err != nil {
		s.log.Warnf("continuing without the history and the blessed jobs: %s", err)
	}
	return db
}
