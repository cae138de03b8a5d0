package parse

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"fabricbench/collector/result"
)

// stage orders the parts of a run's output. Any of them can be missing, from an old release or a
// paste, so a run starts wherever a part arrives that cannot follow the last one.
type stage int

const (
	atStep stage = iota + 1 // our script's marker
	atVersion
	atStarting
	atOptions
	atDevices
	atHeader
	atRows
	atBounds
	atAverage
)

func (s stage) repeats() bool { return s == atDevices || s == atHeader || s == atRows }

// ncclParser reads nccl-tests and rccl-tests. Their lines are recognised by words anywhere in them,
// because launchers add prefixes and pasting drops the "#".
type ncclParser struct {
	runs        []*ncclRun
	inPlaceOnly bool // the last table's title named no other placement

	wrongData, unreadable Sighting
	overlap               overlap
}

var (
	testsVersion   = regexp.MustCompile(`([nr]ccl)-tests version (\S+)(?:.*[nr]ccl-library=(\d+))?`)
	libraryVersion = regexp.MustCompile(`\b(NCCL|RCCL|HIP|ROCm) version[ :]+(\d[\d.]*\d)(?:\+(cuda|hip)(\d[\d.]*\d))?`)
	rcclVersion    = regexp.MustCompile(`rccl-tests: +Version +(\S+)`)
	option         = regexp.MustCompile(`((?:warmup |agg )?[A-Za-z]+):? (-?\d\S*)`)
	deviceLine     = regexp.MustCompile(`Rank +(\d{1,7}) +(?:Group +(\d+) +)?(?:Pid +(\d+) +)?on +(\S+) +device +(\d{1,4}) *(?:\[(\S+)\])? *(.*)`)
	footerValue    = regexp.MustCompile(`(?:values|bandwidth) *: *(\d\S*|-?nan|inf)`)
)

func (p *ncclParser) feed(line int, text string, cut bool) {
	has := func(words string) bool { return strings.Contains(text, words) }
	switch {
	case has("nThread ") && has("nGpus "):
		p.readOptions(line, text)
	case has("Rank ") && p.readDevice(line, text):
	case has("busbw") && p.readHeader(line, text):
	case has("in-place") || has("out-of-place"):
		p.inPlaceOnly = !has("out-of-place")
	case has("Out of bounds values"):
		p.readBounds(line, text)
	case has("Avg bus bandwidth"):
		p.readAverage(line, text, cut)
	case has("Collective test starting:"):
		_, program, _ := strings.Cut(text, "starting:")
		if run := p.enter(atStarting, line); !cut {
			run.Benchmark = benchmarkOf(program)
		}
	case has("Errors with asterisks"):
		if run := p.open(); run != nil {
			run.Tool = "rccl-tests"
		}
	default:
		if has("ersion") {
			p.readVersion(line, text)
		}
		p.readRow(line, text, cut)
	}
}

// feedInfo is the common case by far, so it looks no closer than it must.
func (p *ncclParser) feedInfo(line int, before, message []byte) {
	run := p.open()
	if run == nil {
		return
	}
	if bytes.HasPrefix(message, []byte("NCCL version")) || bytes.HasPrefix(message, []byte("RCCL version")) {
		p.readVersion(line, string(message))
	}
	// "host:pid:tid [device]" has one space and a launcher's label few more; part of a row has more still.
	if bytes.Count(before, []byte(" ")) >= 4 {
		p.feed(line, string(before), false)
	}
	// Where a message was itself cut short, a row can follow it on its line.
	if run.stage >= atHeader && run.stage <= atRows && bytes.Contains(message, run.typeCell()) {
		p.readRow(line, string(message), false)
	}
}

// open returns the run that has not printed its last line yet, or nil.
func (p *ncclParser) open() *ncclRun {
	if n := len(p.runs); n > 0 && p.runs[n-1].stage < atAverage {
		return p.runs[n-1]
	}
	return nil
}

// enter returns the run to which a line of the given stage belongs.
func (p *ncclParser) enter(next stage, line int) *ncclRun {
	run := p.open()
	if run == nil || next < run.stage || next == run.stage && !next.repeats() {
		run = &ncclRun{Run: result.Run{Tool: "nccl-tests", Line: line}, perProcess: 1}
		p.runs = append(p.runs, run)
	} else if next > atRows {
		p.dropPartialRow(run)
	}
	run.stage = next
	return run
}

