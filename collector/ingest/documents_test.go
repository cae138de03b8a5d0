package ingest_test

import (
	"path/filepath"
	"testing"

	"fabricbench/collector/internal/testutil"
)

func TestAFoldersJSONIsCollectedIfItIsABenchmarks(t *testing.T) {
	const failed = `{
		"DCGM Diagnostic" :
		{"test_categories": [{"category": "Hardware", "tests": [{"name": "memory", "results": [
		{"entity_group": "GPU", "entity_id": 0, "status": "Fail"}]}]}]}
		}` + "\n"
	dir := t.TempDir()
	testutil.WriteFiles(t, dir, map[string]string{
		"n1.json": `{"nvbandwidth": {"GPU Device list": ["0: ` + testutil.H100 + `"], "testcases": [{
			"name": "host_to_device_memcpy_ce", "status": "Passed",
			"bandwidth_description": "CPU(row) -> GPU(column) (GB/s)", "bandwidth_matrix": [["55.1"]]}]}}` + "\n",
		"n2.json":    failed,
		"notes.json": `{"nvbandwidth": "v0.8", "seen": "CUDA error: uncorrectable ECC error encountered"}` + "\n",
	})
	path := filepath.Join(dir, "x.db")
	testutil.Collect(t, path, dir)

	var got string
	testutil.Must(t, testutil.OpenSQL(t, path).QueryRow(`SELECT group_concat(line, '; ') FROM (
		SELECT log || ' ' || verdict || ' ' || coalesce(status, '-') AS line
		FROM jobs LEFT JOIN gpu_results USING (job) ORDER BY log)`).Scan(&got))
	if want := "n1.json pass passed; n2.json failed failed"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
