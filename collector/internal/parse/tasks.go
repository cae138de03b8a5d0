package parse

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"fabricbench/collector/textutil"
)

// Task is what a step's lines say of one of its processes, in a step in which every node runs a program by itself.
type Task struct {
	Host   string
	Status int // with which it has exited
	Line   int // that gives the status or the error
	// Error is a reason that its program has given for not starting, unless that has started since.
	Error string
	// Listed is what `nvidia-smi -L` has printed since a reader last took it. Listings counts the different lists, of
	// which there are several if nodes write to one log without labels.
	Listed   []ListedGPU
	Listings int
}

// ListedGPU is a GPU in a program's list of a node's GPUs.
type ListedGPU struct{ Model, UUID, BusID string }

// MaxGPUs is more GPUs than a node or an NVLink domain has.
const MaxGPUs = 1024

const listingPhrase = " (UUID: GPU-"

const timestampPattern = `(?:\[?\d{4}-\d\d-\d\d[T ][\d:.,]+Z?(?:[+-][\d:]+)?\]? *|\[?\d\d:\d\d:\d\d[\d.]*\]? +)?`

var (
	// A host's name as a label starts in lower case or has a digit, which tells it from a word such as "Error".
	lineLabel = textutil.LazyRegexp(`^ *` + timestampPattern +
		`(?:\([^()]*rank=\d+[^()]*\) |\[[A-Za-z][\w./-]*\] )?` + timestampPattern + // SkyPilot, kubectl
		`(?:(?:\[[^\]\s"]+\]){1,3}<std(?:out|err)>:` + // mpirun
		`|(?:P\d+ +)?(?:[a-z][\w.-]*|[\w.-]*\d[\w.-]*):(?: |$))? *` + timestampPattern) // srun, pdsh
	listingLine = textutil.LazyRegexp(`^GPU (\d+): (.+) \(UUID: (GPU-[\w-]{8,64})\)`)
	taskEnd     = textutil.LazyRegexp(`^srun: error: ([\w.-]+): task (\d+): `)
)

// CutLabel splits a line into the process that a launcher's label names, if any, and the process's own text.
func CutLabel(line string) (source, text string) {
	label := lineLabel().FindString(line)
	return SourceOf(label), strings.TrimSpace(line[len(label):])
}

// Task returns the task of a source, which it adds if need be.
func (s *Shared) Task(source string) *Task {
	task := s.Tasks[source]
	if task == nil {
		task = &Task{}
		if s.Tasks == nil {
			s.Tasks = map[string]*Task{}
		}
		if len(s.Tasks) < maxHosts {
			s.Tasks[source] = task
		}
	}
	return task
}

// readTaskMarker takes the marker with which a task starts or ends.
func (s *Shared) readTaskMarker(l Line, values map[string]string) {
	s.Independent = true
	source, _ := CutLabel(l.Text)
	task := s.Task(source)
	task.Host = Keep(values["host"], MaxName)
	if task.Status = count(values["status"]); task.Status != 0 {
		task.Line = cmp.Or(task.Line, l.Number)
		s.Problems.BadExit.Add(l.Number, l.Text)
	}
}

// readTaskEnd learns a task's host from srun's word that it has failed.
func (s *Shared) readTaskEnd(line string) {
	if match := taskEnd().FindStringSubmatch(line); match != nil && s.Tasks[match[2]] != nil {
		s.Tasks[match[2]].Host = Keep(match[1], MaxName)
	}
}

// readListing takes a line of `nvidia-smi -L`.
func (s *Shared) readListing(line string) {
	source, text := CutLabel(line)
	match := listingLine().FindStringSubmatch(text)
	if match == nil {
		return
	}
	task, gpu := s.Task(source), ListedGPU{Model: Keep(match[2], MaxName), UUID: strings.Clone(match[3])}
	if match[1] == "0" {
		if len(task.Listed) == 0 || task.Listed[0] != gpu {
			task.Listings++
		}
		task.Listed = nil
	}
	if len(task.Listed) < MaxGPUs {
		task.Listed = append(task.Listed, gpu)
	}
}

var mpirunTag = textutil.LazyRegexp(`(?:\[[^\]\s"]+\]){1,3}<std(?:out|err)>:`)

// rejoin undoes what mpirun does to long output: it passes that on in blocks, each with a tag, so a line may hold
// pieces of several tasks' lines. Only the last piece is the end of one. rejoin returns that line whole, or nil if
// there is nothing to join.
func (s *Shared) rejoin(line []byte) []byte {
	if !bytes.Contains(line, []byte("<std")) {
		return nil
	}
	tags := mpirunTag().FindAllIndex(line, maxHosts)
	if len(tags) == 0 || len(tags) == 1 && len(s.Pieces) == 0 {
		return nil
	}
	for i, at := range tags[:len(tags)-1] {
		if s.Pieces == nil {
			s.Pieces = map[string]string{}
		}
		if tag := string(line[at[0]:at[1]]); len(s.Pieces) < maxHosts {
			s.Pieces[tag] = Keep(s.Pieces[tag]+string(line[at[1]:tags[i+1][0]]), 4*MaxText)
		}
	}
	last := tags[len(tags)-1]
	tag := line[last[0]:last[1]]
	start := s.Pieces[string(tag)]
	delete(s.Pieces, string(tag))
	return slices.Concat(line[:tags[0][0]], tag, []byte(start), line[last[1]:])
}
