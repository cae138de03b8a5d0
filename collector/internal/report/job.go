package report

import (
	"fmt"
	"io"
	"strings"

	"fabricbench/collector/result"
)

// Jobs writes each job in full: the verdict and its cause first, then the runs.
func Jobs(w io.Writer, jobs []result.Job, withTables bool) error {
	var p page
	for i, job := range jobs {
		if i > 0 {
			p.line("")
		}
		p.job(job, withTables)
	}
	return p.writeTo(w)
}

func (p *page) job(job result.Job, withTables bool) {
	name := job.Log
	if job.ID != "" {
		name = "job " + job.ID
	}
	p.paragraph("", fmt.Sprintf("%s: %s%s%s", name, job.Verdict, explain(job), simulatedNote(job)))
	for _, finding := range job.Findings {
		p.finding(finding, job.Stacks)
	}
	p.stacks(job.Stacks)
	p.line("")
	p.line("log    %s", job.Path)
	for _, fact := range [][2]string{{"label", job.Label}, {"nodes", job.NodeList}, {"image", job.Image}} {
		if fact[1] != "" {
			p.line("%-6s %s", fact[0], fact[1])
		}
	}
	if !job.Started.IsZero() {
		ending := "no end recorded"
		if job.ExitStatus != nil {
			ending = fmt.Sprintf("exit status %d", *job.ExitStatus)
			if !job.Ended.IsZero() {
				ending += fmt.Sprintf(" after %s", job.Ended.Sub(job.Started))
			}
		}
		p.line("start  %s, %s", job.Started.Local().Format("2006-01-02 15:04:05 MST"), ending)
	}
	if len(job.Nodes) > 0 {
		p.hardware(job.Nodes)
	}
	if facts := strings.Join(append(library(job.Versions, job.NCCL), variables(job.NCCL)), ", "); facts != "" {
		p.paragraph("uses   ", strings.TrimSuffix(facts, ", "))
	}
	for _, run := range job.Runs {
		p.line("")
		p.runHeading(job, run)
		if settings := variables(run.NCCL); settings != "" {
			p.paragraph("variables: ", settings)
		}
		if withTables {
			p.table(run, 0)
		}
		p.paragraph("", runFooter(run))
	}
}

func explain(job result.Job) string {
	switch {
	case job.Verdict == result.Incomplete:
		return " (it stops short with no known cause, or still runs)"
	case job.Verdict == result.Unjudged && len(job.Runs) == 0:
		return " (the log holds no benchmark results)"
	case job.Verdict == result.Unjudged:
		return " (nothing failed; no baseline to hold it against)"
	}
	return ""
}

func simulatedNote(job result.Job) string {
	if job.Simulated {
		return " [simulated]"
	}
	return ""
}
