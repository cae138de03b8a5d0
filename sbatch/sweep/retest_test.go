package sweep

import (
	"slices"
	"strings"
	"testing"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
)

func TestPartnersAreNearAndKnownToBeGood(t *testing.T) {
	for name, c := range map[string]struct {
		change func(fleet.Nodes)
		atSize int // the run in which the node has failed
		want   string
	}{
		"its own leaf": {change: func(fleet.Nodes) {}, want: "n[5-6,8]"},
		"no bad or suspect one": {
			change: func(n fleet.Nodes) { n[4].State, n[5].State = fleet.Bad, fleet.Suspect }, want: "n[1-2,8]",
		},
		"healthy before untested": {
			change: func(n fleet.Nodes) { n[0].State, n[4].State = fleet.Untested, fleet.Bad }, want: "n[2,6,8]",
		},
		"as many as its fault took": {change: func(fleet.Nodes) {}, atSize: 6, want: "n[1-2,5-6,8]"},
	} {
		idle, known := twoLeaves()
		c.change(known)
		retest := Retest{hosts: []string{"n7"}, known: knownNodes{index: known.Index()}, leastInRun: c.atSize}
		if got := hostlist.Compress(retest.choosePartners(&idle, sbatch.Survey{Leaves: idle.Leaves})); got != c.want {
			t.Errorf("%s: took %s, want %s", name, got, c.want)
		}
	}
}

func TestARetestRepeatsTheTestsThatHaveFailed(t *testing.T) {
	r, _ := newRequest(t, nil)
	known := fleet.Nodes{{Host: "n3", State: fleet.Bad, Faults: []fleet.Fault{
		{Test: fleet.Test{Workload: "gpu-burn"}, BurnInSeconds: 3600},
		{Test: fleet.Test{Workload: "nccl-tests", Benchmark: "alltoall"}},
		{Test: fleet.Test{Workload: "nccl-tests", Benchmark: "unheard_of"}},
		{Test: fleet.Test{Exercises: result.PartScale, Nodes: 5}},
	}}}
	if _, err := r.Retest(t.Context(), []string{"n3"}, known); err != nil {
		t.Fatal(err)
	}
	idle, err := r.findNodes(t.Context())
	if err != nil || len(idle.Hosts) != 5 || !slices.Equal(r.Workloads, []string{"gpu-burn"}) ||
		!slices.Equal(r.Scripts.Collectives, []string{"all_reduce", "alltoall"}) || r.Duration != time.Hour {
		t.Errorf("%v and %v on %v for %s: %v", r.Workloads, r.Scripts.Collectives, idle.Hosts, r.Duration, err)
	}
}

func TestOnlyANodeWithNothingAgainstItPasses(t *testing.T) {
	open := func(fault fleet.Fault) func(*result.Job, *fleet.Node) {
		fault.State = fleet.Bad
		return func(_ *result.Job, n *fleet.Node) { n.State, n.Faults = fleet.Bad, []fleet.Fault{fault} }
	}
	for reason, change := range map[string]func(*result.Job, *fleet.Node){
		"":                             func(*result.Job, *fleet.Node) {},
		"did not finish":               func(j *result.Job, _ *fleet.Node) { j.Sweep.Finished = false },
		"no reference":                 func(j *result.Job, _ *fleet.Node) { j.Verdict = result.Unjudged },
		"the run on all nodes is slow": func(j *result.Job, _ *fleet.Node) { j.Verdict = result.Slow },
		"did not give it":              func(j *result.Job, _ *fleet.Node) { j.Sweep.Nodes = nil },
		"repeat that test (deepep)":    open(fleet.Fault{Test: fleet.Test{Workload: "deepep"}}),
		"a run on 9 good nodes":        open(fleet.Fault{Test: fleet.Test{Nodes: 9}}),
		"no probe":                     open(fleet.Fault{Test: fleet.Test{Probe: true}}),
	} {
		job := &result.Job{Verdict: result.Pass, Sweep: &result.Sweep{
			Finished: true, Summary: "the run on all nodes is slow", HealthyNodes: []string{"n1"},
			Nodes: []result.SweepNode{{Host: "n1", State: result.NodeHealthy}},
		}}
		node := fleet.Node{Host: "n1", State: fleet.Healthy}
		change(job, &node)
		got := judgeRetest(job, node, "n1")
		if (got.Outcome == Passed) != (reason == "") || got.Outcome == Failed || !strings.Contains(got.Reason, reason) {
			t.Errorf("want %q, got %s", reason, got)
		}
	}
}
