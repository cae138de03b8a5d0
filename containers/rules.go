package containers

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/hardware"
)

// Problem is a reason to doubt a recipe or a job, with what to do about it.
type Problem struct {
	Fatal bool // known to fail, and not just untried
	Text  string
}

// Fatalf returns a problem that is known to fail.
func Fatalf(format string, args ...any) Problem {
	return Problem{Fatal: true, Text: fmt.Sprintf(format, args...)}
}

// Check compares the pins with each other and with the cluster. A commit or a branch has no version to compare, so it
// passes. onHost leaves out what concerns only an image's own ROCm, Ubuntu and EFA software; the pin of CUDA then
// stands for the hosts'.
func (r *Recipe) Check(onHost bool) []Problem {
	c := checker{Recipe: r, cuda: r.release("cuda")}
	c.driver()
	if !onHost {
		c.base()
		c.efa()
		c.rdmaCore()
		c.rocm()
	}
	c.architectures()
	c.openMPI()
	c.nccl()
	c.torch()
	c.kernels()
	c.pplxKernels()
	c.needs()
	c.branches()
	return c.problems
}

// fatalOnHost counts the fatal problems of a build on the hosts.
func (r *Recipe) fatalOnHost() int {
	return len(slices.DeleteFunc(r.Check(true), func(p Problem) bool { return !p.Fatal }))
}

// checker collects the problems of a recipe. Each of its methods is a group of rules.
type checker struct {
	*Recipe
	cuda     release
	problems []Problem
}

// refuse adds a fatal problem if a condition holds, and warn adds one that is not fatal. In their text, a component's
// name in braces stands for its pin.
func (c *checker) refuse(when bool, format string, args ...any) { c.add(when, true, format, args) }
func (c *checker) warn(when bool, format string, args ...any)   { c.add(when, false, format, args) }

func (c *checker) add(when, fatal bool, format string, args []any) {
	if !when {
		return
	}
	pinOf := func(field string) string { return c.pins[strings.Trim(field, "{}")] }
	text := tagField.ReplaceAllStringFunc(fmt.Sprintf(format, args...), pinOf)
	c.problems = append(c.problems, Problem{fatal, text})
}

func (c *checker) base() {
	ubuntu := c.release("ubuntu")
	c.refuse(ubuntu.below("22.04"),
		"the stages need Ubuntu 22.04 or later, not {ubuntu}; use --pin ubuntu=%s", c.defaults["ubuntu"])
	c.refuse(ubuntu.atLeast("24.04") && c.cuda.below("12.5.1"),
		"NVIDIA has no CUDA {cuda} image for Ubuntu {ubuntu}; use --pin cuda=%s", c.defaults["cuda"])
	c.refuse(c.has("uccl") && ubuntu.below("24.04"),
		"UCCL-EP builds for Python 3.12, which Ubuntu {ubuntu} lacks; use --pin ubuntu=24.04")
}

// cudaFor gives, for each architecture, the first release of CUDA that compiles for it, and one to suggest.
var cudaFor = map[string]struct{ first, suggested string }{
	"80":   {"11.0", "12.8.1"},
	"86":   {"11.1", "12.8.1"},
	"89":   {"11.8", "12.8.1"},
	"90":   {"11.8", "12.8.1"},
	"90a":  {"12.0", "12.8.1"},
	"100":  {"12.8", "12.8.1"},
	"100a": {"12.8", "12.8.1"},
	"103":  {"12.9", "13.0.2"},
	"103a": {"12.9", "13.0.2"},
	"120":  {"12.8", "12.8.1"},
	"120a": {"12.8", "12.8.1"},
}

// smPins are the components that list NVIDIA architectures.
var smPins = []string{"sm", "kernel-sm"}

// splitSM divides a list into the architectures that a CUDA compiles for and those that came after it.
func splitSM(list string, cuda release) (supported, tooNew []smTarget) {
	for _, target := range parseSM(list) {
		if needed, known := cudaFor[target.name()]; known && cuda.below(needed.first) {
			tooNew = append(tooNew, target)
		} else {
			supported = append(supported, target)
		}
	}
	return supported, tooNew
}

