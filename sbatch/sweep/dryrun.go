package sweep

import (
	"context"
	"fmt"
	"io"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/plan"
)

// Plan is what a sweep would do if nothing failed.
type Plan struct {
	Schema        int                   `json:"schema"`
	Nodes         []string              `json:"nodes"`
	Untested      []result.SkippedNodes `json:"untested"`
	Leaves        int                   `json:"leaves"`
	Job           string                `json:"job,omitempty"` // the running job that it would use
	SbatchOptions []string              `json:"sbatch_options,omitempty"`
	StepTimeout   float64               `json:"step_timeout_s"`
	Collectives   []string              `json:"collectives"`
	Passes        []plannedPass         `json:"passes"`
}

type plannedPass struct {
	Name    string   `json:"name"`
	Purpose string   `json:"purpose"`
	Steps   []string `json:"steps"` // host lists
}

// DryRun says what Run would do, and changes nothing.
func (r *Request) DryRun(ctx context.Context) (*Plan, error) {
	selection := r.selection()
	selection.DryRun = true
	idle, err := r.Scheduler.Survey(ctx, selection)
	if err != nil {
		return nil, err
	} else if idle.Hosts == nil {
		return nil, noneIdle(idle)
	}
	p := simulate(idle, idle.Leaves, r.Scripts.Collectives)
	p.StepTimeout = r.StepTimeout.Seconds()
	p.Job = idle.Job
	if _, isQueue := r.Scheduler.(sbatch.Queue); isQueue {
		rendered, err := r.batch("", idle, r.Wait)
		if err != nil {
			return nil, err
		}
		p.SbatchOptions = rendered.SbatchOptions
	}
	return p, nil
}

// simulate runs the real planner, and tells it that every step has passed.
func simulate(idle sbatch.Survey, leaves map[string]string, collectives []string) *Plan {
	p := &Plan{Schema: 1, Nodes: idle.Hosts, Collectives: collectives}
	p.Untested = append([]result.SkippedNodes{}, idle.Others...)
	known := map[string]bool{"": true}
	for _, host := range idle.Hosts {
		known[leaves[host]] = true
	}
	p.Leaves = len(known) - 1
	planner := plan.New(idle.Hosts, leaves, nil, plan.Options{})
	for pass := planner.Next(); pass.Steps != nil; pass = planner.Next() {
		planned := plannedPass{Name: pass.Name, Purpose: pass.Purpose}
		for i := range pass.Steps {
			step := &pass.Steps[i]
			step.Outcome, step.Baseline = result.StepGood, result.Pass
			step.BusBW = 1
			planned.Steps = append(planned.Steps, hostlist.Compress(step.Hosts))
		}
		planner.Record(pass, 0)
		p.Passes = append(p.Passes, planned)
	}
	return p
}

// WriteText writes the plan for a person.
func (p *Plan) WriteText(w io.Writer) error {
	var text strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%-13s %s\n", name, textutil.Printable(fmt.Sprintf(format, args...)))
	}
	line("nodes", "%s", hostlist.Compress(p.Nodes))
	for _, skipped := range p.Untested {
		line("untested", "%s", skipped)
	}
	if p.Leaves > 0 {
		line("leaves", "%d", p.Leaves)
	} else {
		line("leaves", "none in the cluster's topology, so no switch can be tested or blamed")
	}
	if p.Job != "" {
		line("job", "%s, which is running", p.Job)
	} else if p.SbatchOptions != nil {
		line("job", "sbatch %s", strings.Join(p.SbatchOptions, " "))
	}
	line("steps", "all_reduce for up to %g s each; on all nodes %s",
		p.StepTimeout, strings.Join(p.Collectives, ", "))
	text.WriteString("\nIf nothing fails:\n")
	for _, pass := range p.Passes {
		const most = 4
		line(pass.Name, "%s", pass.Purpose)
		steps := pass.Steps
		if len(steps) > most {
			steps = append(steps[:most:most], "...")
		}
		line("", "%s", strings.Join(steps, "  "))
	}
	text.WriteString("\nA pair that fails adds a round with good partners, and a bad node one for its NICs. " +
		"Nothing was submitted.\n")
	_, err := io.WriteString(w, text.String())
	return err
}
