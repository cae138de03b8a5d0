package sbatch

import (
	"context"
	"io"
	"time"

	"fabricbench/collector/result"
)

// Allocation is some nodes on which this process may start steps. RunStep and Ask may be called concurrently.
// Hosts are always named as the user and the scheduler's survey name them.
type Allocation interface {
	// Name returns the id under which the results are stored, and the cluster's name, which may be empty.
	Name() (id, cluster string)
	// State says which nodes it still has. It returns ErrEnded if the allocation is over; any other error means that
	// the scheduler did not answer.
	State(ctx context.Context) (State, error)
	// RunStep runs a step, and writes both of its streams to log. When it returns, the step's processes are gone.
	// It returns a *LostError if the step's result says nothing of its nodes, and another error if the step failed.
	RunStep(ctx context.Context, step Step, log io.Writer) error
	// Ask runs a script once on each host, or on all that were asked for if hosts is nil, for up to limit. It returns
	// an answer for each, in the order of their names. The script is wrapped by nodes.Script, which it may rely on.
	Ask(ctx context.Context, hosts []string, script string, limit time.Duration) ([]Answer, error)
	// Release removes all that the allocation has put on the nodes. It takes no context, since it must also run after
	// Ctrl-C. Its error says what may be left, and how to remove it.
	Release() error
}

// State is the nodes of an allocation at one moment. A node that is in neither list has gone down.
type State struct {
	Hosts []string
	// Unavailable nodes are unreachable, busy, or cannot start the image. They are untested, and not bad.
	Unavailable []result.SkippedNodes
}

// Step is one run of a script that was rendered as a step, for the scheduler's target.
type Step struct {
	Script []byte
	Hosts  []string
	Env    []string // NAME=VALUE, for every task
	// OwnImage says that the script names another image than the one that an ImageKeeper keeps.
	OwnImage bool

	Limit      time.Duration // it is stopped after this long, or when the context ends
	BeforeStop func()        // is called first in either case; it may be nil
	OnFailure  FailurePolicy
}

// FailurePolicy says what becomes of a step's other tasks when one fails. A scheduler that cannot choose ends them.
type FailurePolicy int

// The failure policies.
const (
	EndOthers     FailurePolicy = iota
	WaitBriefly                 // the others get a few seconds, to show that they can start
	WaitForOthers               // they run to their end
)

// Answer is the facts that one node has sent back.
type Answer struct {
	Host    string
	Facts   map[string]string
	Problem string // why there are no facts
}

// ImageKeeper is an Allocation whose nodes can unpack an image once, and keep it for all later steps.
type ImageKeeper interface {
	// KeepImage makes the steps keep their image under a name. It is removed from these hosts by remove, or when the
	// allocation ends.
	KeepImage(ctx context.Context, name string, hosts []string) (remove func(hosts []string))
	// RemoveImage removes it from some hosts now, and reports whether it reached all of them.
	RemoveImage(ctx context.Context, hosts []string) bool
}
