package sweep

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/fake"
)

// epoch is the time at which a fake clock starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

const midway = 10 * time.Minute

func isPast(offset time.Duration) bool { return time.Since(epoch) >= offset }

// newBurnIn returns a request for 20 minutes of steps that take a minute each, on nodes that have gpu-burn.
func newBurnIn(t *testing.T) (*Request, *fake.Cluster) {
	r, cluster := newRequest(t, map[string]fake.Fault{})
	r.Duration = 2 * midway
	r.Scripts.Program = "fabricbench" // so that the nodes are probed
	cluster.StepTime, cluster.WithGPUBurn = time.Minute, cluster.Hosts
	return r, cluster
}

// flapping returns probes in which a port of some hosts drops once, midway.
func flapping(hosts ...string) func(string) *result.Topology {
	return func(host string) *result.Topology {
		port := result.NIC{Name: "mlx5_0", Port: 1, Fabric: "infiniband", State: "ACTIVE", Errors: result.Counters{}}
		if slices.Contains(hosts, host) && isPast(midway) {
			port.Errors["link_downed"] = 1
		}
		gpus := []result.GPU{{PCIBusID: "0000:10:00.0"}, {Index: 1, PCIBusID: "0000:11:00.0"}}
		return &result.Topology{Schema: 1, Host: host, Time: time.Now(), GPUs: gpus, NICs: []result.NIC{port}}
	}
}

func criterionByCode(t *testing.T, file result.SweepFile, code result.CriterionCode) result.Criterion {
	t.Helper()
	at := slices.IndexFunc(file.Criteria, func(c result.Criterion) bool { return c.Code == code })
	if at < 0 {
		t.Fatalf("no criterion %s among %+v", code, file.Criteria)
	}
	return file.Criteria[at]
}

func TestABurnInSetsOneNodeAsideAndSaysWhen(t *testing.T) {
	for name, c := range map[string]struct {
		fault     fake.Fault
		part      result.NodePart
		criterion result.CriterionCode
		verdict   result.Verdict
	}{
		"flap":       {0, result.PartNIC, result.CriterionLinkDrops, result.Failed},
		"slow":       {fake.Slow, result.PartNIC, result.CriterionStretch, result.Slow},
		"hangs":      {fake.Hangs, result.PartNIC, result.CriterionStability, result.Failed},
		"wrong data": {fake.WrongData, result.PartNIC, result.CriterionStability, result.WrongData},
		"down":       {fake.Down, "", result.CriterionHardware, result.Failed},
		"slow GPU":   {fake.SlowGPU, result.PartGPU, "gpu-burn", result.Slow},
		"faulty GPU": {fake.FaultyGPU, result.PartGPU, "gpu-burn", result.WrongData},
		"burn hangs": {fake.BurnHangs, result.PartGPU, "gpu-burn", result.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			r, cluster := newBurnIn(t)
			if c.fault == 0 {
				cluster.Probe = flapping("n3")
			}
			cluster.OnStep = func(sbatch.Step) {
				if isPast(midway) {
					cluster.Faults["n3"] = c.fault
				}
			}
			file, _, err := runSweep(t, r)
			expectNodes(t, file, "n3", "", "n[1-2,4-6]")
			if err != nil || file.Verdict != c.verdict || file.Nodes[2].Failed != c.part || len(file.Faults) != 1 {
				t.Fatalf("got %s, %v, %+v, %+v", file.Verdict, err, file.Nodes[2], file.Faults)
			}
			f, began := file.Faults[0], epoch.Add(midway)
			if f.BeganAfter.After(began) || f.FirstSeen.Before(began) || f.FirstSeen.Sub(f.BeganAfter) > 6*time.Minute {
				t.Errorf("it began %s", f.Period())
			}
			got := criterionByCode(t, file, c.criterion)
			if got.Result != result.CriterionMissed || len(got.Nodes) != 1 {
				t.Errorf("got %+v", got)
			}
			last := cluster.Steps[len(cluster.Steps)-1]
			if file.BurnIn.Seconds < r.Duration.Seconds() || slices.Contains(last.Hosts, "n3") {
				t.Errorf("it ended after %g s with a step on %v", file.BurnIn.Seconds, last.Hosts)
			}
		})
	}
}

func TestASwitchThatFlapsAccusesNoNode(t *testing.T) {
	r, cluster := newBurnIn(t)
	cluster.Probe = flapping("n1", "n2", "n3")
	file, _, _ := runSweep(t, r)
	expectNodes(t, file, "", "", "n[4-6]")
	if file.Verdict != result.Failed || hostlist.Compress(file.UndecidedNodes) != "n[1-3]" {
		t.Errorf("got %s: %s", file.Verdict, file.Summary)
	}
}

func TestAHostThatCannotBeReachedMidwayIsUntested(t *testing.T) {
	r, cluster := newBurnIn(t)
	cluster.OnStep = func(sbatch.Step) {
		if isPast(midway) {
			cluster.Faults["n3"] = fake.Unreachable
		}
	}
	file, _, _ := runSweep(t, r)
	if expectNodes(t, file, "", "n3", "n[1-2,4-6]"); file.Verdict.OK() {
		t.Errorf("got %s: %s", file.Verdict, file.Summary)
	}
}

