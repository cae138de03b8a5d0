package plan

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"fabricbench/collector/result"
)

// defect is a planted fault. A speed of 0 with an outcome fails the step.
type defect struct {
	speed    float64
	outcome  result.StepOutcome
	alone    bool        // it shows without the network too
	rail     string      // the one NIC that has it
	ring     float64     // what is left of a step on all NICs, if NCCL routes round that one
	from     int         // the first pass in which it acts
	until    int         // the last, unless 0
	nvlink   bool        // it shows between nodes over NVLink, and not over the NICs
	overNICs bool        // NCCL falls back to them
	atNodes  int         // the fewest in a step that shows it
	with     string      // a node that the step must have too
	chance   func() bool // whether it acts in a step; nil is always
}

// actsOn reports whether the defect shows in a step of a pass.
func (d defect) actsOn(s *result.SweepStep, pass int) bool {
	switch {
	case s.Test == result.TestAlone && !d.alone:
		return false
	case s.Rail != "" && d.rail != "" && d.rail != s.Rail:
		return false
	case d.nvlink != (s.Domain != "") && !d.alone:
		return false
	case len(s.Hosts) < d.atNodes || d.with != "" && !slices.Contains(s.Hosts, d.with):
		return false
	}
	return pass >= d.from && (d.until == 0 || pass <= d.until) && (d.chance == nil || d.chance())
}

// cluster is a simulated cluster with planted faults.
type cluster struct {
	hosts    []string
	leaves   map[string]string
	gpus     map[string]string
	defects  map[string]defect
	uplinks  map[string]float64
	baseline bool    // whether steps have one
	speed    float64 // of the whole, if not 1
	noise    func() float64
	options  Options
	dies     map[int]string // by pass
	noStart  map[string]int // the pass from which no step starts on a node
	stopAt   int            // passes
	atScale  defect         // acts whichever nodes a step has
	domains  Domains
	racks    map[string]defect // of whole domains
	unmapped bool              // Slurm does not know the leaves
	overTCP  bool
}

var rails = []string{"mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3", "mlx5_4", "mlx5_5", "mlx5_6", "mlx5_7"}

// newCluster has no topology if perLeaf is 0.
func newCluster(nodes, perLeaf int) *cluster {
	random := rand.New(rand.NewPCG(uint64(nodes), 1))
	c := &cluster{
		leaves: map[string]string{}, gpus: map[string]string{},
		defects: map[string]defect{}, uplinks: map[string]float64{}, racks: map[string]defect{},
	}
	c.noise = func() float64 { return 0.97 + 0.06*random.Float64() }
	for i := range nodes {
		if c.hosts = append(c.hosts, fmt.Sprint("n", i+1)); perLeaf > 0 {
			c.leaves[c.hosts[i]] = fmt.Sprint("leaf", i/perLeaf+1)
		}
	}
	return c
}

// inRacks puts the nodes into NVLink domains.
func inRacks(size int) func(*cluster) {
	return func(c *cluster) {
		c.domains = Domains{Names: map[string]string{}, Trays: map[string]string{}, Expected: true}
		for i, host := range c.hosts {
			c.domains.Names[host] = "rack" + strconv.Itoa(i/size+1)
			c.domains.Trays[host] = "tray " + strconv.Itoa(i%size+1)
		}
	}
}

func (c *cluster) isHealthy(host string) bool {
	_, bad := c.defects[host]
	return !bad
}

var healthyGBps = map[result.SweepTest]float64{
	result.TestAlone: 470, result.TestRail: 48, result.TestPair: 360, result.TestAcross: 360, result.TestAll: 350,
	result.TestSubset: 350, result.TestNVLink: 680, result.TestDomain: 840,
}

