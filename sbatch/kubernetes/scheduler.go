// Package kubernetes is the scheduler of the target mpijob. It creates MPIJobs through the user's own kubectl, in its
// current context and namespace. The pods need no file system in common with the user.
package kubernetes

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// defaultPatience is how long a pod that cannot start is waited for. The kubelet tries a pull again within it.
const defaultPatience = 20 * time.Second

// Scheduler is Kubernetes as an sbatch.Scheduler and an sbatch.Drainer.
type Scheduler struct {
	Log logrus.FieldLogger
	// Wait is how long the user wants to wait for a pod that cannot start yet. Unless it is set, a job is not even
	// created if too few nodes are free.
	Wait time.Duration
	// IsOffline is set for a plan on named nodes, which must work without kubectl.
	IsOffline bool

	current *kubectl
}

// kubectl returns the context that was current at its first call.
func (s *Scheduler) kubectl(ctx context.Context) (kubectl, error) {
	if s.current == nil {
		k, err := currentKubectl(ctx)
		if err != nil {
			return kubectl{}, err
		}
		s.current = &k
	}
	return *s.current, nil
}

// ClusterName returns the name that kubectl's configuration has for the cluster. Two clusters often have the same
// names for their nodes.
func (s *Scheduler) ClusterName(ctx context.Context) string {
	if s.IsOffline {
		return ""
	}
	k, _ := s.kubectl(ctx) // the next request reports it
	return k.cluster
}

// Settings returns none.
func (*Scheduler) Settings(context.Context) []templates.Setting { return nil }

// candidates returns the nodes that a job's workers may take, or nil to leave that to Kubernetes. Its error is a
// *shortage if too few are free.
func (s *Scheduler) candidates(ctx context.Context, job *templates.RenderedJob) ([]string, error) {
	named := job.Needs.Hosts
	survey, err := s.Survey(ctx, sbatch.Selection{Job: job, Hosts: named})
	switch {
	case isRefusal(err): // the user may not list the nodes
		return named, nil
	case err != nil:
		return nil, err
	case len(survey.Hosts) >= job.Needs.Nodes:
		return survey.Hosts, nil
	case s.Wait > 0: // for busy nodes, or for an autoscaler's new ones
		return named, nil
	}
	return nil, &shortage{needed: job.Needs.Nodes, survey: survey}
}

// shortage is the error that fewer nodes are free than a job needs.
type shortage struct {
	needed int
	survey sbatch.Survey
}

func (s *shortage) Error() string {
	return fmt.Sprintf("free nodes: %d of the %d that the job needs%s",
		len(s.survey.Hosts), s.needed, indented(s.survey.Others))
}

// indented returns a line for each group of nodes, to follow a message.
func indented(groups []result.SkippedNodes) string {
	var text strings.Builder
	for _, group := range groups {
		fmt.Fprintf(&text, "\n  %s", group)
	}
	return text.String()
}
