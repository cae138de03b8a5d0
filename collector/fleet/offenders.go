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

// offenderRates are the multiples that an offender may have, each as likely as the others.
var offenderRates = [...]float64{5, 10, 20, 40, 80}

const (
	// suspectChance is the chance of being an offender from which a node is suspect.
	suspectChance = 0.9
	// leastFailures is how many it takes, however unlikely one is.
	leastFailures = 2
	// Before its jobs are looked at, one node in a hundred is an offender, and in a small cluster up to one in ten.
	leastPrior, mostPrior = 0.01, 0.1
	// repairedPrior is that chance for a node with a proven fault.
	repairedPrior = 0.5
	// The others' rate starts from half a failure in 50 jobs, so that a few jobs do not decide it.
	priorFailures, priorJobs = 0.5, 50
	// hardwareShare is the chance that a failure comes from hardware, if a user's program can cause the same.
	hardwareShare = 0.5

	rounds = 16
)

// estimate is what is believed of a node in one period.
type estimate struct {
	jobs, prior float64
	rate        float64 // its expected multiple of the ordinary rate
	chance      float64 // that it is an offender
	ordinary    float64 // the rate of the others, in failures for each job on a node

	// These are summed in each round.
	caused    float64                     // its expected part of the failures
	logRatios [len(offenderRates)]float64 // of the likelihood of its failures, to that for an ordinary node
}

// shares returns the JobShare of each period. Those in bad have an open fault.
func (u *usage) shares(nodes int, bad []int) []JobShare {
	u.dropOld()
	failures := withoutRepeats(u.Failures)
	spread := float64(u.Unlisted.total()) / float64(max(nodes, 1))
	prior := min(max(leastPrior, 0.5/float64(max(nodes, 1))), mostPrior)
	estimates := make([]estimate, len(u.Periods))
	for i, p := range u.Periods {
		estimates[i] = estimate{jobs: float64(p.Weeks.total()), prior: prior, rate: 1}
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

func (job *failedJob) hardwareChance() float64 {
	if job.MayBeProgram {
		return hardwareShare
	}
	return 1
}

// improve is one round. It updates all nodes from the same estimates, so that two with the same jobs get the same.
func improve(estimates []estimate, failures []failedJob) {
	for i := range estimates {
		estimates[i].caused, estimates[i].logRatios = 0, [len(offenderRates)]float64{}
	}
	for i := range failures {
		weigh(estimates, &failures[i])
	}
	allCaused, allJobs := priorFailures, float64(priorJobs)
	for i := range estimates {
		allCaused += estimates[i].caused
		allJobs += estimates[i].jobs * estimates[i].rate
	}
	for i := range estimates {
		e := &estimates[i]
		e.ordinary = (allCaused - e.caused) / (allJobs - e.jobs*e.rate)
		e.update()
	}
}

// weigh adds a failure to the estimate of each node that may have caused it.
func weigh(estimates []estimate, job *failedJob) {
	total, isHardware := float64(job.Unknown), job.hardwareChance()
	for _, i := range job.Periods {
		total += estimates[i].rate
	}
	for _, i := range job.Periods {
		e := &estimates[i]
		e.caused += isHardware * e.rate / total
		share := isHardware / (total - e.rate + 1) // what it would have as an ordinary node
		for r, rate := range offenderRates {
			e.logRatios[r] += math.Log1p((rate - 1) * share)
		}
	}
}

// update applies Bayes' rule. The rate moves only half the way, or nodes that share their jobs would swing.
func (e *estimate) update() {
	const mostLogOdds = 200 // far beyond any doubt, and short of an overflow
	odds, weighted := 0.0, 0.0
	for r, rate := range offenderRates {
		logRatio := min(e.logRatios[r]-(rate-1)*e.ordinary*e.jobs, mostLogOdds)
		part := e.prior / (1 - e.prior) / float64(len(offenderRates)) * math.Exp(logRatio)
		odds += part
		weighted += part * rate
	}
	e.chance = odds / (1 + odds)
	e.rate = math.Sqrt(e.rate * (1 + weighted) / (1 + odds))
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
