package agent

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/textutil"
	"fabricbench/sbatch/internal/nodes"
)

//go:embed check.sh
var checkScript string

// checkTime is how long check.sh may take.
const checkTime = 30 * time.Second

// Check says what to ask the hosts, beside whether their GPUs are in use.
type Check struct {
	Programs  bool // whether they have mpirun, and the job's programs and files
	Probe     bool // what the probe sees on their GPUs
	sparesOwn bool // a process that one of our steps has left stuck does not count
}

// Check makes the hosts unavailable that cannot be reached, or fail the check.
func (a *Allocation) Check(ctx context.Context, c Check) {
	q := question{script: checkScript + "tell_processes\n", limit: checkTime, needsProgram: c.Probe}
	if c.sparesOwn {
		q.script = checkScript + nodes.Call("tell_processes", a.owner())
	}
	if c.Probe {
		q.script += nodes.ProbeScript
		q.limit += nodes.ProbeTime
	}
	if c.Programs {
		q.script += "tell_missing " + cmp.Or(a.needs.HostEnv, "''") + " " +
			nodes.Call(append([]string{a.needs.Env["PATH"], "mpirun"}, a.needs.Programs...)...) +
			nodes.Call(append([]string{"tell_missing_files"}, a.needs.HostFiles...)...)
	}
	inParallel(a.hosts, func(_ int, h *host) {
		if h.whyUnavailable() == "" {
			facts := a.ask(ctx, h, q).Facts
			h.setProblem(problemIn(facts))
			h.isBusy.Store(gpuUsers(facts) != nil)
		}
	})
}

// HasBusyHost reports whether a check has found some host's GPUs in use.
func (a *Allocation) HasBusyHost() bool {
	return slices.ContainsFunc(a.hosts, func(h *host) bool { return h.isBusy.Load() })
}

// problemIn says from check.sh's facts why a host cannot be tested, or "" if it can.
func problemIn(facts map[string]string) string {
	if users := gpuUsers(facts); users != nil {
		const most = 3
		if len(users) > most {
			users = append(users[:most], "...")
		}
		return textutil.Printable("its GPUs are in use by " + strings.Join(users, ", "))
	}
	if missing := strings.TrimSpace(facts["missing"]); missing != "" {
		return "it has no " + strings.ReplaceAll(missing, "\n", ", ") +
			"; `fabricbench doctor` with the same options says more"
	}
	return ""
}

// monitors are the processes that hold a GPU without loading it.
var monitors = []string{"nv-hostengine", "dcgm-exporter", "nvidia-cuda-mps-server", "nvidia-cuda-mps"}

// gpuUsers names each process on a host's GPUs once.
func gpuUsers(facts map[string]string) (users []string) {
	seen := map[int]bool{}
	add := func(pid int, name string) {
		name = path.Base(cmp.Or(name, "a process"))
		if !seen[pid] && !slices.Contains(monitors, name) {
			users = append(users, fmt.Sprintf("%s (pid %d)", name, pid))
		}
		seen[pid] = true
	}
	for line := range strings.Lines(facts["processes"]) {
		number, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if pid, err := strconv.Atoi(number); err == nil { // nvidia-smi prints its errors here too
			add(pid, strings.TrimSpace(name))
		}
	}
	if topology, _ := nodes.ReadProbe(facts); topology != nil {
		for _, gpu := range topology.GPUs {
			for _, process := range gpu.Processes {
				add(process.PID, process.Name)
			}
		}
	}
	return users
}
