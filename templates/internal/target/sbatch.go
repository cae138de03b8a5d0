package target

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"fabricbench/templates/internal/job"
	"fabricbench/templates/internal/settings"
)

// option is an option of sbatch.
type option struct {
	name     string // with its dashes
	value    string
	hasValue bool
}

func withValue(name, value string) option { return option{name, value, true} }

// prefix is what stands before the value.
func (o option) prefix() string {
	if o.hasValue && strings.HasPrefix(o.name, "--") {
		return o.name + "="
	}
	return o.name
}

func (o option) argument() string { return o.prefix() + o.value }

// overrides reports whether an option of the user's takes the place of an earlier one.
func (o option) overrides(old option) bool {
	asksForGPUs := o.name == "--gres" && strings.Contains(o.value, "gpu")
	return old.name == o.name || old.name == replaces[o.name] || asksForGPUs && old.name == "--gpus-per-node"
}

var plainDirective = regexp.MustCompile(`^[\w@%+=:,./\[\]-]*$`)

// directive quotes for sbatch's reader of #SBATCH lines, which is no shell: it expands nothing, ends
// the line at a bare "#", and takes a backslash anywhere.
func (o option) directive() string {
	if plainDirective.MatchString(o.value) {
		return o.argument()
	}
	return o.prefix() + `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(o.value) + `"`
}

var (
	longOption   = regexp.MustCompile(`^(--[a-z][\w-]*)(?:(=| +)(.*))?$`)
	secondOption = regexp.MustCompile(`(^| )--[a-z]| -[A-Za-z]`)
	shortOption  = regexp.MustCompile(`^(-[A-Za-z])( *)(.*)$`)

	longNames = map[string]string{
		"-N": "--nodes", "-n": "--ntasks", "-J": "--job-name", "-t": "--time", "-p": "--partition",
		"-w": "--nodelist", "-G": "--gpus", "-s": "--oversubscribe", "-a": "--array", "-W": "--wait", "-Q": "--quiet",
	}

	// refused are options that would contradict the script's own srun line.
	refused = map[string]string{
		"--nodes":           "use --nodes",
		"--nodelist":        "use --nodelist",
		"--ntasks":          "the tasks follow from --nodes and --gpus-per-node",
		"--ntasks-per-node": "the tasks follow from --gpus-per-node",
		"--ntasks-per-gpu":  "the tasks follow from --gpus-per-node",
		"--gpus-per-task":   "it hides a node's other GPUs from each rank; use --gpus-per-node",
		"--container-image": "use --image",
		"--wrap":            "it would replace the script",
	}

	// replaces names the default that an option stands in for, beside the one of its own name.
	replaces = map[string]string{
		"--gpus":          "--gpus-per-node",
		"--oversubscribe": "--exclusive",
		"--requeue":       "--no-requeue",
	}
)

func checkOneLine(s settings.Setting) error {
	if strings.ContainsFunc(s.Value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return s.Errorf("%q holds a newline or another control character, which an #SBATCH line cannot; remove it",
			s.Value)
	}
	return nil
}

func parseOption(s settings.Setting) (option, error) {
	if err := checkOneLine(s); err != nil {
		return option{}, err
	}
	var parsed option
	if match := longOption.FindStringSubmatch(s.Value); match != nil {
		parsed = option{match[1], match[3], match[2] == "=" || match[3] != ""}
	} else if match := shortOption.FindStringSubmatch(s.Value); match != nil {
		parsed = option{match[1], match[3], match[3] != ""}
	} else {
		return option{}, s.Errorf("%q is not an sbatch option; write one with its dashes, as in --sbatch=--account=hpc",
			s.Value)
	}
	if long, ok := longNames[parsed.name]; ok {
		parsed.name = long
	}
	isFreeText := parsed.name == "--comment" || parsed.name == "--job-name"
	if !isFreeText && secondOption.MatchString(parsed.value) {
		return option{}, s.Errorf("%q holds several options; give each its own --sbatch", s.Value)
	}
	if reason, ok := refused[parsed.name]; ok {
		return option{}, s.Errorf("%s cannot be passed to sbatch: %s", parsed.name, reason)
	}
	return parsed, nil
}

// options returns the job's options for sbatch, and Pyxis's for srun. On an #SBATCH line those would
// move the whole script into the container, where there is no srun.
func options(j *job.Job) (batch, container []option, err error) {
	batch = []option{
		withValue("--job-name", j.Name),
		withValue("--nodes", strconv.Itoa(j.Nodes)),
		withValue("--ntasks-per-node", strconv.Itoa(j.TasksPerNode)),
	}
	if j.GPUGRES {
		batch = append(batch, withValue("--gpus-per-node", strconv.Itoa(j.GPUsPerNode)))
	}
	for _, s := range []settings.Setting{j.Partition, j.NodeList} {
		if err := checkOneLine(s); err != nil {
			return nil, nil, err
		}
		if s.Value != "" {
			batch = append(batch, withValue("--"+s.Key, s.Value))
		}
	}
	if j.Segment > 0 {
		batch = append(batch, withValue("--segment", strconv.Itoa(j.Segment)))
	}
	batch = append(batch,
		withValue("--time", j.Time),
		option{name: "--exclusive"},
		option{name: "--no-requeue"}, // a requeue after a node's failure would overwrite the log that names the node
		withValue("--wait-all-nodes", "1"),
	)

	for _, s := range j.Sbatch {
		added, err := parseOption(s)
		if err != nil {
			return nil, nil, err
		}
		if strings.HasPrefix(added.name, "--container-") || strings.HasPrefix(added.name, "--no-container-") {
			container = append(container, added)
			continue
		}
		batch = append(slices.DeleteFunc(batch, added.overrides), added)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(batch, func(o option) bool { return o.name == name })
	}
	if has("--requeue") && !has("--open-mode") { // else each attempt would erase the last one's lines
		batch = append(batch, withValue("--open-mode", "append"))
	}
	return batch, container, nil
}
