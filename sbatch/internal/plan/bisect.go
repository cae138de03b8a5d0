package plan

import (
	"iter"
	"math/rand/v2"
	"slices"
	"sort"
)

const (
	// maxRepeats is how often a failed run is repeated before it counts as a single mishap.
	maxRepeats = 3
	// maxCulprits is how many culprits are taken out, and how many nodes one may have. More point to the network.
	maxCulprits = 3
	// maxBisectionPasses ends a bisection whose results keep changing.
	maxBisectionPasses = 64
)

// bisection is the search for the cause of a failed run on many nodes, all of which have passed in pairs.
//
// A failure is taken at its word, but a pass may be luck. So the search only proposes a culprit, which is then put to
// tests of its own. The search is a coroutine, which yields the sets of nodes for a pass and finds their steps when it
// is resumed.
type bisection struct {
	failed *step   // the run that is being explained
	steps  []*step // the runs on its subsets

	next   func() ([][]*node, bool)
	stop   func()
	yield  func([][]*node) bool
	passes int
	due    int // the number of steps that it must have before it is resumed

	ending   ending
	culprits []culprit // if the ending is culpritsFound
	anyNodes int       // if the ending is anyNodesFail, the fewest that fail
}

// ending is how a bisection has ended.
type ending int

const (
	searching     ending = iota
	culpritsFound        // the run passes without them
	anyNodesFail         // it fails from some number of nodes on, whichever they are
	notRepeated          // it has not failed again
	intermittent         // the results contradict each other
	widespread           // it still fails after maxCulprits are taken out
	cutShort             // the time has run out, or a node has left
)

// culprit is one node, or a few that fail only together.
type culprit struct {
	nodes []*node
	size  int // of the smallest run that was seen to fail with them
}

func newBisection(failed *step) *bisection {
	b := &bisection{failed: failed}
	b.next, b.stop = iter.Pull(func(yield func([][]*node) bool) {
		b.yield = yield
		if ending := b.search(); b.ending != cutShort {
			b.ending = ending
		}
	})
	return b
}

// nextSets returns the disjoint sets to run next, or nil if the search has ended.
func (b *bisection) nextSets(hasTime bool) [][]*node {
	isDisturbed := len(b.steps) < b.due || slices.ContainsFunc(b.failed.nodes, (*node).hasLeft)
	if !hasTime || b.passes == maxBisectionPasses || isDisturbed {
		b.ending = cutShort
		b.stop()
		return nil
	}
	sets, _ := b.next()
	b.passes++
	b.due += len(sets)
	return sets
}

// run runs disjoint sets at once, and reports which have failed. Once the search is cut short, none has.
func (b *bisection) run(sets ...[]*node) []bool {
	failed, from := make([]bool, len(sets)), len(b.steps)
	if b.ending != cutShort && b.yield(sets) {
		for i, s := range b.steps[from:] {
			failed[i] = s.failed()
		}
	}
	return failed
}

func (b *bisection) fails(nodes []*node) bool { return b.run(nodes)[0] }

// search takes one culprit after another out of the failed run, until the rest pass.
func (b *bisection) search() ending {
	rest, passes := b.failed.nodes, 0
	for !b.fails(rest) {
		if passes++; passes == maxRepeats {
			return notRepeated
		}
	}
	var found []culprit
	for len(found) < maxCulprits {
		failing := b.shrink(rest)
		passing := b.findPassingSet(rest, failing)
		switch {
		case passing == nil && found != nil:
			return widespread
		case passing == nil && (passes > 0 || !b.fails(failing)):
			return intermittent
		case passing == nil:
			b.anyNodes = len(failing)
			return anyNodesFail
		}
		nodes := b.isolate(rest, failing, passing)
		if nodes == nil {
			return intermittent
		}
		found = append(found, culprit{nodes, len(failing)})
		rest = without(rest, nodes)
		if slices.ContainsFunc(found, func(c culprit) bool { return c.size > len(rest) }) {
			return widespread
		}
		if b.fails(rest) {
			continue
		}
		if !b.confirm(found, rest, passes > 0) {
			return intermittent
		}
		b.culprits = found
		return culpritsFound
	}
	return widespread
}

// shrink returns a subset of a failing set that still fails, but did not with one node fewer.
func (b *bisection) shrink(nodes []*node) []*node {
	failing := nodes
	for isFirst := true; ; isFirst = false {
		least, most := 2, len(failing)
		for size := 2; !isFirst && size < most; size *= 2 { // with a culprit in front, few nodes are likely to do
			if b.fails(failing[:size]) {
				most = size
			} else {
				least = size + 1
			}
		}
		size := least + sort.Search(most-least, func(i int) bool { return b.fails(failing[:least+i]) })
		// The last node may be what makes it fail, and then most of the others are not needed.
		failing = slices.Concat(failing[size-1:size], failing[:size-1])
		spared := []int{(size + 1) / 2}
		if size == len(nodes) { // findPassingSet will have no node to swap in, so this is the only evidence
			spared = slices.Compact([]int{1, spared[0], size - 1})
		}
		failsWithout := func(i int) bool { return size > 2 && b.fails(without(failing, failing[i:i+1])) }
		at := slices.IndexFunc(spared, failsWithout)
		if at < 0 {
			return failing
		}
		failing = slices.Delete(failing, spared[at], spared[at]+1)
	}
}

