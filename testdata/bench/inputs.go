package main

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	_ "github.com/mattn/go-sqlite3"
)

// inputs are made once, and kept in dir.
type inputs struct{ makeLogs, dir string }

// folder is logs, and what make-logs says that they hold.
type folder struct {
	path, writeIn     string
	Files, Runs, Rows int
}

// cached has write fill a folder and describe it in JSON, unless that was done before.
func (in inputs) cached(name string, write func(path string) []byte) folder {
	logs := folder{path: filepath.Join(in.dir, name)}
	description, err := os.ReadFile(logs.path + ".json")
	if err != nil {
		log.Printf("writing %s", logs.path)
		check(os.RemoveAll(logs.path))
		check(os.MkdirAll(logs.path, 0o755))
		description = write(logs.path)
		check(os.WriteFile(logs.path+".json", description, 0o644))
	}
	check(json.Unmarshal(description, &logs))
	return logs
}

func (in inputs) made(mode, flag string, amount int) folder {
	return in.cached(fmt.Sprint(mode, "-", amount), func(path string) []byte {
		return must(exec.Command(in.makeLogs, mode, path, flag, strconv.Itoa(amount)).Output())
	})
}

func writeLog(folder string, write func(*bufio.Writer)) {
	file := must(os.Create(filepath.Join(folder, "slurm-1.out")))
	buffered := bufio.NewWriter(file)
	write(buffered)
	check(buffered.Flush()) // it has the error of any write
	check(file.Close())
}

// labelled is a log as SkyPilot shows it, saved from a terminal.
func (in inputs) labelled(plain folder) folder {
	return in.cached("labelled", func(path string) []byte {
		writeLog(path, func(out *bufio.Writer) {
			for lines := bufio.NewScanner(must(os.Open(filepath.Join(plain.path, "slurm-1.out")))); lines.Scan(); {
				_, _ = fmt.Fprintf(out, "\x1b[36m(head, rank=0, pid=4242)\x1b[0m %s\r\n", lines.Bytes())
			}
		})
		return must(json.Marshal(plain))
	})
}

// training has no INFO line, so that every line meets every rule.
func (in inputs) training() folder {
	return in.cached("training", func(path string) []byte {
		writeLog(path, func(out *bufio.Writer) {
			for step := range 1_700_000 {
				_, _ = fmt.Fprintf(out, "%3d: [2026-01-02 03:04:05] iteration %8d | time per iteration (ms): %d.5 | loss: 2.%06d | grad norm: 0.%03d |\n",
					step%512, step, 900+step%97, step*7919%1e6, step%1000)
			}
		})
		return must(json.Marshal(folder{Files: 1}))
	})
}

// idle is written anew each time, because following appends to it. What is written through
// a second name, in another folder, inotify does not tell, so that it is polled as on NFS.
func (in inputs) idle(many folder, polled bool) folder {
	logs := folder{path: filepath.Join(in.dir, "idle"), Files: 10_000}
	if logs.writeIn = logs.path; polled {
		logs.writeIn = filepath.Join(logs.path, ".links")
	}
	check(os.RemoveAll(logs.path))
	check(os.MkdirAll(logs.writeIn, 0o755))
	text := must(os.ReadFile(filepath.Join(many.path, "slurm-1.out")))
	for _, name := range logs.names() {
		if check(os.WriteFile(filepath.Join(logs.path, name), text, 0o644)); polled {
			check(os.Link(filepath.Join(logs.path, name), filepath.Join(logs.writeIn, name)))
		}
	}
	return logs
}

func (f folder) names() (names []string) {
	for i := range f.Files {
		names = append(names, fmt.Sprintf("slurm-%d.out", i+1))
	}
	return names
}

func count(db string) (found folder) {
	open := must(sql.Open("sqlite3", db))
	check(open.QueryRow(`SELECT (SELECT count(*) FROM jobs WHERE verdict IN ('pass', 'slow', 'unjudged')), count(*), coalesce(sum(row_count), 0) FROM runs`).
		Scan(&found.Files, &found.Runs, &found.Rows))
	check(open.Close())
	return found
}

// verify makes sure that what was timed did the work.
func (f folder) verify(db string) {
	if found := count(db); found.Files != f.Files || found.Runs != f.Runs || found.Rows != f.Rows {
		log.Fatalf("the database has %+v, and the logs %+v", found, f)
	}
}
