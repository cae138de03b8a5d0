package sweep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
)

// A rotation is a sweep of a few idle nodes, which the database chooses. Run again and again, it covers the cluster.

// ErrBusy means that a rotation has given way, since users' jobs have the nodes.
var ErrBusy = errors.New("no node was swept, since fewer than two are idle")

// leastToDecide is the fewest nodes among which a sweep can usually tell whose fault a failure is.
const leastToDecide = 4

// rotation is the part of a Request that makes it one.
type rotation struct {
	size  int
	known knownNodes
	waits bool // for busy nodes
}

// knownNodes is what the database says of one cluster's nodes.
type knownNodes struct {
	index   fleet.Index
	cluster string
}

func (k knownNodes) get(host string) fleet.Node { return k.index.Get(k.cluster, host) }

// knownOf returns the nodes of the scheduler's cluster.
func (r *Request) knownOf(ctx context.Context, all fleet.Nodes) knownNodes {
	known := knownNodes{index: all.Index()}
	if named, hasName := r.Scheduler.(sbatch.Named); hasName {
		known.cluster = named.ClusterName(ctx)
	}
	return known
}

// Rotate makes the request a rotation of Limit nodes, whose job gives way to others. Unless waits is set, it ends
// with ErrBusy at once if too few nodes are idle.
func (r *Request) Rotate(ctx context.Context, known fleet.Nodes, waits bool) (err error) {
	r.rotation = &rotation{size: max(r.Limit, 2), known: r.knownOf(ctx, known), waits: waits}
	if r.Limit < 2 {
		r.Log.Info("taking 2 nodes, since one by itself cannot test its NICs")
	}
	r.Limit = 0
	if yielder, canYield := r.Scheduler.(sbatch.Yielder); canYield {
		job, err := r.batch("", sbatch.Survey{Partition: r.Scripts.Needs.Partition}, r.Wait)
		if err != nil {
			return err
		}
		r.Scripts, err = r.Scripts.With(yielder.YieldSettings(ctx, job)...)
		return err
	}
	return nil
}

// limitMinutes returns the time for a rotation's passes. It is short, so that the job fits into gaps and no user
// waits long for it.
func (*rotation) limitMinutes(stepTimeout time.Duration) int {
	return int(max(30*time.Minute, 20*stepTimeout).Minutes())
}

// givesWay reports whether the request is a rotation for which users' jobs have left too few nodes.
func (r *Request) givesWay(idle sbatch.Survey) bool {
	return r.rotation != nil && idle.Busy && len(idle.Hosts) < 2
}

// surveyRotation returns the idle nodes whose turn it is.
func (r *Request) surveyRotation(ctx context.Context, selection sbatch.Selection) (sbatch.Survey, error) {
	idle, err := r.Scheduler.Survey(ctx, selection)
	if err != nil || len(idle.Hosts) < 2 {
		return idle, err
	}
	selection.Hosts = r.rotation.choose(idle)
	chosen, err := r.Scheduler.Survey(ctx, inPartition(selection, idle.Partition))
	// A node that was taken meanwhile keeps its turn, and was not asked for by name.
	chosen.Others, chosen.Busy = nil, idle.Busy || chosen.Busy
	return chosen, err
}

// inPartition returns a selection whose job runs in a given partition.
func inPartition(selection sbatch.Selection, partition string) sbatch.Selection {
	job := *selection.Job
	job.Needs.Partition = partition
	selection.Job = &job
	return selection
}

// candidate is an idle node that a rotation may take.
type candidate struct {
	host, leaf string
	state      fleet.State
	tried      time.Time // when it last had its turn; zero if never
	isDue      bool      // it is a suspect, and has had no turn since it became one
	isOpen     bool      // its last sweep could not say whose fault a failure was, and no second has tried
}

func newCandidate(node fleet.Node, host, leaf string) candidate {
	c := candidate{host: host, leaf: leaf, state: node.State, tried: node.LastTried}
	if !c.tried.IsZero() {
		node.LastTested = &c.tried
	}
	c.isDue = node.AwaitsTest()
	c.isOpen = node.State == fleet.Untested && slices.ContainsFunc(node.Faults, func(fault fleet.Fault) bool {
		return fault.Times == 1 && fault.Last.Time.Equal(c.tried)
	})
	return c
}

// choose returns the hosts to sweep: the suspects, then those that the last sweep has left open, and then those whose
// turn was longest ago. A bad node that stays in service only has its turn like any other.
func (r *rotation) choose(idle sbatch.Survey) []string {
	var waiting []candidate
	suspectLeaves := map[string]bool{}
	for _, host := range idle.Hosts {
		c := newCandidate(r.known.get(host), host, cmp.Or(idle.Leaves[host], idle.Domains[host]))
		waiting = append(waiting, c)
		suspectLeaves[c.leaf] = suspectLeaves[c.leaf] || c.isDue
	}
	slices.SortFunc(waiting, func(a, b candidate) int {
		return cmp.Or(
			a.tried.Compare(b.tried),
			sbatch.TrueFirst(suspectLeaves[a.leaf], suspectLeaves[b.leaf]),
			textutil.CompareNaturally(a.host, b.host),
		)
	})
	var chosen []candidate
	take := func(most int, suits func(candidate) bool) {
		waiting = slices.DeleteFunc(waiting, func(c candidate) bool {
			isTaken := most > 0 && len(chosen) < r.size && suits(c)
			if isTaken {
				chosen = append(chosen, c)
				most--
			}
			return isTaken
		})
	}
	take(r.size, func(c candidate) bool { return c.isDue })
	// A node is accused only if it fails with a good node of its own leaf, so each open one brings two along.
	for range (r.size - len(chosen)) / leastToDecide {
		before := len(chosen)
		if take(1, func(c candidate) bool { return c.isOpen }); len(chosen) > before {
			leaf := chosen[before].leaf
			take(2, func(c candidate) bool { return c.leaf == leaf && !c.isOpen && c.state != fleet.Bad })
		}
	}
	// Bad nodes are no partners, so they get only a few places while there are others.
	badPlaces := max(1, r.size/leastToDecide)
	take(r.size, func(c candidate) bool {
		if c.state == fleet.Bad {
			badPlaces--
		}
		return c.state != fleet.Bad || badPlaces >= 0
	})
	take(r.size, func(candidate) bool { return true })
	var hosts []string
	for _, c := range chosen {
		hosts = append(hosts, c.host)
	}
	slices.SortFunc(hosts, textutil.CompareNaturally)
	return hosts
}
