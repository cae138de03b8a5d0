package judge

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/plugin"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/collector/units"
	"fabricbench/collector/yamlfile"
)

// ReadSlowBelow reads the configuration's slow_below. It returns 0 if there is none.
func ReadSlowBelow(node yamlfile.Node) (float64, error) {
	if node.IsNull() {
		return 0, nil
	}
	percent := positive(strings.TrimSuffix(node.Value, "%"))
	if percent <= 1 || percent > 100 {
		return 0, node.Errorf("slow_below is a percentage such as 90, not %q", node.Value)
	}
	return percent, nil
}

// ReadThresholds reads the configuration's thresholds, which may be for the plug-ins too.
func ReadThresholds(list yamlfile.Node, plugins []*plugin.Plugin) (all []benchmark.Reference, err error) {
	if list.IsNull() {
		return nil, nil
	}
	if list.Kind != yaml.SequenceNode {
		return nil, list.Errorf(`thresholds is a list; start each with a line such as "- benchmark: %s"`,
			registry.ExampleTest)
	}
	for _, entry := range list.Items() {
		threshold, err := readThreshold(entry, plugins)
		if err != nil {
			return nil, err
		}
		all = append(all, threshold)
	}
	return all, nil
}

// thresholdReader reads one entry of the list.
type thresholdReader struct {
	benchmark.Reference
	spec *benchmark.Spec
	test benchmark.Test
	size yamlfile.Node
}

func readThreshold(entry yamlfile.Node, plugins []*plugin.Plugin) (none benchmark.Reference, err error) {
	r := thresholdReader{Reference: benchmark.Reference{
		Basis: result.Threshold, Name: "the site's threshold", Source: entry.Place(), SlowBelow: 100,
	}}
	// The benchmark comes first, since it decides which other keys there are.
	for pair := range slices.Chunk(entry.Items(), 2) {
		if entry.Kind != yaml.MappingNode || pair[0].Value != "benchmark" {
			continue
		}
		name := pair[1]
		if r.Benchmarks != nil {
			return none, name.Errorf(`this threshold has benchmark twice; start the next one with "- benchmark:"`)
		}
		r.Benchmarks = []string{name.Value}
		if r.spec, r.test = registry.FindTest(name.Value, plugins); r.spec == nil {
			return none, name.Errorf("unknown benchmark %q; name one as reports do, such as %s, "+
				"or give its plug-in with --plugins", name.Value, registry.ExampleTest)
		}
	}
	if r.spec == nil {
		return none, entry.Errorf(`a threshold needs a line such as "benchmark: %s"`, registry.ExampleTest)
	}
	switch err := entry.EachPair(r.readKey); {
	case err != nil:
		return none, err
	case r.Samples == nil:
		return none, entry.Errorf("this threshold has no figure; add %s", strings.Join(r.test.Metrics, " or "))
	case r.Nodes == 1 && r.Fabrics != nil:
		return none, entry.Errorf("fabric is that between nodes, so no run on 1 node would match; remove it")
	}
	err = r.setSizes(entry)
	return r.Reference, err
}

func (r *thresholdReader) readKey(key, node yamlfile.Node) error {
	value := node.Value
	wants := func(wanted string) error { return node.Errorf("%s takes %s, not %q", key.Value, wanted, value) }
	if node.Kind != yaml.ScalarNode || value == "" {
		return wants("a single value")
	}
	switch key.Value {
	case "benchmark":
	case "tool":
		if r.Tools = []string{value}; !slices.Contains(r.spec.Tools, value) {
			return wants(textutil.Either(r.spec.Tools))
		}
	case "gpu":
		r.GPUs = []string{hardware.ShortName(value)}
	case "fabric":
		if r.Fabrics = []string{strings.ToLower(value)}; !slices.Contains(hardware.Fabrics, r.Fabrics[0]) {
			return wants(textutil.Either(hardware.Fabrics))
		}
	case "algorithm":
		r.Algorithms = []string{strings.ToLower(value)}
	case "nodes", "ranks":
		count, err := strconv.Atoi(value)
		if err != nil || count < 1 {
			return wants("a whole number")
		}
		*map[string]*int{"nodes": &r.Nodes, "ranks": &r.Ranks}[key.Value] = count
	case "per_rail":
		if node.Decode(&r.PerRail) != nil {
			return wants("true or false")
		}
	case "variant":
		r.Variant = value
	case "device":
		r.Device = value
	case "cluster":
		r.Cluster = value
	case "size":
		r.size = node
	default:
		if !slices.Contains(r.test.Metrics, key.Value) {
			const keys = "benchmark, tool, gpu, fabric, nodes, ranks, algorithm, per_rail, variant, device, " +
				"cluster, size"
			return key.Errorf("unknown key %q in a threshold; use %s or %s",
				key.Value, keys, strings.Join(r.test.Metrics, ", "))
		}
		if positive(value) == 0 {
			return wants("a number above 0, without a unit")
		}
		r.Samples = append(r.Samples, benchmark.Sample{Metric: key.Value, Value: positive(value)})
	}
	return nil
}

// setSizes gives each figure the size at which or from which it holds.
func (r *thresholdReader) setSizes(entry yamlfile.Node) error {
	r.MainSizeOnly = r.size.IsNull()
	for i := range r.Samples {
		sample, metric := &r.Samples[i], r.spec.Metric(r.Samples[i].Metric)
		if !r.MainSizeOnly {
			sample.SizeBytes, _ = units.ParseSize(r.size.Value)
		}
		switch {
		case metric.IsThresholdOnly() && r.MainSizeOnly:
			return entry.Errorf(`%s holds at one message size; add a line such as "size: 8"`, metric.Name)
		case r.MainSizeOnly:
			sample.SizeBytes = metric.JudgedFrom
		case metric.ThresholdFrom == 0:
			return r.size.Errorf("%s is not judged by size; remove the line", r.Benchmarks[0])
		case metric.IsThresholdOnly():
			if sample.SizeBytes < metric.ThresholdFrom || sample.SizeBytes > metric.ThresholdUpTo {
				return r.size.Errorf("with %s, size takes a size such as 8 or 4K, of at most %s, not %q",
					metric.Name, units.Size(metric.ThresholdUpTo), r.size.Value)
			}
		case sample.SizeBytes < metric.ThresholdFrom:
			return r.size.Errorf("size takes a size such as 8G, of at least %s, not %q%s",
				units.Size(metric.ThresholdFrom), r.size.Value, r.smallSizeAdvice())
		}
	}
	return nil
}

// smallSizeAdvice names the figure by which the test's small messages are judged, if it has one.
func (r *thresholdReader) smallSizeAdvice() string {
	for _, name := range r.test.Metrics {
		if r.spec.Metric(name).IsThresholdOnly() {
			return "; for small messages write a threshold of its own with " + name
		}
	}
	return ""
}

// positive reads a number above 0, and returns 0 for anything else.
func positive(text string) float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err == nil && value > 0 && !math.IsInf(value, 0) {
		return value
	}
	return 0
}
