package job

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"fabricbench/collector/marker"
	"fabricbench/collector/secret"
)

// valueNumber matches what a matrix logs in place of a secret value, such as "#2".
var valueNumber = regexp.MustCompile(`^(#\d{1,3})?$`)

// Markers returns the lines that tell the collector what is known of the job before it starts.
func (j *Job) Markers() []string {
	var parameters, env []string
	for _, parameter := range j.Workload.Parameters {
		parameters = append(parameters, pair(parameter.Name, parameter.Text(j.Values))...)
	}
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		if secret.IsPublic(name) {
			env = append(env, marker.Pair(name, j.Env[name]))
		}
	}
	cell := Cell{MatrixID: j.cell.MatrixID}
	for _, axis := range j.cell.Axes {
		cell.Axes = append(cell.Axes, AxisValue{axis.Name, unlessSecret(axis.Name, axis.Value)})
	}
	target := j.Target
	if target == "slurm" {
		target = ""
	}
	return slices.Concat(
		marker.Workload.Lines(slices.Concat(
			pair("name", j.Workload.Name),
			pair("target", target),
			pair("profile", j.Profile),
			pair("gpus_per_node", strconv.Itoa(j.GPUsPerNode)),
			pair("label", j.Label),
		)),
		cell.markers(),
		[]string{marker.Hardware.Line(hardwarePairs(j.Hardware)...)},
		marker.Parameters.Lines(parameters),
		marker.Env.Lines(env),
	)
}

// ImageMarkers name an image and, if it was built from the recipe, its pins.
func (j *Job) ImageMarkers(image Image) []string {
	if image.Built {
		return append(marker.Pins.Lines(pair("image", image.Location)), j.PinMarkers(j.Recipe.Components())...)
	}
	return marker.Pins.Lines(pair("image", cmp.Or(image.Ref, image.Location)))
}

// PinMarkers give the versions of components that were built.
func (j *Job) PinMarkers(components []string) []string {
	var pairs []string
	for _, component := range components {
		pairs = append(pairs, pair(component, j.Pins(component))...)
	}
	return marker.Pins.Lines(pairs)
}

// pair returns name=value for a marker, or nothing for an empty value.
func pair(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{marker.Pair(name, unlessSecret(name, value))}
}

// unlessSecret withholds a value whose name is that of a secret.
func unlessSecret(name, value string) string {
	if secret.IsSecret(name) && !valueNumber.MatchString(value) {
		return secret.Withheld
	}
	return value
}
