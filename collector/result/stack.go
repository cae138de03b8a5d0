package result

import (
	"slices"
	"strings"
)

// Stack is a backtrace that one or more processes share.
type Stack struct {
	Kind      string       `json:"kind"`
	Line      int          `json:"line"`
	Signal    string       `json:"signal,omitempty"` // such as SIGSEGV, or a GPU's exception
	Frames    []string     `json:"frames"`           // the innermost first; none if there was no debugger
	Processes []StackOwner `json:"processes"`
}

// The values of Stack.Kind.
const (
	StackOfCrash = "crash"
	StackOfGPU   = "gpu"
	StackOfHang  = "hang" // taken shortly before the time limit
)

// StackOwner is a process whose stack was taken.
type StackOwner struct {
	Node string `json:"node"`
	Rank *int   `json:"rank,omitempty"`
	Core string `json:"core,omitempty"` // the file's path, if it was kept
}

// Top returns the innermost frame that says more than that the process aborted or waits.
func (s Stack) Top() string {
	isLibc := func(frame string) bool {
		return slices.ContainsFunc([]string{"__GI_", "__libc_", "__pthread_", "__futex_", "__assert_", "__internal_syscall", "__syscall_"}, func(start string) bool {
			return strings.HasPrefix(frame, start)
		}) || strings.Contains(frame, " from libc.so") || strings.Contains(frame, " from libpthread.so")
	}
	for _, frame := range s.Frames {
		if !isLibc(frame) || s.Kind != StackOfHang && s.Signal != "SIGABRT" {
			return frame
		}
	}
	return strings.Join(s.Frames[:min(1, len(s.Frames))], "")
}
