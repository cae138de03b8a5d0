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
	Domains       int                   `json:"domains,omitempty"`
	Job           string                `json:"job,omitempty"` // the running job that it would use
	SbatchOptions []string              `json:"sbatch_options,omitempty"`
	StepTimeout   float64               `json:"step_timeout_s"`
	Collectives   []string              `json:"collectives"`
	Passes        []plannedPass         `json:"passes"`

	expectsNVLink bool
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
	idle, err := r.survey(ctx, selection)
	if err != nil {
		return nil, err
	} else if idle.Hosts == nil {
		return nil, noneIdle(idle)
	}
	config := driverConfig{
		Hosts: idle.Hosts, Domains: idle.Domains, Hardware: r.Scripts.Hardware, NVLinkOff: r.Scripts.NVLinkOff,
	}
	p := simulate(idle, config.findDomains(nil, nil), r.Scripts.Collectives)
	load, err := r.loadPasses(idle.Hosts)
	if err != nil {
		return nil, err
	}
	p.Passes = append(p.Passes, load...)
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
func simulate(idle sbatch.Survey, domains plan.Domains, collectives []string) *Plan {
	p := &Plan{Schema: 1, Nodes: idle.Hosts, Collectives: collectives}
	p.Untested = append([]result.SkippedNodes{}, idle.Others...)
	p.Leaves = countNames(idle.Hosts, idle.Leaves)
	p.Domains = countNames(idle.Hosts, domains.Names)
	p.expectsNVLink = domains.Expected && !domains.NICsOnly
	planner := plan.New(idle.Hosts, idle.Leaves, nil, plan.Options{})
	planner.SetDomains(domains)
	for pass := planner.Next(); pass.Steps != nil; pass = planner.Next() {
		planned := plannedPass{Name: pass.Name, Purpose: pass.Purpose}
		for i := range pass.Steps {
			step := &pass.Steps[i]
			step.Outcome, step.Baseline = result.StepGood, result.Pass
			if step.BusBW = 1; step.Domain != "" {
				step.BusBW = 2
			}
			planned.Steps = append(planned.Steps, hostlist.Compress(step.Hosts))
		}
		planner.Record(pass, 0)
		p.Passes = append(p.Passes, planned)
	}
	return p
}

// countNames counts the different names that some hosts have.
func countNames(hosts []string, names map[string]string) int {
	known := map[string]bool{"": true}
	for _, host := range hosts {
		known[names[host]] = true
	}
	return len(known) - 1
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
	} else if p.Domains == 0 {
		line("leaves", "none in the cluster's topology, so no switch can be tested or blamed")
	}
	if p.Domains > 0 {
		line("domains", "%d", p.Domains)
	} else if p.expectsNVLink {
		line("domains", "none that the scheduler knows; the probes will show them, and add tests over NVLink")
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
		if len(steps) > 0 {
			line("", "%s", strings.Join(steps, "  "))
		}
	}
	text.WriteString("\nA pair that fails adds a round with good partners, and a bad node one for its NICs. " +
		"Nothing was submitted.\n")
	_, err := io.WriteString(w, text.String())
	return err
}
