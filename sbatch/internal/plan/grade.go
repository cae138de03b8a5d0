package plan

import (
	"math"
	"slices"

	"fabricbench/collector/result"
	"fabricbench/collector/stats"
)

// These limits are percentages of the peers' bandwidth.
const (
	alwaysSlow  = 80 // a step under this is slow, however much the peers scatter
	clearlySlow = 85 // noise cannot explain a step under this, so one with a good partner is enough
	slowRail    = 88 // fixed, since a node has too few rails to measure their scatter
	nearPeers   = 95 // a step over this that misses its reference is only as slow as the whole cluster
)

const (
	// fastShare is the percentage of the fastest steps' bandwidth from which a step counts towards the peers' level.
	fastShare = 85
	// sigmas is how many standard deviations below its peers a healthy step may be.
	sigmas = 3.5
	// madToSigma turns a median absolute deviation into a standard deviation.
	madToSigma = 1.4826
)

// peerLevel is what the healthy steps of one kind reach.
type peerLevel struct {
	gbps       float64
	noiseFloor float64 // the lowest percentage of that to which chance would bring a healthy step
}

func busBandwidth(s *step) float64 { return s.BusBW }
func slowestRail(s *step) float64  { return s.SlowestRail }

// fastFigures returns the figures of the fast steps, in rising order. All would not do for a level: most pairs are slow
// as soon as three nodes in ten are.
func fastFigures(steps []*step, figure func(*step) float64) (values []float64) {
	for _, s := range steps {
		if s.measured() && figure(s) > 0 {
			values = append(values, figure(s))
		}
	}
	if values == nil {
		return nil
	}
	slices.Sort(values)
	fastest := values[len(values)*95/100]
	from, _ := slices.BinarySearch(values, fastest*fastShare/100)
	return values[from:]
}

// upperLevelOf returns the median of the fast steps' bandwidths, or of the two in the middle the higher. It is for
// NVLink, whose healthy steps hardly scatter.
func upperLevelOf(steps []*step) float64 {
	if values := fastFigures(steps, busBandwidth); values != nil {
		return values[len(values)/2]
	}
	return 0
}

// levelOf returns the median of the fast steps, and their scatter.
func levelOf(steps []*step, figure func(*step) float64) peerLevel {
	values := fastFigures(steps, figure)
	if values == nil {
		return peerLevel{}
	}
	middle := stats.Median(values)
	for i, value := range values {
		values[i] = math.Abs(value - middle)
	}
	slices.Sort(values)
	return peerLevel{gbps: middle, noiseFloor: 100 - 100*sigmas*madToSigma*stats.Median(values)/middle}
}

// percentOf gives a bandwidth as a percentage of the level, rounded down to a tenth.
func (p peerLevel) percentOf(gbps float64) float64 { return math.Floor(1000*gbps/p.gbps) / 10 }

// grade sets a measured step's percentage and outcome. expected is the share of the level that it can reach.
func (p peerLevel) grade(s *step, slowBelow, expected float64) {
	if !s.measured() || p.gbps == 0 { // one GPU alone has no bandwidth
		return
	}
	s.Percent = p.percentOf(s.BusBW)
	threshold := min(slowBelow, max(alwaysSlow, p.noiseFloor))
	if s.Baseline == result.Slow && s.Test != result.TestAcross && s.Test != result.TestRail {
		threshold = max(threshold, min(nearPeers, p.noiseFloor))
	}
	s.Outcome = result.StepGood
	if s.Percent < threshold*expected || s.fellBack() {
		s.Outcome = result.StepSlow
	}
}

// grade compares each measured step with its peers, and marks it good or slow.
func (g *group) grade(options Options) {
	alone := g.stepsOf(result.TestAlone)
	level := levelOf(alone, busBandwidth)
	for _, s := range alone {
		level.grade(s, options.SlowBelow, 1)
	}
	g.gradePairs(options)
	g.gradeRails(options)
}

func (g *group) gradePairs(options Options) {
	// Crossings are compared with the pairs inside the leaves. Otherwise a slow spine would look normal.
	pairs := filter(g.steps, (*step).isPair)
	level := levelOf(filter(pairs, (*step).inside), busBandwidth)
	if across := levelOf(filter(pairs, (*step).crosses), busBandwidth); across.gbps*fastShare/100 > level.gbps {
		level = across
	}
	// Among a few pairs, those that are a little slow would widen the scatter until they passed.
	passed := filter(pairs, func(s *step) bool { return s.Baseline == result.Pass })
	if narrower := levelOf(passed, busBandwidth); narrower.noiseFloor > level.noiseFloor {
		level = narrower
	}
	for _, s := range pairs {
		if s.Test == result.TestAcross {
			level.grade(s, options.SlowBelow, 1/options.Oversubscription)
		} else {
			level.grade(s, options.SlowBelow, 1)
		}
	}
	gradeSlowestRails(pairs)
	g.pairGBps = level.gbps
	g.overTCP = len(pairs) > 0 && all(pairs, (*step).fellBack)
}

// gradeSlowestRails fails the pairs whose ring has hidden a weak NIC. NCCL routes the ring round that NIC and loses
// only 6% to 13%, which noise can also explain. The weak rail by itself loses half or more.
func gradeSlowestRails(pairs []*step) {
	level := levelOf(pairs, slowestRail)
	for _, s := range pairs {
		if percent := level.percentOf(s.SlowestRail); s.good() && s.SlowestRail > 0 && percent < alwaysSlow {
			s.Percent, s.Outcome = percent, result.StepSlow
		}
	}
}

// gradeRails compares each node's rails with each other, since they share a partner and a path.
func (g *group) gradeRails(options Options) {
	g.goodRailGBps = 0
	for _, n := range g.nodes {
		level := peerLevel{gbps: levelOf(n.railTests, busBandwidth).gbps, noiseFloor: slowRail}
		for _, s := range n.railTests {
			level.grade(s, options.SlowBelow, 1)
		}
		if n.railTests != nil && n.passedInPair {
			g.goodRailGBps = max(g.goodRailGBps, level.gbps)
		}
	}
}

// slowThroughout returns an example step if most good steps of a test miss their reference, and otherwise nil.
func (g *group) slowThroughout(test result.SweepTest) *step {
	good := filter(g.stepsOf(test), (*step).good)
	if slow := filter(good, (*step).missesReference); 2*len(slow) > len(good) {
		return slow[0]
	}
	return nil
}
