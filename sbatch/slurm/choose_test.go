package slurm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestLargeClusterGetsFewJobs(t *testing.T) {
	var hosts, reached []string
	for n := range 1000 {
		hosts = append(hosts, fmt.Sprint("n", n))
	}
	sruns := planSruns(map[string][]string{"idle\n--partition=a": hosts}, "")
	for _, call := range sruns {
		reached = append(reached, call.hosts...)
	}
	hasOptions := slices.Equal(sruns[0].options, []string{"--partition=a"})
	if len(sruns) > maxSruns || !slices.Equal(reached, hosts) || !hasOptions {
		t.Errorf("%d sruns with %v reach %d nodes", len(sruns), sruns[0].options, len(reached))
	}
}

func TestWhyUnavailable(t *testing.T) {
	for state, want := range map[string]string{
		"idle": "", "mixed-": "", "idle~": "powered down", "down*": "not responding",
		"allocated+": "busy", "draining@": "draining: why", "maint": "reserved",
	} {
		got := Selection{}.whyUnavailable(NodeState{IsUp: true, State: state, Reason: "why"}, sbatchReservation)
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", state, got, want)
		}
	}
}

func TestOnlyAdmissionOptionsArePassedOn(t *testing.T) {
	got := admissionOptions([]string{
		"--exclusive", "--account hpc", "-q high", "--nodes=8", "--gpus-per-node=8", "--output=x", "--mem-per-cpu=1G",
	})
	if want := []string{"--account=hpc", "-qhigh", "--gpus-per-node=8"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
