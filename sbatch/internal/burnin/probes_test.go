package burnin

import (
	"slices"
	"testing"
	"time"

	"fabricbench/collector/result"
)

// change alters a host's probe in a minute of the burn-in.
type change func(minute int, t *result.Topology)

// probeEachMinute probes a cluster of healthy nodes, of which some have a change.
func (c *cluster) probeEachMinute(minutes int, alter change, hosts ...string) {
	for minute := range minutes {
		probes := map[string]*result.Topology{}
		for _, host := range c.hosts {
			probes[host] = &result.Topology{
				Schema: 1, Host: host, BootID: "first", Xids: []result.Xid{},
				GPUs: []result.GPU{{
					PCIBusID: "0000:10:00.0", Errors: result.Counters{}, RemapPending: new(false),
					Throttle: []string{}, ThrottledMS: result.Counters{},
					NVLinks: &result.NVLinks{BitErrorRates: map[int]float64{}},
				}},
				NICs: []result.NIC{{Name: "mlx5_0", Fabric: "infiniband", State: "ACTIVE", Errors: result.Counters{}}},
			}
			if slices.Contains(hosts, host) {
				alter(minute, probes[host])
			}
		}
		c.Probe(epoch.Add(time.Duration(minute)*time.Minute), probes)
	}
}

// midway applies a change from minute 100 on.
func midway(alter func(t *result.Topology)) change {
	return func(minute int, t *result.Topology) {
		if minute >= 100 {
			alter(t)
		}
	}
}

func portCounter(name string, value func(minute int) int) change {
	return func(minute int, t *result.Topology) { t.NICs[0].Errors[name] = uint64(value(minute)) }
}

func steps(before, after int) func(int) int {
	return func(minute int) int {
		if minute < 100 {
			return before
		}
		return after
	}
}

func TestWhatTheProbesDecide(t *testing.T) {
	const met, warns, missed = result.CriterionMet, result.CriterionWarning, result.CriterionMissed
	perMinute := func(rate int) func(int) int { return func(minute int) int { return rate * minute } }
	burst := func(minute int) int { return 13 * min(10, max(0, minute-90)) }
	for name, c := range map[string]struct {
		alter change
		code  result.CriterionCode
		want  result.CriterionResult
	}{
		"a flap":            {portCounter("link_downed", steps(3, 4)), result.CriterionLinkDrops, missed},
		"old flaps":         {portCounter("link_downed", steps(3, 3)), result.CriterionLinkDrops, met},
		"a reset":           {portCounter("link_downed", steps(9, 2)), result.CriterionLinkDrops, met},
		"a reset of a rate": {portCounter("symbol_error", steps(9000, 0)), result.CriterionSymbolErrors, met},
		"retries":           {portCounter(retryCounter, steps(0, 1)), result.CriterionLinkErrors, missed},
		"few symbol errors": {portCounter("symbol_error", perMinute(1)), result.CriterionSymbolErrors, met},
		"a bad ten minutes": {portCounter("symbol_error", burst), result.CriterionSymbolErrors, missed},
		"congestion":        {portCounter("port_xmit_discards", perMinute(7000)), result.CriterionDiscards, warns},
		"a port goes down": {
			midway(func(t *result.Topology) { t.NICs[0].State = "DOWN" }), result.CriterionLinkDrops, missed,
		},
		"a reboot": {
			midway(func(t *result.Topology) { t.BootID = "second" }), result.CriterionHardware, missed,
		},
		"a row is remapped": {
			midway(func(t *result.Topology) { t.GPUs[0].Errors[result.RemappedRows] = 1 }),
			result.CriterionMemory, missed,
		},
		"a row waits": {
			midway(func(t *result.Topology) { t.GPUs[0].RemapPending = new(true) }), result.CriterionMemory, missed,
		},
		"heat": {
			midway(func(t *result.Topology) { t.GPUs[0].ThrottledMS["sw_thermal"] = 7000 }),
			result.CriterionThrottling, missed,
		},
		"a hardware slowdown": {
			midway(func(t *result.Topology) { t.GPUs[0].Throttle = []string{"hw_slowdown"} }),
			result.CriterionThrottling, missed,
		},
		"the power cap": {
			midway(func(t *result.Topology) { t.GPUs[0].ThrottledMS["sw_power_cap"] = 60_000 }),
			result.CriterionThrottling, met,
		},
		"bit errors": {
			midway(func(t *result.Topology) { t.GPUs[0].NVLinks.BitErrorRates[3] = 2e-12 }),
			result.CriterionBitErrors, missed,
		},
		"a fatal Xid": {
			midway(func(t *result.Topology) { t.Xids = []result.Xid{{Code: 48, Count: 1}} }),
			result.CriterionXids, missed,
		},
		"a program's Xid": {
			midway(func(t *result.Topology) { t.Xids = []result.Xid{{Code: 13, Count: 1}} }), result.CriterionXids, met,
		},
	} {
		cl := newCluster(1, 4, 0)
		cl.probeEachMinute(200, c.alter, "n2")
		criteria, omissions := cl.ProbeCriteria()
		for _, got := range criteria {
			want := met
			if got.Code == c.code {
				want = c.want
			}
			if got.Result != want || omissions != nil {
				t.Errorf("%s: got %+v, without %v", name, got, omissions)
			}
		}
		bad, undecided := cl.outcome()
		if (bad == "n2") != (c.want == missed) || undecided != "" {
			t.Errorf("%s: bad %q, undecided %q", name, bad, undecided)
		}
		for _, f := range cl.Faults() {
			if f.BeganAfter != epoch.Add(99*time.Minute) || f.FirstSeen != epoch.Add(100*time.Minute) {
				t.Errorf("%s began %s", name, f.Period())
			}
		}
	}
}

