package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/result"
	"fabricbench/sbatch/internal/slurm"
)

// reasonTag starts the reason of every drain of ours, the health check's too.
const reasonTag = "fabricbench: "

// ErrNotDrained means that draining was refused, and nothing was changed.
var ErrNotDrained = errors.New("no node was drained")

// Drain drains a sweep's bad nodes, unless that would put more than a share of the cluster's nodes, in percent, out of
// service on our word. One node is always allowed. A node that is out already keeps its reason.
func Drain(ctx context.Context, job *result.Job, share float64) (drained []string, err error) {
	if !job.Sweep.Finished {
		return nil, fmt.Errorf("%w, since the sweep did not finish", ErrNotDrained)
	}
	standings, err := slurm.Standings(ctx)
	if err != nil {
		return nil, err
	}
	reasons, ours := map[string]string{}, map[string]bool{}
	for _, node := range standings {
		if reasons[node.Name] = node.Reason; strings.HasPrefix(node.Reason, reasonTag) {
			ours[node.Name] = true
		}
	}
	var due []result.SweepNode
	for _, node := range job.Sweep.Nodes {
		if node.State == result.NodeBad && reasons[node.Host] == "" {
			due = append(due, node)
		}
	}
	if most := max(1, int(share*float64(len(reasons))/100)); len(due) > 0 && len(due)+len(ours) > most {
		return nil, fmt.Errorf("%w: %d are bad and fabricbench has drained %d before, but --drain-limit %g%% of %d nodes allows %d%s",
			ErrNotDrained, len(due), len(ours), share, len(reasons), most, stillCorrupting(job.Sweep, due))
	}
	for i, node := range due {
		if err := slurm.Drain(ctx, node.Host, result.Printable(fmt.Sprintf("%ssweep %s: %s", reasonTag, job.ID, node.Reason))); err != nil {
			return drained, fmt.Errorf("cannot drain %s, which takes one of Slurm's operators: %w%s", node.Host, err, stillCorrupting(job.Sweep, due[i:]))
		}
		drained = append(drained, node.Host)
	}
	return drained, nil
}

// stillCorrupting names those of the nodes left in service that return wrong data. It adds that to the sweep's summary
// too, so that the last line says it on either stream.
func stillCorrupting(s *result.Sweep, left []result.SweepNode) string {
	var hosts []string
	for _, node := range left {
		if slices.ContainsFunc(s.Steps, func(step result.SweepStep) bool {
			return step.Outcome == result.StepWrongData && slices.Contains(step.Hosts, node.Host)
		}) {
			hosts = append(hosts, node.Host)
		}
	}
	if hosts == nil {
		return ""
	}
	text := "; not drained, and still in service with wrong data: " + result.CompressHosts(hosts)
	s.Summary += text
	return text
}
