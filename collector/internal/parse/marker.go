package parse

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/marker"
	"fabricbench/collector/result"
	"fabricbench/collector/secret"
)

// feedMarker returns Output for a line that is no marker after all. It passes over kinds and names that
// it does not know: a newer release may have written the log.
func (p *Parser) feedMarker(l Line) Kind {
	read, isMarker := marker.Parse(l.Text)
	values := read.Values
	if !isMarker {
		return Output
	}
	if l.isPartial(values) {
		return Marker
	}
	job := &p.Markers
	switch read.Kind {
	case marker.Job:
		return p.startJob(values)
	case marker.Stderr:
		if job.ID == "" || p.Shared.Paths.Log != "" { // else both streams have been joined since
			p.Shared.Paths.Log = keepPath(values["log"])
			return p.startJob(values)
		}
	case marker.Errors:
		p.Shared.Paths.ErrorFile = keepPath(values["file"])
	case marker.Nodes:
		job.NodeList = values["list"]
		p.Shared.NodeList = job.NodeList
	case marker.Task:
		p.Shared.readTaskMarker(l, values)
	case marker.Workload:
		// A long one is spread over several lines.
		job.Workload = cmp.Or(secret.Redact(values["name"]), job.Workload)
		job.Target = cmp.Or(Keep(values["target"], MaxName), job.Target)
		job.Profile = cmp.Or(secret.Redact(values["profile"]), job.Profile)
		job.Label = cmp.Or(secret.Redact(values["label"]), job.Label)
		job.GPUsPerNode = cmp.Or(count(values["gpus_per_node"]), job.GPUsPerNode)
	case marker.Hardware:
		readHardware(&job.Hardware, values)
	case marker.Matrix:
		job.MatrixID = cmp.Or(Keep(values["id"], MaxName), job.MatrixID, "rendered")
		delete(values, "id")
		setAll(&job.Matrix, values)
	case marker.Pins:
		job.Image = cmp.Or(secret.Redact(values["image"]), job.Image)
		delete(values, "image")
		setAll(&job.Pins, values)
	case marker.Parameters:
		setAll(&job.Parameters, values)
	case marker.Env:
		setAll(&job.Env, values)
	case marker.Simulated:
		job.Simulated = true
	case marker.Probes:
		p.Shared.Paths.Probes = MarkedFolder{keepPath(values["dir"]), l.Number}
	case marker.Sweep:
		p.Shared.Paths.Sweep = MarkedFolder{keepPath(values["dir"]), l.Number}
	case marker.Cores:
		p.Shared.CoreDumps = true
	case marker.Stack:
		p.addStack(l.Number, values)
	case marker.Step:
		p.startStep(l, Keep(values["program"], MaxName))
	case marker.Exit:
		p.endStep()
		job.ExitStatus, job.Ended = OptionalInt(values["status"]), parseTime(values["time"])
		if job.ExitStatus != nil && *job.ExitStatus != 0 {
			p.Shared.Problems.BadExit.Add(l.Number, l.Text)
		}
	}
	return Marker
}

// isPartial reports whether a marker may lack digits: it has no newline, and does not end in a whole time.
func (l Line) isPartial(values map[string]string) bool {
	return l.Cut && parseTime(values["time"]).IsZero()
}

func setAll(all *map[string]string, added map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(added)) { // at the limit, the order decides
		Set(all, name, added[name])
	}
}

func readHardware(h *result.Hardware, values map[string]string) {
	h.GPU, h.Fabric = cmp.Or(Keep(values["gpu"], MaxName), h.GPU), cmp.Or(Keep(values["fabric"], MaxName), h.Fabric)
	h.GPUsPerNode = cmp.Or(count(values["gpus_per_node"]), h.GPUsPerNode)
	h.NICs, h.NICGbps = cmp.Or(count(values["nics"]), h.NICs), cmp.Or(count(values["nic_gbps"]), h.NICGbps)
	if joined, err := strconv.ParseBool(values["multi_node_nvlink"]); err == nil {
		h.MultiNodeNVLink = &joined
	}
}

// count returns 0 for an unknown one.
func count(text string) int {
	n, err := strconv.ParseUint(text, 10, 26)
	if err != nil {
		return 0
	}
	return int(n)
}

func (p *Parser) startJob(values map[string]string) Kind {
	kind := Marker
	if p.Markers.ID != "" { // a requeued job appends to the log of its last attempt
		p.endStep()
		kind = p.nextAttempt(p.Shared.Runs)
	}
	job := &p.Markers
	job.ID, job.Cluster, job.Started = values["id"], values["cluster"], parseTime(values["time"])
	job.ExitStatus, job.Ended, p.Shared.Problems.BadExit = nil, time.Time{}, Occurrence{}
	job.Stacks = nil
	return kind
}

func (p *Parser) endStep() {
	for _, reader := range p.Readers {
		reader.EndStep()
	}
	p.Shared.Tasks, p.Shared.Pieces = nil, nil
	p.Shared.Independent = false
	p.Shared.CloseSection()
}

// startStep opens a run before its program speaks, so that one that dies silently is not missed,
// and one too old to print its name still has it.
func (p *Parser) startStep(l Line, program string) {
	p.endStep()
	if p.Shared.IsFull(l.Number) {
		return
	}
	step := Step{Line: l.Number, Program: program, Job: &p.Markers, count: &p.Nodes}
	for _, reader := range p.Readers {
		reader.StartStep(step)
	}
}

// nodeCount is the length of a host list, kept so that a job of many steps expands it once.
type nodeCount struct {
	List  string
	Count int
}

func (n *nodeCount) of(list string) int {
	if n.List != list {
		hosts, _ := hostlist.Expand(list) // none, if the list is unknown
		n.List, n.Count = list, len(hosts)
	}
	return n.Count
}

// parseTime returns the zero time for an unknown one.
func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	if parsed = parsed.UTC(); parsed.Year() < 1 || parsed.Year() > 9999 {
		return time.Time{}
	}
	return parsed
}
