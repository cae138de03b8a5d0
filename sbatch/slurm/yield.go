package slurm

import (
	"context"
	"slices"
	"strings"

	"fabricbench/templates"
)

// lowestPriority outweighs the usual weights of priority/multifactor.
const lowestPriority = "--nice=1000000"

var (
	niceOption = Option{Long: "--nice", Shortest: "--nic", Letter: "--nice="}
	qosOption  = Option{Long: "--qos", Shortest: "--qo", Letter: "-q", Variable: "SBATCH_QOS"}
)

// YieldSettings lowers the job's priority, and gives it a QOS that others preempt if the user may have one.
// It leaves alone what the user has set.
func (*Scheduler) YieldSettings(ctx context.Context, job *templates.RenderedJob) (settings []templates.Setting) {
	add := func(option string) {
		settings = append(settings, templates.Setting{Key: "sbatch", Value: option, Origin: "--nodes", IsDefault: true})
	}
	if niceOption.Value(job.SbatchOptions) == "" {
		add(lowestPriority)
	}
	if qosOption.Value(job.SbatchOptions) != "" {
		return settings
	}
	// Without slurmdbd this fails, and there is no QOS.
	table, _, _ := run(ctx, "", "sacctmgr", "--noheader", "--parsable2", "show", "qos", "format=name,preempt")
	for _, name := range preemptibleQOS(table) {
		options := append(slices.Clone(job.SbatchOptions), "--qos="+name)
		if _, err := testOnly(ctx, "--wrap=true", options); err == nil {
			add("--qos=" + name)
			break
		}
	}
	return settings
}

// preemptibleQOS returns those that another may preempt, from lines of NAME|PREEMPTED,... The one that most may
// preempt comes first.
func preemptibleQOS(table string) (names []string) {
	preemptors := map[string]int{}
	for line := range strings.Lines(table) {
		own, list, _ := strings.Cut(strings.TrimSpace(line), "|")
		for name := range strings.SplitSeq(list, ",") {
			if name == "" || name == own {
				continue
			}
			if preemptors[name]++; preemptors[name] == 1 {
				names = append(names, name)
			}
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return preemptors[b] - preemptors[a] })
	return names
}

// IsLauncher reports whether a job is only there to start a sweep of so many nodes, and is not meant to be swept:
// scrontab has started it, or it has fewer nodes. For any number of nodes, give 0.
func IsLauncher(ctx context.Context, id string, nodes int) bool {
	job, err := running(ctx, id)
	return err == nil && (job.IsCron || len(job.Hosts) < nodes)
}

// ClusterName returns the name of the cluster, or "" if the controller does not answer.
func (drainer) ClusterName(ctx context.Context) string {
	return show(ctx, "config").Value("ClusterName")
}