func TestWithoutGPUBurnTheCollectivesRunAlone(t *testing.T) {
	r, cluster := newBurnIn(t)
	cluster.WithGPUBurn = nil
	file, _, _ := runSweep(t, r)
	expectNodes(t, file, "", "", "n[1-6]")
	if !file.Verdict.OK() || !strings.Contains(file.Summary, "not run: gpu-burn") ||
		criterionByCode(t, file, "gpu-burn").Result != result.CriterionNotTested ||
		!slices.Equal(file.BurnIn.Loads, []string{"ring", "per-rail"}) {
		t.Errorf("got %s with %+v: %s", file.Verdict, file.BurnIn, file.Summary)
	}
}

func TestAWorkloadThatIsAskedForMustRun(t *testing.T) {
	r, cluster := newRequest(t, map[string]fake.Fault{"n2": fake.FaultyGPU})
	r.Workloads, cluster.WithGPUBurn = []string{"gpu-burn"}, cluster.Hosts[:5]
	file, _, _ := runSweep(t, r)
	expectNodes(t, file, "n2", "", "n[1,3-5]")
	hosts := map[result.StepOutcome][]string{}
	for _, step := range file.Steps {
		if step.Workload == "gpu-burn" {
			hosts[step.Outcome] = append(hosts[step.Outcome], step.Hosts...)
		}
	}
	if hostlist.Compress(hosts[result.StepGood]) != "n[1,3-5]" || len(hosts[result.StepWrongData]) != 1 {
		t.Errorf("gpu-burn's steps are %v", hosts)
	}
}

func TestAnInterruptedBurnInKeepsItsFaultsAndIsNotAccepted(t *testing.T) {
	for _, flaps := range [][]string{nil, {"n3"}} {
		r, cluster := newBurnIn(t)
		r.Acceptance, r.DrainLimit = true, 100
		cluster.Probe = flapping(flaps...)
		var outcome Outcome
		var err error
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithTimeout(t.Context(), midway+150*time.Second)
			defer stop()
			outcome, err = r.Run(ctx, io.Discard)
		})
		var file result.SweepFile
		if readErr := readJSON(filepath.Join(outcome.folder, resultFile), &file); readErr != nil {
			t.Fatal(readErr)
		}
		isRefused := strings.HasPrefix(file.Summary, "not accepted: ") &&
			strings.Contains(file.Summary, "unfinished after")
		if !errors.Is(err, sbatch.ErrInterrupted) || file.Finished || file.Verdict.OK() || !isRefused {
			t.Errorf("got %v, %s: %s", err, file.Verdict, file.Summary)
		}
		if hostlist.Compress(file.BadNodes) != hostlist.Compress(flaps) || cluster.Drained != nil ||
			criterionByCode(t, file, result.CriterionDuration).Result != result.CriterionMissed {
			t.Errorf("bad %v, drained %v, %+v", file.BadNodes, cluster.Drained, file.Criteria)
		}
	}
}

func TestALongBurnInLeavesNoMoreThanAShortOne(t *testing.T) {
	var sizes []int64
	for _, duration := range []time.Duration{2 * time.Hour, 12 * time.Hour} {
		r, cluster := newBurnIn(t)
		r.Duration, cluster.StepTime = duration, 5*time.Minute
		_, outcome, err := runSweep(t, r)
		var size int64
		walkErr := filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, _ error) error {
			info, err := os.Stat(path)
			if err == nil && path != outcome.Log {
				size += info.Size()
			}
			return err
		})
		log, readErr := os.ReadFile(outcome.Log)
		if err = errors.Join(err, walkErr, readErr); err != nil || strings.Count(string(log), "under load") > 201 {
			t.Fatalf("%v\n%s", err, log)
		}
		sizes = append(sizes, size)
	}
	if sizes[1] > sizes[0]+100 {
		t.Errorf("the folder has grown from %d to %d bytes", sizes[0], sizes[1])
	}
}

func TestStepsLastAStretchAndPartnersChange(t *testing.T) {
	r, cluster := newBurnIn(t)
	if _, _, err := runSweep(t, r); err != nil {
		t.Fatal(err)
	}
	partners, lengthened := map[string]bool{}, 0
	for _, step := range cluster.Steps {
		if len(step.Hosts) == 2 && step.Hosts[0] == "n1" && step.Env != nil {
			partners[step.Hosts[1]] = true
			lengthened++
		}
	}
	if len(partners) < 3 || lengthened < 5 {
		t.Errorf("n1 had %d long steps, with %v", lengthened, partners)
	}
}

func TestTheTimeLimitAndTheStepsCoverTheDuration(t *testing.T) {
	r, _ := newBurnIn(t)
	for _, r.Duration = range []time.Duration{time.Second, 4 * time.Hour, 72 * time.Hour, MaxDuration} {
		minutes, err := r.jobMinutes(1000)
		if err != nil || time.Duration(minutes-r.timeLimitMinutes(1000))*time.Minute < r.Duration {
			t.Errorf("%s gets %d minutes, %v", r.Duration, minutes, err)
		}
		for _, nodes := range []int{2, 1000, 4096} {
			c := loadConfig{Duration: r.Duration}
			steps, probes := int(c.Duration/c.stretch())*(nodes/c.groupSize(nodes)), int(c.Duration/c.probeInterval())
			if steps > stepBudget || probes > 4100 {
				t.Errorf("%s on %d nodes takes %d steps and %d probes", r.Duration, nodes, steps, probes)
			}
		}
	}
}
