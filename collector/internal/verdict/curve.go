package verdict

import (
	"cmp"
	"slices"

	"fabricbench/collector/result"
)

// Step is what a run measured at one size. A figure that its tool does not print is 0.
type Step struct {
	Line      int
	SizeBytes int64
	Bandwidth float64 // a collective's busbw in GB/s, or perftest's average in Gb/s
	TimeUS    float64
}

// Curve returns a collective's or perftest's figures by rising size. A collective's are of one type and
// reduction. Where a size repeats, the median counts.
func Curve(run *result.Run) []Step {
	steps := make([]Step, 0, run.Rows)
	series := mainSeries(run.Table)
	for i := range run.Table {
		row := &run.Table[i]
		if best := telling(row); best != nil && row.SizeBytes > 0 && row.Type == series.Type && row.Op == series.Op {
			steps = append(steps, Step{row.Line, row.SizeBytes, best.BusBWGBps, best.TimeUS})
		}
	}
	for _, record := range run.Records {
		if size := int64(record.Values["size_bytes"]); size > 0 {
			steps = append(steps, Step{record.Line, size, record.Values["bw_avg_Gbps"], cmp.Or(record.Values["t_typical_us"], record.Values["t_avg_us"])})
		}
	}
	rising := true
	for i := 1; rising && i < len(steps); i++ {
		rising = steps[i].SizeBytes > steps[i-1].SizeBytes
	}
	if rising {
		return steps
	}
	slices.SortFunc(steps, func(a, b Step) int {
		return cmp.Or(cmp.Compare(a.SizeBytes, b.SizeBytes), cmp.Compare(a.Bandwidth, b.Bandwidth), cmp.Compare(b.TimeUS, a.TimeUS))
	})
	medians := steps[:0]
	for rest := steps; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].SizeBytes == rest[0].SizeBytes {
			n++
		}
		medians, rest = append(medians, rest[(n-1)/2]), rest[n:]
	}
	return medians
}

// telling returns a row's better placement, since the other may have met a hiccup. At a large size one that is far
// worse is no hiccup, and counts instead.
func telling(row *result.Row) *result.Placement {
	better, worse := row.OutOfPlace, row.InPlace
	if better == nil || worse == nil {
		return cmp.Or(better, worse)
	}
	if worse.BusBWGBps > better.BusBWGBps || worse.BusBWGBps == better.BusBWGBps && worse.TimeUS < better.TimeUS {
		better, worse = worse, better
	}
	if row.SizeBytes >= keptSize && worse.BusBWGBps < dipShare*better.BusBWGBps {
		return worse
	}
	return better
}

// mainSeries returns a row of the type and reduction that published figures use, or else the first.
func mainSeries(table []result.Row) (row result.Row) {
	for _, row := range table {
		if row.Type == "float" && isUsualOp(row.Op) {
			return row
		}
	}
	if len(table) > 0 {
		return table[0]
	}
	return row
}

func isUsualOp(op string) bool { return op == "sum" || op == "none" || op == "" }

const (
	// A collective's bandwidth says something of the hardware from largeSize on, and is level from plateauSize on.
	largeSize   = 512 << 20
	plateauSize = 1 << 30
	// Sizes from keptSize on are kept for the site's own references.
	keptSize = 128 << 20
	// One queue pair fills a link with messages of perftestSize.
	perftestSize = 64 << 10

	// NCCL changes protocol at some sizes, which can cost a fifth. Below dipSize the times are mostly noise.
	dipShare, dipSize = 0.75, 1 << 20
	// A dip that is this deep and this late makes a run slow.
	collapseShare, collapseSize = 0.6, 64 << 20
)

// deepestDip finds, from a size on, the step that lies furthest below the best before it, if that is under a share of it.
func deepestDip(curve []Step, from int64, share float64) (top, bottom Step, found bool) {
	var best Step
	for _, step := range curve {
		if step.Bandwidth > best.Bandwidth {
			best = step
		}
		// Figures have two decimals, so those under 1 are too coarse.
		if step.SizeBytes >= from && best.Bandwidth >= 1 && step.Bandwidth < share*best.Bandwidth {
			top, bottom, found, share = best, step, true, step.Bandwidth/best.Bandwidth
		}
	}
	return top, bottom, found
}

// IsCollective reports whether a tool is nccl-tests or rccl-tests.
func IsCollective(tool string) bool { return tool == result.NCCLTests || tool == result.RCCLTests }
