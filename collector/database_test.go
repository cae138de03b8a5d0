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

	"github.com/google/go-cmp/cmp"
)

const sampleLogs = "../testdata/logs"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func collect(t *testing.T, path string, logs ...string) Tally {
	t.Helper()
	db, err := Open(path)
	must(t, err)
	defer db.Close()
	tally, err := db.Collect(logs, nil)
	must(t, err)
	return tally
}

func openSQL(t *testing.T, path string) *sql.DB {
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
		"slurm-3.out": "fabricbench: workload name=x label=\"'); DROP TABLE job; --\"\n",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(log), 0o600))
	}
	path := filepath.Join(dir, "odd ?#% name.db")
	collect(t, path, dir, sampleLogs)

	want, err := Read([]string{dir, sampleLogs}, nil)
	must(t, err)
	db, err := Open(path)
	must(t, err)
	defer db.Close()
	got, err := db.All(Report{Format: JSON})
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" || len(got) < 4 {
		t.Errorf("%d jobs\n%s", len(got), diff)
	}
	if _, err := os.Stat(path); err != nil {
		t.Error(err)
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
			db, err := Open(path)
			if err == nil {
				defer db.Close()
				_, err = db.Collect([]string{sampleLogs}, nil)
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
		_, err = Open(path)
		if after, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(err), want) || !bytes.Equal(before, after) {
			t.Errorf("got %v, want %q and an unchanged file", err, want)
		}
	}
}

func TestTheManualsQueriesFindRows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.db")
	collect(t, path, sampleLogs)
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
