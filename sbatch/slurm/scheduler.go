package slurm

import (
	"context"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/shellquote"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// Scheduler is Slurm as an sbatch.Queue.
type Scheduler struct {
	drainer
	Log logrus.FieldLogger
	// Where says how doctor reaches the nodes: the time to queue, or a running job whose nodes to use.
	Where Selection
}

// Settings turns off the request for GPUs where Slurm does not know them.
func (*Scheduler) Settings(ctx context.Context) []templates.Setting {
	if lacksGPUResource(ctx) {
		return []templates.Setting{{Key: "gpu_gres", Value: "false", Origin: "sinfo"}}
	}
	return nil
}

// Survey returns the idle nodes of a partition, a reservation or a list.
func (*Scheduler) Survey(ctx context.Context, s sbatch.Selection) (sbatch.Survey, error) {
	return findIdle(ctx, Selection{
		Hosts: s.Hosts, Partition: s.Job.Needs.Partition, Limit: s.Limit,
		Options: s.Job.SbatchOptions, SkipPlanned: s.SkipPlanned,
	}, s.GPUs)
}

// Prepare gives each job a log of its own.
func (s *Scheduler) Prepare(jobs []*templates.RenderedJob) error {
	notes, err := separateLogs(jobs)
	for _, note := range notes {
		s.Log.Info(note)
	}
	return err
}

// Pending returns Slurm's reason for a job's wait, and what it means.
func (*Scheduler) Pending(ctx context.Context, id string) (reason string, isPending bool) {
	status, err := query(ctx, jobID{Number: id})
	return status.WhyPending(), err == nil && status.State == "PENDING"
}

// Withdraw cancels a job that is still pending.
func (*Scheduler) Withdraw(ctx context.Context, id string) bool {
	if cancel(jobID{Number: id}, "--state=PENDING") != nil {
		return false
	}
	after, err := query(context.WithoutCancel(ctx), jobID{Number: id})
	return err == nil && after.State == "CANCELLED"
}

// AwaitEnd waits for up to five seconds.
func (*Scheduler) AwaitEnd(ctx context.Context, id string) {
	for start := time.Now(); time.Since(start) < 5*time.Second; time.Sleep(200 * time.Millisecond) {
		if status, err := query(ctx, jobID{Number: id}); err != nil || status.Ended() {
			return
		}
	}
}

// drainer is Slurm as an sbatch.Drainer.
type drainer struct{}

func (drainer) DrainReasons(ctx context.Context) (map[string]string, error) {
	states, err := nodeStates(ctx)
	if err != nil {
		return nil, fmt.Errorf("sinfo fails: %w", err)
	}
	reasons := map[string]string{}
	for _, node := range states {
		reasons[node.Name] = node.Reason
	}
	return reasons, nil
}

func (drainer) Drain(ctx context.Context, host, reason string) error {
	if _, _, err := run(ctx, "", "scontrol", "update", "nodename="+host, "state=drain", "reason="+reason); err != nil {
		return fmt.Errorf("cannot drain %s, which takes root or one of Slurm's administrators: %w", host, err)
	}
	return nil
}

func (drainer) ResumeCommand(hosts []string) string {
	list, _ := shellquote.Word(hostlist.Compress(hosts)) // a name holds no NUL
	return "scontrol update nodename=" + list + " state=resume"
}
