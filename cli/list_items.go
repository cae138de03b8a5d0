package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"fabricbench/collector/result"
	"fabricbench/templates"
)

// The items that `list` prints. Text and JSON come from the same values.

type (
	workloadList []listedWorkload

	listedWorkload struct {
		Name       string            `json:"name"`
		Summary    string            `json:"summary"`
		Parameters []listedParameter `json:"parameters"`
	}

	listedParameter struct {
		Name    string   `json:"name"`
		Type    string   `json:"type"`
		Default string   `json:"default"` // as --set takes it
		Help    string   `json:"help"`
		Choices []string `json:"choices,omitempty"`
	}
)

func listWorkloads(catalog *templates.Catalog) workloadList {
	list := workloadList{}
	for _, workload := range catalog.Workloads() {
		parameters := []listedParameter{}
		for _, p := range workload.Parameters {
			parameters = append(parameters, listedParameter{p.Name, p.Type, p.Default, p.Help, p.Choices})
		}
		list = append(list, listedWorkload{workload.Name, workload.Summary, parameters})
	}
	return list
}

func (list workloadList) WriteText(w io.Writer) error {
	var lines []string
	for _, workload := range list {
		lines = append(lines, workload.Name+": "+workload.Summary)
		for _, parameter := range workload.Parameters {
			lines = append(lines, fmt.Sprintf("  %-22s %s", parameter.Name+"="+parameter.Default, parameter.Help))
			if choices := strings.Join(parameter.Choices, " "); parameter.Type == "list" && choices != "" {
				lines = append(lines, fmt.Sprintf("  %-22s all, or with commas: %s", "", choices))
			} else if choices != "" {
				lines = append(lines, fmt.Sprintf("  %-22s one of: %s", "", choices))
			}
		}
	}
	return printLines(w, lines...)
}

type (
	presetList []listedPreset

	// listedPreset is a profile or a suite: a name for some settings.
	listedPreset struct {
		Name     string          `json:"name"`
		Summary  string          `json:"summary"`
		Settings []listedSetting `json:"settings"`
	}

	listedSetting struct {
		Key   string `json:"key"`
		Value string `json:"value"`
		// These limit the setting to some jobs.
		Workload string `json:"workload,omitempty"`
		Target   string `json:"target,omitempty"`
		Fabric   string `json:"fabric,omitempty"`
	}
)

func listPresets(entries []templates.Entry) presetList {
	list := presetList{}
	for _, entry := range entries {
		settings := []listedSetting{}
		for _, s := range entry.Settings {
			settings = append(settings, listedSetting{s.Key, s.Value, s.Scope.Workload, s.Scope.Target, s.Scope.Fabric})
		}
		list = append(list, listedPreset{entry.Name, entry.Summary, settings})
	}
	return list
}

func (list presetList) WriteText(w io.Writer) error {
	var lines []string
	for _, preset := range list {
		lines = append(lines, preset.Name+": "+cmp.Or(preset.Summary, "from your configuration"))
		for _, setting := range preset.Settings {
			line := fmt.Sprintf("  %-17s %s", setting.Key, strings.ReplaceAll(setting.Value, "\n", " "))
			if only := strings.Fields(setting.Workload + " " + setting.Target + " " + setting.Fabric); len(only) > 0 {
				line += " (" + strings.Join(only, ", ") + ")"
			}
			lines = append(lines, line)
		}
	}
	return printLines(w, lines...)
}

type (
	pinSetList []listedPinSet

	listedPinSet struct {
		Name       string      `json:"name"`
		Workload   string      `json:"workload"`
		Image      string      `json:"image"`
		Components []listedPin `json:"components"`
	}

	listedPin struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	}
)

func listPinSets(catalog *templates.Catalog) pinSetList {
	list := pinSetList{}
	for _, workload := range catalog.Workloads() {
		for _, recipe := range workload.Recipes {
			pins := []listedPin{}
			for _, component := range recipe.Components() {
				pins = append(pins, listedPin{component, recipe.Version(component)})
			}
			list = append(list, listedPinSet{recipe.Set, workload.Name, recipe.Image(), pins})
		}
	}
	return list
}

func (list pinSetList) WriteText(w io.Writer) error {
	var lines []string
	for _, set := range list {
		lines = append(lines, set.Name+": "+set.Image)
		for _, pin := range set.Components {
			lines = append(lines, fmt.Sprintf("  %-13s %s", pin.Name, pin.Version))
		}
	}
	return printLines(w, lines...)
}

type causeList []result.Cause

func (list causeList) WriteText(w io.Writer) error {
	var lines []string
	for _, cause := range list {
		lines = append(lines, fmt.Sprintf("%s (%s)", cause.Code, cause.Severity), "  "+cause.Advice)
	}
	return printLines(w, lines...)
}
