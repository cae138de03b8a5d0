package ingest_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fabricbench/collector/analyze"
	"fabricbench/collector/benchmark/plugin"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/ingest"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/internal/testutil"
)

// dump returns every row of the tables, but for checkpoints and the times of reading.
func dump(t testing.TB, path string) (all []string) {
	t.Helper()
	db := testutil.OpenSQL(t, path)
	// A job before a log's last keeps the time that the log had then.
	_, err := db.Exec("UPDATE job SET modified = NULL")
	testutil.Must(t, err)
	for _, table := range []string{"job", "finding", "run", "detail"} {
		all = append(all, testutil.SelectAll(t, db, table+" ORDER BY 1, 2")...)
	}
	all = append(all, testutil.SelectAll(t, db, "(SELECT path, signature, job FROM log ORDER BY 1)")...)
	testutil.Must(t, db.Close())
	return all
}

// pieces are what random logs are made of. Among them they leave every kind of state behind.
var pieces = []string{
	testutil.Healthy, testutil.WriteServer, testutil.WriteClient, testutil.PPLX, testutil.InternodeConfig,
	testutil.Tuning(50), testutil.LowLatency, testutil.Started, testutil.Requeued, testutil.Debug,
	testutil.Options + testutil.Devices + testutil.Header + testutil.Rows(func() string { return testutil.Debug }),
	testutil.Options, testutil.CleanRows, testutil.Footer, testutil.BwRow(8, 1),
	strings.Replace(testutil.PPLX, "\t12672", testutil.Debug+"\t12672", 1),
	strings.Replace(testutil.LowLatency, " avg_t=200", testutil.Debug+" avg_t=200", 1),
	strings.Replace(testutil.Healthy, "52.80      0", "52.80      9", 1),
	strings.Replace(testutil.Healthy, "2097152", "20?7152", 1),
	strings.ReplaceAll(testutil.WriteClient, "\n", "\r\n"),
	testutil.Prefixed("\x1b[1m 3:\x1b[0m ", testutil.Tuning(60)),
	"bar 1%\rbar 2%\r", "Error \xff\xfe\n",
	"fabricbench: step program=python3\n", "fabricbench: step program=ib_write_bw\n",
	"fabricbench: exit status=0 time=2026-01-02T03:05:05Z\n",
	"fabricbench: exit status=3\n", "fabricbench: job id=8\n", "srun: error: n1: task 0: Segmentation fault\n",
}

// quickDir spares thousands of syncs where it can.
func quickDir(t *testing.T) string {
	memory, err := os.MkdirTemp("/dev/shm", "fabricbench")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { testutil.Must(t, os.RemoveAll(memory)) })
	return memory
}

// checkAppends collects after every append, each time as a new process would, and compares with one pass.
func checkAppends(t *testing.T, random *rand.Rand, out, errors string) {
	dir := quickDir(t)
	log := filepath.Join(dir, "slurm-7.out")
	left := map[string]*string{log: &out, filepath.Join(dir, "slurm-7.err"): &errors}
	testutil.AppendTo(t, log, "")
	for step := 1 + (len(out)+len(errors))/(1+random.IntN(12)); out+errors != ""; {
		path := log
		if out == "" || errors != "" && random.IntN(3) == 0 {
			path = filepath.Join(dir, "slurm-7.err")
		}
		n := min(len(*left[path]), 1+random.IntN(step))
		testutil.AppendTo(t, path, (*left[path])[:n])
		*left[path] = (*left[path])[n:]
		testutil.Collect(t, filepath.Join(dir, "appends.db"), dir)
	}
	testutil.Collect(t, filepath.Join(dir, "appends.db"), dir)
	testutil.Collect(t, filepath.Join(dir, "once.db"), dir)
	if diff := cmp.Diff(dump(t, filepath.Join(dir, "once.db")), dump(t, filepath.Join(dir, "appends.db"))); diff != "" {
		whole, _ := os.ReadFile(log)
		t.Fatalf("%s\n%s", whole, diff)
	}
}