func TestAFaultOfManyNodesIsNoneOfTheirs(t *testing.T) {
	for name, alter := range map[string]change{
		"flaps":         portCounter("link_downed", steps(0, 1)),
		"symbol errors": portCounter("symbol_error", steps(0, 500)),
		"heat":          midway(func(t *result.Topology) { t.GPUs[0].ThrottledMS["hw_thermal"] = 20_000 }),
		"a flap during a probe": func(minute int, t *result.Topology) {
			if minute > 100 || minute == 100 && t.Host == "n5" {
				t.NICs[0].Errors["link_downed"] = 1
			}
		},
	} {
		c := newCluster(1, 12, 4)
		c.probeEachMinute(110, alter, "n5", "n6", "n8")
		if bad, undecided := c.outcome(); bad != "" || undecided != "n[5-6,8]" {
			t.Errorf("%s: bad %q, undecided %q", name, bad, undecided)
		}
	}
}

func TestRetriesTowardsAFailedPartnerAreNoFault(t *testing.T) {
	c := newCluster(1, 8, 0)
	pair := c.Next(Ring, 2).Steps[0].Hosts
	c.probeEachMinute(110, midway(func(t *result.Topology) {
		t.NICs[0].Errors[map[string]string{pair[0]: "link_downed", pair[1]: retryCounter}[t.Host]] = 1
	}), pair...)
	if bad, undecided := c.outcome(); bad != pair[0] || undecided != "" {
		t.Errorf("bad %q, undecided %q, of %v", bad, undecided, pair)
	}
}

func TestWhatNoProbeShowsIsNotPassed(t *testing.T) {
	c := newCluster(1, 2, 0)
	c.probeEachMinute(3, func(_ int, t *result.Topology) { *t = result.Topology{Schema: 1, Host: t.Host} }, c.hosts...)
	criteria, omissions := c.ProbeCriteria()
	isTested := func(c result.Criterion) bool { return c.Result != result.CriterionNotTested }
	if slices.ContainsFunc(criteria, isTested) || len(omissions) != len(criteria) {
		t.Errorf("got %+v", criteria)
	}
}

func TestAWindowStaysSmall(t *testing.T) {
	var w window
	sum := 0.0
	for second := range 100_000 {
		at := epoch.Add(time.Duration(second) * time.Second)
		sum = w.add(1, Span{at.Add(-time.Second), at}, time.Hour)
	}
	if len(w.rises) > windowSlots || sum > 3600 || sum < 3540 {
		t.Errorf("%d rises add up to %g", len(w.rises), sum)
	}
}
