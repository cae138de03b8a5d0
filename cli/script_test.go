package cli

import (
	"fabricbench/collector/textutil"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"
)

var update = flag.Bool("update", false, "rewrite the golden files, and the expected output in the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"fabricbench": func() {
		status := Main("v-test", os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
		if status != 0 {
			fmt.Fprintf(os.Stderr, "[exit %d]\n", status) // testscript tells only 0 from the rest
		}
		os.Exit(status)
	}})
}

// runScripts runs a folder of scripts. They find testdata at $TESTDATA, and the simulated programs in $SIM.
func runScripts(t *testing.T, dir string, setup func(*testscript.Env) error) {
	runScriptsIn(t, dir, "", setup)
}

// runScriptsIn makes the scripts' working folders in root, unless that is empty. The caller must then remove them.
func runScriptsIn(t *testing.T, dir, root string, setup func(*testscript.Env) error) {
	testdata, err := filepath.Abs("../testdata")
	if err != nil {
		t.Fatal(err)
	}
	sim := buildSimulatedPrograms(t)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(testdata, dir), UpdateScripts: *update, RequireExplicitExec: true, WorkdirRoot: root,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"golden": golden, "await": await, "extract": extract,
		},
		Condition: condition,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "TESTDATA="+testdata, "SIM="+sim, "TZ=UTC", "GORACE=atexit_sleep_ms=0")
			return setup(env)
		},
	})
}

// condition knows [standin]: the Slurm is a sandbox whose Pyxis only records its options. And [blocks]: the installed
// Slurm has topology/block and --segment.
func condition(name string) (bool, error) {
	if name == "blocks" {
		version, err := exec.Command("/usr/sbin/slurmd", "-V").Output() // sinfo needs a slurm.conf even for that
		_, number, _ := strings.Cut(string(version), " ")
		return textutil.CompareNaturally(number, "24.05") >= 0, err
	}
	if name != "standin" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	plugins, _ := os.ReadFile(filepath.Join(os.Getenv("SANDBOX_DIR"), "etc/plugstack.conf")) // absent elsewhere
	return strings.Contains(string(plugins), "pyxis-standin"), nil
}

func buildSimulatedPrograms(t *testing.T) string {
	dir := t.TempDir()
	// Reading the source tells go test's cache that the result depends on it.
	if _, err := os.ReadDir("../testdata/sim"); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("make", "-C", "..", "sim", "SIM_DIR="+dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir
}

// TestCommands can never submit a job: each of Slurm's commands is a stand-in that fails, unless a
// script brings its own in $WORK/slurm.
func TestCommands(t *testing.T) {
	runScripts(t, "script", func(env *testscript.Env) error {
		dir := filepath.Join(env.WorkDir, ".no-slurm")
		env.Setenv("OWN_PATH", filepath.SplitList(env.Getenv("PATH"))[0]) // where fabricbench is
		env.Setenv("PATH", strings.Join([]string{filepath.Join(env.WorkDir, "slurm"), dir, env.Getenv("PATH")}, ":"))
		err := os.Mkdir(dir, 0o700)
		for _, name := range []string{"sbatch", "scancel", "scontrol", "sinfo", "srun"} {
			if err == nil {
				err = os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\nexit 1\n"), 0o700)
			}
		}
		return err
	})
}

// TestOnHosts runs the scripts of the targets other than Slurm under real Open MPI and OpenSSH, on hosts that
// `$HOSTS N COMMAND` makes from namespaces. $OPENMPI5 is the folder of a second mpirun.
func TestOnHosts(t *testing.T) {
	needHosts(t)
	runScripts(t, "hosts", func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "HOSTS="+env.Getenv("TESTDATA")+"/with-hosts", "OPENMPI5="+os.Getenv("OPENMPI5"))
		return nil
	})
}

func needHosts(t *testing.T) {
	for _, program := range []string{"mpirun", "/usr/sbin/sshd", "ip", filepath.Join(os.Getenv("OPENMPI5"), "prted")} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs Open MPI 4, OpenSSH's server, iproute2, and Open MPI 5's programs in $OPENMPI5")
		}
	}
	if exec.Command("unshare", "--net", "--mount", "true").Run() != nil {
		t.Skip("needs root, to make namespaces")
	}
}

// TestOnSlurm submits jobs to whichever Slurm the environment points to. Its scripts find two of
// the nodes in $NODE1 and $NODE2.
func TestOnSlurm(t *testing.T) {
	if os.Getenv("FABRICBENCH_TEST_SLURM") != "1" {
		t.Skip("needs a Slurm to submit jobs to, and FABRICBENCH_TEST_SLURM=1 to allow it")
	}
	output, err := exec.Command("sinfo", "--noheader", "--Node", "--states=idle", "--format=%N").Output()
	nodes := slices.Compact(strings.Fields(string(output)))
	if err != nil || len(nodes) < 2 {
		t.Fatalf("needs two idle nodes; sinfo gave %v, %v", nodes, err)
	}
	runScripts(t, "slurm", func(env *testscript.Env) error {
		for _, variable := range os.Environ() {
			startsWith := func(prefix string) bool { return strings.HasPrefix(variable, prefix) }
			if slices.ContainsFunc([]string{"SLURM_CONF", "SBATCH_", "SANDBOX_DIR="}, startsWith) {
				env.Vars = append(env.Vars, variable)
			}
		}
		env.Vars = append(env.Vars, "NODE1="+nodes[0], "NODE2="+nodes[1])
		return nil
	})
}

var ownPath = regexp.MustCompile(`/\S*testscript-main\d+/bin/fabricbench`)

// golden NAME [FILE] compares a file, or the last standard output, with testdata/golden/NAME.
func golden(ts *testscript.TestScript, _ bool, args []string) {
	path, got := filepath.Join(ts.Getenv("TESTDATA"), "golden", args[0]), ts.ReadFile(append(args, "stdout")[1])
	got = strings.NewReplacer(ts.Getenv("TESTDATA"), "$TESTDATA", ts.Getenv("WORK"), "$WORK").Replace(got)
	got = ownPath.ReplaceAllString(got, "$$FABRICBENCH")
	if *update {
		ts.Check(os.WriteFile(path, []byte(got), 0o644))
	}
	if want := ts.ReadFile(path); got != want {
		ts.Fatalf("differs from %s; to see how, run `go test ./cli -update` and git diff", path)
	}
}

// extract MANIFEST FILE KEY... writes the string at a path of keys and indexes in a YAML file into another file.
func extract(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(yaml.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	for _, key := range args[2:] {
		if index, err := strconv.Atoi(key); err == nil {
			value = value.([]any)[index]
		} else {
			value = value.(map[string]any)[key]
		}
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(value.(string)), 0o600))
}

// await PATTERN FILE waits until a file matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		text, _ := os.ReadFile(ts.MkAbs(args[1])) // it may not exist yet
		if pattern.Match(text) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no %s in %s:\n%s", args[0], args[1], text)
		}
	}
}
