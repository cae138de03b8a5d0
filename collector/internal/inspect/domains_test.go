package inspect

import (
	"fmt"
	"testing"

	"fabricbench/collector/result"
)

// racks returns the healthy trays of some racks of one size. Rack 1 is the block b1, the chassis R1 and the
// domain u1.7.
func racks(count, size int) []result.Node {
	nodes := cluster(count * size)
	for i, node := range nodes {
		rack := i/size + 1
		both(node, func(t *topology) {
			t.Block = fmt.Sprint("b", rack)
			t.Tray = &result.Tray{Chassis: fmt.Sprint("R", rack), Slot: i%size + 10, Index: i % size}
			t.IMEX = &result.IMEX{State: result.IMEXReady, Self: node.Host}
			for _, peer := range nodes[i/size*size:][:size] {
				t.IMEX.Members = append(t.IMEX.Members, peer.Host)
			}
			eachGPU(t, func(gpu *result.GPU) {
				gpu.Name = "NVIDIA GB200"
				gpu.ClusterUUID, gpu.CliqueID = fmt.Sprint("u", rack), new(uint32(7))
				gpu.FabricHealth = &result.FabricHealth{Mask: 0xaa, Summary: result.FabricHealthy}
			})
		})
	}
	return nodes
}

func inOtherClique(t *topology) {
	eachGPU(t, func(gpu *result.GPU) { gpu.CliqueID = new(uint32(8)) })
}

func degraded(t *topology) {
	t.GPUs[0].FabricHealth = &result.FabricHealth{Mask: 0xa9, Problems: []string{"degraded bandwidth"}}
}

func stopped(t *topology) { t.IMEX.State = result.IMEXNotRunning }

func TestRacks(t *testing.T) {
	type changes = map[int]func(*topology) // by the node's number; 0 is every node
	for name, test := range map[string]struct {
		changes changes
		want    []string
	}{
		"healthy": {},
		"a tray outside its clique": {changes{2: inOtherClique}, []string{
			"error nvlink-domain-mismatch n2: it shares Slurm's block b1 with n[1,3-4], but its NVLink domain is " +
				"u1.8 and theirs is u1.7; n2 is tray 1 in slot 11 of chassis R1"}},
		"the same without blocks": {changes{0: func(t *topology) { t.Block = "" }, 2: inOtherClique}, []string{
			"error nvlink-domain-mismatch n2: it shares one list of IMEX members with n[1,3-4]"}},
		"a tray in the wrong block": {changes{5: func(t *topology) { t.Block = "b1" }}, []string{
			"error nvlink-domain-mismatch n5: it shares Slurm's block b1 with n[1-4]"}},
		"a rack in halves": {changes{1: inOtherClique, 3: inOtherClique}, []string{
			"error nvlink-domain-mismatch : on n[1-4]: Slurm's block b1 has nodes of several NVLink domains: " +
				"u1.7 on n[2,4]; u1.8 on n[1,3]"}},
		"a rack in two blocks": {changes{4: func(t *topology) { t.Block = "b3" }}, []string{
			"warning nvlink-domain-mismatch : on n4: the NVLink domain u1.7 is in several of Slurm's blocks"}},
		"a GPU outside its tray's clique": {changes{2: func(t *topology) { t.GPUs[1].CliqueID = new(uint32(8)) }},
			[]string{"error nvlink-domain-mismatch n2: its GPUs are in several NVLink domains: u1.7, u1.8"}},
		"no cluster UUID": {changes{2: func(t *topology) { t.GPUs[1].ClusterUUID = "" }},
			[]string{"error nvlink-domain-mismatch n2: GPU 1 (0000:11:00.0) is in no NVLink domain"}},
		"HGX nodes in blocks, each its own domain": {changes: changes{0: func(t *topology) {
			stopped(t)
			eachGPU(t, func(gpu *result.GPU) { gpu.Name, gpu.ClusterUUID = "B200", t.Host })
		}}},
		"one degraded tray": {changes{6: degraded}, []string{
			"error fabric-unhealthy n6: GPU 0 (0000:10:00.0) has the fabric health 0xa9: degraded bandwidth; n6 is"}},
		"most of a rack degraded": {changes{5: degraded, 6: degraded, 8: degraded},
			[]string{"error fabric-unhealthy : on n[5-6,8]: GPU 0"}},
		"a recovery": {changes{1: func(t *topology) {
			t.GPUs[0].FabricHealth = &result.FabricHealth{Mask: 0xa6, Recovery: []string{"route recovery"}}
			t.GPUs[1].FabricHealth.Recovery = []string{"access timeout recovery"}
		}}, []string{"warning fabric-unhealthy n1: GPU 0 (0000:10:00.0) has the fabric health 0xa6: route recovery"}},
		"bit errors": {changes{3: func(t *topology) {
			t.GPUs[0].NVLinks.BitErrorRates = map[int]float64{1: 1e-12}
			t.GPUs[1].NVLinks.BitErrorRates = map[int]float64{1: 1e-15, 4: 2e-10}
		}}, []string{"error nvlink-bit-errors n3: GPU 1 (0000:11:00.0) has a bit error rate of 2e-10 on NVLink 4"}},
		"IMEX stopped on one": {changes{
			1: func(t *topology) { t.IMEX.NotConnected = map[string]string{"n2": "disconnected"} }, 2: stopped,
		}, []string{"error imex-not-ready n2: IMEX is not running, but READY on n[1,3-4]"}},
		"IMEX stopped on all": {changes{0: stopped}, []string{"warning imex-not-ready n[1-8]: IMEX is not running"}},
		"IMEX unreadable":     {changes: changes{2: func(t *topology) { t.IMEX.State = "" }}},
		"a member that is out for repair": {
			changes{1: func(t *topology) { t.IMEX.NotConnected = map[string]string{"n9": "disconnected"} }},
			[]string{"warning imex-not-ready : on n1: IMEX has no connection to n9 (disconnected)"}},
		"IMEX of another version": {changes{0: func(t *topology) {
			t.IMEX.NotConnected = map[string]string{"n2": "version mismatch"}
		}, 2: func(t *topology) {
			t.IMEX.NotConnected = map[string]string{"n1": "version mismatch", "n3": "version mismatch"}
		}}, []string{"error imex-not-ready n2: IMEX has no connection to n1 (version mismatch), n3"}},
		"another list of members": {changes{2: func(t *topology) { t.IMEX.Members[3] = "n9" }}, []string{
			"error imex-members-differ n2: its IMEX members differ from those of n[1,3-4] in the same NVLink domain: " +
				"the list lacks n4, and the list adds n9"}},
		"a tray that is no member": {changes{2: func(t *topology) { t.IMEX.Self = "" }},
			[]string{"error imex-members-differ n2: it is in the NVLink domain u1.7, but not among"}},
		"members under other names": {changes: changes{0: func(t *topology) { t.IMEX.Self = "" }}},
		"one list for two racks": {changes{0: func(t *topology) { t.IMEX.Members = []string{"n1", "n5"} }},
			[]string{"warning nvlink-domain-mismatch : on n[1-8]: one list of IMEX members has nodes of several"}},
	} {
		t.Run(name, func(t *testing.T) {
			nodes := racks(2, 4)
			for i, node := range nodes {
				for _, number := range []int{0, i + 1} {
					if change := test.changes[number]; change != nil {
						both(node, change)
					}
				}
			}
			expect(t, findingsOf(nodes, false), test.want...)
		})
	}
}

