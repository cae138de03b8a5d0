package hang

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/textutil"
)

// The codes of a job that has hung.
const (
	TimeoutCode  = "collective-timeout"
	MismatchCode = "collective-mismatch"
)

// The variants of those codes' advice in the catalogue.
const (
	neverJoined = "never-joined"
	silent      = "silent"
	allJoined   = "all-joined"
	callsDiffer = "calls-differ"
)

// Layout is what the rest of a job's log says of its ranks.
type Layout struct {
	Size int // how many there are at least
	// NodeOf returns a rank's node, or "", and whether that is inferred.
	NodeOf func(rank int) (node string, inferred bool)
}

// Explanation says why a job has hung.
type Explanation struct {
	Code      string
	Variant   string // of the code's advice
	Statement string // whole sentences
	Ranks     []int  // that the others waited for; nil if none can be named
	Nodes     []string
}

// stall is the first collective of a group that some rank has not finished.
type stall struct {
	*group
	seq     int
	waiting int   // how many ranks are in it, or in a later one
	absent  []int // have not called it
	silent  []int // have left neither a line nor a dump
	// isComplete is set if the members are known, and it is known of each but the silent whether it has joined.
	isComplete bool
}

// Explain says which rank the job has waited for, and reports whether there is enough to say anything.
func (j *Job) Explain(layout Layout) (Explanation, bool) {
	stalls := j.stalls(layout)
	if stalls == nil {
		return Explanation{}, false
	}
	type explainer func([]stall, Layout) *Explanation
	for _, explain := range []explainer{j.mismatch, j.lateWatchdog, j.absence, j.silence, j.deadlock} {
		if e := explain(stalls, layout); e != nil {
			return *e, true
		}
	}
	for _, s := range stalls {
		if !s.isComplete || s.absent != nil || s.silent != nil {
			return Explanation{}, false
		}
	}
	s := stalls[0]
	ranks := fmt.Sprintf("All %d ranks", len(s.members))
	if len(s.dumped) == 0 { // only a dump lists the members
		ranks += " in this log"
	}
	outcome := "it did not finish"
	inIt := filter(s.members, func(rank int) bool { return s.waitsIn[rank] == s.seq })
	if len(inIt) > 0 && slices.Max(slices.Collect(maps.Values(s.waitsIn))) > s.seq {
		outcome += " for " + layout.name(inIt)
	}
	statement := fmt.Sprintf("%s joined %s, and %s.", ranks, s.describe(), outcome)
	return Explanation{Code: TimeoutCode, Variant: allJoined, Statement: statement}, len(s.members) > 1
}

// size returns how many ranks the job is known to have.
func (j *Job) size(layout Layout) int {
	size := layout.Size
	for rank := range j.ranks {
		size = max(size, rank+1)
	}
	for ; size < maxRanks; size++ {
		if node, _ := layout.NodeOf(size); node == "" {
			break
		}
	}
	return min(size, maxRanks)
}

// stalls returns one for each group in which a rank waits, those with the most ranks waiting first.
func (j *Job) stalls(layout Layout) (stalls []stall) {
	for _, g := range j.groups {
		if len(g.waitsIn) == 0 || g.isUneven {
			continue
		}
		if g.name == defaultGroup && g.members == nil {
			for rank := range j.size(layout) {
				g.members = append(g.members, rank)
			}
		}
		s := stall{group: g, waiting: len(g.waitsIn), isComplete: g.members != nil}
		s.seq = slices.Min(slices.Collect(maps.Values(g.waitsIn)))
		for _, rank := range g.members {
			state := cmp.Or(j.ranks[rank], &rankState{})
			switch enqueued, isKnown := g.enqueued[rank]; {
			case !state.isHeard:
				s.silent = append(s.silent, rank)
			case !isKnown && !state.hasDump:
				s.isComplete = false
			case enqueued < s.seq:
				s.absent = append(s.absent, rank)
			}
		}
		stalls = append(stalls, s)
	}
	slices.SortFunc(stalls, func(a, b stall) int {
		return cmp.Or(b.waiting-a.waiting, textutil.CompareNaturally(a.name, b.name))
	})
	return stalls
}

