package workload

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fabricbench/templates/internal/settings"
	"fabricbench/templates/internal/suggest"
)

// Parameter is something that --set can change.
type Parameter struct {
	Name    string
	Type    string // int, size, choice, list (of choices), words or path
	Choices []string
	Min     int
	Default string
	Help    string
}

// Values holds parameters by name: each an int, a size, a string or a []string.
type Values map[string]any

// Defaults returns the values that hold when nothing is set.
func (w *Workload) Defaults() (Values, error) {
	values := Values{}
	for _, parameter := range w.Parameters {
		if err := w.Set(values, parameter.Name, parameter.Default, ""); err != nil {
			return nil, fmt.Errorf("%s/workload.yaml: the default of %w", w.Name, err)
		}
	}
	return values, nil
}

// Set checks text and stores it in values. A relative path starts in dir.
func (w *Workload) Set(values Values, name, text, dir string) error {
	var names []string
	for _, parameter := range w.Parameters {
		if parameter.Name == name {
			value, err := parameter.parse(text, dir)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			values[name] = value
			return nil
		}
		names = append(names, parameter.Name)
	}
	return suggest.Unknown(w.Name+" parameter", name, names)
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
		return parseSize(text)
	case "choice":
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
	return nil, fmt.Errorf("unknown type %q", p.Type)
}

// ParseCount reads a whole number that a C program's int can hold.
func ParseCount(text string, least int) (int, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || int(n) < least {
		return 0, fmt.Errorf("%q is not a whole number of %d or more", text, least)
	}
	return int(n), nil
}

func (p Parameter) checkChoice(text string) error {
	if slices.Contains(p.Choices, text) {
		return nil
	}
	return suggest.Unknown("value", text, p.Choices)
}

func (p Parameter) parseList(text string) ([]string, error) {
	if text == "all" {
		return p.Choices, nil
	}
	items := strings.Split(text, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
		if err := p.checkChoice(items[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// size is a number of bytes. As in nccl-tests, K, M and G are powers of 1024.
type size int64

var sizeText = regexp.MustCompile(`(?i)^\s*(\d+) ?(?:([KMG])i?)?B?\s*$`)

func parseSize(text string) (size, error) {
	if match := sizeText.FindStringSubmatch(text); match != nil {
		shift := map[string]int{"K": 10, "M": 20, "G": 30}[strings.ToUpper(match[2])]
		// A first size of 0 never grows, and the program would run for ever.
		if n, err := strconv.ParseInt(match[1], 10, 51-shift); err == nil && n > 0 {
			return size(n << shift), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size such as 8, 64K, 512M or 8G", text)
}

func (s size) String() string {
	unit := ""
	for _, larger := range []string{"K", "M", "G"} {
		if s%1024 != 0 {
			break
		}
		s, unit = s/1024, larger
	}
	return strconv.FormatInt(int64(s), 10) + unit
}