// startStep opens a run before its program speaks, so that one that dies silently is not missed,
// and one too old to print its name still has it.
func (p *ncclParser) startStep(line int, workload, program string) {
	p.overlap.boundary(true)
	if !strings.Contains(program, "_perf") {
		return
	}
	run := p.enter(atStep, line)
	run.Benchmark = benchmarkOf(program)
	if workload == "rccl-tests" {
		run.Tool = workload
	}
}

// benchmarkOf turns all_reduce_perf, or all_reduce_perf_mpi, into all_reduce.
func benchmarkOf(program string) string {
	name, _, _ := strings.Cut(strings.TrimSpace(program), "_perf")
	if name == "" {
		return ""
	}
	return path.Base(name)
}

func (p *ncclParser) readOptions(line int, text string) {
	run := p.enter(atOptions, line)
	run.Options = map[string]string{}
	_, afterPrefix, _ := strings.Cut(text, "nThread ")
	words := "nThread " + strings.Join(strings.Fields(afterPrefix), " ")
	for _, match := range option.FindAllStringSubmatch(words, -1) {
		run.Options[strings.ReplaceAll(match[1], " ", "_")] = match[2]
	}
	threads, _ := strconv.ParseUint(run.Options["nThread"], 10, 12)
	gpus, _ := strconv.ParseUint(run.Options["nGpus"], 10, 12)
	run.perProcess = max(1, int(threads*gpus))
	p.overlap.opened(line, text, len(p.runs)-1)
}

func (p *ncclParser) readDevice(line int, text string) bool {
	match := deviceLine.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	device := result.Device{
		Group: optionalInt(match[2]), PID: optionalInt(match[3]),
		Host: match[4], BusID: match[6], GPU: strings.TrimSpace(match[7]),
	}
	device.Rank, _ = strconv.Atoi(match[1])
	device.Index, _ = strconv.Atoi(match[5])
	if strings.HasSuffix(device.GPU, "...") { // the program cuts a process's lines at 2048 bytes
		device.GPU = ""
	}
	run := p.enter(atDevices, line)
	run.Devices = append(run.Devices, device)
	return true
}

func (p *ncclParser) readHeader(line int, text string) bool {
	columns, ok := layoutFromHeader(rowFields(text), p.inPlaceOnly)
	if ok {
		p.enter(atHeader, line).layout = columns
	}
	return ok
}

// expectsFooter is false once every run has one: wrapper scripts like to print it again.
func (p *ncclParser) expectsFooter() bool {
	return p.open() != nil || len(p.runs) == 0 || p.overlap.unfinished > 0
}

func (p *ncclParser) readBounds(line int, text string) {
	match := footerValue.FindStringSubmatch(text)
	if match == nil {
		return
	}
	count, err := strconv.ParseInt(match[1], 10, 64)
	if err != nil {
		return
	}
	if count != 0 {
		p.wrongData.Add(line, text)
	}
	if p.expectsFooter() {
		p.enter(atBounds, line).OutOfBounds = &count
	}
}

func (p *ncclParser) readAverage(line int, text string, cut bool) {
	match := footerValue.FindStringSubmatch(text)
	if match == nil || !p.expectsFooter() {
		return
	}
	run := p.enter(atAverage, line)
	run.Complete = true
	// A figure at the very end of the file is whole if someone pasted it, and not if it is still being written.
	if average, ok := parseNumber(match[1]); ok && (!cut || run.agreesWithRows(average)) {
		run.average = &average
	}
	p.overlap.closed(line, text, len(p.runs)-1)
}

func (p *ncclParser) readVersion(line int, text string) {
	if match := testsVersion.FindStringSubmatch(text); match != nil {
		run := p.enter(atVersion, line)
		run.setVersion(match[1]+"-tests", match[2])
		if code, err := strconv.Atoi(match[3]); err == nil {
			run.setVersion(match[1], fmt.Sprintf("%d.%d.%d", code/10000, code/100%100, code%100))
		}
		return
	}
	run := p.open()
	if run == nil {
		return
	}
	if match := rcclVersion.FindStringSubmatch(text); match != nil {
		run.setVersion("rccl-tests", match[1])
	} else if match := libraryVersion.FindStringSubmatch(text); match != nil {
		run.setVersion(strings.ToLower(match[1]), match[2])
		if match[3] != "" {
			run.setVersion(match[3], match[4])
		}
	}
}

func (p *ncclParser) problems() Problems {
	problems := Problems{WrongData: p.wrongData, Unreadable: p.unreadable}
	for _, run := range p.runs {
		if run.wrongInPartialRow() > 0 {
			problems.WrongData.Add(run.partial.line, run.partial.text)
		}
	}
	problems.Singletons, problems.Interleaved = p.overlap.classify(p.runs)
	return problems
}
