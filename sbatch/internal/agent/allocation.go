// Package agent runs steps on hosts that share no file system with the user, and that some command reaches: ssh, or
// `kubectl exec`. That command starts agent.sh there, which runs our scripts and cleans up when the connection ends.
package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/templates"
)

// Allocation is the connections to some hosts, as an sbatch.Allocation.
type Allocation struct {
	id     string
	needs  templates.Needs
	hosts  []*host
	byName map[string]*host
	// hasRun is set by the first step. Before it, State has nothing new to find.
	hasRun     atomic.Bool
	isReserved bool
}

// New returns an allocation that connects to a host when it first needs to. isReserved says that a scheduler keeps
// other users off the hosts' GPUs.
func New(id string, needs templates.Needs, hosts []Host, isReserved bool) *Allocation {
	a := &Allocation{id: id, needs: needs, byName: map[string]*host{}, isReserved: isReserved}
	for _, given := range hosts {
		h := &host{name: given.Name, command: given.Command, explain: given.Explain}
		a.hosts = append(a.hosts, h)
		a.byName[h.name] = h
	}
	return a
}

// Name returns the id, and no cluster.
func (a *Allocation) Name() (id, cluster string) { return a.id, "" }

// owner starts the mark of every process that the allocation's steps start.
func (a *Allocation) owner() string { return "fabricbench-" + a.id }

// Release closes the connections. Where one is lost, the agent cleans up by itself.
func (a *Allocation) Release() error {
	inParallel(a.hosts, func(_ int, h *host) {
		inParallel(h.idle, func(_ int, s *session) { s.close() })
		h.idle = nil
	})
	return nil
}

// State looks at the hosts again, since somebody may have started to use their GPUs.
func (a *Allocation) State(ctx context.Context) (sbatch.State, error) {
	if a.hasRun.Load() && !a.isReserved {
		a.Check(ctx, Check{sparesOwn: true})
	}
	return a.KnownState(), ctx.Err()
}

// KnownState is State without a new look at the hosts.
func (a *Allocation) KnownState() (state sbatch.State) {
	var others []sbatch.Answer
	for _, h := range a.hosts {
		if problem := h.whyUnavailable(); problem != "" {
			others = append(others, sbatch.Answer{Host: h.name, Problem: problem})
		} else {
			state.Hosts = append(state.Hosts, h.name)
		}
	}
	state.Unavailable = nodes.Silent(others)
	return state
}

// Ask first brings this program to the hosts that do not have it yet.
func (a *Allocation) Ask(
	ctx context.Context, names []string, script string, limit time.Duration,
) ([]sbatch.Answer, error) {
	hosts := slices.DeleteFunc(slices.Clone(a.hosts), func(h *host) bool {
		return names != nil && !slices.Contains(names, h.name)
	})
	answers := make([]sbatch.Answer, len(hosts))
	inParallel(hosts, func(i int, h *host) {
		answers[i] = sbatch.Answer{Host: h.name, Problem: h.whyUnavailable()}
		if answers[i].Problem == "" {
			answers[i] = a.ask(ctx, h, question{script: script, limit: limit, needsProgram: true})
		}
	})
	nodes.Sort(answers)
	if ctx.Err() != nil {
		return answers, sbatch.ErrInterrupted
	}
	return answers, nil
}

// question is a body for nodes.Script.
type question struct {
	script       string
	limit        time.Duration
	needsProgram bool
}

// ask asks one host. If its connection breaks, it tries a new one once. A host that it cannot reach is unavailable.
func (a *Allocation) ask(ctx context.Context, h *host, q question) sbatch.Answer {
	output, err := a.askOnce(ctx, h, q)
	if errors.Is(err, errLost) {
		output, err = a.askOnce(ctx, h, q)
	}
	problem := "its answer was cut short"
	switch {
	case ctx.Err() != nil:
		problem = "interrupted"
	case errors.Is(err, context.DeadlineExceeded):
		problem = fmt.Sprintf("no answer within %s", q.limit)
	case err != nil:
		problem = err.Error()
		h.setProblem(problem)
	}
	return nodes.AnswerOf(h.name, nodes.ReadFacts(output)[h.name], problem)
}

func (a *Allocation) askOnce(ctx context.Context, h *host, q question) (string, error) {
	s, err := h.acquire(ctx, a.owner())
	if err != nil {
		return "", err
	}
	if q.needsProgram && s.program == "" {
		if err := s.install(ctx, a.needs.Probe); err != nil {
			s.kill()
			return "", err
		}
	}
	var output strings.Builder
	s.printTo(func(line string) { output.WriteString(line) })
	s.send("run " + nodes.Call("export", "FABRICBENCH_NODE="+h.name) + nodes.Script(q.script, s.program))
	limited, cancel := context.WithTimeout(ctx, q.limit)
	defer cancel()
	_, err = s.await(limited, "exit")
	if !h.release(s) && err != nil {
		err = errLost
	}
	return output.String(), err
}
