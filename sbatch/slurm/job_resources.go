package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
)

// jobResources is the nodes and GPUs that a job holds.
type jobResources struct {
	Number      string // the id that srun takes; for an array's task it differs from the one that squeue shows
	State, User string
	Hosts       []string
	GPUs        map[string]int // by host

	IsCron      bool // scrontab has submitted it
	IsPreempted bool // it may still run, for the grace time
}

// hasSteps reports whether anything may be running in a job, other than the shell of its salloc.
func hasSteps(ctx context.Context, id string) bool {
	stdout, _, err := run(ctx, "", "squeue", "--noheader", "--steps", "--jobs="+id, "--format=%i")
	for step := range strings.FieldsSeq(stdout) {
		if !strings.HasSuffix(step, ".extern") && !strings.HasSuffix(step, ".interactive") {
			return true
		}
	}
	return err != nil
}

// errNoSuchJob means that the controller does not know a job.
var errNoSuchJob = errors.New("no such job")

// resourcesOf returns what a job holds. There are several entries for a whole array or a heterogeneous job.
func resourcesOf(ctx context.Context, id string) ([]jobResources, error) {
	stdout, stderr, err := run(ctx, "", "scontrol", "--details", "show", "job", id)
	if err != nil && strings.Contains(stderr, invalidJobID) {
		return nil, errNoSuchJob
	} else if err != nil {
		return nil, err
	}
	return parseResources(stdout)
}

// parseResources reads only fields that start a line, as parseStatus does.
func parseResources(text string) (all []jobResources, err error) {
	for line := range strings.Lines(text) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), "=")
		value, _, _ := strings.Cut(rest, " ")
		if strings.HasPrefix(line, "JobId=") {
			all = append(all, jobResources{Number: value, GPUs: map[string]int{}})
		}
		if len(all) == 0 {
			continue
		}
		switch job := &all[len(all)-1]; name {
		case "JobState":
			job.State = value
		case "CrontabSpec", "CronJob":
			job.IsCron = true
		case "PreemptEligibleTime", "PreemptTime":
			job.IsPreempted = !slices.Contains([]string{"", "None"}, Shown(line).Value("PreemptTime"))
		case "UserId":
			job.User, _, _ = strings.Cut(value, "(")
		case "Nodes":
			hosts, err := hostlist.Expand(value)
			if err != nil {
				return nil, fmt.Errorf("scontrol: %w", err)
			}
			_, resources, _ := strings.Cut(rest, " GRES=")
			gpus, _ := countGPUs(resources)
			for _, host := range hosts {
				job.Hosts = append(job.Hosts, host)
				job.GPUs[host] = gpus
			}
		}
	}
	if len(all) == 0 {
		return nil, errors.New("scontrol printed no job")
	}
	return all, nil
}
