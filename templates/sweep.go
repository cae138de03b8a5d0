package templates

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/benchmark/nccl"
	"fabricbench/collector/hardware"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/containers"
	"fabricbench/templates/internal/job"
)

const (
	acceptance      = "acceptance"
	mainCollectives = "all_reduce,all_gather,reduce_scatter,alltoall"
)

// The settings that a sweep's steps share, as ownSettings takes them.
const (
	largeSizes = "set=min_bytes=256M"
	upTo1G     = "set=max_bytes=1G"
	allReduce  = "set=collective=all_reduce"
	noNVLink   = "env=NCCL_MNNVL_ENABLE=0" // between the nodes
	overNVLink = "env=NCCL_MNNVL_ENABLE=1"
	// A ring sends all data between the nodes. The default algorithm keeps half of it on NVLink.
	ring = "env=NCCL_ALGO=Ring"
)

// IsAcceptance reports whether a name is that of the built-in suite. A site's own suite or workload of that name
// replaces it.
func (c *Catalog) IsAcceptance(name string) bool {
	_, isSuite := c.suites[name]
	return name == acceptance && !isSuite && c.workloads[name] == nil
}

// Sweep is the scripts of a sweep. Each is rendered as a step, which the target's scheduler tells where to run.
type Sweep struct {
	RenderedJob // as it would be for `run`: its needs and warnings hold for the sweep too

	Scripts map[result.SweepTest][]byte
	// PerRail runs after a pair's ring test. It is nil where a node has only one rail, or no RDMA.
	PerRail []byte
	// Unpack starts the container and does nothing in it. It is nil if there is none.
	Unpack []byte
	// Pull only saves a registry's image as a file. It is nil if the runtime needs none, or the file is there.
	Pull        []byte
	Collectives []string // of the run on all nodes
	Markers     []string
	Hardware    result.Hardware
	Program     string // fabricbench on the nodes; empty if they are not to be probed
	AsksForGPUs bool
	NVLinkOff   bool          // the settings say that NVLink does not join the nodes, or must not be used between them
	TimeLimit   time.Duration // of the whole sweep, if the user has given one

	catalog  *Catalog
	name     string
	layers   [][]Setting // the user's
	allNodes []Setting   // the defaults of the run on all nodes
}

// stepSpec says how one of a sweep's scripts differs from the user's job.
type stepSpec struct {
	defaults []Setting      // the user's settings override these
	forced   []Setting      // these override the user's
	adjust   func(*job.Job) // changes what no setting can; it may be nil
}

// ownSettings makes the settings of a sweep or a trial from words such as "nodes=2".
func ownSettings(words ...string) (all []Setting) {
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		all = append(all, Setting{Key: key, Value: value, Origin: "the sweep", IsDefault: true})
	}
	return all
}

// FromSmallSizes returns a layer that makes all of a sweep's steps start at the smallest messages.
func FromSmallSizes() []Setting { return ownSettings("set=min_bytes=8") }

// RenderSweep renders a sweep's scripts. It takes layers as Render does. For an acceptance, the run on all nodes has
// the main collectives at every size.
func (c *Catalog) RenderSweep(forAcceptance bool, layers ...[]Setting) (*Sweep, error) {
	s := &Sweep{catalog: c, name: "sweep", allNodes: ownSettings(largeSizes, allReduce)}
	if forAcceptance {
		s.name = acceptance
		s.allNodes = ownSettings("set=collective=" + mainCollectives)
	}
	if err := s.setLayers(layers); err != nil {
		return nil, err
	}
	if err := s.describe(); err != nil {
		return nil, err
	}
	return s, s.renderSteps()
}

// setLayers keeps the user's settings but for those that make a matrix. It refuses flags that a sweep would ignore.
func (s *Sweep) setLayers(layers [][]Setting) error {
	makesMatrix := func(setting Setting) bool { return setting.Key == "vary" || setting.Key == "repeat" }
	for _, layer := range layers {
		for _, setting := range layer {
			if !setting.IsDefault && (makesMatrix(setting) || setting.Key == "core_dumps") {
				return fmt.Errorf("%s is not for a sweep; "+
					"use it with `fabricbench run` on the nodes that the sweep names", setting.Origin)
			}
		}
		s.layers = append(s.layers, slices.DeleteFunc(slices.Clone(layer), makesMatrix))
	}
	return nil
}

