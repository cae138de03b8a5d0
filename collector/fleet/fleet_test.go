package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"fabricbench/collector/fleet"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/result"
)

func TestABadNICStaysUntilASweepPassesIt(t *testing.T) {
	h := newHistory(t)
	h.add(sweep("n[1-4]", badNIC("n1")))
	h.want("bad n1, healthy n[2-4]")
	if fault := h.node("n1").Faults[0]; fault.Part.Name != "mlx5_0" || !fault.Test.InSweep() {
		t.Errorf("got %+v", fault)
	}
	oneGPU, standIn, redated := sweep("n[1-4]"), sweep("n[1-4]"), sweep("n[1-4]")
	oneGPU.GPUsPerNode, standIn.Simulated, redated.Redated = 1, true, day(7)
	h.add(sweep("n[2-4]"), allReduce("n[1-2]", result.Pass), eachGPU("gpu-burn", "", "pp"))
	h.add(oneGPU, standIn, redated)
	h.want("bad n1, healthy n[2-4]")
	h.add(sweep("n[1-4]"))
	h.want("healthy n[1-4]")
}

func TestAnNVLinkFaultNeedsAPassOverNVLink(t *testing.T) {
	h := newHistory(t)
	h.add(sweep("n[1-2]", result.SweepNode{
		Host: "n1", Domain: "rack1", State: result.NodeBad, Code: "node-slow", Failed: result.PartNVLink,
	}))
	h.add(retest("n1", "n[1-2]"))
	h.want("bad n1, healthy n2")
	h.add(sweep("n[1-2]",
		result.SweepNode{Host: "n1", State: result.NodeHealthy, Passed: []result.NodePart{result.PartNVLink}}))
	h.want("healthy n[1-2]")
	if rack := h.node("n1").Rack; rack != "rack1" {
		t.Errorf("its rack is %q", rack)
	}
}

func TestAGPUsFaultNeedsTheSameTestOfThatGPU(t *testing.T) {
	h := newHistory(t)
	h.add(eachGPU("dcgm-diag", "memory", "ppfp"))
	h.add(sweep("n1"), eachGPU("gpu-burn", "", "pppp"), eachGPU("dcgm-diag", "pcie", "pppp"))
	h.add(eachGPU("dcgm-diag", "memory", "ppsp"))
	h.want("bad n1")
	if fault := h.node("n1").Faults[0]; fault.Part.Index != 2 || fault.Test.Workload != "dcgm-diag" {
		t.Errorf("got %+v", fault)
	}
	h.add(eachGPU("dcgm-diag", "memory", "ssps"))
	h.want("healthy n1")
}

func TestChecksOfTheSoftwareShowNoSoundGPU(t *testing.T) {
	level1 := func(statuses string) *result.Job {
		job := eachGPU("dcgm-diag", "software", statuses)
		for i := range job.Runs[0].GPUs {
			job.Runs[0].GPUs[i].NoLoad = true
		}
		return job
	}
	h := newHistory(t)
	h.add(level1("pp"))
	h.want("untested n1")
	h.add(level1("pf"), level1("pp"))
	h.want("bad n1")
	level2 := level1("pp")
	level2.Runs[0].GPUs = append(level2.Runs[0].GPUs, eachGPU("dcgm-diag", "memory", "pp").Runs[0].GPUs...)
	h.add(level2)
	h.want("healthy n1")
}

func TestASweepCountsOnlyForWhatItShows(t *testing.T) {
	h := newHistory(t)
	preempted := sweep("n[1-3]",
		result.SweepNode{Host: "n2", State: result.NodeUndecided},
		result.SweepNode{Host: "n3", State: result.NodeUntested})
	preempted.Sweep.Finished, preempted.Sweep.Steps[1].Outcome = false, result.StepCrashed
	h.add(preempted)
	h.want("untested n[2-3], healthy n1")
	if node := h.node("n2"); node.LastTested != nil || node.Faults != nil {
		t.Errorf("got %+v", node)
	}

	slowTogether := sweep("n[1-3]")
	slowTogether.Sweep.Steps = append(slowTogether.Sweep.Steps, result.SweepStep{
		Test: result.TestAll, Hosts: expand("n[1-3]"), Outcome: result.StepGood, Baseline: result.Slow,
	})
	h.add(slowTogether)
	h.want("untested n[1-3]")

	unjudged := sweep("n[2-3]")
	unjudged.Sweep.Steps = nil
	h.add(unjudged, sweep("n1"))
	h.want("untested n[2-3], healthy n1")
}

