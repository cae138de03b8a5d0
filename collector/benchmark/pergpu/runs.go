package pergpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// Part is one output's share of a run. Its pairs count from its own first result. A result that names no node is of
// the output's.
type Part struct {
	Benchmark string
	Options   map[string]string
	Results   []result.GPUResult
}

// Runs returns a run for each benchmark of each launch, with the results of all the nodes. A node's second part of a
// benchmark goes to a second run. partsOf must return new values at each call.
func (r *Reader[T]) Runs(problems *parse.Problems, partsOf func(*Output[T]) []Part) (runs []parse.NumberedRun) {
	for _, launch := range r.Launches {
		tasks := launch.Tasks
		if !launch.Ended {
			tasks = r.Tasks
		}
		b := runBuilder{blank: launch.NumberedRun, position: map[runKey]int{}, repeats: map[nodeKey]int{}}
		isComplete, ended := true, map[string]bool{}
		for i, node := range launch.nodes(tasks, r.NodeList) {
			output := launch.Outputs[i]
			parts := partsOf(output)
			if output.Mixed {
				problems.Interleaved.Add(output.Line, "several nodes write at once, and their lines have no labels")
				parts, node = faultsOnly(parts, output.Line), result.GPUID{}
			}
			for _, part := range parts {
				b.add(part, node, output.Versions)
			}
			ended[output.Source] = output.Running == 0 || output.MayEnd
			isComplete = isComplete && (ended[output.Source] || tasks[output.Source].Status != 0)
		}
		b.addFailedTasks(tasks, ended)
		runs = append(runs, b.finish(isComplete)...)
	}
	return runs
}

// hostLabel matches a label that is a host's name or address, as pdsh's is.
var hostLabel = textutil.LazyRegexp(`^(?:[A-Za-z][\w.-]*|\d+(?:\.\d+){3})$`)

// nodes names the node of each output.
func (l *Launch[T]) nodes(tasks map[string]*parse.Task, nodeList string) []result.GPUID {
	hosts, _ := hostlist.Expand(nodeList) // none, if the list is unknown
	nodes, lineOfUUID := make([]result.GPUID, len(l.Outputs)), map[string]int{}
	for i, output := range l.Outputs {
		node := &nodes[i]
		if output.Source != "" || len(l.Outputs) == 1 {
			node.Host = cmp.Or(tasks[output.Source], &parse.Task{}).Host
		}
		switch task, err := strconv.Atoi(output.Source); {
		case node.Host != "":
		case hostLabel().MatchString(output.Source):
			node.Host = output.Source
		case output.Host != "":
			node.Host = output.Host
		case len(hosts) == 1:
			node.Host = hosts[0]
		case err == nil && task < len(hosts) && len(l.Latest) == len(hosts): // a task on each node
			node.Host = hosts[task]
		case output.Source != "":
			node.Source = output.Source
		case output.IsRepeat && i > 0:
			*node = nodes[i-1]
		case len(output.Listed) > 0 && output.Listed[0].UUID != "":
			uuid := output.Listed[0].UUID
			lineOfUUID[uuid] = cmp.Or(lineOfUUID[uuid], output.Line)
			node.OutputLine = lineOfUUID[uuid]
		default:
			node.OutputLine = output.Line
		}
	}
	if !slices.ContainsFunc(nodes, func(node result.GPUID) bool { return node != nodes[0] }) {
		for i := range nodes {
			nodes[i].OutputLine = 0 // there is no other to tell it from
		}
	}
	return nodes
}

// faultsOnly returns what still holds of several nodes' mixed lines: that a GPU has failed, but not whose it is.
func faultsOnly(parts []Part, line int) []Part {
	kept := Part{Results: []result.GPUResult{{
		Status: result.GPUUnjudged, Line: line, Detail: "the nodes' lines are mixed; run it with srun --label",
	}}}
	for _, part := range parts {
		for _, r := range part.Results {
			if r.Status == result.GPUFailed {
				r.GPUID, r.Pairs = result.GPUID{Index: r.Index}, nil
				r.Figure, r.Value = "", 0
				kept.Results = append(kept.Results, r)
			}
		}
	}
	return []Part{kept}
}

// runBuilder gathers a launch's parts into runs.
type runBuilder struct {
	blank    parse.NumberedRun
	runs     []parse.NumberedRun
	position map[runKey]int
	repeats  map[nodeKey]int
}

// runKey is what the parts of one run have in common.
type runKey struct {
	benchmark, options string
	repeat             int
}

type nodeKey struct{ benchmark, node string }

