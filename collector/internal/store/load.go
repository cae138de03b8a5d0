package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"

	"fabricbench/collector/result"
)

// Query selects jobs. The zero value selects all.
type Query struct {
	// Name is a log's file name or path, or a job's id. That of an array or a heterogeneous job stands for all its parts.
	Name string
	Path string // is what Name would be as a path
	// Urgent keeps to this many: the newest jobs with a problem, then the newest of the rest.
	Urgent int
	Detail bool // with devices, table rows and topology, which are most of a database
}

// Load returns jobs in the order in which they were first stored, and counts those that Urgent has left out.
func (s *Store) Load(ctx context.Context, query Query) (jobs []result.Job, omitted result.Census, err error) {
	err = s.transaction(ctx, reading, func() error {
		l := loader{store: s}
		l.choose(query)
		jobs, omitted = []result.Job{}, result.Census{}
		position := map[int]int{}
		job := func(keys []int) *result.Job { return &jobs[position[keys[0]]] }

		load(&l, jobTable, func(keys []int, j result.Job) {
			j.Findings, j.Runs = []result.Finding{}, []result.Run{}
			position[keys[0]], jobs = len(jobs), append(jobs, j)
		})
		load(&l, findingTable, func(keys []int, f result.Finding) { job(keys).Findings = append(job(keys).Findings, f) })
		load(&l, runTable, func(keys []int, r result.Run) { job(keys).Runs = append(job(keys).Runs, r) })
		if query.Detail || len(jobs) == 1 {
			load(&l, detailTable, func(keys []int, detail result.Run) {
				run := &job(keys).Runs[keys[1]-1]
				run.Devices, run.Table, run.Records = detail.Devices, detail.Table, detail.Records
			})
			load(&l, nodeTable, func(keys []int, n node) { job(keys).Nodes = append(job(keys).Nodes, n.Node) })
		}
		if l.err == nil {
			l.loadChanges(func(key int, changes []result.Finding) {
				jobs[position[key]].Findings = append(jobs[position[key]].Findings, changes...)
			})
		}
		if l.err != nil || query.Urgent == 0 {
			return l.err
		}
		return s.each("SELECT verdict, simulated, count(*) FROM job WHERE key NOT IN "+l.keys+" GROUP BY 1, 2", nil, func(c *cursor) {
			var kind result.Job
			var count int
			text(c, &kind.Verdict)
			boolean(c, &kind.Simulated)
			integer(c, &count)
			omitted.Add(kind, count)
		})
	})
	return jobs, omitted, err
}

// loader does nothing after its first error.
type loader struct {
	store *Store
	keys  string // of the jobs, as a list in SQL; empty for all
	err   error
}

func (l *loader) choose(query Query) {
	if query.Name == "" && query.Urgent == 0 {
		return
	}
	var keys []string
	l.err = l.store.each(`SELECT key FROM job
		WHERE ?1 IN ('', id, log, path) OR path = ?3 OR substr(id, 1, length(?1) + 1) IN (?1 || '_', ?1 || '+')
		ORDER BY verdict IN ('pass', 'unjudged'), coalesce(started, modified) DESC, key DESC LIMIT ?2`,
		[]driver.Value{query.Name, int64(cmp.Or(query.Urgent, -1)), query.Path},
		func(c *cursor) {
			var key int
			integer(c, &key)
			keys = append(keys, strconv.Itoa(key))
		})
	l.keys = "(" + strings.Join(keys, ",") + ")"
}

func (l *loader) chosen(jobKey string) (where string) {
	if l.keys == "" {
		return ""
	}
	return "WHERE " + jobKey + " IN " + l.keys
}

// load hands over a table's values in the order of their keys.
func load[T any](l *loader, t table[T], receive func(keys []int, value T)) {
	if l.err != nil {
		return
	}
	jobKey, _, _ := strings.Cut(t.keys, ",")
	keys := make([]int, strings.Count(t.keys, ",")+1)
	l.err = l.store.each(fmt.Sprintf("SELECT %s, %s FROM %s %s ORDER BY %[1]s", t.keys, t.columns, t.name, l.chosen(jobKey)), nil, func(c *cursor) {
		for i := range keys {
			integer(c, &keys[i])
		}
		var value T
		t.visit(c, &value)
		receive(keys, value)
	})
}
