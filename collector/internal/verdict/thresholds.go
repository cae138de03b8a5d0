package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"fabricbench/collector/result"
)

// Collectives are the benchmarks of nccl-tests and rccl-tests.
var Collectives = words("all_reduce all_gather reduce_scatter alltoall alltoallv broadcast reduce sendrecv gather scatter hypercube")

// figuresOf lists the figures that a threshold can name, by benchmark. It is nil for an unknown one.
func figuresOf(benchmark string) []string {
	switch {
	case slices.Contains(Collectives, benchmark):
		return []string{result.BusBW}
	case isPerftestBandwidth(benchmark) || benchmark == "ib_atomic_bw":
		return []string{result.PeakBW}
	case slices.Contains(words("ib_write_lat ib_send_lat ib_read_lat ib_atomic_lat"), benchmark):
		return []string{result.TypicalLatency}
	case benchmark == "all_to_all" || benchmark == "low_latency":
		return []string{result.DispatchTime, result.CombineTime}
	case benchmark == "intranode":
		return words("dispatch_fp8_nvl_GBps dispatch_bf16_nvl_GBps combine_nvl_GBps")
	case benchmark == "internode":
		return words("dispatch_fp8_rdma_GBps dispatch_bf16_rdma_GBps combine_rdma_GBps")
	}
	return nil
}

// ReadThresholds takes the keys thresholds and slow_below of a configuration file, which is valid YAML.
func (site *Site) ReadThresholds(file string, text []byte) error {
	var config struct {
		Thresholds yaml.Node `yaml:"thresholds"`
		SlowBelow  yaml.Node `yaml:"slow_below"`
	}
	if err := yaml.Unmarshal(text, &config); err != nil {
		return result.YAMLError(file, text, err)
	}
	isSet := func(node yaml.Node) bool { return !node.IsZero() && node.Tag != "!!null" }
	if node := config.SlowBelow; isSet(node) {
		if site.SlowBelow = positive(strings.TrimSuffix(node.Value, "%")); site.SlowBelow <= 1 || site.SlowBelow > 100 {
			return fmt.Errorf("%s:%d: slow_below is a percentage such as 90, not %q", file, node.Line, node.Value)
		}
	}
	if node := config.Thresholds; isSet(node) && node.Kind != yaml.SequenceNode {
		return fmt.Errorf("%s:%d: thresholds is a list; start each with a line such as \"- benchmark: all_reduce\"", file, node.Line)
	}
	for _, entry := range config.Thresholds.Content {
		threshold, line, err := readThreshold(cmp.Or(entry.Alias, entry))
		if err != nil {
			return fmt.Errorf("%s:%d: %w", file, line, err)
		}
		threshold.Source = fmt.Sprintf("%s:%d", file, entry.Line)
		site.Thresholds = append(site.Thresholds, threshold)
	}
	return nil
}

const thresholdKeys = "benchmark, gpu, fabric, nodes, ranks, algorithm, per_rail, variant, device, cluster, size"

func readThreshold(entry *yaml.Node) (r Reference, line int, err error) {
	r = Reference{Basis: result.Threshold, Name: "the site's threshold", slowBelow: 100, lastOnly: true}
	var figures []string
	for pair := range slices.Chunk(entry.Content, 2) {
		if entry.Kind == yaml.MappingNode && pair[0].Value == "benchmark" {
			name := cmp.Or(pair[1].Alias, pair[1]).Value
			r.Benchmarks, figures = []string{name}, figuresOf(name)
			if figures == nil {
				return r, pair[1].Line, fmt.Errorf("unknown benchmark %q; name one as reports do, such as all_reduce, ib_write_bw or low_latency", name)
			}
		}
	}
	if figures == nil {
		return r, entry.Line, fmt.Errorf("a threshold needs a line such as %q", "benchmark: all_reduce")
	}
	var from, least int64 // the size from which it holds, and the least that it may name
	switch figures[0] {
	case result.BusBW:
		from, least = largeSize, keptSize
	case result.PeakBW:
		from, least = perftestSize, 1
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(entry.Content, 2) {
		key, node := pair[0].Value, cmp.Or(pair[1].Alias, pair[1])
		if seen[key] {
			return r, pair[0].Line, fmt.Errorf("this threshold has %s twice; start the next one with \"- benchmark:\"", key)
		}
		seen[key] = true
		value, wanted := node.Value, ""
		count := func(into *int) {
			if *into, err = strconv.Atoi(value); err != nil || *into < 1 {
				wanted = "a whole number"
			}
		}
		switch {
		case node.Kind != yaml.ScalarNode || value == "":
			wanted = "a single value"
		case key == "benchmark":
		case key == "gpu":
			r.GPUs = []string{modelOf(value)}
		case key == "fabric":
			if r.Fabrics = []string{strings.ToLower(value)}; fabricNames[r.Fabrics[0]] == "" {
				wanted = "infiniband, roce, efa, nvlink or tcp"
			}
		case key == "algorithm":
			r.Algorithms = []string{strings.ToLower(value)}
		case key == "nodes":
			count(&r.Nodes)
		case key == "ranks":
			count(&r.Ranks)
		case key == "per_rail":
			if node.Decode(&r.PerRail) != nil {
				wanted = "true or false"
			}
		case key == "variant":
			r.Variant = value
		case key == "device":
			r.Device = value
		case key == "cluster":
			r.Cluster = value
		case key == "size" && least > 0:
			from, r.lastOnly = parseSize(value), false
			if from < least {
				wanted = "a size such as 8G, of at least " + Size(least)
			}
		case key == "size":
			return r, pair[0].Line, fmt.Errorf("%s is not judged by size; remove the line", r.Benchmarks[0])
		case slices.Contains(figures, key):
			r.Points = append(r.Points, Point{Figure: key, Value: positive(value)})
			if positive(value) == 0 {
				wanted = "a number above 0, without a unit"
			}
		default:
			return r, pair[0].Line, fmt.Errorf("unknown key %q in a threshold; use %s or %s", key, thresholdKeys, strings.Join(figures, ", "))
		}
		if wanted != "" {
			return r, node.Line, fmt.Errorf("%s takes %s, not %q", key, wanted, value)
		}
	}
	if r.Points == nil {
		return r, entry.Line, fmt.Errorf("this threshold has no figure; add %s", strings.Join(figures, " or "))
	}
	if r.Nodes == 1 && r.Fabrics != nil {
		return r, entry.Line, errors.New("fabric is that between nodes, so no run on 1 node would match; remove it")
	}
	for i := range r.Points {
		r.Points[i].SizeBytes = from
	}
	return r, 0, nil
}

// positive returns 0 for anything else.
func positive(text string) float64 {
	if value, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && value > 0 && !math.IsInf(value, 0) {
		return value
	}
	return 0
}

// parseSize returns 0 for what is no size.
func parseSize(text string) int64 {
	match := regexp.MustCompile(`(?i)^(\d+) ?(?:([KMG])i?)?B?$`).FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	shift := map[string]int{"K": 10, "M": 20, "G": 30}[strings.ToUpper(match[2])]
	n, err := strconv.ParseInt(match[1], 10, 64-shift)
	if err != nil {
		return 0
	}
	return n << shift
}
