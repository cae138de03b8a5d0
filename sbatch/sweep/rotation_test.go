package sweep

import (
	"errors"
	"io"
	"strconv"
	"testing"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/fake"
)

func day(number int) time.Time { return time.Date(2026, 1, number, 0, 0, 0, 0, time.UTC) }

// twoLeaves returns the idle hosts n1 to n8 in leaves of four, and what is known of them: each is healthy, and was
// tested on the day of its number.
func twoLeaves() (idle sbatch.Survey, known fleet.Nodes) {
	idle.Leaves = map[string]string{}
	for i := range 8 {
		host := "n" + strconv.Itoa(i+1)
		idle.Hosts = append(idle.Hosts, host)
		idle.Leaves[host] = "leaf" + strconv.Itoa(i/4)
		known = append(known, fleet.Node{Host: host, State: fleet.Healthy, LastTried: day(i + 1)})
	}
	return idle, known
}

func TestWhoseTurnItIs(t *testing.T) {
	suspect := func(node *fleet.Node, failed time.Time) { node.State, node.Jobs.LastFailed = fleet.Suspect, failed }
	undecided := func(node *fleet.Node, times int) {
		node.State = fleet.Untested
		node.Faults = []fleet.Fault{{State: fleet.Untested, Times: times, Last: fleet.Source{Time: node.LastTried}}}
	}
	for name, c := range map[string]struct {
		change func(fleet.Nodes)
		want   string
	}{
		"the oldest":                        {func(fleet.Nodes) {}, "n[1-4]"},
		"never tested":                      {func(n fleet.Nodes) { n[6].Host = "elsewhere" }, "n[1-3,7]"},
		"a suspect":                         {func(n fleet.Nodes) { suspect(&n[7], day(9)) }, "n[1-3,8]"},
		"a suspect that has had its turn":   {func(n fleet.Nodes) { suspect(&n[7], day(7)) }, "n[1-4]"},
		"a bad node waits for its turn":     {func(n fleet.Nodes) { n[7].State = fleet.Bad }, "n[1-4]"},
		"undecided, with two of its leaf":   {func(n fleet.Nodes) { undecided(&n[7], 1) }, "n[1,5-6,8]"},
		"undecided twice, and so not again": {func(n fleet.Nodes) { undecided(&n[7], 2) }, "n[1-4]"},
		"bad nodes get one place": {
			func(n fleet.Nodes) { n[0].State, n[1].State, n[2].State = fleet.Bad, fleet.Bad, fleet.Bad }, "n[1,4-6]",
		},
	} {
		idle, known := twoLeaves()
		c.change(known)
		r := rotation{size: 4, known: knownNodes{index: known.Index()}}
		if got := hostlist.Compress(r.choose(idle)); got != c.want {
			t.Errorf("%s: took %s, want %s", name, got, c.want)
		}
	}
}

func TestARotationSweepsOnlyItsIdleNodesOrGivesWay(t *testing.T) {
	_, known := twoLeaves()
	r, cluster := newRequest(t, map[string]fake.Fault{"n2": fake.Busy})
	r.Limit = 3
	if err := r.Rotate(t.Context(), known, false); err != nil {
		t.Fatal(err)
	}
	file, _, _ := runSweep(t, r)
	expectNodes(t, file, "", "", "n[1,3-4]")

	for _, host := range cluster.Hosts[1:] {
		cluster.Faults[host] = fake.Busy
	}
	if _, err := r.Run(t.Context(), io.Discard); !errors.Is(err, ErrBusy) {
		t.Errorf("with one idle node: %v", err)
	}
}
