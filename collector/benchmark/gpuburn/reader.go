package gpuburn

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// reader reads gpu-burn's output.
type reader struct {
	pergpu.Reader[state]
	// Progress lines end in carriage returns, so only the first of those up to a newline has the launcher's label.
	LabelLine int
	Source    string
}

// state is what one output has said.
type state struct {
	Test    string
	Device  int // of the last worker that has started
	Percent float64
	Workers []*worker
	Tested  int    // how many GPUs the last lines list
	Error   string // the first that a worker has printed
}

type output = pergpu.Output[state]

var (
	keywords = []string{
		"proc'd: ", "Burning for ", " MB of it), using ", " GPUs:", "Couldn't init a GPU test", "No clients are alive",
	}
	burningLine = textutil.LazyRegexp(`^(?:Run length not specified.*)?Burning for \d+ sec`)
	startLine   = textutil.LazyRegexp(`Initialized device (\d{1,4}) with .* MB of it\), using (FLOATS|DOUBLES)(.*)`)
	testedLine  = textutil.LazyRegexp(`^Tested (\d{1,3}) GPUs:$`)
	verdictLine = textutil.LazyRegexp(`^GPU (\d{1,3}): (OK|FAULTY)\b`)
	errorLine   = textutil.LazyRegexp(`(?:Couldn't init a GPU test|Failure during compute): .*`)
)

// Wants also takes a line that is just a label, which is what stands before a first carriage return.
func (r *reader) Wants(text []byte) bool {
	return r.Reader.Wants(text) || len(text) < parse.MaxName && bytes.HasSuffix(bytes.TrimSpace(text), []byte(":"))
}

func (r *reader) Feed(l parse.Line) bool {
	text := strings.TrimSpace(l.Text)
	if l.Number != r.LabelLine {
		r.LabelLine = l.Number
		r.Source, text = parse.CutLabel(l.Text)
	}
	if p, ok := readProgress(text); ok {
		r.takeProgress(p, l.Number)
		return true
	}
	if match := startLine().FindStringSubmatch(text); match != nil {
		s := &r.output(l.Number).State
		s.Device, _ = strconv.Atoi(match[1])
		s.Test = testOf(match[2] == "DOUBLES", strings.Contains(match[3], "Tensor"))
		return true
	}
	if match := testedLine().FindStringSubmatch(text); match != nil {
		s := &r.output(l.Number).State
		s.Tested, _ = strconv.Atoi(match[1])
		s.worker(max(0, s.Tested-1))
		return true
	}
	if message := errorLine().FindString(text); message != "" {
		s := &r.output(l.Number).State
		s.Error = cmp.Or(s.Error, pergpu.Detail(message))
		return true
	}
	if burningLine().MatchString(text) {
		r.output(l.Number)
		return true
	}
	current := r.Current(r.Source)
	return current != nil && r.feedRunning(current, text, l.Number)
}

// feedRunning takes the lines that mean something only while the program runs.
func (r *reader) feedRunning(o *output, text string, line int) bool {
	s := &o.State
	match := verdictLine().FindStringSubmatch(text)
	switch {
	case match != nil:
		index, _ := strconv.Atoi(match[1])
		if w := s.worker(index); match[2] == "FAULTY" && w.DiedLine == 0 { // which calls a dead worker either
			w.WrongLine = cmp.Or(w.WrongLine, line)
		}
		if r.Rows++; index == s.Tested-1 {
			o.End()
		}
	case strings.HasPrefix(text, "Summary at:"):
		for _, w := range s.Workers {
			w.Errors, w.SinceSummary = w.Errors+w.SinceSummary, 0
		}
	case strings.HasPrefix(text, "No clients are alive"):
		s.worker(0)
		for _, w := range s.Workers {
			w.DiedLine = cmp.Or(w.DiedLine, line)
		}
		o.End()
	default:
		return false
	}
	return true
}

// output returns the output of the line's source. The program has no first line of its own, since its workers print
// the same and all of it is buffered. It does list the GPUs once, so each further list is another start.
func (r *reader) output(line int) *output {
	listed, starts := r.TakeListing(r.Source)
	o := r.Current(r.Source)
	if o == nil {
		o = r.Start(r.Source, line)
	}
	if o.Listed == nil {
		starts--
	}
	for range starts {
		o = r.Start(r.Source, line)
	}
	if listed != nil {
		o.Listed = listed
	}
	return o
}

func (r *reader) takeProgress(p progress, line int) {
	o := r.output(line)
	if p.percent < o.State.Percent && !o.Mixed { // time does not run backwards, so this is another start
		o = r.Start(r.Source, line)
	}
	if len(o.State.Workers) == 0 {
		r.Rows++
	}
	o.State.Percent = p.percent
	for i, state := range p.workers {
		o.State.worker(i).take(state, p.percent, line)
	}
}

// worker returns the worker of an index, which it adds if need be.
func (s *state) worker(index int) *worker {
	for len(s.Workers) <= index {
		s.Workers = append(s.Workers, &worker{})
	}
	return s.Workers[index]
}

// withError adds the error that a worker has printed to a text.
func (s *state) withError(text string) string {
	if s.Error == "" {
		return text
	}
	return text + ": " + s.Error
}

func (r *reader) Results(problems *parse.Problems) []parse.NumberedRun {
	// A worker says what it computes only when it exits, so a node that has died takes the others' word.
	usual := unknownTest
	for _, launch := range r.Launches {
		for _, o := range launch.Outputs {
			usual = cmp.Or(o.State.Test, usual)
		}
	}
	return r.Runs(problems, func(o *output) []pergpu.Part {
		test := o.State.Test
		if test == "" && o.Source != "" {
			test = usual
		}
		return []pergpu.Part{partOf(o, cmp.Or(test, unknownTest))}
	})
}

func partOf(o *output, test string) pergpu.Part {
	s, part := &o.State, pergpu.Part{Benchmark: test}
	busiest := &worker{}
	for _, w := range s.Workers {
		if w.Reports > busiest.Reports {
			busiest = w
		}
	}
	for index, w := range s.Workers {
		listed := o.ListedGPU(index, len(s.Workers))
		if len(s.Workers) == 1 && s.Device > 0 { // with -i, the only worker is called 0 at the end
			index = s.Device
			listed = o.ListedGPU(index, len(o.Listed))
		}
		r := result.GPUResult{
			GPUID: result.GPUID{Index: &index, UUID: listed.UUID}, Model: listed.Model, Test: test, Line: o.Line,
		}
		w.describe(&r, s, busiest)
		part.Results = append(part.Results, r)
	}
	return part
}
