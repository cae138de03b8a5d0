// Package pergpu has what the benchmarks share that give a result for each GPU. Such a program runs on every node by
// itself, so a log holds one output for each node, in turn or line by line.
package pergpu

import (
	"slices"

	"fabricbench/collector/internal/parse"
)

// Reader is the part of a parse.Reader that keeps the nodes' outputs apart. T is what a tool notes of one output.
type Reader[T any] struct {
	*parse.Shared `json:"-"`
	Tool          string
	Launches      []*Launch[T]
}

// Launch is the outputs of one of our scripts' steps, or all those of a log that has no steps.
type Launch[T any] struct {
	parse.NumberedRun
	Outputs []*Output[T]
	Latest  map[string]int // by source, an index into Outputs
	// Tasks are those of the step once it has ended.
	Tasks map[string]*parse.Task
	Ended bool
}

// Output is what one start of the program has printed.
type Output[T any] struct {
	Source string // the launcher's label
	Host   string // as the program names it
	Line   int
	Listed []parse.ListedGPU
	// Running counts the programs that have not printed their end. Mixed is set once that has been above 1, as it is
	// when several nodes write at once without labels.
	Running int
	Mixed   bool
	// MayEnd is set while a program that has no last line is between two tests.
	MayEnd bool
	// IsRepeat is set if the output is of the same node as the one before.
	IsRepeat bool
	Versions map[string]string
	Document *Document // nil unless JSON is being read
	State    T
}

func (r *Reader[T]) openLaunch() *Launch[T] {
	if n := len(r.Launches); n > 0 && !r.Launches[n-1].Ended {
		return r.Launches[n-1]
	}
	return nil
}

func (r *Reader[T]) addLaunch(line int) *Launch[T] {
	launch := &Launch[T]{NumberedRun: r.OpenRun(r.Tool, "", line), Latest: map[string]int{}}
	r.Launches = append(r.Launches, launch)
	return launch
}

// StartStep opens a launch if the step is the tool's.
func (r *Reader[T]) StartStep(step parse.Step) {
	if step.Job.Workload == r.Tool {
		r.addLaunch(step.Line).Nodes = step.Nodes()
	}
}

// EndStep ends the open launch.
func (r *Reader[T]) EndStep() {
	if launch := r.openLaunch(); launch != nil {
		launch.Ended, launch.Tasks = true, r.Tasks
	}
}

// Wants reports whether some output has not ended.
func (r *Reader[T]) Wants([]byte) bool {
	launch := r.openLaunch()
	return launch != nil && slices.ContainsFunc(launch.Outputs, func(o *Output[T]) bool { return o.Running > 0 })
}

// Current returns a source's output that has not ended, or nil.
func (r *Reader[T]) Current(source string) *Output[T] {
	if launch := r.openLaunch(); launch != nil {
		if i, known := launch.Latest[source]; known && launch.Outputs[i].Running > 0 {
			return launch.Outputs[i]
		}
	}
	return nil
}

// Start notes that the program has started, and returns its output.
func (r *Reader[T]) Start(source string, line int) *Output[T] {
	if output := r.Current(source); output != nil && output.MayEnd && !output.Mixed {
		output.End()
	} else if output != nil && source == "" {
		output.Running++
		output.Mixed = true
		return output
	}
	launch := r.openLaunch()
	if launch == nil {
		launch = r.addLaunch(line)
	}
	output := &Output[T]{Source: source, Line: line, Running: 1}
	r.Task(source).Error = ""
	output.Listed, _ = r.TakeListing(source)
	launch.Latest[source] = len(launch.Outputs)
	launch.Outputs = append(launch.Outputs, output)
	r.Ranks++
	r.Independent = true
	return output
}

// TakeListing returns the GPUs that a source has listed since the last call, and how many different lists there were.
func (r *Reader[T]) TakeListing(source string) (listed []parse.ListedGPU, listings int) {
	task := r.Task(source)
	listed, listings = task.Listed, task.Listings
	task.Listed, task.Listings = nil, 0
	return listed, listings
}

// End notes that a program has printed its last line.
func (o *Output[T]) End() { o.Running = max(0, o.Running-1) }

// SetVersion notes the version of a component, if there is one.
func (o *Output[T]) SetVersion(component, version string) {
	if version != "" {
		parse.Set(&o.Versions, component, version)
	}
}

// ListedGPU returns what the list of the node's GPUs says of one of those that the program has tested. If that saw
// another number of GPUs it has counted them otherwise, and only a model that all have is known.
func (o *Output[T]) ListedGPU(index, tested int) parse.ListedGPU {
	isOtherModel := func(gpu parse.ListedGPU) bool { return gpu.Model != o.Listed[0].Model }
	switch {
	case len(o.Listed) == 0 || slices.ContainsFunc(o.Listed, isOtherModel): // CUDA puts the faster model first
		return parse.ListedGPU{}
	case tested != len(o.Listed) || index >= tested:
		return parse.ListedGPU{Model: o.Listed[0].Model}
	}
	return o.Listed[index]
}
