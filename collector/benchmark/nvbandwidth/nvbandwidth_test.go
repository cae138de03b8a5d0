package nvbandwidth_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"fabricbench/collector/internal/testutil"
)

const (
	pairsTest = "device_to_device_memcpy_read_ce"
	pairTitle = "memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)"
	lastLine  = "NOTE: The reported results may be lower elsewhere.\n"
)

// matrix returns the cells of so many GPUs, at half the bandwidth where a pair is slow.
func matrix(gpus int, isSlow func(row, column int) bool) (rows [][]string) {
	for row := range gpus {
		var cells []string
		for column := range gpus {
			switch {
			case row == column:
				cells = append(cells, "N/A")
			case isSlow(row, column):
				cells = append(cells, "190.00")
			default:
				cells = append(cells, "380.00")
			}
		}
		rows = append(rows, cells)
	}
	return rows
}

func none(int, int) bool { return false }

func printed(name, title string, rows [][]string) string {
	text := fmt.Sprintf("Running %s.\n%s\n", name, title)
	for column := range rows[0] {
		text += fmt.Sprintf("%10d", column)
	}
	for n, row := range rows {
		text += fmt.Sprintf("\n%2d    %s", n, strings.Join(row, "    "))
	}
	return text + "\n\nSUM " + name + " 1.00\n\n"
}

// onNode returns a node's output with the given tests.
func onNode(host string, gpus int, tests string) string {
	text := "nvbandwidth Version: v0.8\n\n" + host + "\n"
	for gpu := range gpus {
		text += fmt.Sprintf("Device %d: %s (00000000:%[1]d8:00)\n", gpu, testutil.H100)
	}
	return text + tests + lastLine
}

// pairs returns the output of a node of four GPUs.
func pairs(host string, isSlow func(row, column int) bool) string {
	return onNode(host, 4, printed(pairsTest, pairTitle, matrix(4, isSlow)))
}

// rack returns the output of trays of two GPUs.
func rack(trays int, isSlow func(row, column int) bool) string {
	text := "nvbandwidth Version: v0.7\n"
	for rank := range 2 * trays {
		text += fmt.Sprintf("Process %d (t%d): device %d: %s (00000008:01:00)\n", rank, rank/2, rank%2, testutil.H100)
	}
	return text + printed("multinode_"+pairsTest, pairTitle, matrix(2*trays, isSlow)) + lastLine
}

func toHost(cells ...string) string {
	return printed("device_to_host_memcpy_ce", "memcpy CE CPU(row) <- GPU(column) bandwidth (GB/s)", [][]string{cells})
}

// asJSON returns a document for the tests of a node of four GPUs.
func asJSON(t *testing.T, indent string, tests ...map[string]any) string {
	t.Helper()
	var devices []string
	for gpu := range 4 {
		devices = append(devices, fmt.Sprintf("%d: %s (00000000:%[1]d8:00): (n1)", gpu, testutil.H100))
	}
	document := map[string]any{"nvbandwidth": map[string]any{"GPU Device list": devices, "testcases": tests}}
	text, err := json.MarshalIndent(document, "", indent)
	if indent == "" {
		text, err = json.Marshal(document)
	}
	testutil.Must(t, err)
	return string(text) + "\n"
}

