package fleet

import (
	"fmt"
	"path/filepath"
	"strings"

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
	if fault.Code != slow && fault.Code != undecided {
		text = fault.Code + ": " + text
	}
	if fault.State == Untested {
		text = "undecided: " + text
	}
	if fault.FoundOn != "" {
		text += "; that was in " + fault.FoundOn + ", and the part is now " + fault.Part.Name + " here"
	}
	return text
}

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
	}
	if !p.MetReference {
		return "was like its peers in " + name + " that had no reference"
	}
	return "passed " + name
}

func whyUntested(last pass, wasTested bool) string {
	switch {
	case !last.Source.Time.IsZero():
		return describePass(last) + " (" + last.Source.Name() + ")"
	case wasTested:
		return "no test has met a reference since its last fault or its last change of parts"
	}
	return "no test has passed or failed it"
}

// Describe says how a node's jobs have fared.
func (s JobShare) Describe() string {
	if s.Failed == 0 {
		return textutil.Plural(s.Ran, "job") + ", and no failure like hardware"
	}
	const format = "%d of its %s failed like hardware (%s), and %d pointed at it alone; other nodes would have %.1f"
	codes := strings.Join(s.Codes[:min(len(s.Codes), 3)], ", ")
	return fmt.Sprintf(format, s.Failed, textutil.Plural(s.Ran, "job"), codes, s.Named, s.Expected)
}
