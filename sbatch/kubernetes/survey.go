package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/templates"
)

// Survey returns the nodes on which the job's workers could start now, and whose GPUs no other pod holds.
// Without a list it looks at the nodes that have the job's labels and its kind of GPU.
func (s *Scheduler) Survey(ctx context.Context, selection sbatch.Selection) (sbatch.Survey, error) {
	if selection.DryRun && selection.Hosts != nil {
		return sbatch.Survey{Hosts: selection.Hosts}, nil
	}
	worker, err := workerOf(selection.Job)
	if err != nil {
		return sbatch.Survey{}, err
	}
	k, err := s.kubectl(ctx)
	if err != nil {
		return sbatch.Survey{}, err
	}
	all, err := listNodes(ctx, k)
	if err != nil {
		return sbatch.Survey{}, err
	}
	chosen, err := worker.choose(all, selection.Hosts)
	if err != nil {
		return sbatch.Survey{}, err
	}
	holders, err := listGPUHolders(ctx, k)
	if err != nil {
		return sbatch.Survey{}, err
	}
	survey := worker.survey(chosen, holders, selection.Limit)
	survey.Leaves = leavesOf(chosen, selection.Job.Needs.SwitchLabel)
	survey.Domains = labelValues(chosen, domainLabels)
	return survey, nil
}

// listNodes returns the cluster's nodes in the order of their names.
func listNodes(ctx context.Context, k kubectl) ([]node, error) {
	all, err := list[node](ctx, k, "nodes", "--show-managed-fields")
	slices.SortFunc(all, func(a, b node) int { return textutil.CompareNaturally(a.Metadata.Name, b.Metadata.Name) })
	return all, err
}

// namedNodes returns the nodes that have one of the names. It refuses a name that none has.
func namedNodes(all []node, names []string) ([]node, error) {
	for _, name := range names {
		if !slices.ContainsFunc(all, func(n node) bool { return n.Metadata.Name == name }) {
			return nil, sbatch.Refusalf("the cluster has no node %s; `kubectl get nodes` lists them", name)
		}
	}
	isOther := func(n node) bool { return !slices.Contains(names, n.Metadata.Name) }
	return slices.DeleteFunc(slices.Clone(all), isOther), nil
}

// workerSpec is what a job's worker asks of its node.
type workerSpec struct {
	NodeSelector map[string]string `yaml:"nodeSelector"`
	Tolerations  []toleration
	Containers   []struct {
		Resources struct{ Limits map[string]string }
	}
}

// workerOf reads that from the job's manifest.
func workerOf(job *templates.RenderedJob) (workerSpec, error) {
	var manifest struct {
		Spec struct {
			Replicas map[string]struct{ Template struct{ Spec workerSpec } } `yaml:"mpiReplicaSpecs"`
		}
	}
	err := yaml.Unmarshal(job.Script, &manifest)
	return manifest.Spec.Replicas["Worker"].Template.Spec, err
}

func isGPU(resource string) bool { return strings.HasSuffix(resource, ".com/gpu") }

// choose returns the named nodes. Without names it returns those that are meant for such a worker, or if there are
// none, all, so that each can say why.
func (w workerSpec) choose(all []node, names []string) ([]node, error) {
	if names != nil {
		return namedNodes(all, names)
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(n node) bool { return w.whyOtherKind(n) != "" })
	if len(chosen) == 0 {
		return all, nil
	}
	return chosen, nil
}

// survey sorts nodes into the free ones, of which it takes at most limit, and the others.
func (w workerSpec) survey(chosen []node, holders map[string]string, limit int) (survey sbatch.Survey) {
	var others []sbatch.Answer
	for _, n := range chosen {
		name := n.Metadata.Name
		problem := w.whyUnusable(n)
		if problem == "" && holders[name] != "" {
			problem = "busy: a pod in the namespace " + holders[name] + " holds GPUs"
			survey.Busy = true
		}
		if problem != "" {
			others = append(others, sbatch.Answer{Host: name, Problem: problem})
		} else if limit == 0 || len(survey.Hosts) < limit {
			survey.Hosts = append(survey.Hosts, name)
		}
	}
	if limit == 0 || len(survey.Hosts) < limit {
		survey.Others = nodes.Silent(others)
	}
	return survey
}

// listGPUHolders returns, by node, the namespace of a pod that holds GPUs there. It finds none for a user who may not
// see all pods. A busy node then shows when its worker cannot be scheduled.
func listGPUHolders(ctx context.Context, k kubectl) (map[string]string, error) {
	pods, err := list[pod](ctx, k, "pods", "--all-namespaces",
		"--field-selector=status.phase!=Succeeded,status.phase!=Failed")
	if err != nil && !isRefusal(err) {
		return nil, err
	}
	holders := map[string]string{}
	for _, p := range pods {
		for _, container := range p.Spec.Containers {
			for resource, count := range container.Resources.Limits {
				if isGPU(resource) && count != "0" {
					holders[p.Spec.NodeName] = p.Metadata.Namespace
				}
			}
		}
	}
	return holders, nil
}

// whyOtherKind says why a node is not of the kind that the worker asks for, or returns "".
func (w workerSpec) whyOtherKind(n node) string {
	for resource := range w.Containers[0].Resources.Limits {
		if isGPU(resource) && n.Status.Allocatable[resource] == "" {
			return "it has no " + resource + "; see the GPUs' device plugin, and --gpu"
		}
	}
	for _, key := range slices.Sorted(maps.Keys(w.NodeSelector)) {
		if has := n.Metadata.Labels[key]; has != w.NodeSelector[key] {
			return fmt.Sprintf("its label %s is %q, and the job asks for %q", key, has, w.NodeSelector[key])
		}
	}
	return ""
}

// whyUnusable says why the worker could not start on a node even if that were idle, or returns "".
func (w workerSpec) whyUnusable(n node) string {
	if !n.isReady() {
		return "not ready"
	}
	if n.Spec.Unschedulable && !w.tolerates(cordonTaint, "NoSchedule") {
		return strings.TrimSuffix("cordoned: "+n.ownCordonReason(), ": ")
	}
	if why := w.whyOtherKind(n); why != "" {
		return why
	}
	for _, t := range n.Spec.Taints {
		// The cordon's own taint comes and goes a moment after the cordon.
		if t.Effect != "PreferNoSchedule" && t.Key != cordonTaint && !w.tolerates(t.Key, t.Effect) {
			return fmt.Sprintf("it has the taint %s:%s; to run there, give --tolerate %s",
				strings.TrimSuffix(t.Key+"="+t.Value, "="), t.Effect, t.Key)
		}
	}
	limits := w.Containers[0].Resources.Limits
	for _, resource := range slices.Sorted(maps.Keys(limits)) {
		needs, isCount := quantity(limits[resource])
		if has, alsoCount := quantity(n.Status.Allocatable[resource]); isCount && alsoCount && has < needs {
			return fmt.Sprintf("Kubernetes gives it %d %s, and the job needs %d", has, resource, needs)
		}
	}
	return ""
}

func (w workerSpec) tolerates(key, effect string) bool {
	return slices.ContainsFunc(w.Tolerations, func(t toleration) bool {
		return t.Key == key && (t.Effect == "" || t.Effect == effect)
	})
}

// quantity reads a plain count, where none is 0. Quantities with a unit are left to Kubernetes' scheduler.
func quantity(text string) (count int, isCount bool) {
	count, err := strconv.Atoi(text)
	return count, err == nil || text == ""
}
