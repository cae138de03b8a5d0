package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fabricbench/collector/textutil"
	"fabricbench/collector/units"
	"fabricbench/templates/internal/settings"
)

// Parameter is something that --set can change.
type Parameter struct {
	Name    string
	Type    string // one of parameterTypes
	Choices []string
	Min     int
	Pattern string // a regular expression for each of a text's or a list's values, in place of choices
	Default string // a template, which sees the cluster and the parameters above
	Help    string

	NotInAll []string `yaml:"not_in_all"` // a list's choices that run only when they are named
}

var parameterTypes = []string{"int", "size", "bool", "choice", "list", "text", "words", "path"}

// Values holds parameters by name: each an int, a size, a bool, a string or a []string.
type Values map[string]any

func (w *Workload) parameterIndex(name string) int {
	return slices.IndexFunc(w.Parameters, func(p Parameter) bool { return p.Name == name })
}

// HasParameter reports whether Set knows the name.
func (w *Workload) HasParameter(name string) bool { return w.parameterIndex(name) >= 0 }

// HoldsSeveral reports whether text is a list of values for a parameter whose own values have no commas.
func (w *Workload) HoldsSeveral(name, text string) bool {
	if !w.HasParameter(name) || !strings.Contains(text, ",") {
		return false
	}
	p := w.Parameters[w.parameterIndex(name)]
	return slices.Contains([]string{"int", "size", "bool", "choice"}, p.Type) && !slices.Contains(p.Choices, text)
}

// Set checks text and stores it in values. A relative path starts in dir.
func (w *Workload) Set(values Values, name, text, dir string) error {
	if !w.HasParameter(name) {
		var names []string
		for _, parameter := range w.Parameters {
			names = append(names, parameter.Name)
		}
		return textutil.Unknown(w.Name+" parameter", name, names)
	}
	value, err := w.Parameters[w.parameterIndex(name)].parse(text, dir)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	values[name] = value
	return nil
}

// Complete returns what templates see: the cluster's facts, the chosen values, and defaults for the rest.
func (w *Workload) Complete(chosen Values, cluster Cluster) (Values, error) {
	values := cluster.facts()
	values["rendezvous"] = w.Launch.Rendezvous
	for _, parameter := range w.Parameters {
		if value, ok := chosen[parameter.Name]; ok {
			values[parameter.Name] = value
			continue
		}
		place := "parameters." + parameter.Name + ".default"
		text, err := w.fill(place, parameter.Default, values)
		if err != nil {
			return nil, err
		}
		if err := w.Set(values, parameter.Name, text, ""); err != nil {
			return nil, w.places.ErrorAt(place, fmt.Errorf("the default of %w", err))
		}
	}
	return values, nil
}

// Text writes a parameter's value as --set takes it.
func (p Parameter) Text(values Values) string {
	list, isList := values[p.Name].([]string)
	switch {
	case isList && p.Type == "words":
		return strings.Join(list, " ")
	case isList:
		return strings.Join(list, ",")
	}
	return fmt.Sprint(values[p.Name])
}

func (p Parameter) parse(text, dir string) (any, error) {
	switch p.Type {
	case "int":
		return ParseCount(text, p.Min)
	case "size":
		if text == "" && p.Default == "" {
			return "", nil
		}
		bytes, err := units.ParseSize(text)
		return size(bytes), err
	case "bool":
		return ParseBool(text)
	case "choice", "text":
		return text, p.checkChoice(text)
	case "list":
		return p.parseList(text)
	case "words":
		return strings.Fields(text), nil
	case "path":
		if text == "" {
			return "", nil
		}
		return settings.Absolute(dir, text)
	}
	return nil, textutil.Unknown("type", p.Type, parameterTypes)
}

func (p Parameter) checkChoice(text string) error {
	if len(p.Choices) > 0 && !slices.Contains(p.Choices, text) {
		return textutil.Unknown("value", text, p.Choices)
	}
	if matches, err := regexp.MatchString(`^(?:`+p.Pattern+`)$`, text); p.Pattern != "" && !matches {
		return cmp.Or(err, fmt.Errorf("%q is not valid: %s", text, p.Help))
	}
	return nil
}

func (p Parameter) parseList(text string) ([]string, error) {
	if text == "all" && len(p.Choices) > 0 || text == "" && len(p.Choices) == 0 {
		isLeftOut := func(choice string) bool { return slices.Contains(p.NotInAll, choice) }
		return slices.DeleteFunc(slices.Clone(p.Choices), isLeftOut), nil
	}
	items := strings.Split(strings.ReplaceAll(text, "\n", ","), ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
		if err := p.checkChoice(items[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}
