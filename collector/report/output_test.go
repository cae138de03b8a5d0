package report_test

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"fabricbench/collector/ingest"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/query"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
	"fabricbench/collector/secret"
	"fabricbench/collector/store"
)

const hostile = `=1+1;@a<img/src=x/onerror=alert(1)>|[b](c)"\`

// showcase is a cluster's month, with something for every part of a report.
func showcase(t testing.TB) []result.Job {
	t.Helper()
	dir, files := t.TempDir(), map[string]string{}
	add := func(markers string, log any) {
		id := len(files) + 1
		files[fmt.Sprintf("slurm-%d.out", id)] = testutil.Marked(id, id,
			"fabricbench: simulated program=test\n"+markers, log)
	}
	for _, busBW := range []float64{466, 468, 467} {
		add("", testutil.Sweep{BusBW: busBW})
	}
	add("fabricbench: workload name=nccl-tests\nfabricbench: pins nccl=2.27.7\nfabricbench: probes dir=slurm-4.nodes\n",
		testutil.Sweep{BusBW: 234})
	for _, nodes := range []int{4, 8} {
		add(fmt.Sprintf("fabricbench: matrix id=m nodes=%d\n", nodes), testutil.Sweep{BusBW: 355, Nodes: nodes})
	}
	add("", testutil.PplxRun(16, 620, 670)+testutil.LowLatencyRun(128, 230, 300)+testutil.InternodeRun(2, 70, 60)+
		testutil.WriteBW("mlx5_0", 390))
	add(fmt.Sprintf("fabricbench: workload name=%q label=%[1]q\n"+
		"fabricbench: stack kind=crash signal=SIGSEGV node=%[1]q rank=3 frames=%q\n", hostile+"\x1b[2J\n",
		"boom<script> | main"),
		strings.ReplaceAll(testutil.Sweep{BusBW: 467, Gpu: hostile + strings.Repeat("長", 40)}.String(), "node02",
			hostile)+hostile+"```\x1bc: Segmentation fault\n")
	testutil.WriteFiles(t, dir, files)

	testutil.Must(t, os.Mkdir(filepath.Join(dir, "slurm-4.nodes"), 0o700))
	for _, host := range []string{"node01", "node02"} {
		probe := result.Topology{Schema: 1, Host: host, Serial: hostile}
		for i := range 4 {
			paths := slices.Repeat([]string{"SYS"}, 4)
			paths[i] = "PIX"
			probe.GPUs = append(probe.GPUs,
				result.GPU{Index: i, Name: "H100", PCIBusID: fmt.Sprintf("0000:1%d:00.0", i), ToNICs: paths})
			probe.NICs = append(probe.NICs,
				result.NIC{Name: fmt.Sprint("mlx5_", i), Port: 1, Fabric: "infiniband", State: "ACTIVE", RateGbps: 400})
		}
		if host == "node02" {
			probe.NICs[3].Errors = result.Counters{"symbol_error": 65535}
		}
		line, err := json.Marshal(probe)
		testutil.Must(t, err)
		testutil.Must(t, os.WriteFile(filepath.Join(dir, "slurm-4.nodes", host+".json"), append(line, '\n'), 0o600))
	}
	testutil.Must(t,
		os.WriteFile(filepath.Join(dir, "slurm-4.sbatch"),
			[]byte("#!/bin/bash\n# Written by fabricbench\nsrun all_reduce_perf\n"), 0o600))
	jobs, err := query.Read(t.Context(), []string{dir},
		ingest.Options{Standards: testutil.Standards(t, testutil.Nebius, "")})
	testutil.Must(t, err)
	return jobs
}