func countJobs(t *testing.T, text string) int {
	log := analyze.BuiltInRules.NewAnalysis()
	end, err := tail.ReadStream(t.Context(), strings.NewReader(text), tail.Reader{Receive: log.Feed})
	testutil.Must(t, err)
	log.Finish(end.Rest)
	testutil.Must(t, log.CheckLimits())
	return len(analyze.JobsOf(tail.Source{}, log, nil))
}

func TestAnyWayOfAppendingGivesTheSameDatabase(t *testing.T) {
	ingest.CheckpointEveryLog(t)
	random := rand.New(rand.NewPCG(13, 14))
	randomLog := func(length int) (log string) {
		for range length {
			log += pieces[random.IntN(len(pieces))]
		}
		return log
	}
	for range 80 {
		out, errors := randomLog(1+random.IntN(10)), randomLog(random.IntN(3))
		// Among several jobs, an error file without ids is that of the job which was the last when it was read.
		if countJobs(t, out) > 1 || countJobs(t, errors) > 1 {
			errors = ""
		}
		checkAppends(t, random, out, errors)
	}
	checkAppends(t, random, "\xff\xfe"+strings.Join(strings.Split(testutil.Healthy, ""), "\x00")+"\x00", "")
}

// A field that JSON passes over would be lost from a checkpoint.
func TestAnAnalysisKeepsAllItsState(t *testing.T) {
	rebuilt := map[string]bool{}
	const names = "rules scanned held formats readers saved Shared plugins fields cells index " +
		"Metric Figures Wording Hosts ProbedHosts"
	for name := range strings.FieldsSeq(names) {
		rebuilt[name] = true
	}
	var visit func(reflect.Type)
	visit = func(of reflect.Type) {
		switch kind := of.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
			visit(of.Elem())
		case kind == reflect.Struct && of != reflect.TypeFor[time.Time]():
			for field := range of.Fields() {
				if saved := (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-"; saved {
					visit(field.Type)
				} else if !rebuilt[field.Name] {
					t.Errorf("%s.%s is not saved", of, field.Name)
				}
			}
		}
	}
	visit(reflect.TypeFor[analyze.Analysis]())
	visit(reflect.TypeOf(plugin.Format(nil).NewReader(nil)))
	for _, spec := range registry.BuiltIn {
		visit(reflect.TypeOf(spec.Format.NewReader(nil)))
	}
}

func TestWhatWasReadIsNotReadAgain(t *testing.T) {
	var log, path string
	filler := strings.Repeat(testutil.Debug, (1<<20)/len(testutil.Debug))
	// A change in the middle of what was read shows whether that is read again.
	writeWith := func(middle, end string) string {
		testutil.Must(t, os.WriteFile(log, []byte(filler+middle+filler+end), 0o600))
		testutil.Collect(t, path, log)
		return testutil.Runs(testutil.Stored(t, path, log)) + testutil.Findings(testutil.Stored(t, path, log))
	}
	startWith := func(middle string) {
		dir := t.TempDir()
		log, path = filepath.Join(dir, "slurm-1.out"), filepath.Join(dir, "x.db")
		writeWith(middle, "")
	}
	const run = "all_reduce 3 true [avg_busbw_GBps:53.52 peak_busbw_GBps:77.85]"
	crash := "Segmentation fault\n"
	blank, hole := strings.Repeat("\n", len(crash)), strings.Repeat("\x00", len(crash))
	startWith(blank)
	if got := writeWith(crash, testutil.Healthy); got != run {
		t.Errorf("the grown log gave %s", got)
	}

	for name, spoil := range map[string]string{
		"another release's checkpoint": `UPDATE checkpoint ` +
			`SET log = CAST(json_set(CAST(log AS TEXT), '$.Version', 0) AS BLOB)`,
		"a damaged checkpoint": `UPDATE checkpoint SET log = substr(log, 1, 99)`,
	} {
		startWith(blank)
		_, err := testutil.OpenSQL(t, path).Exec(spoil)
		testutil.Must(t, err)
		if got := writeWith(crash, testutil.Healthy); !strings.HasPrefix(got, run+"segfault") {
			t.Errorf("after %s the log gave %s", name, got)
		}
	}

	startWith(hole)
	if got := writeWith(crash, testutil.Healthy); !strings.HasPrefix(got, run+"segfault") {
		t.Errorf("a write that NFS delivered late gave %s", got)
	}
}
