package store_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fabricbench/collector/ingest"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/query"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
	"fabricbench/collector/store"
)

func TestTheDatabaseGivesBackWhatTheLogsSay(t *testing.T) {
	dir := t.TempDir()
	for name, log := range map[string]string{
		"slurm-1.out": testutil.Healthy + "rccl-tests: Version x\n" + testutil.Options + "RCCL version 2.1.1+hip6.0\n" +
			testutil.Header + testutil.Writes[0][0],
		"slurm-2.out": "# in-place\n# size count type time algbw busbw error\n8 2 int8 4 2 3 1e+00\n" +
			"# Out of bounds values : 1 FAILED\n",
		"slurm-4.out": testutil.Started + testutil.Debug + strings.Replace(testutil.EveryFormat, "3fa2c", "\"é\\", 2) +
			testutil.Requeued + testutil.Started +
			"8 2 float sum 1 2 3 4 5\n8 2 float sum 1 2 3 4 5\n" + testutil.Debug,
		"slurm-4.err": testutil.Crashed + testutil.PPLX,
		"slurm-3.out": "fabricbench: workload name=x label=\"'); DROP TABLE job; --\"\n",
	} {
		testutil.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(log), 0o600))
	}
	path := filepath.Join(dir, "odd ?#% name.db")
	testutil.Collect(t, path, dir, testutil.SampleLogs)

	want, err := query.Read(t.Context(), []string{dir, testutil.SampleLogs}, ingest.Options{})
	testutil.Must(t, err)
	db, err := store.Open(t.Context(), path)
	testutil.Must(t, err)
	defer db.Close()
	got, err := query.Jobs(t.Context(), db, query.Selection{}, ingest.Options{})
	testutil.Must(t, err)
	if diff := cmp.Diff(want, got); diff != "" || len(got) < 4 {
		t.Errorf("%d jobs\n%s", len(got), diff)
	}
	if _, err := os.Stat(path); err != nil {
		t.Error(err)
	}
}

func TestTheViewsHaveEveryFigureInItsColumn(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "x.db")
	old := "# size count type time algbw busbw error time algbw busbw error\n8 2 int8 4 2 3 1e-07 5.125 6 7 2e-07\n"
	wrong := strings.Replace(testutil.Healthy, "77.85      0", "77.85      9", 1)
	testutil.AppendTo(t, filepath.Join(dir, "slurm-1.out"), wrong+old+testutil.Prefixed("3: ", testutil.Tuning(50)))
	testutil.Collect(t, path, dir)
	for query, want := range map[string]string{
		"ranks WHERE rank = 3": "[1 1 3 0 902 beta7 1 0000:1b:00 Example GPU 80GB]",
		"measurements WHERE line = 12 AND placement = 'out-of-place'": "[1 1 12 4194304 1048576 float sum -1 " +
			"out-of-place 81.44 51.5 77.25 0 <nil> 0]",
		"measurements WHERE line = 12 AND placement = 'in-place'": "[1 1 12 4194304 1048576 float sum -1 " +
			"in-place 80.82 51.9 77.85 9 <nil> 0]",
		"measurements WHERE run = 2 AND placement = 'out-of-place'": "[1 2 17 8 2 int8 <nil> <nil> " +
			"out-of-place 4 2 3 <nil> 1e-07 0]",
		"measurements WHERE run = 2 AND placement = 'in-place'": "[1 2 17 8 2 int8 <nil> <nil> " +
			"in-place 5.125 6 7 <nil> 2e-07 0]",
		"records WHERE phase = 'combine'": `[1 3 26 3 combine {"notify_us":40.25,"nvl_GBps":200,"nvl_chunk":16,` +
			`"rdma_GBps":52,"rdma_chunk":20,"sms":24,"transmit_us":700.5} 0]`,
	} {
		if got := testutil.SelectAll(t, testutil.OpenSQL(t, path), query); fmt.Sprint(got) != "["+want+"]" {
			t.Errorf("%s: got %v, want %s", query, got, want)
		}
	}
}

