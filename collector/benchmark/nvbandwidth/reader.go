package nvbandwidth

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/textutil"
)

// reader reads nvbandwidth's text and its JSON.
type reader struct{ pergpu.Reader[state] }

// state is what one output has said.
type state struct {
	// HasLastLine is set if the release ends with a note, without which the output has been cut short.
	HasLastLine bool
	Previous    string // the line before, if that may be the host's name
	Devices     []device
	Tests       []*testcase
	Unnamed     int // how many tests were waived by a release that does not name them
	UnnamedLine int
}

// device is a GPU in the list at the start. Across nodes each has a host.
type device struct {
	Host, Model, BusID string
	Index              int
}

// testcase is one of the program's tests.
type testcase struct {
	Name   string
	Line   int
	Title  string      // of the matrix
	Matrix [][]float64 // 0 where nothing was measured
	Lines  []int       // of its rows
	// Columns is how many the header has, until the matrix ends.
	Columns int
	Done    bool
	Waived  bool
	Message string // why it was waived, or what error ended it
	Wrong   bool   // the data differed after a copy
}

type output = pergpu.Output[state]

var (
	keywords = []string{
		"nvbandwidth Version", `"nvbandwidth"`,
		"Running host_", "Running device_", "Running all_to_", "Running one_to_", "Running multinode_",
	}
	runningLine = textutil.LazyRegexp(`^Running ((?:host|device|all_to|one_to|multinode)_\w{1,80})\.$`)
	waivedLine  = textutil.LazyRegexp(`^Waived(?: (\w{1,80}))?[.:](.*)`)
	deviceLine  = textutil.LazyRegexp(`^(?:Process +\d+ \(([^()\s]+)\): device |Device )?(\d{1,4}): ([^()]*[^() ])` +
		`(?: \(([0-9a-fA-F:.]+)\))?(?:: \(([^()\s]+)\))?$`)
	errorLine = textutil.LazyRegexp(`^\[(?:CUDA_ERROR|cudaError)\w+\] |^(?:NVML_ERROR|ASSERT).* in expression |` +
		`^(?:ERROR|Error)(?: \w+)?: `)
	hostLine = textutil.LazyRegexp(`^[\w.-]{1,64}$`)
)

const wrongData = "Invalid value when checking the pattern"

func (r *reader) Feed(l parse.Line) bool {
	source, text := parse.CutLabel(l.Text)
	o := r.Current(source)
	if from, found := pergpu.CutDocument(text, Tool); found {
		o, text = r.StartDocument(source, l.Number), from
	}
	version, isStart := strings.CutPrefix(text, "nvbandwidth Version: ")
	running := runningLine().FindStringSubmatch(text)
	switch {
	case isStart:
		o = r.Start(source, l.Number)
		o.State.HasLastLine = true
		o.SetVersion(Tool, version)
	case o != nil && o.Document != nil:
		r.feedJSON(o, text)
	case running != nil:
		if o == nil {
			o = r.Start(source, l.Number)
		}
		o.State.Tests = append(o.State.Tests, &testcase{Name: strings.Clone(running[1]), Line: l.Number})
		r.Rows++
	case o == nil || l.Cut && !strings.HasPrefix(text, "SUM "):
		return false
	case !r.feedHeader(o, text) && !r.feedTest(o, text, l.Number):
		return false
	}
	o.MayEnd = !o.State.HasLastLine && o.State.isBetweenTests()
	return true
}

func (s *state) last() *testcase {
	if len(s.Tests) == 0 {
		return nil
	}
	return s.Tests[len(s.Tests)-1]
}

func (s *state) isBetweenTests() bool { return s.last() != nil && s.last().Done }

// feedHeader takes the lines before the first test.
func (r *reader) feedHeader(o *output, text string) bool {
	s := &o.State
	if len(s.Tests) > 0 {
		return false
	}
	previous := s.Previous
	s.Previous = strings.Clone(hostLine().FindString(text))
	driver, isDriver := strings.CutPrefix(text, "Driver Version: ")
	switch {
	case isDriver:
		o.SetVersion("driver", driver)
	case strings.HasPrefix(text, "NOTE: This tool reports"): // as it did before 0.6
		s.HasLastLine = false
	case strings.HasPrefix(text, "Device ") || strings.HasPrefix(text, "Process "):
		if len(s.Devices) == 0 {
			o.Host = parse.Keep(previous, parse.MaxName)
		}
		r.addDevice(o, text)
	default:
		return false
	}
	return true
}

