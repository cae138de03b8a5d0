package store

import (
	"cmp"
	"database/sql/driver"
	"strings"
)

// source is a file that has been read.
type source struct {
	path, stamp, identity string
	seen                  int64
	job                   int // its key, or 0
}

var sourceTable = table[source]{
	name: "source", columns: "path, stamp, seen, identity, job",
	visit: func(c *cursor, s *source) {
		text(c, &s.path)
		text(c, &s.stamp)
		integer(c, &s.seen)
		orNull(c, &s.identity, text)
		orNull(c, &s.job, integer)
	},
}

// writer decides, within one transaction, what each entry takes the place of.
type writer struct {
	*Store
	isGone     func(path string) bool
	byPath     map[string]*source // what was stored before
	byIdentity map[string][]*source
	taken      map[string]bool // paths that an entry has had
	lastKey    int
	err        error
}

func (s *Store) newWriter(entries []Entry, isGone func(string) bool) *writer {
	w := &writer{Store: s, isGone: isGone, byPath: map[string]*source{}, byIdentity: map[string][]*source{}, taken: make(map[string]bool, len(entries))}
	args := make([]driver.Value, 2*len(entries))
	for i, entry := range entries {
		args[i], args[len(entries)+i] = entry.Path, entry.Identity
	}
	list := "(" + strings.TrimSuffix(strings.Repeat("?,", len(entries)), ",") + ")"
	w.err = s.each("SELECT "+sourceTable.columns+" FROM source WHERE path IN "+list+" OR identity IN "+list, args, func(c *cursor) {
		old := new(source)
		sourceTable.visit(c, old)
		w.byPath[old.path], w.byIdentity[old.identity] = old, append(w.byIdentity[old.identity], old)
	})
	w.err = cmp.Or(w.err, s.each("SELECT max(key) FROM job", nil, func(c *cursor) { integer(c, &w.lastKey) }))
	return w
}

// write does nothing after an error. A full disk ends the transaction, and each later statement would be one of its own.
func (w *writer) write(query string, args []driver.NamedValue) {
	if w.err == nil {
		w.err = w.execOften(query, args)
	}
}

func named(values ...driver.Value) (args []driver.NamedValue) {
	for i, value := range values {
		args = append(args, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	return args
}

// predecessor returns what was stored of the same log, under its present path or its last.
func (w *writer) predecessor(entry *Entry) *source {
	if old := w.byPath[entry.Path]; old != nil || entry.Identity == "" {
		return old
	}
	for _, old := range w.byIdentity[entry.Identity] {
		if !w.taken[old.path] && w.isGone(old.path) {
			return old
		}
	}
	return nil
}

// makeRoom deletes what an entry replaces, and returns its row of the source table: nil if it is not to be stored.
func (w *writer) makeRoom(entry *Entry) (*source, Outcome) {
	now := &source{path: entry.Path, stamp: entry.Stamp, seen: entry.Seen.UnixNano(), identity: entry.Identity}
	old := w.predecessor(entry)
	overtaken := old != nil && old.path == now.path && old.stamp != entry.Replaces && (old.stamp == now.stamp || old.seen > now.seen)
	if overtaken || w.taken[now.path] {
		if entry.Job == nil {
			return nil, NoJob
		}
		return nil, Unchanged
	}
	if w.taken[now.path] = true; old != nil {
		w.taken[old.path], now.job = true, old.job
		w.forget(old)
	}
	switch {
	case entry.Job == nil:
		now.job = 0
		return now, NoJob
	case now.job == 0:
		w.lastKey++
		now.job = w.lastKey
		return now, New
	}
	return now, Changed
}

func (w *writer) forget(old *source) {
	remove := func(from string, key driver.Value) {
		w.write("DELETE FROM "+from+" = ?", named(key))
	}
	remove("source WHERE path", old.path) // for a file that was no job's log
	remove("checkpoint WHERE path", old.path)
	remove("job WHERE key", int64(old.job)) // a trigger does the rest
}
