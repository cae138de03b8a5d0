package burnin

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/analyze"
	"fabricbench/collector/result"
)

// measurement is a figure, and where it was measured.
type measurement struct {
	value float64
	place string
}

// interval is two probes of a node, one after the other.
type interval struct {
	*node
	Span
	was, now *result.Topology // was is nil for the first probe
}

// Probe compares each node's probe with its last one. A node that has not answered is left out; its counters show
// the next time what has happened meanwhile.
//
// It reports whether a node has become bad. The caller should then probe again before it acts, since a switch may
// have failed just after that node's neighbours were read.
func (j *Judge) Probe(at time.Time, probes map[string]*result.Topology) (hasNewBadNode bool) {
	var intervals []interval
	var found []*Fault
	for _, n := range j.nodes {
		if now := probes[n.host]; now != nil {
			in := interval{node: n, Span: Span{n.probedAt, at}, was: n.probe, now: now}
			intervals = append(intervals, in)
			found = append(found, j.faultsIn(in)...)
			n.probe, n.probedAt = now, at
		}
	}
	found = append(found, j.probeErrors(intervals, slices.Concat(j.recent, found))...)
	known := slices.Concat(j.recent, found)
	found = slices.DeleteFunc(found, func(f *Fault) bool { return j.isCausedByPartner(f, known) })
	j.markShared(slices.Concat(j.recent, found))
	j.recent = found
	for _, f := range found {
		wasBad := j.byHost[f.Host].isBad()
		if j.add(f) && !f.Undecided && !wasBad {
			hasNewBadNode = true
		}
	}
	return hasNewBadNode
}

// faultsIn returns what a burn-in's own limits find in an interval.
func (j *Judge) faultsIn(in interval) []*Fault {
	for _, gpu := range in.now.GPUs {
		j.noteReadings(in.node, gpu)
	}
	switch {
	case in.was == nil:
		return nil
	case in.was.BootID != in.now.BootID && in.was.BootID != "" && in.now.BootID != "":
		f := in.fault(result.CriterionHardware, "", "", "rebooted")
		f.Cause = "node-rebooted"
		return []*Fault{f}
	}
	in.noteMeasured(result.CriterionHardware, in.now.GPUCount() > 0)
	in.noteMeasured(result.CriterionXids, in.was.Xids != nil && in.now.Xids != nil)
	return append(j.portFaults(in), j.gpuFaults(in)...)
}

func (n *node) noteMeasured(code result.CriterionCode, isMeasured bool) {
	n.measured[code] = n.measured[code] || isMeasured
}

// fault returns a fault that has begun in the interval.
func (in interval) fault(code result.CriterionCode, part result.NodePart, device, evidence string) *Fault {
	return &Fault{Code: "node-unfit", Verdict: result.Failed, TimedFault: result.TimedFault{
		Host: in.host, Criterion: code, Part: part, Device: device, Evidence: evidence,
		BeganAfter: in.From, FirstSeen: in.To,
	}}
}

// noteWorst keeps the highest figure of a criterion.
func (j *Judge) noteWorst(code result.CriterionCode, value float64, host, device string) {
	if value > j.worst[code].value {
		j.worst[code] = measurement{value, strings.TrimSpace(host + " " + device)}
	}
}

// exceeds adds the rise of a counter to its window, and reports whether that is over the limit now.
func (j *Judge) exceeds(l *limit, in interval, key windowKey, size float64) (sum float64, isOver bool) {
	if sum = size; size > 0 && l.per > 0 {
		in.windows[key] = cmp.Or(in.windows[key], &window{})
		sum = in.windows[key].add(size, in.Span, l.per)
	}
	j.noteWorst(l.code, sum, in.host, key.device)
	if sum > l.most {
		delete(in.windows, key) // or one more error after a switch's burst would accuse the node
	}
	return sum, sum > l.most
}

// riseOf returns how much a counter has grown. One that has fallen was reset.
func riseOf(was, now result.Counters, name string) float64 {
	if was == nil || now[name] < was[name] {
		return 0
	}
	return float64(now[name] - was[name])
}

// probeErrors returns the errors that any job's probes would show in the intervals, at the site's severities.
// It leaves out those of the ports of a node that has such a fault among the known ones.
func (j *Judge) probeErrors(intervals []interval, known []*Fault) (faults []*Fault) {
	var nodes []result.Node
	for _, in := range intervals {
		nodes = append(nodes, result.Node{Host: in.host, Before: in.was, After: in.now})
	}
	hasPortFault := map[string]bool{}
	for _, f := range known {
		hasPortFault[f.Host] = hasPortFault[f.Host] || f.Part == result.PartNIC && f.canBeShared
	}
	standings := j.options.Rules.ProbeErrors(nodes, j.options.Expected)
	for _, in := range intervals {
		standing := standings[in.host]
		for i, finding := range slices.Concat(standing.Own, standing.Shared) {
			kind := findingKinds[finding.Code]
			// The load itself keeps the GPUs busy.
			if finding.Code == "gpu-busy" || kind.part == result.PartNIC && hasPortFault[in.host] {
				continue
			}
			f := in.fault(cmp.Or(kind.criterion, result.CriterionHardware), kind.part, "", finding.Evidence)
			f.Cause = finding.Code
			f.Undecided = i >= len(standing.Own)
			if kind.part == result.PartNIC && standing.Ports != nil {
				f.Device = standing.Ports[0]
			}
			faults = append(faults, f)
		}
	}
	return faults
}

// markShared withdraws the accusation from the faults that many nodes have in the same port, or in their GPUs.
func (j *Judge) markShared(faults []*Fault) {
	type key struct {
		criterion result.CriterionCode
		port      string
	}
	groups := map[key][]*Fault{}
	for _, f := range faults {
		if k := (key{criterion: f.Criterion}); f.canBeShared {
			if f.Part == result.PartNIC {
				k.port = f.Device
			}
			groups[k] = append(groups[k], f)
		}
	}
	for _, group := range groups {
		var hosts []string
		for _, f := range group {
			hosts = append(hosts, f.Host)
		}
		shares := analyze.Sharing(hosts, j.hosts, j.options.Expected.Leaves)
		for _, f := range group {
			f.Undecided = f.Undecided || shares[f.Host]
		}
	}
}

// isCausedByPartner reports whether a fault is only retries towards a partner that has failed.
func (j *Judge) isCausedByPartner(f *Fault, known []*Fault) bool {
	n := j.byHost[f.Host]
	isOfPartner := func(other *Fault) bool {
		return !other.isRetries && slices.Contains(n.partners, j.byHost[other.Host]) && other.Host != f.Host
	}
	return f.isRetries && (n.failedLast || slices.ContainsFunc(known, isOfPartner))
}
