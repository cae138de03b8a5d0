package agent

import (
	"strings"
	"testing"
)

func TestOutputGetsTheNamesOfTheList(t *testing.T) {
	var sessions []*session
	for _, names := range [][2]string{
		{"192.0.2.1", "gpu-7.example"}, {"n1", "n2"}, {"n2", "n3"}, {"lab", "test"}, {"a", "ubuntu"}, {"b", "ubuntu"},
		{"c", "10.0.0.1"},
	} {
		sessions = append(sessions, &session{host: &host{name: names[0]}, hostname: names[1]})
	}
	mpiNames, names := namesOf(sessions)
	const wantNames = "gpu-7.example n2 n3 test fabricbench-host-4 fabricbench-host-5 10.0.0.1"
	if got := strings.Join(mpiNames, " "); got != wantNames {
		t.Errorf("mpirun gets %s", got)
	}
	for line, want := range map[string]string{
		"gpu-7:81:81 [0] NCCL WARN gpu-70 gpu-7.example.": "192.0.2.1:81:81 [0] NCCL WARN gpu-70 192.0.2.1.",
		"#  Rank 1 Pid 5 on    n2 device 0, n3":           "#  Rank 1 Pid 5 on    n1 device 0, n2",
		"# Collective test starting on test, test:4":      "# Collective test starting on lab, lab:4",
		"on node fabricbench-host-5, which is ubuntu:1":   "on node b, which is ubuntu:1",
		"iters: 10, Pid 10 on 10 device 0, 10.0.0.1":      "iters: 10, Pid 10 on c device 0, c",
		"fabricbench: nodes list=n1,n2":                   "fabricbench: nodes list=n1,n2",
	} {
		if got := names.rename(line); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
