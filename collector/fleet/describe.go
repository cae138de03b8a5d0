package fleet

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// Name names a job for a reader: "job 4711", or its log's name.
func (s Source) Name() string {
	if s.Job == "" {
		return filepath.Base(s.Path)
	}
	return "job " + s.Job
}

// Name names a test for a reader.
func (t Test) Name() string {
	switch {
	case t.Probe:
		return "a probe"
	case t.InSweep():
		return "a sweep"
	}
	return t.Workload
}

func describeFault(fault Fault) string {
	text := fault.Evidence
	if fault.Code == result.CodeWrongData && isTableRow(text) {
		text = "a benchmark's results were wrong"
	}
	if fault.Code != slow && fault.Code != undecided {
		text = fault.Code + ": " + text
	}
	if fault.State == Untested {
		text = "undecided: " + text
	}
	if fault.FoundOn != "" {
		text += "; this part was in " + fault.FoundOn + " then, and is now " + fault.Part.Name + " of this node"
	}
	return text
}

// isTableRow reports whether a log's line starts with a number. Such a row says nothing without its heading.
func isTableRow(line string) bool { return line != "" && unicode.IsDigit(rune(line[0])) }

// describeFaults gives the first of a node's faults, and counts the others that are as bad and read differently.
func describeFaults(faults []Fault) string {
	first := describeFault(faults[0])
	others := map[string]bool{}
	for _, fault := range faults {
		if text := describeFault(fault); text != first && fault.State == faults[0].State {
			others[text] = true
		}
	}
	first += " (" + faults[0].Last.Name() + ")"
	if len(others) > 0 {
		first += ", and " + textutil.Plural(len(others), "other fault")
	}
	return first
}

func describePass(p pass) string {
	name := p.Test.Name()
	if p.IsRetest {
		name = "a retest"
	} else if p.IsBurnIn {
		name = "a burn-in"
	}
	if !p.MetReference {
		return "did as well as the other nodes in " + name + ", but there was no reference to judge it by"
	}
	return "passed " + name
}

func whyUntested(last pass, wasTested bool) string {
	switch {
	case !last.Source.Time.IsZero():
		return describePass(last) + " (" + last.Source.Name() + "); bless a good run, or set a threshold"
	case wasTested:
		return "it has passed no test since its last fault or change of parts"
	}
	return "no test has passed or failed it"
}

// Describe says how a node's jobs have fared.
func (s JobShare) Describe() string {
	jobs := textutil.Plural(s.Ran, "job")
	if s.Failed == 0 {
		return jobs + " ran on it, and none failed with an error that hardware can cause"
	}
	if s.Failed < s.Ran { // else the logs of its good jobs may only not name it
		jobs = fmt.Sprintf("%d of its %s", s.Failed, jobs)
	}
	codes := strings.Join(s.Codes[:min(len(s.Codes), 3)], ", ")
	text := fmt.Sprintf("%s failed with errors that hardware can cause (%s)", jobs, codes)
	if s.Named > 0 {
		text += fmt.Sprintf("; in %d of them, the log names only this node", s.Named)
	}
	return text + fmt.Sprintf("; an average node would have had %.1f", s.Expected)
}
