package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
	"fabricbench/collector/shellquote"
)

// commandWidth is the width after which a command continues on the next line.
const commandWidth = 92

// quote returns text as one word of bash. It drops NUL bytes, the only ones that a word cannot hold.
func quote(text string) string {
	word, _ := shellquote.Word(strings.ReplaceAll(text, "\x00", ""))
	return word
}

// commandOf returns the command that runs a job again, from its marker lines. It is "" for a job without them.
func commandOf(job *result.Job) string {
	if job.Workload == "" {
		return ""
	}
	lines := []string{"fabricbench run " + quote(job.Workload)}
	switch {
	case job.Sweep != nil && job.Sweep.Acceptance:
		lines[0] = "fabricbench run acceptance"
	case job.Sweep != nil:
		lines[0] = "fabricbench sweep"
	}
	addQuoted := func(flag, word string) {
		option := fmt.Sprintf("--%s %s", flag, word)
		if len(lines[len(lines)-1])+len(option) > commandWidth {
			lines = append(lines, "  "+option)
		} else {
			lines[len(lines)-1] += " " + option
		}
	}
	add := func(flag, value string) {
		if value != "" {
			addQuoted(flag, quote(value))
		}
	}
	addAll := func(flag string, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if values[name] != "" {
				addQuoted(flag, quote(name)+"="+quote(values[name]))
			}
		}
	}
	if job.Sweep != nil && job.Sweep.BurnIn != nil {
		add("duration", durationOf(job.Sweep.BurnIn.AskedSeconds))
	}
	add("profile", job.Profile)
	add("nodelist", job.NodeList)
	add("gpus-per-node", known(job.GPUsPerNode))
	add("gpu", job.Hardware.GPU)
	add("fabric", job.Hardware.Fabric)
	add("nics", known(job.Hardware.NICs))
	add("nic-gbps", known(job.Hardware.NICGbps))
	if joined := job.Hardware.MultiNodeNVLink; joined != nil {
		add("multi-node-nvlink", strconv.FormatBool(*joined))
	}
	add("image", job.Image)
	if job.Image == "" {
		add("runtime", "none")
	}
	addAll("pin", job.Pins)
	addAll("set", job.Parameters)
	addAll("env", job.Env)
	return strings.Join(lines, " \\\n")
}
