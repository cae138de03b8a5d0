package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/agent"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/templates"
)

// allocation is an MPIJob's workers as an sbatch.Allocation. Steps start in them through `kubectl exec`, just as they
// start on plain hosts through ssh.
type allocation struct {
	*agent.Allocation
	job       *mpiJob
	workers   []pod           // those that have started, in the order of their nodes' names
	unstarted []sbatch.Answer // the nodes that were asked for and have none, with the reason
}

// Allocate creates an MPIJob with a worker on each node, and a launcher that only waits.
func (s *Scheduler) Allocate(ctx context.Context, r sbatch.AllocationRequest) (sbatch.Allocation, error) {
	options := templates.MPIJobOptions{
		Nodes:       r.Hosts,
		Workers:     cmp.Or(len(r.Hosts), r.Job.Needs.Nodes),
		Seconds:     int((s.Wait + r.StartTimeout + r.TimeLimit).Seconds()),
		WorkersOnly: true,
	}
	if r.Hosts == nil {
		options.Nodes, _ = s.candidates(ctx, r.Job) // else the workers will say why they cannot start
	}
	job, err := s.create(ctx, r.Job, options)
	if err != nil {
		return nil, err
	}
	workers, obstacles, err := job.awaitWorkers(ctx, options.Workers, r.StartTimeout, false)
	if err == nil && r.Hosts == nil && obstacles != nil {
		err = errors.New(strings.Join(describe(obstacles), "; "))
	}
	if err != nil {
		return nil, errors.Join(err, job.remove())
	}
	a := newAllocation(job, workers, r.Job.Needs)
	a.unstarted = unstartedNodes(r.Hosts, workers, obstacles)
	if a.Check(ctx, agent.Check{Programs: true}); ctx.Err() != nil {
		return nil, errors.Join(sbatch.ErrInterrupted, a.Release())
	}
	return a, nil
}

// awaitWorkers returns the workers that run, and what keeps the others from it.
func (m *mpiJob) awaitWorkers(
	ctx context.Context, count int, limit time.Duration, needsAll bool,
) ([]pod, []obstacle, error) {
	return m.await(ctx, startup{role: "worker", count: count, isUp: (*pod).isRunning, limit: limit, needsAll: needsAll})
}

// enterPod starts a script. It puts its argument on the PATH, and keeps standard error open under another number:
// containerd closes standard input as soon as either output is closed.
const enterPod = `PATH=${1:+$1:}$PATH; exec 9>&2; `

func newAllocation(job *mpiJob, workers []pod, needs templates.Needs) *allocation {
	slices.SortFunc(workers, func(a, b pod) int { return textutil.CompareNaturally(a.Spec.NodeName, b.Spec.NodeName) })
	var hosts []agent.Host
	for _, worker := range workers {
		command := job.words("exec", "--stdin", "--container=worker", worker.Metadata.Name, "--",
			"/bin/bash", "-c", enterPod+agent.Bootstrap, "bash", needs.ImagePath)
		hosts = append(hosts, agent.Host{Name: worker.Spec.NodeName, Command: command})
	}
	return &allocation{Allocation: agent.New(job.id, needs, hosts, true), job: job, workers: workers}
}

// unstartedNodes says for each node without a running worker why it has none. A worker that was never scheduled belongs
// to no node, so its reason holds for all that are left.
func unstartedNodes(asked []string, workers []pod, obstacles []obstacle) (answers []sbatch.Answer) {
	reasons := map[string]string{}
	for _, o := range obstacles {
		reasons[o.node] = cmp.Or(reasons[o.node], o.reason)
	}
	for _, host := range asked {
		if !slices.ContainsFunc(workers, func(p pod) bool { return p.Spec.NodeName == host }) {
			problem := cmp.Or(reasons[host], reasons[""], "its pod did not start")
			answers = append(answers, sbatch.Answer{Host: host, Problem: problem})
		}
	}
	return answers
}

func (a *allocation) Name() (id, cluster string) { return a.job.id, a.job.cluster }

// State takes a node for unavailable once its worker is gone, as after an eviction. That is no fault of the node's.
func (a *allocation) State(ctx context.Context) (sbatch.State, error) {
	lost, _ := a.lostWorkers(ctx) // a lost connection shows in the steps
	state, err := a.Allocation.State(ctx)
	state.Hosts = slices.DeleteFunc(state.Hosts, func(host string) bool {
		return slices.ContainsFunc(lost, func(answer sbatch.Answer) bool { return answer.Host == host })
	})
	state.Unavailable = append(nodes.Silent(slices.Concat(a.unstarted, lost)), state.Unavailable...)
	return state, err
}

// lostWorkers returns the nodes whose workers have stopped running, with the reason.
func (a *allocation) lostWorkers(ctx context.Context) (lost []sbatch.Answer, err error) {
	pods, err := a.job.pods(ctx, "worker")
	if err != nil {
		return nil, err
	}
	now := map[string]*pod{}
	for i := range pods {
		now[pods[i].Metadata.UID] = &pods[i]
	}
	for _, worker := range a.workers {
		answer := sbatch.Answer{Host: worker.Spec.NodeName}
		if p := now[worker.Metadata.UID]; p == nil {
			answer.Problem = podDeleted
		} else if !p.isRunning() {
			answer.Problem = cmp.Or(whyEnded(p), "not ready")
		}
		if answer.Problem != "" {
			lost = append(lost, answer)
		}
	}
	return lost, nil
}

// Ask also answers for the nodes whose workers have not started.
func (a *allocation) Ask(
	ctx context.Context, hosts []string, script string, limit time.Duration,
) ([]sbatch.Answer, error) {
	answers, err := a.Allocation.Ask(ctx, hosts, script, limit)
	for _, answer := range a.unstarted {
		if hosts == nil || slices.Contains(hosts, answer.Host) {
			answers = append(answers, answer)
		}
	}
	nodes.Sort(answers)
	return answers, err
}

// Release deletes the MPIJob.
func (a *allocation) Release() error { return errors.Join(a.Allocation.Release(), a.job.remove()) }
