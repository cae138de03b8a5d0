package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
)

// evidence is what one rule, the parser or the debugger has seen in one file.
type evidence struct {
	rule // its severity and kind change with what else the job shows
	ruleMatch
	file     *File
	survived bool // it was an error until the job went on
}

// compare orders evidence as its findings are ordered: root cause first.
func (e *evidence) compare(other *evidence) int {
	kinds := 0
	if e.severity == result.Error {
		kinds = int(e.kind - other.kind)
	}
	files := strings.Compare(e.file.Name, other.file.Name)
	return cmp.Or(worstFirst(e.severity, other.severity), kinds, files, e.Line-other.Line)
}

func (e *evidence) isTimeLimit() bool { return e.code == "time-limit" || e.code == "slurm-time-limit" }

// gather returns a job's evidence in the order in which it is best quoted: the parser's and the debugger's, and then
// by the order of the rules.
func (t *Table) gather(job *result.Job, files []File) []*evidence {
	hasContext := func(rule int) bool {
		with := t.rules[rule].with
		return with == nil || slices.ContainsFunc(files, func(file File) bool { return file.saw(with) })
	}
	var structural, matched []*evidence
	for i := range files {
		file := &files[i]
		structural = append(structural, t.parserEvidence(file)...)
		for _, match := range file.Matches {
			if hasContext(match.Rule) && !slices.ContainsFunc(match.Instead, hasContext) {
				matched = append(matched, &evidence{rule: t.rules[match.Rule], ruleMatch: *match, file: file})
			}
		}
	}
	if job.ExitStatus == nil || *job.ExitStatus != 0 { // else the ranks were only slow
		outOfTime := slices.ContainsFunc(matched, (*evidence).isTimeLimit)
		structural = append(structural, t.stackEvidence(job.Stacks, &files[0], outOfTime)...)
	}
	slices.SortStableFunc(matched, func(a, b *evidence) int { return a.Rule - b.Rule })
	return slices.DeleteFunc(append(structural, matched...), func(e *evidence) bool { return e.severity == ignore })
}

// parserEvidence returns the faults that no one line's wording shows.
func (t *Table) parserEvidence(file *File) (all []*evidence) {
	add := func(code string, seen parse.Occurrence, hosts ...string) *evidence {
		if seen.Count == 0 {
			return nil
		}
		e := &evidence{rule: *t.first[code], ruleMatch: ruleMatch{Occurrence: seen}, file: file}
		e.has, e.exception = nil, noException // these belong to the rule's own lines
		e.forgivenBy = forgivenByNothing
		for _, host := range hosts {
			e.Origins.Values = append(e.Origins.Values, namedOrigin(host, unknown))
		}
		all = append(all, e)
		return e
	}
	// A slow path is a warning, though the same code is an error where a line says that the program gave up.
	addSlowPath := func(code string, seen parse.HostOccurrence) {
		if e := add(code, seen.Occurrence, seen.Hosts...); e != nil {
			e.variant = "slow-path"
			if own := t.Adjust([]result.Finding{{Code: code, Severity: result.Warning}}); len(own) > 0 {
				e.severity = own[0].Severity
			}
		}
	}
	problems := &file.Facts.Problems
	add("wrong-data", problems.WrongData)
	add("mpi-singleton-ranks", problems.Singletons)
	add("too-many-results", problems.Full)
	add("interleaved-runs", problems.Interleaved)
	add("unreadable-row", problems.Unreadable)
	add("line-too-long", problems.LongLine)
	add("sharp-unavailable", problems.SHARPUnused)
	addSlowPath("socket-fallback", problems.Sockets)
	addSlowPath("no-gpudirect-rdma", problems.NoGPUDirect)
	addSlowPath("nics-differ", problems.FewerNICs)
	if file.Facts.Paths.Sweep.Path != "" { // its conclusions say why it ends as it does
		return all
	}
	if e := add("unknown-failure", problems.BadExit); e != nil {
		e.kind = scriptFailure
	}
	return all
}

// stackEvidence returns what the debugger has seen.
func (t *Table) stackEvidence(stacks []result.Stack, log *File, outOfTime bool) (all []*evidence) {
	stalled, largest := 0, 0
	allNodes := map[string]bool{}
	for _, stack := range stacks {
		if stack.Kind == result.StackOfHang {
			stalled += len(stack.Processes)
			largest = max(largest, len(stack.Processes))
			maps.Copy(allNodes, nodesOf(stack))
		}
	}
	for _, stack := range stacks {
		code, what := "rank-crashed", stack.Signal
		switch {
		case stack.Kind == result.StackOfCrash && stack.Signal == "": // no debugger has read it
			continue
		case stack.Kind == result.StackOfGPU:
			code = "gpu-exception"
		case stack.Signal == "SIGSEGV":
			code = "segfault"
		case stack.Kind == result.StackOfHang && (len(stack.Processes) == largest || 2*largest <= stalled):
			continue
		case stack.Kind == result.StackOfHang && len(allNodes) > 1 && len(nodesOf(stack)) == len(allNodes):
			continue // a role that every node has
		case stack.Kind == result.StackOfHang:
			code, what = "odd-stack", fmt.Sprintf("%d of %d ranks waited", len(stack.Processes), stalled)
		}
		e := &evidence{rule: *t.first[code], file: log}
		e.forgivenBy = forgivenByNothing
		if len(stack.Frames) > 0 {
			what += " in " + stack.Top()
		}
		if code == "odd-stack" && !outOfTime && e.severity == result.Error {
			e.severity = result.Warning // the job may yet end well
		}
		e.Add(stack.Line, cmp.Or(what, "a GPU's dump"))
		e.Count = len(stack.Processes)
		for _, process := range stack.Processes {
			e.Origins.Values = append(e.Origins.Values, namedOrigin(process.Host, *cmp.Or(process.Rank, new(unknown))))
		}
		all = append(all, e)
	}
	return all
}

func nodesOf(stack result.Stack) map[string]bool {
	nodes := map[string]bool{}
	for _, process := range stack.Processes {
		nodes[process.Host] = true
	}
	return nodes
}
