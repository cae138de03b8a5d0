package sbatch

import (
	"context"

	"fabricbench/templates"
)

// Holder is a Drainer that can test a drained node while no other job can start on it.
type Holder interface {
	Drainer
	// CheckHold says why each of the hosts is drained; a host that is in service has no entry. It changes nothing,
	// except that it releases a hold of theirs whose process was killed.
	// It returns an ErrRefused if the user lacks the rights to hold and resume them, or if one of them cannot be
	// tested now: it is unknown or down, or still runs a job.
	CheckHold(ctx context.Context, hosts []string) (reasons map[string]string, err error)
	// Hold lets the jobs that have the hold's settings, and no others, run on some drained hosts. That stays so if
	// this process is killed, and the next CheckHold of such a host cleans up. After an error nothing is left to
	// release.
	Hold(ctx context.Context, hosts []string) (Hold, error)
}

// Hold is some drained nodes that are open to one test.
type Hold interface {
	// Settings returns what a job needs to run on the held nodes and on free ones at once. Survey counts the held
	// nodes as free for such a job. It may count other drained nodes too, which the caller leaves out.
	Settings() []templates.Setting
	// Release ends the hold. It returns the hosts of resume to service, and leaves the others drained, with their
	// entry in newReasons or else with their old reason. A host that somebody has drained anew during the hold is
	// left as it is, and is missing from resumed. Release takes no context, since it must also run after Ctrl-C.
	Release(resume []string, newReasons map[string]string) (resumed []string, err error)
}
