package plan

import (
	"slices"

	"fabricbench/collector/result"
)

// node is what the planner knows of one host.
type node struct {
	host, leafName, gpu string
	rank                int // its place among all nodes, by name
	domainName, tray    string
	rails               []string // the names of its NICs
	whyUntested         string   // why it is not in the allocation, or was dropped
	dropped             bool     // its steps cannot start
	reportedFault       *fault   // found by a probe or by Slurm, and not by a step
	probeDoubt          string   // why its probe makes it neither bad nor healthy

	retested       bool    // a retest was asked for it
	firstRailTests []*step // those with its first partner, once its rails are tested with a second

	group  *group
	leaf   *leaf
	index  int     // in leaf.nodes
	domain *domain // nil if it is in none

	alone, pairs, railTests []*step
	nvlinkPairs             []*step
	bisection               *bisection // the last in which it has taken part
	busy                    bool       // it has a step in the round that is being planned

	trayFault     *fault // shown by its pairs over NVLink
	faultAtScale  *fault // shown by a bisection
	doubtAtScale  string // why a bisection makes it neither bad nor healthy
	passedAtScale bool   // in the last run on all nodes

	// assess sets these.
	fault        *fault // nil unless the node is bad
	passedInPair bool
	suspect      bool // it must be tested again
	pathInDoubt  bool // it fails in pairs, but an uplink that Slurm does not know may be the cause
}

// fault is why a node is bad. One without a code is described from its steps, which are runs alone or in pairs.
type fault struct {
	part         result.NodePart // empty if no step has shown it
	code, reason string
	nics         []string // those that a probe has named
	steps        []*step
	verdict      result.Verdict // of one without steps; empty is Failed
}

// step is one finished run of the benchmark on some nodes.
type step struct {
	result.SweepStep
	nodes     []*node
	bisection *bisection // of a failed run on all nodes
}

// group is the nodes of one GPU model. A node is paired and compared only within its group.
type group struct {
	gpu     string
	nodes   []*node
	leaves  []*leaf
	domains []*domain
	steps   []*step // over the NICs and alone, without those of a bisection

	expectsNVLink bool // between its nodes
	nicsOnly      bool // that must not be tested

	pairings      int  // the rounds in which all its nodes were paired up
	pairAgain     bool // the first confirmation has failed, so all nodes are paired up once more
	crossed       bool // the round across the leaves has been planned
	confirmations confirmations

	// grade and assess set these.
	broken       bool    // no node completes the test alone
	overTCP      bool    // every pair has fallen back to TCP sockets
	slowAcross   bool    // most crossings fail, and no single leaf explains it
	goodRailGBps float64 // what a rail of a good node reaches; 0 if that was not measured
	pairGBps     float64 // what a good pair reaches over the NICs

	// assessDomains sets these.
	nvlinkGBps     float64 // what a good pair reaches over NVLink
	hasNVLink      bool    // it is expected, or the pairs of the domains show it
	nvlinkCompared bool    // those pairs have peers or a reference
}

// leaf is a group's nodes on one leaf switch. The nodes whose switch is unknown share a leaf without a name.
// A crossing is a pair whose nodes are on different leaves, and which therefore uses their uplinks.
type leaf struct {
	name  string
	index int // in group.leaves
	nodes []*node

	goodCrossings   int
	failedCrossings int // only those whose nodes have both passed in other pairs
	badUplink       bool
}

// canPair reports whether a node can run in a pair. That includes a node that is bad only because it fails in pairs.
func (n *node) canPair() bool {
	return n.reportedFault == nil && !n.dropped && n.probeDoubt == "" && !n.failsAlone() && n.passedAlone()
}

// usable reports whether a node has passed alone, and is neither bad nor left out of the pairs.
func (n *node) usable() bool {
	return n.fault == nil && !n.dropped && n.probeDoubt == "" && !n.pathInDoubt && n.passedAlone()
}

func (n *node) knownGood() bool   { return n.usable() && !n.suspect }
func (n *node) available() bool   { return !n.busy && n.knownGood() }
func (n *node) isBad() bool       { return n.fault != nil }
func (n *node) leafUnknown() bool { return n.leaf.name == "" }
func (n *node) passedAlone() bool { return slices.ContainsFunc(n.alone, (*step).good) }
func (n *node) lastPair() *step   { return n.pairs[len(n.pairs)-1] }

// failsAlone reports whether a node has failed by itself twice, or once with wrong data, which is never chance.
func (n *node) failsAlone() bool {
	return len(n.alone) > 1 && !n.passedAlone() || slices.ContainsFunc(n.alone, (*step).wrongData)
}

// failsInPairs reports whether a node is bad because of its pairs.
func (n *node) failsInPairs() bool {
	return n.fault != nil && n.fault.steps != nil && n.fault.steps[0].isPair()
}

// pairsSinceLastGood returns the node's pairs after its last good one. All of them have failed.
func (n *node) pairsSinceLastGood() []*step {
	from := len(n.pairs)
	for from > 0 && !n.pairs[from-1].good() {
		from--
	}
	return n.pairs[from:]
}

// hadGoodPartner reports whether the node's partner in a pair has passed in some pair.
func (n *node) hadGoodPartner(s *step) bool { return s.partnerOf(n).passedInPair }

func (s *step) good() bool      { return s.Outcome == result.StepGood }
func (s *step) failed() bool    { return !s.good() }
func (s *step) wrongData() bool { return s.Outcome == result.StepWrongData }
func (s *step) measured() bool  { return s.good() || s.Outcome == result.StepSlow }
func (s *step) isPair() bool    { return s.Test == result.TestPair || s.Test == result.TestAcross }
func (s *step) crosses() bool   { return s.isPair() && s.nodes[0].leaf != s.nodes[1].leaf }
func (s *step) inside() bool    { return !s.crosses() }

func (s *step) meetsReference() bool  { return s.good() && s.Baseline == result.Pass }
func (s *step) missesReference() bool { return s.Baseline == result.Slow }

// fellBack reports whether NCCL used TCP where it should have used RDMA.
func (s *step) fellBack() bool {
	return s.measured() && s.Baseline == result.Slow && s.Diagnosis != nil && s.Diagnosis.Code == "socket-fallback"
}

func (s *step) partnerOf(n *node) *node {
	if s.nodes[0] == n {
		return s.nodes[1]
	}
	return s.nodes[0]
}

func (g *group) stepsOf(test result.SweepTest) []*step {
	return filter(g.steps, func(s *step) bool { return s.Test == test })
}

// filter returns the items to keep, or nil if there are none.
func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// all reports whether a condition holds for every item. It is true of none.
func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