// covers reports whether any of the targets runs on a GPU without PTX.
func covers(targets []smTarget, gpu int) bool {
	return slices.ContainsFunc(targets, func(t smTarget) bool { return t.runsOn(gpu) })
}

// listsSMBelow reports whether a pin has an architecture older than sm.
func (c *checker) listsSMBelow(pin string, sm int) bool {
	return slices.ContainsFunc(parseSM(c.pins[pin]), func(t smTarget) bool { return t.number < sm })
}

func (c *checker) architectures() {
	gpu := hardware.Find(c.Cluster.GPU).SM()
	for _, pin := range smPins {
		c.cudaCompiles(pin, gpu)
		c.gpuRuns(pin, gpu)
	}
	needed, known := cudaFor[strconv.Itoa(gpu)]
	c.warn(c.pins["sm"] != "" && known && c.cuda.below(needed.first),
		"CUDA {cuda} is older than the %s, which came with %s; it runs code built for an earlier GPU at best",
		c.Cluster.GPU, needed.first)
}

// cudaCompiles checks that the pinned CUDA knows every architecture of a pin.
func (c *checker) cudaCompiles(pin string, gpu int) {
	if supported, tooNew := splitSM(c.pins[pin], c.cuda); tooNew != nil {
		newest := slices.MaxFunc(tooNew, func(a, b smTarget) int {
			return strings.Compare(cudaFor[a.name()].first, cudaFor[b.name()].first)
		}).name()
		advice := "--pin cuda=" + cudaFor[newest].suggested
		if supported != nil && (gpu == 0 || covers(supported, gpu)) {
			advice += ", or build for fewer GPUs with --pin " + pin + "=" + joinSM(supported, smTarget.String, ",")
		}
		c.refuse(true, "CUDA {cuda} cannot compile for sm_%s, which needs CUDA %s; use %s",
			newest, cudaFor[newest].first, advice)
	}
	c.refuse(c.cuda.atLeast("13.0") && c.listsSMBelow(pin, 75),
		"CUDA {cuda} compiles for nothing below sm_75; use --pin cuda=12.8.1")
}

// gpuRuns checks that a pin has code for the cluster's GPU.
func (c *checker) gpuRuns(pin string, gpu int) {
	targets := parseSM(c.pins[pin])
	if targets == nil || gpu == 0 || covers(targets, gpu) || pin == "kernel-sm" && gpu < 90 {
		return
	}
	viaPTX := slices.ContainsFunc(targets, func(t smTarget) bool { return t.compilesFor(gpu) })
	c.warn(viaPTX,
		"%s={%[1]s} suits the %s only through PTX, which the driver compiles at every start; use --pin %[1]s=%[3]d",
		pin, c.Cluster.GPU, gpu)
	c.refuse(!viaPTX,
		"%s={%[1]s} has no code for the %s (sm_%d), so no kernel would start; use --pin %[1]s=%[3]d",
		pin, c.Cluster.GPU, gpu)
}

func (c *checker) openMPI() {
	c.refuse(c.SupportsPMI2() && c.release("openmpi").atLeast("5.0"),
		"Open MPI {openmpi} has no PMI-2, so with mpi=pmi2 each rank would run alone; use --pin openmpi=4.1.8")
}

func (c *checker) nccl() {
	nccl := c.release("nccl")
	cuda13 := c.cuda.atLeast("13.0")
	blackwell := slices.ContainsFunc(parseSM(c.pins["sm"]), func(t smTarget) bool { return t.number >= 100 })
	c.refuse(cuda13 && nccl.below("2.27.7"),
		"CUDA {cuda} needs NCCL 2.27.7 or later, not {nccl}; use --pin nccl=%s", c.defaults["nccl"])
	c.refuse(!cuda13 && blackwell && nccl.below("2.25.1"),
		"NCCL {nccl} does not know Blackwell (sm_100 and up), which needs 2.25.1; use --pin nccl=%s, or --pin sm=80,90",
		c.defaults["nccl"])
	c.refuse(cuda13 && c.release("nccl-tests").below("2.16.10"),
		"CUDA {cuda} needs C++17, which nccl-tests {nccl-tests} does not select; use --pin nccl-tests=v2.18.3")
	c.refuse(cuda13 && c.release("perftest").below("25.07"),
		"perftest {perftest} does not compile with CUDA {cuda}, whose cuCtxCreate takes a fourth argument; "+
			"use --pin cuda=12.8.1")
}

