package judge

import (
	"cmp"
	"fmt"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/collector/units"
)

// assumptions says what a published figure or a ceiling takes for granted of a run.
func (c *class) assumptions() string {
	switch {
	case c.Fabric == hardware.NVLink && c.Hardware.MultiNodeNVLink == nil:
		return "one NVLink rack; --multi-node-nvlink=false says otherwise"
	case c.Fabric == hardware.NVLink || c.Nodes < 2 || c.spec.Subject == benchmark.EachGPU:
		return ""
	}
	var assumed []string
	if c.Fabric == "" {
		assumed = append(assumed, "InfiniBand (EFA would give the same verdict)")
	}
	if c.spec.Subject == benchmark.GPULinks && (c.Hardware.NICs == 0 || c.Hardware.NICGbps == 0) {
		assumed = append(assumed, "the NICs that are usual for the "+c.GPU)
	}
	if assumed == nil {
		return ""
	}
	return strings.Join(assumed, ", with ") + "; a profile says what the cluster has"
}

// whyNoSamples says why a run has nothing to judge.
func (c *class) whyNoSamples() string {
	if c.spec.Subject == benchmark.Anything {
		return "the run has none of its tool's metrics"
	}
	return cmp.Or(c.spec.WhyUnjudged(&c.Conditions, false), "the run has no figure that measures a link")
}

// whyNoReference says what would give a run one.
func (c *class) whyNoReference() string {
	const own = "; set a threshold, or bless a job that you trust"
	if reason := c.spec.WhyUnjudged(&c.Conditions, true); reason != "" {
		return reason
	}
	isOfGPUs := c.spec.Subject == benchmark.GPULinks
	switch {
	case c.Benchmark == "":
		return "the log does not name the " + cmp.Or(c.spec.TestNoun, "test") + "; give --benchmark"
	case c.spec.Subject == benchmark.EachGPU && c.GPU == "":
		return "the log does not name the GPU; give --profile or --gpu"
	case c.spec.Subject == benchmark.EachGPU:
		return "no limit is known for this test on the " + c.GPU + own
	case !isOfGPUs && c.Nodes == 0:
		return "no figure is published for this test" + own +
			" (give --nodes to compare it with published figures and history)"
	case !isOfGPUs:
		return "no figure is published for this test" + own
	case c.GPU == "":
		return "the log does not name the GPU; give --profile or --gpu"
	case c.Nodes == 0 || c.Ranks == 0:
		return "the log does not say how many nodes ran; give --nodes"
	case c.NICRateUnknown():
		return "nodes of the " + c.GPU + " come with several kinds of NIC; give --profile or --nic-gbps"
	case c.Model().Board.GPUs == 0:
		return "no figure is published for the " + c.GPU + own
	}
	return "no figure is published for this node count and these settings" + own
}

// whyNotCovered says why a reference for a run's shape could not be checked.
func (c *class) whyNotCovered(r *benchmark.Reference) string {
	first := r.Samples[0]
	switch size := units.Size(first.SizeBytes); {
	case first.SizeBytes == 0:
		return fmt.Sprintf("it lacks %s, the figure of %s", first.Metric, r.Name)
	case c.spec.Metric(first.Metric).LowerIsBetter:
		return fmt.Sprintf("it has no %s at %s, the size of %s", first.Metric, size, r.Name)
	default:
		return fmt.Sprintf("its largest message is below %s, the minimum for %s", size, r.Name)
	}
}

// Describe names a shape: "all_reduce on 2 nodes of 8 H100 over InfiniBand".
func Describe(s result.Shape) string {
	spec := registry.Find(s.Tool, nil)
	text := cmp.Or(s.Benchmark, "an unnamed "+cmp.Or(spec.TestNoun, "test"))
	if spec.Title != "" {
		text = s.Tool + " " + text
	}
	switch gpus := cmp.Or(s.GPU, "GPUs"); {
	case s.Device != "":
		text += " on " + s.Device
	case spec.Subject == benchmark.NICPair:
	case s.Nodes > 0 && s.Ranks > 0 && s.Ranks%s.Nodes == 0:
		text += fmt.Sprintf(" on %s of %d %s", textutil.Plural(s.Nodes, "node"), s.Ranks/s.Nodes, gpus)
	case s.Ranks > 0:
		text += fmt.Sprintf(" on %d %s", s.Ranks, gpus)
	case s.Nodes > 0:
		text += " on " + textutil.Plural(s.Nodes, "node")
	}
	if s.Fabric != "" {
		text += " over " + hardware.FabricName(s.Fabric)
	}
	if s.PerRail {
		text += ", per rail"
	}
	if s.Algorithm != "" {
		text += ", algorithm " + s.Algorithm
	}
	if s.Variant != "" {
		text += ", " + s.Variant
	}
	if s.Setup != "" && s.Setup != spec.UsualSetup {
		text += ", " + s.Setup
	}
	return text
}

// AsRun returns a run's shape with the fabric that it took, not that which it should have.
func AsRun(j *result.Judgement) result.Shape {
	shape := j.Shape
	if j.FellBack {
		shape.Fabric = hardware.TCP
	}
	return shape
}
