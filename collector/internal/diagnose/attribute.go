package diagnose

import (
	"slices"
	"strings"
)

// These say how a node was found, where no line gives it.
const (
	inferredFromTask    = "the node is inferred: it assumes that srun placed the ranks in order"
	inferredFromFailure = "the node is inferred: the launcher reports the failure there"
)

// suspects are the nodes and ranks that a finding accuses.
type suspects struct {
	nodes []string
	ranks []int
	note  string // how a node was inferred
}

func (s *suspects) add(o origin, inferred bool) {
	if o.Host != "" {
		s.nodes = append(s.nodes, o.Host)
	}
	if o.Rank != unknown {
		s.ranks = append(s.ranks, o.Rank)
	}
	if inferred {
		s.note = inferredFromTask
	}
}

func (s *suspects) join(other suspects) {
	s.nodes, s.ranks = eachOnce(s.nodes, other.nodes), eachOnce(s.ranks, other.ranks)
	if other.note != "" {
		s.note = other.note
	}
}

// attribute returns whom some evidence accuses, if all of it blames in one way. It is taken together because a rank
// that has printed any of its lines is not silent.
func (m *rankMap) attribute(blames string, all []*evidence) (accused suspects) {
	var reporters suspects
	var peers []string
	heardAll := true
	for _, e := range all {
		heardAll = heardAll && !e.Origins.Overflowed
		for _, from := range e.Origins.Values {
			if from.Named {
				accused.add(m.complete(from))
			} else {
				reporters.add(m.complete(from))
			}
		}
		for _, peer := range e.Peers.Values {
			if host := m.peerHost(peer); host != "" {
				peers = append(peers, host)
			}
		}
	}
	switch blames {
	case blameReporter, blameBoth:
		reporters.nodes = append(reporters.nodes, peers...)
		accused.join(reporters)
	case blameSilent, blamePeer:
		if !heardAll {
			break
		}
		if silent := m.silent(reporters.ranks); silent.ranks != nil {
			accused.join(silent)
			break
		}
		// A peer that complains too has only passed the failure on.
		complains := setOf(reporters.nodes)
		accused.join(suspects{nodes: slices.DeleteFunc(peers, func(peer string) bool { return complains[peer] })})
	}
	return accused
}

// silent returns the ranks that did not report, if every rank of the other nodes did. Ranks that were ended before
// their turn, or whose output is not in this log, lie on several nodes.
func (m *rankMap) silent(reporters []int) (silent suspects) {
	reported, size := setOf(reporters), m.size
	if m.tasksAreRanks {
		size = max(size, m.taskCount)
	}
	const fewestToTell = 3 // a gap among fewer says nothing of the job's size
	if len(reported) == 0 || size > 2*len(reported) || !m.isSizeKnown && len(reported) < fewestToTell {
		return suspects{}
	}
	for rank := range size {
		if reported[rank] {
			continue
		}
		node, inferred := m.nodeOf(rank)
		if silent.ranks != nil && (node == "" || !slices.Contains(silent.nodes, node)) {
			return suspects{}
		}
		silent.add(origin{Host: node, Rank: rank}, inferred)
	}
	// A launcher ends the ranks of a node as soon as one fails, so some there are silent only because they were slow.
	isElsewhere := func(rank int) bool {
		node, _ := m.nodeOf(rank)
		return !slices.Contains(silent.nodes, node)
	}
	if len(silent.ranks) > 1 && !slices.ContainsFunc(reporters, isElsewhere) {
		return suspects{}
	}
	return silent
}

// failedProcesses returns the processes that a launcher, or the program itself, reports as failed.
func (m *rankMap) failedProcesses(all []*evidence) (failed suspects) {
	for _, worker := range m.firstWorkers {
		failed.add(origin{Host: worker.Host, Rank: worker.Rank}, false)
	}
	for _, e := range all {
		if len(m.firstWorkers) > 0 || e.kind != taskFailure && e.kind != abort || e.survived {
			continue
		}
		for _, from := range e.Origins.Values {
			if from, inferred := m.complete(from); from.Host != "" {
				failed.add(from, inferred)
			}
		}
	}
	return suspects{eachOnce(failed.nodes), eachOnce(failed.ranks), failed.note}
}

// firstFailure returns the processes that failed first, if that sets their nodes apart from most.
func (m *rankMap) firstFailure(all []*evidence) (first suspects) {
	if len(m.firstWorkers) == 0 {
		first = m.failedProcesses(all)
	} else {
		byTime := func(a, b workerExit) int { return strings.Compare(a.Time, b.Time) }
		earliest := slices.MinFunc(m.firstWorkers, byTime).Time
		for _, worker := range m.firstWorkers {
			if worker.Time == earliest {
				first.join(suspects{nodes: []string{worker.Host}, ranks: []int{worker.Rank}})
			}
		}
		first.nodes = slices.DeleteFunc(first.nodes, func(node string) bool { return node == "" })
	}
	if len(first.nodes) > 1 && 2*len(first.nodes) > len(m.hosts) {
		return suspects{}
	}
	return first
}
