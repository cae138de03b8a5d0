package cli

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/resulttext"
	"fabricbench/templates"
)

func dryRunFlag() cli.Flag { return switchFlag("dry-run", "only print the plan") }

// jobPlan is what --dry-run prints for run and doctor: the jobs as the settings make them, before any node is asked.
type jobPlan struct {
	Schema int          `json:"schema"`
	Jobs   []plannedJob `json:"jobs"`

	lastLine string
}

// plannedJob is one job of a jobPlan.
type plannedJob struct {
	Workload    string   `json:"workload"`
	Cell        string   `json:"cell,omitempty"`
	Target      string   `json:"target"`
	NodeCount   int      `json:"node_count"`
	Nodes       []string `json:"nodes"` // from which it gets so many; empty if the scheduler chooses
	GPUsPerNode int      `json:"gpus_per_node"`
	Image       string   `json:"image,omitempty"`
	Programs    []string `json:"programs"`
	TimeLimit   int      `json:"time_limit_s,omitempty"`
}

// newJobPlan returns the plan for some jobs. Its text ends with lastLine, which says what the command would do.
func newJobPlan(jobs []*templates.RenderedJob, lastLine string) *jobPlan {
	plan := &jobPlan{Schema: 1, lastLine: lastLine}
	for _, job := range jobs {
		plan.Jobs = append(plan.Jobs, plannedJob{
			Workload:    job.Workload,
			Cell:        job.Cell,
			Target:      job.Target,
			NodeCount:   job.Needs.Nodes,
			Nodes:       append([]string{}, job.Needs.Hosts...),
			GPUsPerNode: job.Needs.GPUsPerNode,
			Image:       job.Needs.Image,
			Programs:    append([]string{}, job.Needs.Programs...),
			TimeLimit:   job.Needs.Seconds,
		})
	}
	return plan
}

// WriteText writes the plan for a person.
func (p *jobPlan) WriteText(w io.Writer) error {
	var lines []string
	add := func(name, value string) { lines = append(lines, fmt.Sprintf("%-13s %s", name, value)) }
	for _, job := range p.Jobs {
		add("workload", strings.TrimSpace(job.Workload+" "+job.Cell))
		add("target", job.Target)
		add("nodes", job.describeNodes())
		add("GPUs per node", strconv.Itoa(job.GPUsPerNode))
		add("image", cmp.Or(job.Image, "none"))
		add("programs", strings.Join(job.Programs, ", "))
		if job.TimeLimit > 0 {
			add("time limit", resulttext.Duration(time.Duration(job.TimeLimit)*time.Second))
		}
		lines = append(lines, "")
	}
	return printLines(w, append(lines, p.lastLine)...)
}

func (j *plannedJob) describeNodes() string {
	switch {
	case len(j.Nodes) == 0:
		return fmt.Sprintf("any %d", j.NodeCount)
	case len(j.Nodes) > j.NodeCount:
		return fmt.Sprintf("%d of %s", j.NodeCount, hostlist.Compress(j.Nodes))
	}
	return hostlist.Compress(j.Nodes)
}
