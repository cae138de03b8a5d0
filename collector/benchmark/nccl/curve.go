package nccl

import (
	"cmp"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/result"
)

// curve returns a run's figures by rising size, for one data type and reduction.
func curve(run *result.Run) []benchmark.CurvePoint {
	points := make([]benchmark.CurvePoint, 0, len(run.Table))
	series := mainSeries(run.Table)
	for i := range run.Table {
		row := &run.Table[i]
		if p := judgedPlacement(row); p != nil && row.SizeBytes > 0 && row.Type == series.Type && row.Op == series.Op {
			points = append(points, benchmark.CurvePoint{
				Line: row.Line, SizeBytes: row.SizeBytes, Bandwidth: p.BusBWGBps, Time: p.TimeUS,
			})
		}
	}
	return benchmark.BySize(points)
}

// samples returns the bus bandwidth at the large sizes, or else at the largest, and then the times at the small ones.
func samples(run *result.Run) (all []benchmark.Sample) {
	points := curve(run)
	for i := max(0, len(points)-maxSizes); i < len(points); i++ {
		if point := points[i]; point.SizeBytes >= keptSize || i == len(points)-1 {
			all = append(all, benchmark.Sample{Metric: busBWName, SizeBytes: point.SizeBytes, Value: point.Bandwidth})
		}
	}
	for i, point := range points {
		isKept := i < maxSmallSizes || point.SizeBytes&(point.SizeBytes-1) == 0
		if isKept && point.SizeBytes <= smallSize && point.Time > 0 {
			all = append(all, benchmark.Sample{Metric: latency.Name, SizeBytes: point.SizeBytes, Value: point.Time})
		}
	}
	return all
}

func compared(_ *result.Job, run *result.Run) (all []benchmark.Compared) {
	for _, point := range curve(run) {
		sample := benchmark.Sample{Metric: busBWName, SizeBytes: point.SizeBytes, Value: point.Bandwidth}
		all = append(all, benchmark.Compared{Sample: sample, TimeUS: point.Time})
	}
	return all
}

// judgedPlacement returns a row's better placement, since the other may have met a passing disturbance. At a large
// size one that is far worse is a fault, and counts instead.
func judgedPlacement(row *result.Row) *result.Placement {
	const farWorse = 0.75
	better, worse := row.OutOfPlace, row.InPlace
	if better == nil || worse == nil {
		return cmp.Or(better, worse)
	}
	if worse.BusBWGBps > better.BusBWGBps || worse.BusBWGBps == better.BusBWGBps && worse.TimeUS < better.TimeUS {
		better, worse = worse, better
	}
	if row.SizeBytes >= keptSize && worse.BusBWGBps < farWorse*better.BusBWGBps {
		return worse
	}
	return better
}

// mainSeries returns a row of the type and reduction that published figures use, or else the first.
func mainSeries(table []result.Row) result.Row {
	for _, row := range table {
		if row.Type == "float" && isUsualOp(row.Op) {
			return row
		}
	}
	if len(table) > 0 {
		return table[0]
	}
	return result.Row{}
}

func isUsualOp(op string) bool { return op == "sum" || op == "none" || op == "" }
