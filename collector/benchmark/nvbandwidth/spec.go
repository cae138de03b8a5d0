// Package nvbandwidth describes NVIDIA's nvbandwidth, which measures copies between a host and its GPUs, between
// those, and across an NVLink domain. Each of its tests is a run.
package nvbandwidth

import (
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/hardware"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/collector/units"
)

// Tool is the value of Run.Tool.
const Tool = "nvbandwidth"

// The metrics.
const (
	bandwidth = "copy_GBps"
	latency   = "access_ns"
)

// Spec describes nvbandwidth.
var Spec = pergpu.NewSpec(benchmark.Spec{
	Tools: []string{Tool},
	Metrics: []benchmark.Metric{
		{Metric: result.Metric{Name: bandwidth, Label: "copies", Unit: "GB/s"}, PlausiblePercent: 140},
		{Metric: result.Metric{Name: latency, Label: "memory accesses", Unit: "ns", LowerIsBetter: true}},
	},
	Tests: tests(),
	Format: parse.Format{
		Keywords:  keywords,
		Documents: []string{Tool},
		NewReader: func(shared *parse.Shared) parse.Reader {
			return &reader{pergpu.Reader[state]{Shared: shared, Tool: Tool}}
		},
	},
	Judging: benchmark.Judging{
		Describe:   describe,
		Ceilings:   ceilings,
		PeersAgree: peersAgree,
		Exercised:  exercised,
	},
	Display: benchmark.Display{
		Options:    []benchmark.Option{{Name: directionsOption, Format: "%s directions added up"}},
		UsualSetup: bothSetup,
		SlowAdvice: slowAdvice,
	},
})

// tests lists those that a threshold can name. A test that is not here is read all the same.
func tests() (all []benchmark.Test) {
	add := func(metric string, names ...string) {
		for _, name := range names {
			all = append(all, benchmark.Test{Name: name, Metrics: []string{metric}})
		}
	}
	for _, engine := range []string{"_ce", "_sm"} {
		for _, copies := range []string{"_memcpy", "_bidirectional_memcpy"} {
			for _, ends := range []string{"host_to_device", "device_to_host", "all_to_host", "host_to_all"} {
				add(bandwidth, ends+copies+engine)
			}
			for _, ends := range []string{"device_to_device", "multinode_device_to_device"} {
				add(bandwidth, ends+copies+"_read"+engine, ends+copies+"_write"+engine)
			}
		}
		for _, ends := range []string{"all_to_one", "one_to_all"} {
			add(bandwidth, ends+"_read"+engine, ends+"_write"+engine)
		}
	}
	add(bandwidth, "device_local_copy")
	add(latency, "host_device_latency_sm", "device_to_device_latency_sm")
	return all
}

// path is what a test's copies have to themselves.
type path int

const (
	sharedPath path = iota // none, so the figure depends on the server's design
	hostLink
	gpuLinks
	ownMemory
)

var gpuToGPU = textutil.LazyRegexp(
	`^(?:multinode_)?device_to_device_(?:bidirectional_)?memcpy_(?:read|write)_(?:ce|sm)$`)

func pathOf(test string) path {
	switch {
	case strings.HasPrefix(test, "host_to_device_memcpy_"), strings.HasPrefix(test, "device_to_host_memcpy_"):
		return hostLink
	case gpuToGPU().MatchString(test):
		return gpuLinks
	case test == "device_local_copy":
		return ownMemory
	}
	return sharedPath
}

// bothSetup is the Setup of a run that adds up both directions.
const bothSetup = "both directions"

// leastBuffer is the smallest copy that fills a link.
const leastBuffer = 64 * units.MiB

func describe(job *result.Job, run *result.Run, c *benchmark.Conditions) {
	pergpu.CountGPUs(run, c)
	if run.Options[directionsOption] != "" {
		c.Setup = bothSetup
	}
	if size, err := units.ParseSize(job.Parameters["buffer"]); err == nil && size < leastBuffer {
		c.AddWork("buffer=" + job.Parameters["buffer"])
	}
}

// ceilings returns what the link or the memory allows. Healthy GPUs reach 80% to 92% of it.
func ceilings(c *benchmark.Conditions) []*benchmark.Reference {
	board := c.Model().Board
	var name string
	var limit float64
	switch pathOf(c.Benchmark) {
	case hostLink:
		name, limit = "link to its host", board.HostGBps
	case gpuLinks:
		name, limit = "NVLinks", board.LinkGBps
	case ownMemory: // a copy reads and writes
		name, limit = "memory", board.MemoryGBps/2
	}
	if c.Setup == bothSetup {
		limit *= 2
	}
	if limit == 0 || c.Variant != "" {
		return nil
	}
	return []*benchmark.Reference{
		benchmark.Ceiling("the "+c.GPU+"'s "+name, benchmark.Sample{Metric: bandwidth, Value: limit}),
	}
}

// peersAgree is false between cards, where some pairs are nearer to each other than others.
func peersAgree(r *result.GPUResult) bool {
	path := pathOf(r.Test)
	if path == gpuLinks {
		return isAcrossNodes(r.Test) || hardware.Find(r.Model).Board.GPUs > 0
	}
	return path != sharedPath
}

func exercised(c *benchmark.Conditions) string {
	switch path := pathOf(c.Benchmark); {
	case isAcrossNodes(c.Benchmark):
		return "NVLink across " + textutil.Plural(c.Nodes, "node") + "; no NIC and no link to a host"
	case path == hostLink:
		return "each GPU's link to its host"
	case path == gpuLinks:
		return "the links between the GPUs within each node; no NIC"
	case path == ownMemory:
		return "each GPU's own memory; no link"
	}
	return ""
}

func slowAdvice(shape result.Shape) string {
	if pathOf(shape.Benchmark) == hostLink {
		return "Look for PCIe links that are narrow or of an older generation with `fabricbench probe`. " +
			"If the servers are built so, set a threshold."
	}
	return "Look for NVLinks that are down and GPUs that are throttled with `fabricbench probe`."
}
