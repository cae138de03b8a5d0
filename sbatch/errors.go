package sbatch

import (
	"errors"
	"fmt"

	"fabricbench/collector/hostlist"
)

// The errors that all schedulers share. Each has an exit status of its own, or changes what a sweep does next.
var (
	// ErrRefused means that the scheduler works, and will not take the job as it is.
	ErrRefused = errors.New("the job was refused")
	// ErrInterrupted means that the user stopped the job.
	ErrInterrupted = errors.New("interrupted")
	// ErrNeverRan means that the job was ended before it started.
	ErrNeverRan = errors.New("it did not run")
	// ErrUnconfirmed means that the scheduler may have accepted a job, and has not said so.
	ErrUnconfirmed = errors.New("it is not known whether Slurm has accepted the job")
	// ErrEnded means that an allocation is over.
	ErrEnded = errors.New("the job has ended")
)

// Refusalf returns an error with a message of its own, which counts as ErrRefused.
func Refusalf(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

type refusal string

func (r refusal) Error() string      { return string(r) }
func (refusal) Is(target error) bool { return target == ErrRefused }

// LostError says that a step could not be started or followed on some hosts, as when a connection breaks. That is no
// evidence against them or their partners.
type LostError struct {
	Hosts  []string
	Reason string
}

func (e *LostError) Error() string { return hostlist.Compress(e.Hosts) + ": " + e.Reason }
