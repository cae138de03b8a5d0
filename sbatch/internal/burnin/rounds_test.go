package burnin

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"fabricbench/collector/analyze"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// cluster is a judge with simulated steps, each of which takes a minute.
type cluster struct {
	*Judge
	random *rand.Rand
	now    time.Time
	steps  int
	// speed gives the share of a healthy step's bandwidth that some hosts reach in a given minute. 0 is a crash.
	speed func(minute int, hosts []string) float64
}

func newCluster(seed uint64, nodes, leafSize int) *cluster {
	var hosts []string
	leaves := map[string]string{}
	for i := range nodes {
		if hosts = append(hosts, fmt.Sprint("n", i+1)); leafSize > 0 {
			leaves[hosts[i]] = fmt.Sprint("leaf", i/leafSize)
		}
	}
	c := &cluster{random: rand.New(rand.NewPCG(seed, 0)), now: epoch}
	c.Judge = New(hosts, Options{SlowBelow: 90, Expected: analyze.Expected{Leaves: leaves}})
	for _, host := range hosts {
		c.Admit(result.SweepNode{Host: host}, epoch)
	}
	return c
}

func (c *cluster) runRound(round Round) bool {
	for i := range round.Steps {
		step := &round.Steps[i]
		step.Outcome, step.Log = result.StepGood, fmt.Sprint("log", c.steps)
		step.GBps = 400 * c.speed(int(c.now.Sub(epoch).Minutes()), step.Hosts) * (1 + 0.02*c.random.NormFloat64())
		if c.steps++; step.GBps == 0 {
			step.Outcome = result.StepCrashed
		}
	}
	c.now = c.now.Add(time.Minute)
	return c.Record(round, Span{c.now.Add(-time.Minute), c.now})
}

func (c *cluster) run(rounds, size int) {
	for range rounds {
		if c.runRound(c.Next(Ring, size)) {
			for round := c.Recheck(); round.Steps != nil; round = c.Recheck() {
				c.runRound(round)
			}
		}
	}
}

// outcome returns the bad nodes and the undecided ones.
func (c *cluster) outcome() (bad, undecided string) {
	doubted := c.Unexplained().Doubted
	isUndecided := func(n *node) bool { return !n.isBad() && (n.faults != nil || slices.Contains(doubted, n.host)) }
	return hostlist.Compress(hostsOf(c.nodesThat((*node).isBad))), hostlist.Compress(hostsOf(c.nodesThat(isUndecided)))
}

// during returns a speed that is low for the steps that a fault hits, in the minutes from one up to another.
func during(from, to int, speed float64, hits func(hosts []string) bool) func(int, []string) float64 {
	return func(minute int, hosts []string) float64 {
		if from <= minute && minute < to && hits(hosts) {
			return speed
		}
		return 1
	}
}

func with(faulty ...string) func([]string) bool {
	return func(hosts []string) bool {
		return slices.ContainsFunc(hosts, func(host string) bool { return slices.Contains(faulty, host) })
	}
}

func TestWhoIsAccused(t *testing.T) {
	const never = 1000
	leaf := []string{"n1", "n2", "n3", "n4"}
	everyone := func([]string) bool { return true }
	leavesTheLeaf := func(hosts []string) bool {
		return slices.Contains(leaf, hosts[0]) != slices.Contains(leaf, hosts[1])
	}
	for name, c := range map[string]struct {
		nodes, leafSize int
		speed           func(int, []string) float64
		bad             string
		fails           bool // for a reason that is no node's own
	}{
		"healthy":                 {8, 0, during(0, 0, 0, everyone), "", false},
		"slow from the start":     {8, 0, during(0, never, 0.5, with("n3")), "n3", false},
		"slow for a stretch":      {8, 4, during(20, 25, 0.7, with("n3")), "n3", false},
		"one of three":            {3, 0, during(20, never, 0, with("n1")), "n1", false},
		"one of four":             {4, 0, during(20, never, 0.5, with("n4")), "n4", false},
		"two at once":             {9, 0, during(20, never, 0, with("n2", "n7")), "n[2,7]", false},
		"one of two":              {2, 0, during(20, never, 0.5, with("n1")), "", true},
		"one step":                {8, 0, during(20, 21, 0.5, with("n3")), "", true},
		"one step a little":       {8, 0, during(20, 21, 0.86, with("n3")), "", false},
		"the whole fabric":        {8, 0, during(20, 30, 0.5, everyone), "", true},
		"the whole fabric, a bit": {8, 0, during(20, never, 0.84, everyone), "", true},
		"a switch":                {16, 4, during(20, never, 0, with(leaf...)), "", true},
		"an unknown switch":       {16, 0, during(20, never, 0, with(leaf...)), "", true},
		"an uplink":               {16, 4, during(20, never, 0.5, leavesTheLeaf), "", true},
		"an outage that spreads": {8, 0, func(minute int, hosts []string) float64 {
			return during(20, 21, 0, with("n3"))(minute, hosts) * during(21, 25, 0, everyone)(minute, hosts)
		}, "", true},
	} {
		for seed := range uint64(20) {
			cl := newCluster(seed, c.nodes, c.leafSize)
			cl.Judge.random, cl.speed = rand.New(rand.NewPCG(seed, 1)), c.speed
			cl.run(60, 2)
			if bad, undecided := cl.outcome(); bad != c.bad || (undecided != "") != c.fails {
				t.Errorf("%s, seed %d: bad %q, undecided %q", name, seed, bad, undecided)
			}
		}
	}
}

