package sweep

import (
	"bytes"
	"slices"
	"testing"

	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/fake"
)

func TestFindDomains(t *testing.T) {
	trays := func(gpu string, uuids ...string) map[string]*result.Topology {
		probes := map[string]*result.Topology{}
		for i, uuid := range uuids {
			gpus := []result.GPU{{Name: gpu, ClusterUUID: uuid, CliqueID: new(uint32(7))}}
			probes[[]string{"n1", "n2"}[i]] = &result.Topology{GPUs: gpus}
		}
		return probes
	}
	blocks, rack := map[string]string{"n1": "b1", "n2": "b1"}, trays("NVIDIA GB200", "a", "a")
	for name, c := range map[string]struct {
		config             driverConfig
		probes             map[string]*result.Topology
		printed, domain    string
		expected, nicsOnly bool
	}{
		"blocks before cliques": {
			config: driverConfig{Domains: blocks}, probes: rack, domain: "b1", expected: true,
		},
		"cliques without blocks":    {probes: rack, domain: "a.7", expected: true},
		"a rack's GPU and no more":  {printed: "NVIDIA GB300", expected: true},
		"blocks of unknown nodes":   {config: driverConfig{Domains: blocks}, domain: "b1"},
		"a clique for each machine": {probes: trays("NVIDIA B200", "a", "b"), nicsOnly: true},
		"blocks of H100s": {
			config: driverConfig{Domains: blocks}, probes: trays("NVIDIA H100", "", ""), domain: "b1", nicsOnly: true,
		},
		"turned off in a rack": {
			config: driverConfig{NVLinkOff: true}, probes: rack, domain: "a.7", expected: true, nicsOnly: true,
		},
		"turned off where there is none": {config: driverConfig{NVLinkOff: true}, printed: "GB200", nicsOnly: true},
	} {
		c.config.Hosts = []string{"n1", "n2"}
		got := c.config.findDomains(c.probes, []string{c.printed})
		if got.Names["n2"] != c.domain || got.Expected != c.expected || got.NICsOnly != c.nicsOnly {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestEachStepTakesEitherNVLinkOrTheNICs(t *testing.T) {
	r, cluster := newRequest(t, map[string]fake.Fault{})
	cluster.Domains = map[string]string{"n1": "a", "n2": "a", "n3": "a", "n4": "b", "n5": "b", "n6": "b"}
	cluster.OnStep = func(step sbatch.Step) {
		overNVLink := bytes.Contains(step.Script, []byte("NCCL_MNNVL_ENABLE=1"))
		if len(step.Hosts) > 1 && overNVLink == bytes.Contains(step.Script, []byte("NCCL_MNNVL_ENABLE=0")) {
			t.Errorf("a step on %v leaves the path open", step.Hosts)
		}
		if delete(cluster.Faults, "n5"); overNVLink {
			cluster.Faults["n5"] = fake.Slow
		}
	}
	file, _, _ := runSweep(t, r)
	expectNodes(t, file, "n5", "", "n[1-4,6]")
	if got := file.Nodes[4]; got.Failed != result.PartNVLink || !slices.Contains(got.Passed, result.PartNIC) {
		t.Errorf("got %+v", got)
	}
}

func TestAFailedRunOnAllNodesIsBisected(t *testing.T) {
	r, cluster := newRequest(t, map[string]fake.Fault{})
	cluster.OnStep = func(step sbatch.Step) {
		if delete(cluster.Faults, "n4"); len(step.Hosts) > 2 {
			cluster.Faults["n4"] = fake.Hangs
		}
	}
	file, _, _ := runSweep(t, r)
	expectNodes(t, file, "n4", "", "n[1-3,5-6]")
}
