package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/sbatch/internal/stepjob"
	"fabricbench/templates"
)

const (
	// leaseTime is how long a job outlives the last word from its command.
	leaseTime = 5 * time.Minute
	// removalTime is how long we wait for a deleted job's pods and secret to be gone.
	removalTime = time.Minute

	mpiJobs      = "mpijobs.v2beta1.kubeflow.org"
	jobNameLabel = "training.kubeflow.org/job-name"
	jobRoleLabel = "training.kubeflow.org/job-role"
)

// errNoOperator means that the cluster does not know MPIJobs.
var errNoOperator = errors.New("the cluster has no MPI operator, or one from before v2beta1")

const installOperator = "kubectl apply --server-side -f " +
	"https://raw.githubusercontent.com/kubeflow/mpi-operator/v0.6.0/deploy/v2beta1/mpi-operator.yaml"

// mpiJob is an MPIJob that this process has created, with its lease.
//
// The lease is a Job without pods that owns the MPIJob, and whose deadline this process keeps moving. If the process is
// killed or cut off, the lease fails and Kubernetes deletes it, and with it the MPIJob, its pods and its ssh key.
// An MPIJob's own deadline would leave the key behind.
type mpiJob struct {
	kubectl
	id, name     string
	manifest     []byte
	log          logrus.FieldLogger
	patience     time.Duration // for a pod that cannot start
	stopRenewing context.CancelFunc
}

// object is an object or a patch that is to be sent as JSON.
type object = map[string]any

// checkOperator returns errNoOperator if the cluster answers, and does not know MPIJobs.
func (k kubectl) checkOperator(ctx context.Context) error {
	_, err := k.run(ctx, nil, "get", "--raw=/apis/kubeflow.org/v2beta1")
	if failure, ok := errors.AsType[*kubectlError](err); ok && strings.Contains(failure.message, "(NotFound)") {
		return errNoOperator
	}
	return err
}

// create creates a job's lease and its MPIJob. After an error nothing is left.
func (s *Scheduler) create(
	ctx context.Context, job *templates.RenderedJob, options templates.MPIJobOptions,
) (*mpiJob, error) {
	k, err := s.kubectl(ctx)
	if err == nil {
		err = k.checkOperator(ctx)
	}
	if errors.Is(err, errNoOperator) {
		return nil, fmt.Errorf("%w; to install it:\n  %s", err, installOperator)
	} else if err != nil {
		return nil, err
	}
	m := &mpiJob{kubectl: k, id: stepjob.NewID(), log: s.Log, patience: cmp.Or(s.Wait, defaultPatience)}
	m.name = "fabricbench-" + m.id
	options.Name, options.ID, options.Cluster = m.name, m.id, k.cluster

	// A request that is cut short may still be carried out after the deletion that should undo it.
	lasting := context.WithoutCancel(ctx)
	if options.OwnerUID, err = m.createLease(lasting); isRefusal(err) {
		return nil, sbatch.Refusalf("%s", err)
	}
	if err == nil {
		m.manifest, err = job.MPIJob(options)
	}
	if err == nil {
		_, err = k.run(lasting, m.manifest, "create", "--filename=-")
	}
	if isRefusal(err) {
		_, _ = k.run(lasting, nil, "delete", "job/"+m.name) // else it runs out
		return nil, sbatch.Refusalf("%s", err)
	}
	if err == nil {
		s.Log.Infof("created the MPIJob %s; waiting for its pods", m.name)
	}
	renewing, stop := context.WithCancel(lasting)
	m.stopRenewing = stop
	go m.renewLease(renewing)
	if err != nil {
		return nil, errors.Join(err, m.remove())
	}
	return m, nil
}

// createLease returns the new lease's UID.
func (m *mpiJob) createLease(ctx context.Context) (string, error) {
	lease, err := json.Marshal(object{
		"apiVersion": "batch/v1",
		"kind":       "Job",
		"metadata":   object{"name": m.name, "labels": object{"app.kubernetes.io/managed-by": "fabricbench"}},
		"spec": object{
			"parallelism":             0,
			"completions":             1,
			"activeDeadlineSeconds":   int(leaseTime.Seconds()),
			"ttlSecondsAfterFinished": 0,
			"template": object{"spec": object{
				"restartPolicy": "Never",
				"containers":    []object{{"name": "never-started", "image": "registry.k8s.io/pause:3.10"}},
			}},
		},
	})
	if err != nil {
		return "", err
	}
	uid, err := m.run(ctx, lease, "create", "--filename=-", "--output=jsonpath={.metadata.uid}")
	return string(uid), err
}

// renewLease moves the lease's deadline until ctx ends.
func (m *mpiJob) renewLease(ctx context.Context) {
	for start := time.Now(); sbatch.Pause(ctx, leaseTime/10); {
		// The wall clock goes on while a laptop sleeps, as the cluster's does.
		age := time.Now().Round(0).Sub(start)
		patch := fmt.Sprintf(`--patch={"spec": {"activeDeadlineSeconds": %.0f}}`, (age + leaseTime).Seconds())
		if _, err := m.run(ctx, nil, "patch", "job/"+m.name, patch); err != nil && ctx.Err() == nil {
			m.log.Warnf("Kubernetes ends job %s unless this succeeds within %s: %s", m.id, leaseTime, err)
		}
	}
}

// remove deletes the job, and waits until all that it owns is gone.
func (m *mpiJob) remove() error {
	m.stopRenewing()
	args := []string{"delete", mpiJobs + "/" + m.name, "job/" + m.name, "--ignore-not-found"}
	timeout := "--timeout=" + removalTime.String()
	_, err := m.run(context.Background(), nil, append(args, "--cascade=foreground", timeout)...)
	if err != nil { // Ctrl-C reaches kubectl too
		_, err = m.run(context.Background(), nil, append(args, "--wait=false")...)
		if err == nil {
			m.log.Warnf("job %s is deleted, but its pods may take longer to end", m.id)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot delete job %s: %w\nKubernetes deletes it within %s; to do so now: %s",
			m.id, err, leaseTime, strings.TrimSpace(nodes.Call(m.words("delete", "job/"+m.name)...)))
	}
	return nil
}

// pods returns the job's pods that have a role, which is "worker" or "launcher".
func (m *mpiJob) pods(ctx context.Context, role string) ([]pod, error) {
	return list[pod](ctx, m.kubectl, "pods", "--selector="+jobNameLabel+"="+m.name+","+jobRoleLabel+"="+role)
}

// podsOnceReachable is pods, but waits out a lost connection for as long as the lease does.
func (m *mpiJob) podsOnceReachable(ctx context.Context, role string) ([]pod, error) {
	for start, warned := time.Now(), false; ; warned = true {
		pods, err := m.pods(ctx, role)
		if err == nil || ctx.Err() != nil || isRefusal(err) || time.Since(start) > leaseTime {
			return pods, err
		}
		if sbatch.Pause(ctx, time.Second) && !warned {
			m.log.Warnf("the cluster does not answer; trying for up to %s: %s", leaseTime, err)
		}
	}
}
