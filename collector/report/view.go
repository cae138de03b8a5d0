// Package report writes jobs, comparisons and probes for people and for programs.
//
// What people read is made in two steps. A view (view*.go) holds all the words and tables. Then text (text*.go),
// Markdown (markdown.go) or HTML (html/*.tmpl) lays that view out.
package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// jobView is all that a report says of one job.
type jobView struct {
	*result.Job
	Conclusion verdictView
	Anchor     string // of the job on an HTML page
	Facts      []fact
	Runs       []runView
	Stacks     []stackView
	Sweep      *sweepView // nil for any other job
	Command    string     // that runs the job again; empty if it is not known
	Pins       grid
}

// fact is a name and its value.
type fact struct {
	Name, Value string
	isPath      bool // the value keeps its spaces, and is not wrapped at them
}

// grid is a table that every format can lay out.
type grid struct {
	Columns []column
	Rows    [][]string
}

// column describes a column of a grid.
type column struct {
	Title      string
	AlignRight bool
	IsVerdict  bool // its cells are verdicts or outcomes, and get their colours
	KeepsCase  bool // its title is a name, such as a variable's

	// These two are for a terminal that is too narrow for the table.
	optional  bool // the column may be left out; the leftmost goes first
	overflows bool // the column is the last, and a cell that does not fit gets a line of its own
}

// stackView is a backtrace, and the processes that share it.
type stackView struct {
	Heading     string
	Frames      []string
	Cores       []string // the paths of those that were kept
	expectsCore bool     // the processes crashed, and were not just waiting
}

const (
	noFrames = "no frames: gdb is missing where the ranks ran, or could not read the core"
	// secondsLayout is how reports give the time of a job's start.
	secondsLayout = "2006-01-02 15:04:05 MST"
	// minutesLayout is how titles and tooltips give it.
	minutesLayout = "2006-01-02 15:04"
)

// viewOfJob returns the view of a job. The index is its place among the report's jobs.
func viewOfJob(job *result.Job, index int) jobView {
	v := jobView{
		Job:        job,
		Conclusion: viewOfVerdict(job),
		Anchor:     "job-" + strconv.Itoa(index),
		Facts:      factsOf(job),
		Sweep:      viewOfSweep(job),
		Command:    commandOf(job),
		Pins:       pinTable(job),
	}
	for _, stack := range job.Stacks {
		v.Stacks = append(v.Stacks, viewOfStack(stack))
	}
	for i := range job.Runs {
		v.Runs = append(v.Runs, viewOfRun(job, &job.Runs[i]))
	}
	return v
}

// title names a job by its id, or else by its log.
func title(job result.Job) string {
	if job.ID != "" {
		return "job " + job.ID
	}
	return withLine(job.Log, job.Line)
}

// withLine adds to a log's name the line at which a job starts, if it is not the log's first.
func withLine(log string, line int) string {
	if line == 0 {
		return log
	}
	return fmt.Sprintf("%s:%d", log, line)
}

// factsOf says where, when and with what a job ran. It leaves out what is unknown.
func factsOf(job *result.Job) []fact {
	var redated string
	if !job.Redated.IsZero() {
		redated = "the log's date was in the future, so the job is dated " + job.Redated.Local().Format(secondsLayout)
	}
	facts := []fact{
		{Name: "log", Value: withLine(job.Path, job.Line), isPath: true},
		{Name: "date", Value: redated},
		{Name: "label", Value: job.Label},
		{Name: "matrix", Value: cellOf(job)},
		{Name: "nodes", Value: job.NodeList},
		{Name: "image", Value: job.Image},
		{Name: "start", Value: describeStartAndEnd(job)},
	}
	for _, kind := range describeNodes(job.Nodes) {
		facts = append(facts, fact{Name: "probe", Value: kind})
	}
	uses := append(describeLibrary(job.Versions, job.NCCL), describeVariables(job.NCCL))
	facts = append(facts, fact{Name: "uses", Value: joinNonEmpty(", ", uses...)})
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

func describeStartAndEnd(job *result.Job) string {
	start := job.Started.Local().Format(secondsLayout)
	switch {
	case job.Started.IsZero():
		return ""
	case job.ExitStatus == nil:
		return start + ", no end recorded"
	case job.Ended.IsZero():
		return fmt.Sprintf("%s, exit status %d", start, *job.ExitStatus)
	}
	return fmt.Sprintf("%s, exit status %d after %s", start, *job.ExitStatus, job.Ended.Sub(job.Started))
}

// describeNodes summarises the probes, with one line for all nodes that have the same GPUs, driver and ports.
func describeNodes(nodes []result.Node) (lines []string) {
	hosts := map[string][]string{}
	for _, node := range nodes {
		probe := node.Latest()
		kind := "no GPU"
		if len(probe.GPUs) > 0 {
			kind = fmt.Sprintf("%d x %s", len(probe.GPUs), cmp.Or(probe.GPUs[0].Name, "GPU"))
		}
		if probe.Driver != "" {
			kind += ", driver " + probe.Driver
		}
		up := 0
		for _, nic := range probe.NICs {
			if nic.Active() {
				up++
			}
		}
		kind += ", " + textutil.Plural(up, "RDMA port") + " up"
		hosts[kind] = append(hosts[kind], node.Host)
	}
	for _, kind := range slices.Sorted(maps.Keys(hosts)) {
		lines = append(lines, hostlist.Compress(hosts[kind])+": "+kind)
	}
	return lines
}

// pinTable sets the versions that a job pinned beside those that its runs printed.
func pinTable(job *result.Job) grid {
	seen := map[string]string{}
	for i := range job.Runs {
		maps.Copy(seen, job.Runs[i].Versions)
	}
	components := maps.Clone(seen)
	maps.Copy(components, job.Pins)
	table := grid{Columns: []column{{Title: "Component"}, {Title: "Pinned"}, {Title: "Seen in the log"}}}
	for _, name := range slices.Sorted(maps.Keys(components)) {
		table.Rows = append(table.Rows, []string{name, cmp.Or(job.Pins[name], "-"), cmp.Or(seen[name], "-")})
	}
	return table
}

func viewOfStack(stack result.Stack) stackView {
	v := stackView{Frames: stack.Frames, expectsCore: stack.Kind != result.StackOfHang}
	var nodes []string
	var ranks []int
	for _, process := range stack.Processes {
		nodes = append(nodes, process.Host)
		if process.Rank != nil {
			ranks = append(ranks, *process.Rank)
		}
		if process.Core != "" {
			v.Cores = append(v.Cores, process.Core)
		}
	}
	switch stack.Kind {
	case result.StackOfHang:
		v.Heading = "near the time limit"
	case result.StackOfGPU:
		v.Heading = "GPU: " + cmp.Or(stack.Signal, "exception")
	default:
		v.Heading = cmp.Or(stack.Signal, "crash")
	}
	v.Heading += " on " + hostlist.Compress(nodes)
	if len(ranks) > 0 {
		slices.Sort(ranks)
		v.Heading += ", " + rankList(slices.Compact(ranks))
	}
	return v
}