func (b *runBuilder) add(part Part, node result.GPUID, versions map[string]string) {
	if len(part.Results) == 0 {
		return
	}
	counted := nodeKey{part.Benchmark, node.Node()}
	key := runKey{part.Benchmark, fmt.Sprint(part.Options), b.repeats[counted]}
	b.repeats[counted]++
	at, known := b.position[key]
	if !known {
		at, b.position[key] = len(b.runs), len(b.runs)
		run := b.blank
		run.Benchmark, run.Options = part.Benchmark, part.Options
		run.Versions = maps.Clone(versions)
		if at > 0 {
			run.Line = part.Results[0].Line
		}
		b.runs = append(b.runs, run)
	}
	run := &b.runs[at]
	offset := len(run.GPUs)
	for _, r := range part.Results {
		if r.Node() == "" {
			r.Host, r.Source, r.OutputLine = node.Host, node.Source, node.OutputLine
		}
		for i := range r.Pairs {
			r.Pairs[i].With += offset
		}
		run.GPUs = append(run.GPUs, r)
	}
}

// addFailedTasks adds a result for each task whose program could not start, or has exited before its last line.
func (b *runBuilder) addFailedTasks(tasks map[string]*parse.Task, ended map[string]bool) {
	for _, source := range slices.SortedFunc(maps.Keys(tasks), textutil.CompareNaturally) {
		task := tasks[source]
		if task.Error == "" && (task.Status == 0 || ended[source]) {
			continue
		}
		failed := result.GPUResult{
			GPUID: result.GPUID{Host: cmp.Or(task.Host, hostLabel().FindString(source))}, Line: task.Line,
			Status: result.GPUUndecided, Code: result.CodeTestNotRun,
			Detail: cmp.Or(task.Error, fmt.Sprintf("the program exited with status %d before its end", task.Status)),
		}
		if failed.Host == "" {
			failed.Source = source
		}
		if len(b.runs) == 0 {
			b.runs = append(b.runs, b.blank)
		}
		for i := range b.runs {
			b.runs[i].GPUs = append(b.runs[i].GPUs, failed)
		}
	}
}

// finish returns the runs. They are complete only if every node of the step has been heard from.
func (b *runBuilder) finish(isComplete bool) []parse.NumberedRun {
	if len(b.runs) == 0 {
		b.blank.Metrics = map[string]float64{}
		return []parse.NumberedRun{b.blank}
	}
	var all []result.GPUResult
	for i := range b.runs {
		all = append(all, b.runs[i].GPUs...)
	}
	isComplete = isComplete && len(ByNode(all)) >= b.blank.Nodes
	for i := range b.runs {
		run := &b.runs[i]
		addSkippingNodes(&run.Run, all)
		run.Complete, run.Rows = isComplete, len(run.GPUs)
		run.Nodes, run.Metrics = len(ByNode(run.GPUs)), metricsOf(run.GPUs)
	}
	return b.runs
}

// addSkippingNodes adds a skipped result for each node that is missing from a run, and has skipped some test of the
// launch. A program need not say which it skips.
func addSkippingNodes(run *result.Run, launch []result.GPUResult) {
	if !slices.ContainsFunc(run.GPUs, result.GPUResult.HasLoaded) {
		return
	}
	has := map[string]bool{}
	for _, r := range run.GPUs {
		has[r.Node()] = true
	}
	for _, r := range launch {
		if r.Status == result.GPUSkipped && r.Index == nil && !has[r.Node()] {
			has[r.Node()] = true
			r.Test = run.Benchmark
			run.GPUs = append(run.GPUs, r)
		}
	}
}

// ByNode groups results by their node, in the order of the nodes' names.
func ByNode(results []result.GPUResult) (nodes [][]result.GPUResult) {
	byName := map[string][]result.GPUResult{}
	for _, r := range results {
		byName[r.Node()] = append(byName[r.Node()], r)
	}
	for _, name := range slices.SortedFunc(maps.Keys(byName), textutil.CompareNaturally) {
		nodes = append(nodes, byName[name])
	}
	return nodes
}

// The prefixes of a figure's name in Run.Metrics.
const lowest, highest = "min_", "max_"

// metricsOf returns the lowest and the highest value of each figure.
func metricsOf(results []result.GPUResult) map[string]float64 {
	metrics := map[string]float64{}
	note := func(figure string, value float64) {
		metrics[lowest+figure] = min(cmp.Or(metrics[lowest+figure], value), value)
		metrics[highest+figure] = max(metrics[highest+figure], value)
	}
	for _, r := range results {
		if r.Value > 0 {
			note(r.Figure, r.Value)
		}
		for _, pair := range r.Pairs {
			note(r.Figure, pair.Value)
		}
	}
	return metrics
}

// Detail returns a program's message as a result keeps it.
func Detail(message string) string {
	return parse.Keep(strings.Join(strings.Fields(message), " "), parse.MaxText/2)
}