// findPassingSet returns a set as large as the failing one that passes, or nil. It first leaves out each node of the
// failing set. Then it tries a few sets by chance, since those may all have had another culprit.
func (b *bisection) findPassingSet(nodes, failing []*node) []*node {
	size, others := len(failing), without(nodes, failing)
	if len(others) == 0 {
		return nil
	}
	var orders [][]*node
	for leftOut := range slices.Chunk(failing, len(others)) {
		orders = append(orders, slices.Concat(others, without(failing, leftOut)))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2 {
		order := slices.Clone(nodes)
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		orders = append(orders, order)
	}
	const mostAtOnce = 8
	for _, order := range orders {
		sets := slices.Collect(slices.Chunk(order[:size*min(len(order)/size, mostAtOnce)], size))
		if at := slices.Index(b.run(sets...), false); at >= 0 {
			return sets[at]
		}
	}
	return nil
}

// isolate returns the nodes of a failing set that fail with other partners too, or nil if it finds none. It swaps the
// set's nodes for those of a passing one, until it passes: the node that went out last is needed for the failure.
func (b *bisection) isolate(nodes, failing, passing []*node) (needed []*node) {
	partners := slices.Concat(passing, without(nodes, slices.Concat(passing, failing)))
	partners = slices.Concat(without(partners, failing), failing)
	for len(needed) < maxCulprits {
		out, in := without(failing, passing), without(passing, failing)
		if len(out) == 0 {
			return nil
		}
		at := sort.Search(len(out)-1, func(i int) bool {
			return !b.fails(slices.Concat(without(failing, out[:i+1]), in[:i+1]))
		})
		needed = append(needed, out[at])
		if passing = slices.Concat(needed, without(partners, needed))[:len(failing)]; b.fails(passing) {
			return needed
		}
	}
	return nil
}

// confirm reports whether each culprit always fails, with changing partners, while the rest always pass. The order of
// the runs is irregular, so that a failure that comes and goes is unlikely to follow it. It takes more runs if the
// failure is known to do that, or if there are too few nodes to run others beside a culprit.
func (b *bisection) confirm(culprits []culprit, rest []*node, hasPassedOnce bool) bool {
	const with, withoutThem = true, false
	runs := []bool{withoutThem, with, with, withoutThem, with, withoutThem}
	if hasPassedOnce || slices.ContainsFunc(culprits, func(c culprit) bool { return 2*c.size > len(rest)+1 }) {
		runs = append(runs, with, with, withoutThem, withoutThem, with, withoutThem, with, withoutThem)
	}
	for _, c := range culprits {
		failsWithout := func(n *node) bool { return b.fails(slices.Concat(rest, without(c.nodes, []*node{n}))) }
		if len(c.nodes) > 1 && slices.ContainsFunc(c.nodes, failsWithout) {
			return false
		}
	}
	for i, isWithCulprits := range runs {
		if !isWithCulprits && b.fails(rest) {
			return false
		} else if !isWithCulprits {
			continue
		}
		start := (i + 1) * len(rest) / (len(runs) + 1)
		for _, c := range culprits {
			if !b.failsBesideOthers(c, slices.Concat(rest[start:], rest[:start])) {
				return false
			}
		}
	}
	return all(filter(b.steps, (*step).failed), func(s *step) bool {
		return slices.ContainsFunc(culprits, func(c culprit) bool { return c.isIn(s) })
	})
}

// failsBesideOthers runs a culprit with the first of the rest. It reports whether that fails while the others, if they
// are enough, pass at the same time.
func (b *bisection) failsBesideOthers(c culprit, rest []*node) bool {
	partners := c.size - len(c.nodes)
	sets := [][]*node{slices.Concat(c.nodes, rest[:partners])}
	if others := rest[partners:]; len(others) >= c.size {
		sets = append(sets, others)
	}
	failed := b.run(sets...)
	return failed[0] && !slices.Contains(failed[1:], true)
}

func (c culprit) isIn(s *step) bool {
	return all(c.nodes, func(n *node) bool { return slices.Contains(s.nodes, n) })
}

// without returns a copy of the nodes that lacks some.
func without(nodes, unwanted []*node) []*node {
	isUnwanted := make(map[*node]bool, len(unwanted))
	for _, n := range unwanted {
		isUnwanted[n] = true
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return isUnwanted[n] })
}

// hasLeft reports whether a node that was good has gone down, or its steps no longer start.
func (n *node) hasLeft() bool { return n.dropped || n.reportedFault != nil }
