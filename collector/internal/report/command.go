package report

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
)

var plainWord = regexp.MustCompile(`^[\w=/.,:+@%-]+$`)

// commandOf returns what renders the job again from its marker lines, or "" if it has none.
func commandOf(job *result.Job) string {
	if job.Workload == "" {
		return ""
	}
	quote := func(word string) string {
		if plainWord.MatchString(word) {
			return word
		}
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	lines := []string{"fabricbench run " + quote(job.Workload)}
	switch {
	case job.Sweep != nil && job.Sweep.Acceptance:
		lines[0] = "fabricbench run acceptance"
	case job.Sweep != nil:
		lines[0] = "fabricbench sweep"
	}
	add := func(flag, value string) {
		if value == "" || value == "0" {
			return
		}
		if option := fmt.Sprintf("--%s %s", flag, quote(value)); len(lines[len(lines)-1])+len(option) > 92 {
			lines = append(lines, "  "+option)
		} else {
			lines[len(lines)-1] += " " + option
		}
	}
	addAll := func(flag string, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if values[name] != "" {
				add(flag, name+"="+values[name])
			}
		}
	}
	add("profile", job.Profile)
	add("nodelist", job.NodeList)
	add("gpus-per-node", strconv.Itoa(job.GPUsPerNode))
	add("gpu", job.Hardware.GPU)
	add("fabric", job.Hardware.Fabric)
	add("nics", strconv.Itoa(job.Hardware.NICs))
	add("nic-gbps", strconv.Itoa(job.Hardware.NICGbps))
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