func TestALaterFaultClearsEarlierPartners(t *testing.T) {
	c := newCluster(1, 8, 0)
	c.speed = during(5, 6, 0, with("n3"))
	c.run(10, 2)
	if u := c.Unexplained(); u.Count != 1 || len(u.Doubted) != 2 || u.Verdict != result.Failed {
		t.Fatalf("got %+v", u)
	}
	c.speed = during(0, 1000, 0.5, with("n3"))
	c.run(10, 2)
	if bad, undecided := c.outcome(); bad != "n3" || undecided != "" {
		t.Errorf("bad %q, undecided %q", bad, undecided)
	}
	for _, host := range c.Loaded() {
		if percent := c.LoadOf(host).NetworkPercent; percent < 90 {
			t.Errorf("%s has its partner's %g%%", host, percent)
		}
	}
}

func TestOversubscribedUplinksAreNoFault(t *testing.T) {
	c := newCluster(1, 16, 4)
	c.options.Oversubscription = 2
	c.speed = during(0, 1000, 0.52, func(hosts []string) bool { return c.crosses(Ring, c.nodesOf(hosts)...) })
	c.run(40, 2)
	if bad, undecided := c.outcome(); bad+undecided != "" {
		t.Errorf("bad %q, undecided %q", bad, undecided)
	}
}

// Three days on 1,000 nodes, of which ten fail at random times.
func TestAtScale(t *testing.T) {
	const rounds, groupSize = 432, 100
	for seed := range uint64(2) {
		c := newCluster(seed, 1000, 20)
		begins := map[string]int{}
		for _, i := range c.random.Perm(1000)[:10] {
			begins[c.hosts[i]] = c.random.IntN(rounds)
		}
		c.speed = func(minute int, hosts []string) float64 {
			for _, host := range hosts {
				if from, isFaulty := begins[host]; isFaulty && minute >= from {
					return 0.6 * float64(from%2)
				}
			}
			return 1
		}
		c.run(rounds, groupSize)
		for _, f := range c.Faults() {
			from, isFaulty := begins[f.Host]
			began := epoch.Add(time.Duration(from) * time.Minute)
			if !isFaulty || f.Undecided || f.BeganAfter.After(began) || f.FirstSeen.Before(began) {
				t.Errorf("seed %d: %+v began in minute %d", seed, f, from)
			}
		}
		if len(c.Faults()) != len(begins) || c.Unexplained().Count > 0 || c.steps > 8000 {
			t.Errorf("seed %d: %d faults in %d steps, and %+v", seed, len(c.Faults()), c.steps, c.Unexplained())
		}
	}
}

func TestEndlessFailuresAreCountedAndNotKept(t *testing.T) {
	c := newCluster(1, 8, 0)
	c.speed = during(0, 1<<30, 0, func([]string) bool { return true })
	c.run(500, 2)
	if u := c.Unexplained(); u.Count != 2000 || len(u.Doubted) != 8 || len(c.Logs()) > maxUnexplained {
		t.Errorf("%d failures, %d doubted, %d logs", u.Count, len(u.Doubted), len(c.Logs()))
	}
}
