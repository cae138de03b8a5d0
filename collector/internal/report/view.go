package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

// jobView is a job in words and tables, for a page or a ticket.
type jobView struct {
	*result.Job
	Anchor, Title, Explanation string
	Answers                    []string
	Advice                     string
	Findings                   []findingView
	Facts                      [][2]string
	Runs                       []runView
	Stacks                     []stackView
	Command                    string
	Pins                       grid
}

type findingView struct {
	result.Finding
	Blame, Place string
}

type runView struct {
	*result.Run
	Heading, JudgedAs, Footer, Variables string
	Checks                               []checkView
	Table                                grid
}

type checkView struct {
	result.Check
	Statement, Terms string
	IsLink           bool
}

type stackView struct {
	Heading       string
	Frames, Cores []string
}

func viewOf(job *result.Job, index int) jobView {
	v := jobView{Job: job, Anchor: "job-" + strconv.Itoa(index), Title: title(*job), Facts: factsOf(*job), Command: commandOf(job)}
	v.Explanation = strings.Trim(explain(*job), " ()")
	v.Answers, v.Advice = answersOf(*job)
	for _, finding := range job.Findings {
		v.Findings = append(v.Findings, findingView{finding, blame(finding, job.Stacks), place(finding)})
	}
	for _, stack := range job.Stacks {
		heading, cores := stackHeading(stack)
		v.Stacks = append(v.Stacks, stackView{heading, stack.Frames, cores[:min(len(cores), 4)]})
	}
	versions := map[string]string{}
	for i := range job.Runs {
		run := runView{Run: &job.Runs[i], Heading: runHeading(*job, job.Runs[i]), Footer: runFooter(job.Runs[i]), Table: gridOf(&job.Runs[i])}
		if run.Variables = variables(run.NCCL); run.Judgement != nil {
			run.JudgedAs = judgedAs(run.Judgement)
			for _, check := range run.Judgement.Checks {
				run.Checks = append(run.Checks, checkView{check, statement(check), terms(check), check.Basis == result.Published && strings.HasPrefix(check.Source, "https:")})
			}
		}
		v.Runs = append(v.Runs, run)
		maps.Copy(versions, run.Versions)
	}
	v.Pins.Columns = []column{{Title: "Component"}, {Title: "Pinned"}, {Title: "Seen in the log"}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(job.Pins)), maps.Keys(versions))))) {
		v.Pins.Rows = append(v.Pins.Rows, []string{name, cmp.Or(job.Pins[name], "-"), cmp.Or(versions[name], "-")})
	}
	return v
}

