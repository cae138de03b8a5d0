package fleet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/result"
)

// This file makes up jobs as the collector would give them.

func day(n int) time.Time { return time.Date(2026, 1, 1+n, 0, 0, 0, 0, time.UTC) }

func expand(list string) []string {
	hosts, _ := hostlist.Expand(list)
	return hosts
}

// history is a fleet that takes a job a day, and goes through a snapshot after each.
type history struct {
	*testing.T
	whole, resumed *fleet.Fleet
	days           int
}

func newHistory(t *testing.T, stories ...string) *history {
	return &history{T: t, whole: fleet.New(stories...), resumed: fleet.New()}
}

func (h *history) add(jobs ...*result.Job) {
	for _, job := range jobs {
		h.days++
		job.ID, job.Started = fmt.Sprint(h.days), day(h.days)
		hosts := judge.HostsOf(job)
		for _, f := range []*fleet.Fleet{h.whole, h.resumed} {
			f.Add(fleet.JobOf(job, hosts, fleet.EvidenceOf(job, hosts)))
		}
		snapshot, err := h.resumed.Snapshot()
		testutil.Must(h, err)
		h.resumed, err = fleet.Resume(snapshot)
		testutil.Must(h, err)
	}
}

// want takes the nodes by state, as in "bad n1, healthy n[2-4]".
func (h *history) want(states string) {
	h.Helper()
	for _, f := range []*fleet.Fleet{h.whole, h.resumed} {
		var got, reasons []string
		for _, state := range fleet.WorstFirst {
			var hosts []string
			for _, node := range f.Nodes() {
				if node.State == state {
					hosts, reasons = append(hosts, node.Host), append(reasons, node.Host+": "+node.Reason)
				}
			}
			if hosts != nil {
				got = append(got, string(state)+" "+hostlist.Compress(hosts))
			}
		}
		if strings.Join(got, ", ") != states {
			h.Fatalf("after job %d: %s; want %s\n%s", h.days, got, states, strings.Join(reasons, "\n"))
		}
	}
}

func (h *history) node(host string) fleet.Node { return h.whole.Nodes().Index().Get("", host) }

// users returns a user's job that fails with a code, unless that is empty.
func users(list, code string, named ...string) *result.Job {
	job := &result.Job{NCCL: &result.NCCL{Hosts: list}, Verdict: result.Unjudged}
	if code != "" {
		job.Verdict = result.Failed
		job.Findings = []result.Finding{{Code: code, Severity: result.Error, Nodes: named}}
	}
	return job
}

// allReduce returns a run of nccl-tests on all GPUs.
func allReduce(list string, verdict result.Verdict) *result.Job {
	nodes := len(expand(list))
	return &result.Job{Workload: "nccl-tests", NodeList: list, Verdict: verdict, Runs: []result.Run{{
		Tool: "nccl-tests", Benchmark: "all_reduce", Nodes: nodes, Ranks: 8 * nodes, Complete: true, Wrong: new(int64),
		Judgement: &result.Judgement{Verdict: verdict},
		Table:     []result.Row{{InPlace: &result.Placement{Wrong: new(int64)}}},
	}}}
}

// crash returns a benchmark that has failed with a code.
func crash(list, code string, named ...string) *result.Job {
	job := allReduce(list, result.Failed)
	job.Runs[0].Complete, job.Findings = false, users(list, code, named...).Findings
	return job
}

// sweep returns one in which all nodes are healthy, but for those that are given.
func sweep(list string, others ...result.SweepNode) *result.Job {
	s := &result.Sweep{Finished: true}
	job := &result.Job{Workload: "nccl-tests", NodeList: list, GPUsPerNode: 8, Verdict: result.Unjudged, Sweep: s}
	for _, host := range expand(list) {
		node := result.SweepNode{Host: host, State: result.NodeHealthy}
		if at := slices.IndexFunc(others, func(other result.SweepNode) bool { return other.Host == host }); at >= 0 {
			node = others[at]
		}
		s.Nodes = append(s.Nodes, node)
		s.Steps = append(s.Steps, result.SweepStep{
			Test: result.TestAlone, Hosts: []string{host}, Outcome: result.StepGood, Baseline: result.Pass,
		})
	}
	return job
}

func retest(host, list string) *result.Job {
	return sweep(list, result.SweepNode{Host: host, State: result.NodeHealthy, Retested: true})
}

func badNIC(host string) result.SweepNode {
	return result.SweepNode{
		Host: host, State: result.NodeBad, Code: "nic-faulty", Failed: result.PartNIC, NICs: []string{"mlx5_0"},
	}
}

// probed gives each node of a job a GPU and a port, and the job the findings of those probes.
func probed(job *result.Job, change func(t *result.Topology)) *result.Job {
	for _, host := range expand(job.NodeList) {
		t := &result.Topology{
			Host: host, BootID: "b",
			GPUs: []result.GPU{{UUID: "GPU-" + host, PCIBusID: "0000:1a:00.0", Errors: result.Counters{}}},
			NICs: []result.NIC{{
				Name: "mlx5_0", Port: 1, Fabric: "infiniband", State: "ACTIVE", RateGbps: 400, GUID: "guid-" + host,
				Errors: result.Counters{},
			}},
		}
		if change != nil {
			change(t)
		}
		job.Nodes = append(job.Nodes, result.Node{Host: host, Before: t, After: t})
	}
	_, findings := inspect.Job(job.Nodes, inspect.ExpectedBy(job), false)
	job.Findings = append(job.Findings, findings...)
	if len(findings) > 0 && findings[0].Severity == result.Error {
		job.Verdict = result.Failed
	}
	return job
}

// on limits a change of probes to one host.
func on(host string, change func(t *result.Topology)) func(t *result.Topology) {
	return func(t *result.Topology) {
		if t.Host == host {
			change(t)
		}
	}
}

// eachGPU returns a job of one test of each GPU on n1. It takes a letter for each GPU: pass, fail or skip.
func eachGPU(workload, test, statuses string) *result.Job {
	run := result.Run{Tool: workload, Nodes: 1, Complete: true, Judgement: &result.Judgement{Verdict: result.Pass}}
	job := &result.Job{Workload: workload, NodeList: "n1", Verdict: result.Pass}
	for index, letter := range statuses {
		r := result.GPUResult{GPUID: result.GPUID{Host: "n1", Index: &index}, Test: test, Status: result.GPUPassed}
		switch letter {
		case 'f':
			r.Status, r.Code, job.Verdict = result.GPUFailed, result.CodeTestFailed, result.Failed
		case 's':
			r.Status = result.GPUSkipped
		}
		run.GPUs = append(run.GPUs, r)
	}
	job.Runs = []result.Run{run}
	return job
}