func TestWhatAProbeDoesNotKnowIsNull(t *testing.T) {
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "x.db")
	log := testutil.Healthy + "fabricbench: stack kind=hang rank=3\n"
	testutil.ProbedJob(t, dir, 1, log, func(_ string, _ bool, t *result.Topology) {
		t.GPUs, t.NICs[0].State = []result.GPU{{Index: 5, Vendor: "nvidia", Fault: result.Lost}}, ""
	})
	testutil.Collect(t, path, dir)
	for query, want := range map[string]string{
		"(SELECT DISTINCT gpu_index, uuid, name, pci_bus_id FROM gpus)": "[[5 <nil> <nil> <nil>]]",
		"(SELECT DISTINCT name, state FROM nics)":                       "[[mlx5_0 <nil>]]",
		"(SELECT rank, host FROM stacks)":                               "[[3 <nil>]]",
	} {
		if got := fmt.Sprint(testutil.SelectAll(t, testutil.OpenSQL(t, path), query)); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func TestTheSummaryOfADatabaseIsThatOfItsLogs(t *testing.T) {
	dir := t.TempDir()
	for i := 1; i <= 70; i++ {
		log := filepath.Join(dir, fmt.Sprintf("slurm-%d.out", i))
		simulated := "fabricbench: simulated program=x\n" + testutil.Healthy
		kinds := []string{testutil.Crashed, testutil.PPLX, simulated, testutil.EveryFormat}
		testutil.AppendTo(t, log, kinds[min(i%20, 1+i%3)])
		testutil.Must(t, os.Chtimes(log, time.Time{}, time.Unix(int64(i*37%50), 0)))
	}
	path := filepath.Join(dir, "x.db")
	testutil.Collect(t, path, dir)
	db, err := store.Open(t.Context(), path)
	testutil.Must(t, err)
	defer db.Close()
	layout := report.Report{Format: report.Text}
	some, err := query.Select(t.Context(), db, query.Selection{}, ingest.Options{}, layout.Needs())
	testutil.Must(t, err)
	all, err := query.Read(t.Context(), []string{dir}, ingest.Options{})
	testutil.Must(t, err)
	var written strings.Builder
	testutil.Must(t, layout.Write(&written, some))
	testutil.WantAll(t, written.String(), "70 jobs", "more jobs not shown")
	if diff := cmp.Diff(testutil.Text(t, report.Report{}, all...), written.String()); diff != "" {
		t.Errorf("from %d jobs\n%s", len(some.Jobs), diff)
	}
}

func TestAGrownLogReplacesItsRowsUnderTheSameKey(t *testing.T) {
	dir := t.TempDir()
	log, path := filepath.Join(dir, "slurm-1.out"), filepath.Join(dir, "x.db")
	testutil.AppendTo(t, log, testutil.Options+testutil.Devices+testutil.Header+testutil.Writes[0][0])
	testutil.Collect(t, path, log, testutil.SampleLogs)
	testutil.Must(t, os.WriteFile(log, []byte(testutil.Healthy), 0o600))
	if counts := testutil.Collect(t, path, log); counts != (ingest.Counts{Changed: 1}) {
		t.Errorf("got %+v", counts)
	}
	var measurements, ranks int
	var verdict string
	const counts = `SELECT verdict, (SELECT count(*) FROM measurements WHERE job = 1),
		(SELECT count(*) FROM ranks WHERE job = 1) FROM jobs WHERE job = 1 AND id = '1'`
	testutil.Must(t, testutil.OpenSQL(t, path).QueryRow(counts).Scan(&verdict, &measurements, &ranks))
	if verdict != "unjudged" || measurements != 6 || ranks != 4 {
		t.Errorf("got %s, %d measurements, %d ranks", verdict, measurements, ranks)
	}
}

func TestCollectorsSideBySideStoreEachLogOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.db")
	var collectors sync.WaitGroup
	for range 4 {
		collectors.Go(func() {
			db, err := store.Open(t.Context(), path)
			if err == nil {
				defer db.Close()
				_, err = ingest.Collect(t.Context(), db, []string{testutil.SampleLogs}, ingest.Options{})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	collectors.Wait()
	logs, _ := filepath.Glob(testutil.SampleLogs + "/*.out")
	var jobs int
	testutil.Must(t, testutil.OpenSQL(t, path).QueryRow("SELECT count(*) FROM jobs").Scan(&jobs))
	if jobs != len(logs) {
		t.Errorf("got %d jobs from %d logs", jobs, len(logs))
	}
}

func TestOtherDatabasesAreRefusedUntouched(t *testing.T) {
	for want, prepare := range map[string]func(path string) string{
		"not a fabricbench database": func(string) string { return "CREATE TABLE mine (x)" },
		"upgrade fabricbench": func(path string) string {
			testutil.Collect(t, path)
			return "PRAGMA user_version = 99"
		},
	} {
		path := filepath.Join(t.TempDir(), "x.db")
		statement := prepare(path)
		_, err := testutil.OpenSQL(t, path).Exec(statement)
		testutil.Must(t, err)
		before, _ := os.ReadFile(path)
		_, err = store.Open(t.Context(), path)
		if after, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(err), want) || !bytes.Equal(before, after) {
			t.Errorf("got %v, want %q and an unchanged file", err, want)
		}
	}
}

func TestADatabaseThatANewerReleaseMigratesIsWrittenNoMore(t *testing.T) {
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "x.db")
	testutil.WriteFiles(t, dir, map[string]string{"slurm-1.out": testutil.Marked(1, 1, "", testutil.Sweep{BusBW: 400})})
	testutil.Collect(t, path, dir)
	db, err := store.Open(t.Context(), path)
	testutil.Must(t, err)
	defer db.Close()
	jobs, err := testutil.Find(t, db, "1")
	testutil.Must(t, err)
	_, err = testutil.OpenSQL(t, path).Exec("PRAGMA user_version = 99")
	testutil.Must(t, err)
	before, _ := os.ReadFile(path)

	_, saving := ingest.Collect(t.Context(), db, []string{testutil.SampleLogs}, ingest.Options{})
	stricter := testutil.Standards(t, result.Hardware{}, "slow_below: 97%")
	_, grading := ingest.Collect(t.Context(), db, []string{dir}, ingest.Options{Standards: stricter})
	blessing := query.Bless(t.Context(), db, jobs, nil)
	for name, err := range map[string]error{"saving": saving, "grading": grading, "blessing": blessing} {
		if !strings.Contains(fmt.Sprint(err), "upgrade fabricbench") {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the file has changed")
	}
}

func TestTheManualsQueriesFindRows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.db")
	dir := t.TempDir()
	testutil.WriteFiles(t, dir, map[string]string{"slurm-9.out": testutil.Debug + testutil.EveryFormat})
	usersFailure := "3: RuntimeError: CUDA error: uncorrectable ECC error encountered\n" +
		"srun: error: node70: task 3: Exited with exit code 1\n"
	testutil.WriteFiles(t, dir, map[string]string{"slurm-70.out": usersFailure})
	testutil.ProbedJob(t, dir, 1, testutil.Healthy, nil)
	testutil.SweptJob(t, dir, 1, result.NodeBad)
	testutil.SweptJob(t, dir, 2, result.NodeBad)
	testutil.Collect(t, path, testutil.SampleLogs, dir)
	manual, err := os.ReadFile("../../docs/reference/database.md")
	testutil.Must(t, err)
	queries := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllSubmatch(manual, -1)
	if len(queries) == 0 {
		t.Fatal("the manual has no queries")
	}
	for _, query := range queries {
		var rows int
		text := strings.TrimSuffix(strings.TrimSpace(string(query[1])), ";")
		err := testutil.OpenSQL(t, path).QueryRow("SELECT count(*) FROM (" + text + ")").Scan(&rows)
		if err != nil || rows == 0 {
			t.Errorf("%s\ngave %d rows, %v", text, rows, err)
		}
	}
}