// mismatch looks for the first collective in which the ranks' calls differ. NCCL may finish it, and hang in a later
// one. It names the ranks that differ from a majority of the group.
func (j *Job) mismatch(stalls []stall, layout Layout) *Explanation {
	for _, s := range stalls {
		for _, calls := range []map[int][]*variant{s.dumped, s.logged} {
			differing := filter(slices.Collect(maps.Keys(calls)), func(seq int) bool { return len(calls[seq]) > 1 })
			if differing == nil {
				continue
			}
			seq := slices.Min(differing)
			variants := slices.SortedStableFunc(slices.Values(calls[seq]), func(a, b *variant) int {
				return len(b.ranks) - len(a.ranks)
			})
			usual, odd := variants[0], variants[1]
			var oddRanks []int
			for _, v := range variants[1:] {
				oddRanks = append(oddRanks, v.ranks...)
			}
			e := &Explanation{Code: MismatchCode, Variant: callsDiffer}
			if 2*len(usual.ranks) > max(len(s.members), len(usual.ranks)+len(oddRanks)) {
				e.accuse(oddRanks, layout)
			}
			e.Statement = fmt.Sprintf("%s called %s as collective %d%s, where %s called %s.",
				capitalize(layout.name(odd.ranks)), odd.describe(usual), seq, s.suffix(),
				nameRanks(usual.ranks), usual.describe(odd))
			if more := oddRanks[len(odd.ranks):]; len(more) > 0 {
				e.Statement += " Other calls came from " + nameRanks(more) + "."
			}
			return e
		}
	}
	return nil
}

// lateWatchdog looks for ranks whose watchdog has reported long after the time limit, so that it cannot have been
// running. Slurm lets a stopped process go on before it ends a job.
func (j *Job) lateWatchdog(_ []stall, layout Layout) *Explanation {
	failing := j.log.failingRanks()
	late := filter(failing, func(rank int) bool { return j.log.Ranks[rank].Failed[0].Late > timeSlack })
	if late == nil || 2*len(late) > len(failing) || !layout.areTogether(late) {
		return nil
	}
	e := &Explanation{Code: TimeoutCode, Variant: silent}
	e.Statement = fmt.Sprintf("%s stalled: its watchdog reported %s late.",
		capitalize(layout.name(late)), j.log.Ranks[late[0]].Failed[0].Late.Round(time.Second))
	onTime := filter(failing, func(rank int) bool { return !slices.Contains(late, rank) })
	if work := j.log.Ranks[onTime[0]].Failed[0]; j.groups[work.Group] != nil {
		e.Statement += " The others waited in " + stall{group: j.groups[work.Group], seq: work.Seq}.describe() + "."
	}
	e.accuse(late, layout)
	return e
}

// absence looks for ranks that have not called a collective, and wait in no other. With several groups, one that
// waits has only passed the delay on.
func (j *Job) absence(stalls []stall, layout Layout) *Explanation {
	var first *stall
	var culprits, firstCulprits []int
	for i, s := range stalls {
		idle := filter(s.absent, func(rank int) bool { return !j.ranks[rank].isWaiting })
		if first == nil && idle != nil {
			first, firstCulprits = &stalls[i], idle
		}
		culprits = append(culprits, idle...)
	}
	if first == nil {
		return nil
	}
	culprits = slices.Compact(slices.Sorted(slices.Values(culprits)))
	e := &Explanation{Code: TimeoutCode, Variant: neverJoined}
	e.Statement = fmt.Sprintf("%s never joined %s.", capitalize(layout.name(firstCulprits)), first.describe())
	if len(culprits) > j.countWaiting() {
		// The few that wait may have made a call that was not meant for all.
		e.Statement += " Only " + layout.name(slices.Collect(maps.Keys(first.waitsIn))) + " did, so no node is named."
		return e
	}
	if source := j.ranks[firstCulprits[0]].lastSource; source != "" {
		e.Statement += fmt.Sprintf(" Rank %d's last call was at %s.", firstCulprits[0], source)
	}
	if len(culprits) > len(firstCulprits) {
		e.Statement += " In all groups together, the job waited for " + nameRanks(culprits) + "."
	}
	e.accuse(culprits, layout)
	return e
}

// silence looks for ranks that have left no word. They are named only if all the others could be heard: the job has
// got as far as dumping, most ranks have spoken, and the silent are one rank or share one node.
func (j *Job) silence(stalls []stall, layout Layout) *Explanation {
	first := slices.IndexFunc(stalls, func(s stall) bool { return s.silent != nil && s.isComplete })
	if first < 0 || !j.hasDumped() {
		return nil
	}
	var unheard []int
	for _, g := range j.groups {
		unheard = append(unheard, filter(g.members, func(rank int) bool { return j.ranks[rank] == nil })...)
	}
	unheard = slices.Compact(slices.Sorted(slices.Values(unheard)))
	if len(unheard) >= len(j.ranks) || !layout.areTogether(unheard) {
		return nil
	}
	e := &Explanation{Code: TimeoutCode, Variant: silent}
	e.Statement = fmt.Sprintf("%s left no watchdog line and no dump, while the other %d did. They waited in %s.",
		capitalize(layout.name(unheard)), len(j.ranks), stalls[first].describe())
	e.accuse(unheard, layout)
	return e
}

