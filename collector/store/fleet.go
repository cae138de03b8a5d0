package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
)

// A node's state can depend on every job. So that a new job needs no pass over them all, the last few snapshots of
// the fleet are kept. One is taken once the jobs since the last are twice its size, and at least leastSnapshotGap.
const (
	fleetSnapshots   = 4
	leastSnapshotGap = 128 << 10 // bytes
	bytesPerFleetJob = 256       // what a job counts for, beside its hosts and its evidence
)

// Nodes returns every node that a stored job names, worst first. It only reads. The hosts that are given get their
// stories, which takes a pass over all jobs.
func (s *Store) Nodes(ctx context.Context, stories ...string) (nodes fleet.Nodes, err error) {
	var f *fleet.Fleet
	err = s.View(ctx, func(tx *Tx) error {
		from := int64(math.MinInt64)
		if f = fleet.New(stories...); stories == nil {
			f, from, _ = tx.resumeFleet(tx.fleetStaleFrom())
		}
		for job := range tx.fleetJobsFrom(from) {
			f.Add(job)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f.Nodes(), nil
}

// RefreshNodes brings the view node_health up to date, if a job or a verdict has changed.
func (s *Store) RefreshNodes(ctx context.Context) error {
	var staleFrom int64
	err := s.View(ctx, func(tx *Tx) error { // most of the time that spares the lock for writing
		staleFrom = tx.fleetStaleFrom()
		return nil
	})
	if err != nil || staleFrom == NotStale {
		return err
	}
	return s.Update(ctx, (*Tx).RefreshNodes)
}

// fleetStaleFrom returns the date from which jobs have changed since the last refresh, or NotStale.
func (tx *Tx) fleetStaleFrom() (date int64) {
	const query = "SELECT CASE WHEN version = ? THEN coalesce(stale_from, ?) ELSE ? END FROM fleet"
	tx.scanOne([]any{&date}, query, fleet.Version, int64(NotStale), int64(math.MinInt64))
	return date
}

func (tx *Tx) markFleetStale(from int64) {
	tx.exec("UPDATE fleet SET stale_from = min(?1, coalesce(stale_from, ?1))", from)
}

// resumeFleet returns the fleet of the last snapshot that holds no job from a date on. It also returns the date of the
// first job that the snapshot lacks, and the snapshot's size.
func (tx *Tx) resumeFleet(staleFrom int64) (f *fleet.Fleet, from int64, size int) {
	var snapshot []byte
	tx.scanOne([]any{&from, &snapshot},
		"SELECT until, snapshot FROM fleet_snapshot WHERE until <= ? ORDER BY until DESC LIMIT 1", staleFrom)
	if f, err := fleet.Resume(snapshot); err == nil { // if there is none, or it is damaged, the jobs give the same
		return f, from, len(snapshot)
	}
	return fleet.New(), math.MinInt64, 0
}

// RefreshNodes replaces the stale snapshots, and every node's row.
func (tx *Tx) RefreshNodes() error {
	staleFrom := tx.fleetStaleFrom()
	if staleFrom == NotStale { // another process may have been quicker
		return nil
	}
	tx.exec("DELETE FROM fleet_snapshot WHERE until > ?", staleFrom)
	f, last, size := tx.resumeFleet(staleFrom)
	gap := 0
	for job, bytes := range tx.fleetJobsFrom(last) {
		date := job.Time.Unix()
		if date > last && gap >= max(leastSnapshotGap, 2*size) {
			snapshot, err := f.Snapshot()
			tx.fail(err)
			tx.exec("INSERT OR REPLACE INTO fleet_snapshot (until, snapshot) VALUES (?, ?)", date, snapshot)
			tx.exec(`DELETE FROM fleet_snapshot WHERE until NOT IN (
				SELECT until FROM fleet_snapshot ORDER BY until DESC LIMIT ?)`, fleetSnapshots)
			gap, size = 0, len(snapshot)
		}
		f.Add(job)
		last = date
		gap += bytes
	}
	tx.replaceNodeStates(f.Nodes())
	tx.exec("UPDATE fleet SET version = ?, stale_from = NULL", fleet.Version)
	return tx.err
}

func (tx *Tx) replaceNodeStates(nodes fleet.Nodes) {
	rows := make([]row, len(nodes))
	for i := range nodes {
		n := &nodes[i]
		var tested, staleAt time.Time
		if n.LastTested != nil {
			tested = *n.LastTested
		}
		if n.State == fleet.Healthy {
			staleAt = n.LastPassed.Add(fleet.DefaultStaleAfter)
		}
		rows[i] = row{
			n.Host, orNull(&n.Cluster), string(n.State), n.Reason, asTime(&tested), asTime(&staleAt),
			orNull(&n.Switch), orNull(&n.Rack), n.Jobs.Ran, n.Jobs.Failed, asJSON(&n.Faults), n.Simulated,
		}
	}
	tx.exec("DELETE FROM node_state")
	tx.insert(`node_state (host, cluster, state, reason, last_tested, stale_at,
		switch, rack, jobs, failed_jobs, faults, simulated)`, rows)
}

// fleetRow is a job as it is read for the fleet.
type fleetRow struct {
	key                       int
	date                      int64
	order                     []byte
	path, id, hosts, evidence string
	redated                   bool
	verdicts                  sql.NullString
}

func (r *fleetRow) fields() []any {
	return []any{&r.key, &r.date, &r.order, &r.path, &r.id, &r.hosts, &r.evidence, &r.redated, &r.verdicts}
}

// fleetJobsFrom yields the jobs from a date on in the order of judging, each with roughly its bytes. It holds a page of
// them at a time.
func (tx *Tx) fleetJobsFrom(date int64) iter.Seq2[*fleet.Job, int] {
	const pageSize = 64
	const some = `SELECT job, date, path_order, path, id, hosts, coalesce(evidence, '{}'),
			instr(summary, '"redated":true') > 0,
			(SELECT group_concat(verdict) FROM grade WHERE grade.job = summary.job)
		FROM summary WHERE (date, path_order, job) > (?1, ?2, ?3) AND is_graded = `
	const query = some + "1 UNION ALL " + some + "0 ORDER BY date, path_order, job LIMIT ?4"
	return func(yield func(*fleet.Job, int) bool) {
		for after := (fleetRow{date: date, order: []byte{}, key: math.MinInt}); ; {
			page := selectAll(tx, (*fleetRow).fields, query, after.date, after.order, after.key, pageSize)
			for _, after = range page {
				bytes := bytesPerFleetJob + len(after.hosts) + len(after.evidence)
				if !yield(after.job(tx.decodeEvidence(after.evidence)), bytes) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

func (r *fleetRow) job(evidence *fleet.Evidence) *fleet.Job {
	job := &fleet.Job{
		Source:  fleet.Source{Job: r.id, Path: r.path, Time: time.Unix(r.date, 0).UTC()},
		Redated: r.redated, Evidence: evidence,
	}
	if r.hosts != "" {
		job.Hosts = strings.Split(r.hosts, "\x00")
	}
	if r.verdicts.Valid {
		for verdict := range strings.SplitSeq(r.verdicts.String, ",") {
			job.Verdicts = append(job.Verdicts, result.Verdict(verdict))
		}
	}
	return job
}

var evidenceTable = &table[string]{
	name: "summary", keys: "job", columns: "coalesce(evidence, '{}')",
	fields: func(text *string) []any { return []any{text} },
}

// decodeEvidence decodes once what many jobs share. That is short, since it names no node.
func (tx *Tx) decodeEvidence(text string) *fleet.Evidence {
	const longestShared = 1000
	evidence := tx.evidence[text]
	if evidence == nil {
		evidence = new(fleet.Evidence)
		tx.fail(json.Unmarshal([]byte(text), evidence))
		if tx.evidence == nil || len(tx.evidence) == mostDecoded {
			tx.evidence = map[string]*fleet.Evidence{}
		}
		if len(text) <= longestShared {
			tx.evidence[text] = evidence
		}
	}
	return evidence
}

// addEvidence gives the jobs of format 1 their evidence, and the hosts that it did not list. It needs no log.
func (tx *Tx) addEvidence() {
	const jobsPerLoad = 64
	keys := selectAll(tx, func(key *int) []any { return []any{key} }, "SELECT job FROM summary")
	for some := range slices.Chunk(keys, jobsPerLoad) {
		for key, job := range tx.load(some, true) {
			job.Hosts = job.Summary.Hosts
			hosts := judge.HostsOf(&job.Job)
			tx.exec("UPDATE summary SET hosts = ?, evidence = ? WHERE job = ?",
				strings.Join(hosts, "\x00"), asJSON(fleet.EvidenceOf(&job.Job, hosts)), key)
		}
	}
}
