package fleet

import (
	"cmp"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// gpuTest is the results of one test of each GPU on one node.
type gpuTest struct {
	host    string
	test    Test
	results []*result.GPUResult
}

// gpuTests sorts the GPU results of a job's last attempt by node and test. It leaves out those that were skipped, those
// whose node is unknown, and all but the faults of a node whose GPUs no test has loaded.
func (d *draft) gpuTests() (tests []*gpuTest) {
	type key struct{ host, test string }
	byKey := map[key]*gpuTest{}
	for i := range d.job.Runs {
		run := &d.job.Runs[i]
		isLoaded := map[string]bool{}
		for _, r := range run.GPUs {
			isLoaded[r.Node()] = isLoaded[r.Node()] || r.HasLoaded()
		}
		for n := range run.GPUs {
			r, host := &run.GPUs[n], run.GPUs[n].Host
			if host == "" && len(d.hosts) == 1 && run.Nodes <= 1 {
				host = d.hosts[0]
			}
			counts := run.Complete && isLoaded[r.Node()] && r.Status != result.GPUSkipped || r.Status.Accuses()
			if !d.isNode(host) || run.Attempt != d.job.Attempts || !counts {
				continue
			}
			k := key{host, r.Test}
			if byKey[k] == nil {
				test := Test{Workload: cmp.Or(d.job.Workload, run.Tool), Benchmark: r.Test, Exercises: result.PartGPU}
				byKey[k] = &gpuTest{host: host, test: test}
				tests = append(tests, byKey[k])
			}
			byKey[k].add(r)
		}
	}
	return tests
}

func (t *gpuTest) add(r *result.GPUResult) {
	t.results = append(t.results, r)
	if r.Index != nil && t.test.GPUMask&gpuBit(*r.Index) == 0 {
		t.test.GPUMask |= gpuBit(*r.Index)
		t.test.GPUs++
	}
}

// gpuBit returns a GPU's bit in a mask. No node has so many GPUs that two share one.
func gpuBit(index int) uint64 { return 1 << (uint(index) % 64) }

// isClean reports whether a test has found nothing wrong with a GPU, and has left nothing open.
func isClean(r *result.GPUResult) bool {
	return r.Status == result.GPUPassed || r.Status == result.GPUUnjudged && r.Code == "" && r.Detail == ""
}

// addGPUTests adds the faults that the tests of each GPU show, and the tests that each node has passed.
func (d *draft) addGPUTests() {
	tests, isOpen := d.gpuTests(), map[string]bool{}
	for _, t := range tests {
		isOpen[t.host] = isOpen[t.host] || !all(t.results, isClean)
	}
	hasPassed := func(r *result.GPUResult) bool { return r.Status == result.GPUPassed }
	wasCompared := func(r *result.GPUResult) bool { return hasPassed(r) || r.Peers > 0 }
	for _, t := range tests {
		node := d.node(t.host)
		for _, r := range t.results {
			if r.Status.Accuses() {
				node.Tested = true
				node.Faults = append(node.Faults, gpuFault(r, t.test))
			}
		}
		switch {
		case !all(t.results, isClean):
		case !isOpen[t.host] && all(t.results, wasCompared):
			node.Tested = true
			node.Passed = append(node.Passed, t.test)
			node.MetReference = node.MetReference || all(t.results, hasPassed)
		default:
			node.Completed = append(node.Completed, t.test)
		}
	}
}

func gpuFault(r *result.GPUResult, test Test) Fault {
	test.GPUMask = 0
	fault := Fault{State: Bad, Code: r.Code, Test: test}
	if r.Index != nil {
		fault.Part = Part{Kind: GPU, Name: gpuName(*r.Index), Index: *r.Index, ID: r.UUID}
	}
	subject := fault.Part.Name + " in " + test.Workload
	if r.Test != "" && !strings.EqualFold(r.Test, test.Workload) {
		subject += " " + r.Test
	}
	fault.Evidence = strings.TrimSpace(subject) + ": " + cmp.Or(r.Detail, string(r.Status))
	return fault
}

func all[T any](values []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(values, func(value T) bool { return !holds(value) })
}