func TestEachFaultNamesItsGPUOrPair(t *testing.T) {
	gpu2 := func(row, column int) bool { return row == 2 || column == 2 }
	tray1 := func(row, column int) bool { return row/2 == 1 || column/2 == 1 }
	good := pairs("n1", none)
	bothWays := map[string]any{
		"name": "device_to_device_bidirectional_memcpy_read_ce", "status": "Passed",
		"bandwidth_description": "memcpy CE GPU(row) <-> GPU(column) Total bandwidth (GB/s)",
		"bandwidth_matrix":      append(append(matrix(4, none), matrix(4, none)...), matrix(4, none)...),
	}
	slowJSON := map[string]any{
		"name": pairsTest, "status": "Passed", "bandwidth_description": pairTitle, "bandwidth_matrix": matrix(4, gpu2),
	}
	for _, c := range []struct{ name, log, want, statuses string }{
		{"healthy", good, "pass", "pppp"},
		{"a GPU", pairs("n1", gpu2), "slow; gpu-slow n1 [n1 GPU 2]", "ppsp"},
		{"one direction", pairs("n1", func(_, column int) bool { return column == 1 }),
			"slow; gpu-slow n1 [n1 GPU 1]", "pspp"},
		{"a pair", pairs("n1", func(row, column int) bool { return row == 0 && column == 3 }),
			"slow; gpu-pair-slow n1 [n1 GPU 0] [n1 GPU 3]", "spps"},
		{"all slow", pairs("n1", func(int, int) bool { return true }), "slow", "uuuu"},
		{"a cell of 0", strings.Replace(good, "380.00", "0.00", 1),
			"slow; gpu-pair-slow n1 [n1 GPU 0] [n1 GPU 1]", "sspp"},
		{"a host link", onNode("n1", 3, toHost("55.10", "27.50", "55.20")), "slow; gpu-slow n1 [n1 GPU 1]", "psp"},
		{"a host link of 0", onNode("n1", 3, toHost("55.10", "0.00", "55.20")), "slow; gpu-slow n1 [n1 GPU 1]", "psp"},
		{"a host link left out", onNode("n1", 3, toHost("55.10", "N/A", "55.20")), "unjudged; gpu-test-skipped", "p-p"},
		{"a GPU without peers", strings.ReplaceAll(pairs("n1", gpu2), "190.00", "N/A"),
			"unjudged; gpu-test-warning [n1 GPU 2]", "pp?p"},
		{"a pair left out", strings.Replace(good, "380.00", "N/A", 1), "unjudged; gpu-test-warning [n1 GPU 0]", "?ppp"},
		{"one node waives it", good + onNode("n2", 4, "Waived: \n"), "unjudged; gpu-test-skipped", "pppp-"},
		{"a node has fewer GPUs", good + onNode("n2", 3, printed(pairsTest, pairTitle, matrix(3, none))),
			"unjudged", "ppppppp?"},
		{"the only host link", onNode("n1", 1, toHost("27.50")), "slow", "u"},
		{"a tray of two", rack(2, tray1), "slow; gpu-slow t1 [t1 GPU 0] [t1 GPU 1]", "ppss"},
		{"a tray's way out", rack(3, func(row, column int) bool { return tray1(row, column) && row/2 != column/2 }),
			"slow; gpu-slow t1 [t1 GPU 0] [t1 GPU 1]", "ppsspp"},
		{"a tray in one direction", rack(3, func(row, column int) bool { return row/2 == 1 && column/2 != 1 }),
			"slow; gpu-slow t1 [t1 GPU 0] [t1 GPU 1]", "ppsspp"},
		{"a GPU's way out", rack(2, func(row, column int) bool { return row == 3 && column < 2 }),
			"slow; gpu-slow t1 [t1 GPU 1]", "ppps"},
		{"the way between two trays", rack(2, func(row, column int) bool { return row/2 > column/2 }),
			"slow; gpu-pair-slow [t0 GPU 0] [t0 GPU 1] [t1 GPU 0] [t1 GPU 1]", "uuuu"},
		{"a pair across trays", rack(3, func(row, column int) bool { return row == 0 && column == 5 }),
			"slow; gpu-pair-slow [t0 GPU 0] [t2 GPU 1]", "uppppu"},
		{"two nodes in turn", good + pairs("n2", gpu2), "slow; gpu-slow n2 [n2 GPU 2]", "ppppppsp"},
		{"two nodes at once", testutil.Interleave(rand.New(rand.NewPCG(1, 0)),
			testutil.Prefixed("[1,0]<stdout>:", good), testutil.Prefixed("[1,1]<stdout>:", pairs("n2", gpu2))),
			"slow; gpu-slow n2 [n2 GPU 2]", ""},
		{"waived", onNode("n1", 1, toHost("55.00")+"Waived: \nWaived "+pairsTest+": no peers\n"),
			"pass; gpu-test-skipped", "p"},
		{"only waived", onNode("n1", 1, "Waived: \n"), "unjudged; gpu-test-skipped", "-"},
		{"no last line", strings.TrimSuffix(good, lastLine), "incomplete", "????"},
		{"only a matrix", toHost("55.00", "55.10", "20.00"), "slow; gpu-slow [GPU 2]", "??s"},
		{"a damaged row", strings.Replace(good, "380.00", "38x", 1), "unjudged; unreadable-row", "?"},
		{"wrong data", strings.TrimSuffix(onNode("n1", 1, "Running "+pairsTest+".\n"+
			" Invalid value when checking the pattern at 0x1\n"), lastLine), "wrong-data; wrong-data n1", "f"},
		{"no such test", onNode("n1", 1, "ERROR: Testcase x not found!\n"), "failed; gpu-test-not-run", "u"},
		{"JSON", testutil.Prefixed("0: ", asJSON(t, "\t", slowJSON)), "slow; gpu-slow n1 [n1 GPU 2]", "ppsp"},
		{"JSON on a line", asJSON(t, "", slowJSON), "slow; gpu-slow n1 [n1 GPU 2]", "ppsp"},
		{"JSON cut short", asJSON(t, "\t", slowJSON)[:300], "incomplete", ""},
		{"half of both directions", asJSON(t, "\t", bothWays), "slow", "uuuu"},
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

func TestTheNameAsAValueInOtherJSONStartsNoOutput(t *testing.T) {
	job := testutil.Read(t, "{\n\"nvbandwidth\": \"v0.8\"\n}\n"+pairs("n1", none))
	if got := testutil.GPUOutcome(job); got != "pass" {
		t.Error(got)
	}
}

func TestCardsMayBeNearerToSomeOthers(t *testing.T) {
	bridged := pairs("n1", func(row, column int) bool { return row/2 != column/2 })
	job := testutil.Read(t, strings.ReplaceAll(bridged, testutil.H100, "NVIDIA H100 PCIe"))
	if got := testutil.GPUOutcome(job); got != "unjudged" {
		t.Error(got)
	}
}
