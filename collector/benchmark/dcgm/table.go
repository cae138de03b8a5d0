package dcgm

import (
	"strconv"
	"strings"

	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/textutil"
)

// tableState is the place in a table.
type tableState struct {
	Category, Test string
	Borders        int // a table has one above it and one below
	// Message is the kind of text that the next row may go on with: Warning, Info, or "" for none. Pending is that text
	// so far, and GPU is whose it is, if its row says so.
	Message, Pending string
	GPU              int
}

var (
	categoryRow = textutil.LazyRegexp(`^[|+] ?-{3,} +(\w+) +-{3,}\+`)
	// Version 3 lists the GPUs of each status. Version 4 gives the whole test's, and then a row for each GPU.
	statusCell  = textutil.LazyRegexp(`^(Pass|Fail|Warn|Skip|Not Run)(?: - (All|GPUs?: ([\d, ]+)))?$`)
	entityCell  = textutil.LazyRegexp(`^(\w+?) ?(\d{1,4}): (Pass|Fail|Warn|Skip|Not Run)$`)
	messageCell = textutil.LazyRegexp(`^(Warning|Error|Info)(?:: (\w+?)(\d{1,4}))?$`)
	namedGPU    = textutil.LazyRegexp(`\bGPU (\d{1,4})\b`)
)

// messageWidth is how much of a message a row holds. It is cut there, within a word or not.
const messageWidth = 45

// cells splits a row. The second cell keeps the spaces that belong to a message.
func cells(row string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(strings.TrimPrefix(row, "|"), "|")
	value, isWhole := strings.CutSuffix(strings.TrimPrefix(value, " "), "|")
	return strings.TrimSpace(name), value, ok && isWhole && strings.HasPrefix(row, "|")
}

// isHeader reports whether a row has the titles of the columns.
func isHeader(row string) bool {
	_, value, _ := cells(row)
	return strings.TrimSpace(value) == "Result"
}

// feedTable takes a line of a table, and reports whether it is one.
func (r *reader) feedTable(o *output, text string, line int) bool {
	s, t := &o.State, &o.State.Table
	if match := categoryRow().FindStringSubmatch(text); match != nil {
		s.endMessage()
		t.Category = parse.Keep(match[1], parse.MaxName)
		return true
	}
	if strings.HasPrefix(text, "+---") && strings.Trim(text, "+-") == "" {
		s.endMessage()
		if t.Borders++; t.Borders%2 == 0 {
			o.End()
		}
		return true
	}
	name, padded, ok := cells(text)
	if !ok {
		return false
	}
	value := strings.TrimSpace(padded)
	isOutcome := statusCell().MatchString(value) || entityCell().MatchString(value)
	if name == "" && !isOutcome {
		s.addToMessage(padded)
		if t.Category == "Metadata" && s.GPUs > 0 {
			s.GPUs += countIDs(value)
		}
		return true
	}
	s.endMessage()
	switch message := messageCell().FindStringSubmatch(name); {
	case message != nil:
		t.Message, t.GPU = strings.Clone(message[1]), wholeNode
		if message[2] == "GPU" {
			t.GPU, _ = strconv.Atoi(message[3])
		}
		s.addToMessage(padded)
	case name == "DCGM Version":
		o.SetVersion("dcgm", value)
	case name == "Driver Version Detected":
		o.SetVersion("driver", value)
	case name == "GPU Device IDs Detected":
		s.GPUs = countIDs(value)
	case isOutcome || t.Category != "Metadata" && !isHeader(text) && !strings.HasPrefix(name, "--"):
		if name != "" {
			t.Test = parse.Keep(name, parse.MaxName)
		}
		r.addOutcomes(o, value, line)
	}
	return true
}

func countIDs(list string) int { return len(strings.Fields(strings.ReplaceAll(list, ",", " "))) }

// addOutcomes takes a cell with a status. One that it does not know is no pass.
func (r *reader) addOutcomes(o *output, cell string, line int) {
	add := func(gpu int, status string) {
		t := &o.State.Table
		status = parse.Keep(status, parse.MaxName)
		r.add(o, &outcome{Category: t.Category, Test: t.Test, GPU: gpu, Status: status, Line: line})
	}
	entity, status := entityCell().FindStringSubmatch(cell), statusCell().FindStringSubmatch(cell)
	switch {
	case entity != nil && entity[1] == "GPU":
		gpu, _ := strconv.Atoi(entity[2])
		add(gpu, entity[3])
	case entity != nil: // a CPU or a switch
		add(wholeNode, entity[3])
	case status == nil:
		add(wholeNode, cell)
	case status[2] == "":
		add(wholeNode, status[1])
	case status[2] == "All":
		add(allGPUs, status[1])
	default:
		for _, number := range strings.Fields(strings.ReplaceAll(status[3], ",", " ")) {
			gpu, _ := strconv.Atoi(number)
			add(gpu, status[1])
		}
	}
}

func (s *state) addToMessage(padded string) {
	if t := &s.Table; t.Message != "" && len(t.Pending) < parse.MaxText {
		t.Pending += padded[:min(len(padded), messageWidth)]
	}
}

// endMessage gives a message to the outcome that it explains. Version 3 prints them after all of a test's, and names
// the GPU only in the text.
func (s *state) endMessage() {
	t := &s.Table
	kind, text, gpu := t.Message, pergpu.Detail(t.Pending), t.GPU
	if t.Message, t.Pending = "", ""; kind == "" {
		return
	}
	if match := namedGPU().FindStringSubmatch(text); match != nil && gpu == wholeNode {
		gpu, _ = strconv.Atoi(match[1])
	}
	var owner *outcome
	for i := len(s.Outcomes) - 1; i >= 0 && s.Outcomes[i].Test == t.Test; i-- {
		if candidate := s.Outcomes[i]; candidate.GPU == gpu {
			owner = candidate
			break
		} else if owner == nil || owner.Status != "Fail" {
			owner = candidate
		}
	}
	switch {
	case owner == nil:
	case kind != "Info":
		owner.Warnings = append(owner.Warnings, warning{Text: text})
	case owner.GPU == gpu:
		owner.Info += text + " "
	}
}
