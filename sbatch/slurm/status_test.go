package slurm

import "testing"

func TestParseStatus(t *testing.T) {
	record := func(state, extra, stdout string) string {
		return "JobId=42 JobName=x JobState=FAILED\n   JobState=" + state + " Dependency=(null)\n" +
			"   ReqNodeList=n9 ExcNodeList=(null)\n" + extra + "   WorkDir=/home/100%j\n   StdOut=" + stdout + "\n"
	}
	const placed = "   StartTime=2026-01-02T03:04:05 EndTime=Unknown\n   NodeList=n[1-2]\n   BatchHost=n1\n"
	for text, want := range map[string]Status{
		record("PENDING Reason=None", "   StartTime=Unknown\n   NodeList=\n", "/home/100%j/my logs/slurm-42.out"): {
			State: "PENDING", Log: "/home/100%j/my logs/slurm-42.out",
		},
		record("PENDING Reason=Priority", "", "/logs/%N.out"): {State: "PENDING", Reason: "Priority"},
		record("RUNNING Reason=None", placed, "/logs/%N-%5j-%n-%%.out"): {
			State: "RUNNING", Start: "2026-01-02T03:04:05", Nodes: "n[1-2]", Log: "/logs/n1-00042-0-%.out",
		},
	} {
		if got, err := parseStatus(text, jobID{Number: "42"}); got != want || err != nil {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}
	if _, err := parseStatus("", jobID{Number: "42"}); err == nil {
		t.Error("an empty answer passed for a state")
	}
}
