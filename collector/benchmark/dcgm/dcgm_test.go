package dcgm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/result"
)

const border = "+---------------------------+------------------------------------------------+\n"

// table returns a table of two GPUs. A row is "name|value", or a category.
func table(rows ...string) string {
	text := "Successfully ran diagnostic for group.\n" + border
	heading := []string{"Diagnostic|Result", "Metadata", "GPU Device IDs Detected|2330,2330"}
	for _, row := range append(heading, rows...) {
		if name, value, isRow := strings.Cut(row, "|"); isRow {
			text += fmt.Sprintf("| %-26s| %-47s|\n", name, value)
		} else {
			text += "+-----  " + row + "  ----------+------------------------------------------------+\n"
		}
	}
	return text + border
}

// document returns the JSON of one hardware test, with its results on lines of their own.
func document(root, test string, results ...string) string {
	return fmt.Sprintf("{\n\t%q : \n\t{\"test_categories\": [{\"category\": \"Hardware\", \"tests\": [\n"+
		"{\"name\": %q, \"results\": [\n%s\n]}]}]}\n}\n", root, test, strings.Join(results, ",\n"))
}

func version4(results ...string) string {
	for gpu := range results {
		results[gpu] = fmt.Sprintf(`{"entity_group": "GPU", "entity_id": %d, %s}`, gpu, results[gpu])
	}
	return document("DCGM Diagnostic", "memory", results...)
}

func speed(gflops int) string {
	return fmt.Sprintf(`"status": "Pass", "info": ["calculated at approximately %d gigaflops"]`, gflops)
}

func TestEachFaultNamesItsGPU(t *testing.T) {
	const pass, skip = `"status": "Pass"`, `"status": "Skip"`
	const fail = `"status": "Fail", "warnings": [{"error_id": 58, "warning": "a {mismatch"}]`
	const setting = `"status": "Fail", "warnings": [{"error_id": 29, "warning": "it is off"}]`
	const noEngine = "Error: Unable to connect to host engine. Host engine connection invalid/disconnected.\n"
	good := testutil.Task(0, "n1", 0, version4(pass, pass))
	withSecond := func(status int, output string) string {
		log := good + testutil.Task(1, "n2", status, output)
		if status != 0 {
			log += fmt.Sprintf("srun: error: n2: task 1: Exited with exit code %d\n", status)
		}
		return log
	}
	for _, c := range []struct{ name, log, want, statuses string }{
		{"healthy", withSecond(0, version4(pass, pass)), "pass", "pppp"},
		{"a GPU skips one test", table("Hardware", "PCIe|Pass - All", "EUD Test|Pass - GPU: 0", "|Skip - GPU: 1"),
			"pass; gpu-test-skipped", "ppp-"},
		{"a GPU skips all", withSecond(0, version4(pass, skip)), "unjudged; gpu-test-skipped", "ppp-"},
		{"an error beside the results", strings.Replace(version4(pass), "\n}\n", `, "runtime_error": "x"}`+"\n", 1),
			"failed; gpu-test-not-run", "pu"},
		{"an iteration without results", `{"Overall Result": "Fail", "iterations": [` +
			strings.ReplaceAll(version4(pass), "\n", "") + "]}\n", "failed; gpu-test-not-run", "pu"},
		{"a failure", withSecond(205, version4(pass, fail)), "failed; gpu-test-failed n2 [n2 GPU 1]", "pppf"},
		{"a setting", withSecond(226, version4(pass, setting)), "failed; gpu-test-not-run", "pppu"},
		{"no engine", withSecond(235, noEngine), "failed; gpu-test-not-run", "ppu"},
		{"an unknown error", withSecond(204, "Gone.\n"), "failed; gpu-test-not-run", "ppu"},
		{"only that error", noEngine, "failed; gpu-test-not-run", ""},
		{"no engine on one of pdsh's nodes", "n1: " + noEngine + testutil.Prefixed("n2: ", version4(pass)),
			"failed; gpu-test-not-run", "pu"},
		{"a refusal", "Error: Unable to complete diagnostic for group 2.\n", "failed; gpu-test-not-run", "u"},
		{"its own engine", withSecond(0, noEngine+version4(pass, pass)), "pass", "pppp"},
		{"a runtime error", withSecond(217, `{"DCGM Diagnostic": {"runtime_error": "busy"}}`+"\n"),
			"failed; gpu-test-not-run", "ppu"},
		{"a node skips all", withSecond(0, version4(skip, skip)), "unjudged; gpu-test-skipped", "pp--?"},
		{"a warning", version4(pass, `"status": "Warn"`), "unjudged; gpu-test-warning [GPU 1]", "p?"},
		{"behind its peers", testutil.Task(0, "n1", 0, version4(speed(50_000))) +
			testutil.Task(1, "n2", 0, version4(speed(30_000))), "slow; gpu-slow n2 [n2 GPU 0]", "ps"},
		{"version 3.1", document("DCGM GPU Diagnostic", "PCIe", `{"gpu_ids": "0,1", "status": "Pass"}`,
			`{"gpu_ids": "2", "status": "Fail", "warnings": "too narrow"}`), "failed; gpu-test-failed [GPU 2]", "ppf"},
		{"version 3.3, with srun's word on the host", testutil.Prefixed("3: ",
			document("DCGM GPU Diagnostic", "PCIe", `{"gpu_id": 4, `+fail+`}`)) +
			"srun: error: n7: task 3: Exited with exit code 226\n", "failed; gpu-test-failed n7 [n7 GPU 4]", "f"},
		{"iterations", `{"iterations": [` + strings.ReplaceAll(version4(pass)+","+version4(fail), "\n", "") + "]}\n",
			"failed; gpu-test-failed [GPU 0]", "p"},
		{"cut short", version4(pass, pass)[:90], "incomplete", ""},
		{"a table of 3", table("Deployment", "Inforom|Pass", "Hardware", "GPU Memory|Pass - All", "PCIe|Pass - GPU: 0",
			"|Fail - GPU: 1", "Warning|GPU 1 is narrow"), "failed; gpu-test-failed [GPU 1]", "ppppf"},
		{"a setting in a table", table("Deployment", "Persistence Mode|Fail", "Error|it is off"),
			"failed; gpu-test-not-run", "u"},
		{"a table of 4", table("Hardware", "memory|Fail", "|GPU0: Fail", "Warning: GPU0|a mismatch", "|GPU1: Pass"),
			"failed; gpu-test-failed [GPU 0]", "fp"},
		{"a whole test of 4", table("Hardware", "memory|Fail", "Warning|broken", "|GPU0: Pass", "|GPU1: Pass"),
			"failed; gpu-test-failed", "fpp"},
	} {
		job := testutil.Read(t, c.log)
		if got := testutil.GPUOutcome(job); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if c.statuses != "" && testutil.Statuses(job.Runs[0]) != c.statuses {
			t.Errorf("%s: the statuses are %s, want %s", c.name, testutil.Statuses(job.Runs[0]), c.statuses)
		}
	}
}

