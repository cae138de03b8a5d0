package textutil

import (
	"strings"
	"testing"
)

func TestOnlyANearMissIsSuggested(t *testing.T) {
	valid := strings.Fields("o reservation report render cores nodelist nodes gpu gpus_per_node iters int pyxis " +
		"all_reduce collective nccl-tests uccl-ep aws-p5 aws-p6-b300")
	for typed, want := range map[string]string{
		"O": "o", "AllReduce": "all_reduce", "gpus-per-node": "gpus_per_node",
		"nccl": "nccl-tests", "node": "nodes", "gpus": "gpus_per_node", "aws-p6": "aws-p6-b300",
		"colective": "collective", "reprot": "report", "pixys": "pyxis", "resevaton": "reservation",
		"iterations": "iters", "integer": "int",

		"duration": "", "dcgm": "", "rccl-tests-old": "", "repeat": "", "resume": "", "codec": "", "output": "",
		"x": "", "no": "", "": "", "--": "", "長さ": "",
	} {
		if got, found := NearMiss(typed, valid); got != want || found != (want != "") {
			t.Errorf("%q gives %q, %t; want %q", typed, got, found, want)
		}
	}
}

func TestUnknownListsTheValidNames(t *testing.T) {
	for want, err := range map[string]error{
		`unknown key "cuont"; did you mean "count"? (valid: count, name)`: Unknown("key", "cuont",
			[]string{"count", "name"}),
		`unknown key "size" (valid: count)`: Unknown("key", "size", []string{"count"}),
		`unknown key "size" (valid: none)`:  Unknown("key", "size", nil),
	} {
		if err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}
