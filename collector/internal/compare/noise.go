package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/stats"
)

// These are leads in percent that never make a winner.
const (
	// LeastLead holds however well repeats agree, since a cluster drifts by as much from one hour to the next.
	LeastLead = 2
	// The other two are the noise that is assumed without repeats, at the large sizes and at the noisy small ones.
	AssumedNoise      = 10
	AssumedSmallNoise = unrepeatedNoise
)

// speeds is the mean speeds of rival cells at the sizes that all of them have. A size is given by its index, "at".
// Leads and noise are logarithms of ratios.
type speeds struct {
	*rivals
	sizes []int64
	means map[*cell][]mean
}

func speedsOf(r *rivals) *speeds {
	s := &speeds{rivals: r, means: map[*cell][]mean{}}
	for _, size := range slices.Sorted(maps.Keys(r.cells[0].figures)) {
		if slices.ContainsFunc(r.cells, func(c *cell) bool { return c.figures[size] == nil }) {
			continue
		}
		s.sizes = append(s.sizes, size)
		var all []benchmark.Compared
		for _, c := range r.cells {
			all = append(all, c.figures[size]...)
		}
		speed := speedFunction(&r.metric.Metric, all)
		for _, c := range r.cells {
			s.means[c] = append(s.means[c], meanOf(c.figures[size], speed))
		}
	}
	return s
}

// lead returns how much faster a is than b.
func (s *speeds) lead(at int, a, b *cell) float64 {
	return s.means[a][at].logSpeed - s.means[b][at].logSpeed
}

// isBehind reports whether a cell is slower than another by more than noise. Without repeats one disturbed row could
// make it so, and it must then be behind at the size before or after too.
func (s *speeds) isBehind(at int, c, other *cell) bool {
	behindAt := func(n int) bool { return n >= 0 && n < len(s.sizes) && s.lead(n, other, c) > s.noise(n, other, c) }
	_, freedom := s.variance(at, s.cells...)
	return behindAt(at) && (freedom >= minFreedom || len(s.sizes) == 1 || behindAt(at-1) || behindAt(at+1))
}

func (s *speeds) fastestFirst(at int) []*cell {
	order := slices.Clone(s.cells)
	slices.SortStableFunc(order, func(a, b *cell) int { return cmp.Compare(s.lead(at, b, a), 0) })
	return order
}

// variance returns that of some cells' repeats round their own means, and its degrees of freedom.
func (s *speeds) variance(at int, cells ...*cell) (variance float64, freedom int) {
	var squares float64
	for _, c := range cells {
		squares += s.means[c][at].squares
		freedom += len(c.figures[s.sizes[at]]) - 1
	}
	return squares / float64(max(freedom, 1)), freedom
}

// isNoiseMeasured reports whether there are enough repeats at every size.
func (s *speeds) isNoiseMeasured() bool {
	for at := range s.sizes {
		if _, freedom := s.variance(at, s.cells...); freedom < minFreedom {
			return false
		}
	}
	return true
}

// noise returns the largest lead of one cell over another that chance could explain.
func (s *speeds) noise(at int, a, b *cell) float64 {
	variance, freedom := s.variance(at, s.cells...)
	if freedom < minFreedom {
		return s.unrepeatedNoise(at, a, b)
	}
	// A few repeats may agree by luck, and two cells may scatter more than the rest. So the largest estimate counts.
	const reach = 2
	from, to := max(0, at-reach), min(len(s.sizes), at+reach+1)
	var nearby float64
	for n := from; n < to; n++ {
		other, _ := s.variance(n, s.cells...)
		nearby += other / float64(to-from)
	}
	own, _ := s.variance(at, a, b)
	runsA, runsB := float64(len(a.figures[s.sizes[at]])), float64(len(b.figures[s.sizes[at]]))
	deviation := math.Sqrt(max(variance, nearby, own) * (1/runsA + 1/runsB))
	return max(studentT(freedom, true)*deviation, math.Log1p(LeastLead/100.0))
}

// unrepeatedNoise returns the assumed noise, or more if the lead of one cell over the other jumps about from size to
// size. A real lead changes slowly, so the median jump is noise.
func (s *speeds) unrepeatedNoise(at int, a, b *cell) float64 {
	isSmall := func(at int) bool { return s.sizes[at] < s.metric.NoisyBelow }
	assumed := math.Log1p(AssumedNoise / 100.0)
	if isSmall(at) {
		assumed = math.Log1p(AssumedSmallNoise / 100.0)
	}
	var jumps []float64
	for n := 1; n < len(s.sizes); n++ {
		if isSmall(n-1) == isSmall(at) && isSmall(n) == isSmall(at) {
			jumps = append(jumps, math.Abs(s.lead(n, a, b)-s.lead(n-1, a, b)))
		}
	}
	const leastJumps = 3
	if len(jumps) < leastJumps {
		return assumed
	}
	slices.Sort(jumps)
	// The median jump is about one standard deviation of the lead. A few jumps give it only roughly.
	const deviations = 5
	return max(assumed, deviations*stats.Median(jumps))
}
