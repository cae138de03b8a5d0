package sweep

import (
	"cmp"
	"slices"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/sbatch/internal/plan"
)

// conclude returns the sweep's result so far: what the steps prove, what the probes show, and the further checks of
// an acceptance.
func (d *driver) conclude() result.SweepFile {
	var extra []plan.ExtraFinding
	for _, f := range d.sharedErrors {
		extra = append(extra, plan.ExtraFinding{
			Code: f.Code, Evidence: f.Evidence, Verdict: result.Failed, Headline: f.Evidence,
		})
	}
	extra = append(extra, d.loadFindings()...)
	file := d.planner.Conclude(extra...)
	if d.finished {
		extra = slices.Concat(extra, belowReference(&file), d.unjudged(&file), d.unprobed(&file.Sweep))
		if d.Acceptance {
			extra = slices.Concat(extra, d.inventoryFindings(&file.Sweep), d.thresholdFindings())
		}
		file = d.planner.Conclude(extra...)
	} else if file.Finished {
		file.Finished = false
		file.Verdict = result.Worse(file.Verdict, result.Incomplete)
		if d.load == nil || !d.load.hasBegun { // else the load's finding has said how far it got
			file.Summary = "unfinished before the last probe"
		}
	}
	for _, pass := range d.thresholdPasses {
		file.Passes = append(file.Passes, result.SweepPass{
			Name: pass.Name, Purpose: pass.Purpose, Steps: len(pass.Steps), Failed: len(belowThreshold(pass)),
		})
		file.Steps = append(file.Steps, pass.Steps...)
	}
	file.Simulated, file.Acceptance = d.simulated, d.Acceptance
	d.addLoad(&file)
	if d.Acceptance {
		file.Summary = result.AcceptanceWord(file.Verdict) + file.Summary
	}
	return file
}

// belowReference returns a finding for the healthy nodes whose last run, alone or in a pair, has missed its reference.
// They are too close to their peers to be called bad, but the sweep must not pass.
func belowReference(file *result.SweepFile) []plan.ExtraFinding {
	if !file.Verdict.OK() {
		return nil
	}
	type key struct {
		host string
		test result.SweepTest
	}
	last := map[key]*result.SweepStep{}
	for i, step := range file.Steps {
		for _, host := range step.Hosts {
			last[key{host, step.Test}] = &file.Steps[i]
		}
	}
	var hosts []string
	shortfall := ""
	for _, host := range file.HealthyNodes {
		for _, test := range []result.SweepTest{result.TestAlone, result.TestPair, result.TestNVLink} {
			if step := last[key{host, test}]; step != nil && step.Baseline == result.Slow {
				hosts = append(hosts, host)
				shortfall = cmp.Or(shortfall, step.Shortfall)
			}
		}
	}
	if hosts == nil {
		return nil
	}
	headline := "the runs on " + hostlist.Compress(slices.Compact(hosts)) + " miss their reference"
	evidence := headline + ": " + shortfall
	return []plan.ExtraFinding{
		{Code: "reference-missed", Evidence: evidence, Verdict: result.Slow, Headline: headline},
	}
}

// unjudged returns a finding for each run on all nodes that has no reference. Agreement between the nodes is not
// enough for a pass, since all of them may be slow.
func (d *driver) unjudged(file *result.SweepFile) (findings []plan.ExtraFinding) {
	for _, step := range file.Steps {
		needsReference := step.Test == result.TestAll || step.Test == result.TestDomain && d.domains.Expected
		isKnown := slices.ContainsFunc(findings, func(f plan.ExtraFinding) bool { return f.Evidence == step.Shortfall })
		if needsReference && !isKnown && step.Baseline == result.Unjudged && (d.Acceptance || file.Verdict.OK()) {
			finding := plan.ExtraFinding{
				Code: "run-unjudged", Evidence: step.Shortfall, Verdict: result.Unjudged,
				Headline: "a run has no reference",
			}
			if d.Acceptance {
				finding.Verdict = result.Failed
			}
			findings = append(findings, finding)
		}
	}
	return findings
}

// unprobed returns a finding for the nodes that have passed although their hardware was not probed.
func (d *driver) unprobed(s *result.Sweep) []plan.ExtraFinding {
	hosts := slices.DeleteFunc(slices.Clone(s.HealthyNodes), func(host string) bool {
		t := d.firstProbe(host)
		return t != nil && t.GPUCount() > 0
	})
	if len(hosts) == 0 {
		return nil
	}
	evidence := hostlist.Compress(hosts) +
		": there was no hardware to probe, so they were judged by their bandwidth alone"
	return []plan.ExtraFinding{{Code: "nodes-unprobed", Evidence: evidence, Verdict: result.Pass}}
}
