package judge_test

import (
	"fmt"
	"testing"

	"fabricbench/collector/ingest"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
)

const (
	ncclInfo    = "node01:1:1 [0] NCCL INFO "
	rackProfile = "fabricbench: hardware gpu=GB200 gpus_per_node=4 fabric=infiniband nics=4 nic_gbps=400 " +
		"multi_node_nvlink=true\n"
	mnnvlOn  = "fabricbench: env NCCL_MNNVL_ENABLE=1\n"
	mnnvlOff = "fabricbench: env NCCL_MNNVL_ENABLE=0\n"
)

// onTrays returns a run on three nodes of four GB200.
func onTrays(busBW float64, before string) testutil.Sweep {
	return testutil.Sweep{BusBW: busBW, Gpu: "NVIDIA GB200", Nodes: 3, PerNode: 4, Before: before}
}

func communicator(nodes, mnnvl int) string {
	return fmt.Sprintf("%scomm 0x1 rank 0 nRanks 12 nNodes %d localRanks 4 localRank 0 MNNVL %d\n",
		ncclInfo, nodes, mnnvl)
}

// fabricLines returns NCCL's line for a GPU in each of some clusters.
func fabricLines(uuids ...string) (text string) {
	for _, uuid := range uuids {
		text += ncclInfo + "MNNVL busId 0x801000 fabric UUID " + uuid + " cliqueId 0x7ffe state 3 healthMask 0xaa\n"
	}
	return text
}

func TestDomainsByNCCL(t *testing.T) {
	oneRack := fabricLines("a.1", "a.1") + communicator(1, 1)
	for name, c := range map[string]struct {
		log     testutil.Sweep
		want    string
		domains int
	}{
		"one rack":            {onTrays(660, oneRack), "pass ceiling 97%", 1},
		"at the NICs' speed":  {onTrays(190, oneRack), "slow ceiling 28%", 1},
		"whatever is claimed": {onTrays(190, "fabricbench: hardware multi_node_nvlink=false\n"+oneRack), "slow", 1},
		"two racks":           {onTrays(400, rackProfile+mnnvlOn+fabricLines("a.1", "a.2")), "unjudged: no figure", 2},
		"one rank tells":      {onTrays(400, fabricLines("a.1")+communicator(2, 1)), "unjudged: no figure", 2},
		"two broken racks":    {onTrays(20, communicator(2, 1)), "slow ceiling 10%", 2},
		"a rack for each":     {onTrays(190, rackProfile+mnnvlOn+communicator(3, 1)), "pass ceiling 95%", 3},
		"turned off":          {onTrays(190, rackProfile+mnnvlOff+communicator(3, 0)), "pass ceiling 95%", 0},
		"off, at NVLink's speed": {
			onTrays(660, rackProfile+mnnvlOff), "unjudged ceiling 330%: that is more than", 0,
		},
		"not taken": {
			onTrays(190, rackProfile+mnnvlOn+fabricLines("0.0")+communicator(3, 0)),
			"slow ceiling 95%: NCCL used the NICs", 0,
		},
		"perhaps not there": {onTrays(190, communicator(3, 0)), "pass ceiling 95%", 0},
	} {
		t.Run(name, func(t *testing.T) {
			job := testutil.JudgeAll(t, testutil.Standards(t, result.Hardware{}, ""), c.log)[0]
			testutil.WantPrefix(t, testutil.Outcome(job), c.want)
			if got := job.Runs[0].Judgement.NVLinkDomains; got != c.domains {
				t.Errorf("got %d domains, want %d", got, c.domains)
			}
		})
	}
}

func TestDomainsByProbes(t *testing.T) {
	for _, c := range []struct {
		third, before string // the cluster UUID of the third node
		want          []string
	}{
		{"a", mnnvlOn, []string{"slow", "over NVLink", "no NIC was tested; the nodes are in 1 NVLink domain"}},
		{"b", mnnvlOn, []string{"unjudged", "over NVLink, 2 NVLink domains", "some NICs between them"}},
		{"a", mnnvlOff, []string{"pass", "over InfiniBand", "the nodes are in 1 NVLink domain"}},
	} {
		inRacks := func(node string, _ bool, probe *result.Topology) {
			gpu := &probe.GPUs[0]
			gpu.ClusterUUID, gpu.CliqueID = "a", new(uint32(1))
			if node == "n3" {
				gpu.ClusterUUID = c.third
			}
		}
		log := onTrays(190, "fabricbench: hardware fabric=infiniband\n"+c.before)
		path := testutil.ProbedJob(t, t.TempDir(), 1, log.String(), inRacks)
		job := testutil.ReadFile(t, path, ingest.Options{})
		testutil.WantPrefix(t, string(job.Verdict), c.want[0])
		testutil.WantAll(t, testutil.Text(t, report.Report{}, job), c.want[1:]...)
	}
}

func TestHistoriesOfDomainsAreApart(t *testing.T) {
	one, two := onTrays(660, communicator(1, 1)), onTrays(400, communicator(2, 1))
	jobs := testutil.JudgeAll(t, testutil.Standards(t, result.Hardware{}, ""),
		one, one, one, two, two, two, onTrays(190, mnnvlOff), onTrays(300, communicator(2, 1)))
	testutil.WantPrefix(t, testutil.Outcome(jobs[3]), "unjudged: no figure")
	testutil.WantPrefix(t, testutil.Outcome(jobs[6]), "pass ceiling")
	testutil.WantPrefix(t, testutil.Outcome(jobs[7]), "slow history 75%")
}
