package store

import (
	"context"
	"database/sql/driver"
	"strings"
)

// Known is what is stored about a file that has been read.
type Known struct {
	Stamp string
	IsJob bool
}

// Known returns, by their paths, the files from the first path to the last.
func (s *Store) Known(ctx context.Context, first, last string) (map[string]Known, error) {
	var all string
	err := s.view(ctx, func() error {
		// One value, because a call into C for each would take longer than all the rest of a collection
		// that finds nothing new. No path holds a NUL.
		const query = `SELECT CAST(group_concat(path || char(0) || (job IS NOT NULL) || stamp, char(0)) AS BLOB) FROM source WHERE path BETWEEN ? AND ?`
		return s.each(query, []driver.Value{first, last}, func(c *cursor) {
			joined, _ := c.take().([]byte)
			all = string(joined)
		})
	})
	known := make(map[string]Known, strings.Count(all, "\x00")/2+1)
	for all != "" {
		var path, stamp string
		path, all, _ = strings.Cut(all, "\x00")
		stamp, all, _ = strings.Cut(all, "\x00")
		known[path] = Known{stamp[1:], stamp[0] == '1'}
	}
	return known, err
}

// Checkpoint holds the state of reading a job's large files, each up to its last whole line. Either may be nil.
type Checkpoint struct{ Log, Errors []byte }

var checkpointTable = table[Checkpoint]{name: "checkpoint", columns: "path, log, errors"}

// Checkpoint returns that of a log's last entry.
func (s *Store) Checkpoint(ctx context.Context, path string) (saved Checkpoint, err error) {
	err = s.view(ctx, func() error {
		return s.each("SELECT log, errors FROM checkpoint WHERE path = ?", []driver.Value{path}, func(c *cursor) {
			saved.Log, _ = c.take().([]byte)
			saved.Errors, _ = c.take().([]byte)
		})
	})
	return saved, err
}