func TestLevel1SaysThatItLoadsNoGPU(t *testing.T) {
	run := testutil.Read(t, table("Deployment", "Inforom|Pass", "A New Check|Pass")).Runs[0]
	if len(run.GPUs) != 2 || slices.ContainsFunc(run.GPUs, result.GPUResult.HasLoaded) {
		t.Errorf("the results are %+v", run.GPUs)
	}
	testutil.WantAll(t, run.Judgement.Reason, "no GPU was tested under load")
}

func TestLinesThatALauncherHasCutAreJoined(t *testing.T) {
	const first, second = "[1,0]<stdout>:", "[1,1]<stdout>:"
	failing := version4(`"status": "Pass"`, `"status": "Fail"`)
	others := testutil.Prefixed(second, version4(`"status": "Pass"`))
	byMPIRun := strings.Replace(testutil.Prefixed(first, failing), `"Fail"`, `"Fa`+others+first+`il"`, 1)
	bySrun := strings.Replace(testutil.Prefixed("0: ", failing), `"Fail"`, "\"Fa\n0: il\"", 1)
	for log, want := range map[string]string{byMPIRun: "[task 1,0 GPU 1]", bySrun: "[task 0 GPU 1]"} {
		if got := testutil.GPUOutcome(testutil.Read(t, log)); got != "failed; gpu-test-failed "+want {
			t.Errorf("got %q from\n%s", got, log)
		}
	}
}

func TestAMessageIsJoinedAcrossRows(t *testing.T) {
	const message = "The temperature of GPU 1 has gone above its limit for some seconds"
	job := testutil.Read(t, testutil.Listing("a", 2)+
		table("Stress", "Targeted Power|Pass - GPU: 0", "|Fail - GPU: 1", "Warning|"+message[:45], "|"+message[45:]))
	testutil.WantAll(t, job.Findings[0].Evidence, "GPU 1 (GPU-a-0000-1) in Targeted Power: "+message)
}

func TestAFailureAmongMixedLinesIsNoPass(t *testing.T) {
	for seed := range uint64(20) {
		for _, logs := range [][]string{
			{table("Hardware", "PCIe|Pass - All"), table("Hardware", "PCIe|Fail - All")},
			{version4(`"status": "Pass"`), version4(`"status": "Fail"`)},
		} {
			job := testutil.Read(t, testutil.Interleave(rand.New(rand.NewPCG(seed, 0)), logs...))
			if job.Verdict == result.Pass || job.Verdict == result.Unjudged {
				t.Errorf("seed %d: %s", seed, testutil.GPUOutcome(job))
			}
		}
	}
}
