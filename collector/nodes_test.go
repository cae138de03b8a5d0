package collector

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fabricbench/collector/result"
)

// probedJob writes a log and the probe files of three nodes, on the day of January that is its id.
// Each probe passes through change, with its node and whether it is the second.
func probedJob(t *testing.T, dir string, id int, log string, change func(node string, after bool, t *result.Topology)) string {
	folder := filepath.Join(dir, fmt.Sprintf("slurm-%d.nodes", id))
	must(t, os.MkdirAll(folder, 0o700))
	for _, node := range []string{"n1", "n2", "n3"} {
		var text []byte
		for hour := range 2 {
			topology := result.Topology{Schema: 1, Host: node, Time: time.Date(2026, 1, id, hour, 0, 0, 0, time.UTC), BootID: "b", Driver: "570.1",
				GPUs: []result.GPU{{UUID: "GPU-" + node, Name: "Example", PCIBusID: "0000:1a:00.0", Vendor: "nvidia", Errors: result.Counters{result.ECCUncorrected: 0}}},
				NICs: []result.NIC{{Name: "mlx5_0", Port: 1, Fabric: "infiniband", State: "ACTIVE", RateGbps: 400}}}
			if change != nil {
				change(node, hour == 1, &topology)
			}
			line, err := json.Marshal(topology)
			must(t, err)
			text = append(append(text, line...), '\n')
		}
		must(t, os.WriteFile(filepath.Join(folder, node+".json"), text, 0o600))
	}
	path := filepath.Join(dir, fmt.Sprintf("slurm-%d.out", id))
	must(t, os.WriteFile(path, fmt.Appendf(nil, "fabricbench: probes dir=\"/moved/slurm-%d.nodes\"\n%s", id, log), 0o600))
	return path
}

func readFile(t *testing.T, path string, options Options) result.Job {
	jobs, err := Read(t.Context(), []string{path}, options)
	must(t, err)
	return jobs[0]
}

func TestAProbeExplainsAFailure(t *testing.T) {
	badMemory := func(node string, after bool, t *result.Topology) {
		if node == "n2" && after {
			t.GPUs[0].Errors[result.ECCUncorrected] = 3
		}
	}
	for log, want := range map[string]string{
		healthy: "gpu-ecc n2",
		"x: error while loading shared libraries\n":             "missing-library; gpu-ecc n2",
		"srun: error: n1: task 0: Exited with exit code 1\n":    "gpu-ecc n2",
		warn("n1", 1, "Connection closed by remote peer n3<1>"): "gpu-ecc n2; nccl-remote-error",
	} {
		if got := accusations(readFile(t, probedJob(t, t.TempDir(), 1, log, badMemory), Options{})); got != want {
			t.Errorf("%q gives %q, want %q", log, got, want)
		}
	}
	rules, err := loadRules(t, "- {code: gpu-ecc, severity: warning}")
	must(t, err)
	if job := readFile(t, probedJob(t, t.TempDir(), 1, healthy, badMemory), Options{Rules: rules}); !job.Verdict.OK() {
		t.Errorf("the site's severity gives %s with %q", job.Verdict, accusations(job))
	}
}

func TestANodeThatLacksWhatItsPeersHave(t *testing.T) {
	for name, c := range map[string]struct {
		lack func(*result.Topology)
		want string
	}{
		"a driver":    {func(t *result.Topology) { t.Driver, t.InstalledGPUs = "", 1 }, "unknown-failure; node-differs? n3"},
		"a full slot": {func(t *result.Topology) { t.GPUs[0].PCIe.MaxWidth = 8 }, "unknown-failure; node-differs? n3"},
		"any port":    {func(t *result.Topology) { t.NICs[0].State = "DOWN" }, "ib-port-down n3"},
	} {
		log := probedJob(t, t.TempDir(), 1, "fabricbench: exit status=1\n", func(node string, _ bool, t *result.Topology) {
			if t.GPUs[0].PCIe = (result.PCIe{MaxGeneration: 5, MaxWidth: 16}); node == "n3" {
				c.lack(t)
			}
		})
		if got := accusations(readFile(t, log, Options{})); got != c.want {
			t.Errorf("without %s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestProbeFilesThatCannotBeRead(t *testing.T) {
	dir := t.TempDir()
	log := probedJob(t, dir, 1, healthy, nil)
	file := filepath.Join(dir, "slurm-1.nodes/n2.json")
	for _, c := range []struct {
		text, findings string
		nodes          int
	}{
		{"\ufeff{\"schema\":1}\r\n{\"sche", "", 3},
		{"\n\n", "", 2},
		{"garbage\n", "probe-missing? n2", 2},
	} {
		must(t, os.WriteFile(file, []byte(c.text), 0o600))
		if job := readFile(t, log, Options{}); accusations(job) != c.findings || len(job.Nodes) != c.nodes {
			t.Errorf("%q gives %d nodes and %q", c.text, len(job.Nodes), accusations(job))
		}
	}
	must(t, os.RemoveAll(filepath.Dir(file)))
	if got := accusations(readFile(t, log, Options{})); got != "probe-missing?" {
		t.Errorf("without the folder: %q", got)
	}
}

func TestNodesAreStoredAndHeldAgainstTheirPast(t *testing.T) {
	dir := t.TempDir()
	upgraded := func(_ string, _ bool, t *result.Topology) { t.Driver = "580.2" }
	crash := "fabricbench: stack kind=crash node=n1 rank=2 signal=SIGSEGV core=/c frames=\"f | main\"\n"
	logs := []string{probedJob(t, dir, 3, healthy, upgraded), probedJob(t, dir, 2, healthy, upgraded), probedJob(t, dir, 1, healthy+crash, nil)}
	path := filepath.Join(dir, "db")
	for _, log := range logs { // the newest first
		collect(t, path, log)
	}
	db, err := Open(t.Context(), path)
	must(t, err)
	defer db.Close()
	for id, want := range map[string]string{"1": "segfault n1[2]", "2": "node-changed. n1,n2,n3", "3": ""} {
		jobs, err := find(t, db, id)
		must(t, err)
		if accusations(jobs[0]) != want {
			t.Errorf("job %s has %q, want %q", id, accusations(jobs[0]), want)
		}
		if diff := cmp.Diff(readFile(t, logs[2], Options{}), jobs[0]); id == "1" && diff != "" {
			t.Error(diff)
		}
	}
	views := openSQL(t, path)
	for query, want := range map[string]string{
		"SELECT driver || ' ' || gpus || ' ' || probed FROM nodes JOIN jobs USING (job) WHERE id = '2' AND host = 'n3'": "580.2 1 2026-01-02T01:00:00Z",
		"SELECT count(*) || ' ' || max(uuid) FROM gpus":                                                                 "9 GPU-n3",
		"SELECT max(name) || ' ' || sum(rate_Gbps) FROM nics":                                                           "mlx5_0 3600",
		"SELECT host || rank || signal || frames || core FROM stacks":                                                   `n12SIGSEGV["f","main"]/c`,
	} {
		var got string
		if must(t, views.QueryRow(query).Scan(&got)); got != want {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
	_, err = views.Exec("DELETE FROM jobs")
	must(t, err)
	var left int
	if must(t, views.QueryRow("SELECT count(*) FROM nodes").Scan(&left)); left != 0 {
		t.Errorf("%d nodes outlive their jobs", left)
	}
}