// run fills in the result that a step would have.
func (c *cluster) run(s *result.SweepStep, pass int) {
	speed, slowestRail := 1.0, 1.0
	s.Outcome = result.StepGood
	apply := func(d defect) {
		if d.speed == 0 && d.outcome == "" || !d.actsOn(s, pass) {
			return
		}
		if slowestRail = min(slowestRail, d.speed); s.Rail == "" && d.ring > 0 {
			d.speed = d.ring
		}
		if speed = min(speed, d.speed); d.outcome != "" {
			s.Outcome = d.outcome
		}
		s.OverNICs = s.OverNICs || d.overNICs
	}
	for _, host := range s.Hosts {
		if d, has := c.defects[host]; has {
			apply(d)
		}
	}
	apply(c.atScale)
	apply(c.racks[s.Domain])
	for leaf, uplink := range c.uplinks {
		isBehind := func(host string) bool { return c.leaves[host] == leaf }
		if s.Domain == "" && slices.ContainsFunc(s.Hosts, isBehind) && !all(s.Hosts, isBehind) {
			speed, slowestRail = speed*uplink, slowestRail*uplink
		}
	}
	if s.Outcome != result.StepGood {
		return
	}
	speed *= cmp.Or(c.speed, 1) * c.noise()
	s.BusBW, s.Baseline = speed*healthyGBps[s.Test], result.Unjudged
	if s.Test == result.TestSubset && s.Domain != "" {
		s.BusBW = speed * healthyGBps[result.TestDomain]
	}
	if s.Test == result.TestPair {
		s.SlowestRail = 48 * slowestRail * c.noise()
	}
	if c.overTCP && len(s.Hosts) > 1 {
		s.BusBW, s.Baseline, s.Diagnosis = 9, result.Slow, &result.Finding{Code: "socket-fallback"}
		return
	}
	if c.gpus[s.Hosts[0]] == "A100" {
		s.BusBW /= 2
	}
	if c.baseline && s.Test != result.TestRail {
		s.Baseline = result.Pass
		if speed < 0.9 || s.Test == result.TestPair && slowestRail < 0.83 {
			s.Baseline = result.Slow
		}
	}
}

// sweep runs a whole sweep. It also checks that no pass uses a dead node, or one node for two tests.
func (c *cluster) sweep(t testing.TB) result.SweepFile {
	known := c.leaves
	if c.unmapped {
		known = nil
	}
	p := New(c.hosts, known, nil, c.options)
	for _, host := range c.hosts {
		p.SetHardware(host, c.gpus[host], rails)
	}
	p.SetDomains(c.domains)
	dead := map[string]bool{}
	used := make(map[string]*result.SweepStep, len(c.hosts))
	for number := 0; c.stopAt == 0 || number < c.stopAt; number++ {
		pass := p.Next()
		if pass.Steps == nil {
			break
		} else if number > maxRounds+maxNVLinkRounds+4*maxBisectionPasses {
			t.Fatal("the sweep does not end")
		}
		clear(used)
		for i := range pass.Steps {
			s := &pass.Steps[i]
			for _, host := range s.Hosts {
				other := used[host]
				isTaken := other != nil &&
					(other.Rail == "" || other.Rail == s.Rail || !slices.Equal(other.Hosts, s.Hosts))
				if dead[host] || isTaken {
					t.Fatalf("%s is dead or taken in %s: %v and %v", host, pass.Name, other, s)
				}
				used[host] = s
			}
			if c.run(s, number); slices.Contains(s.Hosts, c.dies[number]) {
				s.Outcome = result.StepHung
			}
		}
		if host := c.dies[number]; host != "" {
			dead[host] = true
			p.MarkLost(host)
		}
		for host, from := range c.noStart {
			if number >= from && used[host] != nil {
				dead[host] = true
				p.Drop(host, "no container")
				usesHost := func(s result.SweepStep) bool { return slices.Contains(s.Hosts, host) }
				pass.Steps = slices.DeleteFunc(pass.Steps, usesHost)
			}
		}
		p.Record(pass, 1)
	}
	return p.Conclude()
}
