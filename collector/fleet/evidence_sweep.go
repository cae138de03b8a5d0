package fleet

import (
	"cmp"
	"slices"

	"fabricbench/collector/result"
)

// The codes of a sweep that need a rule of their own.
const (
	nodeUnfit  = "node-unfit"
	testBroken = "test-broken"
	undecided  = "sweep-undecided"
	mismatch   = "inventory-mismatch"
)

// sweepSteps is a sweep's steps for one node, in their order.
type sweepSteps []*result.SweepStep

func hasFailed(step *result.SweepStep) bool { return step.Outcome != result.StepGood }

func fallsShort(step *result.SweepStep) bool { return hasFailed(step) || step.Baseline == result.Slow }

func meetsReference(step *result.SweepStep) bool { return step.Baseline == result.Pass }

// addSweep adds a sweep's result for each node. One that was cut short has results only for what it has finished.
func (d *draft) addSweep() {
	sweep := d.job.Sweep
	steps, excluded := map[string]sweepSteps{}, map[string]bool{}
	for i := range sweep.Steps {
		for _, host := range sweep.Steps[i].Hosts {
			steps[host] = append(steps[host], &sweep.Steps[i])
		}
	}
	for _, host := range sweep.Exclude {
		excluded[host] = true
	}
	for _, node := range sweep.Nodes {
		excluded[node.Host] = excluded[node.Host] || node.State != result.NodeHealthy
	}
	isInJob := map[string]bool{}
	for _, host := range d.hosts {
		isInJob[host] = true
	}
	unexplained := unexplainedSteps(sweep, excluded)
	// A sweep that did not end, or whose test is broken, says nothing against the nodes that it leaves undecided.
	canDoubt := sweep.Finished && !d.job.HasFinding(testBroken)

	for _, swept := range sweep.Nodes {
		node, own := d.node(swept.Host), steps[swept.Host]
		node.Place = Place{swept.Switch, swept.Domain, swept.Tray}.or(node.Place)
		node.Swept = sweep.Finished && isInJob[swept.Host]
		shown := d.hardwareDoubt(swept, node.Probe)
		isInDoubt := shown != "" || swept.State == result.NodeUndecided && slices.ContainsFunc(own, fallsShort) ||
			swept.State == result.NodeHealthy && (excluded[swept.Host] || own.leaveDoubt(unexplained))
		switch {
		case swept.State == result.NodeBad:
			node.Tested = true
			node.Faults = append(node.Faults, d.sweepFaults(swept, own, node.Faults)...)
			for i := range node.Faults {
				node.Faults[i].BurnInSeconds = burnInThatShowed(sweep, swept.Host)
			}
		case isInDoubt && canDoubt:
			node.Tested = true
			node.Faults = append(node.Faults,
				Fault{State: Untested, Code: undecided, Evidence: cmp.Or(shown, swept.Reason, sweep.Summary)})
		case swept.State == result.NodeHealthy && !isInDoubt:
			node.Tested, node.Retested = true, swept.Retested && sweep.Finished
			node.Passed = d.passedTests(swept, own)
			node.MetReference = slices.ContainsFunc(own, meetsReference)
			if sweep.BurnIn != nil && sweep.Finished {
				node.BurnInSeconds = sweep.BurnIn.Seconds
			}
		}
	}
}

// hardwareDoubt returns what a sweep has seen in a node's hardware without accusing it, or "". That is a fault which
// its neighbours share, or parts that differ from the profile.
func (d *draft) hardwareDoubt(node result.SweepNode, probe *Probe) string {
	isUndecided := node.State == result.NodeUndecided
	for _, fault := range d.job.Sweep.Faults {
		if isUndecided && fault.Host == node.Host {
			return fault.Evidence
		}
	}
	for _, finding := range d.job.Findings {
		isShared := isUndecided && probe != nil && slices.Contains(probe.Codes, finding.Code)
		differs := finding.Code == mismatch && slices.Contains(finding.Nodes, node.Host)
		if finding.Severity == result.Error && (isShared || differs) {
			return finding.Evidence
		}
	}
	return ""
}

// burnInThatShowed returns the length of a sweep's burn-in if a host has failed in it, and otherwise 0.
func burnInThatShowed(sweep *result.Sweep, host string) (seconds float64) {
	if sweep.BurnIn == nil || sweep.BurnIn.Started.IsZero() {
		return 0
	}
	for _, fault := range sweep.Faults {
		if fault.Host == host && !fault.Undecided && fault.FirstSeen.After(sweep.BurnIn.Started) {
			return sweep.BurnIn.AskedSeconds
		}
	}
	return 0
}

