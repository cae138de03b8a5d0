package plan

import (
	"flag"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"fabricbench/collector/result"
)

var trials = flag.Int("trials", 8, "simulated sweeps of 4,096 nodes for each kind of noise; half as many in racks")

// plantAtScale returns a cluster of 4,096 nodes with one bad uplink and up to 5% bad nodes, half of them bad in one
// rail. Each fault lowers its steps to 80% or less. But NCCL routes round half of the slow NICs, which leaves a ring
// 87% to 94%.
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

// plantInRacks returns 228 racks of 18, of whose nodes one in ten is busy. One rack is bad throughout, and up to 2% of
// the nodes are bad: half over NVLink, half over the NICs. One more node fails only in runs on 3 to 8 nodes or more.
func plantInRacks(random *rand.Rand) *cluster {
	c := newCluster(228*18, 0)
	inRacks(18)(c)
	c.baseline = true
	c.hosts = filter(c.hosts, func(string) bool { return random.IntN(10) > 0 })
	fault := func() defect {
		d := defect{speed: []float64{0.8, 0.1 + 0.7*random.Float64()}[random.IntN(2)], nvlink: true}
		if kind := random.IntN(10); kind < 3 {
			d.outcome = []result.StepOutcome{result.StepCrashed, result.StepHung, result.StepWrongData}[kind]
		}
		return d
	}
	badRack := c.domains.Names[c.hosts[random.IntN(len(c.hosts))]]
	c.racks[badRack] = fault()
	hosts := filter(c.hosts, func(host string) bool { return c.domains.Names[host] != badRack })
	for nth, i := range random.Perm(len(hosts))[:1+random.IntN(len(hosts)/50)] {
		d := fault()
		if d.nvlink = random.IntN(2) == 0; nth == 0 {
			d.atNodes = 3 + random.IntN(6)
		}
		c.defects[hosts[i]] = d
	}
	return c
}

// tally counts what the simulated sweeps got right and wrong.
type tally struct {
	bad, missed, healthy, accused, undecided  int
	passed, routedRound, routedRoundMissed    int
	rails, railsMissed, railsAccused          int
	uplinksMissed, switchesAccused            int
	trays, atScale, atScaleMissed             int
	racksMissed, racksAccused, mostBisections int
	rounds                                    map[int]int
	mostSteps                                 map[string]int
}

// TestMain gives the trials more memory, since a third of their time would go to collecting garbage.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

func simulate(t *testing.T, trials int, plant func(*rand.Rand) *cluster, noise func(*rand.Rand) float64) tally {
	sum := tally{rounds: map[int]int{}, mostSteps: map[string]int{}}
	is := func(condition bool) int {
		if condition {
			return 1
		}
		return 0
	}
	for trial := range trials {
		random := rand.New(rand.NewPCG(uint64(trial), 4096))
		c := plant(random)
		c.noise = func() float64 { return noise(random) }
		got := c.sweep(t)
		for _, n := range got.Nodes {
			d, bad := c.defects[n.Host]
			if !bad {
				sum.healthy++
				sum.accused += is(n.State == result.NodeBad)
				_, inBadRack := c.racks[n.Domain]
				sum.undecided += is(n.State != result.NodeBad && n.State != result.NodeHealthy && !inBadRack)
				continue
			}
			named := is(slices.Contains(n.NICs, d.rail))
			sum.bad++
			sum.missed += is(n.State != result.NodeBad)
			sum.passed += is(n.State == result.NodeHealthy)
			sum.trays += is(d.nvlink)
			sum.atScale += is(d.atNodes > 0)
			sum.atScaleMissed += is(d.atNodes > 0 && n.State != result.NodeBad)
			sum.routedRound += is(d.ring > 0)
			sum.routedRoundMissed += is(d.ring > 0 && named == 0)
			sum.rails += is(d.rail != "")
			sum.railsMissed += is(d.rail != "") - named
			sum.railsAccused += len(n.NICs) - named
		}
		found := count(got.BadSwitches, func(name string) bool { return c.uplinks[name] > 0 })
		sum.uplinksMissed += len(c.uplinks) - found
		sum.switchesAccused += len(got.BadSwitches) - found
		found = count(got.BadDomains, func(name string) bool { return c.racks[name].nvlink })
		sum.racksMissed += len(c.racks) - found
		sum.racksAccused += len(got.BadDomains) - found
		sum.rounds[got.Rounds]++
		bisections := 0
		for _, pass := range got.Passes {
			if strings.HasPrefix(pass.Name, "bisection") {
				bisections++
			} else {
				sum.mostSteps[pass.Name] = max(sum.mostSteps[pass.Name], pass.Steps)
			}
		}
		sum.mostBisections = max(sum.mostBisections, bisections)
	}
	t.Logf("%d simulated trials: %+v", trials, sum)
	return sum
}

func uniformNoise(random *rand.Rand) float64 { return 0.97 + 0.06*random.Float64() }

func TestAtScale(t *testing.T) {
	t.Parallel()
	got := simulate(t, *trials, plantAtScale, uniformNoise)
	missed := got.missed + got.undecided + got.railsMissed + got.uplinksMissed
	if missed+got.accused+got.railsAccused+got.switchesAccused > 0 || got.routedRound == 0 {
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
	got := simulate(t, *trials, plantAtScale, func(random *rand.Rand) float64 { return 1 + 0.03*random.NormFloat64() })
	if got.missed*500 > got.bad || got.accused*100_000 > got.healthy || got.railsMissed*50 > got.rails ||
		got.uplinksMissed+got.switchesAccused > 0 {
		t.Errorf("%+v", got)
	}
}

// The bad uplink cannot be named, and leaves some bad nodes undecided. No verdict may be wrong.
func TestAtScaleWithoutATopology(t *testing.T) {
	t.Parallel()
	got := simulate(t, *trials, func(random *rand.Rand) *cluster {
		c := plantAtScale(random)
		unmapped(c)
		return c
	}, uniformNoise)
	if got.passed+got.accused+got.railsAccused+got.switchesAccused > 0 || got.routedRoundMissed*100 > got.routedRound {
		t.Errorf("%+v", got)
	}
}

func TestAtScaleInRacks(t *testing.T) {
	t.Parallel()
	got := simulate(t, (*trials+1)/2, plantInRacks, uniformNoise)
	wrong := got.accused + got.undecided + got.railsAccused + got.switchesAccused + got.racksAccused
	if wrong+got.missed+got.racksMissed > 0 || got.trays == 0 {
		t.Errorf("%+v", got)
	}
}
