package report

import (
	"cmp"
	"fmt"
	"slices"

	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
)

// overview is the view of several jobs, for HTML and Markdown.
type overview struct {
	Counts   verdictCounts
	Problems []problem
	Jobs     []overviewRow
	Matrices []matrixView
	InFull   []jobView
	Left     int // jobs that are listed, but not shown in full
	Unlisted int // jobs that are only counted
}

// problem is a finding, or a slow benchmark, and the jobs that share it.
type problem struct {
	Severity      string
	What, Details string
	Advice        string
	Jobs          []link // the newest
	More          int
}

// link names a job. Its anchor is empty unless the job is shown in full.
type link struct{ Name, Anchor string }

// overviewRow is a row in the summaryColumns, and the anchor of its job.
type overviewRow struct {
	Anchor string
	Cells  []string
}

// matrixView is the table and the charts of one matrix.
type matrixView struct {
	Title   string
	Table   grid
	Winners []rankingView
	charts  []chart
}

const maxProblems, maxProblemJobs = 20, 6

func overviewOf(jobs []result.Job, counts verdictCounts, all bool) (o overview) {
	o.Counts, o.Unlisted = counts, counts.Jobs-len(jobs)
	names, anchors := namesOf(jobs), map[int]string{}
	for _, i := range inFull(jobs, all) {
		o.InFull = append(o.InFull, viewOfJob(&jobs[i], i))
		anchors[i] = o.InFull[len(o.InFull)-1].Anchor
	}
	o.Left = len(jobs) - len(o.InFull)
	for _, i := range urgentFirst(jobs) {
		for _, cells := range summaryRows(names[i], jobs[i], true) {
			o.Jobs = append(o.Jobs, overviewRow{anchors[i], cells})
		}
		o.noteProblems(&jobs[i], link{names[i], anchors[i]})
	}
	ranking := []string{string(result.Error), string(result.Slow), string(result.Incomplete), string(result.Warning)}
	slices.SortStableFunc(o.Problems, func(a, b problem) int {
		return slices.Index(ranking, a.Severity) - slices.Index(ranking, b.Severity)
	})
	o.Problems = o.Problems[:min(len(o.Problems), maxProblems)]

	var ids []string
	for _, i := range slices.Backward(byDate(jobs)) {
		if id := jobs[i].MatrixID; id != "" && !slices.Contains(ids, id) && (all || len(ids) < maxMatrices) {
			ids = append(ids, id)
			own := slices.DeleteFunc(slices.Clone(jobs), func(job result.Job) bool { return job.MatrixID != id })
			table, bars, curves := matrixOf(own)
			title := fmt.Sprintf("%s, %s", cmp.Or(own[0].Label, "Matrix"), own[0].Date().Local().Format(minutesLayout))
			winners := viewOfWinners(winnersOf(own))
			o.Matrices = append(o.Matrices, matrixView{title, table, winners, append(curves, bars...)})
		}
	}
	return o
}

// noteProblems adds a job's errors, warnings and slow runs to the problems.
func (o *overview) noteProblems(job *result.Job, to link) {
	note := func(next problem) {
		at := slices.IndexFunc(o.Problems, func(p problem) bool {
			return p.What == next.What && p.Severity == next.Severity && p.Advice == next.Advice
		})
		if at < 0 {
			at, o.Problems = len(o.Problems), append(o.Problems, next)
		}
		if p := &o.Problems[at]; len(p.Jobs) == maxProblemJobs {
			p.More++
		} else if !slices.Contains(p.Jobs, to) {
			p.Jobs = append(p.Jobs, to)
		}
	}
	for i, finding := range job.Findings {
		// The errors after the first follow from it, except in a sweep, where each is a fault of its own.
		if finding.Severity == result.Warning || finding.Severity == result.Error && (i == 0 || job.Sweep != nil) {
			note(problem{
				Severity: string(finding.Severity), What: codeAndNodes(finding), Details: finding.Evidence,
				Advice: finding.Advice,
			})
		}
	}
	if job.Verdict == result.Incomplete && (job.Sweep == nil || !job.Sweep.Finished) &&
		!job.HasFinding("hosts-untested") {
		note(problem{
			Severity: string(job.Verdict), What: "unfinished job",
			Details: "The log ends early with no known cause, or the job still runs.",
		})
	}
	for _, run := range job.Runs {
		if j := run.Judgement; job.Verdict == result.Slow && j != nil && j.Verdict == result.Slow {
			note(problem{
				Severity: string(result.Slow),
				What:     judge.Describe(j.Shape) + simulatedNote(job.Simulated),
				Details:  resulttext.Answer(j),
				Advice:   slowAdvice(&run),
			})
		}
	}
}
