package parse

import (
	"slices"
	"strings"

	"fabricbench/collector/result"
)

const (
	maxStacks    = 200    // that differ
	maxProcesses = 20_000 // of one stack
)

// addStack takes the marker that a job with core dumps prints for each process, and groups equal ones.
func (p *Parser) addStack(line int, values map[string]string) {
	next := result.Stack{Kind: keep(values["kind"], maxName), Line: line, Signal: keep(values["signal"], maxName), Frames: []string{}}
	if frames := values["frames"]; frames != "" {
		next.Frames = strings.Split(keep(frames, maxText), " | ")
	}
	stacks := &p.Markers.Stacks
	at := slices.IndexFunc(*stacks, func(old result.Stack) bool {
		return old.Kind == next.Kind && old.Signal == next.Signal && slices.EqualFunc(old.Frames, next.Frames, func(a, b string) bool {
			// Ranks that spin in one loop are caught at different lines of it.
			return a == b || next.Kind == result.StackOfHang && functionOf(a) == functionOf(b)
		})
	})
	if at < 0 && len(*stacks) < maxStacks {
		at, *stacks = len(*stacks), append(*stacks, next)
	}
	if at >= 0 && len((*stacks)[at].Processes) < maxProcesses {
		process := result.StackOwner{Node: keep(values["node"], maxName), Rank: optionalInt(values["rank"]), Core: keep(values["core"], maxText)}
		(*stacks)[at].Processes = append((*stacks)[at].Processes, process)
	}
}

func functionOf(frame string) string {
	function, _, _ := strings.Cut(frame, " at ")
	return function
}