// gridOf returns a run's rows.
func gridOf(run *result.Run) (table grid) {
	right := func(titles ...string) {
		for _, title := range titles {
			table.Columns = append(table.Columns, column{Title: title, AlignRight: true})
		}
	}
	if len(run.Table) > 0 {
		right("size", "type", "op", "time us", "algbw GB/s", "busbw GB/s", "wrong", "in-place time us", "algbw GB/s", "busbw GB/s", "wrong")
	}
	for _, row := range run.Table {
		table.Rows = append(table.Rows, slices.Concat([]string{verdict.Size(row.SizeBytes), row.Type, row.Op}, strings.Fields(placement(row.OutOfPlace)+placement(row.InPlace))))
	}
	if len(run.Records) == 0 {
		return table
	}
	layout := recordTableOf(run.Records)
	if layout.hasPhase {
		table.Columns = []column{{Title: "best"}, {Title: "printed by"}}
	}
	for _, f := range layout.figures {
		right(strings.TrimSpace(f.title + " " + f.unit))
	}
	for _, record := range run.Records {
		var row []string
		if layout.hasPhase {
			row = []string{record.Phase, cmp.Or(record.Source, "-")}
		}
		for _, f := range layout.figures {
			row = append(row, f.cell(record))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

var plainWord = regexp.MustCompile(`^[\w=/.,:+@%-]+$`)

// commandOf returns what renders the job again from its marker lines, or "" if it has none.
func commandOf(job *result.Job) string {
	if job.Workload == "" {
		return ""
	}
	quote := func(word string) string {
		if plainWord.MatchString(word) {
			return word
		}
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	lines := []string{"fabricbench run " + quote(job.Workload)}
	add := func(flag, value string) {
		if value == "" || value == "0" {
			return
		}
		if option := fmt.Sprintf("--%s %s", flag, quote(value)); len(lines[len(lines)-1])+len(option) > 92 {
			lines = append(lines, "  "+option)
		} else {
			lines[len(lines)-1] += " " + option
		}
	}
	addAll := func(flag string, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if values[name] != "" {
				add(flag, name+"="+values[name])
			}
		}
	}
	add("profile", job.Profile)
	add("nodelist", job.NodeList)
	add("gpus-per-node", strconv.Itoa(job.GPUsPerNode))
	add("gpu", job.Hardware.GPU)
	add("fabric", job.Hardware.Fabric)
	add("nics", strconv.Itoa(job.Hardware.NICs))
	add("nic-gbps", strconv.Itoa(job.Hardware.NICGbps))
	if joined := job.Hardware.MultiNodeNVLink; joined != nil {
		add("multi-node-nvlink", strconv.FormatBool(*joined))
	}
	if add("image", job.Image); job.Image == "" {
		add("runtime", "none")
	}
	addAll("pin", job.Pins)
	addAll("set", job.Parameters)
	addAll("env", job.Env)
	return strings.Join(lines, " \\\n")
}

// overview is what a page or a ticket about several jobs starts with.
type overview struct {
	Census   result.Census
	Tally    string
	Problems []problem
	Jobs     []overviewRow
	Matrices []matrixView
	InFull   []jobView
	Left     int // jobs that are not shown in full
}

// problem is a finding, or a slow benchmark, and the jobs that share it.
type problem struct {
	Severity      string
	What, Details string
	Advice        string
	Jobs          []link // the newest
	More          int
}

type link struct{ Name, Anchor string }

type overviewRow struct {
	Anchor string
	Cells  []string
}

type matrixView struct {
	Title  string
	Table  grid
	charts []chart
}

const mostProblems, mostProblemJobs = 20, 6

func overviewOf(jobs []result.Job, all bool) (o overview) {
	o.Census = censusOf(jobs, result.Census{})
	o.Tally = tally(o.Census)
	names, anchors := namesOf(jobs), map[int]string{}
	for _, i := range inFull(jobs, all) {
		o.InFull = append(o.InFull, viewOf(&jobs[i], i))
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
	slices.SortStableFunc(o.Problems, func(a, b problem) int { return slices.Index(ranking, a.Severity) - slices.Index(ranking, b.Severity) })
	o.Problems = o.Problems[:min(len(o.Problems), mostProblems)]

	var ids []string
	for _, i := range slices.Backward(byDate(jobs)) {
		if id := jobs[i].MatrixID; id != "" && !slices.Contains(ids, id) && (all || len(ids) < mostMatrices) {
			ids = append(ids, id)
			own := slices.DeleteFunc(slices.Clone(jobs), func(job result.Job) bool { return job.MatrixID != id })
			table, bars, curves := matrixOf(own)
			title := fmt.Sprintf("%s, %s", cmp.Or(own[0].Label, "Matrix"), own[0].Date().Local().Format("2006-01-02 15:04"))
			o.Matrices = append(o.Matrices, matrixView{title, table, append(curves, bars...)})
		}
	}
	return o
}

func (o *overview) noteProblems(job *result.Job, to link) {
	note := func(next problem) {
		at := slices.IndexFunc(o.Problems, func(p problem) bool {
			return p.What == next.What && p.Severity == next.Severity && p.Advice == next.Advice
		})
		if at < 0 {
			at, o.Problems = len(o.Problems), append(o.Problems, next)
		}
		if p := &o.Problems[at]; len(p.Jobs) == mostProblemJobs {
			p.More++
		} else if !slices.Contains(p.Jobs, to) {
			p.Jobs = append(p.Jobs, to)
		}
	}
	for i, finding := range job.Findings {
		// The errors after the first follow from it.
		if finding.Severity == result.Warning || finding.Severity == result.Error && i == 0 {
			note(problem{Severity: string(finding.Severity), What: headline(finding), Details: finding.Evidence, Advice: finding.Advice})
		}
	}
	if job.Verdict == result.Incomplete {
		note(problem{Severity: string(job.Verdict), What: "no end", Details: "It stops short with no known cause, or still runs."})
	}
	for _, run := range job.Runs {
		if j := run.Judgement; job.Verdict == result.Slow && j != nil && j.Verdict == result.Slow {
			slow := problem{Severity: string(result.Slow), What: verdict.Describe(j.Shape) + simulatedNote(*job), Details: answer(j)}
			if j.Reason == "" {
				slow.Advice = adviceFor(j)
			}
			note(slow)
		}
	}
}
