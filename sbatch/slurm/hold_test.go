package slurm

import (
	"reflect"
	"testing"
)

func TestANodesReasonAndCommentAreReadWhole(t *testing.T) {
	got := parseNodeRecords("NodeName=a1 Arch=x86_64\n   State=DOWN*+DRAIN ThreadsPerCore=1\n" +
		"   Reason=fan [2] State=x [root@2026-01-02T03:04:05]\n          Comment=second line\n   Comment=rack 3\n\n" +
		"NodeName=a2\n   State=IDLE Weight=1\n   Comment=(null)\n")
	want := []nodeRecord{
		{"a1", []string{"DOWN", "NOT_RESPONDING", "DRAIN"}, "fan [2] State=x\nComment=second line", "rack 3"},
		{Name: "a2", State: []string{"IDLE"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyANodeThatIsUpAndEmptyCanBeTested(t *testing.T) {
	for state, canBe := range map[string]bool{
		"IDLE": true, "IDLE+DRAIN": true, "DOWN+DRAIN": true, "IDLE+FAIL": true,
		"DOWN": false, "MIXED+DRAIN": false, "IDLE+COMPLETING+DRAIN": false, "DOWN+DRAIN+NOT_RESPONDING": false,
		"IDLE+DRAIN+POWERED_DOWN": false, "DOWN+DRAIN+INVALID_REG": false, "FUTURE": false,
	} {
		node := parseNodeRecords("NodeName=a1\n   State=" + state + "\n")[0]
		if problem := whyUntestable(node); (problem == "") != canBe {
			t.Errorf("%s: %q", state, problem)
		}
	}
}
