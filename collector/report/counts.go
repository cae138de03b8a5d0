package report

import (
	"fmt"
	"strings"

	"fabricbench/collector/query"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// verdictCounts is how many jobs a report is about, including any that it does not list.
type verdictCounts struct {
	Jobs, Simulated int
	Verdicts        map[result.Verdict]int
	tools           map[string]bool // those that the jobs have run
}

func countsOf(jobs []*query.Outline) verdictCounts {
	counts := verdictCounts{Jobs: len(jobs), Verdicts: map[result.Verdict]int{}, tools: map[string]bool{}}
	for _, job := range jobs {
		for _, tool := range job.Tools {
			counts.tools[tool] = true
		}
		counts.Verdicts[job.Verdict]++
		if job.Simulated {
			counts.Simulated++
		}
	}
	return counts
}

// worst returns the worst verdict, or "" if there are no jobs.
func (c verdictCounts) worst() (worst result.Verdict) {
	for verdict := range c.Verdicts {
		worst = result.Worse(worst, verdict)
	}
	return worst
}

// String gives "3 jobs: 1 slow, 2 pass".
func (c verdictCounts) String() string {
	if c.Jobs == 0 {
		return "no jobs"
	}
	var parts []string
	for _, verdict := range result.WorstFirst {
		if count := c.Verdicts[verdict]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, verdict))
		}
	}
	text := textutil.Plural(c.Jobs, "job") + ": " + strings.Join(parts, ", ")
	if c.Simulated > 0 {
		text += fmt.Sprintf(" (%d simulated, marked *)", c.Simulated)
	}
	return text
}
