// Package grade holds a site's standards, and gives the stored jobs their verdicts by them.
//
// A job's verdict can depend on every job before it. So that a new job, or a report of one job, needs no pass over
// them all, grading also stores snapshots of the judge's histories.
package grade

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"

	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/store"
)

// judgeVersion is part of the version of any standards. Raise it when the same jobs would get other verdicts, or when
// the form of a snapshot changes.
const judgeVersion = 6

// A snapshot is taken after leastJobsPerSnapshot jobs. Where there are many histories it waits longer, so that
// snapshots add no more than snapshotBytesPerJob to the database.
const (
	leastJobsPerSnapshot = 250
	snapshotBytesPerJob  = 200
)

// gradesPerInsert bounds the grades that are held in memory.
const gradesPerInsert = 1024

// versionOf identifies the standards that grades and snapshots were made by.
func versionOf(site judge.Site) string {
	described, _ := json.Marshal(site) // it holds nothing that can fail
	return fmt.Sprintf("%d+%x", judgeVersion, sha256.Sum256(described))
}

// Grade brings the verdicts and the nodes' states in the views up to date, if a job, a blessing or the standards have
// changed.
// It leaves out what the user has said of the logs at hand, which must not bear on other jobs.
func (s *Standards) Grade(ctx context.Context, db *store.Store) error {
	site := s.Site()
	site.Supplied = result.Supplied{}
	var staleFrom int64
	err := db.View(ctx, func(tx *store.Tx) (err error) { // most of the time that spares the lock for writing
		staleFrom, err = tx.StaleFrom(versionOf(site))
		return err
	})
	if err != nil {
		return err
	}
	if staleFrom == store.NotStale {
		return db.RefreshNodes(ctx)
	}
	return db.Update(ctx, func(tx *store.Tx) error {
		if err := regrade(tx, site); err != nil {
			return err
		}
		return tx.RefreshNodes()
	})
}

// regrade replaces the stale grades and snapshots.
func regrade(tx *store.Tx, site judge.Site) error {
	staleFrom, err := tx.StaleFrom(versionOf(site))
	if err != nil || staleFrom == store.NotStale { // another process may have been quicker
		return err
	}
	j, last, err := resume(tx, site, startOf(staleFrom))
	if err != nil {
		return err
	}
	tx.ResetGrades(staleFrom, versionOf(site))

	var grades []store.Grade
	sinceSnapshot := 0
	for job, err := range tx.SummariesAfter(last.After, false) {
		if err != nil {
			return err
		}
		outcome, _ := j.Next(job)
		if job.Date.Unix() >= staleFrom {
			for _, run := range outcome.Runs {
				grades = append(grades, store.Grade{Job: job.Key, JudgedRun: run})
			}
		}
		if len(grades) >= gradesPerInsert {
			tx.InsertGrades(grades)
			grades = grades[:0]
		}
		if sinceSnapshot++; sinceSnapshot >= max(leastJobsPerSnapshot, len(last.Histories)/snapshotBytesPerJob) {
			last.After, sinceSnapshot = job.Position(), 0
			if last.Histories, err = j.Snapshot(); err != nil {
				return err
			}
			tx.InsertSnapshot(last)
		}
	}
	tx.InsertGrades(grades)
	return nil
}

// startOf returns the position before all the jobs of a date.
func startOf(date int64) judge.Position { return judge.Position{Date: date, Key: math.MinInt} }

// Resume returns a judge that has seen the stored jobs up to some position, which it also returns. That is before the
// given one, and as close to it as the snapshots allow. It writes nothing.
func (s *Standards) Resume(tx *store.Tx, before judge.Position) (*judge.Judge, judge.Position, error) {
	staleFrom, err := tx.StaleFrom(versionOf(s.Site()))
	if err != nil {
		return nil, judge.Start, err
	}
	if staleFrom <= before.Date {
		before = startOf(staleFrom)
	}
	j, snapshot, err := resume(tx, s.Site(), before)
	return j, snapshot.After, err
}

// resume returns the last snapshot before a position, and a judge with its histories.
func resume(tx *store.Tx, site judge.Site, before judge.Position) (*judge.Judge, store.Snapshot, error) {
	blessed, err := tx.Blessed()
	if err != nil {
		return nil, store.Snapshot{}, err
	}
	snapshot, err := tx.SnapshotBefore(before)
	if err != nil || snapshot.Histories == nil {
		return judge.New(site, blessed), snapshot, err
	}
	j, err := judge.Resume(site, blessed, snapshot.Histories)
	return j, snapshot, err
}
