package burnin

import (
	"math"
	"slices"

	"fabricbench/collector/result"
	"fabricbench/collector/stats"
)

const (
	// levelSamples is from how many steps a level is learnt. It then stays, so that a slow decline shows.
	levelSamples = 32
	// fastShare is the percentage of the fastest steps' bandwidth from which a step counts towards a level.
	fastShare = 85
	// largeGroup is the number of nodes from which one more or less makes no difference to the bandwidth.
	largeGroup = 4
)

// levelKey says which steps are each other's peers.
type levelKey struct {
	load  Load
	gpu   string
	nodes int
}

// level is what the first steps of one kind have reached.
type level struct {
	samples []float64
	gbps    float64
}

// learn takes in the figures of one round. The level is the median of the fast ones, since most may be slow.
func (l *level) learn(figures []float64) {
	if len(l.samples) >= levelSamples {
		return
	}
	l.samples = append(l.samples, figures...)
	slices.Sort(l.samples)
	from, _ := slices.BinarySearch(l.samples, l.samples[len(l.samples)*95/100]*fastShare/100)
	l.gbps = stats.Median(l.samples[from:])
}

// grade compares each step that has run to its end with its peers, in this round and the first ones.
func (j *Judge) grade(round Round) {
	keyOf := func(s Step) levelKey {
		return levelKey{round.Load, j.byHost[s.Hosts[0]].gpu, min(len(s.Hosts), largeGroup)}
	}
	figures := map[levelKey][]float64{}
	for _, s := range round.Steps {
		if s.isGood() && s.GBps > 0 { // one GPU alone has no bandwidth
			figures[keyOf(s)] = append(figures[keyOf(s)], s.GBps)
		}
	}
	for key, values := range figures {
		if j.levels[key] == nil {
			j.levels[key] = &level{}
		}
		j.levels[key].learn(values)
	}
	for i, s := range round.Steps {
		if s.isGood() && s.GBps > 0 {
			j.gradeStep(&round.Steps[i], round.Load, j.levels[keyOf(s)].gbps)
		}
	}
}

func (j *Judge) gradeStep(s *Step, load Load, peersGBps float64) {
	nodes := j.nodesOf(s.Hosts)
	crosses := j.crosses(load, nodes...)
	mayCross := crosses || load != NVLink && j.leafOf(nodes[0]) == ""
	s.percent = 100 * s.GBps / peersGBps
	if mayCross {
		s.percent = max(s.percent, min(100, s.percent*j.options.Oversubscription))
	}
	s.percent = math.Floor(10*s.percent) / 10
	// The references are for a few nodes that have their path to themselves.
	hasReference := len(nodes) < largeGroup && !crosses && (!mayCross || j.options.Oversubscription == 1)
	if s.percent < j.options.SlowBelow || s.MissesReference && hasReference {
		s.Outcome = result.StepSlow
	}
}

// crosses reports whether a load between some nodes is known to use the uplinks.
func (j *Judge) crosses(load Load, nodes ...*node) bool {
	return load != NVLink && slices.ContainsFunc(nodes, func(n *node) bool { return j.leafOf(n) != j.leafOf(nodes[0]) })
}
