package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/internal/catalogue"
	"fabricbench/collector/result"
)

// gpuCodes are those of the findings about GPU results, root cause first.
var gpuCodes = []string{
	result.CodeWrongData, result.CodeTestFailed, result.CodeWorkerDied, result.CodeGPUMissing, result.CodeTestNotRun,
	result.CodeSlowGPU, result.CodeSlowPair, result.CodeTestWarning, result.CodeTestSkipped,
}

// mostQuoted is how many results a finding describes. It lists all their GPUs.
const mostQuoted = 8

// AssessGPUs compares the GPUs of each of a job's runs with each other, and gives their results the statuses that
// follow from the log alone. It returns a finding for each kind of fault in the job's last attempt.
func AssessGPUs(job *result.Job) (findings []result.Finding) {
	byCode := map[string][]placedResult{}
	for i := range job.Runs {
		run := &job.Runs[i]
		if run.GPUs == nil {
			continue
		}
		comparePeers(run, registry.Of(run))
		spareSharedFaults(run)
		addMissingGPUs(run, job.GPUsPerNode)
		for n := range run.GPUs {
			if r := &run.GPUs[n]; r.Code != "" && run.Attempt == job.Attempts {
				byCode[r.Code] = append(byCode[r.Code], placedResult{r, run})
			}
		}
	}
	for _, code := range gpuCodes {
		if results := byCode[code]; results != nil {
			findings = append(findings, gpuFinding(code, results))
		}
	}
	return findings
}

// placedResult is a result and its run.
type placedResult struct {
	*result.GPUResult
	run *result.Run
}

// spareSharedFaults withdraws the accusations of a test that has failed on every GPU of several nodes, since the
// image or a setting is then the likelier cause.
func spareSharedFaults(run *result.Run) {
	nodes, hasOthers := map[string]map[string]bool{}, map[string]bool{}
	for _, r := range run.GPUs {
		if nodes[r.Test] == nil {
			nodes[r.Test] = map[string]bool{}
		}
		nodes[r.Test][r.Node()] = true
		hasOthers[r.Test] = hasOthers[r.Test] || r.Status != result.GPUFailed
	}
	for i := range run.GPUs {
		if r := &run.GPUs[i]; !hasOthers[r.Test] && len(nodes[r.Test]) > 1 {
			r.Status = result.GPUUndecided
			r.Detail += " (as on every GPU of every node, so none is accused)"
		}
	}
}

// addMissingGPUs adds a result for each node on which a complete run has tested fewer GPUs than the job asked for, or
// if that is unknown, than on another node of their model. It is the node's fault only if the job asked for them, and
// another node had them all.
func addMissingGPUs(run *result.Run, asked int) {
	tested, first := map[string]map[int]bool{}, []result.GPUResult{}
	most, mostOfModel := 0, map[string]int{}
	for _, r := range run.GPUs {
		if r.Index == nil {
			continue
		}
		if tested[r.Node()] == nil {
			tested[r.Node()], first = map[int]bool{}, append(first, r)
		}
		tested[r.Node()][*r.Index] = true
		most = max(most, len(tested[r.Node()]))
		mostOfModel[r.Model] = max(mostOfModel[r.Model], len(tested[r.Node()]))
	}
	for _, r := range first {
		count, expected := len(tested[r.Node()]), cmp.Or(asked, mostOfModel[r.Model])
		if !run.Complete || count >= expected || r.Code == result.CodeTestNotRun {
			continue
		}
		missing := result.GPUResult{
			GPUID: result.GPUID{Host: r.Host, Source: r.Source, OutputLine: r.OutputLine},
			Test:  run.Benchmark, Line: r.Line, Status: result.GPUUnjudged,
			Detail: fmt.Sprintf("only %d of a node's %d GPUs were tested", count, expected),
		}
		switch {
		case asked == 0:
			missing.Detail = fmt.Sprintf("%s has tested %d GPUs, and another node %d", r.Node(), count, expected)
		case most >= asked:
			missing.Status, missing.Code = result.GPUFailed, result.CodeGPUMissing
		}
		run.GPUs = append(run.GPUs, missing)
		run.Rows++
	}
}

// gpuFinding folds the results of one code. Its nodes are those that the results accuse.
func gpuFinding(code string, results []placedResult) result.Finding {
	finding, first := catalogue.Finding(code), results[0]
	entry, _ := catalogue.Lookup(code)
	finding.Advice = entry.AdviceFor(first.run.Tool)
	finding.File, finding.Line = first.run.File, first.Line
	if code == result.CodeTestSkipped {
		finding.Evidence = describeSkipped(results)
		return finding
	}
	finding.Count, finding.Evidence = len(results), describeResult(first.GPUResult)
	for _, r := range results[1:min(len(results), mostQuoted)] {
		finding.Context = append(finding.Context, describeResult(r.GPUResult))
	}
	isListed := map[string]bool{}
	for _, r := range results {
		if r.Status.Accuses() {
			finding.Nodes = append(finding.Nodes, r.Host)
			if task, err := strconv.Atoi(r.Source); err == nil && !slices.Contains(finding.Ranks, task) {
				finding.Ranks = append(finding.Ranks, task)
			}
		}
		if r.Index != nil && code != result.CodeTestNotRun && !isListed[r.Name()] {
			isListed[r.Name()] = true
			finding.GPUs = append(finding.GPUs, r.GPUID)
		}
	}
	if finding.Nodes = sortedSet(finding.Nodes); len(finding.Nodes) == 0 {
		finding.Nodes = nil
	}
	slices.Sort(finding.Ranks)
	return finding
}

// describeResult says which GPU has shown what in which test.
func describeResult(r *result.GPUResult) string {
	name := r.Name()
	if id := cmp.Or(r.UUID, r.BusID); id != "" {
		name += " (" + id + ")"
	}
	subject := slices.DeleteFunc([]string{name, r.Test}, func(part string) bool { return part == "" })
	return strings.TrimPrefix(strings.Join(subject, " in ")+": "+cmp.Or(r.Detail, string(r.Status)), ": ")
}

// describeSkipped names each test that was skipped somewhere.
func describeSkipped(results []placedResult) string {
	var tests []string
	for _, r := range results {
		if !slices.Contains(tests, r.Test) {
			tests = append(tests, r.Test)
		}
	}
	return "skipped or waived: " + strings.Join(tests, ", ")
}