func TestABenchmarkAccusesOnlyWithProof(t *testing.T) {
	for want, job := range map[string]*result.Job{
		"healthy n[1-4]":                  crash("n[1-2]", "program-not-found", "n1"),
		"bad n1, healthy n[2-4]":          crash("n[1-2]", "gpu-ecc", "n1"),
		"bad n2, healthy n[1,3-4]":        crash("n2", "wrong-data"),
		"suspect n1, healthy n[2-4]":      crash("n[1-2]", "segfault", "n1"),
		"suspect n3, healthy n[1-2,4]":    allReduce("n3", result.Slow),
		"untested n[1-2], healthy n[3-4]": crash("n[1-3]", "ib-port-down", "n1", "n2"),
		"untested n[3-4], healthy n[1-2]": allReduce("n[3-4]", result.Slow),
	} {
		h := newHistory(t)
		h.add(allReduce("n[1-4]", result.Pass), job)
		h.want(want)
		h.add(allReduce("n[1-4]", result.Pass))
		h.want("healthy n[1-4]")
	}
}

func TestWhatAllNodesShareAccusesNone(t *testing.T) {
	h := newHistory(t)
	h.add(allReduce("n1", result.Slow), allReduce("n2", result.Slow), allReduce("n3", result.Slow))
	h.want("untested n[1-3]")
	h.add(sweep("n[1-3]"))
	for _, count := range []uint64{0, 500, 1000} {
		h.add(probed(sweep("n[1-3]"), func(t *result.Topology) { t.NICs[0].Errors["symbol_error"] = count }))
	}
	h.want("healthy n[1-3]")
}

func hasECC(t *result.Topology) { t.GPUs[0].Errors[result.ECCUncorrected] = 1 }

func TestAFaultGoesWithItsPart(t *testing.T) {
	h := newHistory(t, "n1", "n2")
	h.add(probed(sweep("n[1-3]"), nil), probed(allReduce("n1", result.Pass), hasECC), allReduce("n1", result.Pass))
	h.want("bad n1, healthy n[2-3]")

	look := func(host, uuid string) *result.Job {
		job := users(host, "")
		job.NodeList = host
		return probed(job, func(t *result.Topology) { t.GPUs[0].UUID = uuid })
	}
	h.add(look("n1", "GPU-new"))
	h.want("untested n1, healthy n[2-3]")
	h.add(look("n2", "GPU-n1"))
	h.want("bad n2, untested n1, healthy n3")
	testutil.WantAll(t, fmt.Sprint(h.node("n1").History), "GPU 0 is now GPU-new; it was GPU-n1")
	testutil.WantAll(t, fmt.Sprint(h.node("n2").History, h.node("n2").Reason), "GPU-n1, was in n1 before", "gpu-ecc")
	h.add(look("n3", "GPU-n1"))
	h.want("bad n3, untested n[1-2]")
}

func TestAnIDThatSeveralNodesHaveIsNotFollowed(t *testing.T) {
	h := newHistory(t)
	alike := func(t *result.Topology) { t.NICs[0].GUID = "same" }
	h.add(probed(sweep("n[1-3]", badNIC("n1")), alike), probed(sweep("n4"), alike))
	h.want("bad n1, healthy n[2-4]")
}

func TestCountersThatRiseFromJobToJob(t *testing.T) {
	h := newHistory(t)
	with := func(job *result.Job, symbolErrors uint64) *result.Job {
		return probed(job, on("n1", func(t *result.Topology) {
			t.NICs[0].Errors = result.Counters{"symbol_error": symbolErrors, "port_xmit_discards": 1000 * symbolErrors}
		}))
	}
	pass := func() *result.Job { return allReduce("n[1-3]", result.Pass) }
	h.add(with(pass(), 900), with(pass(), 900), with(pass(), 915))
	h.want("healthy n[1-3]")
	h.add(with(pass(), 930), with(allReduce("n1", result.Pass), 930), pass())
	h.want("suspect n1, healthy n[2-3]")
	h.add(with(pass(), 930))
	h.want("healthy n[1-3]")
	h.add(with(pass(), 9000))
	h.want("suspect n1, healthy n[2-3]")
	h.add(with(retest("n1", "n[1-3]"), 9900))
	h.want("healthy n[1-3]")
}

func TestUsersJobsMakeASuspectUntilARetest(t *testing.T) {
	h := newHistory(t)
	h.add(sweep("n[1-8]"), users("n[1-2]", "gpu-ecc", "n1"))
	h.want("healthy n[1-8]")
	for i := range 5 {
		h.add(users(fmt.Sprintf("n1,n%d", 2+i), "ib-retry-exceeded"), users("n[2-8]", ""))
	}
	h.want("suspect n1, healthy n[2-8]")
	if node := h.node("n1"); !node.AwaitsTest() || node.Jobs.Failed != 6 || node.Jobs.Named != 1 {
		t.Errorf("got %+v", node)
	}
	h.add(sweep("n[1-8]"), retest("n2", "n[1-3]"))
	h.want("suspect n1, healthy n[2-8]")
	if node := h.node("n1"); node.AwaitsTest() {
		t.Error("it has been swept since")
	}
	h.add(retest("n1", "n[1-3]"), users("n[1-2]", "gpu-ecc", "n1"))
	h.want("healthy n[1-8]")
}

