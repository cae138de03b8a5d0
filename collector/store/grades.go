package store

import (
	"context"
	"math"
	"slices"

	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
)

// NotStale is a date after all jobs.
const NotStale = math.MaxInt64

// StaleFrom returns the date from which the stored grades and snapshots do not hold for a version of the standards,
// in seconds since 1970. It is NotStale if they all hold.
func (tx *Tx) StaleFrom(standards string) (date int64, err error) {
	const query = "SELECT CASE WHEN standards = ? THEN coalesce(stale_from, ?) ELSE ? END FROM grading"
	tx.scanOne([]any{&date}, query, standards, int64(NotStale), int64(math.MinInt64))
	return date, tx.err
}

func (tx *Tx) markStale(from int64) {
	tx.exec("UPDATE grading SET stale_from = min(?1, coalesce(stale_from, ?1))", from)
}

// ResetGrades deletes the grades and snapshots from a date on, and records the version of the standards. The caller
// must insert new ones in the same transaction.
func (tx *Tx) ResetGrades(from int64, standards string) {
	tx.exec("DELETE FROM grade WHERE job IN (SELECT job FROM summary WHERE is_graded = 1 AND date >= ?)", from)
	tx.exec("DELETE FROM snapshot WHERE date >= ?", from)
	tx.markFleetStale(from)
	tx.exec("UPDATE grading SET standards = ?, stale_from = NULL", standards)
}

// Grade is the judgement of a stored job's run. The views show its deciding check.
type Grade struct {
	Job int
	judge.JudgedRun
}

// InsertGrades adds grades of runs that have none.
func (tx *Tx) InsertGrades(grades []Grade) {
	rows := make([]row, len(grades))
	for i := range grades {
		g := &grades[i]
		check := result.Check{Figure: g.Figure, SizeBytes: g.SizeBytes, Value: g.Value}
		if len(g.Checks) > 0 {
			check = g.Checks[0]
		}
		figure, reference := row{nil, nil, nil}, row{nil, nil, nil, nil}
		if check.Figure != "" {
			figure = row{check.Figure, orNull(new(check.SizeBytes)), check.Value}
		}
		if check.Basis != "" {
			reference = row{string(check.Basis), check.Name, check.Reference, check.Percent}
		}
		run := row{
			g.Job, g.Index + 1, string(g.Verdict), orNull(&g.Shape.GPU), orNull(&g.Shape.Fabric), orNull(&g.Reason),
		}
		rows[i] = slices.Concat(run, figure, reference)
	}
	tx.insert(`grade (job, run, verdict, gpu, fabric, reason,
		figure, size_bytes, value, basis, name, reference, percent)`, rows)
}

// Verdict returns that of a job as it was last graded, or "" if there is no such job.
func (s *Store) Verdict(ctx context.Context, key int) (verdict result.Verdict, err error) {
	err = s.View(ctx, func(tx *Tx) error {
		tx.scanOne([]any{&verdict}, "SELECT verdict FROM jobs WHERE job = ?", key)
		return nil
	})
	return verdict, err
}

// Snapshot is the judge's histories as they were after the job at a position.
type Snapshot struct {
	After     judge.Position
	Histories []byte
}

// InsertSnapshot adds a snapshot.
func (tx *Tx) InsertSnapshot(s Snapshot) {
	tx.exec("INSERT INTO snapshot (date, path_order, job, path, histories) VALUES (?, ?, ?, ?, ?)",
		s.After.Date, pathOrder(s.After.Path), s.After.Key, s.After.Path, s.Histories)
}

// SnapshotBefore returns the last snapshot before a position, or else one at the start that has no histories.
func (tx *Tx) SnapshotBefore(position judge.Position) (Snapshot, error) {
	s := Snapshot{After: judge.Start}
	const query = `SELECT date, path, job, histories FROM snapshot WHERE (date, path_order, job) < (?, ?, ?)
		ORDER BY date DESC, path_order DESC, job DESC LIMIT 1`
	tx.scanOne([]any{&s.After.Date, &s.After.Path, &s.After.Key, &s.Histories},
		query, position.Date, pathOrder(position.Path), position.Key)
	return s, tx.err
}
