// Package burnin is the logic of a burn-in: which nodes to load together next, and what their steps and probes prove.
// It does no I/O and reads no clock. It keeps worst values and first faults, so its memory does not grow with time.
package burnin

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"fabricbench/collector/analyze"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// Options are the site's settings.
type Options struct {
	Rules    *analyze.Rules
	Expected analyze.Expected // with the leaves
	// SlowBelow is the percentage of its peers' bandwidth under which a step is slow.
	SlowBelow float64
	// Oversubscription is how many times slower a step may be that uses the uplinks.
	Oversubscription float64
}

// Judge follows the nodes of one burn-in or acceptance, from their first probe to their last.
type Judge struct {
	options Options
	hosts   []string // in order
	nodes   []*node
	byHost  map[string]*node
	random  *rand.Rand

	faults []*Fault // in the order in which they were found; a node has at most two for each criterion
	worst  map[result.CriterionCode]measurement
	recent []*Fault // what the last probe has shown, new or not

	rounds      map[Load]int
	levels      map[levelKey]*level
	recheck     *recheck   // nil unless a failed round is being looked into
	unexplained []*failure // at most maxUnexplained
	unlisted    int        // further failures of that kind
	dips        int        // slow steps that were neither clear nor repeated
}

// node is what the judge knows of one host.
type node struct {
	host, gpu, domain string
	isLoaded          bool // it has been admitted, and not been set aside
	faults            []*Fault
	load              result.NodeLoad
	measured, warned  map[result.CriterionCode]bool

	workloads map[string]*workloadRecord

	probe    *result.Topology // the last
	probedAt time.Time
	windows  map[windowKey]*window

	passedAt    map[Load]time.Time // when its last good step began
	partners    []*node            // in its last step, itself among them
	failedLast  bool               // that step has failed
	hasUnlisted bool               // it was in a failure that Judge.unexplained had no room for
}

// Fault is a node's fault, with what follows from it for the sweep.
type Fault struct {
	result.TimedFault
	Code    string // of its finding
	Cause   string // the code under which a probe would report it, if one has shown it
	Verdict result.Verdict

	steps       []result.SweepStep // the collectives that show it
	canBeShared bool               // a switch or the room can cause it
	isRetries   bool               // it is a rise of retryCounter
}

// Span is the time that a round has taken.
type Span struct{ From, To time.Time }

// New returns a judge for the allocation's hosts. It loads none until they are admitted.
func New(hosts []string, options Options) *Judge {
	options.Oversubscription = max(options.Oversubscription, 1)
	j := &Judge{
		options: options,
		hosts:   slices.SortedFunc(slices.Values(hosts), textutil.CompareNaturally),
		byHost:  map[string]*node{},
		random:  rand.New(rand.NewPCG(1, 1)), // the same nodes get the same partners in every burn-in
		worst:   map[result.CriterionCode]measurement{},
		rounds:  map[Load]int{},
		levels:  map[levelKey]*level{},
	}
	for _, host := range j.hosts {
		j.byHost[host] = &node{
			host:      host,
			measured:  map[result.CriterionCode]bool{},
			warned:    map[result.CriterionCode]bool{},
			windows:   map[windowKey]*window{},
			workloads: map[string]*workloadRecord{},
			passedAt:  map[Load]time.Time{},
		}
		j.nodes = append(j.nodes, j.byHost[host])
	}
	return j
}

// Admit puts a node under load that the sweep has found fit for it. The sweep's passes began at since.
func (j *Judge) Admit(swept result.SweepNode, since time.Time) {
	n := j.byHost[swept.Host]
	n.gpu, n.domain = swept.GPU, swept.Domain
	n.isLoaded = true
	for _, load := range []Load{Ring, PerRail, NVLink} {
		n.passedAt[load] = since
	}
}

// Drop sets a node aside on which steps can no longer start. That is no fault.
func (j *Judge) Drop(host string) { j.byHost[host].isLoaded = false }

// Lose records that a node has gone down during a round.
func (j *Judge) Lose(host string, span Span) {
	j.add(&Fault{Code: "node-lost", Verdict: result.Failed, TimedFault: result.TimedFault{
		Host: host, Criterion: result.CriterionHardware, Evidence: "went down",
		BeganAfter: span.From, FirstSeen: span.To,
	}})
}

// Loaded returns the hosts that are still under load.
func (j *Judge) Loaded() []string { return hostsOf(j.nodesThat((*node).isActive)) }

// Faults returns all that have been found, in that order.
func (j *Judge) Faults() []*Fault { return j.faults }

// LoadOf returns the worst that a node has shown.
func (j *Judge) LoadOf(host string) result.NodeLoad {
	n := j.byHost[host]
	if n == nil {
		return result.NodeLoad{}
	}
	load := n.load
	load.Seconds = math.Round(load.Seconds)
	for _, f := range j.unexplained {
		if slices.Contains(f.nodes, n) && !f.isExplained() {
			load.NetworkPercent = lowest(load.NetworkPercent, f.percent)
		}
	}
	return load
}

// add records a fault, unless its node has missed that criterion before. It reports whether the fault is new.
func (j *Judge) add(f *Fault) bool {
	n := j.byHost[f.Host]
	isRepeat := func(known *Fault) bool {
		return known.Criterion == f.Criterion && (!known.Undecided || f.Undecided)
	}
	if slices.ContainsFunc(n.faults, isRepeat) {
		return false
	}
	n.faults = append(n.faults, f)
	j.faults = append(j.faults, f)
	return true
}

func (n *node) isBad() bool {
	return slices.ContainsFunc(n.faults, func(f *Fault) bool { return !f.Undecided })
}

func (n *node) isActive() bool { return n.isLoaded && !n.isBad() }

func (j *Judge) nodesThat(holds func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(j.nodes), func(n *node) bool { return !holds(n) })
}

func (j *Judge) nodesOf(hosts []string) (nodes []*node) {
	for _, host := range hosts {
		nodes = append(nodes, j.byHost[host])
	}
	return nodes
}

func hostsOf(nodes []*node) (hosts []string) {
	for _, n := range nodes {
		hosts = append(hosts, n.host)
	}
	return hosts
}

// lowest returns the lower of two figures, of which 0 is none.
func lowest(a, b float64) float64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// nodeCodes are those of the findings for a node that its steps have shown to be bad.
var nodeCodes = map[result.Verdict]string{
	result.Slow: "node-slow", result.Failed: "node-fails", result.WrongData: "node-wrong-data",
}