func TestTextFitsThePageAndColourChangesNothingElse(t *testing.T) {
	jobs := showcase(t)
	jobs[0].Path = strings.Repeat("/a folder", 30)
	comparison, _ := testutil.CompareJobs(t, report.Text, jobs[:4], jobs[4:])
	for _, layout := range []string{
		testutil.Text(t, report.Report{}, jobs...), testutil.Text(t, report.Report{Detail: true}, jobs...),
		testutil.Text(t, report.Report{}, jobs[4:6]...), comparison,
	} {
		for line := range strings.Lines(layout) {
			if utf8.RuneCountInString(line)+strings.Count(line, "長") > 101 || strings.Contains(line, "\x1b") {
				t.Errorf("got %q", line)
			}
		}
	}
	for _, detail := range []bool{false, true} {
		coloured := testutil.Text(t, report.Report{Colour: true, Detail: detail}, jobs...)
		if testutil.WantAll(t, coloured, "\x1b[1;33mslow\x1b[0m",
			"\x1b[1;32mpass\x1b[0m"); regexp.MustCompile("\x1b[^m]*m").ReplaceAllString(coloured,
			"") != testutil.Text(t, report.Report{Detail: detail}, jobs...) {
			t.Errorf("more than colour differs in\n%s", coloured)
		}
	}
}

func TestCSVHasARowForEachMeasurementAndNoFormula(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(testutil.Text(t, report.Report{Format: report.CSV},
		showcase(t)...))).ReadAll()
	testutil.Must(t, err)
	if names := slices.Sorted(strings.FieldsSeq(strings.ToLower(strings.Join(rows[0],
		" ")))); len(slices.Compact(names)) != len(rows[0]) {
		t.Errorf("two columns differ only in case: %v", rows[0])
	}
	seen := map[string]int{}
	for _, row := range rows[1:] {
		cell := func(name string) string { return row[slices.Index(rows[0], name)] }
		seen[cell("benchmark")]++
		seen[strings.Join(strings.Fields(cell("phase")+" "+cell("size_bytes")+" "+cell("tokens")+" "+cell("time_us")+
			" "+cell("busbw_GBps")+" "+cell("bw_avg_Gbps")+" "+cell("rdma_GBps")), " ")]++
		for _, text := range row {
			if regexp.MustCompile(`(^|;)[=+@-]|[\x00-\x1f]`).MatchString(text) {
				t.Errorf("got %q", text)
			}
		}
	}
	for key, want := range map[string]int{
		"all_reduce": 7 * 24 * 2, "all_to_all": 3 * 2, "low_latency": 16 * 2, "internode": 3, "ib_write_bw": 1,
		"in-place 8589934592 68849.6 233.93": 1, "combine 128 670": 1, "65536 390": 1, "dispatch_fp8 70": 1,
	} {
		if seen[key] != want {
			t.Errorf("%d rows of %s, want %d", seen[key], key, want)
		}
	}
}

func TestJUnitFailsWhatCheckFails(t *testing.T) {
	var got struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Skipped  int `xml:"skipped,attr"`
		Failed   []struct {
			Type    string `xml:"type,attr"`
			Message string `xml:"message,attr"`
		} `xml:"testsuite>testcase>failure"`
	}
	testutil.Must(t, xml.Unmarshal([]byte(testutil.Text(t, report.Report{Format: report.JUnit}, showcase(t)...)), &got))
	testutil.WantPrefix(t, fmt.Sprint(got),
		"{11 2 1 [{slow 233.93 GB/s at 8 GiB is 50% of Nebius's H100 pair on InfiniBand, "+
			"and 50% of the median of 3 earlier good runs} {failed segfault}]}")
}

func TestJUnitFailsASlowSweepWhoseRunsPass(t *testing.T) {
	job := testutil.JudgeAll(t, nil, testutil.Sweep{BusBW: 467})[0]
	job.Verdict, job.Sweep = result.Slow, &result.Sweep{}
	job.Findings = []result.Finding{{Code: "cluster-slow", Severity: result.Error}}
	testutil.WantAll(t, testutil.Text(t, report.Report{Format: report.JUnit}, job),
		`<testsuites name="fabricbench" tests="2" failures="1"`, `<failure message="cluster-slow" type="slow">`)
}

func TestAPageListsEachErrorOfASweep(t *testing.T) {
	jobs := testutil.JudgeAll(t, nil, testutil.Healthy, testutil.Healthy)
	jobs[0].Verdict, jobs[0].Sweep = result.Failed, &result.Sweep{}
	jobs[0].Findings = []result.Finding{
		{Code: "node-slow", Severity: result.Error, Nodes: []string{"n1"}},
		{Code: "nic-faulty", Severity: result.Error, Nodes: []string{"n2"}},
	}
	overview, _, _ := strings.Cut(testutil.Text(t, report.Report{Format: report.HTML}, jobs...), "<article")
	testutil.WantAll(t, overview, "node-slow on n1</h3>", "nic-faulty on n2</h3>")
}

