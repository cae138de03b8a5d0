package collector

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fabricbench/collector/result"
)

const sampleLogs = "../testdata/logs"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func collect(t testing.TB, path string, logs ...string) Tally {
	t.Helper()
	db, err := Open(t.Context(), path)
	must(t, err)
	defer db.Close()
	tally, err := db.Collect(t.Context(), logs, Options{})
	must(t, err)
	return tally
}

func find(t testing.TB, db *Database, name string) ([]result.Job, error) {
	return new(Report{Format: JSON}).Select(t.Context(), db, Selection{Names: []string{name}}, Options{})
}

func openSQL(t testing.TB, path string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite3", path)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func TestTheDatabaseGivesBackWhatTheLogsSay(t *testing.T) {
	dir := t.TempDir()
	for name, log := range map[string]string{
		"slurm-1.out": healthy + "rccl-tests: Version x\n" + options + "RCCL version 2.1.1+hip6.0\n" + header + writes[0][0],
		"slurm-2.out": "# in-place\n# size count type time algbw busbw error\n8 2 int8 4 2 3 1e+00\n# Out of bounds values : 1 FAILED\n",
		"slurm-4.out": started + debug + strings.Replace(everyFormat, "3fa2c", "\"é\\", 2) + requeued + started + "8 2 float sum 1 2 3 4 5\n8 2 float sum 1 2 3 4 5\n" + debug,
		"slurm-4.err": crashed + pplx,
		"slurm-3.out": "fabricbench: workload name=x label=\"'); DROP TABLE job; --\"\n",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(log), 0o600))
	}
	path := filepath.Join(dir, "odd ?#% name.db")
	collect(t, path, dir, sampleLogs)

	want, err := Read(t.Context(), []string{dir, sampleLogs}, Options{})
	must(t, err)
	db, err := Open(t.Context(), path)
	must(t, err)
	defer db.Close()
	got, err := new(Report{Format: JSON}).Select(t.Context(), db, Selection{}, Options{})
	must(t, err)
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
	writeFiles(t, dir, map[string]string{"slurm-1.out": strings.Replace(healthy, "77.85      0", "77.85      9", 1) + old + prefixed("3: ", tuning(50))})
	collect(t, path, dir)
	for query, want := range map[string]string{
		"ranks WHERE rank = 3": "[1 1 3 0 902 beta7 1 0000:1b:00 Example GPU 80GB]",
		"measurements WHERE line = 12 AND placement = 'out-of-place'": "[1 1 12 4194304 1048576 float sum -1 out-of-place 81.44 51.5 77.25 0 <nil> 0]",
		"measurements WHERE line = 12 AND placement = 'in-place'":     "[1 1 12 4194304 1048576 float sum -1 in-place 80.82 51.9 77.85 9 <nil> 0]",
		"measurements WHERE run = 2 AND placement = 'out-of-place'":   "[1 2 17 8 2 int8 <nil> <nil> out-of-place 4 2 3 <nil> 1e-07 0]",
		"measurements WHERE run = 2 AND placement = 'in-place'":       "[1 2 17 8 2 int8 <nil> <nil> in-place 5.125 6 7 <nil> 2e-07 0]",
		"records WHERE phase = 'combine'":                             `[1 3 26 3 combine {"notify_us":40.25,"nvl_GBps":200,"nvl_chunk":16,"rdma_GBps":52,"rdma_chunk":20,"sms":24,"transmit_us":700.5} 0]`,
	} {
		if got := selectAll(t, openSQL(t, path), query); fmt.Sprint(got) != "["+want+"]" {
			t.Errorf("%s: got %v, want %s", query, got, want)
		}
	}
}