func (r *reader) addDevice(o *output, text string) {
	match := deviceLine().FindStringSubmatch(text)
	if match == nil || len(o.State.Devices) == parse.MaxGPUs {
		return
	}
	keep := func(text string) string { return parse.Keep(text, parse.MaxName) }
	index, _ := strconv.Atoi(match[2])
	o.State.Devices = append(o.State.Devices, device{keep(match[1]), keep(match[3]), keep(match[4]), index})
	o.Host = cmp.Or(keep(match[5]), o.Host)
	r.Ranks++
}

// feedTest takes the lines of a test, and those that end the output.
func (r *reader) feedTest(o *output, text string, line int) bool {
	s, test := &o.State, o.State.last()
	isRunning := test != nil && !test.Done
	switch waived := waivedLine().FindStringSubmatch(text); {
	case strings.HasPrefix(text, "NOTE: The reported results"):
		if isRunning && !o.Mixed {
			s.fail("the test printed no result", line)
		}
		o.End()
	case waived != nil && waived[1] != "":
		name := strings.Clone(waived[1])
		s.Tests = append(s.Tests,
			&testcase{Name: name, Line: line, Done: true, Waived: true, Message: pergpu.Detail(waived[2])})
	case waived != nil && isRunning:
		test.Done, test.Waived = true, true
	case waived != nil:
		s.Unnamed++
		s.UnnamedLine = cmp.Or(s.UnnamedLine, line)
	case strings.HasPrefix(text, wrongData):
		s.fail(text, line).Wrong = true
	case errorLine().MatchString(text) && (test == nil || !test.Wrong):
		s.fail(text, line)
	case test == nil || test.Waived:
		return false
	case strings.Contains(text, "(GB/s)") || strings.Contains(text, "(ns)"):
		// A test in both directions has three matrices, of which the last is the total.
		test.Title, test.Done = parse.Keep(text, parse.MaxName), test.Message != ""
		test.Matrix, test.Lines = nil, nil
		test.Columns = 0
	case strings.HasPrefix(text, "SUM "):
		test.Done = true
	default:
		return isRunning && test.Title != "" && r.feedMatrix(o, text, line)
	}
	return true
}

// fail ends the running test with an error. One that comes between tests gets a test without a name.
func (s *state) fail(message string, line int) *testcase {
	if test := s.last(); test == nil || test.Done && test.Message == "" || test.Waived {
		s.Tests = append(s.Tests, &testcase{})
	}
	test := s.last()
	test.Done, test.Line = true, line
	test.Message = cmp.Or(test.Message, pergpu.Detail(message))
	return test
}

// feedMatrix takes the header of a matrix, or one of its rows.
func (r *reader) feedMatrix(o *output, text string, line int) bool {
	test, fields := o.State.last(), strings.Fields(text)
	if len(fields) == 0 || len(fields) > parse.MaxGPUs || !parse.IsInteger(fields[0]) {
		return false
	}
	if test.Columns == 0 {
		test.Columns = len(fields)
		return true
	}
	row, ok := test.readRow(fields[1:])
	if o.Mixed {
		return true
	}
	if !ok || len(row) != test.Columns || fields[0] != strconv.Itoa(len(test.Matrix)) {
		r.Unreadable(line, text)
		row = nil
	}
	test.Matrix, test.Lines = append(test.Matrix, row), append(test.Lines, line)
	r.Rows++
	return true
}

// hasGPURows reports whether the matrix has a GPU on each side.
func (t *testcase) hasGPURows() bool { return strings.Contains(t.Title, "GPU(row)") }

// readRow reads a row's cells. Between GPUs, releases before 0.3 print 0.00 for N/A, so there only a 0.00 beside an N/A
// is a measurement.
func (t *testcase) readRow(cells []string) (row []float64, ok bool) {
	const leastPrinted = 0.001
	zero := 0.0
	if !t.hasGPURows() || slices.Contains(cells, "N/A") {
		zero = leastPrinted
	}
	for _, cell := range cells {
		value, isNumber := parse.Number(cell)
		if !isNumber && cell != "N/A" {
			return nil, false
		}
		if isNumber {
			value = cmp.Or(value, zero)
		}
		row = append(row, value)
	}
	return row, true
}

func (r *reader) Results(problems *parse.Problems) []parse.NumberedRun {
	return r.Runs(problems, partsOf)
}
