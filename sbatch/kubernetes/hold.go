package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"fabricbench/sbatch"
	"fabricbench/templates"
)

// CheckHold refuses a node that is not ready, or whose GPUs a pod still holds: a cordon evicts nothing.
func (s *Scheduler) CheckHold(ctx context.Context, hosts []string) (map[string]string, error) {
	k, err := s.kubectl(ctx)
	if err != nil {
		return nil, err
	}
	if k.denies(ctx, "patch nodes") {
		return nil, sbatch.Refusalf("you may not patch nodes, which it takes to cordon and uncordon them")
	}
	all, err := listNodes(ctx, k)
	if err != nil {
		return nil, err
	}
	named, err := namedNodes(all, hosts)
	if err != nil {
		return nil, err
	}
	holders, err := listGPUHolders(ctx, k)
	if err != nil {
		return nil, err
	}
	reasons := map[string]string{}
	for _, n := range named {
		switch name := n.Metadata.Name; {
		case !n.Spec.Unschedulable:
		case !n.isReady():
			return nil, sbatch.Refusalf("%s is not ready; `kubectl describe node %[1]s` says why", name)
		case holders[name] != "":
			return nil, sbatch.Refusalf("a pod in the namespace %s still holds GPUs of %s", holders[name], name)
		default:
			reasons[name] = n.cordonReason()
		}
	}
	return reasons, nil
}

// Hold changes nothing. The nodes stay cordoned, and the test's pods tolerate that.
func (s *Scheduler) Hold(ctx context.Context, hosts []string) (sbatch.Hold, error) {
	reasons, err := s.DrainReasons(ctx)
	if err != nil {
		return nil, err
	}
	return &hold{scheduler: s, hosts: hosts, reasons: reasons}, nil
}

// hold is some cordoned nodes as an sbatch.Hold.
type hold struct {
	scheduler *Scheduler
	hosts     []string
	reasons   map[string]string // at its start
}

func (*hold) Settings() []templates.Setting {
	return []templates.Setting{{Key: "tolerate", Value: cordonTaint, Origin: "the retest", IsDefault: true}}
}

func (h *hold) Release(resume []string, newReasons map[string]string) (resumed []string, err error) {
	ctx := context.Background()
	now, err := h.scheduler.DrainReasons(ctx)
	if err != nil {
		return nil, fmt.Errorf("the nodes stay cordoned: %w", err)
	}
	var errs []error
	for _, host := range h.hosts {
		switch {
		case now[host] == "" || now[host] != h.reasons[host]: // somebody else has changed it
		case slices.Contains(resume, host):
			if err := h.scheduler.patchCordon(ctx, host, nil, nil); err != nil {
				errs = append(errs, fmt.Errorf("cannot uncordon %s: %w", host, err))
			} else {
				resumed = append(resumed, host)
			}
		case newReasons[host] != "":
			errs = append(errs, h.scheduler.Drain(ctx, host, newReasons[host]))
		}
	}
	return resumed, errors.Join(errs...)
}
