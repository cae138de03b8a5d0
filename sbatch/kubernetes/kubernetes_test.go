package kubernetes

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus"

	"fabricbench/sbatch"
	"fabricbench/templates"
)

// These tests cover what those in testdata/kubernetes, on a real cluster, cannot easily show.

// useKubectl puts a stand-in for kubectl on the PATH, and returns its folder. The body is a part of a case over its
// arguments.
func useKubectl(t *testing.T, body string) string {
	dir := t.TempDir()
	script := "#!/bin/bash\ncd " + dir + "\necho \"$*\" >>calls\ncase $* in\n" + body + `
'config view'*) echo '{"current-context": "b", "contexts": [{"name": "a"},
	{"name": "b", "context": {"cluster": "gpus", "namespace": "ml"}}]}' ;;
esac`
	if err := os.WriteFile(filepath.Join(dir, "kubectl"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

func decode[T any](t *testing.T, text string) (value T) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func quietLog() *logrus.Logger {
	log := logrus.New()
	log.Out = io.Discard
	return log
}

func TestAMissingOperatorIsNamedBeforeAnythingIsCreated(t *testing.T) {
	dir := useKubectl(t, `*--raw*) echo 'Error from server (NotFound): no such resource' >&2; exit 1 ;;`)
	request := sbatch.AllocationRequest{Job: &templates.RenderedJob{}, Hosts: []string{"a"}}
	_, err := new(Scheduler).Allocate(t.Context(), request)
	calls, _ := os.ReadFile(dir + "/calls")
	const want = "config view --output=json\n--context=b --namespace=ml get --raw=/apis/kubeflow.org/v2beta1\n"
	if !errors.Is(err, errNoOperator) || !strings.Contains(err.Error(), "mpi-operator.yaml") || string(calls) != want {
		t.Errorf("got %v after:\n%s", err, calls)
	}
}

func TestADryRunOfNamedNodesCallsNothing(t *testing.T) {
	dir := useKubectl(t, "")
	survey, err := new(Scheduler).Survey(t.Context(), sbatch.Selection{Hosts: []string{"a", "b"}, DryRun: true})
	if calls, _ := os.ReadFile(dir + "/calls"); calls != nil || err != nil || len(survey.Hosts) != 2 {
		t.Errorf("got %v, %v after:\n%s", survey, err, calls)
	}
}

func TestTheClusterHasTheNameUnderWhichItsJobsAreStored(t *testing.T) {
	useKubectl(t, "")
	var named sbatch.Named = new(Scheduler)
	if got := named.ClusterName(t.Context()); got != "gpus" {
		t.Errorf("got %q", got)
	}
}

func TestWhyANodeIsUnusable(t *testing.T) {
	worker := decode[workerSpec](t, `{"nodeSelector": {"type": "p5"},
		"tolerations": [{"key": "gpu", "effect": "NoSchedule"}, {"key": "ours"}],
		"containers": [{"resources": {"limits": {"amd.com/gpu": "8", "rdma/ib": "1", "hugepages-2Mi": "5120Mi"}}}]}`)
	for change, want := range map[string]string{
		`{}`: "",
		`{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`: "not ready",
		`{"status": {"allocatable": {"amd.com/gpu": "7"}}}`:                    "gives it 7 amd.com/gpu",
		`{"status": {"allocatable": {"rdma/ib": ""}}}`:                         "gives it 0 rdma/ib",
		`{"metadata": {"labels": {"type": "p4"}}}`:                             `its label type is "p4"`,
		`{"spec": {"unschedulable": true}}`:                                    "cordoned",
		`{"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}`:       "",
		`{"spec": {"taints": [{"key": "gpu", "effect": "NoExecute"}]}}`:        "the taint gpu:NoExecute",
		`{"spec": {"taints": [{"key": "ours", "effect": "NoExecute"}]}}`:       "",
		`{"spec": {"taints": [{"key": "x", "effect": "PreferNoSchedule"}]}}`:   "",
	} {
		n := decode[node](t, `{"metadata": {"labels": {"type": "p5"}}, "status": {
			"allocatable": {"amd.com/gpu": "8", "rdma/ib": "1k"},
			"conditions": [{"type": "Ready", "status": "True"}]}}`)
		if err := json.Unmarshal([]byte(change), &n); err != nil {
			t.Fatal(err)
		}
		if got := worker.whyUnusable(n); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q", change, got)
		}
	}
}

func TestLeavesComeFromOneLabel(t *testing.T) {
	nodes := decode[[]node](t, `[
		{"metadata": {"name": "a", "labels": {"site/rack": "r1", "site/row": "x", "topology.nebius.com/tier-1": "t"}}},
		{"metadata": {"name": "b", "labels": {"site/rack": "r2"}}}]`)
	got := fmt.Sprint(leavesOf(nodes, ""), leavesOf(nodes[1:], ""), leavesOf(nodes, "site/row"))
	if got != "map[a:t] map[b:r2] map[a:x]" {
		t.Error(got)
	}
}

func TestObstacles(t *testing.T) {
	const mountFails = `{"type": "Warning", "reason": "FailedMount", "message": "no /etc/rccl.conf",
		"lastTimestamp": "2026-01-01T00:00:01Z", "involvedObject": {"name": "j-worker-0"}}`
	const pulls = `{"type": "Normal", "lastTimestamp": "2026-01-01T00:00:02Z",
		"involvedObject": {"name": "j-worker-0"}}`
	const creating = `[{"metadata": {"name": "j-worker-0"}, "spec": {"nodeName": "a"},
		"status": {"containerStatuses": [{"state": {"waiting": {"reason": "ContainerCreating"}}}]}}]`
	m := &mpiJob{name: "j", patience: time.Second}
	for _, c := range []struct{ pods, events, want string }{
		{`[]`, `[]`, "{ the MPI operator has made no pod; see whether it runs, and watches this namespace 30s}"},
		{`[]`, `[{"reason": "MPIJobSuspended", "involvedObject": {"name": "j"}}]`,
			"{ the MPIJob is suspended, as by a queue 1s}"},
		{creating, "[" + mountFails + "]", "{a its pod cannot start (FailedMount): no /etc/rccl.conf 1s}"},
		{creating, "[" + pulls + "," + mountFails + "]", "{a  1s}"},
		{`[{"metadata": {"name": "j-worker-0"}, "spec": {"nodeName": "a"}, "status": {"phase": "Failed",
			"containerStatuses": [{"state": {
				"terminated": {"reason": "StartError", "exitCode": 128, "message": "no sshd"}}}]}}]`,
			`[]`, "{a its container has ended with status 128 (StartError): no sshd 0s}"},
	} {
		s := startup{role: "worker", count: 1, isUp: (*pod).isRunning}
		got := m.obstacles(s, decode[[]pod](t, c.pods), decode[[]event](t, c.events))
		if len(got) != 1 || fmt.Sprintf("{%s %s %s}", got[0].node, got[0].reason, got[0].patience) != c.want {
			t.Errorf("got %v, want %s", got, c.want)
		}
	}
}

func TestALogGoesOnAfterALostConnection(t *testing.T) {
	useKubectl(t, `logs*)
	echo '2026-01-01T00:00:00.1Z on j-worker-1.j.ml.svc, j-worker-10:7:7 and [j-launcher:12]'
	if [[ ! -e cut ]]; then touch cut; printf '2026-01-01T00:00:00.2Z ha'; exit 1; fi
	echo '2026-01-01T00:00:00.2Z half'
	echo '2026-01-01T00:00:00.3Z fabricbench: exit status=0' ;;
*'get pods'*) echo '{"items": [{"metadata": {"name": "j-launcher-x"}}]}' ;;`)
	workers := decode[[]pod](t, `[{"metadata": {"name": "j-worker-1"}, "spec": {"nodeName": "a.example"}},
		{"metadata": {"name": "j-worker-10"}, "spec": {"nodeName": "b"}}]`)
	l := launcher{allocation: &allocation{job: &mpiJob{name: "j", log: quietLog()}}}
	var log strings.Builder
	err := l.follow(t.Context(), "j-launcher-x", &logCopier{out: &log, names: newNodeNamer("j", workers)})
	if want := "on a.example, b:7:7 and [launcher:12]\nhalf\nfabricbench: exit status=0\n"; log.String() != want {
		t.Errorf("got %v and:\n%s", err, &log)
	}
}

func TestAnEvictedWorkersNodeIsUnavailable(t *testing.T) {
	const running = `"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}`
	useKubectl(t, `*'get pods'*) echo '{"items": [{"metadata": {"uid": "1"}, `+running+`},
		{"metadata": {"uid": "new"}, "spec": {"nodeName": "b"}, `+running+`}]}' ;;`)
	workers := decode[[]pod](t, `[{"metadata": {"uid": "1"}, "spec": {"nodeName": "a"}},
		{"metadata": {"uid": "2"}, "spec": {"nodeName": "b"}}]`)
	state, err := newAllocation(&mpiJob{}, workers, templates.Needs{}).State(t.Context())
	if got := fmt.Sprint(state, err); got != "{[a] [b: its pod was deleted or evicted]} <nil>" {
		t.Error(got)
	}
}
