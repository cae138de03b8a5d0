package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
)

// Selection says which nodes to ask. The zero value is the default partition.
type Selection struct {
	Local     bool     // this host, without Slurm
	Job       string   // the nodes of a running job, beside its own steps
	Hosts     []string // these nodes; with Job, these of its nodes
	Partition string   // its nodes; with Hosts, the partition to prefer
	Limit     int      // of a partition take only this many, free ones first; 0 is all

	Wait         time.Duration // in the queue
	QueueForBusy bool          // else busy nodes are left alone, since a job for them could preempt another
	SkipPlanned  bool          // a node that Slurm holds for a job that waits is not idle
	Options      []string      // sbatch's; those that admit a job are passed on
}

// srun is the plan of one srun command.
type srun struct {
	hosts   []string
	options []string
	owner   string // of the job that it joins
}

// maxSruns is about the most sruns that are started at once, to spare a large cluster's controller. Up to this many
// nodes get one each, so that a node which is taken or dead holds up no other.
const maxSruns = 32

// planSruns divides the nodes among sruns. Each key has a first line that only keeps groups apart, and then an option
// on each line.
func planSruns(hostsByOptions map[string][]string, owner string) (sruns []srun) {
	total := 0
	for _, hosts := range hostsByOptions {
		total += len(hosts)
	}
	for _, key := range slices.Sorted(maps.Keys(hostsByOptions)) {
		for hosts := range slices.Chunk(hostsByOptions[key], (total+maxSruns-1)/maxSruns) {
			sruns = append(sruns, srun{hosts, strings.Split(key, "\n")[1:], owner})
		}
	}
	return sruns
}

// immediate returns the option that limits srun's wait in the queue.
func (s Selection) immediate() string {
	return fmt.Sprintf("--immediate=%.0f", max(1, math.Ceil(s.Wait.Seconds())))
}

// planInJob plans steps in a running job.
func (s Selection) planInJob(ctx context.Context) ([]srun, error) {
	jobs, err := resourcesOf(ctx, s.Job)
	if errors.Is(err, errNoSuchJob) {
		return nil, sbatch.Refusalf("Slurm knows no job %s; squeue lists the running ones", s.Job)
	} else if err != nil {
		return nil, err
	}
	if own := slices.IndexFunc(jobs, func(job jobResources) bool { return job.Number == s.Job }); own >= 0 {
		jobs = jobs[own : own+1]
	}
	job := jobs[0]
	switch {
	case len(jobs) > 1:
		return nil, sbatch.Refusalf("%s stands for %d jobs; name one, as squeue shows it", s.Job, len(jobs))
	case job.State != "RUNNING":
		return nil, sbatch.Refusalf("job %s is %s; name one that is running", s.Job, job.State)
	}
	hostsByOptions, hosts := map[string][]string{}, job.Hosts
	if s.Hosts != nil {
		hosts = s.Hosts
	}
	for _, host := range hosts {
		gpus, holds := job.GPUs[host]
		if !holds {
			return nil, sbatch.Refusalf("job %s runs on %s, not on %s", s.Job, hostlist.Compress(job.Hosts), host)
		}
		// Left to inherit the job's request, a step gets one GPU of --gpus-per-task and none of --exclusive, and it
		// fails on --gpus.
		resources := "--gres=none"
		if gpus > 0 {
			resources = "--gres=gpu:" + strconv.Itoa(gpus)
		}
		options := []string{"", "--jobid=" + job.Number, "--overlap", "--mem=0", resources, s.immediate()}
		key := strings.Join(options, "\n")
		hostsByOptions[key] = append(hostsByOptions[key], host)
	}
	return planSruns(hostsByOptions, job.User), nil
}

// planInQueue plans small jobs of our own, which may take up to limit. It skips the nodes that would not run one.
func (s Selection) planInQueue(ctx context.Context, limit time.Duration) ([]srun, []sbatch.Answer, error) {
	all, err := nodeStates(ctx)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := s.pick(all)
	if err != nil {
		return nil, nil, err
	}
	var skipped []sbatch.Answer
	hostsByOptions := map[string][]string{}
	admission := admissionOptions(s.Options)
	blocks := parseBlocks(show(ctx, "topology")) // Slurm refuses a small job whose nodes lie in several
	for _, node := range chosen {
		if problem := s.whyUnavailable(node, sbatchReservation); problem != "" {
			skipped = append(skipped, sbatch.Answer{Host: node.Name, Problem: problem})
			continue
		}
		minutes := fmt.Sprintf("--time=%.0f", math.Ceil(limit.Minutes()))
		group := node.State + " " + blocks[node.Name]
		options := []string{group, "--partition=" + node.Partition, s.immediate(), minutes}
		// The default is often all of a node's memory. But where RealMemory is not set, Slurm believes in 1 MB.
		if node.MemoryMB >= 1024 {
			options = append(options, "--mem=512M")
		}
		key := strings.Join(append(options, admission...), "\n")
		hostsByOptions[key] = append(hostsByOptions[key], node.Name)
	}
	return planSruns(hostsByOptions, ""), skipped, nil
}

