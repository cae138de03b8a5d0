package sweep

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/benchmark/nccl"
	"fabricbench/collector/fleet"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// Retest is a sweep of some named nodes with good partners. Call Request.Retest, then Request.Run, and then End.
type Retest struct {
	request *Request
	hosts   []string
	known   knownNodes
	pool    []string               // from which the partners come; nil is the partition
	unheld  *templates.RenderedJob // without the hold's settings, so that it finds only nodes that are in service

	// These are the fewest nodes in which the named ones' faults have shown, over the NICs and over NVLink.
	leastInRun, leastInDomain int

	reasons map[string]string // of the named nodes that are drained
	hold    sbatch.Hold       // nil if none is
}

// Retest makes the request a retest of some hosts, and holds those that are drained. It changes nothing unless there
// are partners. After an error nothing is held.
func (r *Request) Retest(ctx context.Context, hosts []string, known fleet.Nodes) (_ *Retest, err error) {
	t, err := r.newRetest(ctx, hosts, known)
	if err != nil {
		return nil, err
	}
	holder, canHold := r.Scheduler.(sbatch.Holder)
	if canHold {
		if t.reasons, err = holder.CheckHold(ctx, hosts); err != nil {
			return nil, err
		}
	}
	if err := t.awaitPartners(ctx); err != nil {
		return nil, err
	}
	r.retest = t
	if len(t.reasons) == 0 {
		return t, nil
	}
	drained := slices.SortedFunc(maps.Keys(t.reasons), textutil.CompareNaturally)
	for _, host := range drained {
		r.Log.Infof("%s is drained: %s", host, t.reasons[host])
	}
	if t.hold, err = holder.Hold(ctx, drained); err != nil {
		return nil, err
	}
	r.Log.Infof("holding %s, so that only this test can run there", hostlist.Compress(drained))
	if r.Scripts, err = r.Scripts.With(t.hold.Settings()...); err != nil {
		_, releaseErr := t.hold.Release(nil, nil)
		return nil, errors.Join(err, releaseErr)
	}
	return t, nil
}

// DryRunRetest says what a retest of some hosts would do, and changes nothing.
func (r *Request) DryRunRetest(ctx context.Context, hosts []string, known fleet.Nodes) (_ *Plan, err error) {
	if r.retest, err = r.newRetest(ctx, hosts, known); err != nil {
		return nil, err
	}
	return r.DryRun(ctx)
}

// newRetest returns a retest that holds nothing yet, and adds its tests to the request.
func (r *Request) newRetest(ctx context.Context, hosts []string, known fleet.Nodes) (*Retest, error) {
	t := &Retest{request: r, hosts: hosts, known: r.knownOf(ctx, known), pool: r.Scripts.Needs.Hosts}
	if _, canHold := r.Scheduler.(sbatch.Holder); !canHold && t.pool == nil {
		if t.pool = hostsOfTarget(known, r.Scripts.Target); t.pool == nil {
			return nil, sbatch.Refusalf("the database knows no other host of the target %s; "+
				"name some good partners with --nodelist", r.Scripts.Target)
		}
	}
	err := t.addFailedTests()
	t.unheld = &r.Scripts.RenderedJob
	return t, err
}

func (t *Retest) isNamed(host string) bool { return slices.Contains(t.hosts, host) }

// hostsOfTarget returns the hosts that have passed a test under a target.
func hostsOfTarget(known fleet.Nodes, target string) (hosts []string) {
	for _, node := range known {
		if node.Target == target && (node.State == fleet.Healthy || node.State == fleet.Stale) {
			hosts = append(hosts, node.Host)
		}
	}
	return hosts
}

// addFailedTests adds to the request the tests that have shown the named nodes' open faults, as far as a sweep can
// run them.
func (t *Retest) addFailedTests() error {
	r := t.request
	collectives := slices.Clone(r.Scripts.Collectives)
	var burnIn time.Duration
	for _, host := range t.hosts {
		for _, fault := range t.known.get(host).Faults {
			burnIn = max(burnIn, seconds(fault.BurnInSeconds))
			switch test := fault.Test; {
			case slices.Contains(templates.GPUWorkloads, test.Workload) && !slices.Contains(r.Workloads, test.Workload):
				r.Workloads = append(r.Workloads, test.Workload)
			case test.Workload == nccl.Tool || test.Workload == nccl.RCCLTool:
				if !slices.Contains(collectives, test.Benchmark) && r.Scripts.HasCollective(test.Benchmark) {
					collectives = append(collectives, test.Benchmark)
				}
			case test.Exercises == result.PartNVLink:
				t.leastInDomain = max(t.leastInDomain, test.Nodes)
			default:
				t.leastInRun = max(t.leastInRun, test.Nodes)
			}
		}
	}
	if r.Duration == 0 && burnIn > 0 {
		r.Duration = burnIn
		r.Log.Infof("a burn-in of %s has shown the fault, so this test takes as long; --duration changes that",
			resulttext.Duration(burnIn))
	}
	scripts, err := r.Scripts.With(collectiveSetting(collectives))
	if err == nil {
		r.Scripts = scripts
	}
	return err
}

func collectiveSetting(names []string) templates.Setting {
	value := "collective=" + strings.Join(names, ",")
	return templates.Setting{Key: "set", Value: value, Origin: "the retest", IsDefault: true}
}

func skipped(hosts []string, reason string) result.SkippedNodes {
	return result.SkippedNodes{Nodes: hosts, Reason: reason}
}