func TestScalingKeepsAFallbackToTCPApart(t *testing.T) {
	const sockets = "node01:1:1 [0] NCCL INFO NET/OFI Selected Provider is sockets\n"
	jobs := testutil.JudgeAll(t, testutil.Standards(t, testutil.Nebius, ""), testutil.Sweep{BusBW: 467},
		testutil.Sweep{BusBW: 350, Nodes: 4}, testutil.Sweep{BusBW: 3, Before: sockets},
		testutil.Sweep{BusBW: 2, Nodes: 4, Before: sockets})
	testutil.WantAll(t, testutil.Text(t, report.Report{Format: report.HTML}, jobs...),
		"default, 2 nodes: 466.73 GB/s, the median of 1 run", "default over TCP, 2 nodes: 3.00 GB/s")
}

func TestMatrixBarsWithLongNamesDiffer(t *testing.T) {
	var logs []any
	for id, pairs := range []int{1, 4} {
		markers := fmt.Sprintf("fabricbench: matrix id=m NCCL_ALGO=Ring NCCL_IB_QPS_PER_CONNECTION=%d\n", pairs)
		logs = append(logs, testutil.Marked(id+1, 1, markers, testutil.Sweep{BusBW: 467}))
	}
	jobs := testutil.JudgeAll(t, testutil.Standards(t, testutil.Nebius, ""), logs...)
	const axes = "all_reduce by NCCL_ALGO, NCCL_IB_QPS_PER_CONNECTION"
	testutil.WantAll(t, testutil.Text(t, report.Report{Format: report.Text}, jobs...), axes, "Ring, 1 │", "Ring, 4 │")
	testutil.WantAll(t, testutil.Text(t, report.Report{Format: report.HTML}, jobs...), axes, ">Ring, 1<", ">Ring, 4<")
}

// scalingJobs has one good and two slow jobs on 2 nodes, only a slow one on 4, and a good one on 8.
func scalingJobs(t *testing.T) []result.Job {
	return testutil.JudgeAll(t, testutil.Standards(t, testutil.Nebius, ""),
		testutil.Sweep{BusBW: 467}, testutil.Sweep{BusBW: 234}, testutil.Sweep{BusBW: 200},
		testutil.Sweep{BusBW: 100, Nodes: 4}, testutil.Sweep{BusBW: 355, Nodes: 8})
}

func TestScalingTakesNoSlowJobForTheFigureOfItsSize(t *testing.T) {
	page := testutil.Text(t, report.Report{Format: report.HTML}, scalingJobs(t)...)
	testutil.WantAll(t, page, "default, 2 nodes: 466.73 GB/s, the median of 1 run",
		"default, 2 nodes: 233.93 GB/s in job 2, which is slow", "GB/s in job 4, which is slow")
	if wrong := regexp.MustCompile(`4 nodes: [\d.]+ GB/s, the median`).FindString(page); wrong != "" {
		t.Errorf("the chart has %q", wrong)
	}
}

func TestAFindingOfAProbeNamesItsFileAndNoLine(t *testing.T) {
	testutil.WantAll(t, testutil.Text(t, report.Report{Format: report.Text}, showcase(t)[3]),
		"probe slurm-4.nodes/node02.json: mlx5_3 ")
}