// describe chooses the workload, and fills in what holds for every step from the run on all nodes.
func (s *Sweep) describe() error {
	all, err := s.catalog.stack(s.layers)
	if err != nil {
		return err
	}
	cluster, err := job.HardwareOf(all)
	if err != nil {
		return err
	}
	s.Workload = nccl.Tool
	if hardware.Find(cluster.GPU).Vendor() == hardware.AMD {
		s.Workload = nccl.RCCLTool
	}
	whole, err := s.resolve(s.allNodes, nil)
	if err != nil {
		return err
	}
	timed, err := s.resolve(ownSettings("time=unlimited"), nil) // a profile's limit is meant for one benchmark
	if err != nil {
		return err
	}
	s.TimeLimit = time.Duration(timed.Seconds) * time.Second
	s.Markers = whole.Markers()
	s.Hardware = whole.Hardware
	s.Program = whole.Probe
	s.AsksForGPUs = whole.GPUGRES
	joined := whole.Hardware.MultiNodeNVLink
	s.NVLinkOff = joined != nil && !*joined || whole.Env["NCCL_MNNVL_ENABLE"] == "0" || s.Workload == nccl.RCCLTool
	s.Collectives, _ = whole.Values["collective"].([]string)
	whole.Commands = whole.Commands[:1] // the image is imported once, however many there are
	rendered, err := renderFiles(whole)
	if err != nil {
		return err
	}
	s.RenderedJob = *rendered
	s.resolveWith = func(forced []Setting) (*job.Job, error) { return s.resolve(s.allNodes, forced) }
	return nil
}

// renderSteps renders the scripts that do not depend on which nodes the sweep gets.
func (s *Sweep) renderSteps() (err error) {
	render := func(spec stepSpec) []byte {
		script, failure := s.renderStep(spec)
		err = cmp.Or(err, failure)
		return script
	}
	s.Scripts = map[result.SweepTest][]byte{
		result.TestAlone: render(stepSpec{defaults: ownSettings(largeSizes), forced: ownSettings(allReduce)}),
		result.TestPair: render(stepSpec{
			defaults: ownSettings(largeSizes, ring),
			forced:   ownSettings(allReduce, noNVLink),
		}),
		result.TestNVLink: render(stepSpec{
			defaults: ownSettings(largeSizes, ring),
			forced:   ownSettings(allReduce, overNVLink),
		}),
		result.TestRail: render(stepSpec{
			defaults: ownSettings(largeSizes, ring, upTo1G),
			forced:   ownSettings(allReduce, noNVLink, "gpus_per_node=1"),
			adjust:   func(j *job.Job) { j.TaskLibrary, j.Task = "rail", "  use_rail" },
		}),
	}
	if s.Needs.GPUsPerNode > 1 && s.Hardware.Fabric != hardware.TCP {
		s.PerRail = render(stepSpec{
			defaults: ownSettings(largeSizes, upTo1G),
			forced:   ownSettings(allReduce, "set=per_rail=true"),
		})
	}
	if s.Runtime != containers.None {
		s.Unpack = render(stepSpec{forced: ownSettings("gpus_per_node=1"), adjust: runOnly([]string{"true"})})
	}
	if s.Needs.Pulls && s.Runtime != containers.None {
		s.Pull = render(stepSpec{adjust: runOnly()})
	}
	return err
}

// runOnly returns an adjustment that replaces the benchmark, and so needs none of its files.
func runOnly(commands ...[]string) func(*job.Job) {
	return func(j *job.Job) {
		j.Commands = commands
		j.HostFiles = nil
	}
}

// LargeScripts are the scripts of the runs on all nodes, whose sizes depend on their number.
type LargeScripts struct {
	All      []byte // on whichever path the settings choose
	OverNICs []byte
	InDomain []byte // on the nodes of one domain, over NVLink
}

