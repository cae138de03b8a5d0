package burnin

import (
	"maps"
	"slices"

	"fabricbench/collector/analyze"
	"fabricbench/collector/result"
)

const (
	// MaxRecheckRounds ends a recheck that has too few good nodes for its suspects.
	MaxRecheckRounds = 12
	// maxBlindRounds is how often the suspects are paired among themselves while no node is known to be good.
	maxBlindRounds = 3
)

// recheck is the search for the causes of one round's failed steps.
type recheck struct {
	judge    *Judge
	load     Load
	failures []*failure
	suspects []*suspect
	good     map[*node]bool // those that have passed in that round or since
	rounds   int
}

// suspect is a node of a failed step. It is the cause if it fails with a good node, that node then passes with a
// second good one, and the suspect fails with the second too. The step between shows that the fabric works meanwhile.
type suspect struct {
	*node
	failure       *failure
	stage         stage
	first, second *node
	evidence      []Step // its failures in the recheck
	failedInLeaf  bool   // so its uplink is not the cause
}

// stage is a suspect's next step, or its outcome.
type stage int

const (
	withFirst stage = iota
	control
	withSecond
	confirmed
	dismissed
)

func (j *Judge) newRecheck(round Round, span Span) *recheck {
	r := &recheck{judge: j, load: round.Load, good: map[*node]bool{}}
	for _, s := range round.Steps {
		nodes := j.nodesOf(s.Hosts)
		if s.isGood() {
			for _, n := range nodes {
				r.good[n] = true
			}
			continue
		}
		f := &failure{Step: s, Span: span, load: round.Load, nodes: nodes}
		r.failures = append(r.failures, f)
		for _, n := range nodes {
			r.suspects = append(r.suspects, &suspect{node: n, failure: f, failedInLeaf: !j.crosses(r.load, nodes...)})
		}
	}
	return r
}

// Recheck plans the next round that looks for the cause of a failure. It has no steps when the search is over, and
// its faults are then recorded.
func (j *Judge) Recheck() Round {
	r := j.recheck
	if r == nil {
		return Round{}
	}
	round := Round{Load: r.load}
	if r.rounds < MaxRecheckRounds {
		round.Steps = r.plan()
	}
	if r.rounds++; round.Steps == nil {
		r.settle()
		j.recheck = nil
	}
	return round
}

func (r *recheck) plan() (steps []Step) {
	busy := map[*node]bool{}
	hasGood := map[string]bool{}
	for n := range r.good {
		hasGood[n.pool(r.load)] = hasGood[n.pool(r.load)] || n.isActive()
	}
	var withoutGood []*node
	for _, s := range r.suspects {
		if s.stage >= confirmed || !s.isActive() || s.failure.hasBadNode() {
			continue
		}
		if !hasGood[s.pool(r.load)] {
			withoutGood = append(withoutGood, s.node)
		} else if a, b := r.nextPair(s, busy); a != nil && b != nil && !busy[a] && !busy[b] {
			busy[a], busy[b] = true, true
			steps = append(steps, stepOn(a, b))
			steps[len(steps)-1].suspect = s
		}
	}
	if r.rounds >= maxBlindRounds {
		return steps
	}
	for _, pool := range poolsOf(withoutGood, r.load) {
		for i := r.rounds; i+1 < r.rounds+len(pool); i += 2 {
			steps = append(steps, stepOn(pool[i%len(pool)], pool[(i+1)%len(pool)]))
		}
	}
	return steps
}

// nextPair returns the nodes of a suspect's next step. One is nil if no good node is free.
func (r *recheck) nextPair(s *suspect, busy map[*node]bool) (a, b *node) {
	switch s.stage {
	case withFirst:
		s.first = r.partnerFor(s, busy, nil)
		return s.node, s.first
	case control:
		s.second = r.partnerFor(s, busy, s.first)
		return s.first, s.second
	}
	return s.node, s.second
}

// partnerFor returns a good node that is free, from the suspect's leaf if there is one.
func (r *recheck) partnerFor(s *suspect, busy map[*node]bool, except *node) (partner *node) {
	for _, n := range r.judge.nodes {
		switch {
		case !r.good[n] || busy[n] || n == except || !n.isActive() || n.pool(r.load) != s.pool(r.load):
		case !r.judge.crosses(r.load, n, s.node):
			return n
		case partner == nil:
			partner = n
		}
	}
	return partner
}

func (r *recheck) record(steps []Step) {
	for _, step := range steps {
		nodes := r.judge.nodesOf(step.Hosts)
		for _, n := range nodes {
			r.good[n] = step.isGood() || r.good[n] && step.suspect != nil && step.suspect.stage != control
		}
		if s := step.suspect; s != nil {
			s.advance(step, !r.judge.crosses(r.load, nodes...))
		}
	}
	maps.DeleteFunc(r.good, func(_ *node, isGood bool) bool { return !isGood })
	for _, s := range r.suspects {
		if r.good[s.node] {
			s.stage = dismissed
		}
	}
}

// advance takes in the result of a suspect's step.
func (s *suspect) advance(step Step, isInLeaf bool) {
	switch {
	case s.stage == control && step.isGood():
		s.stage = withSecond
	case s.stage == control || step.isGood():
		s.stage = dismissed
	default:
		s.stage++
		s.evidence = append(s.evidence, step)
		s.failedInLeaf = s.failedInLeaf || isInLeaf
	}
}

// settle sets the confirmed suspects aside, and keeps the failures that none of them explains.
func (r *recheck) settle() {
	j := r.judge
	var causes []string
	for _, s := range r.suspects {
		if s.stage == confirmed {
			causes = append(causes, s.host)
		}
		// Without partners to be compared with, it is enough that the node has not passed again.
		s.failure.isRepeated = s.failure.isRepeated || !r.good[s.node]
	}
	shares := analyze.Sharing(causes, j.hosts, j.options.Expected.Leaves)
	for _, s := range r.suspects {
		if s.stage == confirmed {
			f := r.faultOf(s)
			f.Undecided = shares[s.host] || !s.failedInLeaf
			j.add(f)
			s.isLoaded = false
			s.load.NetworkPercent = lowest(s.load.NetworkPercent, s.failure.percent)
		}
	}
	for _, f := range r.failures {
		j.keepUnexplained(f)
	}
}

// faultOf describes a confirmed suspect's fault, by the worst of its failed steps.
func (r *recheck) faultOf(s *suspect) *Fault {
	steps := append([]Step{s.failure.Step}, s.evidence...)
	worst := slices.MinFunc(steps, worstFirst)
	f := &Fault{Code: nodeCodes[worst.verdict()], Verdict: worst.verdict(), TimedFault: result.TimedFault{
		Host: s.host, Criterion: worst.criterion(), Part: result.PartNIC, Evidence: worst.symptom() + " between nodes",
		BeganAfter: s.passedAt[r.load], FirstSeen: s.failure.To,
	}}
	if r.load == NVLink {
		f.Part, f.Evidence = result.PartNVLink, worst.symptom()+" over NVLink"
	}
	for _, step := range steps {
		f.Logs = append(f.Logs, step.Log)
		f.steps = append(f.steps, r.judge.sweepStep(step, r.load))
	}
	return f
}
