package agent

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Host says how to reach a host.
type Host struct {
	Name    string   // in all results
	Command []string // runs Bootstrap there with bash, and passes its standard input on
	// Explain rewords the last line of a Command that has failed. It may be nil.
	Explain func(message string) string
}

// host is a Host with its sessions that are not in use.
type host struct {
	name    string
	command []string
	explain func(message string) string
	isBusy  atomic.Bool // its last check has found its GPUs in use

	mutex   sync.Mutex
	idle    []*session
	problem string // why it is unavailable
}

// logins limits how many are under way, since sshd and jump hosts drop the eleventh by default. One that takes
// longer than loginTime no longer counts, so that dead hosts do not hold up the rest.
var logins = make(chan struct{}, 8)

const loginTime = 2 * time.Second

// acquire returns an idle session, or else a new one. It prefers one that has the probe.
func (h *host) acquire(ctx context.Context, owner string) (*session, error) {
	for s := h.takeIdle(); s != nil; s = h.takeIdle() {
		select {
		case <-s.ended:
		default:
			return s, nil
		}
	}
	select {
	case logins <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	done := sync.OnceFunc(func() { <-logins })
	defer done()
	defer time.AfterFunc(loginTime, done).Stop()
	return connect(ctx, h, owner)
}

func (h *host) takeIdle() *session {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if len(h.idle) == 0 {
		return nil
	}
	at := max(0, slices.IndexFunc(h.idle, func(s *session) bool { return s.program != "" }))
	s := h.idle[at]
	h.idle = slices.Delete(h.idle, at, at+1)
	return s
}

// release stops what a session runs, and keeps it for later. It reports whether the connection has held.
func (h *host) release(s *session) bool {
	if !s.stop() {
		return false
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.idle = append(h.idle, s)
	return true
}

// setProblem makes the host unavailable for good, unless the problem is empty. The first one stays.
func (h *host) setProblem(problem string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.problem = cmp.Or(h.problem, problem)
}

func (h *host) whyUnavailable() string {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.problem
}

// inParallel calls a function for all items at once, and waits for it.
func inParallel[T any](items []T, call func(i int, item T)) {
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { call(i, item) })
	}
	running.Wait()
}
