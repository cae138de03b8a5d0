package burnin

import (
	"testing"

	"fabricbench/collector/result"
)

func TestChecksOfTheSoftwareAreNoTestOfTheGPUs(t *testing.T) {
	const workload = "dcgm-diag"
	c := newCluster(1, 1, 0)
	step := GPUStep{Host: c.hosts[0], HasEnd: true}
	step.Results = []result.GPUResult{{Test: "software", Status: result.GPUPassed, NoLoad: true}}
	if why := c.RecordGPUs(workload, step, Span{epoch, epoch}); why == "" || c.WorkloadSteps(workload) != nil {
		t.Errorf("level 1 counts: %q, %v", why, c.WorkloadSteps(workload))
	}
	step.Results = append(step.Results, result.GPUResult{Test: "memory", Status: result.GPUPassed})
	if why := c.RecordGPUs(workload, step, Span{epoch, epoch}); why != "" || len(c.Tested(workload)) != 1 {
		t.Errorf("level 2 does not count: %q", why)
	}
}
