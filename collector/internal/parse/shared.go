package parse

import (
	"fmt"

	"fabricbench/collector/result"
	"fabricbench/collector/secret"
	"fabricbench/collector/textutil"
)

// The limits keep memory bounded on any log. Past one of the first three, only failures are still looked for.
const (
	maxRuns  = 5_000
	MaxRows  = 50_000
	maxRanks = 200_000 // lines that say where a rank ran

	maxVariableBytes = 8 << 20 // of NCCL's variables in all runs, with what it takes to hold each

	maxNames   = 256  // in a set of settings or variables
	MaxOptions = 48   // of a run
	MaxName    = 128  // bytes of a name that is kept: a host's, a GPU's, a setting's
	MaxText    = 1024 // bytes of a value or a line that is kept
	maxLines   = 100  // line numbers of a Occurrence
)

// Shared is the state that the readers of one job's formats have in common.
type Shared struct {
	Runs, Rows, Ranks   int
	VariableBytes       int
	Debug               []debugSection
	Problems            Problems
	Paths               MarkedPaths
	CoreDumps, NCCLInfo bool
	Addresses           map[string]string // as in Placement
	WorldSize           int
	Processes           map[int]result.Device // by rank, where no run lists them
	NodeList            string                // as the job's marker gives it
	Tasks               map[string]*Task      // of the present step, by their labels
	// Independent is set once the step is known to have a program on each node. Pieces are then the starts of lines
	// that mpirun has cut, by its tags.
	Independent bool
	Pieces      map[string]string
	// RanksClash is set if two hosts have claimed one rank. The largest communicators are then groups, not the world.
	RanksClash bool
}

// Unreadable reports a row that could not be put together.
func (s *Shared) Unreadable(line int, text string) { s.Problems.AddUnreadable(line, text) }

// DropPartialRow reports and forgets a row that can no longer be finished, and says whether there was one.
func (s *Shared) DropPartialRow(partial **PartialRow) bool {
	row := *partial
	if row != nil {
		s.Unreadable(row.Line, row.Text)
		*partial = nil
	}
	return row != nil
}

// IsFull reports whether the log has passed a limit before this line.
func (s *Shared) IsFull(line int) bool {
	if s.Problems.Full.Count == 0 && (s.Runs > maxRuns || s.Rows > MaxRows || s.Ranks > maxRanks) {
		s.Problems.Full.Add(line, fmt.Sprintf("%d runs, %d rows and %d rank lines so far; a log may have %d, %d and %d",
			s.Runs, s.Rows, s.Ranks, maxRuns, MaxRows, maxRanks))
	}
	return s.Problems.Full.Count > 0
}

// Keep copies the start of a text, without its secrets. All text that outlives its line goes through it, since the
// state of a parser is stored too.
func Keep(text string, most int) string { return secret.Excerpt(text, most) }

// keepPath is Keep for the name of a file that is to be opened, and so must stay as it is.
func keepPath(path string) string { return textutil.Clip(path, 4*MaxText) }

// KeepLike is Keep for a name that is likely the same as the last.
func KeepLike(last, name string) string {
	if name == last {
		return last
	}
	return Keep(name, MaxName)
}

// Set adds to a map that may be nil, up to the limit. It leaves out what is named like a secret.
func Set(values *map[string]string, name, value string) {
	if *values == nil {
		*values = map[string]string{}
	}
	old, known := (*values)[name]
	if known && old != value || !known && len(*values) < maxNames && !secret.IsSecret(name) {
		(*values)[Keep(name, MaxName)] = Keep(value, MaxText)
	}
}
