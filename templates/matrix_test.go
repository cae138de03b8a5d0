package templates

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"fabricbench/templates/internal/job"
)

var allScripts = flag.Bool("all-scripts", false, "give shellcheck every script, and not only each kind of line")

// combination is a job of the matrix, or the reason why there is none.
type combination struct {
	workload, profile, target, name string
	job                             *RenderedJob
	err                             error
}

// variants take the templates' other branches. Each is tried on every target.
var variants = map[string][][]string{
	"nccl-tests": {
		{"set", "per_rail=true", "set", "collective=all", "pin", "nccl=2.28.9", "registry", "registry.example/team"},
		{"fabric", "tcp", "profile", "nebius-h100", "time", "unlimited"},
		{"infra", "nebius/eu-north1", "profile", "nebius-h200", "set", "rank_per=node"},
		{"image", "registry.example/ready:1", "nodelist", "a1,a2", "rdma_resource", "rdma/ib", "nodes", "2"},
		{"probe", "/opt/it's here/fabricbench", "core_dumps", "true"},
		{"probe", "fabricbench", "time", "unlimited"},
		{"set", "mpi=pmi2"},
	},
	"rccl-tests": {{"infra", "crusoe", "profile", "crusoe-mi300x", "fabric", "tcp"}},
	"perftest": {
		{"set", "hca=all", "set", "memory=gpu", "set", "test=send_bw,read_lat"},
		{"set", "hca=mlx5_0,mlx5_3", "set", "memory=gpu", "set", "gpu_index=3",
			"set", "size=64K", "set", "queue_pairs=2"},
		{"core_dumps", "true", "time", "unlimited"},
	},
	"pplx-kernels": {
		{"nodes", "1"},
		{"core_dumps", "true", "core_scratch", "/local"},
		{"infra", "aws", "profile", "aws-p5en", "set", "source_dir=/src"},
	},
	"deepep": {
		{"set", "test=intranode"},
		{"set", "test=low_latency", "profile", "gb200"},
		{"set", "test=v2_decode", "set", "sms=12", "profile", "aws-p5en"},
	},
	"uccl-ep": {{"set", "test=intranode"}, {"set", "test=low_latency", "nodes", "8", "profile", "aws-p6-b300"}},
}

// matrix is every workload, the manual's plug-in among them, on every profile and target.
var matrix = sync.OnceValue(func() (all []combination) {
	catalog, err := testCatalog()
	if err != nil {
		panic(err)
	}
	for _, workload := range catalog.Workloads() {
		for _, target := range job.Targets {
			add := func(profile string, pairs ...string) {
				c := combination{workload: workload.Name, profile: profile, target: target}
				c.name = fmt.Sprint(workload.Name, " ", target, " ", profile, " ", pairs)
				pairs = append([]string{"profile", profile, "target", target}, pairs...)
				c.job, c.err = tryRender(workload.Name, pairs...)
				all = append(all, c)
			}
			for _, profile := range catalog.Profiles() {
				add(profile.Name)
			}
			for _, pairs := range variants[workload.Name] {
				add("generic", pairs...)
			}
			if target == "slurm" {
				add("generic", "runtime", "none")
				add("generic", "runtime", "none", "set", "mpi=pmi2")
			}
		}
	}
	return all
})

// valid returns the jobs for a target, or for all.
func valid(target string) []combination {
	return slices.DeleteFunc(slices.Clone(matrix()), func(c combination) bool {
		return c.err != nil || target != "" && c.target != target
	})
}

func TestOnlyTheImpossibleIsRefused(t *testing.T) {
	for _, c := range matrix() {
		amdCluster := c.profile == "crusoe-mi300x"
		nvidiaCluster := !amdCluster && !strings.HasPrefix(c.profile, "generic")
		want := ""
		switch {
		case c.workload == "rccl-tests" && nvidiaCluster:
			want = "needs AMD GPUs, and profile " + c.profile
		case c.workload == "rccl-tests" && c.target == "lepton":
			want = "lepton has NVIDIA GPUs only"
		case c.workload == "perftest" && amdCluster && c.target != "mpirun":
			want = "is for NVIDIA GPUs"
		case c.workload != "rccl-tests" && c.workload != "perftest" && amdCluster:
			want = "needs NVIDIA GPUs"
		}
		if (c.err == nil) != (want == "") || c.err != nil && !strings.Contains(c.err.Error(), want) {
			t.Errorf("%s: got the error %v, want %q", c.name, c.err, want)
		}
	}
	t.Logf("%d jobs, of which %d are valid", len(matrix()), len(valid("")))
}

