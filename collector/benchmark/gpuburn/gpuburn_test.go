package gpuburn_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/result"
)

// gpu says what one GPU's worker shows at each of twenty reports.
type gpu func(report int) (products, gflops int, errors string)

func at(gflops int) gpu {
	return func(report int) (int, int, string) { return 10 * report, gflops, "0 " }
}

var healthy = at(350_000)

// from returns a GPU that is healthy before the 12th report.
func from(later gpu) gpu {
	return func(report int) (int, int, string) {
		if report < 12 {
			return healthy(report)
		}
		return later(report)
	}
}

func dead(int) (int, int, string)    { return -1, 350_000, "-1  (DIED!)" }
func hung(int) (int, int, string)    { return 110, 350_000, "0 " }
func wrong(n int) (int, int, string) { return 10 * n, 350_000, "-524288  (WARNING!)" }

// burn returns a node's output, in which every GPU is called OK.
func burn(node string, gpus ...gpu) string {
	text := testutil.Listing(node, len(gpus)) + "Burning for 60 seconds.\n"
	for report := 1; report <= 20; report++ {
		var rates, errors []string
		for _, state := range gpus {
			products, gflops, note := state(report)
			if report == 1 {
				gflops /= 10
			}
			rates, errors = append(rates, fmt.Sprintf("%d (%d Gflop/s) ", products, gflops)), append(errors, note)
		}
		text += fmt.Sprintf("\r%d.0%%  proc'd: %s  errors: %s  temps: -- ",
			5*report, strings.Join(rates, "- "), strings.Join(errors, "- "))
		if report%5 == 0 {
			text += "\n\tSummary at:   noon\n\n"
		}
	}
	text += "Initialized device 0 with 9 MB of memory (9 MB available, using 8 MB of it), " +
		"using FLOATS, using Tensor Cores\n"
	text += fmt.Sprintf("done\n\nTested %d GPUs:\n", len(gpus))
	for index := range gpus {
		text += fmt.Sprintf("\tGPU %d: OK\n", index)
	}
	return text
}

func twoTasks(first, second string) string {
	return testutil.Interleave(rand.New(rand.NewPCG(1, 0)),
		testutil.Task(0, "n1", 0, first), testutil.Task(1, "n2", 0, second))
}

func TestEachFaultNamesItsGPU(t *testing.T) {
	good, half := burn("a", healthy, healthy), at(175_000)
	faulty := strings.Replace(burn("b", healthy, healthy), "GPU 1: OK", "GPU 1: FAULTY", 1)
	neverStarted := "Couldn't init a GPU test: no compare kernel\n\nNo clients are alive!  Aborting\n"
	for _, c := range []struct{ name, log, want, statuses string }{
		{"healthy", twoTasks(good, good), "pass", "pppp"},
		{"FAULTY alone", twoTasks(good, faulty), "wrong-data; wrong-data n2 [n2 GPU 1]", "pppf"},
		{"an overflowed count", burn("a", from(wrong), healthy), "wrong-data; wrong-data [GPU 0]", "fp"},
		{"dead", twoTasks(good, burn("b", from(dead), healthy)), "failed; gpu-worker-died n2 [n2 GPU 0]", "ppfp"},
		{"hung", burn("a", healthy, from(hung)), "failed; gpu-worker-died [GPU 1]", "pf"},
		{"never at work", burn("a", healthy, func(int) (int, int, string) { return 0, 0, "0 " }),
			"failed; gpu-worker-died [GPU 1]", "pf"},
		{"slow once hot", burn("a", healthy, from(at(300_000))), "slow; gpu-slow [GPU 1]", "ps"},
		{"a slow node", twoTasks(good, burn("b", half, half)), "slow; gpu-slow n2 [n2 GPU 0] [n2 GPU 1]", "ppss"},
		{"all slow", twoTasks(burn("a", half, half), burn("b", half, half)), "slow", "uuuu"},
		{"all wrong", twoTasks(burn("a", wrong), burn("b", wrong)),
			"wrong-data; wrong-data [n1 GPU 0] [n2 GPU 0]", "uu"},
		{"no start", twoTasks(good, neverStarted), "failed; gpu-test-not-run", ""},
		{"cut short", strings.Split(good, "done")[0], "incomplete", "??"},
		{"an unknown GPU", strings.ReplaceAll(good, "H100", "Z9"), "unjudged", "??"},
		{"pdsh", testutil.Prefixed("n1: ", good) + testutil.Prefixed("n2: ", faulty),
			"wrong-data; wrong-data n2 [n2 GPU 1]", "pppf"},
		{"srun's labels alone", testutil.Prefixed(" 9: ", good) + testutil.Prefixed("10: ", faulty),
			"wrong-data; wrong-data [task 10 GPU 1]", "pppf"},
		{"one after the other", good + burn("b", half, half),
			"slow; gpu-slow [node at line 24 GPU 0] [node at line 24 GPU 1]", "ppss"},
		{"a GPU is missing", "fabricbench: workload name=gpu-burn gpus_per_node=2\n" +
			twoTasks(good, burn("b", healthy)),
			"failed; gpu-missing n2", "pppf"},
		{"a node is silent", "fabricbench: nodes list=n[1-3]\nfabricbench: workload name=gpu-burn\n" +
			"fabricbench: step program=gpu_burn\n" + twoTasks(good, good), "incomplete", "????"},
	} {
		job := testutil.Read(t, c.log)
		if got := testutil.GPUOutcome(job); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if got := testutil.Statuses(job.Runs[0]); c.statuses != "" && got != c.statuses {
			t.Errorf("%s: the statuses are %s, want %s", c.name, got, c.statuses)
		}
	}
}

