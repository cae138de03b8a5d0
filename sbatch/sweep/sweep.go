// Package sweep finds the bad nodes, NICs and switches of a cluster. A Request chooses the nodes, and writes a
// configuration into a new folder. The driver runs the planner's steps, and writes the result into the same folder.
// It runs in a job of its own if the scheduler is a queue, and otherwise in this process.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"fabricbench/collector/grade"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// ErrNoNodes means that there was nothing to sweep in time.
var ErrNoNodes = errors.New("no node was swept")

// Request is what the user asks for.
type Request struct {
	Scheduler  sbatch.Scheduler
	Scripts    *templates.Sweep
	Acceptance bool
	Duration   time.Duration // of the burn-in; 0 is none
	// Workloads are those of templates.GPUWorkloads that every node must pass too. An acceptance has its own.
	Workloads  []string
	Dir        string   // for the log and the sweep's folder
	Limit      int      // the most nodes to take; 0 is all
	Driver     []string // the command line that calls Drive, without the folder
	DrainLimit float64  // the percentage of the cluster that fabricbench may have drained; 0 drains no node

	Wait, StepTimeout time.Duration
	ImageTimeout      time.Duration // for pulling the image, and again for unpacking it
	Oversubscription  float64
	Standards         []byte // from grade.Standards.Pack
	Thresholds        []grade.Threshold
	RuleFiles         []string
	Log               logrus.FieldLogger

	// Database is the path of the one that is to get the result, if a later command may have to put it there.
	Database string

	rotation *rotation // nil unless it is one
	retest   *Retest   // likewise

	// hasQueued is set once a job has had to wait. Until then it may fit into the gap before a node's next job.
	hasQueued bool
}

// selection returns the nodes that the user has asked for.
func (r *Request) selection() sbatch.Selection {
	s := sbatch.Selection{
		Job: &r.Scripts.RenderedJob, Hosts: r.Scripts.Needs.Hosts, Limit: r.Limit, SkipPlanned: r.hasQueued,
	}
	if r.Scripts.AsksForGPUs {
		s.GPUs = r.Scripts.Needs.GPUsPerNode
	}
	return s
}

// findNodes returns the nodes to sweep now.
func (r *Request) findNodes(ctx context.Context) (sbatch.Survey, error) {
	return r.survey(ctx, r.selection())
}

func (r *Request) survey(ctx context.Context, selection sbatch.Selection) (sbatch.Survey, error) {
	switch {
	case r.rotation != nil:
		return r.surveyRotation(ctx, selection)
	case r.retest != nil:
		return r.retest.survey(ctx, selection)
	}
	return r.Scheduler.Survey(ctx, selection)
}

// noneIdle returns the error that says why each node cannot be swept.
func noneIdle(idle sbatch.Survey) error {
	var lines []string
	for _, skipped := range idle.Others {
		lines = append(lines, "  "+skipped.String())
	}
	return fmt.Errorf("%w, since none is free:\n%s", ErrNoNodes, strings.Join(lines, "\n"))
}
