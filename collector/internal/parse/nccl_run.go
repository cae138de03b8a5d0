package parse

import (
	"math"

	"fabricbench/collector/result"
)

// ncclRun is a run while it is being read.
type ncclRun struct {
	result.Run
	stage      stage
	perProcess int // ranks in each process: threads times GPUs
	layout     layout
	partial    *partialRow
	lostRow    bool // the last row was reported as unreadable, so its remains need not be
	average    *float64
}

var defaultTypeCell = []byte(" float ")

// typeCell is the data type as it stands in a row.
func (r *ncclRun) typeCell() []byte {
	if n := len(r.Table); n > 0 && r.Table[n-1].Type != "float" {
		return []byte(" " + r.Table[n-1].Type + " ")
	}
	return defaultTypeCell
}

// setVersion also settles the tool, because the two print the same table.
func (r *ncclRun) setVersion(component, version string) {
	if component == "rccl" || component == "rccl-tests" {
		r.Tool = "rccl-tests"
	}
	if r.Versions[component] != version {
		r.Versions = merged(r.Versions, map[string]string{component: version})
	}
}

// summary adds what follows from the lines read so far.
func (r *ncclRun) summary() result.Run {
	run := r.Run
	run.Rows = len(run.Table)
	run.Ranks, run.Nodes = r.size()
	run.Wrong = r.wrong()
	run.Metrics = map[string]float64{}
	if r.average != nil {
		run.Metrics[result.AvgBusBW] = *r.average
	}
	if peak := r.peak(); peak != nil {
		run.Metrics[result.PeakBusBW] = peak.BusBWGBps
		// Only all_reduce has a bus factor above 1: 4/3 or more. Both figures are rounded to 0.01.
		if run.Benchmark == "" && (peak.BusBWGBps-0.005)/(peak.AlgBWGBps+0.005) > 1.05 {
			run.Benchmark = "all_reduce"
		}
	}
	return run
}

// size counts ranks and nodes. Where the list has gaps, as a shortened paste has, the nodes are unknown;
// where it mixes several runs, both are.
func (r *ncclRun) size() (ranks, nodes int) {
	processes, hosts, last := map[int]bool{}, map[string]bool{}, -1
	for i, device := range r.Devices {
		if i > 0 && device.Rank == 0 {
			return 0, 0
		}
		process := device.Rank / r.perProcess
		processes[process], hosts[device.Host], last = true, true, max(last, process)
	}
	if len(processes) == last+1 {
		nodes = len(hosts)
	}
	return (last + 1) * r.perProcess, nodes
}

func (r *ncclRun) placements(yield func(*result.Placement) bool) {
	for _, row := range r.Table {
		for _, placement := range row.Placements() {
			if !yield(placement) {
				return
			}
		}
	}
}

func (r *ncclRun) peak() (peak *result.Placement) {
	for placement := range r.placements {
		if peak == nil || placement.BusBWGBps > peak.BusBWGBps {
			peak = placement
		}
	}
	return peak
}

// wrongInPartialRow matters because corruption can hang or kill a run right after it is counted.
func (r *ncclRun) wrongInPartialRow() int64 {
	if r.partial != nil {
		if first := r.layout.row(0, r.partial.cells).OutOfPlace; first != nil && first.Wrong != nil {
			return *first.Wrong
		}
	}
	return 0
}

func (r *ncclRun) wrong() *int64 {
	sum := r.wrongInPartialRow()
	counted, measured := sum > 0, false
	for placement := range r.placements {
		if placement.Wrong != nil {
			sum, counted = sum+min(*placement.Wrong, math.MaxInt64-sum), true
		}
		measured = measured || placement.MaxError != nil
	}
	// The old layout gives a deviation, which only the footer judges.
	if counted || measured && r.OutOfBounds != nil && *r.OutOfBounds == 0 {
		return &sum
	}
	return nil
}

// agreesWithRows reports whether average is the mean of the table's rounded figures.
func (r *ncclRun) agreesWithRows(average float64) bool {
	var sum, count float64
	for placement := range r.placements {
		sum, count = sum+placement.BusBWGBps, count+1
	}
	return count > 0 && math.Abs(sum/count-average) <= 0.005+average*1e-4
}
