package containers

import (
	"fabricbench/collector/hardware"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pinned takes "SET", then any "component=version", and "GPU:", "arch:" or "driver:" with a value.
func pinned(t *testing.T, text string) *Recipe {
	t.Helper()
	words := strings.Fields(text)
	r := NewRecipe("image", words[0], nil)
	for _, word := range words[1:] {
		if fact, value, isFact := strings.Cut(word, ":"); isFact {
			fields := map[string]*string{"GPU": &r.Cluster.GPU, "arch": &r.Cluster.Arch, "driver": &r.Cluster.Driver}
			*fields[fact] = value
			continue
		}
		name, version, _ := strings.Cut(word, "=")
		if err := r.Pin(ComponentName(name), version); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func TestTags(t *testing.T) {
	const pplx, uccl = "efa1.43.2-ncclv2.27.7-1-testsv2.16.9-nvshmem3.4.5-0", "efa1.48.0-ucclda914a2-cu13"
	for recipe, want := range map[string]string{
		"pplx-kernels-efa": pplx,
		"pplx-kernels-efa NCCL=2.27.7 EFA_INSTALLER=v1.43.2 nvshmem=3.4.5 pplx=12cecfda kernel-sm=9.0a+PTX;10.0": pplx,
		"pplx-kernels-efa nccl=2.28.9":      strings.Replace(pplx, "2.27.7", "2.28.9", 1),
		"pplx-kernels-efa nvshmem=devel":    strings.Replace(pplx, "3.4.5-0", "devel", 1),
		"pplx-kernels-efa arch:arm64":       pplx + "-arm64",
		"uccl-ep-efa":                       uccl,
		"uccl-ep-efa uccl=da914a2 GPU:B300": uccl,
	} {
		if got := pinned(t, recipe).tag(); got != want {
			t.Errorf("%s: got %s, want %s", recipe, got, want)
		}
	}
}

func TestEveryChangedPinChangesTheTagAndTheDockerfile(t *testing.T) {
	others := map[string][]string{
		"sm":        {"90", "90+PTX"},
		"kernel-sm": {"90a", "90"},
		"dcgm":      {"4.9.8", "4.9.9"},
		"gfx":       {"gfx90a", "gfx950"},
		"ubuntu":    {"20.04", "26.04"},
		"uccl":      {"da914a21", "da914a22", "a-branch-with-a-long-name-1", "a-branch-with-a-long-name-2"},
	}
	validTag := regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	seen := map[string]string{}
	for _, set := range Sets() {
		recipes := []string{set}
		for _, component := range pinned(t, set).Components() {
			versions := others[component]
			if versions == nil {
				versions = []string{"13.9.8", "13.9.9"}
			}
			for _, version := range versions {
				recipes = append(recipes, set+" "+component+"="+version)
			}
		}
		for _, recipe := range recipes {
			r := pinned(t, recipe)
			if other := seen[r.tag()]; other != "" || !validTag.MatchString(r.tag()) {
				t.Errorf("%q has the tag %s, which is invalid or that of %q", recipe, r.tag(), other)
			}
			seen[r.tag()] = recipe
		}

		r := pinned(t, set)
		text, err := r.Dockerfile()
		if err != nil {
			t.Fatal(err)
		}
		steps, labels, _ := strings.Cut(string(text), "\nLABEL ")
		for _, arg := range r.arguments() {
			if !strings.Contains(steps, "\nARG "+arg.Name+"=") || !arg.usedIn(steps) || !arg.usedIn(labels) {
				t.Errorf("%s: %s must be an ARG that a step uses and a label names", set, arg.Name)
			}
		}
	}
}

func TestPinsThatAreNoVersions(t *testing.T) {
	for name, version := range map[string]string{
		"cuda": "12.8", "nccl": "2.27", "efa": "latest", "uccl": "a;b",
		"torch": "", "sm": "hopper", "numpy": "$(id)", "nvshmem": "--all",
	} {
		err := NewRecipe("image", "pplx-kernels-efa", nil).Pin(name, version)
		if err == nil || !strings.Contains(err.Error(), "written like") {
			t.Errorf("%s=%s: %v", name, version, err)
		}
	}
}

func problems(r *Recipe) (fatal, all string) {
	for _, problem := range r.Check(false) {
		if all += problem.Text + "\n"; problem.Fatal {
			fatal += problem.Text + "\n"
		}
	}
	return fatal, all
}

func TestTheSetsThemselvesHaveNoProblem(t *testing.T) {
	gpus := map[string][]string{"nvidia": {"", "H100", "B200"}, "amd": {"", "MI300X"}}
	for _, set := range Sets() {
		for _, gpu := range gpus[pinned(t, set).Vendor()] {
			if _, all := problems(pinned(t, set+" driver:580.95.05 GPU:"+gpu)); all != "" {
				t.Errorf("%s on %s: %s", set, gpu, all)
			}
		}
	}
}

func TestRefusalsNameAVersionThatWorks(t *testing.T) {
	advice := regexp.MustCompile(`use((?: --pin \S+[^\s,])+)`)
	for recipe, want := range map[string]string{
		"nccl-tests-efa driver:570.133.20": "needs driver 580 or later",
		"uccl-ep-efa driver:550":           "needs driver 580 or later",
		"nccl-tests-efa cuda=12.8.1": "cannot compile for sm_103, which needs CUDA 12.9; use --pin cuda=13.0.2, " +
			"or build for fewer GPUs with --pin sm=80,86,89,90,100",
		"uccl-ep-efa cuda=12.6.3 GPU:B300":        "cannot compile for sm_103a",
		"nccl-tests-efa sm=70,90":                 "nothing below sm_75",
		"nccl-tests-efa sm=80 GPU:H100":           "no code for the H100",
		"uccl-ep-efa kernel-sm=100a+PTX GPU:B300": "no code for the B300",
		"nccl-tests-efa nccl=2.27.5":              "needs NCCL 2.27.7 or later",
		"pplx-kernels-efa nccl=2.23.4":            "does not know Blackwell",
		"nccl-tests-efa nccl-tests=2.16.9":        "needs C++17",
		"pplx-kernels-efa efa=1.38.0":             "does not bring the NCCL plugin",
		"pplx-kernels-efa ubuntu=20.04":           "22.04 or later",
		"pplx-kernels-efa nvshmem=3.5.19":         "libnvshmem.a",
		"pplx-kernels-efa nvshmem=2.9.0":          "cannot use EFA",
		"pplx-kernels-efa cuda=13.0.2":            "goes with CUDA 12",
		"pplx-kernels-efa kernel-sm=80":           "need sm_90 or later",
		"deepep-infiniband nccl=2.29.2":           "DeepEP needs nccl 2.30.4 or later",
		"deepep-efa cuda=13.0.2 GPU:B200":         "DeepEP on Blackwell needs cuda 13.1",
		"uccl-ep-efa ubuntu=22.04":                "Python 3.12",
		"uccl-ep-efa torch=2.8.0":                 "no cu130 wheel",
		"perftest-efa cuda=13.0.2":                "cuCtxCreate",
		"perftest-efa cuda=12.4.1 ubuntu=24.04":   "no CUDA 12.4.1 image",
		"rccl-tests rocm=5.7.1":                   "gfx942 needs ROCm 6.0",
		"rccl-tests gfx=gfx950":                   "gfx950 needs ROCm 7.0",
		"rccl-tests GPU:MI250":                    "no code for the MI250",
	} {
		fatal, _ := problems(pinned(t, recipe))
		if !strings.Contains(fatal, want) {
			t.Errorf("%s: got %q, want %q", recipe, fatal, want)
			continue
		}
		// Whoever follows the advice must end with a recipe that is accepted.
		for range 4 {
			if fix := advice.FindStringSubmatch(fatal); fix != nil {
				recipe += strings.ReplaceAll(fix[1], " --pin", "")
			}
			fatal, _ = problems(pinned(t, recipe))
		}
		if fatal != "" {
			t.Errorf("%s is still refused: %s", recipe, fatal)
		}
	}
}

func TestTheAdvisedEFAInstallerCanBeBuilt(t *testing.T) {
	if _, all := problems(pinned(t, "nccl-tests-efa nccl=2.31.2")); !strings.Contains(all, "--pin efa=1.50.0") {
		t.Fatalf("got the advice %q", all)
	}
	advised := pinned(t, "nccl-tests-efa nccl=2.31.2 efa=1.50.0")
	text, err := advised.Dockerfile()
	if _, all := problems(advised); err != nil || all != "" || strings.Contains(string(text), "--disable-build-ngc") {
		t.Errorf("got %v and %q for:\n%s", err, all, text)
	}
}

func TestOnlyAnImageForVerbsBuildsRDMACore(t *testing.T) {
	for _, set := range Sets() {
		r := pinned(t, set)
		text, err := r.Dockerfile()
		loads := strings.Contains(string(text), `LD_LIBRARY_PATH="/opt/rdma-core/lib:`)
		if isForVerbs := !r.Suits(hardware.EFA); err != nil || loads != isForVerbs {
			t.Errorf("%s: %v; it loads its own rdma-core: %t", set, err, loads)
		}
		if built, err := r.HostPins(); err != nil || slices.Contains(built, "rdma-core") {
			t.Errorf("%s: %v; a host builds %v", set, err, built)
		}
	}
}

func TestPinsFollowTheCluster(t *testing.T) {
	for _, c := range []struct {
		set     string
		cluster Cluster
		tag     string
	}{
		{"rccl-tests", Cluster{GPU: "MI300X"}, `^rocm6.2.4-ucx1.15.0-ompi5.0.8-tests40b1b17$`},
		{"rccl-tests", Cluster{GPU: "MI325X"}, `^rocm6.4.3-`},
		{"rccl-tests", Cluster{PMI2: true}, `-ompi4.1.8-tests40b1b17-pmi2$`},
		{"nccl-tests-infiniband", Cluster{PMI2: true}, `-tests9a5c154-pmi2$`},
		{"nccl-tests-efa", Cluster{PMI2: true}, `-testsv2.18.3$`},
	} {
		r := NewRecipe("image", c.set, nil)
		r.SetCluster(c.cluster)
		if _, all := problems(r); all != "" || !regexp.MustCompile(c.tag).MatchString(r.tag()) {
			t.Errorf("%+v: got %s with the problems %q", c, r.tag(), all)
		}
	}
}

func TestAdviceNeverLeadsToAnotherRefusal(t *testing.T) {
	fatal, _ := problems(pinned(t, "uccl-ep-efa GPU:B300 driver:570.1"))
	if !strings.Contains(fatal, "upgrade the driver") {
		t.Error(fatal)
	}
}

func TestAHostsCUDAMustSuitThePins(t *testing.T) {
	for recipe, want := range map[string]string{
		"nccl-tests-infiniband": "12[.][89]|13[.][0-9]|14[.][0-9]",
		"nccl-tests-efa":        "12[.][9]|13[.][0-9]|14[.][0-9]",
		"pplx-kernels-efa":      "12[.][89]",
		"uccl-ep-efa":           "13[.][0-9]",
		"perftest-efa":          "11[.][0-9]|12[.][0-9]",
	} {
		if got := (stageData{recipe: pinned(t, recipe)}).HostCUDA(); got != want {
			t.Errorf("%s: got %s, want %s", recipe, got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for recipe, want := range map[string]string{
		"pplx-kernels-efa nccl=2.28.9":      "raise the two together with --pin efa=1.45.0",
		"nccl-tests-efa nccl=2.32.1":        "newer than any",
		"nccl-tests-efa efa=1.51.0":         "are unconfirmed",
		"pplx-kernels-efa nvshmem=devel":    "is a branch",
		"pplx-kernels-efa pplx=93c84a9":     "nvshmem4py",
		"pplx-kernels-efa driver:550":       "older than the 570 of CUDA 12.8.1",
		"pplx-kernels-efa GPU:B300":         "older than the B300",
		"nccl-tests-efa sm=90+PTX GPU:B200": "only through PTX",
		"deepep-infiniband deepep=main":     "is a branch",
		"uccl-ep-infiniband rdma-core=50.0": "Data Direct",
		"rccl-tests rocm=6.2.4 GPU:MI325X":  "older than AMD's support",
		"rccl-tests rocm=6.4.3":             "--pin rccl=rocm-6.4.0",
	} {
		if fatal, all := problems(pinned(t, recipe)); fatal != "" || !strings.Contains(all, want) {
			t.Errorf("%s: got %q, want only a warning of %q", recipe, all, want)
		}
	}
}

func TestStepsFollowThePins(t *testing.T) {
	for recipe, patterns := range map[string][]string{
		"pplx-kernels-efa": {
			`--no-verify \\\n`, `test -e /opt/amazon/ofi-nccl/lib/x86_64-linux-gnu/libnccl-net-ofi.so`,
			`whl/cu128`, `LIBFABRIC_SUPPORT=1`,
		},
		"pplx-kernels-efa arch:arm64": {`test -e /opt/amazon/ofi-nccl/lib/aarch64-linux-gnu/`},
		"pplx-kernels-efa efa=1.44.0": {`--no-verify \\\n`, `test -e /opt/amazon/ofi-nccl/lib/libnccl`},
		"nccl-tests-efa efa=1.47.0":   {`--no-verify \\\n`},
		"nccl-tests-efa efa=1.49.0":   {`--no-verify --disable-ngc \\\n`},
		"uccl-ep-efa": {
			`--no-verify --disable-ngc --disable-build-ngc`, `whl/cu130`, `="9.0a\+PTX;10.0a\+PTX;10.3a\+PTX"`,
		},
		"uccl-ep-efa cuda=13.1.0": {`whl/cu130`},
		"uccl-ep-infiniband":      {`cuda-compat-\.\*\)`, `ibverbs-providers`, `!efa_installer`, `env USE_DMABUF=1 `},
		"pplx-kernels-infiniband": {`IBGDA_SUPPORT=1`, `!LIBFABRIC`},
		"nccl-tests-infiniband":   {`code=sm_120 -gencode=arch=compute_120,code=compute_120"`},
	} {
		text, err := pinned(t, recipe).Dockerfile()
		for _, pattern := range patterns {
			pattern, absent := strings.CutPrefix(pattern, "!")
			if err != nil || regexp.MustCompile(pattern).Match(text) == absent {
				t.Errorf("%s: %v; %s should be absent: %t", recipe, err, pattern, absent)
			}
		}
	}
}
