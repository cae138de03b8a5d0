package plan

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"fabricbench/collector/result"
)

var trials = flag.Int("trials", 8, "simulated sweeps of 4,096 nodes for each kind of noise")

// plantAtScale makes up to 5% of 4,096 nodes bad, half of them in one rail, and one uplink. Each lowers its steps to 80% or less,
// but NCCL routes round half of the slow NICs, which leaves a ring 87% to 94%.
func plantAtScale(random *rand.Rand) *cluster {
	c := newCluster(4096, []int{16, 32}[random.IntN(2)])
	speed := func() float64 { return []float64{0.8, 0.1 + 0.7*random.Float64()}[random.IntN(2)] }
	for _, i := range random.Perm(4096)[:random.IntN(4096/20+1)] {
		d := defect{speed: speed()}
		if kind := random.IntN(10); kind < 3 {
			d.outcome = []result.StepOutcome{result.StepCrashed, result.StepHung, result.StepWrongData}[kind]
		}
		if d.alone = random.IntN(5) == 0; !d.alone && random.IntN(8) < 5 {
			d.rail = rails[random.IntN(len(rails))]
			if d.outcome == "" && random.IntN(2) == 0 {
				d.speed, d.ring = 0.25+0.35*random.Float64(), 0.87+0.07*random.Float64()
			}
		}
		c.defects[c.hosts[i]] = d
	}
	c.uplinks[c.leaves[c.hosts[random.IntN(4096)]]] = speed()
	return c
}

type tally struct {
	bad, missed, healthy, accused, undecided int
	passed, routedRound, routedRoundMissed   int
	rails, railsMissed, railsAccused         int
	uplinksMissed, switchesAccused           int
	rounds                                   map[int]int
	mostSteps                                map[string]int
}

func simulate(t *testing.T, unmapped bool, noise func(*rand.Rand) float64) tally {
	all := tally{rounds: map[int]int{}, mostSteps: map[string]int{}}
	is := func(condition bool) int { return map[bool]int{true: 1}[condition] }
	for trial := range *trials {
		random := rand.New(rand.NewPCG(uint64(trial), 4096))
		c := plantAtScale(random)
		c.noise, c.unmapped, c.baseline = func() float64 { return noise(random) }, unmapped, unmapped
		got := c.sweep(t)
		for _, n := range got.Nodes {
			d, bad := c.defects[n.Host]
			if !bad {
				all.healthy++
				if n.State != result.NodeHealthy {
					all.accused, all.undecided = all.accused+is(n.State == result.NodeBad), all.undecided+is(n.State != result.NodeBad)
				}
				continue
			}
			named := is(slices.Contains(n.NICs, d.rail))
			all.bad, all.missed = all.bad+1, all.missed+is(n.State != result.NodeBad)
			all.passed += is(n.State == result.NodeHealthy)
			all.routedRound, all.routedRoundMissed = all.routedRound+is(d.ring > 0), all.routedRoundMissed+is(d.ring > 0 && named == 0)
			all.rails, all.railsMissed, all.railsAccused = all.rails+is(d.rail != ""), all.railsMissed+is(d.rail != "")-named, all.railsAccused+len(n.NICs)-named
		}
		found := count(got.BadSwitches, func(name string) bool { return c.uplinks[name] > 0 })
		all.uplinksMissed, all.switchesAccused = all.uplinksMissed+1-found, all.switchesAccused+len(got.BadSwitches)-found
		all.rounds[got.Rounds]++
		for _, pass := range got.Passes {
			all.mostSteps[pass.Name] = max(all.mostSteps[pass.Name], pass.Steps)
		}
	}
	t.Logf("%d simulated trials: %+v", *trials, all)
	return all
}

func uniformNoise(random *rand.Rand) float64 { return 0.97 + 0.06*random.Float64() }

func TestAtScale(t *testing.T) {
	t.Parallel()
	got := simulate(t, false, uniformNoise)
	if got.missed+got.accused+got.undecided+got.railsMissed+got.railsAccused+got.uplinksMissed+got.switchesAccused > 0 || got.routedRound == 0 {
		t.Errorf("%+v", got)
	}
	for rounds, times := range got.rounds {
		if rounds > 4 {
			t.Errorf("%d trials took %d rounds", times, rounds)
		}
	}
}

// Gaussian noise has no bound, so that some errors must be allowed.
func TestAtScaleUnderGaussianNoise(t *testing.T) {
	t.Parallel()
	got := simulate(t, false, func(random *rand.Rand) float64 { return 1 + 0.03*random.NormFloat64() })
	if got.missed*500 > got.bad || got.accused*100_000 > got.healthy || got.railsMissed*50 > got.rails || got.uplinksMissed+got.switchesAccused > 0 {
		t.Errorf("%+v", got)
	}
}

// The bad uplink cannot be named, and leaves some bad nodes undecided. No word may be wrong.
func TestAtScaleWithoutATopology(t *testing.T) {
	t.Parallel()
	got := simulate(t, true, uniformNoise)
	if got.passed+got.accused+got.railsAccused+got.switchesAccused > 0 || got.routedRoundMissed*100 > got.routedRound {
		t.Errorf("%+v", got)
	}
}