func TestOneTrayAlone(t *testing.T) {
	tray := racks(1, 1)[0].Before
	stopped(tray)
	expect(t, Node(tray, Expected{}), "warning imex-not-ready n1: IMEX is not running")
	eachGPU(tray, func(gpu *result.GPU) { gpu.ClusterUUID = "" })
	expect(t, Node(tray, Expected{}), "error nvlink-domain-mismatch n1: GPU 0 (0000:10:00.0) is in no NVLink domain")
	expect(t, Node(tray, Expected{Hardware: result.Hardware{MultiNodeNVLink: new(false)}}))
	hgx := healthy("n2")
	eachGPU(hgx, func(gpu *result.GPU) { gpu.CliqueID = new(uint32(0)) })
	expect(t, Node(hgx, Expected{Hardware: result.Hardware{GPU: "GB200", MultiNodeNVLink: new(true)}}))
	eachGPU(tray, func(gpu *result.GPU) { gpu.CliqueID = nil }) // as an earlier release recorded it
	expect(t, Node(tray, Expected{}))
}

func TestATrayBetweenTwoProbes(t *testing.T) {
	nodes := racks(1, 1)
	nodes[0].Before.GPUs[0].ThrottledMS = result.Counters{"hw_thermal": 1000}
	nodes[0].After.GPUs[0].ThrottledMS = result.Counters{"hw_thermal": 13000, "sw_power_cap": 90000}
	nodes[0].Before.GPUs[1].ThrottledMS = result.Counters{}
	nodes[0].After.GPUs[1].ThrottledMS = result.Counters{"sw_thermal": 20}
	inOtherClique(nodes[0].After)
	expect(t, findingsOf(nodes, false),
		"error nvlink-domain-mismatch n1: GPU 0 (0000:10:00.0) went from the NVLink domain u1.7 to u1.8",
		"warning gpu-throttled n1: GPU 0 (0000:10:00.0) was throttled by hw_thermal for 12 s during the job")
}
