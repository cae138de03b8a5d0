// Package sbatch says what run, doctor and sweep need of whatever starts their work on the nodes. Each scheduler is a
// package below it, and cli/scheduler.go chooses one by the job's target.
package sbatch

import (
	"context"
	"io"
	"time"

	"fabricbench/collector/result"
	"fabricbench/templates"
)

// Scheduler starts work on a cluster's nodes. One that can do more is also a Queue or a Drainer.
type Scheduler interface {
	// Settings returns what this cluster forces on every job, because it would refuse anything else.
	Settings(ctx context.Context) []templates.Setting
	// Submit starts a job. Its log and its script will be in dir on this host, which it creates if need be.
	Submit(ctx context.Context, job *templates.RenderedJob, dir string) (Job, error)
	// Survey says which of the selected nodes are free now. It changes nothing.
	Survey(ctx context.Context, s Selection) (Survey, error)
	// Allocate gets nodes for the steps of this process. A node that it cannot get is no error: the allocation lists
	// it as unavailable. After an error nothing is left to release.
	Allocate(ctx context.Context, r AllocationRequest) (Allocation, error)
	// Preflight runs those of doctor's checks that only this scheduler has. It starts nothing on the nodes.
	Preflight(ctx context.Context, jobs []*templates.RenderedJob, dir string) Preflight
}

// Job is a job that has been submitted.
type Job interface {
	// Submission names the job and its files. Their paths may change until Follow returns.
	Submission() Submission
	// Follow prints the job's rows to out as they arrive, and returns when the job is over. When ctx ends it cancels
	// the job, waits for its last lines and returns ErrInterrupted. hasLog says whether the log holds anything of
	// this job, whatever the error.
	Follow(ctx context.Context, out io.Writer) (hasLog bool, err error)
}

// Submission is a job's id and its files. Its JSON form is what --detach prints.
type Submission struct {
	ID     string `json:"id"`
	Log    string `json:"path"`
	Script string `json:"script"` // the copy that is kept beside the log
}

// Queue is a Scheduler whose jobs go on without the command that submitted them, and share its file system. So it
// allows --detach, and a sweep's driver runs in a job of its own. Elsewhere the driver runs in the user's command.
type Queue interface {
	Scheduler
	// Prepare changes the jobs of one run so that they do not overwrite each other's logs.
	Prepare(jobs []*templates.RenderedJob) error
	// Pending reports whether a job is known to wait, and why.
	Pending(ctx context.Context, id string) (reason string, isPending bool)
	// Withdraw cancels a job unless it has started, and reports whether it did.
	Withdraw(ctx context.Context, id string) bool
	// AwaitEnd waits a few seconds for a job to end, so that its nodes are idle for the user's next command.
	AwaitEnd(ctx context.Context, id string)
}

// Drainer is a Scheduler that can keep new jobs off a node.
type Drainer interface {
	// DrainReasons has an entry for every node of the cluster: why it is out of service, or "" if it is not.
	DrainReasons(ctx context.Context) (map[string]string, error)
	// Drain lets a node finish its jobs and start no more. Its error names the node.
	Drain(ctx context.Context, host, reason string) error
	// ResumeCommand returns the command line that undoes Drain.
	ResumeCommand(hosts []string) string
}

// Yielder is a Scheduler whose jobs can give way to users' jobs.
type Yielder interface {
	// YieldSettings returns what makes a job do so.
	YieldSettings(ctx context.Context, job *templates.RenderedJob) []templates.Setting
}

// Named is a Scheduler whose cluster has a name, under which its jobs are stored.
type Named interface {
	// ClusterName returns "" if it is not known.
	ClusterName(ctx context.Context) string
}

// Selection says which nodes to survey.
type Selection struct {
	Job   *templates.RenderedJob // what is to run there: its partition and its options narrow the choice
	Hosts []string               // nil for all that the job could get
	Limit int                    // the most free nodes to return; 0 is all
	GPUs  int                    // the fewest that a node must have

	// SkipPlanned says that a node which is held for a job that waits is not free.
	SkipPlanned bool
	// DryRun says that the survey is only for a plan. A scheduler other than Slurm then takes Hosts for free, and
	// contacts nothing.
	DryRun bool
}

// Survey is the state of the selected nodes.
type Survey struct {
	Hosts  []string              // the free ones, which one job could have at once
	Others []result.SkippedNodes // the rest, with the reason
	Busy   bool                  // some of the others only run jobs, and may become free

	Leaves  map[string]string // each host's leaf switch, where it is known
	Domains map[string]string // each host's NVLink domain or rack, where it is known

	Partition string // the one that has the free hosts
	// InsteadOfList are the options that get one job the free hosts, where a list of them would be refused.
	InsteadOfList []string
	Job           string // the user's running job that holds them, if any
}

// AllocationRequest says which nodes to get, and for what.
type AllocationRequest struct {
	Job       *templates.RenderedJob // the steps need its image, devices and mounts
	Hosts     []string               // nil lets the scheduler choose as many as the job needs
	Partition string
	Dir       string // the steps' working folder, if the nodes share it

	// StartTimeout is how long a node may take to be ready, as to pull an image. A slower one is unavailable.
	StartTimeout time.Duration
	// TimeLimit is the longest that the nodes are needed. If this process is lost, they are free after it.
	TimeLimit time.Duration
}