func TestWhatAProbeDoesNotKnowIsNull(t *testing.T) {
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "x.db")
	probedJob(t, dir, 1, healthy+"fabricbench: stack kind=hang rank=3\n", func(_ string, _ bool, t *result.Topology) {
		t.GPUs, t.NICs[0].State = []result.GPU{{Index: 5, Vendor: "nvidia", Fault: result.Lost}}, ""
	})
	collect(t, path, dir)
	for query, want := range map[string]string{
		"(SELECT DISTINCT gpu_index, uuid, name, pci_bus_id FROM gpus)": "[[5 <nil> <nil> <nil>]]",
		"(SELECT DISTINCT name, state FROM nics)":                       "[[mlx5_0 <nil>]]",
		"(SELECT rank, host FROM stacks)":                               "[[3 <nil>]]",
	} {
		if got := fmt.Sprint(selectAll(t, openSQL(t, path), query)); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func selectAll(t testing.TB, db *sql.DB, from string) (all []string) {
	t.Helper()
	rows, err := db.Query("SELECT * FROM " + from)
	must(t, err)
	columns, _ := rows.Columns()
	for rows.Next() {
		values := make([]any, len(columns))
		for i := range values {
			values[i] = &values[i]
		}
		must(t, rows.Scan(values...))
		all = append(all, fmt.Sprint(values))
	}
	must(t, rows.Err())
	return all
}

func TestTheSummaryOfADatabaseIsThatOfItsLogs(t *testing.T) {
	dir := t.TempDir()
	for i := 1; i <= 70; i++ {
		log := filepath.Join(dir, fmt.Sprintf("slurm-%d.out", i))
		appendTo(t, log, []string{crashed, pplx, "fabricbench: simulated program=x\n" + healthy, everyFormat}[min(i%20, 1+i%3)])
		must(t, os.Chtimes(log, time.Time{}, time.Unix(int64(i*37%50), 0)))
	}
	path := filepath.Join(dir, "x.db")
	collect(t, path, dir)
	db, err := Open(t.Context(), path)
	must(t, err)
	defer db.Close()
	report := Report{Format: Text}
	some, err := report.Select(t.Context(), db, Selection{}, Options{})
	must(t, err)
	all, err := Read(t.Context(), []string{dir}, Options{})
	must(t, err)
	if diff := cmp.Diff(text(t, Report{}, all...), text(t, report, some...)); diff != "" || len(some) >= len(all) {
		t.Errorf("from %d jobs\n%s", len(some), diff)
	}
}

func TestAGrownLogReplacesItsRowsUnderTheSameKey(t *testing.T) {
	dir := t.TempDir()
	log, path := filepath.Join(dir, "slurm-1.out"), filepath.Join(dir, "x.db")
	must(t, os.WriteFile(log, []byte(options+devices+header+writes[0][0]), 0o600))
	collect(t, path, log, sampleLogs)
	must(t, os.WriteFile(log, []byte(healthy), 0o600))
	if tally := collect(t, path, log); tally != (Tally{Changed: 1}) {
		t.Errorf("got %+v", tally)
	}
	var measurements, ranks int
	var verdict string
	must(t, openSQL(t, path).QueryRow(`SELECT verdict, (SELECT count(*) FROM measurements WHERE job = 1),
		(SELECT count(*) FROM ranks WHERE job = 1) FROM jobs WHERE job = 1 AND id = '1'`).Scan(&verdict, &measurements, &ranks))
	if verdict != "unjudged" || measurements != 6 || ranks != 4 {
		t.Errorf("got %s, %d measurements, %d ranks", verdict, measurements, ranks)
	}
}

func TestCollectorsSideBySideStoreEachLogOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.db")
	var collectors sync.WaitGroup
	for range 4 {
		collectors.Go(func() {
			db, err := Open(t.Context(), path)
			if err == nil {
				defer db.Close()
				_, err = db.Collect(t.Context(), []string{sampleLogs}, Options{})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	collectors.Wait()
	logs, _ := filepath.Glob(sampleLogs + "/*.out")
	var jobs int
	must(t, openSQL(t, path).QueryRow("SELECT count(*) FROM jobs").Scan(&jobs))
	if jobs != len(logs) {
		t.Errorf("got %d jobs from %d logs", jobs, len(logs))
	}
}

func TestOtherDatabasesAreRefusedUntouched(t *testing.T) {
	for want, prepare := range map[string]func(path string) string{
		"not a fabricbench database": func(string) string { return "CREATE TABLE mine (x)" },
		"upgrade fabricbench":        func(path string) string { collect(t, path); return "PRAGMA user_version = 99" },
	} {
		path := filepath.Join(t.TempDir(), "x.db")
		statement := prepare(path)
		_, err := openSQL(t, path).Exec(statement)
		must(t, err)
		before, _ := os.ReadFile(path)
		_, err = Open(t.Context(), path)
		if after, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(err), want) || !bytes.Equal(before, after) {
			t.Errorf("got %v, want %q and an unchanged file", err, want)
		}
	}
}

func TestADatabaseThatANewerReleaseMigratesIsWrittenNoMore(t *testing.T) {
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "x.db")
	writeFiles(t, dir, map[string]string{"slurm-1.out": marked(1, 1, "", sweep{busBW: 400})})
	collect(t, path, dir)
	db, err := Open(t.Context(), path)
	must(t, err)
	defer db.Close()
	jobs, err := find(t, db, "1")
	must(t, err)
	_, err = openSQL(t, path).Exec("PRAGMA user_version = 99")
	must(t, err)
	before, _ := os.ReadFile(path)

	_, saving := db.Collect(t.Context(), []string{sampleLogs}, Options{})
	_, grading := db.Collect(t.Context(), []string{dir}, Options{Standards: standards(t, result.Hardware{}, "slow_below: 97%")})
	for name, err := range map[string]error{"saving": saving, "grading": grading, "blessing": db.Bless(t.Context(), jobs, nil)} {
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
	writeFiles(t, dir, map[string]string{"slurm-9.out": debug + everyFormat})
	probedJob(t, dir, 1, healthy, nil)
	sweptJob(t, dir, 1, result.NodeBad)
	sweptJob(t, dir, 2, result.NodeBad)
	collect(t, path, sampleLogs, dir)
	manual, err := os.ReadFile("../docs/database.md")
	must(t, err)
	queries := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllSubmatch(manual, -1)
	if len(queries) == 0 {
		t.Fatal("the manual has no queries")
	}
	for _, query := range queries {
		var rows int
		text := strings.TrimSuffix(strings.TrimSpace(string(query[1])), ";")
		if err := openSQL(t, path).QueryRow("SELECT count(*) FROM (" + text + ")").Scan(&rows); err != nil || rows == 0 {
			t.Errorf("%s\ngave %d rows, %v", text, rows, err)
		}
	}
}