// LargeScripts renders them for a sweep of so many nodes.
func (s *Sweep) LargeScripts(nodes int) (scripts LargeScripts, err error) {
	render := func(nodes int, settings ...string) []byte {
		forced := ownSettings(append(settings, "nodes="+strconv.Itoa(nodes))...)
		script, failure := s.renderStep(stepSpec{defaults: s.allNodes, forced: forced})
		err = cmp.Or(err, failure)
		return script
	}
	scripts.All = render(nodes)
	scripts.OverNICs = render(nodes, noNVLink)
	scripts.InDomain = render(min(nodes, hardware.RackNodes), overNVLink)
	return scripts, err
}

// ThresholdScript renders a step of the shape that one of the site's thresholds is for.
func (s *Sweep) ThresholdScript(shape result.Shape) ([]byte, error) {
	forced := ownSettings(
		"nodes="+strconv.Itoa(shape.Nodes),
		"set=collective="+shape.Benchmark,
		"set=per_rail="+strconv.FormatBool(shape.PerRail),
	)
	if shape.Algorithm != "" {
		forced = append(forced, ownSettings("env=NCCL_ALGO="+shape.Algorithm)...)
	}
	return s.renderStep(stepSpec{defaults: ownSettings("set=min_bytes=128M"), forced: forced})
}

// resolve makes a job of the defaults, then the user's settings, and then the forced ones.
func (s *Sweep) resolve(defaults, forced []Setting) (*job.Job, error) {
	defaults = append(ownSettings("label="+s.name), defaults...)
	forced = append(ownSettings("core_dumps=false", "segment=0", "set=per_rail=false", "set=rank_per=gpu"), forced...)
	attempt := func(defaults []Setting) (*job.Job, error) {
		layers := slices.Concat([][]Setting{defaults}, s.layers, [][]Setting{forced})
		return s.catalog.resolve(s.Workload, append([]string{s.Workload}, GPUWorkloads...), layers, job.Cell{})
	}
	if resolved, err := attempt(defaults); err == nil {
		return resolved, nil
	}
	// The user's sizes may contradict the default ones.
	return attempt(slices.DeleteFunc(defaults, setsSize))
}

func setsSize(s Setting) bool {
	name, _, _ := strings.Cut(s.Value, "=")
	return s.Key == "set" && (name == "min_bytes" || name == "max_bytes")
}

func (s *Sweep) renderStep(spec stepSpec) ([]byte, error) {
	step, err := s.resolve(spec.defaults, append(ownSettings("nodelist=", "nodes=2", "probe=none"), spec.forced...))
	if err != nil {
		return nil, err
	}
	step.IsStep = true
	step.Seconds = 0 // the driver limits each step
	if spec.adjust != nil {
		spec.adjust(step)
	}
	rendered, err := renderFiles(step)
	if err != nil {
		return nil, err
	}
	return rendered.Script, nil
}

// Allocation is the one job in which a sweep runs.
type Allocation struct {
	Hosts []string
	// InsteadOfList are options for sbatch with which their number is asked for, and not their names.
	InsteadOfList []string
	Partition     string
	Minutes       int // unless the user has given a time
	// WaitSeconds is how long it may queue. Slurm then removes it, even if nobody follows the job.
	WaitSeconds int
	Driver      []string // a command line
}

// Batch renders the job that runs the driver.
func (s *Sweep) Batch(a Allocation) (*RenderedJob, error) {
	defaults := ownSettings("time="+strconv.Itoa(a.Minutes), "sbatch=--job-name=fabricbench-"+s.name)
	forced := ownSettings(
		"nodelist="+hostlist.Compress(a.Hosts),
		"partition="+a.Partition,
		"sbatch=--no-kill",
		"sbatch=--no-requeue",
	)
	if a.InsteadOfList != nil {
		forced = append(forced, ownSettings("nodelist=", "nodes="+strconv.Itoa(len(a.Hosts)))...)
	}
	for _, option := range a.InsteadOfList {
		forced = append(forced, ownSettings("sbatch="+option)...)
	}
	batch, err := s.resolve(defaults, forced)
	if err == nil && batch.Seconds > 0 {
		deadline := fmt.Sprintf("sbatch=--deadline=now+%d", batch.Seconds+a.WaitSeconds)
		batch, err = s.resolve(defaults, append(forced, ownSettings(deadline)...))
	}
	if err != nil {
		return nil, err
	}
	batch.SweepDriver = slices.Concat([]string{cmp.Or(s.Program, a.Driver[0])}, a.Driver[1:])
	return renderFiles(batch)
}
