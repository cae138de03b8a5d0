package gpuburn

import (
	"strconv"
	"strings"

	"fabricbench/collector/internal/parse"
)

// progress is a line on which gpu-burn gives the state of all its workers, one for each GPU:
//
//	50.0%  proc'd: 28 (49012 Gflop/s) - 14 (48800 Gflop/s)   errors: 0 - 3  (WARNING!)  temps: 61 C - 58 C
type progress struct {
	percent float64 // of the time
	workers []workerState
}

// workerState is a worker's share of a progress line.
type workerState struct {
	products, gflops float64 // how many so far, and the rate between its last two reports
	errors           int64   // since the last summary; the counter overflows, so it may be negative
	died             bool
}

// readProgress reports whether a line is a whole progress line. srun cuts long lines anywhere, and the next whole one
// says the same.
func readProgress(text string) (p progress, ok bool) {
	percent, rest, _ := strings.Cut(text, "proc'd:")
	rates, rest, _ := strings.Cut(rest, "errors:")
	errors, _, isWhole := strings.Cut(rest, "temps:")
	percent, hasPercent := strings.CutSuffix(strings.TrimSpace(percent), "%")
	if p.percent, ok = parse.Number(percent); !ok || !hasPercent || !isWhole {
		return p, false
	}
	rateTexts, errorTexts := strings.Split(rates, " - "), strings.Split(errors, "- ")
	if len(rateTexts) != len(errorTexts) || len(rateTexts) > parse.MaxGPUs {
		return p, false
	}
	for i, rateText := range rateTexts {
		products, rate, _ := strings.Cut(strings.TrimSpace(rateText), " (")
		count, note, _ := strings.Cut(strings.TrimSpace(errorTexts[i]), " ")
		w := workerState{died: strings.Contains(note, "DIED") || products == "-1"}
		w.products, _ = parse.Number(products)
		w.gflops, _ = parse.Number(strings.TrimSuffix(rate, " Gflop/s)"))
		var err error
		if w.errors, err = strconv.ParseInt(count, 10, 64); err != nil {
			return p, false
		}
		p.workers = append(p.workers, w)
	}
	return p, true
}