func TestTheCommandToReproduceGivesBashTheSameWords(t *testing.T) {
	job := result.Job{
		Workload: "nccl-tests", NodeList: "n[1-2]", Parameters: map[string]string{"extra_args": "it's\ta $(b)\nc"},
	}
	_, command, _ := strings.Cut(testutil.Text(t, report.Report{Format: report.Markdown}, job), "```text\n")
	command, _, _ = strings.Cut(command, "```")
	got, err := exec.Command("bash", "-c", `fabricbench() { printf '%s|' "$@"; }; `+command).Output()
	testutil.Must(t, err)
	if want := "run|nccl-tests|--nodelist|n[1-2]|--runtime|none|--set|extra_args=it's\ta $(b)\nc|"; string(
		got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	layout := testutil.Text(t, report.Report{Format: report.Markdown}, showcase(t)...)
	testutil.WantAll(t, layout, "# 8 jobs: 1 failed, 1 slow", "## job 4: slow",
		"| 8 GiB | float | sum | 68849.60 | 124.76 | 233.93 | 0 |", "--pin nccl=2.27.7", `&gt;\|\[b\](c)`)
	fence := ""
	for line := range strings.Lines(layout) {
		switch line = strings.TrimSpace(line); {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(line, "text")
		case fence == line:
			fence = ""
		case fence == "" && strings.ContainsAny(line, "<\x1b") || fence != "" && strings.Contains(line, fence):
			t.Errorf("got %q", line)
		}
	}
}

func TestPrometheusGetsTheNewestOfEachSeries(t *testing.T) {
	metrics := testutil.Text(t, report.Report{Format: report.Prometheus}, showcase(t)...)
	const pair = `{cluster="east",simulated="true",tool="nccl-tests",benchmark="all_reduce",` +
		`gpu="H100",fabric="infiniband",nodes="2",ranks="16",size_bytes="8589934592"`
	testutil.WantAll(t, metrics, "fabricbench_run_slow"+pair+"} 1",
		"_bytes_per_second"+pair+`,figure="busbw"} 233930000000`, "_ratio"+pair+`,basis="published"} 0.5`,
		`figure="combine"} 0.00067`, `figure="peak_bw"} 48750000000`, `fabricbench_jobs{verdict="slow"} 1`,
		`code="nic-errors",severity="warning",node="node02"} 1`)
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("needs promtool")
	}
	for _, metrics := range []string{metrics, testutil.Text(t, report.Report{Format: report.Prometheus})} {
		check := exec.Command("promtool", "check", "metrics")
		check.Stdin = strings.NewReader(metrics)
		if said, err := check.CombinedOutput(); err != nil || len(said) > 0 {
			t.Errorf("%v: %s\n%s", err, said, metrics)
		}
	}
}

func TestAUsersJobFiresNoAlert(t *testing.T) {
	dir := t.TempDir()
	testutil.WriteFiles(t, dir,
		map[string]string{"slurm-1.out": testutil.Warn("n1", 1, "Cuda failure 'out of memory'")})
	metrics := testutil.Text(t, report.Report{Format: report.Prometheus},
		testutil.ReadFile(t, filepath.Join(dir, "slurm-1.out"), ingest.Options{}))
	testutil.WantAll(t, metrics, `fabricbench_jobs{verdict="failed"} 1`,
		`fabricbench_job_finding{workload="other",code="cuda-out-of-memory"`)
	for _, gauge := range []string{"job_verdict", "job_timestamp_seconds", "node_bad"} {
		if strings.Contains(metrics, gauge) {
			t.Errorf("it has %s:\n%s", gauge, metrics)
		}
	}
}

