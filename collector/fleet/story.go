package fleet

import (
	"fmt"
	"slices"
	"time"

	"fabricbench/collector/textutil"
)

// Story is a node's parts, and all that has happened to it.
type Story struct {
	Machine Machine         `json:"machine,omitzero"`
	Parts   []InstalledPart `json:"parts"`
	History []Event         `json:"history"` // the oldest first
}

// InstalledPart is a part as the node's last probe saw it.
type InstalledPart struct {
	ProbedPart
	Since time.Time `json:"since"` // the first job that saw it there
}

// Event is something that a job has shown of a node.
type Event struct {
	Source
	Kind EventKind `json:"kind"`
	Text string    `json:"text"`
}

// EventKind is a kind of event.
type EventKind string

// The kinds.
const (
	Passed    EventKind = "passed"
	Faulted   EventKind = "fault"
	Suspected EventKind = "suspected"
	Undecided EventKind = "undecided"
	Cleared   EventKind = "cleared"
	JobFailed EventKind = "job-failed"
	Swapped   EventKind = "swapped"
	Moved     EventKind = "moved"
)

// eventKinds has the kind of event for a fault of each state.
var eventKinds = map[State]EventKind{Bad: Faulted, Suspect: Suspected, Untested: Undecided}

func (f *Fleet) keepsStory(node *record) bool {
	isNode := func(host string) bool { return isSameHost(host, node.Host) }
	return len(f.stories) > 0 && slices.ContainsFunc(f.stories[shortName(node.Host)], isNode)
}

// tell adds an event to a node's story, if that is kept.
func (f *Fleet) tell(node *record, job *Job, kind EventKind, text string) {
	event := Event{job.Source, kind, text}
	if events := f.events[node]; f.keepsStory(node) && (events == nil || events[len(events)-1] != event) {
		f.events[node] = append(events, event)
	}
}

// tellFailure tells of a user's job whose failure one of so many nodes may have caused.
func (f *Fleet) tellFailure(node *record, job *Job, candidates int) {
	if !f.keepsStory(node) {
		return
	}
	where := "on this node"
	if candidates > 1 {
		where = fmt.Sprintf("on this node or %s", textutil.Plural(candidates-1, "other"))
	}
	f.tell(node, job, JobFailed, fmt.Sprintf("%s %s: %s", job.Failure.Code, where, job.Failure.Evidence))
}

func (f *Fleet) storyOf(node *record) *Story {
	if !f.keepsStory(node) {
		return nil
	}
	story := &Story{Machine: node.Machine, Parts: []InstalledPart{}, History: append([]Event{}, f.events[node]...)}
	for _, part := range node.Parts {
		story.Parts = append(story.Parts, InstalledPart{part.ProbedPart, part.Since.Time})
	}
	slices.SortStableFunc(story.Parts, func(a, b InstalledPart) int { return comparePartNames(a.Part, b.Part) })
	return story
}