func TestWhatNeverMakesASuspect(t *testing.T) {
	for name, job := range map[string]func(i int) *result.Job{
		"a bug":                 func(i int) *result.Job { return users(fmt.Sprint("n1,n", 2+i%7), "segfault", "n1") },
		"a hang, sent again":    func(int) *result.Job { return users("n[1-2]", "collective-timeout", "n1") },
		"a failure of each one": func(i int) *result.Job { return users("n[1-8]", "gpu-ecc", fmt.Sprint("n", 1+i%8)) },
		"a failure of all":      func(int) *result.Job { return users("n[1-8]", "slurm-node-failure") },
		"a hang at one rank": func(i int) *result.Job {
			job := users(fmt.Sprint("n1,n", 2+i%7), "collective-timeout", "n1")
			job.Findings[0].Ranks = []int{0}
			return job
		},
		"a busy node's share": func(i int) *result.Job {
			host := fmt.Sprint("n", max(1, i%16-7))
			if i%5 == 0 {
				return users(host, "gpu-ecc", host)
			}
			return users(host, "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			h.add(sweep("n[1-8]"))
			for i := range 60 {
				h.add(job(i))
			}
			h.want("healthy n[1-8]")
		})
	}
}

func TestOldFailuresStopCounting(t *testing.T) {
	h := newHistory(t)
	h.add(users("n[1-4]", "gpu-xid", "n1"), users("n[1-4]", "gpu-xid", "n1"), users("n[1-4]", "gpu-xid", "n1"))
	h.want("suspect n1, untested n[2-4]")
	h.days += 7 * fleet.Weeks
	h.add(users("n[1-4]", ""))
	h.want("untested n[1-4]")
}