// efaReleases gives the newest NCCL with which each installer's plugin is known to work.
var efaReleases = []struct{ installer, nccl string }{
	{"1.43.2", "2.27"}, {"1.45.0", "2.28"}, {"1.48.0", "2.30"}, {"1.50.0", "2.31"},
}

func (c *checker) efa() {
	efa, nccl := c.release("efa"), c.release("nccl")
	if efa.below("1.39") {
		c.refuse(true,
			"EFA installer {efa} does not bring the NCCL plugin, so NCCL would fall back to sockets; use --pin efa=%s",
			c.defaults["efa"])
		return
	}
	c.warn(efa.atLeast("1.51"), "the flags of EFA installer {efa} are unconfirmed; those of 1.50.0 are known")
	c.warn(c.cuda.atLeast("13.0") && efa.below("1.47"),
		"AWS pairs CUDA 13 with EFA installer 1.47.0 or later, not {efa}; use --pin efa=1.48.0")
	for _, known := range efaReleases {
		if nccl != nil && nccl[:2].below(known.nccl+".1") {
			c.warn(known != efaReleases[0] && efa.below(known.installer),
				"NCCL {nccl} is newer than the plugin in EFA installer {efa}; raise the two together with --pin efa=%s",
				known.installer)
			return
		}
	}
	c.warn(efa != nil && nccl != nil,
		"NCCL {nccl} is newer than any that the EFA plugin is known to work with (2.31.2, with --pin efa=1.50.0)")
}

func (c *checker) rdmaCore() {
	c.warn(c.has("cuda") && c.release("rdma-core").below("54.0"),
		"with rdma-core {rdma-core} NCCL cannot use ConnectX-8's Data Direct, which came with 54; "+
			"use --pin rdma-core=%s", c.defaults["rdma-core"])
}

// listsGFX reports whether the pin gfx has one of AMD's architectures.
func (c *checker) listsGFX(architecture string) bool {
	return slices.Contains(strings.Split(c.pins["gfx"], ","), architecture)
}

func (c *checker) rocm() {
	rocm, rccl := c.release("rocm"), c.release("rccl")
	if rocm == nil {
		return
	}
	c.refuse(c.Cluster.Arch == "arm64", "ROCm has no image for arm64; use --arch amd64")
	c.refuse(c.listsGFX("gfx942") && rocm.below("6.0"),
		"gfx942 needs ROCm 6.0 or later, not {rocm}; use --pin rocm=%s", c.defaults["rocm"])
	c.refuse(c.listsGFX("gfx950") && rocm.below("7.0"),
		"gfx950 needs ROCm 7.0 or later, not {rocm}; use --pin rocm=7.0 --pin rccl=rocm-7.0.0")
	c.warn(c.Cluster.GPU == "MI325X" && rocm.below("6.3"),
		"ROCm {rocm} is older than AMD's support for the MI325X; leave the pins of rocm and rccl out")
	c.warn(rccl != nil && !slices.Equal(rccl[:2], rocm[:2]),
		"RCCL {rccl} belongs to another ROCm than {rocm}; use --pin rccl=rocm-%d.%d.0", rocm[0], rocm[1])
}

