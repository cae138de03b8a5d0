package fleet

import (
	"cmp"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hardware"
	"fabricbench/collector/internal/catalogue"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
)

// isTest reports whether a job is a sweep or a benchmark. A plug-in that gives no figures may be anybody's program.
func isTest(job *result.Job) bool {
	return job.Sweep != nil || len(job.Runs) > 0 || registry.IsBuiltIn(job.Workload)
}

// addBenchmark adds a benchmark's runs, and the faults that its log proves.
func (d *draft) addBenchmark() {
	job := d.job
	for i := range job.Runs {
		if run := &job.Runs[i]; judge.IsJudged(job, run) {
			d.Runs = append(d.Runs, Run{Test: d.testOf(run), Hosts: d.hostsOf(run), EachGPU: run.GPUs != nil})
		}
	}
	d.addGPUTests()
	if job.Verdict.Sound() {
		return
	}
	test := d.failedTest()
	for _, finding := range job.Findings {
		for _, host := range d.provenBy(finding, test) {
			node := d.node(host)
			node.Tested = true
			if !slices.ContainsFunc(node.Faults, func(fault Fault) bool { return fault.Code == finding.Code }) {
				node.Faults = append(node.Faults,
					Fault{State: Bad, Code: finding.Code, Evidence: finding.Evidence, Test: test})
			}
		}
	}
	// A proven fault explains the failure, so the other nodes are in no doubt.
	if !slices.ContainsFunc(d.Nodes, func(node NodeEvidence) bool { return node.Faults != nil }) {
		if d.Failure = failureOf(job, true); d.Failure != nil {
			d.Failure.Test = test
		}
	}
}

// provenBy returns the nodes of which a finding in a benchmark's log proves a fault. What several nodes of one run
// report may be the fault of one of them, or of a switch.
func (d *draft) provenBy(finding result.Finding, test Test) []string {
	entry, _ := catalogue.Lookup(finding.Code)
	if finding.Severity != result.Error {
		return nil
	}
	if finding.Code == result.CodeWrongData && len(d.hosts) == 1 && test.Exercises == result.PartGPU {
		return d.hosts
	}
	if entry.Hardware != catalogue.Proven || len(finding.Nodes) != 1 || !d.isNode(finding.Nodes[0]) {
		return nil
	}
	return finding.Nodes
}

// failedTest returns the test in which a benchmark went wrong. It may have failed before it printed anything.
func (d *draft) failedTest() Test {
	runs := d.job.Runs
	hasFailed := func(run result.Run) bool {
		return !run.Complete || run.Wrong != nil && *run.Wrong > 0
	}
	switch at := slices.IndexFunc(runs, hasFailed); {
	case at >= 0:
		return d.testOf(&runs[at])
	case len(runs) > 0:
		test := d.testOf(&runs[len(runs)-1])
		test.Benchmark = "" // it may have been the next
		return test
	}
	return d.testOf(&result.Run{Tool: d.job.Workload, Nodes: len(d.hosts)})
}

// testOf returns what a run tests of each of its nodes.
func (d *draft) testOf(run *result.Run) Test {
	c, spec := judge.CompleteConditions(d.job, run), registry.Of(run)
	test := Test{
		Workload: cmp.Or(d.job.Workload, run.Tool), Benchmark: run.Benchmark, Port: c.Device,
		Unchecked: run.Complete && spec.SkippedDataCheck != nil && spec.SkippedDataCheck(run),
	}
	nodes := cmp.Or(c.Nodes, len(d.hosts), 1)
	if spec.Subject == benchmark.GPULinks {
		test.GPUs = c.Ranks / nodes
	}
	switch {
	case spec.Subject == benchmark.EachGPU:
		test.Exercises, test.Benchmark = result.PartGPU, ""
	case nodes == 1:
		test.Exercises = result.PartGPU
	case c.Fabric == hardware.NVLink:
		test.Exercises = result.PartNVLink
	case !c.FellBack():
		test.Exercises = result.PartNIC
	}
	return test
}

// hostsOf returns the nodes of a run, or nil if they are all the job's or its ranks name none of them.
func (d *draft) hostsOf(run *result.Run) (hosts []string) {
	seen := map[string]bool{}
	for _, device := range run.Devices {
		if !seen[device.Host] && d.isNode(device.Host) {
			hosts = append(hosts, device.Host)
		}
		seen[device.Host] = true
	}
	if len(hosts) >= len(d.hosts) {
		return nil
	}
	return hosts
}