// pick returns each selected node once, as a member of the partition that suits best.
func (s Selection) pick(all []NodeState) (chosen []NodeState, err error) {
	wanted := func(node NodeState) bool {
		return slices.Contains(strings.Split(s.Partition, ","), node.Partition) || s.Partition == "" && node.IsDefault
	}
	slices.SortStableFunc(all, func(a, b NodeState) int {
		return cmp.Or(
			sbatch.TrueFirst(wanted(a), wanted(b)),
			sbatch.TrueFirst(a.IsUp, b.IsUp),
			sbatch.TrueFirst(a.State == "idle", b.State == "idle"),
		)
	})
	best, partitions := map[string]NodeState{}, map[string]bool{}
	for _, node := range all {
		if _, seen := best[node.Name]; !seen {
			best[node.Name] = node
			if s.Hosts == nil && wanted(node) && (s.Limit == 0 || len(chosen) < s.Limit) {
				chosen = append(chosen, node)
			}
		}
		partitions[node.Partition] = true
	}
	for _, host := range s.Hosts {
		node, known := best[host]
		if !known {
			return nil, sbatch.Refusalf("Slurm has no node %s in any partition; sinfo --Node lists them", host)
		}
		chosen = append(chosen, node)
	}
	switch names := strings.Join(slices.Sorted(maps.Keys(partitions)), ", "); {
	case len(all) == 0:
		return nil, errors.New("sinfo shows no nodes")
	case chosen == nil && s.Partition == "":
		return nil, sbatch.Refusalf("there is no default partition; give --partition with one of %s", names)
	case chosen == nil:
		return nil, sbatch.Refusalf("there is no partition %q; sinfo shows %s", s.Partition, names)
	}
	return chosen, nil
}

// sbatchReservation is how doctor and cores are given a reservation. sweep has a flag of its own.
const sbatchReservation = "--sbatch=--reservation=NAME"

const busyAdvice = "--wait TIME queues for it, and --job ID runs inside a job of yours"

// whyUnavailable says why a node would not run a job of ours now, or "" if it would.
func (s Selection) whyUnavailable(node NodeState, reservationFlag string) string {
	state := strings.TrimRight(node.State, "-+$@") // plans for later, which do not stop a job now
	hasReservation := slices.ContainsFunc(s.Options, func(option string) bool {
		return strings.HasPrefix(option, "--reservation")
	})
	switch {
	case !node.IsUp:
		return "its partition " + node.Partition + " is not up"
	case strings.HasSuffix(state, "*"):
		return "not responding"
	case strings.ContainsAny(state, "~%!"):
		return "powered down, and not woken for this"
	case state == "reserved" || state == "maint":
		if !hasReservation {
			return "reserved; give " + reservationFlag
		}
	case state == "allocated":
		if !s.QueueForBusy {
			return "busy; " + busyAdvice
		}
	case !slices.Contains([]string{"idle", "mixed", "planned", "completing"}, state):
		return strings.TrimSuffix(state+": "+node.Reason, ": ")
	}
	return ""
}

var admissionNames = []string{
	"--account", "-A", "--qos", "-q", "--reservation", "--wckey", "--comment", "--gres", "--gpus-per-node", "--mem",
}

// admissionOptions keeps the options without which a site may refuse a job or hide its GPUs. The others
// describe the user's own job.
func admissionOptions(options []string) (kept []string) {
	for _, option := range options {
		name, value := option, ""
		if at := strings.IndexAny(option, "= "); strings.HasPrefix(option, "--") && at > 0 {
			name, value = option[:at], "="+strings.TrimSpace(option[at+1:])
		} else if !strings.HasPrefix(option, "--") && len(option) > 2 {
			name, value = option[:2], strings.TrimSpace(option[2:])
		}
		if slices.Contains(admissionNames, name) && !strings.Contains(value, "\n") {
			kept = append(kept, name+value)
		}
	}
	return kept
}
