package dcgm

import (
	"cmp"
	"slices"
	"strings"

	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// counterChecks are the tests that read what the driver has recorded. Version 4 has one for all such checks.
var counterChecks = []string{"software", "Software", "Page Retirement/Row Remap", "Inforom"}

// loadsNoGPU reports whether a test only looks at the software and at counters, as those of level 1 do.
func loadsNoGPU(o *outcome) bool {
	return o.Category == "Deployment" || slices.Contains(setupChecks, o.Test) || slices.Contains(counterChecks, o.Test)
}

// partsOf returns an output's results.
func partsOf(o *output) []pergpu.Part {
	s, part := &o.State, pergpu.Part{Benchmark: diagTest}
	gpus := s.gpus()
	hasHardwareTests, ranOne := false, false
	for _, outcome := range s.Outcomes {
		if s.isRepeatedByGPUs(outcome) {
			continue
		}
		r := resultOf(outcome)
		if !r.NoLoad {
			hasHardwareTests, ranOne = true, ranOne || r.Status != result.GPUSkipped
		}
		about := []int{outcome.GPU}
		if outcome.GPU == allGPUs && gpus != nil {
			about = gpus
		}
		for _, gpu := range about {
			if gpu >= 0 {
				listed := o.ListedGPU(gpu, len(gpus))
				r.Index, r.UUID, r.Model = &gpu, listed.UUID, listed.Model
			}
			part.Results = append(part.Results, r)
		}
	}
	whole := result.GPUResult{Status: result.GPUUnjudged, Line: o.Line}
	switch {
	case s.Error != "":
		whole.Status, whole.Code, whole.Detail = result.GPUUndecided, result.CodeTestNotRun, s.Error
	case hasHardwareTests && !ranOne:
		whole.Detail = "every test of the hardware was skipped on a node"
	case len(part.Results) == 0 && o.Running == 0:
		whole.Detail = "no test ran on a node"
	}
	if whole.Detail != "" {
		part.Results = append(part.Results, whole)
	}
	return []pergpu.Part{part}
}

// gpus returns those that were tested. Of a table that says "All", only their number may be known. That is enough
// unless a list of GPUs was given, of which such a table shows nothing.
func (s *state) gpus() (gpus []int) {
	for _, outcome := range s.Outcomes {
		if outcome.GPU >= 0 && !slices.Contains(gpus, outcome.GPU) {
			gpus = append(gpus, outcome.GPU)
		}
	}
	if len(gpus) < s.GPUs {
		gpus = nil
		for gpu := range min(s.GPUs, parse.MaxGPUs) {
			gpus = append(gpus, gpu)
		}
	}
	slices.Sort(gpus)
	return gpus
}

// isRepeatedByGPUs reports whether an outcome is version 4's summary of a test, and says no more than its GPUs' do.
func (s *state) isRepeatedByGPUs(summary *outcome) bool {
	return summary.GPU == wholeNode && slices.ContainsFunc(s.Outcomes, func(o *outcome) bool {
		isAsBad := o.Status == summary.Status || summary.Status != "Fail" && summary.Warnings == nil
		return o.Test == summary.Test && o.GPU >= 0 && isAsBad
	})
}

var (
	gigaflops = textutil.LazyRegexp(`calculated at approximately +([\d.]+) gigaflops`)
	hostToGPU = textutil.LazyRegexp(`Host to GPU bandwidth:\s*([\d.]+) GB/s`)
)

// resultOf returns an outcome's result, without its GPU.
func resultOf(o *outcome) result.GPUResult {
	r := result.GPUResult{Test: o.Test, Line: o.Line, NoLoad: loadsNoGPU(o)}
	var messages []string
	for _, w := range o.Warnings {
		messages = append(messages, w.Text)
	}
	r.Detail = pergpu.Detail(strings.Join(messages, " "))
	switch status := strings.ToLower(o.Status); {
	case status == "pass" && o.Warnings == nil:
		r.Status = result.GPUPassed
	case status == "skip" || status == "not run":
		r.Status, r.Code = result.GPUSkipped, result.CodeTestSkipped
	case status == "fail" && isOfSetup(o):
		r.Status, r.Code = result.GPUUndecided, result.CodeTestNotRun
	case status == "fail":
		r.Status, r.Code = result.GPUFailed, result.CodeTestFailed
	default:
		r.Status, r.Code = result.GPUUnjudged, result.CodeTestWarning
	}
	if r.Status != result.GPUPassed && r.Status != result.GPUSkipped {
		r.Detail = cmp.Or(r.Detail, o.Status)
	}
	if match := gigaflops().FindStringSubmatch(o.Info); match != nil && o.GPU >= 0 {
		r.Figure = rate
		r.Value, _ = parse.Number(match[1])
	} else if match := hostToGPU().FindStringSubmatch(o.Info); match != nil && o.GPU >= 0 {
		r.Figure = bandwidth
		r.Value, _ = parse.Number(match[1])
	}
	return r
}

// setupChecks are those of version 3's tests that fail for a setting. Version 4 starts its message with the name.
var setupChecks = []string{
	"Denylist", "Blacklist", "NVML Library", "CUDA Main Library", "CUDA Toolkit Library", "Permissions and OS Blocks",
	"Persistence Mode", "Environment Variables", "Graphics Processes",
}

// setupErrors are the codes in dcgm_errors.h for a setting, a missing file, a lack of rights, or a test that was
// stopped.
var setupErrors = []int{18, 21, 22, 23, 25, 26, 28, 29, 47, 48, 55, 72, 73, 89, 90, 91, 96}

// isOfSetup reports whether a test has failed only for how the node or DCGM is set up.
func isOfSetup(o *outcome) bool {
	isOfHardware := func(w warning) bool {
		check, _, _ := strings.Cut(w.Text, ":")
		return !slices.Contains(setupErrors, w.ID) && !slices.Contains(setupChecks, check)
	}
	return slices.Contains(setupChecks, o.Test) || o.Warnings != nil && !slices.ContainsFunc(o.Warnings, isOfHardware)
}