// dig follows keys and indexes into decoded YAML.
func dig(value any, path ...any) any {
	for _, step := range path {
		if key, isKey := step.(string); isKey {
			fields, _ := value.(map[string]any)
			value = fields[key]
		} else if items, _ := value.([]any); step.(int) < len(items) {
			value = items[step.(int)]
		}
	}
	return value
}

func decode(t *testing.T, j *RenderedJob) (document map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal(j.Script, &document); err != nil {
		t.Fatalf("%v\n%s", err, j.Script)
	}
	return document
}

// bashOf returns a job's script as bash gets it.
func bashOf(t *testing.T, j *RenderedJob) string {
	switch j.Target {
	case "mpijob":
		pod := dig(decode(t, j), "spec", "mpiReplicaSpecs", "Launcher", "template", "spec")
		command := dig(pod, "containers", 0, "command", 2).(string)
		// Kubernetes' own expansion, with every variable defined.
		dollars := regexp.MustCompile(`\$\$|\$\([^)]*\)`)
		return "#!/bin/bash\n" + dollars.ReplaceAllStringFunc(command, func(match string) string {
			if match == "$$" || regexp.MustCompile(`^\$\([A-Z]\w*\)$`).MatchString(match) {
				return "$"
			}
			return match
		})
	case "skypilot":
		return "#!/bin/bash\n" + decode(t, j)["run"].(string)
	}
	return string(j.Script)
}

func needs(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs " + program)
		}
	}
}

