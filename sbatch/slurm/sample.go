package slurm

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
)

// stepWait is how long the controller may take to create a step. One that overlaps needs no free resources.
const stepWait = 3 * time.Second

// SampleOptions says how to sample a running job.
type SampleOptions struct {
	Job      string
	Interval time.Duration // between the two samples
	RAS      bool          // also ask NCCL's RAS service, which can crash some versions
}

// Sample reads the hardware and the processes of a running job's nodes twice, beside the job's own steps. A node that
// gave only the first sample is among both the sampled and the missed.
func Sample(ctx context.Context, options SampleOptions, log logrus.FieldLogger) (result.Samples, error) {
	next := time.Now().Add(options.Interval)
	first, missed, err := sampleNodes(ctx, options.Job, nil)
	samples := result.Samples{Missed: missed}
	if err != nil || first == nil {
		return samples, err
	}
	var hosts []string
	for _, s := range first {
		hosts = append(hosts, s.host)
		node := result.Node{Host: s.host, Before: s.topology}
		samples.Nodes = append(samples.Nodes, result.SampledNode{Node: node, ProcessesBefore: s.processes})
	}
	if options.RAS {
		samples.RASBefore = askRAS(ctx, options.Job, first)
	}

	log.Infof("sampled %s; again in %s", hostlist.Compress(hosts), max(0, time.Until(next)).Round(time.Second))
	select {
	case <-time.After(time.Until(next)):
	case <-ctx.Done():
		return samples, sbatch.ErrInterrupted
	}
	second, missed, err := sampleNodes(ctx, options.Job, hosts)
	if errors.Is(err, sbatch.ErrInterrupted) {
		return samples, err
	} else if err != nil { // the job may have ended, and one sample still shows most faults
		missed = []result.SkippedNodes{{Nodes: hosts, Reason: err.Error()}}
	}
	for _, group := range missed {
		group.Reason = "no second sample: " + group.Reason
		samples.Missed = append(samples.Missed, group)
	}
	for _, s := range second {
		node := &samples.Nodes[slices.Index(hosts, s.host)]
		node.After, node.ProcessesAfter = s.topology, s.processes
	}
	if options.RAS {
		samples.RASAfter = askRAS(ctx, options.Job, second)
	}
	return samples, nil
}

// nodeSample is one look at one node. One of its parts may be nil: a GPU that hangs does not hide the processes.
type nodeSample struct {
	host      string
	topology  *result.Topology
	processes *result.JobProcesses
}

// sampleNodes takes one sample of some nodes of a job, or of all if hosts is nil.
func sampleNodes(ctx context.Context, job string, hosts []string) ([]nodeSample, []result.SkippedNodes, error) {
	where := Selection{Job: job, Hosts: hosts, Wait: stepWait}
	answers, err := Ask(ctx, where, sampleScript(), nodes.ProbeTime+2*time.Second)
	if err != nil {
		return nil, nil, err
	}
	var samples []nodeSample
	for i, answer := range answers {
		if answer.Problem != "" {
			continue
		}
		s := nodeSample{host: answer.Host, processes: readProcesses(answer.Facts)}
		s.topology, answers[i].Problem = nodes.ReadProbe(answer.Facts)
		if s.topology != nil || s.processes != nil {
			samples = append(samples, s)
		}
	}
	return samples, nodes.Silent(answers), nil
}

// askRAS asks on one node, since any rank answers for the whole job. It prefers one whose ranks can all run.
func askRAS(ctx context.Context, job string, samples []nodeSample) *result.RASAnswer {
	isStuck := func(p result.JobProcess) bool { return p.State != "R" && p.State != "S" }
	host := ""
	for _, s := range samples {
		if s.processes == nil || s.processes.Processes == nil {
			continue
		}
		if host = s.host; !slices.ContainsFunc(s.processes.Processes, isStuck) {
			break
		}
	}
	if host == "" {
		return &result.RASAnswer{Problem: "no node has a rank to ask"}
	}
	return queryRAS(ctx, Selection{Job: job, Hosts: []string{host}, Wait: stepWait})
}
