package sweep

import (
	"context"
	"errors"
	"fmt"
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
		return nil, fmt.Errorf("%w: %d are bad and fabricbench has drained %d before, but --drain-limit %g%% of %d nodes allows %d",
			ErrNotDrained, len(due), len(ours), share, len(reasons), most)
	}
	for _, node := range due {
		if err := slurm.Drain(ctx, node.Host, result.Printable(fmt.Sprintf("%ssweep %s: %s", reasonTag, job.ID, node.Reason))); err != nil {
			return drained, fmt.Errorf("cannot drain %s, which takes one of Slurm's operators: %w", node.Host, err)
		}
		drained = append(drained, node.Host)
	}
	return drained, nil
}
