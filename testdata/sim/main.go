// Sim stands in for the benchmarks where there are no GPUs. Link it as all_reduce_perf, ib_write_bw
// and so on, and as python3 for pplx-kernels, DeepEP and UCCL-EP. It prints the real format,
// but its figures come from a formula, and it says so.
//
// Each of these variables holds a Slurm host list, and acts if the step includes one of its nodes.
// All but the first act on nccl-tests only, and SIM_CRASH on pplx-kernels and DeepEP too:
//
//	SIM_SLOW   half the bandwidth
//	SIM_WRONG  wrong values at the large sizes, and exit status 1
//	SIM_CRASH  that node's first task dies of a real segmentation fault, halfway through the table
//	SIM_HANG   the table stops halfway, and no task ever ends
//	SIM_UPLINK 60% of the bandwidth, if the step also has a node that is not in the list
//
// With SIM_NETWORK=1 they spare a step on one node. With SIM_RAIL=3 they also spare one on another GPU alone,
// and SIM_SLOW then leaves 94% to a step that can route round that NIC.
// With SIM_NVLINK=1 they act only on a step that takes NVLink between nodes, and with SIM_NODES=5 only on one of that
// many nodes or more. SIM_RACK=1 plays GB200 nodes. SIM_NO_NVLINK lists nodes with which NCCL falls back to the NICs,
// and SIM_NO_IMEX those with which it fails instead.
// With SIM_SOCKETS=1 NCCL finds no RDMA device, and falls back to TCP.
// SIM_PAUSE=100ms waits before each row. With SIM_RECORD=DIR each task adds its host, folder,
// arguments and variables to DIR/PROGRAM.RANK.
//
// As gpu_burn, nvbandwidth and dcgmi it tests SIM_GPUS GPUs (8), and a fault is that of the GPU SIM_GPU (3) on those
// nodes. docs/reference/development.md says what each variable does to them.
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

	"fabricbench/collector/hostlist"
	"fabricbench/collector/marker"
)

func crash() { C.sim_crash() }

// markSimulated prints the marker that labels a job as simulated in every report.
func markSimulated(program string) {
	fmt.Println(marker.Simulated.Line(marker.ExactPair("program", program)))
}

// step is this task's place in its Slurm step or its mpirun. Outside both it is the only task.
type step struct {
	hosts       []string
	host        string
	rank, tasks int
	firstOnHost bool
	crashFile   string // a file through which rank 0 tells a task to crash; empty where hosts share no files
}

func currentStep() step {
	host, _ := os.Hostname()
	host = cmp.Or(os.Getenv("SLURMD_NODENAME"), host)
	if tasks := number("OMPI_COMM_WORLD_SIZE"); tasks > 0 {
		// Open MPI 5's daemon waits forever for a rank that ends before it has noted the pid.
		// No real benchmark is that quick.
		time.Sleep(time.Second)
		hosts := []string{host} // Open MPI does not tell a rank the others
		for len(hosts) < tasks/number("OMPI_COMM_WORLD_LOCAL_SIZE") {
			hosts = append(hosts, fmt.Sprint("peer", len(hosts)))
		}
		if listed := os.Getenv("FABRICBENCH_STEP_NODES"); listed != "" { // but fabricbench may
			hosts, host = expand(listed), os.Getenv("FABRICBENCH_NODE")
		}
		return step{
			hosts: hosts, host: host, rank: number("OMPI_COMM_WORLD_RANK"), tasks: tasks,
			firstOnHost: number("OMPI_COMM_WORLD_LOCAL_RANK") == 0,
		}
	}
	id := os.Getenv("SLURM_JOB_ID") + "." + os.Getenv("SLURM_STEP_ID")
	return step{
		hosts: expand(cmp.Or(os.Getenv("SLURM_STEP_NODELIST"), host)), host: host,
		rank: number("SLURM_PROCID"), tasks: max(1, number("SLURM_STEP_NUM_TASKS")),
		firstOnHost: number("SLURM_LOCALID") == 0,
		crashFile:   filepath.Join(os.Getenv("SLURM_SUBMIT_DIR"), ".sim-halfway-"+id),
	}
}

