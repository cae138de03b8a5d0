package fleet

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// This file decides whether a node's jobs fail too often for chance.
//
// An ordinary node makes a job fail at the rate that all the others show. An offender does so at some multiple of that.
// Each failure speaks against the nodes that may have caused it: the more, the fewer they are, and the less, the
// likelier it is that another of them is an offender. Each job that a node has run speaks for it. Bayes' rule then
// gives the chance that the node is an offender. The nodes' chances depend on each other, so they are found in rounds.

// failureKind tells apart two kinds of failure. Each has its own ordinary rate, since users' bugs add only to one.
type failureKind int

const (
	ofHardware failureKind = iota
	ofEither               // hardware, or a user's program
	failureKinds
)

// rates has a number for each kind of failure.
type rates [failureKinds]float64

// offenders are the multiples of the ordinary rates that an offender may have, each as likely as the others. Its
// hardware fails 5 to 80 times as often, and hardware ordinarily causes half or a twentieth of the other kind.
var offenders = func() (all [10]rates) {
	for i := range all {
		multiple, share := 5*math.Exp2(float64(i/2)), []float64{0.5, 0.05}[i%2]
		all[i] = rates{ofHardware: multiple, ofEither: 1 + share*(multiple-1)}
	}
	return all
}()

const (
	// suspectChance is the chance of being an offender from which a node is suspect.
	suspectChance = 0.6
	// leastFailures is how many it takes, however unlikely one is.
	leastFailures = 2
	// Before its jobs are looked at, one node in a hundred is an offender, and in a small cluster up to one in ten.
	leastPrior, mostPrior = 0.01, 0.1
	// repairedPrior is that chance for a node with a proven fault.
	repairedPrior = 0.5
	// The others' rate starts from half a failure in 50 jobs, so that a few jobs do not decide it.
	priorFailures, priorJobs = 0.5, 50

	rounds = 16
)

// estimate is what is believed of a node in one period.
type estimate struct {
	jobs, prior float64
	multiples   rates   // of the ordinary rates, as expected of it
	chance      float64 // that it is an offender

	// These are summed in each round.
	caused rates // its expected part of the failures
	// ratios say for each kind of offender how much likelier it makes those failures than an ordinary node does.
	ratios [len(offenders)]float64
}

// shares returns the JobShare of each period. Those in bad have an open fault.
func (u *usage) shares(nodes int, bad []int) []JobShare {
	u.dropOld()
	failures := withoutRepeats(u.Failures)
	spread := float64(u.Unlisted.total()) / float64(max(nodes, 1))
	prior := min(max(leastPrior, 0.5/float64(max(nodes, 1))), mostPrior)
	estimates := make([]estimate, len(u.Periods))
	for i, p := range u.Periods {
		estimates[i] = estimate{jobs: float64(p.Weeks.total()), prior: prior, multiples: rates{1, 1}}
		if p.WasBad {
			estimates[i].prior = repairedPrior
		}
	}
	for _, i := range bad {
		estimates[i].prior = repairedPrior
	}
	for i := range estimates {
		estimates[i].jobs += spread
	}
	for round := 0; round < rounds && len(failures) > 0; round++ {
		improve(estimates, failures)
	}
	return u.summarize(estimates, failures)
}

// withoutRepeats leaves out the failures that may be one bug again: the same cause on the same nodes, or at the same
// rank of a job of the same size.
func withoutRepeats(all []failedJob) (failures []failedJob) {
	type key struct {
		code       string
		first      int // of the periods
		allocation uint64
		size, rank int
	}
	seen := map[key]bool{}
	for _, job := range all {
		if job.MayBeProgram {
			byNodes := key{code: job.Code, first: job.Periods[0], allocation: job.Allocation}
			byRank := key{code: job.Code, first: job.Periods[0], size: job.Size, rank: job.Rank}
			isRepeat := job.Allocation != 0 && seen[byNodes] || job.Rank >= 0 && seen[byRank]
			seen[byNodes], seen[byRank] = true, true
			if isRepeat {
				continue
			}
		}
		failures = append(failures, job)
	}
	return failures
}

