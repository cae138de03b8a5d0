package slurm

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
)

// CurrentJob returns the id of the job that this process runs in, or "".
func CurrentJob() string { return os.Getenv("SLURM_JOB_ID") }

// InJob returns Slurm as seen from inside a running job, whose nodes are all that there are. That is no sbatch.Queue.
func (s *Scheduler) InJob(id string) sbatch.Scheduler { return &inJob{Scheduler: s, id: id} }

type inJob struct {
	sbatch.Scheduler
	drainer
	id string
}

// Survey returns those of the selected nodes that the job holds.
func (j *inJob) Survey(ctx context.Context, s sbatch.Selection) (sbatch.Survey, error) {
	survey := sbatch.Survey{Job: j.id}
	job, err := running(ctx, j.id)
	if errors.Is(err, sbatch.ErrEnded) {
		return survey, sbatch.Refusalf("SLURM_JOB_ID names job %s, which is not running; unset it", j.id)
	} else if err != nil {
		return survey, err
	}
	outside := result.SkippedNodes{Reason: "not in job " + j.id}
	for _, host := range s.Hosts {
		if _, holds := job.GPUs[host]; holds {
			survey.Hosts = append(survey.Hosts, host)
		} else {
			outside.Nodes = append(outside.Nodes, host)
		}
	}
	if s.Hosts == nil {
		survey.Hosts = job.Hosts[:min(cmp.Or(s.Limit, len(job.Hosts)), len(job.Hosts))]
	} else if outside.Nodes != nil {
		survey.Others = []result.SkippedNodes{outside}
	}
	readTopology(ctx, os.Getenv("SLURM_JOB_PARTITION")).addTo(&survey)
	return survey, nil
}

// Allocate returns the job itself, whatever is asked for.
func (j *inJob) Allocate(context.Context, sbatch.AllocationRequest) (sbatch.Allocation, error) {
	return &jobAllocation{id: j.id}, nil
}

// running returns what a running job holds, or sbatch.ErrEnded.
func running(ctx context.Context, id string) (jobResources, error) {
	jobs, err := resourcesOf(ctx, id)
	if err != nil && !errors.Is(err, errNoSuchJob) {
		return jobResources{}, err
	}
	isIt := func(job jobResources) bool { return job.Number == id && job.State == "RUNNING" }
	if at := slices.IndexFunc(jobs, isIt); at >= 0 {
		return jobs[at], nil
	}
	return jobResources{}, sbatch.ErrEnded
}

// jobAllocation is a running job as an sbatch.Allocation.
type jobAllocation struct {
	id        string
	gpus      map[string]int // by host, as of the last State
	container string         // the name under which Pyxis keeps one unpacked image for all steps, if any
}

func (a *jobAllocation) Name() (id, cluster string) { return a.id, os.Getenv("SLURM_CLUSTER_NAME") }

// Release does nothing: the job ends with its script, or is the user's.
func (*jobAllocation) Release() error { return nil }

func (a *jobAllocation) State(ctx context.Context) (sbatch.State, error) {
	job, err := running(ctx, a.id)
	if job.IsPreempted { // Slurm has signalled its steps, so their failures say nothing of the nodes
		return sbatch.State{}, sbatch.ErrEnded
	}
	if err == nil {
		a.gpus = job.GPUs
	}
	return sbatch.State{Hosts: job.Hosts}, err
}

func (a *jobAllocation) Ask(
	ctx context.Context, hosts []string, script string, limit time.Duration,
) ([]sbatch.Answer, error) {
	return Ask(ctx, Selection{Job: a.id, Hosts: hosts, Wait: 10 * time.Second}, script, limit)
}

func (a *jobAllocation) RunStep(ctx context.Context, step sbatch.Step, log io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, step.Limit)
	defer cancel()
	return runStepScript(ctx, step, log, a.stepArguments(step))
}

// stepArguments returns the arguments of a step's script. They ask for GPUs, since a step that inherits the job's
// request may get too few.
func (a *jobAllocation) stepArguments(step sbatch.Step) []string {
	gpus := a.gpus[step.Hosts[0]]
	for _, host := range step.Hosts {
		gpus = min(gpus, a.gpus[host])
	}
	gres := "--gres=none"
	if gpus > 0 {
		gres = "--gres=gpu:" + strconv.Itoa(gpus)
	}
	args := []string{
		a.id, hostlist.Compress(step.Hosts), strconv.Itoa(len(step.Hosts)),
		"--overlap", "--mem=0", "--input=none", gres,
	}
	if a.container != "" && !step.OwnImage {
		// Without no_exec a step would join a container that is running, and lack its own folders of PMIx.
		args = append(args, "--container-name="+a.container+":no_exec")
	}
	switch step.OnFailure {
	case sbatch.WaitBriefly:
		args = append(args, "--kill-on-bad-exit=0", "--wait=15")
	case sbatch.WaitForOthers:
		args = append(args, "--kill-on-bad-exit=0", "--wait=0")
	}
	return args
}
