package parse

import (
	"strings"

	"fabricbench/collector/textutil"
)

// Task is what a step's lines say of one of its processes, in a step in which every node runs a program by itself.
type Task struct {
	Host   string
	Status int // with which it has exited
	Line   int // that gives the status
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
	source, _ := CutLabel(l.Text)
	task := s.Task(source)
	task.Host = Keep(values["host"], MaxName)
	if task.Status, task.Line = count(values["status"]), l.Number; task.Status != 0 {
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
