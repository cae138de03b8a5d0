package fake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
)

// WhyUnreachable is the reason that is given for a host that cannot be reached.
const WhyUnreachable = "unreachable"

// Name returns a fixed id.
func (*Cluster) Name() (id, cluster string) { return "7", "fake" }

// Release counts the release.
func (c *Cluster) Release() error {
	c.Allocations--
	return nil
}

// State lists the hosts by their faults.
func (c *Cluster) State(context.Context) (state sbatch.State, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, host := range c.Hosts {
		switch c.Faults[host] {
		case Down:
		case Unreachable, Disconnects:
			skipped := result.SkippedNodes{Nodes: []string{host}, Reason: WhyUnreachable}
			state.Unavailable = append(state.Unavailable, skipped)
		default:
			state.Hosts = append(state.Hosts, host)
		}
	}
	return state, nil
}

// Ask answers with each host's probe, which by default shows no hardware.
func (c *Cluster) Ask(_ context.Context, hosts []string, _ string, _ time.Duration) (all []sbatch.Answer, err error) {
	for _, host := range hosts {
		topology := &result.Topology{Schema: 1, Host: host}
		if c.Probe != nil {
			topology = c.Probe(host)
		}
		text, err := json.Marshal(topology)
		if err != nil {
			return nil, err
		}
		facts := map[string]string{"probe.status": "0", "probe": string(text)}
		all = append(all, sbatch.Answer{Host: host, Facts: facts})
	}
	return all, nil
}

// RunStep prints an all_reduce table, whatever collective the step's script has.
func (c *Cluster) RunStep(ctx context.Context, step sbatch.Step, log io.Writer) error {
	faults, lost := c.start(step)
	if lost != nil {
		return lost
	}
	select {
	case <-ctx.Done():
	case <-time.After(c.StepTime):
	}
	if isGPUStep(step) {
		return c.runGPUStep(step, faults, log)
	}
	has := func(fault Fault) bool { return slices.Contains(faults, fault) }
	busBW, wrong := 400.0, 0
	if has(Slow) {
		busBW /= 2
	}
	if has(WrongData) {
		wrong = 4096
	}
	text := c.heading(step.Hosts) + row(1<<28, busBW, wrong)
	var failure error
	switch {
	case has(Hangs):
		defer step.BeforeStop()
		failure = context.DeadlineExceeded
	case has(Crashes), has(Disconnects), has(Down):
		text += "fabricbench: exit status=139\n"
		failure = errors.New("exit status 139")
	default:
		text += row(1<<29, busBW, wrong) + row(1<<30, busBW, wrong) +
			fmt.Sprintf("# Out of bounds values : %d\n# Avg bus bandwidth    : %g\n#\n", wrong, busBW) +
			"fabricbench: exit status=0\n"
	}
	_, err := io.WriteString(log, text)
	return errors.Join(err, failure)
}

// start records a step, and returns the faults of its hosts, or the error if it is lost.
func (c *Cluster) start(step sbatch.Step) (faults []Fault, lost *sbatch.LostError) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.OnStep != nil {
		c.OnStep(step)
	}
	c.Steps = append(c.Steps, step)
	for _, host := range step.Hosts {
		fault := c.Faults[host]
		if fault == Flaky {
			delete(c.Faults, host)
		}
		if fault == Unreachable || fault == Flaky {
			return nil, &sbatch.LostError{Hosts: []string{host}, Reason: WhyUnreachable}
		}
		faults = append(faults, fault)
	}
	return faults, nil
}

// heading returns a step's log down to the head of its table.
func (c *Cluster) heading(hosts []string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "fabricbench: job id=7\nfabricbench: nodes list=%s\n", hostlist.Compress(hosts))
	text.WriteString("fabricbench: step program=all_reduce_perf\n" +
		"# nThread 1 nGpus 1 minBytes 268435456 maxBytes 1073741824 step: 2(factor) " +
		"warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0\n# Using devices\n")
	for rank := range len(hosts) * c.GPUsPerNode {
		fmt.Fprintf(&text, "#  Rank %d Group  0 Pid 1 on %s device  %d [0000:10:00] Fake GPU\n",
			rank, hosts[rank/c.GPUsPerNode], rank%c.GPUsPerNode)
	}
	text.WriteString("#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong\n" +
		"#  (B)  (elements)  (us)  (GB/s)  (GB/s)  (us)  (GB/s)  (GB/s)\n")
	return text.String()
}

func row(bytes int, busBW float64, wrong int) string {
	half := fmt.Sprintf("%.1f  %.2f  %.2f  %d", float64(bytes)/busBW/1e3, busBW, busBW, wrong)
	return fmt.Sprintf("  %d  %d  float  sum  -1  %s  %[3]s\n", bytes, bytes/4, half)
}
