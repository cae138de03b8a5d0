package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/templates"
)

// Preflight checks the connection, the operator, the user's rights, and that enough nodes are free.
func (s *Scheduler) Preflight(ctx context.Context, jobs []*templates.RenderedJob, _ string) sbatch.Preflight {
	p := sbatch.Preflight{NeedsMpirun: true, Advice: sbatch.Advice{
		NoNodes:   "see the reasons above; --wait TIME waits longer for a pod",
		CoreLimit: "set LimitCORE=infinity for the nodes' container runtime",
		RanAlone:  "build the programs with MPI, against the Open MPI whose mpirun is on the image's PATH",
	}}
	largest := templates.Largest(jobs)
	hasOtherImage := func(job *templates.RenderedJob) bool { return job.Needs.Image != largest.Needs.Image }
	if slices.ContainsFunc(jobs, hasOtherImage) {
		p.Unreachable = sbatch.Refusalf("on Kubernetes doctor checks one image at a time; name fewer workloads")
		return p
	}
	fail := func(check string, err error, fix string) sbatch.Preflight {
		p.Add("", check, sbatch.Failed, nodes.OneLine(err), fix)
		p.Unreachable = fmt.Errorf("the check %s has failed", check)
		return p
	}

	k, err := s.kubectl(ctx)
	if err == nil {
		err = k.checkOperator(ctx)
	}
	if err != nil && !errors.Is(err, errNoOperator) {
		return fail("kubernetes", err, "see that `kubectl get pods` works, in the context that you mean")
	}
	p.Add("", "kubernetes", sbatch.OK, fmt.Sprintf("the context %s answers; the namespace is %s",
		cmp.Or(k.context, "of this pod"), cmp.Or(k.namespace, "the default one")), "")
	if err != nil {
		return fail("mpi-operator", err, installOperator)
	}
	p.Add("", "mpi-operator", sbatch.OK, "the cluster knows MPIJobs", "")

	if lacking := k.lackingRights(ctx); lacking != nil {
		return fail("rights", errors.New("you may not "+strings.Join(lacking, ", ")),
			"ask for the Role in the manual's page on Kubernetes")
	}
	p.Add("", "rights", sbatch.OK, "you may run jobs in this namespace", "")

	if _, err = s.candidates(ctx, largest); errors.Is(err, sbatch.ErrRefused) {
		p.Unreachable = err
	} else if err != nil {
		reasons := errors.New(strings.ReplaceAll(err.Error(), "\n  ", "\n"))
		return fail("submit", reasons, "check --nodes, --nodelist and --gpus-per-node, or give --wait TIME")
	}
	return p
}

// rights are what a job needs in its namespace, as `kubectl auth can-i` takes them.
var rights = []string{
	"create mpijobs.kubeflow.org", "delete mpijobs.kubeflow.org",
	"create jobs.batch", "patch jobs.batch", "delete jobs.batch",
	"list pods", "patch pods", "get pods --subresource=log", "create pods --subresource=exec",
}

// lackingRights returns those that the API server denies.
func (k kubectl) lackingRights(ctx context.Context) (lacking []string) {
	for _, right := range rights {
		if k.denies(ctx, right) {
			lacking = append(lacking, strings.Replace(right, " --subresource=", "/", 1))
		}
	}
	return lacking
}

// denies reports whether the API server says that the user lacks a right.
func (k kubectl) denies(ctx context.Context, right string) bool {
	// The status is 1 both for a no and for a failure, which the next request will show.
	answer, _ := k.run(ctx, nil, append([]string{"auth", "can-i"}, strings.Fields(right)...)...)
	return strings.HasPrefix(string(answer), "no")
}
