// Package fake is a scheduler for tests. It runs nothing: its steps print what nccl-tests would, with the faults
// that a test has planted.
package fake

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// Fault is what is wrong with a host.
type Fault int

// The faults. All but Busy show in every step that the host takes part in.
const (
	Slow        Fault = iota + 1 // half the bandwidth
	Crashes                      // the table stops, and the step fails
	Hangs                        // the table stops, and the step is stopped as if its time were up
	WrongData                    // the table counts wrong values
	Busy                         // the survey leaves it out
	Unreachable                  // its steps are lost, and the allocation lists it as unavailable
	Flaky                        // its next step is lost, and then it is well again
	Disconnects                  // as Crashes, and the allocation then lists it as unavailable
	Down                         // as Crashes, and the allocation no longer has it

	// These show only in gpu-burn.
	SlowGPU   // its last GPU has 80% of the speed
	FaultyGPU // its last GPU returns wrong results
	BurnHangs // it prints nothing, and the step is stopped
)

// Cluster is an sbatch.Scheduler, an sbatch.Drainer, and its own sbatch.Allocation.
type Cluster struct {
	Hosts           []string
	Leaves, Domains map[string]string
	GPUsPerNode     int
	Faults          map[string]Fault
	WithGPUBurn     []string      // the hosts that have it
	StepTime        time.Duration // that each step takes
	// Probe, if set, gives a host's hardware at the time of the call.
	Probe func(host string) *result.Topology
	// OnStep, if set, is called before each step with the cluster locked. It may change Faults.
	OnStep func(step sbatch.Step)

	// These record what was done.
	Steps       []sbatch.Step
	Drained     map[string]string // the reason, by host
	Allocations int               // that have not been released

	mutex sync.Mutex
}

// Settings returns none.
func (*Cluster) Settings(context.Context) []templates.Setting { return nil }

// Submit refuses every job.
func (*Cluster) Submit(context.Context, *templates.RenderedJob, string) (sbatch.Job, error) {
	return nil, errors.ErrUnsupported
}

// Preflight has no checks.
func (*Cluster) Preflight(context.Context, []*templates.RenderedJob, string) sbatch.Preflight {
	return sbatch.Preflight{}
}

// Survey returns the selected hosts that are neither busy nor drained.
func (c *Cluster) Survey(_ context.Context, s sbatch.Selection) (sbatch.Survey, error) {
	survey := sbatch.Survey{Leaves: c.Leaves, Domains: c.Domains}
	for _, host := range c.Hosts {
		switch {
		case s.Hosts != nil && !slices.Contains(s.Hosts, host):
		case c.Faults[host] == Busy:
			survey.Others = append(survey.Others, result.SkippedNodes{Nodes: []string{host}, Reason: "busy"})
			survey.Busy = true
		case c.Drained[host] != "":
			survey.Others = append(survey.Others, result.SkippedNodes{Nodes: []string{host}, Reason: "drained"})
		case s.Limit == 0 || len(survey.Hosts) < s.Limit:
			survey.Hosts = append(survey.Hosts, host)
		}
	}
	return survey, nil
}

// Allocate returns the cluster itself.
func (c *Cluster) Allocate(context.Context, sbatch.AllocationRequest) (sbatch.Allocation, error) {
	c.Allocations++
	return c, nil
}

// DrainReasons returns Drained, with an entry for every host.
func (c *Cluster) DrainReasons(context.Context) (map[string]string, error) {
	reasons := map[string]string{}
	for _, host := range c.Hosts {
		reasons[host] = c.Drained[host]
	}
	return reasons, nil
}

// Drain adds a host to Drained.
func (c *Cluster) Drain(_ context.Context, host, reason string) error {
	if c.Drained == nil {
		c.Drained = map[string]string{}
	}
	c.Drained[host] = reason
	return nil
}

// ResumeCommand returns a command that does not exist.
func (*Cluster) ResumeCommand(hosts []string) string { return "resume " + strings.Join(hosts, " ") }