func (c *checker) kernels() {
	gpu := hardware.Find(c.Cluster.GPU)
	c.refuse(c.has("rccl") && gpu.Vendor() == hardware.AMD && !c.listsGFX(gpu.Architecture),
		"gfx={gfx} has no code for the %s; use --pin gfx=%s", c.Cluster.GPU, gpu.Architecture)
	c.refuse(c.listsSMBelow("kernel-sm", 90),
		"the kernels of %s need sm_90 or later; use --pin kernel-sm=%s", c.Name, c.defaults["kernel-sm"])
}

func (c *checker) pplxKernels() {
	if !c.has("pplx-kernels") {
		return
	}
	nvshmem := c.release("nvshmem")
	c.refuse(nvshmem.atLeast("3.5"),
		"pplx-kernels links libnvshmem.a, which NVSHMEM 3.5 removed; use --pin nvshmem=3.4.5-0")
	c.refuse(c.has("efa") && nvshmem.below("2.10.1"), "NVSHMEM {nvshmem} cannot use EFA; use --pin nvshmem=3.4.5-0")
	c.warn(nvshmem.below("3.4.5"), "NVSHMEM's repository may have no tag {nvshmem}; 3.4.5-0 is known to build")
	c.refuse(c.cuda.atLeast("13.0") && !c.changed("pplx-kernels"),
		"this revision of pplx-kernels goes with CUDA 12, not {cuda}; use --pin cuda=12.8.1")
	c.warn(c.changed("pplx-kernels"),
		"revisions of pplx-kernels after %.7s import nvshmem4py and cuda-core, which are not installed",
		c.defaults["pplx-kernels"])
}

// needs checks the pins against the set's own list of oldest versions.
func (c *checker) needs() {
	sm := hardware.Find(c.Cluster.GPU).SM()
	for _, n := range c.set.Needs {
		c.refuse(sm >= n.FromSM && c.release(n.Pin).below(n.Least),
			"%s needs %s %s or later, not {%[2]s}; use --pin %[2]s=%[4]s", n.By, n.Pin, n.Least, c.defaults[n.Pin])
	}
}

// torchIndex is a CUDA release for which PyTorch publishes wheels, and the first and last PyTorch that has them.
type torchIndex struct{ cuda, first, last string }

func (i torchIndex) name() string { return "cu" + strings.ReplaceAll(i.cuda, ".", "") }

var torchIndexes = []torchIndex{
	{"11.8", "2.0.0", "2.7.1"},
	{"12.1", "2.1.0", "2.5.1"},
	{"12.4", "2.4.0", "2.6.0"},
	{"12.6", "2.6.0", ""},
	{"12.8", "2.7.0", ""},
	{"12.9", "2.8.0", ""},
	{"13.0", "2.9.0", ""},
}

// torchIndex returns the newest index that is not newer than the image's CUDA.
func (r *Recipe) torchIndex() torchIndex {
	chosen := torchIndexes[0]
	for _, index := range torchIndexes {
		if r.release("cuda").atLeast(index.cuda) {
			chosen = index
		}
	}
	return chosen
}

func (c *checker) torch() {
	const noWheel = "PyTorch {torch} has no %s wheel for CUDA {cuda}; use --pin torch=%s"
	torch, index := c.release("torch"), c.torchIndex()
	c.refuse(torch.below(index.first), noWheel, index.name(), index.first)
	c.refuse(index.last != "" && torch.atLeast(index.last+".1"), noWheel, index.name(), index.last)
}

var tagOrCommit = regexp.MustCompile(`^([0-9a-f]{7,40}|([a-z]+-?)?\d[\d.-]*(rc\d+)?)$`)

func (c *checker) branches() {
	for _, name := range c.Components() {
		isOwnRepository := c.own != nil && c.own.Git != "" && c.own.Name == name
		isUnlistedStage := c.has(name) && componentIndex(name) == len(components)
		fromGit := isOwnRepository || isUnlistedStage || strings.HasSuffix(componentNamed(name).arg, "_REF")
		c.warn(fromGit && !tagOrCommit.MatchString(c.pins[name]),
			"%s={%[1]s} is a branch, so two builds with one tag may differ, and its version cannot be checked; "+
				"pin a commit instead", name)
	}
}