// number returns a variable's value as an integer, or 0.
func number(variable string) int {
	n, _ := strconv.Atoi(os.Getenv(variable))
	return n
}

func expand(list string) []string {
	hosts, err := hostlist.Expand(list)
	check(err)
	return hosts
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// faultyNode returns the step's first node that has the fault, or "".
func (s step) faultyNode(variable string) string {
	rail, gpus := os.Getenv("SIM_RAIL"), os.Getenv("CUDA_VISIBLE_DEVICES")
	needsNetwork := rail != "" || os.Getenv("SIM_NETWORK") != ""
	onOtherRail := rail != "" && len(gpus) == 1 && gpus != rail
	onOtherPath := os.Getenv("SIM_NVLINK") != "" && !s.overNVLink() || rail != "" && s.overNVLink()
	if len(s.hosts) == 1 && needsNetwork || onOtherRail || onOtherPath || len(s.hosts) < number("SIM_NODES") {
		return ""
	}
	return s.firstOf(variable)
}

// asksForNVLink reports whether NCCL is told to take NVLink between the step's nodes.
func (s step) asksForNVLink() bool { return len(s.hosts) > 1 && os.Getenv("NCCL_MNNVL_ENABLE") == "1" }

func (s step) overNVLink() bool { return s.asksForNVLink() && s.firstOf("SIM_NO_NVLINK") == "" }

// firstOf returns the first node of a variable's list that the step has, or "".
func (s step) firstOf(variable string) string {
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
		record(filepath.Join(dir, fmt.Sprint(program, ".", here.rank)), here.host)
	}
	switch {
	case strings.HasPrefix(program, "ib_"):
		perftest(program, here)
	case program == "gpu_burn":
		gpuBurn(here)
	case program == "nvbandwidth":
		nvbandwidth(here)
	case program == "dcgmi":
		dcgmi(here)
	case program == "python3" && os.Args[1] == "-m":
		pplxKernels(here)
	case program == "python3" && strings.HasPrefix(os.Args[1], "tests/"):
		deepEP(here)
	case program == "python3":
		ucclEP(here)
	default:
		collective(program, here)
	}
}

// record appends the task's host, folder, arguments and variables to a file.
func record(path, host string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(err)
	defer file.Close()
	dir, _ := os.Getwd()
	_, err = fmt.Fprintf(file, "host %s\ndir %s\nargs %s\narg %s\nenv %s\n", host, dir,
		strings.Join(os.Args[1:], " "), strings.Join(os.Args[1:], "\narg "),
		strings.Join(slices.Sorted(slices.Values(os.Environ())), "\nenv "))
	check(err)
}

// speed is the share of a healthy cluster's bandwidth that the step gets.
func (s step) speed() float64 {
	if s.faultyNode("SIM_SLOW") != "" {
		return 0.5
	}
	behind := expand(os.Getenv("SIM_UPLINK"))
	isOutside := func(host string) bool { return !slices.Contains(behind, host) }
	if !s.overNVLink() && s.faultyNode("SIM_UPLINK") != "" && slices.ContainsFunc(s.hosts, isOutside) {
		return 0.6
	}
	return 1
}

// collective plays one of nccl-tests' programs. Only rank 0 prints.
func collective(program string, here step) {
	if host := here.firstOf("SIM_NO_IMEX"); host != "" && here.asksForNVLink() {
		if here.rank == 0 {
			newTest(program, here).failWithoutIMEX(host)
		}
		return
	}
	crashing := here.faultyNode("SIM_CRASH")
	stops := crashing != "" || here.faultyNode("SIM_HANG") != ""

	if here.rank == 0 {
		test := newTest(program, here)
		test.print(stops)
		if test.outOfBounds > 0 {
			os.Exit(1)
		}
		if crashing != "" && here.crashFile != "" {
			check(os.WriteFile(here.crashFile, nil, 0o600))
		}
	}
	if crashing == here.host && here.firstOnHost {
		if here.crashFile == "" && here.rank != 0 {
			time.Sleep(time.Second) // for rank 0 to print its half
		}
		for here.crashFile != "" && os.Remove(here.crashFile) != nil {
			time.Sleep(20 * time.Millisecond)
		}
		crash()
	}
	if stops {
		time.Sleep(24 * time.Hour)
	}
}
