package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/marker"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
)

// The driver drains, since it outlives the terminal. Where it cannot, as from a compute node whose scontrol the site
// has restricted, the command that waits for it tries from its own host.

// reasonTag starts the reason that is shown for every node that fabricbench has drained, in a health check too.
const reasonTag = "fabricbench: "

// ErrNotDrained means that draining was refused, and nothing was changed.
var ErrNotDrained = errors.New("no node was drained")

// drainRecord is the result of draining. It is kept in the sweep's folder, so that no node is drained twice.
type drainRecord struct {
	Drained    []string
	Refusal    string   // why --drain-limit allowed no drain
	Failure    string   // the scheduler's error; only this is tried again
	Corrupting []string // the nodes that are left in service and return wrong data
	Summary    string   // the sweep's summary without the warning
}

const drainFile = "drain.json"

// warning names the nodes that return wrong data and are still in service. It ends both the error and the sweep's
// summary, so that it is in the last line of either stream.
func (r *drainRecord) warning() string {
	if r.Corrupting == nil {
		return ""
	}
	return "; not drained, and still in service with wrong data: " + hostlist.Compress(r.Corrupting)
}

func (r *drainRecord) err() error {
	switch {
	case r.Refusal != "":
		return fmt.Errorf("%w: %s%s", ErrNotDrained, r.Refusal, r.warning())
	case r.Failure != "":
		return errors.New(r.Failure + r.warning())
	}
	return nil
}

// drainOnce drains the bad nodes of the sweep in a folder, unless that has been done or refused. It returns all that
// this sweep has drained.
func drainOnce(
	ctx context.Context, scheduler sbatch.Scheduler, folder, jobID string, limitPercent float64,
) (drained []string, err error) {
	drainer, canDrain := scheduler.(sbatch.Drainer)
	if !canDrain {
		return nil, fmt.Errorf("%w, since nothing schedules these hosts", ErrNotDrained)
	}
	var record drainRecord
	if readJSON(filepath.Join(folder, drainFile), &record) == nil && record.Failure == "" {
		return record.Drained, record.err()
	}
	var file result.SweepFile
	if err := readJSON(filepath.Join(folder, resultFile), &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !file.Finished {
		return nil, fmt.Errorf("%w, since the sweep did not finish", ErrNotDrained)
	}
	record.Summary = cmp.Or(record.Summary, file.Summary)
	record.drain(context.WithoutCancel(ctx), drainer, &file.Sweep, jobID, limitPercent)
	if summary := record.Summary + record.warning(); summary != file.Summary {
		file.Summary = summary
		err = replaceJSON(filepath.Join(folder, resultFile), file)
	}
	return record.Drained, errors.Join(err, replaceJSON(filepath.Join(folder, drainFile), record), record.err())
}

// drain drains the bad nodes, unless fabricbench would then have drained more than limitPercent of the cluster.
// One node is always allowed. A node that is drained or down already keeps its reason.
func (r *drainRecord) drain(
	ctx context.Context, drainer sbatch.Drainer, s *result.Sweep, jobID string, limitPercent float64,
) {
	due := slices.DeleteFunc(slices.Clone(s.Nodes), func(node result.SweepNode) bool {
		return node.State != result.NodeBad || slices.Contains(r.Drained, node.Host)
	})
	defer func() { r.Corrupting = corrupting(s, due) }()
	r.Failure = ""
	if len(due) == 0 {
		return
	}
	reasons, err := drainer.DrainReasons(ctx)
	if err != nil {
		r.Failure = "cannot drain, since " + err.Error()
		return
	}
	drainedByUs := 0
	for _, reason := range reasons {
		if strings.HasPrefix(reason, reasonTag) {
			drainedByUs++
		}
	}
	ownTag := fmt.Sprintf("%ssweep %s: ", reasonTag, jobID)
	for _, node := range due {
		if strings.HasPrefix(reasons[node.Host], ownTag) { // by an attempt that got no answer
			r.Drained = append(r.Drained, node.Host)
		}
	}
	due = slices.DeleteFunc(due, func(node result.SweepNode) bool { return reasons[node.Host] != "" })
	most := max(1, int(limitPercent*float64(len(reasons))/100))
	if len(due) > 0 && len(due)+drainedByUs > most {
		r.Refusal = fmt.Sprintf(
			"%d are bad and fabricbench has drained %d before, but --drain-limit %g%% of %d nodes allows %d",
			len(due), drainedByUs, limitPercent, len(reasons), most)
		return
	}
	for ; len(due) > 0; due = due[1:] {
		host := due[0].Host
		if err := drainer.Drain(ctx, host, textutil.Printable(ownTag+due[0].Reason)); err != nil {
			r.Failure = err.Error()
			return
		}
		r.Drained = append(r.Drained, host)
	}
}

// corrupting returns those of some nodes that have returned wrong data.
func corrupting(s *result.Sweep, among []result.SweepNode) (hosts []string) {
	for _, node := range among {
		if slices.ContainsFunc(s.Steps, func(step result.SweepStep) bool {
			return step.Outcome == result.StepWrongData && slices.Contains(step.Hosts, node.Host)
		}) {
			hosts = append(hosts, node.Host)
		}
	}
	return hosts
}

// drainIfAsked drains the bad nodes for --drain, and logs the result. A failure does not change the job's status.
func (d *driver) drainIfAsked(ctx context.Context) {
	if d.DrainLimit == 0 {
		return
	}
	id, _ := d.allocation.Name()
	drained, err := drainOnce(ctx, d.scheduler, d.folder, id, d.DrainLimit)
	if drained != nil {
		d.mark(marker.Drain, "nodes", hostlist.Compress(drained))
	}
	if err != nil {
		d.mark(marker.Drain, "problem", err.Error())
	}
}
