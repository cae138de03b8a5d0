package burnin

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/benchmark/gpuburn"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// GPUBurn is the workload that loads the GPUs in a burn-in.
const GPUBurn = gpuburn.Tool

// Gap is why a GPU workload has not tested a node.
type Gap struct {
	Why      string
	IsAbsent bool // the program is not there
}

// workloadRecord is how a GPU workload has gone on one node.
type workloadRecord struct {
	ranAt     time.Time // when its last complete run began; zero if there was none
	gap       *Gap
	log       string // of that run, or the one that shows the gap
	hasWarned bool
	skipped   map[string]bool // the tests that the program has left out
}

func (n *node) recordOf(workload string) *workloadRecord {
	if n.workloads[workload] == nil {
		n.workloads[workload] = &workloadRecord{skipped: map[string]bool{}}
	}
	return n.workloads[workload]
}

// GPUStep is what one step of a GPU workload has shown of one node.
type GPUStep struct {
	Host    string
	Results []result.GPUResult // judged against the other GPUs of that step
	HasEnd  bool               // the program has ended by itself
	Log     string
}

// RecordGPUs takes in a node's part of a step. It returns why that is no complete test, or "" if it is one or has
// shown a fault.
func (j *Judge) RecordGPUs(workload string, step GPUStep, span Span) (whyIncomplete string) {
	n := j.byHost[step.Host]
	record := n.recordOf(workload)
	hasResult, hasFault := false, false
	for _, r := range slices.SortedStableFunc(slices.Values(step.Results), byStatus) {
		switch {
		case r.Code == result.CodeTestNotRun:
			whyIncomplete = cmp.Or(whyIncomplete, r.Detail)
		case r.Status == result.GPUSkipped:
			record.skipped[r.Test] = true
		case r.Status.Accuses() || r.Status == result.GPUUndecided && r.Detail != "":
			f := gpuResultFault(workload, r, step, Span{record.ranAt, span.To})
			j.add(f)
			hasFault = true
		case r.Code == result.CodeTestWarning:
			record.hasWarned, hasResult = true, hasResult || !r.NoLoad
		case r.Status == result.GPUUnjudged && r.Value == 0:
			whyIncomplete = cmp.Or(whyIncomplete, r.Detail)
		case r.NoLoad:
		default:
			hasResult = true
		}
		if workload == GPUBurn && r.Value > 0 && r.Peers > 0 {
			n.load.GPUPercent = lowest(n.load.GPUPercent, math.Floor(1000*r.Value/r.Peers)/10)
		}
	}
	switch {
	case hasFault:
	case whyIncomplete != "":
		return whyIncomplete
	case !step.HasEnd:
		return "it did not end in time"
	case !hasResult && slices.ContainsFunc(step.Results, func(r result.GPUResult) bool { return r.NoLoad }):
		return "it has checked only the software, and loaded no GPU"
	case !hasResult:
		return "it gave no result"
	}
	record.ranAt, record.log = span.From, step.Log
	return ""
}

// AddLoadTime counts a stretch of gpu-burn towards a node's time under load.
func (j *Judge) AddLoadTime(host string, span Span) {
	j.byHost[host].load.Seconds += span.To.Sub(span.From).Seconds()
}

func byStatus(a, b result.GPUResult) int {
	return slices.Index(result.GPUStatuses, a.Status) - slices.Index(result.GPUStatuses, b.Status)
}

func gpuResultFault(workload string, r result.GPUResult, step GPUStep, span Span) *Fault {
	verdict := result.Failed
	switch {
	case r.Code == result.CodeWrongData:
		verdict = result.WrongData
	case r.Status == result.GPUSlow || r.Status == result.GPUUndecided && r.Value > 0:
		verdict = result.Slow
	}
	f := &Fault{Code: nodeCodes[verdict], Verdict: verdict, TimedFault: result.TimedFault{
		Host: step.Host, Criterion: result.CriterionCode(workload), Part: result.PartGPU, Workload: workload,
		Undecided:  !r.Status.Accuses(),
		BeganAfter: span.From, FirstSeen: span.To, Logs: []string{step.Log},
	}}
	f.Evidence = workload
	if r.Index != nil {
		f.Device = gpuName(*r.Index)
		f.Evidence = f.Device + " in " + f.Evidence
	}
	if r.Test != "" && workload != GPUBurn {
		f.Evidence += "'s " + r.Test
	}
	f.Evidence += ": " + textutil.Clip(r.Detail, maxDetail)
	return f
}