func TestClustersAndNames(t *testing.T) {
	h := newHistory(t)
	in := func(cluster string, job *result.Job) *result.Job {
		job.Cluster = cluster
		return job
	}
	h.add(users("n1.example.org", ""), in("a", sweep("n[1-2]", badNIC("n1"))), users("n1,n2.example.org", ""))
	h.add(users("n1", "ib-retry-exceeded", "10.0.0.9", "n1"), in("b", sweep("n1")))
	h.want("bad n1, healthy n[1-2]")
	index := h.whole.Nodes().Index()
	if a, b := index.Get("a", "n1"), index.Get("b", "n1"); a.Jobs.Ran != 3 || b.State != fleet.Healthy {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestANodeThatASweepHasMissedKeepsItsTarget(t *testing.T) {
	h := newHistory(t)
	job := sweep("n[1-4]", result.SweepNode{Host: "n4", State: result.NodeUntested})
	job.Target = "mpirun"
	h.add(job)
	if node := h.node("n4"); node.State != fleet.Untested || node.Target != "mpirun" {
		t.Errorf("got %+v", node)
	}
}

func TestNextSteps(t *testing.T) {
	h := newHistory(t)
	elsewhere := sweep("m[1-2]", badNIC("m1"))
	elsewhere.Target = "mpijob"
	h.add(elsewhere, sweep("n[1-6]", badNIC("n1")), sweep("n[3-6]"))
	nodes := h.whole.Nodes()
	nodes.MarkStale(day(3))
	nodes = nodes.WithMembers("c", []fleet.Member{
		{Host: "n6", HasGPUs: true, Drain: &fleet.Drain{}}, {Host: "n7", HasGPUs: true}, {Host: "login"},
		{Host: "n2"}, {Host: "n3"}, {Host: "n4"},
	})
	nodes.AddNextSteps(nodes)
	var got strings.Builder
	for _, node := range nodes {
		if node.Next != "" {
			fmt.Fprintf(&got, "%s %s: %s\n", node.Host, node.State, node.Next)
		}
	}
	const want = `m1 bad: fabricbench retest m1 --resume --drain --target mpijob
n1 bad: fabricbench retest n1 --resume --drain
m2 stale: fabricbench sweep --nodelist m2 --target mpijob
n2 stale: fabricbench sweep --nodelist 'n[2-4,7]'
n6 healthy: fabricbench retest n6 --resume
n7 untested: fabricbench sweep --nodelist 'n[2-4,7]'
`
	if got.String() != want {
		t.Errorf("got\n%s", &got)
	}
}

func TestANodeThatNoTestHasReachedGetsTheOthersTarget(t *testing.T) {
	h := newHistory(t)
	onHosts := sweep("n[1-2]", result.SweepNode{Host: "n2", State: result.NodeUntested})
	onHosts.Target = "mpirun"
	h.add(onHosts, users("n3", ""))
	nodes := h.whole.Nodes()
	nodes.AddNextSteps(nodes)
	for _, host := range []string{"n2", "n3"} {
		if next := nodes.Index().Get("", host).Next; next != "fabricbench sweep --nodelist 'n[1-3]' --target mpirun" {
			t.Errorf("%s: %s", host, next)
		}
	}
}

func TestABurnInsFaultNeedsABurnInAsLongOrARetest(t *testing.T) {
	burnIn := func(seconds float64, others ...result.SweepNode) *result.Job {
		job := sweep("n[1-3]", others...)
		job.Sweep.BurnIn = &result.BurnIn{Started: day(0), AskedSeconds: seconds, Seconds: seconds}
		for _, node := range others {
			job.Sweep.Faults = append(job.Sweep.Faults, result.TimedFault{Host: node.Host, FirstSeen: day(1)})
		}
		return job
	}
	h := newHistory(t)
	h.add(burnIn(3600, badNIC("n1"), badNIC("n2")), sweep("n[1-3]"), burnIn(60))
	h.want("bad n[1-2], healthy n3")
	h.add(retest("n2", "n[1-3]"))
	h.want("bad n1, healthy n[2-3]")
	h.add(burnIn(3600))
	h.want("healthy n[1-3]")
}

func TestABugThatLooksLikeHardwareInALog(t *testing.T) {
	const (
		xid    = "Jan  2 03:04:05 n1 kernel: NVRM: Xid (PCI:0000:3b:00): %d, pid=7\n"
		exited = "srun: error: n1: task 1: Exited with exit code 1\n"
		bug    = "[rank9]: KeyError: 'label'\n"
	)
	retry := testutil.Warn("n2", 5, "Got completion from peer n1<9> with status=12 opcode=0")
	for log, counts := range map[string]bool{
		fmt.Sprintf(xid, 13): false, fmt.Sprintf(xid, 31): false, bug + retry: false,
		fmt.Sprintf(xid, 79): true, fmt.Sprintf(xid, 94): true, retry + bug: true,
	} {
		job := testutil.Read(t, log+exited)
		if failure := fleet.EvidenceOf(&job, job.Hosts).Failure; (failure != nil) != counts {
			t.Errorf("%q gives %+v", log, failure)
		}
	}
}

func TestHardwareThatASweepCannotAccuseIsNotHealthy(t *testing.T) {
	undecided := func(host string) result.SweepNode { return result.SweepNode{Host: host, State: result.NodeUndecided} }
	lacksGPUs := sweep("n[1-3]")
	lacksGPUs.Findings = []result.Finding{
		{Code: "inventory-mismatch", Severity: result.Error, Nodes: []string{"n1", "n2"}, Evidence: "7 GPUs"},
	}
	hot := sweep("n[1-3]", undecided("n1"), undecided("n2"))
	for _, host := range expand("n[1-2]") {
		hot.Sweep.Faults = append(hot.Sweep.Faults, result.TimedFault{Host: host, Undecided: true, Evidence: "hot"})
	}
	railDown := probed(sweep("n[1-2]", undecided("n1"), undecided("n2")), nil)
	for i := range railDown.Nodes {
		after := *railDown.Nodes[i].After
		after.NICs = []result.NIC{after.NICs[0]}
		after.NICs[0].State = "DOWN"
		railDown.Nodes[i].After = &after
	}
	_, railDown.Findings = inspect.Job(railDown.Nodes, inspect.ExpectedBy(railDown), false)
	for _, job := range []*result.Job{lacksGPUs, hot, railDown} {
		h := newHistory(t)
		h.add(sweep("n[1-3]"), job)
		h.want("untested n[1-2], healthy n3")
	}
}

func TestASweepWithoutAReferenceStillCountsAsATest(t *testing.T) {
	h := newHistory(t)
	for range 2 {
		job := sweep("n[1-2]")
		job.Sweep.Steps = nil
		h.add(job)
		h.want("untested n[1-2]")
		if node := h.node("n1"); !node.LastTested.Equal(day(h.days)) || !node.LastTried.Equal(day(h.days)) {
			t.Errorf("got %+v", node)
		}
	}
}

func TestALogListsItsNodesByAnyOfNCCLsLines(t *testing.T) {
	for _, line := range []string{
		"Bootstrap : Using eth0:10.0.0.%d<0>", "comm 0x1 rank %d nranks 2 cudaDev 0 busId 1000 - Init COMPLETE",
	} {
		job := testutil.Read(t, fmt.Sprintf("n0:5:5 [0] NCCL INFO "+line+"\nn1:5:5 [0] NCCL INFO "+line+"\n", 0, 1))
		if hosts := judge.HostsOf(&job); len(hosts) != 2 || fleet.EvidenceOf(&job, hosts).Unlisted {
			t.Errorf("%q does not list the nodes: %v", line, hosts)
		}
	}
}