// shellcheck checks scripts, which map to the names to report them by.
func shellcheck(t *testing.T, scripts map[string]string, options ...string) {
	t.Helper()
	dir := t.TempDir()
	var group sync.WaitGroup
	for half := range slices.Chunk(slices.Sorted(maps.Keys(scripts)), len(scripts)/2+1) {
		arguments := slices.Clone(options)
		for _, script := range half {
			file, err := os.CreateTemp(dir, regexp.MustCompile(`\W+`).ReplaceAllString(scripts[script], "-"))
			if err != nil {
				t.Fatal(err)
			}
			writeProgram(t, file.Name(), script)
			arguments = append(arguments, file.Name())
			file.Close()
		}
		group.Go(func() {
			if output, err := exec.Command("shellcheck", arguments...).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
	group.Wait()
	t.Logf("%d different scripts", len(scripts))
}

// eachKindOfLine returns enough of the scripts to have every line of any, but for its quoted text and numbers.
// Shellcheck takes minutes for them all.
func eachKindOfLine(scripts map[string]string) map[string]string {
	literals := regexp.MustCompile(`'[^'\n]*'|[\w./+:,@=#-]*\d[\w./+:,@=#-]*`)
	chosen, seen := map[string]string{}, map[string]bool{}
	for _, script := range slices.Sorted(maps.Keys(scripts)) {
		for line := range strings.Lines(literals.ReplaceAllString(script, "0")) {
			if !seen[line] {
				seen[line] = true
				chosen[script] = scripts[script]
			}
		}
	}
	return chosen
}

func TestEveryScriptPassesShellcheck(t *testing.T) {
	needs(t, "shellcheck")
	scripts := map[string]string{}
	markers := regexp.MustCompile(`(?m)^fabricbench: .*\n`) // mere text, by which many scripts differ
	add := func(name string, j *RenderedJob) {
		scripts[markers.ReplaceAllString(bashOf(t, j), "")] = name
		for _, file := range j.Files {
			if file.Name == "build.sh" {
				scripts[string(file.Content)] = "build.sh " + name
			}
		}
	}
	for _, c := range valid("") {
		add(c.name, c.job)
	}
	if !*allScripts {
		scripts = eachKindOfLine(scripts)
	}
	for i, value := range awkwardValues {
		add(fmt.Sprint("awkward ", i), render(t, "target", job.Targets[i%len(job.Targets)],
			"set", "bin_dir=/a/"+value, "env", "NCCL_X="+value, "set", "extra_args="+value,
			"label", value, "build_dir", "/b/"+value, "sbatch", "--container-mounts=/a:/b,/c:/d"))
	}
	shellcheck(t, scripts)
}

func TestEveryDockerfilePassesBuildKit(t *testing.T) {
	needs(t, "dockerfile-lint", "shellcheck")
	path := filepath.Join(t.TempDir(), "Dockerfile")
	lint := func(dockerfile string) (string, error) {
		writeProgram(t, path, dockerfile)
		output, err := exec.Command("dockerfile-lint", path).CombinedOutput()
		return string(output), err
	}
	output, _ := lint("FROM example:1\nENV A=$B\nRUN echo $LOST\n")
	if !strings.Contains(output, "UndefinedVar") || !strings.Contains(output, "$LOST") {
		t.Fatalf("the lint misses faults: %s", output)
	}
	dockerfiles, runLines := map[string]string{}, map[string]string{}
	for _, c := range valid("") {
		for _, file := range c.job.Files {
			if strings.HasSuffix(file.Name, ".Dockerfile") {
				dockerfiles[string(file.Content)] = c.name
			}
		}
	}
	for dockerfile, name := range dockerfiles {
		output, err := lint(dockerfile)
		if err != nil {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
		runLines[output] = name
	}
	t.Logf("%d different Dockerfiles", len(dockerfiles))
	// Each RUN is a subshell there, and dpkg-query's format is not the shell's.
	shellcheck(t, runLines, "--exclude=SC2016,SC2030,SC2031")
}

func TestSlurmAcceptsEveryScript(t *testing.T) {
	if os.Getenv("FABRICBENCH_TEST_SLURM") != "1" {
		t.Skip("needs a Slurm of 8 nodes to ask, and FABRICBENCH_TEST_SLURM=1 to allow it")
	}
	for _, c := range valid("slurm") {
		if strings.Contains(c.name, "nodelist") { // of another cluster
			continue
		}
		test := exec.Command("sbatch", "--test-only")
		test.Stdin = bytes.NewReader(c.job.Script)
		if output, err := test.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", c.name, err, output)
		}
	}
}

// skyTask has the fields of SkyPilot's task YAML that it documents and we use.
type skyTask struct {
	Name      string
	NumNodes  int `yaml:"num_nodes"`
	Resources struct {
		Infra, Accelerators string
		ImageID             string `yaml:"image_id"`
		InstanceType        string `yaml:"instance_type"`
		NetworkTier         string `yaml:"network_tier"`
	}
	Run    string
	Config struct {
		Kubernetes struct {
			PodConfig map[string]any `yaml:"pod_config"`
		}
		Docker struct {
			RunOptions []string `yaml:"run_options"`
		}
	}
}

func TestSkyPilotTasksHaveDocumentedFieldsOnly(t *testing.T) {
	for _, c := range valid("skypilot") {
		var task skyTask
		decoder := yaml.NewDecoder(bytes.NewReader(c.job.Script))
		decoder.KnownFields(true)
		if err := decoder.Decode(&task); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		for pattern, value := range map[string]string{
			`^[a-z]([a-z0-9-]*[a-z0-9])?$`: task.Name,
			`^(k8s|[a-z]+(/[^/]+){0,2})$`:  task.Resources.Infra,
			`^\w+:\d$`:                     task.Resources.Accelerators,
			`^docker:[\w./-]+:[\w.-]+$`:    task.Resources.ImageID,
			`^(best)?$`:                    task.Resources.NetworkTier,
			`^[1-9]$`:                      fmt.Sprint(task.NumNodes),
		} {
			if !regexp.MustCompile(pattern).MatchString(value) {
				t.Errorf("%s: %q is not %s", c.name, value, pattern)
			}
		}
		forPods, forVMs := task.Config.Kubernetes.PodConfig != nil, task.Config.Docker.RunOptions != nil
		if onKubernetes := task.Resources.Infra == "k8s"; onKubernetes && forVMs || !onKubernetes && forPods {
			t.Errorf("%s: the config is for the other infra", c.name)
		}
	}
}

func TestValuesReachMpirunsRanksUnchanged(t *testing.T) {
	needs(t, "mpirun")
	for _, target := range []string{"mpirun", "mpijob", "skypilot"} {
		dir := t.TempDir()
		writeProgram(t, filepath.Join(dir, "all_reduce_perf"), recorder)
		writeProgram(t, filepath.Join(dir, "hostfile"), "localhost\n")
		writeProgram(t, filepath.Join(dir, "ssh"), "#!/bin/sh\n")
		value := strings.Join(awkwardValues, " ")
		j := render(t, "target", target, "nodes", "1", "gpus_per_node", "1", "set", "bin_dir="+dir,
			"env", "VALUE="+value, "set", "extra_args="+value, "label", value)
		writeProgram(t, filepath.Join(dir, "job"), strings.ReplaceAll(bashOf(t, j), "/etc/mpi", dir))
		command := exec.Command("bash", "job")
		command.Dir = dir
		command.Env = []string{
			"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + dir,
			"SKYPILOT_NODE_RANK=0", "SKYPILOT_NODE_IPS=localhost",
		}
		log, err := command.CombinedOutput()

		received, _ := os.ReadFile(filepath.Join(dir, "received"))
		if want := recorded(value); err != nil || string(received) != want {
			t.Errorf("%s: %v\nreceived %q\nwant     %q\n%s", target, err, received, want, log)
		}
	}
}
