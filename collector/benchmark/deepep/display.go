package deepep

import (
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/result"
)

var display = benchmark.Display{
	Title: "DeepEP and UCCL-EP",
	Options: []benchmark.Option{
		{Name: "num_tokens", Format: "%s tokens"},
		{Name: "hidden", Format: "hidden %s"},
		{Name: "num_topk", Format: "top %s"},
	},
	Columns: benchmark.ColumnsPresent(slices.Concat(benchmark.DecodeColumns, []benchmark.Column{
		{Name: "dispatch" + overRDMA, Title: "dispatch RDMA", Unit: "GB/s"},
		{Name: "dispatch" + overNVLink, Title: "dispatch NVLink", Unit: "GB/s"},
		{Name: "combine" + overRDMA, Title: "combine RDMA", Unit: "GB/s"},
		{Name: "combine" + overNVLink, Title: "combine NVLink", Unit: "GB/s"},
		{Name: "rdma_GBps", Title: "RDMA", Unit: "GB/s", Decimals: 2},
		{Name: "nvl_GBps", Title: "NVLink", Unit: "GB/s", Decimals: 2},
		{Name: "transmit_us", Title: "transmit", Unit: "us", Decimals: 1},
		{Name: "notify_us", Title: "notify", Unit: "us", Decimals: 1},
	})...),
	Totals:       totals,
	Charts:       charts,
	Measurements: measurements,
	SlowAdvice:   benchmark.SlowLinksAdvice,
}

func totals(run *result.Run) (all []benchmark.Total) {
	if run.Benchmark == lowLatency || run.Benchmark == v2Decode {
		return slices.Concat(
			benchmark.TotalOf(run, benchmark.DispatchTime, "mean dispatch", 1, ""),
			benchmark.TotalOf(run, benchmark.CombineTime, "combine", 1, ""))
	}
	for _, phase := range phases {
		total := benchmark.TotalOf(run, phase.name+overRDMA, phase.label, 2, "RDMA")
		if total == nil {
			total = benchmark.TotalOf(run, phase.name+overNVLink, phase.label, 2, "NVLink")
		}
		all = append(all, total...)
	}
	return all
}

func charts(run *result.Run) []benchmark.Chart {
	byRank := benchmark.Chart{
		Kind: "ranks", Title: "time of each rank", Axis: benchmark.Order, XTitle: "rank", XFormat: "rank %g",
	}
	return slices.Concat(benchmark.PhaseBars(samples(run)), benchmark.DecodeLines(byRank, run.Records, "rank"))
}

func measurements(run *result.Run, visit func(*benchmark.Measurement)) {
	switch run.Benchmark {
	case lowLatency:
		benchmark.DecodeMeasurements(run, visit)
	case v2, v2Decode:
		v2Measurements(run, visit)
	default:
		tuningMeasurements(run, visit)
	}
}

func v2Measurements(run *result.Run, visit func(*benchmark.Measurement)) {
	var m benchmark.Measurement
	for i := range run.Records {
		for _, phase := range []string{"dispatch", combinePhase} {
			m.Take(&run.Records[i], [][2]string{
				{"rank", "rank"}, {phase + "_us", "time_us"},
				{phase + overRDMA, "rdma_GBps"}, {phase + overNVLink, "nvl_GBps"},
			}...)
			m.Phase = phase
			visit(&m)
		}
	}
}

func tuningMeasurements(run *result.Run, visit func(*benchmark.Measurement)) {
	var m benchmark.Measurement
	for i := range run.Records {
		m.Take(&run.Records[i], [][2]string{
			{"rdma_GBps", "rdma_GBps"}, {"nvl_GBps", "nvl_GBps"}, {"transmit_us", "time_us"},
		}...)
		visit(&m)
	}
}
