// Sim stands in for nccl-tests where there are no GPUs. Link it as all_reduce_perf, alltoall_perf
// and so on. It prints the real format, but its figures come from a formula, and it says so.
//
// Each of these variables holds a Slurm host list, and acts if the step includes one of its nodes:
//
//	SIM_SLOW   half the bandwidth
//	SIM_WRONG  wrong values at the large sizes, and exit status 1
//	SIM_CRASH  that node's first task dies of a real segmentation fault, halfway through the table
//	SIM_HANG   the table stops halfway, and no task ever ends
//
// SIM_PAUSE=100ms waits before each row. With SIM_RECORD=DIR each task writes its arguments and
// variables to DIR/PROGRAM.RANK.
package main

/*
#include <signal.h>

// Go's runtime would turn the fault into a panic, so its handler goes first.
static void sim_crash(void) {
	signal(SIGSEGV, SIG_DFL);
	*(volatile int *)0 = 1;
}
*/
import "C"

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/result"
)

// step is this task's place in its Slurm step. Outside Slurm it is the only task.
type step struct {
	hosts        []string
	host         string
	rank, tasks  int
	firstOnHost  bool
	halfwayAlarm string // a file through which rank 0 tells a task to crash
}

func currentStep() step {
	host, _ := os.Hostname()
	host = cmp.Or(os.Getenv("SLURMD_NODENAME"), host)
	number := func(name string) int {
		n, _ := strconv.Atoi(os.Getenv(name))
		return n
	}
	return step{
		hosts: expand(cmp.Or(os.Getenv("SLURM_STEP_NODELIST"), host)), host: host,
		rank: number("SLURM_PROCID"), tasks: max(1, number("SLURM_STEP_NUM_TASKS")), firstOnHost: number("SLURM_LOCALID") == 0,
		halfwayAlarm: ".sim-halfway-" + os.Getenv("SLURM_JOB_ID") + "." + os.Getenv("SLURM_STEP_ID"),
	}
}

func expand(list string) []string {
	hosts, err := result.ExpandHosts(list)
	check(err)
	return hosts
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// afflicted returns the step's first node that has the fault, or "".
func (s step) afflicted(variable string) string {
	for _, host := range expand(os.Getenv(variable)) {
		if slices.Contains(s.hosts, host) {
			return host
		}
	}
	return ""
}

func main() {
	log.SetFlags(0)
	program, here := filepath.Base(os.Args[0]), currentStep()
	if dir := os.Getenv("SIM_RECORD"); dir != "" {
		record := "arg " + strings.Join(os.Args[1:], "\narg ") + "\nenv " + strings.Join(os.Environ(), "\nenv ") + "\n"
		check(os.WriteFile(filepath.Join(dir, fmt.Sprint(program, ".", here.rank)), []byte(record), 0o600))
	}
	crashing := here.afflicted("SIM_CRASH")
	stops := crashing != "" || here.afflicted("SIM_HANG") != ""

	if here.rank == 0 {
		test := newTest(program, here)
		test.print(stops)
		if test.outOfBounds > 0 {
			os.Exit(1)
		}
		if crashing != "" {
			check(os.WriteFile(here.halfwayAlarm, nil, 0o600))
		}
	}
	if crashing == here.host && here.firstOnHost {
		for os.Remove(here.halfwayAlarm) != nil {
			time.Sleep(20 * time.Millisecond)
		}
		C.sim_crash()
	}
	if stops {
		time.Sleep(24 * time.Hour)
	}
}