func TestMixedLinesNeitherPassNorNameAGPUThatMayBeAnothers(t *testing.T) {
	for seed := range uint64(20) {
		mix := func(second gpu) result.Job {
			return testutil.Read(t, testutil.Interleave(rand.New(rand.NewPCG(seed, 0)),
				burn("a", healthy, healthy), burn("b", healthy, second)))
		}
		if job := mix(at(100_000)); job.Verdict == result.Pass {
			t.Errorf("seed %d: a slow GPU has passed", seed)
		}
		job := mix(from(wrong))
		if uuid := job.Findings[0].GPUs[0].UUID; job.Verdict != result.WrongData || strings.Contains(uuid, "-a-") {
			t.Errorf("seed %d: %s, with the UUID %q", seed, testutil.GPUOutcome(job), uuid)
		}
	}
}

func TestTheUUIDIsGivenOnlyIfTheGPUsWereCountedAlike(t *testing.T) {
	all := burn("a", healthy, wrong)
	if uuid := testutil.Read(t, all).Findings[0].GPUs[0].UUID; uuid != "GPU-a-0000-1" {
		t.Errorf("got %q", uuid)
	}
	someHidden := strings.Replace(all, testutil.Listing("a", 2), testutil.Listing("a", 4), 1)
	if r := testutil.OnlyRun(t, someHidden).GPUs[1]; r.UUID != "" || r.Model != testutil.H100 {
		t.Errorf("got %+v", r)
	}
}

func TestAThresholdDecidesForEachGPU(t *testing.T) {
	standards := testutil.Standards(t, result.Hardware{}, "thresholds: [{benchmark: burn_tensor, gemm_GFLOPS: 340000}]")
	job := testutil.JudgeAll(t, standards, burn("a", healthy, at(330_000)))[0]
	if got := testutil.Statuses(job.Runs[0]); job.Verdict != result.Slow || got != "ps" {
		t.Errorf("got %s, %s", job.Verdict, got)
	}
}

func TestAStoredJobKeepsItsGPUs(t *testing.T) {
	dir := t.TempDir()
	testutil.WriteFiles(t, dir, map[string]string{"burn.out": twoTasks(burn("a", healthy), burn("b", wrong))})
	path := filepath.Join(dir, "jobs.db")
	testutil.Collect(t, path, filepath.Join(dir, "burn.out"))
	job := testutil.AllStored(t, path)[0]
	got := testutil.GPUOutcome(job) + " " + testutil.Statuses(job.Runs[0])
	if got != "wrong-data; wrong-data n2 [n2 GPU 0] pf" {
		t.Error(got)
	}
	rows := testutil.SelectAll(t, testutil.OpenSQL(t, path), "gpu_results WHERE status = 'failed'")
	testutil.WantAll(t, strings.Join(rows, ""), "n2", "GPU-b-0000-0")
}

func TestAListOfGPUsIsNoRun(t *testing.T) {
	job := testutil.Read(t, testutil.Listing("a", 8)+"Using 8 GPUs:\nGPU 0: OK\n"+testutil.Healthy)
	if len(job.Runs) != 1 {
		t.Errorf("got %d runs", len(job.Runs))
	}
}
