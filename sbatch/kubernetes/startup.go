package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
)

// operatorTime is the least time that the MPI operator gets to make a job's first pod.
const operatorTime = 30 * time.Second

// startup is the wait for some of a job's pods.
type startup struct {
	role  string
	count int
	isUp  func(*pod) bool
	limit time.Duration // for a pod that nothing hinders, as while it pulls its image
	// needsAll ends the wait as soon as one pod is given up.
	needsAll bool
}

// obstacle is why a pod is not up.
type obstacle struct {
	node   string // empty if the pod has none
	reason string // empty if the pod is on its way
	// patience is how long to wait for it while nothing changes.
	patience time.Duration
}

// await waits until each pod is up or given up. It returns those that are up, and the obstacles of the others.
func (m *mpiJob) await(ctx context.Context, s startup) (up []pod, obstacles []obstacle, err error) {
	start, changed := time.Now(), time.Now()
	var before [3]int
	said := map[string]bool{"": true}
	for interval := 250 * time.Millisecond; ; interval = min(interval*5/4, 5*time.Second) {
		pods, err := m.podsOnceReachable(ctx, s.role)
		if err != nil {
			return nil, nil, err
		}
		up = slices.DeleteFunc(slices.Clone(pods), func(p pod) bool { return !s.isUp(&p) })
		if len(up) >= s.count {
			return up, nil, nil
		}
		var events []event
		if time.Since(start) > time.Second {
			events, _ = list[event](ctx, m.kubectl, "events") // they only add reasons
		}
		obstacles = m.obstacles(s, pods, events)
		hindered := slices.DeleteFunc(slices.Clone(obstacles), func(o obstacle) bool { return o.reason == "" })
		if now := [3]int{len(pods), len(up), len(hindered)}; now != before {
			before, changed = now, time.Now()
		}
		stalled := time.Since(changed)
		givenUp := slices.DeleteFunc(slices.Clone(hindered), func(o obstacle) bool { return stalled < o.patience })
		switch {
		case len(givenUp) == len(obstacles) || s.needsAll && len(givenUp) > 0:
			return up, hindered, nil
		case time.Since(start) > s.limit+m.patience:
			for i := range obstacles {
				obstacles[i].reason = cmp.Or(obstacles[i].reason, "its pod did not start within "+s.limit.String())
			}
			return up, obstacles, nil
		}
		for _, o := range hindered {
			if stalled > 5*time.Second && !said[o.reason] {
				said[o.reason] = true
				m.log.Infof("job %s waits: %s", m.id, o.reason)
			}
		}
		if !sbatch.Pause(ctx, interval) {
			return nil, nil, sbatch.ErrInterrupted
		}
	}
}

// obstacles returns one for each pod that is not up, or does not exist.
func (m *mpiJob) obstacles(s startup, pods []pod, events []event) (all []obstacle) {
	for _, p := range pods {
		if s.isUp(&p) {
			continue
		}
		o := obstacle{node: p.Spec.NodeName, reason: whyEnded(&p)}
		if o.reason == "" {
			o.reason, o.patience = whyPending(&p, events), m.patience
		}
		o.reason = strings.ReplaceAll(o.reason, p.Metadata.Name, s.role)
		all = append(all, o)
	}
	missing := obstacle{reason: whyNotCreated(m.name, events), patience: m.patience}
	if missing.reason == "" && len(pods) == 0 && s.role == "worker" {
		missing.reason = "the MPI operator has made no pod; see whether it runs, and watches this namespace"
		missing.patience = max(m.patience, operatorTime)
	}
	return append(all, slices.Repeat([]obstacle{missing}, max(0, s.count-len(pods)))...)
}

// describe returns a line for each reason, with the nodes that it holds for.
func describe(obstacles []obstacle) (lines []string) {
	var placed []sbatch.Answer
	for _, o := range obstacles {
		if o.node != "" {
			placed = append(placed, sbatch.Answer{Host: o.node, Problem: o.reason})
		} else if !slices.Contains(lines, o.reason) {
			lines = append(lines, o.reason)
		}
	}
	nodes.Sort(placed)
	for _, group := range nodes.Silent(placed) {
		lines = append(lines, group.String())
	}
	return lines
}

const podDeleted = "its pod was deleted or evicted"

// whyEnded says why a pod that should be running has ended, or returns "" if it has not.
func whyEnded(p *pod) string {
	switch {
	case p.Metadata.DeletionTimestamp != "":
		return podDeleted
	case !p.hasEnded():
		return ""
	case p.Status.Reason != "":
		return fmt.Sprintf("its pod has ended (%s): %s", p.Status.Reason, p.Status.Message)
	}
	for _, container := range p.Status.ContainerStatuses {
		if end := container.State.Terminated; end != nil {
			text := fmt.Sprintf("its container has ended with status %d (%s)", end.ExitCode, end.Reason)
			return strings.TrimSuffix(text+": "+strings.Join(strings.Fields(end.Message), " "), ": ")
		}
	}
	return "its pod has ended"
}

// whyPending says what keeps a pod from starting, or returns "" if nothing is known to.
func whyPending(p *pod, events []event) string {
	if scheduled := findCondition(p.Status.Conditions, "PodScheduled"); scheduled.Reason == "Unschedulable" {
		message, _, _ := strings.Cut(scheduled.Message, ". ") // the rest is about preemption
		return "its pod cannot be scheduled: " + message
	}
	for _, container := range p.Status.ContainerStatuses {
		switch waiting := container.State.Waiting; {
		case waiting == nil || waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing":
		case strings.Contains(waiting.Reason, "Image"):
			return "the image cannot be pulled: " + waiting.Message
		default:
			return fmt.Sprintf("its container cannot start (%s): %s", waiting.Reason, waiting.Message)
		}
	}
	// A volume or a network that cannot be set up shows only as an event.
	last := lastEvent(events, func(e event) bool { return e.InvolvedObject.Name == p.Metadata.Name })
	if last.Type == "Warning" {
		return fmt.Sprintf("its pod cannot start (%s): %s", last.Reason, last.Message)
	}
	return ""
}

// creationPreamble is what the operator and the Job controller put before the API server's reason.
var creationPreamble = regexp.MustCompile(`^.*? is forbidden: `)

// whyNotCreated says why a job's pods cannot be created, such as a quota, or returns "".
func whyNotCreated(job string, events []event) string {
	last := lastEvent(events, func(e event) bool {
		isOurs := e.InvolvedObject.Name == job || e.InvolvedObject.Name == job+"-launcher"
		// The operator often tries again to create what it has just created.
		isFailure := e.Type == "Warning" && !strings.HasSuffix(e.Message, "already exists")
		return isOurs && (isFailure || e.Reason == "MPIJobSuspended" || e.Reason == "MPIJobResumed")
	})
	switch {
	case last.Reason == "MPIJobSuspended":
		return "the MPIJob is suspended, as by a queue"
	case last.Type == "Warning":
		return "its pod cannot be created: " + creationPreamble.ReplaceAllString(last.Message, "")
	}
	return ""
}

// lastEvent returns the latest of the events that match, or an empty one. Their times are in whole seconds, and within
// one the list's order holds.
func lastEvent(events []event, matches func(event) bool) (last event) {
	for _, e := range events {
		if matches(e) && !e.LastTimestamp.Before(last.LastTimestamp) {
			last = e
		}
	}
	return last
}
