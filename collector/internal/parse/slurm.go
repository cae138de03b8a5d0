package parse

import (
	"slices"
	"strings"

	"fabricbench/collector/result"
)

var (
	slurmPhrases = []string{"*** JOB ", "*** STEP "}
	slurmMessage = lazy(`\*\*\* (JOB|STEP) (\d{1,10})\S* ON \S+ CANCELLED AT `)
)

const maxAttempts = 1000

// requeue follows a job that Slurm starts again, where each attempt appends to the same log.
type requeue struct {
	JobID   string // as Slurm's own messages give it
	Pending bool   // Slurm has ended the job in a way that may bring it back
	Starts  []int  // for each attempt but the first, how many runs came before it
}

func (p *Parser) readSlurmMessage(text string) {
	match := slurmMessage().FindStringSubmatch(text)
	if match == nil {
		return
	}
	p.Requeue.JobID = keep(match[2], maxName)
	mayReturn := strings.Contains(text, "DUE TO JOB REQUEUE") || strings.Contains(text, "DUE TO PREEMPTION") || strings.Contains(text, "DUE TO NODE FAILURE")
	// Our scripts mark each start. In another's log, the next run has to show it.
	if match[1] == "JOB" && mayReturn && p.Markers.ID == "" {
		p.Requeue.Pending = true
	}
}

func (p *Parser) nextAttempt(earlierRuns int) Kind {
	p.Requeue.Pending = false
	if len(p.Requeue.Starts) < maxAttempts {
		p.Requeue.Starts = append(p.Requeue.Starts, earlierRuns)
	}
	return NextAttempt
}

func (r *requeue) describe(job *result.Job, runs []run) {
	if len(r.Starts) == 0 {
		return
	}
	job.Attempts = len(r.Starts) + 1
	for i := range runs {
		earlier, _ := slices.BinarySearch(r.Starts, runs[i].Number)
		runs[i].Attempt = earlier + 1
	}
}

// SlurmJobID returns the id in Slurm's own messages, if there was one.
func (p *Parser) SlurmJobID() string { return p.Requeue.JobID }
