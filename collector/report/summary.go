package report

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// screenLines of runs fill a terminal of 24 lines, with the heading and the notes.
const screenLines = 17

var summaryColumns = []column{
	{Title: "JOB"},
	{Title: "DATE", optional: true},
	{Title: "VERDICT", IsVerdict: true},
	{Title: "BENCHMARK"},
	{Title: "NODES", AlignRight: true},
	{Title: "RANKS", AlignRight: true, optional: true},
	{Title: "RESULT ", AlignRight: true},
	{Title: "OF REF", AlignRight: true},
	{Title: "NOTE", overflows: true},
}

// summary adds the counts of the verdicts and a table in the summaryColumns, and says how many jobs that leaves out.
func (out *textWriter) summary(counts verdictCounts, rows [][]string, hidden int) {
	out.paragraph("", counts.String())
	if counts.Jobs == 0 {
		return
	}
	out.line("")
	out.grid(grid{summaryColumns, rows})
	out.line("")
	if hidden > 0 {
		out.line("%s not shown; --all lists every one.", textutil.Plural(hidden, "more job"))
	}
	out.line("RESULT is %s. Name a job to see its reference.", registry.MainFigures(counts.tools))
}

// jobName has the two names of a job: its id or else its log, and its log's folder and file.
type jobName struct{ short, long string }

func nameOf(job *result.Job) jobName {
	log := withLine(job.Log, job.Line)
	return jobName{cmp.Or(job.ID, log), filepath.Join(filepath.Base(filepath.Dir(job.Path)), log)}
}

// distinctNames gives each job its short name, or its long one where the short one repeats, as ids do across clusters.
func distinctNames(names []jobName) []string {
	uses := map[string]int{}
	for _, name := range names {
		uses[name.short]++
	}
	chosen := make([]string, len(names))
	for i, name := range names {
		if chosen[i] = name.short; uses[name.short] > 1 {
			chosen[i] = name.long
		}
	}
	return chosen
}

func namesOf(jobs []result.Job) []string {
	names := make([]jobName, len(jobs))
	for i := range jobs {
		names[i] = nameOf(&jobs[i])
	}
	return distinctNames(names)
}

// maxNameWidth is the width of the column JOB in text.
const maxNameWidth = 34

// allSummaryRows returns a row for each run of each job. It keeps the rows and not the jobs.
func allSummaryRows(jobs jobStream) (rows [][]string, err error) {
	var names []jobName
	var firstRows []int
	for job, err := range jobs {
		if err != nil {
			return nil, err
		}
		names, firstRows = append(names, nameOf(job)), append(firstRows, len(rows))
		rows = append(rows, summaryRows("", *job, true)...)
	}
	for i, name := range distinctNames(names) {
		rows[firstRows[i]][0] = shorten(name, maxNameWidth)
	}
	return rows, nil
}

// oneScreen returns the rows of the most urgent jobs that fit on a screen, and how many jobs those are. It lays the
// table out to see which notes take a second line.
func oneScreen(jobs []result.Job) (int, [][]string) {
	for room := screenLines; ; room-- {
		shown := mostUrgent(jobs, room)
		var rows [][]string
		for i, name := range namesOf(shown) {
			rows = append(rows, summaryRows(shorten(name, maxNameWidth), shown[i], false)...)
		}
		var trial textWriter
		trial.grid(grid{summaryColumns, rows})
		if bytes.Count(trial.text, []byte{'\n'}) <= 1+screenLines { // with the titles
			return len(shown), rows
		}
	}
}

// mostUrgent picks the jobs for so many rows, and leaves them in their order.
func mostUrgent(jobs []result.Job, rows int) []result.Job {
	var picked []int
	for _, i := range urgentFirst(jobs) {
		if rows -= min(max(1, len(jobs[i].Runs)), maxRunLines); rows < 0 {
			break
		}
		picked = append(picked, i)
	}
	slices.Sort(picked)
	shown := make([]result.Job, len(picked))
	for n, i := range picked {
		shown[n] = jobs[i]
	}
	return shown
}

// maxRunLines keeps a job of many runs from taking the screen.
const maxRunLines = 4

// summaryRows returns a job's rows in the summaryColumns, one for each run. Unless all is set, they are maxRunLines at
// most.
func summaryRows(name string, job result.Job, all bool) [][]string {
	note := strings.TrimSpace(job.Label + " " + cellOf(&job))
	if len(job.Findings) > 0 && (note == "" || job.Findings[0].Severity != result.Info) {
		note = codeAndNodes(job.Findings[0])
	}
	jobCells := []string{name, job.Date().Local().Format(time.DateOnly), string(job.Verdict)}
	if len(job.Runs) == 0 {
		return [][]string{append(jobCells, "-", "-", "-", "- ", "-", cmp.Or(note, "no results"))}
	}
	var rows [][]string
	for i, run := range job.Runs {
		if left := len(job.Runs) - i; !all && i == maxRunLines-1 && left > 1 {
			return append(rows, append(jobCells, fmt.Sprintf("(%d more)", left), "", "", "", "", ""))
		}
		figure := "- "
		if key := mainFigure(&run); key != "" {
			figure = key + simulatedMark(job.Simulated)
		}
		shape := result.Shape{Nodes: run.Nodes, Ranks: run.Ranks}
		if run.Judgement != nil {
			shape = run.Judgement.Shape
		}
		rows = append(rows, append(jobCells,
			shorten(cmp.Or(run.Benchmark, "?"), 16),
			cmp.Or(known(shape.Nodes), "?"),
			cmp.Or(known(shape.Ranks), "?"),
			figure,
			percentOfReference(run.Judgement),
			note,
		))
		// Only a job's first row has these.
		jobCells = []string{"", "", ""}
		note = ""
	}
	return rows
}