func TestSecretsReachNoDatabaseAndNoReport(t *testing.T) {
	dir := t.TempDir()
	var lines string
	for _, line := range []string{
		"export HF_TOKEN=hunter2", "AWS_SECRET_ACCESS_KEY='a hunter2'", `{"WANDB_API_KEY": "hunter2"}`,
		"login --password hunter2", "https://me:hunter2@registry/x",
		"Authorization: Bearer hunter2", "env=A=1,MY_TOKEN=hunter2", "SLURM_JWT=hunter2", "SSHPASS=hunter2",
		"MYSQL_PWD=hunter2", "AccountKey=hunter2",
		"API_KEY = hunter2", "https://hunter2@host/x", "Authorization: token hunter2", `f (token=0x7f "hunter2")`,
	} {
		lines += "error: " + line + "\nfabricbench: stack kind=crash node=a frames=" + strconv.Quote(line) + "\n"
		if kept := secret.Redact(line); strings.Contains(kept, "hunter2") || !strings.Contains(kept, secret.Withheld) {
			t.Errorf("got %q", kept)
		}
	}
	for _, line := range []string{
		"KeyError: 'RANK'", "--num-tokens 128 num_tokens=4096", "NCCL_IB_PKEY=7", "invalid key: 7",
		"https://host:80/a@b", "docker://ubuntu@sha256:1f", "PWD=/home/a", "lkey=0x7 rkey=0x8",
	} {
		if kept := secret.Redact(line); kept != line {
			t.Errorf("got %q", kept)
		}
	}
	testutil.WriteFiles(t, dir, map[string]string{
		"slurm-1.out": testutil.Marked(1, 1,
			"fabricbench: workload name=x label=A_TOKEN=hunter2\nfabricbench: env NCCL_X=shown NCCL_TOKEN=hunter2\n"+
				"fabricbench: parameters extra_args=\"--api-key hunter2\"\n"+
				"a:1:1 [0] NCCL INFO NCCL_SECRET set by environment to hunter2\n"+
				"a:1:1 [0] NCCL INFO NCCL_TOPO_FILE set to https://me:hunter2@host/x\n",
			testutil.Filler+lines+"srun: error: a: task 0: Exited with exit code 1"),
		"slurm-1.sbatch": "#!/bin/bash\n# Written by fabricbench\n#SBATCH --export=ALL,A=hunter2\ntask() {\n" +
			"  export INNOCENT='two\nlines hunter2' NCCL_X=kept RANK=$SLURM_PROCID\n  export B=$'\\thunter2'\n" +
			"  C_TOKEN=hunter2 run\n}\n",
	})
	path := filepath.Join(t.TempDir(), "x.db")
	testutil.Collect(t, path, dir)
	stored, err := os.ReadFile(path)
	testutil.Must(t, err)
	if at := strings.Index(string(stored), "hunter2"); at >= 0 {
		t.Errorf("the database has %q", stored[at-80:at+20])
	}
	jobs, err := query.Read(t.Context(), []string{dir}, ingest.Options{})
	testutil.Must(t, err)
	for _, format := range testutil.EveryFormatOfReport {
		if layout := testutil.Text(t, report.Report{Format: format}, jobs...); strings.Contains(layout, "hunter2") {
			t.Errorf("%s has it:\n%s", format, layout)
		}
	}
	testutil.WantAll(t, testutil.Text(t, report.Report{Format: report.HTML}, jobs...), "NCCL_X=kept RANK=$SLURM_PROCID",
		"--env NCCL_X=shown")
}

func TestOnlyAProbedPassClearsWhatAProbeHasAccused(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "jobs.db")
	passing := func(day int) string {
		start := fmt.Sprintf("fabricbench: job id=%d time=2026-01-0%[1]dT00:00:00Z\n", day)
		table := testutil.Sweep{BusBW: 480, Nodes: 1}.String()
		return start + strings.ReplaceAll(table, "node01", "n1") + "fabricbench: exit status=0\n"
	}
	wantBad := func(want string) {
		t.Helper()
		testutil.Collect(t, path, dir)
		layout := report.Report{Format: report.Prometheus}
		for db, wanted := range map[*store.Store]query.Selection{
			testutil.OpenDatabase(t, path): {}, nil: {Paths: []string{dir}},
		} {
			found, err := query.Select(t.Context(), db, wanted, ingest.Options{}, layout.Needs())
			testutil.Must(t, err)
			var metrics strings.Builder
			testutil.Must(t, layout.Write(&metrics, found))
			testutil.WantAll(t, metrics.String(), `fabricbench_node_bad{node="n1"} `+want)
		}
	}
	testutil.ProbedJob(t, dir, 1, passing(1), nil)
	testutil.ProbedJob(t, dir, 2, passing(2), func(node string, after bool, probe *result.Topology) {
		if node == "n1" && after {
			probe.GPUs[0].Errors = result.Counters{result.ECCUncorrected: 1}
		}
	})
	wantBad("1")
	testutil.WriteFiles(t, dir, map[string]string{"slurm-3.out": passing(3)})
	wantBad("1")
	testutil.ProbedJob(t, dir, 4, passing(4), nil)
	wantBad("0")
}
