package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/sbatch/internal/nodes"
)

const (
	// reasonAnnotation, on a node, says why fabricbench has cordoned it.
	reasonAnnotation = "fabricbench/cordon-reason"
	// cordonTaint is the taint that Kubernetes puts on a cordoned node.
	cordonTaint = "node.kubernetes.io/unschedulable"
	// fieldManager is the name under which the API server records our changes.
	fieldManager = "fabricbench"
)

// ownCordonReason returns the annotation of a cordoned node, unless it is left from an earlier cordon:
// `kubectl uncordon` does not remove it, and somebody else may have cordoned the node since.
func (n *node) ownCordonReason() string {
	for _, entry := range n.Metadata.ManagedFields {
		if entry.Manager == fieldManager && entry.FieldsV1.Spec["f:unschedulable"] == nil {
			return ""
		}
	}
	return n.Metadata.Annotations[reasonAnnotation]
}

// cordonReason says why a node is cordoned, or returns "" if it is not.
func (n *node) cordonReason() string {
	if !n.Spec.Unschedulable {
		return ""
	}
	return cmp.Or(n.ownCordonReason(), "cordoned by somebody else")
}

// DrainReasons covers the nodes that have GPUs, so that a limit on drained nodes is a share of those.
func (s *Scheduler) DrainReasons(ctx context.Context) (map[string]string, error) {
	k, err := s.kubectl(ctx)
	if err != nil {
		return nil, err
	}
	all, err := listNodes(ctx, k)
	reasons := map[string]string{}
	for _, n := range all {
		if slices.ContainsFunc(slices.Collect(maps.Keys(n.Status.Allocatable)), isGPU) {
			reasons[n.Metadata.Name] = n.cordonReason()
		}
	}
	return reasons, err
}

// Drain cordons a node, and puts the reason in an annotation. It evicts nothing.
func (s *Scheduler) Drain(ctx context.Context, host, reason string) error {
	if err := s.patchCordon(ctx, host, true, reason); err != nil {
		return fmt.Errorf("cannot cordon %s: %w", host, err)
	}
	return nil
}

// patchCordon sets a node's cordon and its reason in one request. A nil value removes its field.
func (s *Scheduler) patchCordon(ctx context.Context, host string, unschedulable, reason any) error {
	k, err := s.kubectl(ctx)
	if err != nil {
		return err
	}
	patch, err := json.Marshal(object{
		"metadata": object{"annotations": object{reasonAnnotation: reason}},
		"spec":     object{"unschedulable": unschedulable},
	})
	if err == nil {
		_, err = k.run(ctx, nil, "patch", "node/"+host, "--field-manager="+fieldManager, "--patch="+string(patch))
	}
	return err
}

// ResumeCommand returns the command that uncordons nodes.
func (*Scheduler) ResumeCommand(hosts []string) string {
	return strings.TrimSpace(nodes.Call(append([]string{"kubectl", "uncordon"}, hosts...)...))
}
