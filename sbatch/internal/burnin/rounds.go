package burnin

import (
	"cmp"
	"maps"
	"slices"

	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// Load is a way to run a collective between nodes.
type Load string

// The loads.
const (
	Ring    Load = "ring"
	PerRail Load = "per-rail" // each GPU sends through its own NIC, so NCCL cannot route round a weak one
	NVLink  Load = "nvlink"   // between the nodes of an NVLink domain
)

// Round is steps of one load that run at the same time, on different nodes.
type Round struct {
	Load  Load
	Steps []Step
}

// Step is a collective on some nodes. The caller fills in its result.
type Step struct {
	Hosts []string

	Outcome         result.StepOutcome // StepGood if it has run to its end; empty if it says nothing of its nodes
	GBps            float64
	MissesReference bool
	Log             string

	percent float64  // of its peers' bandwidth
	suspect *suspect // whom a recheck's step is about
}

// Next plans a round for all nodes that are under load, in groups of about size. Partners change with each round:
// every other one keeps them within their leaves. A load's first round is in pairs, to learn what a pair reaches.
func (j *Judge) Next(load Load, size int) Round {
	round, number := Round{Load: load}, j.rounds[load]
	if j.rounds[load]++; number == 0 {
		size = 2
	}
	for _, pool := range poolsOf(j.shuffled(), load) {
		if len(pool) == 1 && load != Ring {
			continue
		}
		if number%2 == 0 {
			slices.SortStableFunc(pool, func(a, b *node) int { return cmp.Compare(j.leafOf(a), j.leafOf(b)) })
		}
		for _, group := range split(pool, size) {
			round.Steps = append(round.Steps, stepOn(group...))
			for _, n := range group {
				n.partners, n.failedLast = group, false
			}
		}
	}
	return round
}

// Groups divides the given nodes that are under load into groups of about size, differently each time.
func (j *Judge) Groups(size int, takesPart func(host string) bool) (groups [][]string) {
	nodes := slices.DeleteFunc(j.shuffled(), func(n *node) bool { return !takesPart(n.host) })
	for _, group := range split(nodes, size) {
		groups = append(groups, stepOn(group...).Hosts)
	}
	return groups
}

func stepOn(nodes ...*node) Step {
	return Step{Hosts: slices.SortedFunc(slices.Values(hostsOf(nodes)), textutil.CompareNaturally)}
}

// shuffled returns the nodes that are under load, in a new order.
func (j *Judge) shuffled() []*node {
	nodes := j.nodesThat((*node).isActive)
	j.random.Shuffle(len(nodes), func(a, b int) { nodes[a], nodes[b] = nodes[b], nodes[a] })
	return nodes
}

func (j *Judge) leafOf(n *node) string { return j.options.Expected.Leaves[n.host] }

// pool names the nodes that can run a load together with this one.
func (n *node) pool(load Load) string {
	if load == NVLink {
		return n.gpu + "/" + n.domain
	}
	return n.gpu
}

// poolsOf sorts nodes into those that can run a load together, and keeps their order.
func poolsOf(nodes []*node, load Load) (pools [][]*node) {
	byName := map[string][]*node{}
	for _, n := range nodes {
		if load != NVLink || n.domain != "" {
			byName[n.pool(load)] = append(byName[n.pool(load)], n)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		pools = append(pools, byName[name])
	}
	return pools
}

// split divides nodes evenly into groups of at least size, or into one if they are fewer.
func split(nodes []*node, size int) (groups [][]*node) {
	for left := max(1, len(nodes)/size); len(nodes) > 0; left-- {
		count := len(nodes) / left
		groups = append(groups, nodes[:count])
		nodes = nodes[count:]
	}
	return groups
}

// Record grades the steps of a round from Next or Recheck. It reports whether one has failed. After such a round
// from Next, the caller should probe, and then run the rounds of Recheck until there is none.
func (j *Judge) Record(round Round, span Span) (hasFailure bool) {
	round.Steps = slices.DeleteFunc(slices.Clone(round.Steps), func(s Step) bool { return s.Outcome == "" })
	j.grade(round)
	for _, s := range round.Steps {
		hasFailure = hasFailure || !s.isGood()
		for _, n := range j.nodesOf(s.Hosts) {
			n.load.Seconds += span.To.Sub(span.From).Seconds()
			n.failedLast = n.failedLast || !s.isGood()
			if s.isGood() {
				n.passedAt[round.Load] = span.From
				n.load.NetworkPercent = lowest(n.load.NetworkPercent, s.percent)
			}
		}
	}
	if j.recheck != nil {
		j.recheck.record(round.Steps)
	} else if hasFailure {
		j.recheck = j.newRecheck(round, span)
	}
	return hasFailure
}

func (s Step) isGood() bool { return s.Outcome == result.StepGood }