// improve is one round. It updates all nodes from the same estimates, so that two with the same jobs get the same.
func improve(estimates []estimate, failures []failedJob) {
	for i := range estimates {
		estimates[i].caused = rates{}
		for n := range offenders {
			estimates[i].ratios[n] = 1
		}
	}
	for i := range failures {
		weigh(estimates, &failures[i])
	}
	caused, jobs := rates{priorFailures, priorFailures}, rates{priorJobs, priorJobs}
	for i := range estimates {
		for kind := range failureKinds {
			caused[kind] += estimates[i].caused[kind]
			jobs[kind] += estimates[i].jobs * estimates[i].multiples[kind]
		}
	}
	for i := range estimates {
		e, ordinary := &estimates[i], rates{}
		for kind := range failureKinds {
			ordinary[kind] = (caused[kind] - e.caused[kind]) / (jobs[kind] - e.jobs*e.multiples[kind])
		}
		e.update(ordinary)
	}
}

// mostRatio is far beyond any doubt, and short of an overflow.
const mostRatio = 1e300

// weigh adds a failure to the estimate of each node that may have caused it.
func weigh(estimates []estimate, job *failedJob) {
	kind, total := ofHardware, float64(job.Unknown)
	if job.MayBeProgram {
		kind = ofEither
	}
	for _, i := range job.Periods {
		total += estimates[i].multiples[kind]
	}
	for _, i := range job.Periods {
		e := &estimates[i]
		e.caused[kind] += e.multiples[kind] / total
		share := 1 / (total - e.multiples[kind] + 1) // what it would have as an ordinary node
		for n := range offenders {
			if e.ratios[n] < mostRatio {
				e.ratios[n] *= 1 + (offenders[n][kind]-1)*share
			}
		}
	}
}

// update applies Bayes' rule, given the failures for each job on an ordinary node. The multiples move only half the
// way, or those of nodes that share their jobs would swing.
func (e *estimate) update(ordinary rates) {
	odds, weighted := 0.0, rates{1, 1}
	for n, offender := range offenders {
		extraFailures := 0.0
		for kind := range failureKinds {
			extraFailures += (offender[kind] - 1) * ordinary[kind] * e.jobs
		}
		part := e.prior / (1 - e.prior) / float64(len(offenders)) * e.ratios[n] * math.Exp(-extraFailures)
		odds += part
		for kind := range failureKinds {
			weighted[kind] += part * offender[kind]
		}
	}
	e.chance = odds / (1 + odds)
	for kind := range failureKinds {
		e.multiples[kind] = math.Sqrt(e.multiples[kind] * (weighted[kind] / (1 + odds)))
	}
}

// summarize gives each period its counts and its outcome.
func (u *usage) summarize(estimates []estimate, failures []failedJob) []JobShare {
	shares := make([]JobShare, len(estimates))
	codes := make([]map[string]int, len(estimates))
	involved := 0
	for _, job := range failures {
		for _, i := range job.Periods {
			share := &shares[i]
			share.Failed++
			share.LastFailed = job.Time
			share.Simulated = share.Simulated || job.Simulated
			if len(job.Periods)+job.Unknown == 1 {
				share.Named++
			}
			if codes[i] == nil {
				codes[i] = map[string]int{}
			}
			codes[i][job.Code]++
			involved++
		}
	}
	jobs := 0.0
	for i := range estimates {
		jobs += estimates[i].jobs
	}
	for i, e := range estimates {
		share := &shares[i]
		share.Ran = max(u.Periods[i].Weeks.total(), share.Failed)
		if jobs > e.jobs {
			share.Expected = math.Round(10*e.jobs*float64(involved-share.Failed)/(jobs-e.jobs)) / 10
		}
		share.Suspect = e.chance >= suspectChance && share.Failed >= leastFailures
		share.Codes = slices.SortedFunc(maps.Keys(codes[i]), func(a, b string) int {
			return cmp.Or(codes[i][b]-codes[i][a], strings.Compare(a, b))
		})
	}
	return shares
}
