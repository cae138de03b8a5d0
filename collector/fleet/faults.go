package fleet

import (
	"cmp"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// slow is the code of a fault that a run's verdict gives, and no finding.
const slow = string(result.Slow)

// speedCodes are those of the faults that only a reference can disprove.
var speedCodes = []string{slow, "node-slow", "nic-faulty", result.CodeSlowGPU}

// wrongDataCodes are those of the faults that only a check of the results can disprove.
var wrongDataCodes = []string{result.CodeWrongData, "node-wrong-data"}

// slowFault returns what a slow run says of each of its nodes. Even of a single one it proves nothing, since a
// setting or the image may be the cause.
func slowFault(test Test, nodes int) Fault {
	name := cmp.Or(test.Benchmark, test.Workload)
	if nodes == 1 && test.Exercises == result.PartGPU {
		return Fault{State: Suspect, Code: slow, Evidence: name + " is slow on this node by itself", Test: test}
	}
	evidence := name + " is slow on " + textutil.Plural(max(nodes, 2), "node")
	return Fault{State: Untested, Code: slow, Evidence: evidence, Test: test}
}

// addResult updates a node by what a job says of it, and by the counters that have risen.
func (f *Fleet) addResult(job *Job, r *nodeResult, rising []Fault) {
	node := r.node
	node.Place = node.Place.or(r.Place)
	if job.IsSweep { // it has the scheduler's name for a rack, and a probe only its UUID
		node.Place = r.or(node.Place)
	}
	if job.IsSweep || job.IsTest && !job.Unlisted && (r.Tested || r.Faults != nil) {
		node.Target = job.Target
	}
	if r.Host != "" {
		node.Host = r.Host // the scheduler's name for it
	}
	// A job of unknown date can accuse a node, but cannot clear what may have come after it.
	canClear := r.Faults == nil && !job.Redated
	isRetest := r.Retested && r.Passed != nil && canClear
	if isRetest {
		rising = nil // they rose before the repair
		for i := range node.Parts {
			node.Parts[i].Trends = nil
		}
	}
	if r.Tested {
		node.Tested = job.Time
	}
	if r.Tested || r.Swept {
		node.Tried = job.Time
	}
	if r.Passed != nil && r.Faults == nil {
		passed := pass{job.Source, r.Passed[0], isRetest, r.BurnInSeconds > 0, r.MetReference}
		f.tell(node, job, Passed, describePass(passed))
		if r.MetReference || !node.Pass.MetReference {
			node.Pass = passed
		}
	}
	wasRepaired := canClear && f.clearFaults(job, r, rising, isRetest)
	if wasRepaired || isRetest {
		f.Usage.Periods[node.Period].WasBad = wasRepaired
		node.Period = f.Usage.newPeriod()
	}
	for _, fault := range slices.Concat(r.Faults, rising) {
		f.addFault(job, node, fault)
	}
}

// clearFaults removes the faults that a result disproves, and reports whether one of them had made the node bad.
func (f *Fleet) clearFaults(job *Job, r *nodeResult, rising []Fault, isRetest bool) (wasBad bool) {
	r.node.Faults = slices.DeleteFunc(r.node.Faults, func(fault Fault) bool {
		isShownAgain := slices.ContainsFunc(rising, fault.isSame)
		// A stand-in says nothing of what a real test has proven.
		isOutranked := job.Source.Simulated && !fault.Last.Simulated && fault.State == Bad
		if isShownAgain || isOutranked || !r.disproves(&fault, isRetest) {
			return false
		}
		wasBad = wasBad || fault.State == Bad
		f.tell(r.node, job, Cleared, "cleared: "+describeFault(fault))
		return true
	})
	return wasBad
}

// disproves reports whether a result shows that a fault is gone.
func (r *nodeResult) disproves(fault *Fault, isRetest bool) bool {
	isSweep := slices.ContainsFunc(r.Passed, Test.InSweep)
	if isRetest && fault.State != Bad || isSweep && fault.State == Untested {
		return true
	}
	// The node had passed the short tests just before the burn-in, so passing them again shows nothing.
	if !isRetest && r.BurnInSeconds < fault.BurnInSeconds {
		return false
	}
	tests := r.Passed
	if !slices.Contains(speedCodes, fault.Code) {
		tests = slices.Concat(tests, r.Completed)
	}
	if !fault.Test.Probe {
		return slices.ContainsFunc(tests, func(test Test) bool { return test.repeats(fault) })
	}
	// Bandwidth alone proves no part, since NCCL routes round a weak one.
	if r.Probe == nil || r.Probe.stillShows(fault) {
		return false
	}
	return isRetest || r.Probe.sees(fault.Part) &&
		slices.ContainsFunc(tests, func(test Test) bool { return test.loads(fault.Part, r.Probe.gpus()) })
}

// repeats reports whether a test covers the one that showed a fault.
func (t Test) repeats(fault *Fault) bool {
	earlier := fault.Test
	hasItsGPUs := t.GPUs == 0 || t.GPUs >= earlier.GPUs
	if t.GPUMask != 0 && fault.Part.Kind == GPU {
		hasItsGPUs = t.GPUMask&gpuBit(fault.Part.Index) != 0
	}
	switch {
	case !hasItsGPUs, t.Unchecked && slices.Contains(wrongDataCodes, fault.Code):
		return false
	case t.Nodes < earlier.Nodes:
		return false
	case t.InSweep():
		return t.Exercises == cmp.Or(earlier.Exercises, result.PartNIC) && earlier.isCoveredBySweep()
	}
	// A run between nodes also loads each of them by itself.
	isAsWide := t.Exercises == earlier.Exercises || earlier.Exercises == "" ||
		earlier.Exercises == result.PartGPU && t.Port == ""
	return t.Workload == earlier.Workload && agree(t.Benchmark, earlier.Benchmark) && t.Port == earlier.Port && isAsWide
}

// isCoveredBySweep reports whether a sweep's collectives load all that a test does. They do not stand in for a test
// of a GPU's memory or arithmetic, nor for a plug-in.
func (t Test) isCoveredBySweep() bool {
	subject := registry.Find(t.Workload, nil).Subject
	return t.InSweep() || subject == benchmark.GPULinks || subject == benchmark.NICPair
}

// loads reports whether a test puts load on a part of a node that has so many GPUs.
func (t Test) loads(part Part, gpus int) bool {
	usesAllGPUs := t.Port == "" && (t.GPUs == 0 || t.GPUs >= gpus)
	switch part.Kind {
	case Port:
		return t.Exercises == result.PartNIC && (t.Port == part.Name || usesAllGPUs)
	case GPU:
		return usesAllGPUs
	}
	return true
}

// stillShows reports whether a probe has a fault's code again, even as a warning, or a fault of a whole rail.
func (p *Probe) stillShows(fault *Fault) bool {
	return fault.State == Bad && slices.Contains(p.Codes, fault.Code) ||
		fault.Part.Kind == Port && slices.Contains(p.Codes, "rail-faulty")
}

// sees reports whether a probe has found a part. For the whole node any part will do.
func (p *Probe) sees(part Part) bool {
	return slices.ContainsFunc(p.Parts, func(seen ProbedPart) bool { return part.Kind == "" || seen.isAt(part) })
}

func (p *Probe) gpus() (count int) {
	for _, part := range p.Parts {
		if part.Kind == GPU {
			count++
		}
	}
	return count
}

// isSame reports whether two faults are one, shown twice.
func (f Fault) isSame(other Fault) bool {
	a, b := f.Test, other.Test
	a.Pass, a.Step, a.Nodes = b.Pass, b.Step, b.Nodes
	return f.Code == other.Code && f.Part.isAt(other.Part) && a == b
}

// addFault opens a fault, or notes that an open one has been shown again.
func (f *Fleet) addFault(job *Job, node *record, fault Fault) {
	if part := node.partAt(fault.Part); part != nil && agree(part.ID, fault.Part.ID) {
		fault.Part.Address, fault.Part.ID = part.Address, cmp.Or(fault.Part.ID, part.ID)
	}
	fault.First, fault.Last, fault.Times = job.Source, job.Source, 1
	f.tell(node, job, eventKinds[fault.State], describeFault(fault))
	if fault.State == Bad {
		node.Pass = pass{}
	}
	at := slices.IndexFunc(node.Faults, fault.isSame)
	if at < 0 {
		node.Faults = append(node.Faults, fault)
		return
	}
	known := node.Faults[at]
	fault.First, fault.Times = known.First, known.Times
	if known.Last.Path != job.Path || !known.Last.Time.Equal(job.Time) {
		fault.Times++
	}
	if compareStates(fault.State, known.State) > 0 || fault.Last.Simulated && !known.Last.Simulated {
		return // the weaker evidence adds nothing
	}
	node.Faults[at] = fault
}

// startAfresh makes void what a node has passed and what jobs have held against it, since its hardware has changed.
func (f *Fleet) startAfresh(node *record) {
	node.Pass = pass{}
	node.Faults = slices.DeleteFunc(node.Faults, func(fault Fault) bool {
		return fault.State != Bad && fault.Part.Kind == ""
	})
	if f.Usage.Periods[node.Period].Weeks != nil {
		f.Usage.Periods[node.Period].WasBad = true
		node.Period = f.Usage.newPeriod()
	}
}
