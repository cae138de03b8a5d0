package sweep

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/fake"
	"fabricbench/templates"
)

// newRequest returns a request to sweep a fake cluster of the hosts n1 to n6.
func newRequest(t *testing.T, faults map[string]fake.Fault) (*Request, *fake.Cluster) {
	t.Helper()
	catalog, err := templates.Load(templates.Config{})
	if err != nil {
		t.Fatal(err)
	}
	scripts, err := catalog.RenderSweep(false, []templates.Setting{
		{Key: "runtime", Value: "none"}, {Key: "gpus_per_node", Value: "2"}, {Key: "nodelist", Value: "n[1-6]"},
	})
	if err != nil {
		t.Fatal(err)
	}
	log := logrus.New()
	log.SetOutput(io.Discard)
	cluster := &fake.Cluster{Hosts: scripts.Needs.Hosts, GPUsPerNode: 2, Faults: faults}
	return &Request{
		Scheduler: cluster, Scripts: scripts, Dir: t.TempDir(), Log: log,
		StepTimeout: time.Minute, Standards: []byte("{}"),
	}, cluster
}

// runSweep runs a request on a fake clock, and returns the result that it has saved.
func runSweep(t *testing.T, r *Request) (file result.SweepFile, outcome Outcome, err error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { outcome, err = r.Run(t.Context(), io.Discard) })
	if readErr := readJSON(filepath.Join(outcome.folder, resultFile), &file); readErr != nil {
		t.Fatal(readErr, err)
	}
	if left := r.Scheduler.(*fake.Cluster).Allocations; left != 0 {
		t.Errorf("%d allocations were not released", left)
	}
	return file, outcome, err
}

func expectNodes(t *testing.T, file result.SweepFile, bad, untested, healthy string) {
	t.Helper()
	got := [3]string{
		hostlist.Compress(file.BadNodes), hostlist.Compress(file.UntestedNodes), hostlist.Compress(file.HealthyNodes),
	}
	if want := [3]string{bad, untested, healthy}; got != want {
		t.Errorf("bad, untested and healthy are %q, want %q: %s", got, want, file.Summary)
	}
}

func TestAFaultMakesItsHostBadOrUntested(t *testing.T) {
	for name, c := range map[string]struct {
		fault         fake.Fault
		bad, untested string
	}{
		"slow":        {fault: fake.Slow, bad: "n3"},
		"crashes":     {fault: fake.Crashes, bad: "n3"},
		"hangs":       {fault: fake.Hangs, bad: "n3"},
		"wrong data":  {fault: fake.WrongData, bad: "n3"},
		"down":        {fault: fake.Down, bad: "n3"},
		"unreachable": {fault: fake.Unreachable, untested: "n3"},
		"disconnects": {fault: fake.Disconnects, untested: "n3"},
	} {
		// The fault begins with the first step on that many hosts: alone, or in a pair.
		for _, hosts := range []int{1, 2} {
			t.Run(name, func(t *testing.T) {
				r, cluster := newRequest(t, map[string]fake.Fault{})
				cluster.OnStep = func(step sbatch.Step) {
					if len(step.Hosts) == hosts {
						cluster.Faults["n3"] = c.fault
					}
				}
				file, _, err := runSweep(t, r)
				if err != nil || file.Verdict.OK() {
					t.Errorf("from %d hosts on: got %s, %v", hosts, file.Verdict, err)
				}
				expectNodes(t, file, c.bad, c.untested, "n[1-2,4-6]")
			})
		}
	}
}

func TestHostsThatCannotBeHadGetNoStep(t *testing.T) {
	r, cluster := newRequest(t, map[string]fake.Fault{"n1": fake.Busy, "n2": fake.Unreachable})
	file, _, _ := runSweep(t, r)
	expectNodes(t, file, "", "n[1-2]", "n[3-6]")
	for _, step := range cluster.Steps {
		if list := strings.Join(step.Hosts, " "); strings.Contains(list, "n1") || strings.Contains(list, "n2") {
			t.Errorf("a step ran on %s", list)
		}
	}
}

func TestALostStepIsRepeated(t *testing.T) {
	r, _ := newRequest(t, map[string]fake.Fault{"n3": fake.Flaky})
	file, _, err := runSweep(t, r)
	if expectNodes(t, file, "", "", "n[1-6]"); err != nil || !file.Verdict.OK() {
		t.Errorf("got %s, %v", file.Verdict, err)
	}
}

func TestOnlyBadHostsAreDrainedAndOnlyWithinTheLimit(t *testing.T) {
	r, cluster := newRequest(t, map[string]fake.Fault{"n2": fake.Crashes, "n5": fake.Unreachable})
	r.DrainLimit = 10
	_, outcome, err := runSweep(t, r)
	hasReason := strings.HasPrefix(cluster.Drained["n2"], "fabricbench: sweep 7: ")
	if err != nil || len(cluster.Drained) != 1 || len(outcome.Drained) != 1 || !hasReason {
		t.Errorf("drained %v, reported %v, %v", cluster.Drained, outcome.Drained, err)
	}
	cluster.Faults["n4"] = fake.Crashes
	if _, _, err = runSweep(t, r); !errors.Is(err, ErrNotDrained) || len(cluster.Drained) != 1 {
		t.Errorf("over the limit: drained %v, %v", cluster.Drained, err)
	}
}

func TestAnInterruptKeepsTheFinishedPassesAndDrainsNothing(t *testing.T) {
	r, cluster := newRequest(t, map[string]fake.Fault{"n2": fake.Crashes})
	r.DrainLimit = 100
	var outcome Outcome
	var err error
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		cluster.OnStep = func(step sbatch.Step) {
			if len(step.Hosts) == 2 {
				interrupt()
			}
		}
		outcome, err = r.Run(ctx, io.Discard)
	})
	if !errors.Is(err, sbatch.ErrInterrupted) || cluster.Allocations != 0 || cluster.Drained != nil {
		t.Errorf("got %v, with %d allocations left and %v drained", err, cluster.Allocations, cluster.Drained)
	}
	var file result.SweepFile
	if err := readJSON(filepath.Join(outcome.folder, resultFile), &file); err != nil {
		t.Fatal(err)
	}
	if file.Finished || len(file.Passes) != 1 || file.Verdict.OK() {
		t.Errorf("finished %v after %d passes: %s", file.Finished, len(file.Passes), file.Verdict)
	}
}

func TestADryRunAllocatesAndWritesNothing(t *testing.T) {
	r, cluster := newRequest(t, nil)
	plan, err := r.DryRun(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	files, _ := os.ReadDir(r.Dir)
	if len(plan.Passes) < 3 || len(plan.Nodes) != 6 || cluster.Allocations+len(cluster.Steps)+len(files) > 0 {
		t.Errorf("planned %+v, ran %d steps and wrote %v", plan, len(cluster.Steps), files)
	}
}