// unexplainedSteps returns the steps that fell short although all their nodes are said to be healthy. A crossing is
// not among them, since it tests the uplinks.
func unexplainedSteps(sweep *result.Sweep, excluded map[string]bool) map[*result.SweepStep]bool {
	unexplained := map[*result.SweepStep]bool{}
	for i := range sweep.Steps {
		step := &sweep.Steps[i]
		hasExcluded := slices.ContainsFunc(step.Hosts, func(host string) bool { return excluded[host] })
		if fallsShort(step) && !hasExcluded && step.Test != result.TestAcross {
			unexplained[step] = true
		}
	}
	return unexplained
}

// leaveDoubt reports whether one of a node's steps is unexplained, and was not made good by a later one of its kind.
// Nothing makes good wrong data.
func (steps sweepSteps) leaveDoubt(unexplained map[*result.SweepStep]bool) bool {
	for i, step := range steps {
		isRepeat := func(later *result.SweepStep) bool {
			return later.Test == step.Test && later.Workload == step.Workload
		}
		isMadeGood := step.Outcome != result.StepWrongData && slices.ContainsFunc(steps[i+1:], isRepeat)
		isDiagnostic := step.Test == result.TestRail || step.Test == result.TestSubset
		if unexplained[step] && !isMadeGood && !isDiagnostic {
			return true
		}
	}
	return false
}

// passedTests returns the tests that a healthy node has passed.
func (d *draft) passedTests(node result.SweepNode, steps sweepSteps) (tests []Test) {
	parts := node.Passed
	if parts == nil { // an earlier release has run the sweep
		parts = []result.NodePart{result.PartGPU, result.PartNIC}
	}
	for _, part := range parts {
		tests = append(tests, Test{Exercises: part, GPUs: d.job.GPUsPerNode, Nodes: steps.largestPassed(part)})
	}
	for _, step := range steps {
		test := Test{Workload: step.Workload, Exercises: partOf(step), GPUs: d.job.GPUsPerNode}
		if step.Workload != "" && !hasFailed(step) && !slices.Contains(tests, test) {
			tests = append(tests, test)
		}
	}
	return tests
}

// largestPassed returns the size of the largest run on all nodes, or on a whole domain, that has passed for a part.
func (steps sweepSteps) largestPassed(part result.NodePart) (nodes int) {
	for _, step := range steps {
		isOfPart := part == result.PartScale && step.Test == result.TestAll ||
			part == result.PartNVLink && step.Test == result.TestDomain
		if isOfPart && !fallsShort(step) {
			nodes = max(nodes, len(step.Hosts))
		}
	}
	return nodes
}

func partOf(step *result.SweepStep) result.NodePart {
	switch {
	case len(step.Hosts) == 1:
		return result.PartGPU
	case step.Domain != "":
		return result.PartNVLink
	}
	return result.PartNIC
}

// sweepFaults returns those of a bad node that its probes do not already give: one for each port at fault, or else
// one for the node.
func (d *draft) sweepFaults(node result.SweepNode, steps sweepSteps, probed []Fault) (faults []Fault) {
	fault := Fault{State: Bad, Code: node.Code, Evidence: node.Reason}
	switch step := steps.showing(node); {
	case node.Code == nodeUnfit && probed != nil:
		return nil
	case node.Code == nodeUnfit:
		fault.Test.Probe = true
	case step == nil: // the scheduler has lost it
		fault.Test = Test{Exercises: cmp.Or(node.Failed, result.PartGPU), GPUs: d.job.GPUsPerNode}
	default:
		fault.Test = Test{
			Workload: step.Workload, Exercises: cmp.Or(node.Failed, partOf(step)), GPUs: d.job.GPUsPerNode,
			Step: step.Test, Pass: step.Pass,
		}
		if step.Test == result.TestAll || step.Test == result.TestDomain || step.Test == result.TestSubset {
			fault.Test.Nodes = len(step.Hosts)
		}
	}
	for _, name := range node.NICs {
		ofPort := fault
		ofPort.Part = Part{Kind: Port, Name: name}
		faults = append(faults, ofPort)
	}
	if faults == nil {
		faults = append(faults, fault)
	}
	return faults
}

// showing returns the step that shows a bad node's fault: the last that has failed in the part at fault, or nil.
func (steps sweepSteps) showing(node result.SweepNode) (found *result.SweepStep) {
	for _, step := range steps {
		isOfPart := node.Failed == "" || node.Failed == result.PartScale || node.Failed == partOf(step)
		// A failure alone explains those with partners.
		if hasFailed(step) && isOfPart && (found == nil || len(step.Hosts) <= len(found.Hosts)) {
			found = step
		}
	}
	return found
}
