package store

import (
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

// replacer decides, within one transaction, what each entry takes the place of.
type replacer struct {
	*writer
	isGone     func(path string) bool
	byPath     map[string]*source // what was stored before
	byIdentity map[string][]*source
	taken      map[string]bool // paths that an entry has had
	lastKey    int
}

func newReplacer(w *writer, entries []Entry, isGone func(string) bool) *replacer {
	r := &replacer{writer: w, isGone: isGone, byPath: map[string]*source{}, byIdentity: map[string][]*source{}, taken: make(map[string]bool, len(entries))}
	args := make([]driver.Value, 2*len(entries))
	for i, entry := range entries {
		args[i], args[len(entries)+i] = entry.Path, entry.Identity
	}
	list := "(" + strings.TrimSuffix(strings.Repeat("?,", len(entries)), ",") + ")"
	w.each("SELECT "+sourceTable.columns+" FROM source WHERE path IN "+list+" OR identity IN "+list, args, func(c *cursor) {
		old := new(source)
		sourceTable.visit(c, old)
		r.byPath[old.path], r.byIdentity[old.identity] = old, append(r.byIdentity[old.identity], old)
	})
	w.each("SELECT max(key) FROM job", nil, func(c *cursor) { integer(c, &r.lastKey) })
	return r
}

// predecessor returns what was stored of the same log, under its present path or its last.
func (r *replacer) predecessor(entry *Entry) *source {
	if old := r.byPath[entry.Path]; old != nil || entry.Identity == "" {
		return old
	}
	for _, old := range r.byIdentity[entry.Identity] {
		if !r.taken[old.path] && r.isGone(old.path) {
			return old
		}
	}
	return nil
}

// makeRoom deletes what an entry replaces, and returns its row of the source table: nil if it is not to be stored.
func (r *replacer) makeRoom(entry *Entry) (*source, Outcome) {
	now := &source{path: entry.Path, stamp: entry.Stamp, seen: entry.Seen.UnixNano(), identity: entry.Identity}
	old := r.predecessor(entry)
	overtaken := old != nil && old.path == now.path && old.stamp != entry.Replaces && (old.stamp == now.stamp || old.seen > now.seen)
	if overtaken || r.taken[now.path] {
		if entry.Job == nil {
			return nil, NoJob
		}
		return nil, Unchanged
	}
	r.taken[now.path] = true
	if old != nil {
		r.taken[old.path], now.job = true, old.job
		r.forget(old)
	}
	switch {
	case entry.Job == nil:
		now.job = 0
		return now, NoJob
	case now.job == 0:
		r.lastKey++
		now.job = r.lastKey
		return now, New
	}
	return now, Changed
}

func (r *replacer) forget(old *source) {
	r.write("DELETE FROM source WHERE path = ?", named(old.path)) // for a file that was no job's log
	r.write("DELETE FROM checkpoint WHERE path = ?", named(old.path))
	r.write("DELETE FROM job WHERE key = ?", named(int64(old.job))) // a trigger does the rest
}
