package plan

import (
	"fmt"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// purpose is why a step is run.
type purpose int

const (
	firstAlone purpose = iota
	firstPair
	newPair
	suspectWithGoodNode
	suspectWithNeighbour
	suspectWithoutPartner
	firstCrossing
	repeatedCrossing
	railsOfBadNode
	retestWithPartner
	railsOfRetest
	aloneAgain
	nvlinkPair
	nvlinkSuspect
	wholeDomain
	confirmation
	subset   // described by its nodes
	unlisted // left out of the pass's description
)

// purposeTexts describe the purposes. The format takes a count of the noun.
var purposeTexts = [...]struct{ noun, format string }{
	firstAlone:            {"node", "%s, each by itself"},
	firstPair:             {"pair", "%s"},
	newPair:               {"new pair", "%s, as no pair is known to be good"},
	suspectWithGoodNode:   {"suspect", "%s, each with a good node"},
	suspectWithNeighbour:  {"suspect", "%s, each with a node that may share its switch"},
	suspectWithoutPartner: {"suspect", "no good node is free for %s, as fewer than half of the pairs were good"},
	firstCrossing:         {"pair", "%s across the leaves"},
	repeatedCrossing:      {"pair", "%s across the leaves, to recheck the uplinks"},
	railsOfBadNode:        {"bad node", "each NIC of %s"},
	retestWithPartner:     {"retested node", "%s, each with a good partner"},
	railsOfRetest:         {"retested node", "each NIC of %s"},
	aloneAgain:            {"node", "%s alone again"},
	nvlinkPair:            {"pair", "%s over NVLink"},
	nvlinkSuspect:         {"suspect", "%s over NVLink, each with a good node"},
	wholeDomain:           {"NVLink domain", "%s, each with all its good nodes"},
	confirmation:          {"healthy node", "%s together"},
}

// round is a pass that is being planned.
type round struct {
	number int
	steps  []result.SweepStep
	counts map[purpose]int
}

// add plans a step, and makes its nodes busy.
func (r *round) add(why purpose, test result.SweepTest, nodes ...*node) {
	hosts := make([]string, len(nodes))
	for i, n := range nodes {
		hosts[i] = n.host
		n.busy = true
	}
	r.steps = append(r.steps, result.SweepStep{Test: test, Hosts: hosts})
	r.counts[why]++
}

// addPairs pairs each free node with the next free one that suits it.
func (r *round) addPairs(why purpose, test result.SweepTest, nodes []*node, suits func(a, b *node) bool) {
	for i, a := range nodes {
		for j := i + 1; j < len(nodes) && !a.busy; j++ {
			if b := nodes[j]; !b.busy && suits(a, b) {
				r.add(why, test, a, b)
			}
		}
	}
}

// addRails plans a test of each of a node's rails with one partner.
func (r *round) addRails(why purpose, n, partner *node) {
	for _, rail := range n.rails {
		r.add(unlisted, result.TestRail, n, partner)
		r.steps[len(r.steps)-1].Rail = rail
	}
	r.counts[why]++
}

// describe says what the round tests.
func (r *round) describe() string {
	var parts []string
	for why, text := range purposeTexts {
		if n := r.counts[purpose(why)]; n > 0 {
			parts = append(parts, fmt.Sprintf(text.format, textutil.Plural(n, text.noun)))
		}
	}
	if r.counts[subset] > 0 {
		parts = append(parts, describeSubsets(r.steps))
	}
	return strings.Join(parts, "; ")
}

// describeSubsets names the sets of a bisection's pass, or counts them if that would be long.
func describeSubsets(steps []result.SweepStep) string {
	const mostNamed = 32
	var lists []string
	for _, s := range steps {
		if len(s.Hosts) <= mostNamed {
			lists = append(lists, hostlist.Compress(s.Hosts))
		}
	}
	switch text := strings.Join(lists, " and "); {
	case len(lists) == len(steps) && len(text) < 60:
		return text
	case len(steps) == 1:
		return textutil.Plural(len(steps[0].Hosts), "node")
	}
	return textutil.Plural(len(steps), "set") + ", the first of " + textutil.Plural(len(steps[0].Hosts), "node")
}
