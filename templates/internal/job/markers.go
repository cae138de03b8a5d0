package job

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
)

var bareValue = regexp.MustCompile(`^[!#-\[\]-~]+$`)

// Markers returns the lines that tell the collector what is known of the job before it starts.
// Each is `fabricbench: KIND name=value ...`, with values quoted as in Go where they must be.
func (j *Job) Markers() []string {
	var parameters, env []string
	for _, parameter := range j.Workload.Parameters {
		parameters = append(parameters, pair(parameter.Name, result.Redact(parameter.Text(j.Values)))...)
	}
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		if result.IsPublic(name) {
			env = append(env, name+"="+markerValue(j.Env[name]))
		}
	}
	return slices.Concat(
		marker("workload", slices.Concat(pair("name", j.Workload.Name), pair("profile", j.Profile), pair("gpus_per_node", strconv.Itoa(j.GPUsPerNode)), pair("label", j.Label))),
		j.cell.markers(),
		[]string{"fabricbench: hardware " + strings.Join(hardwarePairs(j.Hardware), " ")},
		marker("parameters", parameters),
		marker("env", env),
	)
}

// ImageMarkers name an image and, if it was built from the recipe, its pins.
func (j *Job) ImageMarkers(image Image) []string {
	if image.Built {
		return append(marker("pins", pair("image", image.Location)), j.PinMarkers(j.Recipe.Components())...)
	}
	return marker("pins", pair("image", cmp.Or(image.Ref, image.Location)))
}

// PinMarkers give the versions of components that were built.
func (j *Job) PinMarkers(components []string) []string {
	var pairs []string
	for _, component := range components {
		pairs = append(pairs, pair(component, j.Pins(component))...)
	}
	return marker("pins", pairs)
}

func pair(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name + "=" + markerValue(value)}
}

func markerValue(value string) string {
	if bareValue.MatchString(value) && !strings.ContainsAny(value, "'`") {
		return value
	}
	return strconv.Quote(value)
}

// marker spreads pairs over short lines.
func marker(kind string, pairs []string) (lines []string) {
	for _, pair := range pairs {
		if len(lines) == 0 || len(lines[len(lines)-1])+len(pair) >= 100 {
			lines = append(lines, "fabricbench: "+kind)
		}
		lines[len(lines)-1] += " " + pair
	}
	return lines
}
