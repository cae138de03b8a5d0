package store

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

// A brief is stored as its fields with this between. One that holds it is quoted.
const briefJoint = "\x1f"

var briefTable = table[verdict.Brief]{
	name: "brief", keys: "job", columns: "date, brief",
	visit: func(c *cursor, b *verdict.Brief) {
		date := b.Date.Unix()
		integer(c, &date)
		if !c.loading {
			fields := append(make([]string, 0, 9), b.Path, b.ID, b.Label, b.MatrixID, b.Tools, b.Hosts)
			for i, field := range fields {
				if strings.ContainsAny(field, briefJoint+`"`) {
					fields[i] = strconv.Quote(field)
				}
			}
			c.putText(strings.Join(append(fields, string(b.Verdict), strconv.FormatBool(b.Simulated), b.Samples), briefJoint))
			return
		}
		rest, _ := c.take().(string)
		next := func() (field string) {
			field, rest, _ = strings.Cut(rest, briefJoint)
			return field
		}
		for _, field := range []*string{&b.Path, &b.ID, &b.Label, &b.MatrixID, &b.Tools, &b.Hosts} {
			if *field = next(); strings.HasPrefix(*field, `"`) {
				*field, _ = strconv.Unquote(*field)
			}
		}
		b.Date, b.Verdict, b.Simulated = time.Unix(date, 0).UTC(), result.Verdict(next()), next() == "true"
		b.Samples = rest
	},
}

func (s *Store) briefs() (all, blessed []verdict.Brief, err error) {
	into := func(briefs *[]verdict.Brief) func(*cursor) {
		return func(c *cursor) {
			*briefs = append(*briefs, verdict.Brief{})
			brief := &(*briefs)[len(*briefs)-1]
			integer(c, &brief.Key)
			briefTable.visit(c, brief)
		}
	}
	err = s.each("SELECT count(*) FROM brief", nil, func(c *cursor) {
		var most int
		integer(c, &most)
		all = make([]verdict.Brief, 0, most)
	})
	if err = cmp.Or(err, s.each("SELECT job, date, brief FROM brief", nil, into(&all))); err == nil {
		err = s.each("SELECT 0, date, brief FROM blessing ORDER BY seq", nil, into(&blessed))
	}
	return all, blessed, err
}

// Bless makes jobs baselines, and takes that from the jobs at the paths in remove.
func (s *Store) Bless(ctx context.Context, add []verdict.Brief, remove []string) error {
	return s.update(ctx, func(w *writer) {
		for _, path := range remove {
			w.write("DELETE FROM blessing WHERE path = ?", named(path))
		}
		for i := range add {
			w.write("REPLACE INTO blessing (date, brief, path) VALUES (?, ?, ?)", named(append(briefTable.rowOf(&add[i]), add[i].Path)...))
		}
		w.write("UPDATE grading SET stale_from = ?", named(int64(math.MinInt64)))
	})
}
