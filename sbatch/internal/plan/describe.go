package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
)

// faultReport is a bad node's fault as the user sees it.
type faultReport struct {
	code, reason string
	verdict      result.Verdict
	nics         []string
	percent      float64
	steps        []*step // the evidence, the strongest first
}

var nodeCodes = map[result.Verdict]string{
	result.Slow: "node-slow", result.Failed: "node-fails", result.WrongData: "node-wrong-data",
}

// faultReport describes the fault of a bad node. It names NICs if some of the node's rails have failed, but not all.
func (n *node) faultReport() faultReport {
	if f := n.fault; f.code != "" {
		report := faultReport{code: f.code, reason: f.reason, nics: f.nics, steps: f.steps}
		report.verdict = cmp.Or(f.verdict, result.Failed)
		if f.steps != nil {
			report.verdict, report.percent = verdictOf(filter(f.steps, (*step).failed)), f.steps[0].Percent
		}
		return report
	}
	steps := filter(n.fault.steps, (*step).failed)
	slices.Reverse(steps) // the last had a good partner
	verdict := verdictOf(steps)
	report := faultReport{code: nodeCodes[verdict], verdict: verdict, percent: steps[0].Percent, steps: steps}
	if !n.failsInPairs() {
		report.reason = symptomOf(steps) + " by itself"
		return report
	}
	report.reason = symptomOf(steps) + " between nodes"
	if n.railTests == nil || len(n.railTests) < len(n.rails) {
		return report
	}
	rails := filter(n.railTests, (*step).failed)
	if rails == nil || len(rails) == len(n.railTests) {
		report.reason += ", and no single NIC explains it"
		return report
	}
	var symptoms []string
	for _, s := range rails {
		report.nics = append(report.nics, s.Rail)
		symptoms = append(symptoms, s.Rail+" "+symptomOf([]*step{s}))
	}
	report.code, report.reason = "nic-faulty", strings.Join(symptoms, ", and ")
	report.percent = rails[0].Percent
	report.steps = slices.Concat(rails, steps)
	return report
}

// faultOver returns the fault that some steps have shown over a domain's NVLink, or at scale if there is no domain.
// It names the tray, since that is what a technician pulls.
func (n *node) faultOver(domain, reason string, steps []*step) *fault {
	verdict := verdictOf(filter(steps, (*step).failed))
	f := &fault{part: result.PartScale, code: "node-fails-at-scale", reason: reason, steps: steps}
	if domain != "" {
		f.part, f.code = result.PartNVLink, "tray-faulty"
		f.reason += " (domain " + domain
		if n.tray != "" {
			f.reason += ", " + n.tray
		}
		f.reason += ")"
	}
	if verdict == result.WrongData {
		f.code = nodeCodes[verdict]
	}
	return f
}

func symptomOverNVLink(failed []*step) string {
	if s := worst(failed); s.Outcome == result.StepSlow && s.OverNICs {
		return "falls back to the NICs instead of NVLink"
	}
	return symptomOf(failed) + " over NVLink between nodes"
}

var worstFirst = []result.StepOutcome{result.StepWrongData, result.StepCrashed, result.StepHung, result.StepSlow}

func worst(failed []*step) *step {
	return slices.MinFunc(failed, func(a, b *step) int {
		return slices.Index(worstFirst, a.Outcome) - slices.Index(worstFirst, b.Outcome)
	})
}

func verdictOf(failed []*step) result.Verdict {
	switch worst(failed).Outcome {
	case result.StepWrongData:
		return result.WrongData
	case result.StepSlow:
		return result.Slow
	}
	return result.Failed
}

// symptomOf says what the worst of some failed steps does, as in "hangs".
func symptomOf(failed []*step) string {
	switch s := worst(failed); s.Outcome {
	case result.StepWrongData:
		return "returns wrong data"
	case result.StepHung:
		return "hangs"
	case result.StepCrashed:
		if s.Diagnosis != nil {
			return "crashes (" + s.Diagnosis.Code + ")"
		}
		return "crashes"
	default:
		if s.fellBack() {
			return "falls back to TCP sockets"
		} else if s.OverNICs {
			return "falls back to the NICs"
		}
		return fmt.Sprintf("runs at %.0f%% of its peers", s.Percent)
	}
}

// commonSymptom is symptomOf if all steps have failed in the same way, and otherwise just "fails".
func commonSymptom(failed []*step) string {
	if slices.ContainsFunc(failed, func(s *step) bool { return s.Outcome != failed[0].Outcome }) {
		return "fails"
	}
	return symptomOf(failed)
}

// describeSteps returns a line for each of the first steps, and then what their logs say of the cause.
func describeSteps(steps []*step) (lines []string) {
	const most = 4
	for _, s := range steps[:min(len(steps), most)] {
		line := s.Pass + ", " + hostlist.Compress(s.Hosts)
		if s.Rail != "" {
			line += " over " + s.Rail
		}
		switch {
		case s.Percent > 0 && s.SlowestRail > 0:
			line += fmt.Sprintf(": %.2f GB/s, slowest rail %.2f, %.0f%% of its peers",
				s.BusBW, s.SlowestRail, s.Percent)
		case s.Percent > 0:
			line += fmt.Sprintf(": %.2f GB/s, %.0f%% of its peers", s.BusBW, s.Percent)
		case s.measured():
			line += fmt.Sprintf(": %.2f GB/s", s.BusBW)
		default:
			line += ": " + string(s.Outcome)
		}
		lines = append(lines, line)
	}
	if len(steps) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(steps)-most))
	}
	if at := slices.IndexFunc(steps, func(s *step) bool { return s.Diagnosis != nil }); at >= 0 {
		found := steps[at].Diagnosis
		lines = append(lines, "diagnosis, "+found.Code+": "+found.Evidence, "advice: "+found.Advice)
	}
	return lines
}

// leavesOf names the leaves of some crossings, the most frequent first.
func leavesOf(crossings []*step) string {
	var names []string
	times := map[string]int{}
	for _, s := range crossings {
		for _, n := range s.nodes {
			if times[n.leafName]++; times[n.leafName] == 1 && n.leafName != "" {
				names = append(names, n.leafName)
			}
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return times[b] - times[a] })
	if len(names) > 4 {
		return fmt.Sprintf("%s and %d more leaves", strings.Join(names[:3], ", "), len(names)-3)
	}
	return strings.Join(names, ", ")
}

func nodesAre(n int) string {
	if n == 1 {
		return "1 node is"
	}
	return fmt.Sprintf("%d nodes are", n)
}
