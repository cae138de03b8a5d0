package containers

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var prefixVariable = regexp.MustCompile(`\$PREFIX\b|\$\{PREFIX\}`)

// DockerfileName is where BuildScript looks for the Dockerfile: beside itself.
func (r *Recipe) DockerfileName() string { return r.Name + ".Dockerfile" }

// Dockerfile returns the recipe's Dockerfile. It uses only what old Dockers and podman know too: no heredoc, no SHELL.
func (r *Recipe) Dockerfile() ([]byte, error) {
	stages, err := r.stages(slices.Concat(r.set.Stages, r.set.Extras), true)
	if err != nil {
		return nil, err
	}
	d := dockerfile{undeclared: r.arguments(), lists: map[string]bool{"PATH": true}}
	if r.has("cuda") {
		d.lists["LD_LIBRARY_PATH"], d.lists["LIBRARY_PATH"] = true, true
	}

	d.line("# %s\n# Written by fabricbench from the pin set %s.", r.Image(), r.Set)
	d.line("# Change a version with `fabricbench render --pin`, " +
		"which checks it, adapts the steps and renames the image.")
	for _, arg := range d.undeclared {
		if arg.Release != "" {
			d.line("# %s %s", arg.Component, arg.Release)
		}
		d.line("ARG %s=%s", arg.Name, quoteIfSpaced(arg.Value))
	}
	d.line("\nFROM %s\nARG DEBIAN_FRONTEND=noninteractive", stages[0].From)
	for _, stage := range stages {
		d.stage(stage)
	}

	d.line("")
	labels := []string{
		fmt.Sprintf("org.opencontainers.image.title=%q", r.Name),
		fmt.Sprintf("org.opencontainers.image.version=%q", r.tag()),
	}
	for _, arg := range r.arguments() {
		labels = append(labels, fmt.Sprintf(`fabricbench.pin.%s="${%s}"`, arg.Component, arg.Name))
	}
	d.instruction("LABEL", labels, " \\\n    ")
	return []byte(prefixVariable.ReplaceAllString(d.String(), "/opt")), nil
}

func quoteIfSpaced(value string) string {
	if strings.ContainsAny(value, " ;") {
		return `"` + value + `"`
	}
	return value
}

// dockerfile is the text of a Dockerfile while it is written.
type dockerfile struct {
	strings.Builder
	undeclared []argument      // since FROM
	lists      map[string]bool // the search paths that have a value
}

func (d *dockerfile) line(format string, args ...any) { fmt.Fprintf(&d.Builder, format+"\n", args...) }

// instruction writes one instruction. An ARG is declared only where it is first used, so that a changed pin leaves
// the layers above it cached.
func (d *dockerfile) instruction(keyword string, parts []string, separator string) {
	text := strings.Join(parts, separator)
	d.undeclared = slices.DeleteFunc(d.undeclared, func(arg argument) bool {
		used := arg.usedIn(text)
		if used {
			d.line("ARG %s", arg.Name)
		}
		return used
	})
	if text != "" {
		d.line("%s %s", keyword, text)
	}
}

func (d *dockerfile) stage(stage sharedStage) {
	if stage.About != "" {
		d.line("\n# %s.", stage.About)
	}
	const and = " \\\n && "
	if len(stage.Packages) > 0 {
		install := "apt-get install -y --no-install-recommends \\\n    " + strings.Join(stage.Packages, " ")
		d.instruction("RUN", []string{"apt-get update", install, "rm -rf /var/lib/apt/lists/*"}, and)
	}
	var commands []string
	for _, command := range stage.commands() {
		if command = joinLines(command, " \\\n    "); strings.Contains(command, "||") {
			command = "{ " + command + "; }" // or it would also hide a failure of the commands before it
		}
		commands = append(commands, command)
	}
	d.instruction("RUN", commands, and)

	var env []string
	for _, name := range slices.Sorted(maps.Keys(stage.Env)) {
		env = append(env, fmt.Sprintf(`%s="%s"`, name, stage.Env[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(stage.Paths)) {
		value := strings.Join(stage.Paths[name], ":")
		if d.lists[name] {
			value += ":$" + name
		}
		d.lists[name] = true
		env = append(env, fmt.Sprintf(`%s="%s"`, name, value))
	}
	d.instruction("ENV", env, " \\\n    ")
}
