package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"fabricbench/collector/result"
)

// partRecord is the part that was last seen in one of a node's slots.
type partRecord struct {
	ProbedPart
	BootID string // in which Errors were read
	// HasErrors is set if Errors could be read. A snapshot does not tell an empty map from none.
	HasErrors bool
	Trends    map[string]trend
	Since     Source // the first job that saw it there
}

// noteDuplicates remembers the ids that one job sees on several nodes, as it can in virtual machines. They identify
// nothing.
func (f *Fleet) noteDuplicates(job *Job) {
	hosts := map[string]string{}
	for _, node := range job.Nodes {
		for _, part := range cmp.Or(node.Probe, &Probe{}).Parts {
			if other, seen := hosts[part.ID]; seen && other != node.Host && part.ID != "" {
				f.Duplicates[part.ID] = true
			}
			hosts[part.ID] = node.Host
		}
	}
}

// counterOf is a counter of the part in a slot, on any node.
type counterOf struct{ slot, counter string }

// updateParts takes a job's probes. It returns the faults that rising counters show, by node.
func (f *Fleet) updateParts(job *Job) map[*record][]Fault {
	f.noteDuplicates(job)
	type risen struct {
		node  *record
		part  Part
		rises result.Counters
	}
	var all []risen
	nodesWith, probed := map[counterOf]int{}, 0
	for _, evidence := range job.Nodes {
		if evidence.Probe == nil {
			continue
		}
		probed++
		node := f.recordOf(job.Cluster, evidence.Host)
		f.updateMachine(node, evidence.Probe.Machine, job)
		for _, seen := range evidence.Probe.Parts {
			rises := f.updatePart(node, seen, evidence.Probe.BootID, job)
			all = append(all, risen{node, seen.Part, rises})
			for name := range rises {
				nodesWith[counterOf{seen.Name, name}]++
			}
		}
	}
	faults := map[*record][]Fault{}
	for _, r := range all {
		own := result.Counters{}
		for name, rise := range r.rises {
			// What rises on most nodes comes from a switch.
			if count := nodesWith[counterOf{r.part.Name, name}]; count == 1 || 2*count <= probed {
				own[name] = rise
			}
		}
		if part := r.node.partAt(r.part); part != nil {
			part.Trends = extendTrends(part.Trends, own)
			faults[r.node] = append(faults[r.node], risingFaults(part)...)
		}
	}
	return faults
}

// updateMachine starts a node afresh if another machine has taken its name.
func (f *Fleet) updateMachine(node *record, now Machine, job *Job) {
	if was := node.Machine.Serial; !agree(was, now.Serial) {
		f.tell(node, job, Swapped, fmt.Sprintf("the machine %s has replaced %s", now.Serial, was))
		for len(node.Parts) > 0 {
			f.removePart(node, node.Parts[0].Part)
		}
		node.Faults = nil
		f.startAfresh(node)
	}
	now.Serial = cmp.Or(now.Serial, node.Machine.Serial) // only root can read it
	node.Machine = now
}

// updatePart takes a part as a probe saw it, and returns how far its counters have risen since it was last seen.
func (f *Fleet) updatePart(node *record, seen ProbedPart, bootID string, job *Job) result.Counters {
	part := node.partAt(seen.Part)
	if part != nil && !agree(part.ID, seen.ID) {
		f.tell(node, job, Swapped, fmt.Sprintf("%s is now %s; it was %s", seen.Name, seen.ID, part.ID))
		f.removePart(node, part.Part)
		f.startAfresh(node)
		part = nil
	}
	if part == nil {
		f.moveIn(node, seen.Part, job)
		node.Parts = append(node.Parts, partRecord{Since: job.Source})
		part = &node.Parts[len(node.Parts)-1]
	}
	rises := seen.Rises
	if part.HasErrors && part.BootID == bootID && bootID != "" {
		was := result.Counters{}
		for name, count := range part.Errors {
			if count <= seen.Errors[name] { // else somebody has reset it
				was[name] = count
			} else {
				was[name] = seen.Errors[name] - seen.Rises[name]
			}
		}
		rises = risesBetween(was, seen.Errors)
	}
	seen.ID, seen.Rises = cmp.Or(seen.ID, part.ID), nil
	part.ProbedPart, part.BootID, part.HasErrors = seen, bootID, seen.Errors != nil
	if seen.ID != "" {
		f.holders[seen.ID] = node
	}
	return rises
}

// removePart takes a part out of a node. Its faults wait for it to turn up again.
func (f *Fleet) removePart(node *record, part Part) {
	node.Faults = slices.DeleteFunc(node.Faults, func(fault Fault) bool {
		if fault.Part.isAt(part) && part.ID != "" {
			f.Removed[part.ID] = append(f.Removed[part.ID], fault)
		}
		return fault.Part.isAt(part)
	})
	node.Parts = slices.DeleteFunc(node.Parts, func(other partRecord) bool { return other.isAt(part) })
	if part.ID != "" {
		f.LastHosts[part.ID] = node.Host
		delete(f.holders, part.ID)
	}
}

// moveIn gives a node the open faults of a part that is new in one of its slots, and was somewhere else before.
func (f *Fleet) moveIn(node *record, part Part, job *Job) {
	if part.ID == "" || f.Duplicates[part.ID] {
		return
	}
	if from := f.holders[part.ID]; from != nil {
		// Both ports of a card may have its GUID.
		if from == node && part.Kind == Port {
			return
		}
		at := slices.IndexFunc(from.Parts, func(old partRecord) bool { return old.ID == part.ID })
		if at >= 0 {
			f.tell(from, job, Moved, fmt.Sprintf("%s, %s, is now in %s", from.Parts[at].Name, part.ID, node.Host))
			f.removePart(from, from.Parts[at].Part)
			f.startAfresh(from)
		}
	}
	if host, known := f.LastHosts[part.ID]; known {
		f.tell(node, job, Moved, fmt.Sprintf("%s, %s, was in %s before", part.Name, part.ID, host))
	}
	for _, fault := range f.Removed[part.ID] {
		fault.Part, fault.FoundOn = part, cmp.Or(fault.FoundOn, f.LastHosts[part.ID])
		if fault.Test.Port != "" {
			fault.Test.Port = part.Name
		}
		node.Faults = append(node.Faults, fault)
	}
	delete(f.Removed, part.ID)
	delete(f.LastHosts, part.ID)
}

// partAt returns the record of the part in a slot, or nil. It is valid until the node's parts change.
func (r *record) partAt(slot Part) *partRecord {
	for i := range r.Parts {
		if r.Parts[i].isAt(slot) {
			return &r.Parts[i]
		}
	}
	return nil
}
