package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/result"
)

// ScreenLines of runs fill a terminal of 24 lines, with the heading and the notes.
const ScreenLines = 17

var worstFirst = []result.Verdict{result.WrongData, result.Failed, result.Incomplete, result.Slow, result.Unjudged, result.Pass}

var summaryColumns = []column{
	{title: "JOB"}, {title: "DATE", optional: true}, {title: "VERDICT"}, {title: "BENCHMARK"},
	{title: "NODES", alignRight: true}, {title: "RANKS", alignRight: true, optional: true},
	{title: "RESULT ", alignRight: true}, {title: "NOTE"},
}

// Summary writes a line for each run. Unless all is set it keeps to one screen, which goes to the
// newest jobs with a problem, then to the newest of the rest. It needs no devices or table rows,
// and of the jobs that would not get on the screen only their count.
func Summary(w io.Writer, jobs []result.Job, omitted result.Census, all bool) error {
	census := omitted
	census.Verdicts = maps.Clone(census.Verdicts)
	for _, job := range jobs {
		census.Add(job, 1)
	}
	var p page
	p.line("%s", tally(census))
	if len(jobs) == 0 {
		return p.writeTo(w)
	}
	shown := jobs
	if !all {
		shown = oneScreen(jobs)
	}
	uses := map[string]int{}
	for _, job := range shown {
		uses[cmp.Or(job.ID, job.Log)]++
	}
	var rows [][]string
	for _, job := range shown {
		name := cmp.Or(job.ID, job.Log)
		if uses[name] > 1 { // ids repeat across clusters
			name = filepath.Join(filepath.Base(filepath.Dir(job.Path)), job.Log)
		}
		rows = append(rows, summaryRows(name, job, all)...)
	}
	p.line("")
	p.columns(summaryColumns, rows)
	p.line("")
	if hidden := census.Jobs - len(shown); hidden > 0 {
		p.line("%s not shown; --all lists every one.", plural(hidden, "more job"))
	}
	p.line("RESULT is the peak (bus) bandwidth, the latency, or dispatch's figure. For a table, name its job.")
	return p.writeTo(w)
}

func tally(census result.Census) string {
	if census.Jobs == 0 {
		return "no jobs"
	}
	var parts []string
	for _, verdict := range worstFirst {
		if count := census.Verdicts[verdict]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, verdict))
		}
	}
	text := plural(census.Jobs, "job") + ": " + strings.Join(parts, ", ")
	if census.Simulated > 0 {
		text += fmt.Sprintf(" (%d simulated, marked *)", census.Simulated)
	}
	return text
}

// oneScreen picks jobs and leaves them in their order.
func oneScreen(jobs []result.Job) []result.Job {
	var troubled, fine []int
	for i, job := range jobs {
		if job.Verdict.OK() {
			fine = append(fine, i)
		} else {
			troubled = append(troubled, i)
		}
	}
	newestFirst := func(a, b int) int { return cmp.Or(date(jobs[b]).Compare(date(jobs[a])), b-a) }
	slices.SortFunc(troubled, newestFirst)
	slices.SortFunc(fine, newestFirst)

	var picked []int
	lines := 0
	for _, i := range append(troubled, fine...) {
		if lines += min(max(1, len(jobs[i].Runs)), maxRunLines); lines > ScreenLines {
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

func date(job result.Job) time.Time {
	if job.Started.IsZero() {
		return job.Modified
	}
	return job.Started
}

// maxRunLines keeps a job of many runs from taking the screen.
const maxRunLines = 4

func summaryRows(name string, job result.Job, all bool) [][]string {
	note := job.Label
	if len(job.Findings) > 0 {
		note = headline(job.Findings[0])
	}
	lead := []string{shorten(name, 34), date(job).Local().Format(time.DateOnly), string(job.Verdict)}
	if len(job.Runs) == 0 {
		return [][]string{append(lead, "-", "-", "-", "- ", cmp.Or(note, "no results"))}
	}
	var rows [][]string
	for i, run := range job.Runs {
		if left := len(job.Runs) - i; !all && i == maxRunLines-1 && left > 1 {
			return append(rows, append(lead, fmt.Sprintf("(%d more)", left), "", "", "", ""))
		}
		figure := cmp.Or(keyFigure(run), "-") + " "
		if job.Simulated && figure != "- " {
			figure = keyFigure(run) + "*"
		}
		rows = append(rows, append(lead, shorten(cmp.Or(run.Benchmark, "?"), 16), count(run.Nodes), count(run.Ranks), figure, note))
		lead, note = []string{"", "", ""}, ""
	}
	return rows
}

func count(n int) string {
	if n == 0 {
		return "?"
	}
	return strconv.Itoa(n)
}
