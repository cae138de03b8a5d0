package store_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fabricbench/collector/fleet"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/query"
)

// statesOf returns a line for each node, once the command, a pass over all jobs and the view agree on them.
func statesOf(t *testing.T, path string) []string {
	t.Helper()
	db := testutil.OpenDatabase(t, path)
	lines := func(stories ...string) (all []string) {
		nodes, err := query.Nodes(t.Context(), db, fleet.DefaultStaleAfter, stories...)
		testutil.Must(t, err)
		for _, node := range nodes {
			tested := "never"
			if node.LastTested != nil {
				tested = node.LastTested.Format(time.RFC3339)
			}
			all = append(all, fmt.Sprint([]any{node.Host, node.State, tested, node.Jobs.Ran, node.Reason}))
		}
		return slices.Sorted(slices.Values(all))
	}
	states := lines()
	inView := testutil.SelectAll(t, testutil.OpenSQL(t, path),
		"(SELECT host, state, coalesce(last_tested, 'never'), jobs, reason FROM node_health)")
	slices.Sort(inView)
	if diff := cmp.Diff(states, inView) + cmp.Diff(states, lines("any")); diff != "" {
		t.Errorf("(-the command +the view or a whole pass)\n%s", diff)
	}
	return states
}

func TestTheNodesDoNotDependOnTheOrderOfCollecting(t *testing.T) {
	dir, logs := t.TempDir(), map[string]string{}
	for id := 1; id <= 1500; id++ {
		date := time.Date(2026, 1, 1, 0, id, 0, 0, time.UTC).Format(time.RFC3339)
		text := fmt.Sprintf("fabricbench: job id=%d time=%s\nfabricbench: nodes list=n%d\n", id, date, id%10)
		if id%100 == 3 {
			text += "CUDA error: uncorrectable ECC error encountered\n"
		}
		logs[fmt.Sprintf("slurm-%d.out", 1+(id-1)/500*500)] += text + testutil.OurExit(0)
	}
	testutil.WriteFiles(t, dir, logs)
	atOnce, inParts := filepath.Join(t.TempDir(), "a.db"), filepath.Join(t.TempDir(), "b.db")
	testutil.Collect(t, atOnce, dir)
	for _, name := range []string{"slurm-1.out", "slurm-1001.out", "slurm-501.out"} {
		testutil.Collect(t, inParts, filepath.Join(dir, name))
	}
	want := statesOf(t, atOnce)
	testutil.WantAll(t, strings.Join(want, "\n"), "[n3 suspect never 150 15 of its 150 jobs", "[n4 untested")
	if diff := cmp.Diff(want, statesOf(t, inParts)); diff != "" {
		t.Error(diff)
	}

	db := testutil.OpenSQL(t, inParts)
	if testutil.SelectAll(t, db, "fleet_snapshot") == nil {
		t.Error("there are too few jobs for a snapshot")
	}
	_, err := db.Exec("DELETE FROM jobs WHERE verdict = 'failed'")
	testutil.Must(t, err)
	testutil.Collect(t, inParts)
	testutil.WantAll(t, strings.Join(statesOf(t, inParts), "\n"), "[n3 untested never 135")
}

func TestAReleasedDatabaseKnowsItsNodesWithoutItsLogs(t *testing.T) {
	eachReleased(t, func(t *testing.T, kept released, path string) {
		states := strings.Join(statesOf(t, path), "\n")
		for _, node := range kept.views(t)["sweep_nodes"] {
			if node["state"] == "bad" {
				testutil.WantAll(t, states, fmt.Sprintf("[%s bad ", node["host"]))
			}
		}
		if !strings.Contains(states, " bad ") || !strings.Contains(states, " passed ") {
			t.Errorf("got\n%s", states)
		}
		t.Log(states)
	})
}