// maxDetail is how many bytes of a program's own words a fault keeps.
const maxDetail = 300

// RecordHang makes a node bad on which a workload has hung twice, though it runs on others.
func (j *Judge) RecordHang(workload string, host, log string, span Span) {
	j.add(&Fault{Code: nodeCodes[result.Failed], Verdict: result.Failed, TimedFault: result.TimedFault{
		Host: host, Criterion: result.CriterionCode(workload), Part: result.PartGPU, Workload: workload,
		Evidence:   "hangs in " + workload,
		BeganAfter: j.byHost[host].recordOf(workload).ranAt, FirstSeen: span.To, Logs: []string{log},
	}})
}

// RecordGap notes that a workload cannot test a node, so that it is not tried there again.
func (j *Judge) RecordGap(workload string, host string, gap Gap, log string) {
	gap.Why = textutil.Clip(gap.Why, maxDetail)
	record := j.byHost[host].recordOf(workload)
	record.gap, record.log = &gap, log
}

// HasGap reports whether a workload has been given up on a node.
func (j *Judge) HasGap(workload string, host string) bool {
	return j.byHost[host].recordOf(workload).gap != nil
}

// Gaps returns the hosts that a workload has not tested, by the reason. It leaves out those that are bad.
func (j *Judge) Gaps(workload string) map[Gap][]string {
	gaps := map[Gap][]string{}
	for _, n := range j.nodes {
		if gap := n.recordOf(workload).gap; gap != nil && !n.isBad() {
			gaps[*gap] = append(gaps[*gap], n.host)
		}
	}
	return gaps
}

// Tested returns the hosts on which a workload has run to its end, or has shown a fault.
func (j *Judge) Tested(workload string) []string {
	return hostsOf(j.nodesThat(func(n *node) bool { return !n.recordOf(workload).ranAt.IsZero() }))
}

// WorkloadSteps returns a workload's result on each node as a step of that node alone. It leaves out the nodes that it
// has neither passed nor failed.
func (j *Judge) WorkloadSteps(workload string) (steps []result.SweepStep) {
	for _, n := range j.nodes {
		record := n.recordOf(workload)
		step := result.SweepStep{
			Pass: workload, Test: result.TestWorkload, Workload: workload, Hosts: []string{n.host},
			Outcome: result.StepGood, Log: record.log,
		}
		if at := slices.IndexFunc(n.faults, func(f *Fault) bool { return f.Workload == workload }); at >= 0 {
			step.Outcome, step.Log = outcomeOf(n.faults[at].Verdict), cmp.Or(n.faults[at].Logs...)
		} else if record.ranAt.IsZero() || record.gap != nil {
			continue
		}
		steps = append(steps, step)
	}
	return steps
}

func outcomeOf(verdict result.Verdict) result.StepOutcome {
	switch verdict {
	case result.WrongData:
		return result.StepWrongData
	case result.Slow:
		return result.StepSlow
	}
	return result.StepCrashed
}

// WorkloadCriterion returns the criterion that a workload finds no fault, and the tests that its program has skipped.
func (j *Judge) WorkloadCriterion(workload string) (c result.Criterion, skipped []result.Omission) {
	code, tested := result.CriterionCode(workload), len(j.Tested(workload))
	c = result.Criterion{Code: code, Name: workload, Limit: "no faulty or slow GPU", Nodes: j.Missing(code)}
	warned := hostsOf(j.nodesThat(func(n *node) bool { return n.recordOf(workload).hasWarned }))
	switch {
	case c.Nodes != nil:
		c.Figure, c.Result = "faults on "+textutil.Plural(len(c.Nodes), "node"), result.CriterionMissed
	case warned != nil:
		c.Figure, c.Result = "warnings on "+textutil.Plural(len(warned), "node"), result.CriterionWarning
		c.Nodes = warned
	case tested == 0:
		c.Result = result.CriterionNotTested
	default:
		c.Figure, c.Result = "no fault on "+textutil.Plural(tested, "node"), result.CriterionMet
	}
	byTests := map[string][]string{}
	for _, n := range j.nodes {
		if tests := slices.Sorted(maps.Keys(n.recordOf(workload).skipped)); tests != nil {
			byTests[strings.Join(tests, ", ")] = append(byTests[strings.Join(tests, ", ")], n.host)
		}
	}
	for _, tests := range slices.Sorted(maps.Keys(byTests)) {
		skipped = append(skipped, result.Omission{
			What: "Parts of " + workload, Why: "the program skipped " + tests, Nodes: byTests[tests],
		})
	}
	return c, skipped
}