// deadlock looks for a few ranks that wait in one group while most wait for them in another.
func (j *Job) deadlock(stalls []stall, layout Layout) *Explanation {
	most := stalls[0]
	hasGaps := func(s stall) bool { return !s.isComplete || s.silent != nil }
	if most.absent == nil || slices.ContainsFunc(stalls, hasGaps) {
		return nil
	}
	for _, other := range stalls[1:] {
		waitsThere := func(rank int) bool { _, waits := other.waitsIn[rank]; return waits }
		waitsHere := func(rank int) bool { _, waits := most.waitsIn[rank]; return waits }
		if len(filter(most.absent, waitsThere)) < len(most.absent) || !slices.ContainsFunc(other.absent, waitsHere) {
			continue
		}
		e := &Explanation{Code: MismatchCode, Variant: callsDiffer}
		e.Statement = fmt.Sprintf("%s never joined %s, but waited in %s.",
			capitalize(layout.name(most.absent)), most.describe(), other.describe())
		if len(most.absent) < most.waiting {
			e.accuse(most.absent, layout)
		}
		return e
	}
	return nil
}

func (j *Job) countWaiting() (count int) {
	for _, state := range j.ranks {
		if state.isWaiting {
			count++
		}
	}
	return count
}

// hasDumped reports whether the job got as far as dumping. Before that, the first rank to time out can end the others
// before they have said anything.
func (j *Job) hasDumped() bool {
	for rank, state := range j.ranks {
		if lines := j.log.Ranks[rank]; state.hasDump || lines != nil && lines.WasToldToDump {
			return true
		}
	}
	return false
}

func (e *Explanation) accuse(ranks []int, layout Layout) {
	e.Ranks = slices.Sorted(slices.Values(ranks))
	e.Nodes, _ = layout.nodesOf(ranks)
}

// nodesOf returns the known nodes of some ranks, and whether any is inferred.
func (l Layout) nodesOf(ranks []int) (nodes []string, anyInferred bool) {
	for _, rank := range ranks {
		node, inferred := l.NodeOf(rank)
		nodes = append(nodes, node)
		anyInferred = anyInferred || inferred
	}
	return sortedHosts(nodes), anyInferred
}

// areTogether reports whether some ranks are one rank, or are known to share a node.
func (l Layout) areTogether(ranks []int) bool {
	first, _ := l.NodeOf(ranks[0])
	return len(ranks) == 1 || first != "" && !slices.ContainsFunc(ranks, func(rank int) bool {
		node, _ := l.NodeOf(rank)
		return node != first
	})
}

// name writes "rank 2 on node03".
func (l Layout) name(ranks []int) string {
	nodes, inferred := l.nodesOf(ranks)
	if inferred {
		return nameRanks(ranks) + onHosts(nodes) + " (inferred)"
	}
	return nameRanks(ranks) + onHosts(nodes)
}

// describe writes "all_reduce 6 of process group 3 (tp) at train.py:23".
func (s stall) describe() string {
	variants := slices.Concat(s.dumped[s.seq], s.logged[s.seq])
	if variants == nil {
		return fmt.Sprintf("collective %d%s", s.seq, s.suffix())
	}
	text := fmt.Sprintf("%s %d%s", cleanName(variants[0].op), s.seq, s.suffix())
	if at := slices.IndexFunc(variants, func(v *variant) bool { return v.source != "" }); at >= 0 {
		text += " at " + variants[at].source
	}
	return text
}

// suffix names any group but the default one.
func (g *group) suffix() string {
	switch {
	case g.name == defaultGroup:
		return ""
	case g.description == "" || g.description == "undefined":
		return " of process group " + cleanName(g.name)
	}
	return " of process group " + cleanName(g.name) + " (" + cleanName(g.description) + ")"
}

// describe writes a call, with its size if only that differs from another's.
func (v *variant) describe(other *variant) string {
	text := cleanName(v.op)
	if v.op == other.op {
		text += " of " + textutil.Plural(v.elements, strings.TrimSpace(cleanName(v.dataType)+" element"))
	}
	if v.source != "" {
		text += " at " + v.source
	}
	return text
}
