package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/hardware"
	"fabricbench/collector/marker"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// trialLog is what a trial has printed.
type trialLog struct {
	text  string
	job   *result.Job
	facts map[string]map[string][]string // by host and name

	advice sbatch.Advice
}

// containerFacts returns what the tasks have found in their containers, by host and name.
func containerFacts(log string) map[string]map[string][]string {
	facts := map[string]map[string][]string{}
	for line := range strings.Lines(log) {
		m, isMarker := marker.Parse(line)
		if !isMarker || m.Kind != marker.Inside {
			continue
		}
		host := m.Values["node"]
		if facts[host] == nil {
			facts[host] = map[string][]string{}
		}
		for name, value := range m.Values {
			facts[host][name] = append(facts[host][name], value)
		}
	}
	return facts
}

// failure returns a failed outcome, with the log's diagnosis if it has one.
func (l trialLog) failure(name, what string) outcome {
	o := outcome{name, failed, what, "`fabricbench run` with the same options keeps the whole log"}
	isError := func(f result.Finding) bool { return f.Severity == result.Error }
	if at := slices.IndexFunc(l.job.Findings, isError); at >= 0 {
		f := l.job.Findings[at]
		o.Reason += fmt.Sprintf(": %s (%s)", strings.Join(append([]string{f.Evidence}, f.Context...), "; "), f.Code)
		o.Fix = cmp.Or(f.Advice, o.Fix)
	}
	return o
}

// container judges what a task has found in its container.
func (l trialLog) container(needs templates.Needs, host string) []outcome {
	facts := l.facts[host]
	if facts["finished"] == nil {
		return []outcome{l.failure("container", "it did not start")}
	}
	count := func(name string) int {
		n, _ := strconv.Atoi(strings.Join(facts[name], "")) // a count that was not printed is 0
		return n
	}
	programs := outcome{"programs", ok, "the image has " + strings.Join(needs.Programs, ", "), ""}
	if missing := facts["program"]; missing != nil {
		programs = outcome{"programs", failed, "the image lacks " + strings.Join(missing, ", "),
			"give --set bin_dir=DIR with their folder in the image, or another --image"}
	} else if missing := facts["library"]; missing != nil { // a workload's own script may still add their folder
		missing = slices.Compact(slices.Sorted(slices.Values(missing)))
		programs = outcome{"programs", warning, "the image's loader does not find " + strings.Join(missing, ", "),
			"give --env LD_LIBRARY_PATH=DIR, or another --image"}
	}
	outcomes := []outcome{{"container", ok, "it starts", ""}, programs}
	if needs.Vendor != "" {
		gpus := count(needs.Vendor)
		o := outcome{"container-gpus", ok, fmt.Sprintf("%d %s GPUs", gpus, strings.ToUpper(needs.Vendor)), ""}
		if gpus < needs.GPUsPerNode {
			o.Status, o.Reason = failed, fmt.Sprintf("%s, and the job needs %d", o.Reason, needs.GPUsPerNode)
		} else if needs.Vendor == hardware.NVIDIA && facts["driver"] == nil {
			o.Status, o.Reason = failed, o.Reason+", but no libcuda.so.1"
		}
		if o.Status == failed {
			o.Fix = "enroot needs NVIDIA_VISIBLE_DEVICES in the image and nvidia-container-cli on the node; " +
				"Apptainer needs the driver in the node's ldconfig"
		}
		outcomes = append(outcomes, o)
	}
	if needs.Fabric != hardware.TCP {
		o := outcome{"container-rdma", ok, fmt.Sprintf("RDMA devices: %d", count("rdma")), ""}
		if count("rdma") == 0 {
			o.Status, o.Reason = failedIf(needs.Fabric != ""), "no RDMA device"
			o.Fix = "check that /dev/infiniband/uverbs* are open to all users, and that the runtime may mount them"
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

// ranks judges whether the tasks on these hosts have found each other.
func (l trialLog) ranks(needs templates.Needs, rendezvous templates.Rendezvous, hosts []string) outcome {
	all := func(name, value string) bool {
		differs := func(host string) bool { return !slices.Contains(l.facts[host][name], value) }
		return !slices.ContainsFunc(hosts, differs)
	}
	lacksProgram := func(host string) bool { return l.facts[host]["program"] != nil }
	switch {
	case !all("finished", "yes") && needs.Image == "":
		return l.failure("ranks", "a task did not start")
	case !all("finished", "yes") || slices.ContainsFunc(hosts, lacksProgram):
		return outcome{"ranks", notChecked, "the program cannot start on every node", ""}
	case len(hosts) == 1 && needs.Nodes > 1:
		return outcome{"ranks", notChecked, "no second node could be checked", ""}
	case rendezvous == templates.ByBenchmark:
		return l.benchmark(needs, len(hosts))
	case len(hosts) == 1:
		return outcome{"ranks", ok, "a task starts, and the job has one node", ""}
	case rendezvous == templates.NoRendezvous:
		return outcome{"ranks", unknowable, "this workload has no short run that would show it", ""}
	case all("met", "unknown"):
		return outcome{"ranks", unknowable, "the connection test needs perl, which is missing", ""}
	case !all("met", "yes"):
		o := l.failure("ranks", "two ranks do not find each other")
		o.Fix = "the second node must reach the first at its address in the cluster, on TCP port 29500"
		return o
	}
	return outcome{"ranks", ok, "the second rank reaches the first", ""}
}

// benchmark judges the short run of a benchmark. It ignores the speed, which one small size cannot show.
func (l trialLog) benchmark(needs templates.Needs, ranks int) outcome {
	runs := l.job.Runs
	switch {
	case len(runs) > 0 && runs[0].Ranks == 1 && ranks > 1:
		return outcome{"ranks", failed, "each rank ran alone", l.advice.RanAlone}
	case !l.job.Verdict.Sound() || len(runs) == 0 || runs[0].Ranks != ranks:
		return l.failure("ranks", "a short run fails")
	}
	for _, f := range l.job.Findings {
		if f.Code == "socket-fallback" && needs.Fabric != hardware.TCP {
			return outcome{"ranks", failedIf(needs.Fabric != ""), "the ranks fall back to TCP sockets", f.Advice}
		}
	}
	if ranks == 1 {
		return outcome{"ranks", ok, "one rank runs " + runs[0].Benchmark + ", and the job has one node", ""}
	}
	return outcome{"ranks", ok, "two ranks find each other, and run " + runs[0].Benchmark, ""}
}
