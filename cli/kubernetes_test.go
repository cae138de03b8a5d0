package cli

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestOnKubernetes runs testdata/kubernetes and the manual's blocks that are marked "kubernetes" on a cluster of six
// nodes that it starts. They take turns, since each changes the nodes.
func TestOnKubernetes(t *testing.T) {
	variables := startKubernetes(t)
	var turn sync.Mutex
	endTurn := func() {
		defer turn.Unlock()
		kubectl := filepath.Join(filepath.SplitList(variables["PATH"])[0], "kubectl")
		output, err := exec.Command(kubectl, "uncordon", "--selector=kubernetes.io/os").CombinedOutput()
		if err != nil {
			t.Errorf("%v: %s", err, output)
		}
	}
	t.Run("scripts", func(t *testing.T) {
		runScripts(t, "kubernetes", func(env *testscript.Env) error {
			turn.Lock()
			env.Defer(endTurn)
			for name, value := range variables {
				env.Setenv(name, value)
			}
			env.Setenv("FABRICBENCH_DB", filepath.Join(env.WorkDir, "db"))
			return nil
		})
	})
	t.Run("manual", func(t *testing.T) {
		runExamples(t, "kubernetes", func(t *testing.T, _ string) string {
			turn.Lock()
			t.Cleanup(endTurn)
			script := "unset FABRICBENCH_SET\n"
			for name, value := range variables {
				script += "export " + name + "=" + shellWord(value) + "\n"
			}
			return script
		})
	})
}

// startKubernetes starts a cluster that ends with the test, and returns the variables with which to use it.
func startKubernetes(t *testing.T) map[string]string {
	for _, program := range []string{
		"etcd", "kubelet", "mpirun", "/usr/sbin/sshd", "ip", "jq", "openssl",
		filepath.Join(os.Getenv("KUBERNETES_PREFIX"), "bin/mpi-operator"),
	} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs Kubernetes' servers, etcd, Open MPI 4, OpenSSH's server, iproute2, jq, openssl, " +
				"and in $KUBERNETES_PREFIX what .ci/install-kubernetes installs")
		}
	}
	if exec.Command("unshare", "--net", "--mount", "true").Run() != nil {
		t.Skip("needs root, to make namespaces")
	}
	dir := t.TempDir()
	var stderr bytes.Buffer
	cluster := exec.Command("../testdata/kubernetes/cluster/start", dir, "6", buildSimulatedPrograms(t))
	cluster.Stderr = &stderr
	stdin, err := cluster.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cluster.StdoutPipe()
	if err == nil {
		err = cluster.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop := sync.OnceFunc(func() {
		_ = stdin.Close()
		_ = cluster.Wait() // after a failure its standard error says more
	})
	t.Cleanup(stop)
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		stop()
		t.Fatalf("the cluster did not start: %s%s", line, &stderr)
	}
	return map[string]string{
		"PATH":                   filepath.Join(dir, "bin") + ":" + os.Getenv("PATH"),
		"FABRICBENCH_IMAGE":      "registry.test/bench:1",
		"FABRICBENCH_PROBE_ROOT": "/node",
	}
}
