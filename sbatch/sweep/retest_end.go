package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"fabricbench/collector/fleet"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
)

// RetestOutcome is how a retest has gone for one node.
type RetestOutcome string

// The outcomes.
const (
	Passed    RetestOutcome = "passed"
	Failed    RetestOutcome = "failed"
	Undecided RetestOutcome = "undecided"
)

// Service is what has become of a retested node.
type Service string

// The values. It is empty where nothing schedules the hosts.
const (
	Resumed      Service = "resumed"
	Drained      Service = "drained"
	DrainedAnew  Service = "drained-anew" // it was to be resumed, but somebody else has taken it out meanwhile
	StillHeld    Service = "held"         // the hold could not be released
	NeverDrained Service = "in-service"
)

// Retested is the result for one named node.
type Retested struct {
	Host    string        `json:"host"`
	Outcome RetestOutcome `json:"outcome"`
	Reason  string        `json:"reason,omitempty"` // unless it has passed
	Service Service       `json:"service,omitempty"`
}

var serviceTexts = map[Service]string{
	Resumed:      "; it is back in service",
	Drained:      "; it is drained",
	DrainedAnew:  "; it is not resumed, since somebody else has drained it or taken it over during the test",
	StillHeld:    "; it is still out of service",
	NeverDrained: "; it was not drained, and is still in service",
}

func (r Retested) String() string {
	switch {
	case r.Outcome == Passed && r.Service == Drained:
		return r.Host + " has passed the retest; it is drained as before, and --resume would return it to service"
	case r.Outcome == Passed:
		return r.Host + " has passed the retest" + serviceTexts[r.Service]
	case r.Outcome == Failed:
		return r.Host + " has failed the retest: " + r.Reason + serviceTexts[r.Service]
	}
	return r.Host + " has not passed the retest: " + r.Reason + serviceTexts[r.Service]
}

// Ending says what a retest may do with the named nodes.
type Ending struct {
	Resume bool // those that pass
	Drain  bool // those that fail, even if they were in service
}

// End judges each named node, and releases the hold. job is the sweep as it was stored, or nil if it was not or was
// interrupted, and known is what the database says with it.
func (t *Retest) End(job *result.Job, known fleet.Nodes, ending Ending) (all []Retested, err error) {
	t.known.index = known.Index()
	var resume, resumed []string
	newReasons := map[string]string{}
	for _, host := range t.hosts {
		r := judgeRetest(job, t.known.get(host), host)
		all = append(all, r)
		if r.Outcome == Failed {
			newReasons[host] = textutil.Printable(fmt.Sprintf("%sretest %s: %s", reasonTag, job.ID, r.Reason))
		} else if r.Outcome == Passed && ending.Resume {
			resume = append(resume, host)
		}
	}
	var releaseErr error
	if t.hold != nil {
		resumed, releaseErr = t.hold.Release(resume, newReasons)
	}
	drainer, canDrain := t.request.Scheduler.(sbatch.Drainer)
	for i := range all {
		r := &all[i]
		switch _, wasDrained := t.reasons[r.Host]; {
		case !canDrain:
		case slices.Contains(resumed, r.Host):
			r.Service = Resumed
		case wasDrained && releaseErr != nil:
			r.Service = StillHeld
		case wasDrained && slices.Contains(resume, r.Host):
			r.Service = DrainedAnew
		case wasDrained:
			r.Service = Drained
		case ending.Drain && r.Outcome == Failed:
			r.Service = Drained
			if drainErr := drainer.Drain(context.Background(), r.Host, newReasons[r.Host]); drainErr != nil {
				r.Service = NeverDrained
				err = errors.Join(err, drainErr)
			}
		default:
			r.Service = NeverDrained
		}
	}
	return all, errors.Join(releaseErr, err)
}

// judgeRetest passes a node only if the sweep has found it healthy, and the database holds nothing against it any more.
// So a retest and `nodes` cannot disagree.
func judgeRetest(job *result.Job, node fleet.Node, host string) Retested {
	undecided := func(reason string) Retested { return Retested{Host: host, Outcome: Undecided, Reason: reason} }
	if job == nil || job.Sweep == nil {
		return undecided("there is no result")
	}
	s := job.Sweep
	at := slices.IndexFunc(s.Nodes, func(swept result.SweepNode) bool { return swept.Host == host })
	if at < 0 {
		return undecided("the scheduler did not give it to the test")
	}
	switch swept := s.Nodes[at]; {
	case swept.State == result.NodeBad:
		return Retested{Host: host, Outcome: Failed, Reason: swept.Reason}
	case !s.Finished:
		return undecided("the test did not finish")
	case swept.State != result.NodeHealthy:
		return undecided(swept.Reason)
	case len(node.Faults) > 0:
		return undecided(whyStillOpen(node.Faults[0], job))
	case !job.Verdict.OK() && len(s.HealthyNodes) == len(s.Nodes): // and so no partner explains it
		return undecided(s.Summary)
	case job.Verdict == result.Unjudged:
		return undecided("it is as fast as its partners, but there is no reference; give --profile or a threshold")
	case node.State != fleet.Healthy:
		return undecided(node.Reason)
	}
	return Retested{Host: host, Outcome: Passed}
}

// whyStillOpen says why a retest in which a node was healthy has not cleared one of its faults.
func whyStillOpen(fault fleet.Fault, job *result.Job) string {
	var why string
	switch test := fault.Test; {
	case fault.State != fleet.Bad:
		return fault.Evidence
	case job.Simulated && !fault.Last.Simulated:
		why = "a simulated test cannot disprove that"
	case test.Probe:
		why = "no probe has shown that to be gone"
	case test.Nodes > len(job.Sweep.HealthyNodes):
		why = fmt.Sprintf("that takes a run on %d good nodes, and too few were idle", test.Nodes)
	default:
		why = "the retest could not repeat that test (" + cmp.Or(test.Workload, string(test.Exercises)) + ")"
	}
	return fmt.Sprintf("%s has shown a fault (%s), and %s", fault.Last.Name(), fault.Evidence, why)
}
