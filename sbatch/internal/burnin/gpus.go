package burnin

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/analyze"
	"fabricbench/collector/result"
)

func gpuName(index int) string { return "GPU " + strconv.Itoa(index) }

// noteReadings keeps the worst of what a GPU reports as a level, and not as a counter.
func (j *Judge) noteReadings(n *node, gpu result.GPU) {
	if gpu.TemperatureC != nil {
		n.load.TemperatureC = max(n.load.TemperatureC, *gpu.TemperatureC)
	}
	if gpu.NVLinks == nil || gpu.NVLinks.BitErrorRates == nil {
		return
	}
	n.measured[result.CriterionBitErrors] = true
	for _, rate := range gpu.NVLinks.BitErrorRates {
		j.noteWorst(result.CriterionBitErrors, rate, n.host, gpuName(gpu.Index))
	}
}

// gpuFaults returns the faults in the memory and the clocks of a node's GPUs.
func (j *Judge) gpuFaults(in interval) (faults []*Fault) {
	for _, was := range in.was.GPUs {
		at := slices.IndexFunc(in.now.GPUs, func(now result.GPU) bool {
			return now.PCIBusID == was.PCIBusID && now.UUID == was.UUID
		})
		if at < 0 {
			continue
		}
		now := in.now.GPUs[at]
		in.noteMeasured(result.CriterionMemory, was.Errors != nil && now.Errors != nil)
		in.noteMeasured(result.CriterionThrottling, now.Throttle != nil || now.ThrottledMS != nil)
		faults = slices.Concat(faults, j.memoryFaults(in, was, now), j.throttlingFaults(in, was, now))
	}
	return faults
}

// gpuFault returns a fault whose evidence starts with the GPU's name.
func (in interval) gpuFault(code result.CriterionCode, cause string, gpu result.GPU, text string) *Fault {
	name := gpuName(gpu.Index)
	f := in.fault(code, result.PartGPU, name, fmt.Sprintf("%s (%s) %s", name, gpu.PCIBusID, text))
	f.Cause = cause
	return f
}

func (j *Judge) memoryFaults(in interval, was, now result.GPU) (faults []*Fault) {
	for _, counter := range []string{result.ECCUncorrected, result.RemappedRows} {
		key := windowKey{gpuName(now.Index), counter}
		if _, isOver := j.exceeds(&memoryLimit, in, key, riseOf(was.Errors, now.Errors, counter)); isOver {
			text := fmt.Sprintf("%s rose from %d to %d", counter, was.Errors[counter], now.Errors[counter])
			faults = append(faults, in.gpuFault(result.CriterionMemory, "gpu-ecc", now, text))
		}
	}
	if was.RemapPending != nil && !*was.RemapPending && now.RemapPending != nil && *now.RemapPending {
		text := "has new bad memory that waits to be remapped"
		faults = append(faults, in.gpuFault(result.CriterionMemory, "gpu-remap-pending", now, text))
	}
	return faults
}

func (j *Judge) throttlingFaults(in interval, was, now result.GPU) []*Fault {
	reason, seconds := throttledTime(was, now, in.Span)
	sum, isOver := j.exceeds(&throttlingLimit, in, windowKey{gpuName(now.Index), "throttling"}, seconds)
	if !isOver {
		return nil
	}
	text := fmt.Sprintf("was throttled by %s for %.0f s, and the limit is %s", reason, sum, throttlingLimit.text)
	f := in.gpuFault(result.CriterionThrottling, "gpu-throttled", now, text)
	f.canBeShared = true
	if !in.recordOf(GPUBurn).ranAt.IsZero() {
		// Only the same load can show that it is mended.
		f.Code, f.Workload = nodeCodes[result.Failed], GPUBurn
	}
	return []*Fault{f}
}

// throttledTime returns the abnormal reason that has held a GPU's clock down the longest between two probes.
// Not every driver counts that time, and none does for every kind of hardware slowdown. There, a probe that shows the
// reason stands for half of the interval.
func throttledTime(was, now result.GPU, span Span) (reason string, seconds float64) {
	held := map[string]float64{}
	for _, name := range slices.Concat(was.Throttle, now.Throttle) {
		if now.ThrottledMS == nil || strings.HasPrefix(name, "hw_") {
			held[name] += span.To.Sub(span.From).Seconds() / 2
		}
	}
	for name := range now.ThrottledMS {
		held[name] = max(held[name], riseOf(was.ThrottledMS, now.ThrottledMS, name)/1000)
	}
	for _, name := range slices.Sorted(maps.Keys(held)) {
		if analyze.IsAbnormalThrottling(name) && held[name] > seconds {
			reason, seconds = name, held[name]
		}
	}
	return reason, seconds
}
