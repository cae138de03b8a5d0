package main

import (
	"bufio"
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const repeats = 7

type timing struct {
	command       []string
	dir           string
	before, after func() // not timed

	seconds   []float64
	megabytes float64 // the most that any run had resident
}

// measure takes turns among the commands, so that a busy moment falls on all alike. The first round only warms the cache.
func measure(timings []*timing) {
	for round := range repeats + 1 {
		for _, t := range timings {
			if t.run(); round == 0 {
				t.seconds = nil
			}
		}
	}
}

func (t *timing) run() {
	if t.before != nil {
		t.before()
	}
	// The output goes to a pipe, because grep stops early if that is /dev/null.
	var output bytes.Buffer
	command := exec.Command(t.command[0], t.command[1:]...)
	command.Dir, command.Stdout, command.Stderr = t.dir, &output, &output
	start := time.Now()
	err := command.Run()
	t.seconds = append(t.seconds, time.Since(start).Seconds())
	if foundNothing := t.command[0] == "grep" && command.ProcessState.ExitCode() == 1; err != nil && !foundNothing {
		log.Fatalf("%s: %v\n%s", t.command[0], err, &output)
	}
	t.megabytes = max(t.megabytes, float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
	if t.after != nil {
		t.after()
	}
}

func (t *timing) median() float64 { return slices.Sorted(slices.Values(t.seconds))[len(t.seconds)/2] }

// follow returns the share of a core that following idle logs takes, and the longest that a run
// appended to one of them took to reach the database.
func follow(binary, db string, idle, sample folder) (share float64, delay time.Duration) {
	check(os.RemoveAll(db))
	command := exec.Command(binary, "collect", "--follow", "--db", db, idle.path)
	messages := bufio.NewScanner(must(command.StderrPipe()))
	check(command.Start())
	for messages.Scan() && !strings.HasPrefix(messages.Text(), "following") {
	}
	time.Sleep(2 * time.Second)
	const span = 15 * time.Second
	start := processorTime(command.Process.Pid)
	time.Sleep(span)
	share = float64(processorTime(command.Process.Pid)-start) / float64(span)

	run := must(os.ReadFile(filepath.Join(sample.path, "slurm-1.out")))
	for i := range 12 {
		rows := count(db).Rows
		file := must(os.OpenFile(filepath.Join(idle.writeIn, idle.names()[i*811]), os.O_WRONLY|os.O_APPEND, 0))
		must(file.Write(run))
		check(file.Close())
		written := time.Now()
		for count(db).Rows == rows && time.Since(written) < time.Minute {
			time.Sleep(20 * time.Millisecond)
		}
		delay = max(delay, time.Since(written))
	}
	check(command.Process.Signal(syscall.SIGTERM))
	check(command.Wait())
	return share, delay
}

func processorTime(pid int) time.Duration {
	_, fields, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
	var user, system time.Duration
	must(fmt.Sscan(strings.Join(strings.Fields(fields)[11:13], " "), &user, &system))
	return (user + system) * 10 * time.Millisecond // Linux counts 100 ticks a second here
}
