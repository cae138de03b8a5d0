package containers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// component is something that can be pinned.
type component struct {
	name string
	// arg is the Dockerfile's ARG. It avoids NCCL_VERSION, which the CUDA base sets as a variable that
	// podman prefers to an ARG, and PYTORCH_VERSION, which makes Pyxis rewrite the rank variables.
	arg     string
	aliases []string
	// normalize gives upstream's spelling of what the user typed, or "" if it is no version of this.
	normalize func(string) string
	example   string
	// asArg turns the pin into the ARG's value, where the two differ.
	asArg func(string) string
}

// components are in the order in which they are built and listed.
var components = []component{
	{name: "cuda", arg: "CUDA_VERSION", normalize: numbered(3, ""), example: "12.8.1"},
	{name: "rocm", arg: "ROCM_VERSION", normalize: numbered(2, ""), example: "6.4.3"},
	{name: "ubuntu", arg: "UBUNTU_VERSION", normalize: matching(`\d\d\.04`), example: "24.04"},
	{name: "gdrcopy", arg: "GDRCOPY_REF", normalize: gitRef(numbered(2, "v")), example: "v2.5.1"},
	{name: "efa", arg: "EFA_INSTALLER_VERSION", aliases: []string{"efa-installer"},
		normalize: numbered(3, ""), example: "1.48.0"},
	{name: "rdma-core", arg: "RDMA_CORE_REF", normalize: gitRef(numbered(2, "v")), example: "v56.1"},
	{name: "ucx", arg: "UCX_VERSION", normalize: numbered(3, ""), example: "1.16.0"},
	{name: "openmpi", arg: "OPENMPI_VERSION", aliases: []string{"ompi", "open-mpi"},
		normalize: numbered(3, ""), example: "5.0.8"},
	{name: "nccl", arg: "NCCL_REF", normalize: gitRef(packaged("-1")), example: "v2.27.7-1"},
	{name: "nccl-tests", arg: "NCCL_TESTS_REF", normalize: gitRef(numbered(3, "v")), example: "v2.18.3"},
	{name: "rccl", arg: "RCCL_REF", normalize: gitRef(numbered(3, "rocm-")), example: "rocm-6.4.3"},
	{name: "rccl-tests", arg: "RCCL_TESTS_REF", normalize: gitRef(anyVersion), example: "40b1b17"},
	{name: "perftest", arg: "PERFTEST_REF", normalize: gitRef(anyVersion), example: "25.04.0-0.84"},
	{name: "nvshmem", arg: "NVSHMEM_REF", normalize: gitRef(packaged("-0")), example: "3.4.5-0"},
	{name: "torch", arg: "TORCH_VERSION", aliases: []string{"pytorch"}, normalize: numbered(3, ""), example: "2.9.1"},
	{name: "pplx-kernels", arg: "PPLX_KERNELS_REF", aliases: []string{"pplx"},
		normalize: gitRef(anyVersion), example: "12cecfd"},
	{name: "uccl", arg: "UCCL_REF", aliases: []string{"uccl-ep"}, normalize: gitRef(anyVersion), example: "da914a2"},
	{name: "nvbandwidth", arg: "NVBANDWIDTH_REF", normalize: gitRef(numbered(2, "v")), example: "v0.8"},
	{name: "gpu-burn", arg: "GPU_BURN_REF", normalize: gitRef(anyVersion), example: "3ead140"},
	{name: "dcgm", arg: "DCGM_VERSION", normalize: matching(`4\.\d{1,3}\.\d{1,3}`), example: "4.4.2"},
	{name: "sm", arg: "NVCC_GENCODE", normalize: smList(smTarget.String, ","), example: "90,100",
		asArg: smList(smTarget.gencode, " ")},
	{name: "kernel-sm", arg: "TORCH_CUDA_ARCH_LIST", normalize: smList(smTarget.String, ","), example: "90a+PTX,100",
		asArg: smList(smTarget.torch, ";")},
	{name: "gfx", arg: "GPU_TARGETS", normalize: matching(`gfx[0-9a-f]+(,gfx[0-9a-f]+)*`), example: "gfx90a,gfx942"},
}

// releases names the commits that stand for one.
var releases = map[string]string{
	"df2814155acfba6227534dd81a8bf338da9e55f2": "3.4.5-0",
	"82fc4e8c6afa0babb8687793678f615b3b8d793e": "0.10.0",
}

// componentNamed returns a component by its name or alias. Any other name is that of a Python package or of a
// plug-in's own pin, whose versions have no set form.
func componentNamed(name string) component {
	if i := componentIndex(name); i < len(components) {
		return components[i]
	}
	arg := strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_VERSION"
	return component{name: name, arg: arg, normalize: anyVersion, example: "1.2.3"}
}

// componentIndex returns a component's place in the build. An unknown one comes last.
func componentIndex(name string) int {
	for i, c := range components {
		if c.name == name || slices.Contains(c.aliases, name) {
			return i
		}
	}
	return len(components)
}

// ComponentName gives a component's own name for the ways in which people write it, such as EFA_INSTALLER.
func ComponentName(typed string) string {
	return componentNamed(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(typed)), "_", "-")).name
}

func matching(pattern string) func(string) string {
	whole := regexp.MustCompile(`^(?:` + pattern + `)$`)
	return whole.FindString
}

// anyVersion admits nothing that means something to a shell, a Dockerfile or an image's tag.
var anyVersion = matching(`\w[\w.-]{0,63}`)

// numbered takes a version of at least so many numbers, and gives it upstream's prefix.
func numbered(parts int, prefix string) func(string) string {
	numbers := matching(fmt.Sprintf(`\d{1,4}(\.\d{1,4}){%d,3}`, parts-1))
	return func(text string) string {
		if bare := numbers(strings.TrimPrefix(strings.TrimPrefix(text, prefix), "v")); bare != "" {
			return prefix + bare
		}
		return ""
	}
}

// packaged normalizes NVIDIA's tags, which end in a packaging number that people leave out.
func packaged(usual string) func(string) string {
	tag := regexp.MustCompile(`^v?(\d{1,4}\.\d{1,4}\.\d{1,4})(-\d{1,2})?$`)
	return func(text string) string {
		match := tag.FindStringSubmatch(text)
		switch {
		case match == nil:
			return ""
		case match[2] == "":
			return "v" + match[1] + usual
		}
		return "v" + match[1] + match[2]
	}
}

// gitRef takes a commit or a branch as well as a tag.
func gitRef(tag func(string) string) func(string) string {
	return func(text string) string {
		if parseRelease(text) != nil {
			return tag(text)
		}
		return anyVersion(text)
	}
}

func smList(format func(smTarget) string, separator string) func(string) string {
	return func(list string) string { return joinSM(parseSM(list), format, separator) }
}
