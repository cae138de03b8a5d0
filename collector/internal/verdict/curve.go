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
	// BestBandwidth is that of the best stretch of a size that repeats, and otherwise 0.
	BestBandwidth float64
}

// Curve returns a collective's or perftest's figures by rising size. A collective's are of one type and
// reduction. Where a size repeats, its worst sustained stretch counts.
func Curve(run *result.Run) []Step {
	steps := make([]Step, 0, run.Rows)
	series := mainSeries(run.Table)
	for i := range run.Table {
		row := &run.Table[i]
		if best := telling(row); best != nil && row.SizeBytes > 0 && row.Type == series.Type && row.Op == series.Op {
			steps = append(steps, Step{Line: row.Line, SizeBytes: row.SizeBytes, Bandwidth: best.BusBWGBps, TimeUS: best.TimeUS})
		}
	}
	for _, record := range run.Records {
		if size := int64(record.Values["size_bytes"]); size > 0 {
			micros := cmp.Or(record.Values["t_typical_us"], record.Values["t_avg_us"])
			steps = append(steps, Step{Line: record.Line, SizeBytes: size, Bandwidth: record.Values["bw_avg_Gbps"], TimeUS: micros})
		}
	}
	rising := true
	for i := 1; rising && i < len(steps); i++ {
		rising = steps[i].SizeBytes > steps[i-1].SizeBytes
	}
	if rising {
		return steps
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) })
	curve := steps[:0]
	for rest := steps; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].SizeBytes == rest[0].SizeBytes {
			n++
		}
		curve, rest = append(curve, worstStretch(rest[:n])), rest[n:]
	}
	return curve
}

// A stretch is a twentieth of the repeats of a size, within these bounds. Its median passes over a hiccup.
const shortestStretch, longestStretch = 5, 100

// worstStretch returns the median of the worst stretch among repeats that are in the order of their running.
func worstStretch(repeats []Step) Step {
	worseFirst := func(a, b Step) int {
		return cmp.Or(cmp.Compare(a.Bandwidth, b.Bandwidth), cmp.Compare(b.TimeUS, a.TimeUS))
	}
	length := min(len(repeats), max(shortestStretch, min(len(repeats)/20, longestStretch)))
	var medians, stretch []Step
	// The stretches overlap by nine tenths, and are counted back from the last repeat, since faults come late.
	for end := len(repeats); end >= length; end -= max(1, length/10) {
		stretch = append(stretch[:0], repeats[end-length:end]...)
		slices.SortStableFunc(stretch, worseFirst)
		medians = append(medians, stretch[(length-1)/2])
	}
	worst := slices.MinFunc(medians, worseFirst)
	if len(medians) > 1 {
		worst.BestBandwidth = slices.MaxFunc(medians, worseFirst).Bandwidth
	}
	return worst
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
		if reached := max(step.Bandwidth, step.BestBandwidth); reached > best.Bandwidth {
			best = step
			best.Bandwidth = reached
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
