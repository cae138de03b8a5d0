package collector

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"fabricbench/collector/result"
)

// sweptJob leaves what the sweep of that day of January would, in which n1 has this state and n2 is healthy.
func sweptJob(t *testing.T, dir string, day int, state result.NodeState) {
	folder := fmt.Sprint("sweep-", day)
	text, err := json.Marshal(result.SweepFile{Schema: 1, Verdict: result.Pass, Sweep: result.Sweep{
		Finished: true, Rounds: day,
		Nodes: []result.SweepNode{{Host: "n1", State: state, Reason: fmt.Sprint("day ", day)}, {Host: "n2", State: result.NodeHealthy}},
		Steps: []result.SweepStep{{Pass: "round 1", Test: result.TestPair, Hosts: []string{"n1", "n2"}, Outcome: result.StepGood, BusBW: 400}},
	}})
	must(t, err)
	must(t, os.Mkdir(filepath.Join(dir, folder), 0o700))
	writeFiles(t, dir, map[string]string{
		folder + "/sweep.json":            string(text),
		fmt.Sprintf("slurm-7%d.out", day): marked(70+day, day-1, "fabricbench: sweep dir=/moved/"+folder, ""),
	})
}

func TestANodesRecordOverSweeps(t *testing.T) {
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "x.db")
	for day, state := range []result.NodeState{result.NodeBad, result.NodeUntested, result.NodeBad, result.NodeHealthy} {
		sweptJob(t, dir, day+1, state)
	}
	collect(t, path, dir)
	db := openSQL(t, path)
	want := func(query, rows string) {
		t.Helper()
		var got string
		if must(t, db.QueryRow(query).Scan(&got)); got != rows {
			t.Errorf("%s\ngave %q, want %q", query, got, rows)
		}
	}
	const records = "SELECT group_concat(concat_ws(' ', host, times_bad, sweeps, last_bad, last_reason), '; ') FROM node_records"
	want(records, "n1 2 3 2026-01-03T03:00:00Z day 3; n2 0 4")
	want("SELECT concat_ws(' ', rounds, state, hosts, busbw_GBps) FROM sweeps JOIN sweep_nodes USING (job) JOIN sweep_steps USING (job) WHERE reason = 'day 2'",
		`2 untested ["n1","n2"] 400`)

	// A sweep's report knows nothing of later ones.
	nodes := stored(t, path, "71").Sweep.Nodes
	if got := []int{nodes[0].TimesBad, nodes[0].Sweeps, nodes[1].TimesBad}; !slices.Equal(got, []int{1, 1, 0}) {
		t.Errorf("the first sweep has the records %v", got)
	}

	_, err := db.Exec("DELETE FROM jobs WHERE id = '73'")
	must(t, err)
	want(records, "n1 1 2 2026-01-01T03:00:00Z day 1; n2 0 3")
}
