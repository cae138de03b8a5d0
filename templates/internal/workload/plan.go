package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"fabricbench/collector/textutil"
	"fabricbench/containers"
	"fabricbench/templates/internal/shell"
)

// Plan is what a workload runs for given values.
type Plan struct {
	Commands     [][]string
	TasksPerNode int
	Task         string // bash that runs in every task, before "$@" does
	Items        string // bash that prints, on each node, the values for "$item"
	Variant      string
	Independent  bool
	LeastSeconds int // that the time limit should allow, or 0
	HostFiles    []string
	Writes       string
	Needs        []string
	Env          map[string]string
	Problems     []containers.Problem // the constraints that do not hold
}

// OnlyNodeCount returns the one node count that suits the values, or 0 if the workload has no such.
func (w *Workload) OnlyNodeCount(values Values) (int, error) {
	text, err := w.fill("launch.nodes", w.Launch.Nodes, values)
	if err != nil || text == "" {
		return 0, err
	}
	count, err := ParseCount(text, 1)
	if err != nil {
		return 0, w.places.ErrorAt("launch.nodes", err)
	}
	return count, nil
}

// Plan fills in the templates. An error is the workload's fault; the job's are Problems.
func (w *Workload) Plan(values Values) (plan Plan, err error) {
	for _, constraint := range w.Constraints {
		message, err := fill("{{if not ("+constraint.Require+")}}"+constraint.Message+"{{end}}", values)
		if err != nil {
			return Plan{}, fmt.Errorf("%s: %w", constraint.place, err)
		}
		if message != "" {
			plan.Problems = append(plan.Problems, containers.Problem{Fatal: !constraint.Warn, Text: message})
		}
	}
	if err := w.planLaunch(&plan, values); err != nil {
		return Plan{}, err
	}
	plan.Env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		value, err := w.fill("env."+name, w.Env[name], values)
		if err != nil {
			return Plan{}, err
		}
		if value != "" {
			plan.Env[name] = value
		}
	}
	return plan, w.planScripts(&plan, values)
}

var variantName = regexp.MustCompile(`^([a-z0-9]([_-]?[a-z0-9]){0,19})?$`)

func (w *Workload) planLaunch(plan *Plan, values Values) (err error) {
	field := func(key, text string) string {
		filled, fault := w.fill("launch."+key, text, values)
		err = errors.Join(err, fault)
		return filled
	}
	rankPer := field("rank_per", w.Launch.RankPer)
	plan.Variant = field("variant", w.Launch.Variant)
	plan.Writes = field("writes", w.Launch.Writes)
	plan.HostFiles = strings.Fields(field("host_files", w.Launch.HostFiles))
	plan.Needs = strings.Fields(field("needs", w.Launch.Needs))
	independent, seconds := field("independent", w.Launch.Independent), field("seconds", w.Launch.Seconds)
	if err != nil {
		return err
	}
	if plan.Independent, err = ParseBool(cmp.Or(independent, "false")); err != nil {
		return w.places.ErrorAt("launch.independent", err)
	}
	if plan.LeastSeconds, err = ParseCount(cmp.Or(seconds, "0"), 0); err != nil {
		return w.places.ErrorAt("launch.seconds", err)
	}
	switch rankPer {
	case "gpu":
		plan.TasksPerNode = values["gpus_per_node"].(int)
	case "node":
		plan.TasksPerNode = 1
	default:
		return w.errorAt("launch.rank_per", "rank_per must give gpu or node, not %q", rankPer)
	}
	if !variantName.MatchString(plan.Variant) {
		return w.errorAt("launch.variant",
			"%q cannot be part of a job's name; use at most 20 lower-case letters and digits", plan.Variant)
	}
	for _, need := range plan.Needs {
		if !slices.Contains(knownNeeds, need) {
			return w.places.ErrorAt("launch.needs", textutil.Unknown("need", need, knownNeeds))
		}
	}
	for _, path := range append([]string{plan.Writes}, plan.HostFiles...) {
		if path != "" && !mountable.MatchString(path) {
			return w.errorAt("launch", "%q cannot be mounted; give an absolute path of letters, digits and _.-", path)
		}
	}
	return nil
}

var mountable = regexp.MustCompile(`^/[\w./+-]+$`)

func (w *Workload) planScripts(plan *Plan, values Values) (err error) {
	if plan.Commands, err = script(w, commandsFile, values, shell.Commands); err != nil {
		return err
	}
	if plan.Task, err = script(w, taskFile, values, shell.FunctionBody); err != nil {
		return err
	}
	if plan.Items, err = script(w, itemsFile, values, shell.FunctionBody); err != nil {
		return err
	}
	switch name := w.scripts[commandsFile].Name(); {
	case len(plan.Commands) == 0:
		return fmt.Errorf("%s:1: it gives no command; write the program and its arguments", name)
	case !slices.ContainsFunc(plan.Commands, UsesItem):
		plan.Items = ""
	case plan.Items == "":
		return fmt.Errorf("%s:1: $item needs an %s that prints its values", name, itemsFile)
	}
	return nil
}

// UsesItem reports whether a command runs once for each item.
func UsesItem(command []string) bool { return strings.Contains(strings.Join(command, " "), shell.Item) }

// script fills in one of the folder's shell templates, if it has that one, and parses the outcome.
func script[T any](w *Workload, name string, values Values, parse func(string) (T, error)) (parsed T, err error) {
	source := w.scripts[name]
	if source == nil {
		return parsed, nil
	}
	var text strings.Builder
	if err := source.Execute(&text, values); err != nil {
		return parsed, plainTemplateError(err)
	}
	output, err := shell.CheckQuoting(source, values)
	if err == nil {
		output = text.String()
		parsed, err = parse(output)
	}
	if err != nil {
		fault, _ := errors.AsType[shell.LineError](err)
		return parsed, fmt.Errorf("%s:%d: %w", source.Name(), sourceLine(source, output, int(fault.Line)), err)
	}
	return parsed, nil
}
