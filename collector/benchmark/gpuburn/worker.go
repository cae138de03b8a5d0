package gpuburn

import (
	"fmt"
	"math"

	"fabricbench/collector/result"
)

// worker is what gpu-burn has said of the process that loads one GPU.
type worker struct {
	Products float64
	Reports  int
	// LastAt is the percentage of the time at which it last reported, and LongestGap the most between two reports.
	LastAt, LongestGap float64
	Quarters           [4]rateSum

	Errors, SinceSummary int64
	Line                 int // of its last report
	WrongLine, DiedLine  int // the first that shows each
}

// rateSum adds up rates for their harmonic mean, which is the work divided by the time.
type rateSum struct {
	Count    int
	Inverses float64
}

func (s rateSum) mean() float64 { return float64(s.Count) / s.Inverses }

// take notes a worker's share of a progress line.
func (w *worker) take(state workerState, percent float64, line int) {
	if state.died { // from here on its errors are no count
		if w.DiedLine == 0 {
			w.DiedLine = line
		}
		return
	}
	if state.errors != 0 && w.WrongLine == 0 {
		w.WrongLine = line
	}
	w.SinceSummary = max(w.SinceSummary, state.errors)
	if state.products == w.Products {
		return
	}
	// The first rate includes the time that it took to start.
	if w.Reports > 0 && state.gflops > 0 {
		quarter := &w.Quarters[min(int(percent)/25, 3)]
		quarter.Count++
		quarter.Inverses += 1 / state.gflops
	}
	w.Reports++
	w.Products, w.Line = state.products, line
	w.LongestGap, w.LastAt = max(w.LongestGap, percent-w.LastAt), percent
}

// leastReports is how many reports make a rate for a part of the run, or show that a worker has had time to start.
const leastReports = 3

// gflops returns the rate of the worker's slowest quarter of the run, so that a GPU that slows as it heats up is seen.
// It is 0 if the worker has not reported twice.
func (w *worker) gflops() float64 {
	var whole rateSum
	slowest := math.Inf(1)
	for _, quarter := range w.Quarters {
		whole.Count += quarter.Count
		whole.Inverses += quarter.Inverses
		if quarter.Count >= leastReports {
			slowest = min(slowest, quarter.mean())
		}
	}
	if whole.Count == 0 {
		return 0
	}
	return math.Round(min(slowest, whole.mean()))
}

// hasStalled reports whether the worker fell silent long before a point of the run. gpu-burn goes on showing its last
// rate, and calls it OK.
func (w *worker) hasStalled(percent float64, busiest *worker) bool {
	if w.Reports == 0 { // in a short run it may still be starting
		return busiest.Reports > leastReports && busiest.LongestGap <= 25
	}
	return percent-w.LastAt > max(20, 4*w.LongestGap)
}

// describe sets the outcome of a worker. The busiest is that of its output with the most reports.
func (w *worker) describe(r *result.GPUResult, output *state, busiest *worker) {
	r.Status, r.Line = result.GPUFailed, max(r.Line, w.Line)
	switch errors := w.Errors + w.SinceSummary; {
	case w.WrongLine > 0 && errors > 0:
		r.Code, r.Line = result.CodeWrongData, w.WrongLine
		r.Detail = fmt.Sprintf("repeats of one product differ, in at least %d of their values", errors)
	case w.WrongLine > 0:
		r.Code, r.Line = result.CodeWrongData, w.WrongLine
		r.Detail = "FAULTY: repeats of one product differ"
	case w.DiedLine > 0 && busiest.Reports == 0: // none of the node's has started, which is a fault of the setup
		r.Status, r.Code = result.GPUUndecided, result.CodeTestNotRun
		r.Line, r.Detail = w.DiedLine, output.withError("no worker started")
	case w.DiedLine > 0:
		r.Code, r.Line = result.CodeWorkerDied, w.DiedLine
		r.Detail = output.withError("its worker died")
	case w.hasStalled(output.Percent, busiest):
		r.Code = result.CodeWorkerDied
		r.Detail = fmt.Sprintf("its worker reported nothing after %.0f%% of the time", w.LastAt)
	case w.gflops() == 0:
		r.Status, r.Detail = result.GPUUnjudged, "the run is too short to give every GPU a rate"
	default:
		r.Status = result.GPUUnjudged
	}
	if r.Code == "" || r.Code == result.CodeWrongData {
		if r.Value = w.gflops(); r.Value > 0 {
			r.Figure = rate
		}
	}
}
