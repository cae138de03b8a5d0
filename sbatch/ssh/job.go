package ssh

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/agent"
	"fabricbench/sbatch/internal/stepjob"
	"fabricbench/templates"
)

// graceTime is how long a script may outlast its time limit, which it watches itself.
const graceTime = 3 * time.Minute

// Submit connects to the hosts, and writes the job's script for those that are free. Follow starts it.
func (s *Scheduler) Submit(ctx context.Context, rendered *templates.RenderedJob, dir string) (sbatch.Job, error) {
	a, err := newAllocation(rendered.Needs, nil)
	if err == nil {
		err = a.open(ctx, agent.Check{Probe: rendered.Needs.Probe.Path != ""})
	}
	if err != nil {
		return nil, err
	}
	j, err := a.newJob(rendered, dir)
	if err != nil {
		return nil, errors.Join(err, a.Release())
	}
	for _, skipped := range a.KnownState().Unavailable {
		s.Log.Warnf("left out: %s", skipped)
	}
	return j, nil
}

// newJob chooses the hosts, renders the job for them, and creates its files.
func (a *allocation) newJob(rendered *templates.RenderedJob, dir string) (*stepjob.Job, error) {
	j := &stepjob.Job{Allocation: a, Probes: a.needs.Probe.Path != ""}
	state := a.KnownState()
	hosts := state.Hosts[:min(len(state.Hosts), a.needs.Nodes)]
	if len(hosts) < a.needs.Nodes {
		j.Untested = state.Unavailable
	}
	var destinations []string
	for _, name := range hosts {
		destinations = append(destinations, a.destinations[name])
	}
	if len(hosts) < min(2, a.needs.Nodes) { // one host would test no network
		return nil, tooFewHosts(rendered.Workload, j.Untested)
	}
	standalone, step, err := rendered.OnHosts(destinations)
	if err != nil {
		return nil, errors.Join(tooFewHosts(rendered.Workload, j.Untested), err)
	}
	j.Step = sbatch.Step{Script: step, Hosts: hosts, Limit: math.MaxInt64}
	if a.needs.Seconds > 0 {
		j.Step.Limit = time.Duration(a.needs.Seconds)*time.Second + graceTime
	}
	return j, j.CreateFiles(dir, rendered.Target, standalone, ".sh", 0o777)
}

func tooFewHosts(workload string, untested []result.SkippedNodes) error {
	var reasons strings.Builder
	for _, skipped := range untested {
		fmt.Fprintf(&reasons, "\n  %s", skipped)
	}
	return fmt.Errorf("too few hosts are free for %s, so %w:%s", workload, sbatch.ErrNeverRan, reasons.String())
}
