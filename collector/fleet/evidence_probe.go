package fleet

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/result"
)

// Probe is what a job's probes say of a node's parts.
type Probe struct {
	Machine
	BootID string       `json:"boot_id,omitempty"`
	Parts  []ProbedPart `json:"parts,omitempty"`
	// Codes are of all that the probes show, also where that is only a warning or accuses nobody.
	Codes []string `json:"codes,omitempty"`
}

// Machine is what a vendor asks about a node.
type Machine struct {
	Product string `json:"product,omitempty"`
	Serial  string `json:"serial,omitempty"`
	Kernel  string `json:"kernel,omitempty"`
	Driver  string `json:"driver,omitempty"`
}

// ProbedPart is a part as a job's last probe saw it.
type ProbedPart struct {
	Part
	Model    string `json:"model,omitempty"`
	Serial   string `json:"serial,omitempty"`
	Firmware string `json:"firmware,omitempty"`
	// Errors are the counters of the part's own errors, and Rises how far they rose during the job.
	Errors result.Counters `json:"errors,omitzero"`
	Rises  result.Counters `json:",omitempty"`
}

// addProbes adds each probed node's parts, and the faults that the job's findings accuse it of.
func (d *draft) addProbes() {
	if len(d.job.Nodes) == 0 {
		return
	}
	accused := map[string][]string{} // the codes, by host; a site's rules have set their severities
	for _, finding := range d.job.Findings {
		for _, host := range finding.Nodes {
			if finding.Severity == result.Error {
				accused[host] = append(accused[host], finding.Code)
			}
		}
	}
	marks := inspect.Marks(d.job)
	for _, probed := range d.job.Nodes {
		node := d.node(probed.Host)
		node.Probe = probeOf(probed)
		node.Rack = probed.Latest().NVLinkDomain()
		if tray := probed.Latest().Tray; tray != nil {
			node.Tray = tray.String()
		}
		for _, mark := range marks[probed.Host] {
			if !slices.Contains(node.Probe.Codes, mark.Code) {
				node.Probe.Codes = append(node.Probe.Codes, mark.Code)
			}
			isWorse := func(other inspect.Mark) bool { return other.Code == mark.Code && other.IsSerious }
			isMeant := mark.IsSerious || !slices.ContainsFunc(marks[probed.Host], isWorse)
			if isMeant && !mark.IsShared && slices.Contains(accused[probed.Host], mark.Code) {
				node.Tested = true
				node.Faults = append(node.Faults, Fault{
					State: Bad, Code: mark.Code, Evidence: mark.Evidence,
					Part: partAt(probed, mark), Test: Test{Probe: true},
				})
			}
		}
	}
}

// partAt returns the part of a mark. A GPU that has fallen off the bus is only in the first probe.
func partAt(node result.Node, mark inspect.Mark) Part {
	if mark.IsPort {
		return Part{Kind: Port, Name: mark.Device}
	}
	for _, gpu := range slices.Concat(node.First().GPUs, node.Latest().GPUs) {
		if part := gpuPart(gpu); mark.Device != "" && (mark.Device == part.Address || mark.Device == part.Name) {
			return part
		}
	}
	return Part{}
}

func gpuPart(gpu result.GPU) Part {
	return Part{Kind: GPU, Name: gpuName(gpu.Index), Index: gpu.Index, Address: gpu.PCIBusID, ID: gpu.UUID}
}

func gpuName(index int) string { return "GPU " + strconv.Itoa(index) }

// probeOf returns the parts of a node's last probe.
func probeOf(node result.Node) *Probe {
	first, last := node.First(), node.Latest()
	probe := &Probe{
		Machine: Machine{Product: last.Product, Serial: last.Serial, Kernel: last.Kernel, Driver: last.Driver},
		BootID:  last.BootID, Parts: partsOf(last),
	}
	if first == last || first.BootID != last.BootID {
		return probe
	}
	for _, was := range partsOf(first) {
		if at := slices.IndexFunc(probe.Parts, func(now ProbedPart) bool { return now.isAt(was.Part) }); at >= 0 {
			probe.Parts[at].Rises = risesBetween(was.Errors, probe.Parts[at].Errors)
		}
	}
	return probe
}

func partsOf(t *result.Topology) (parts []ProbedPart) {
	for _, gpu := range t.GPUs {
		errors := ownErrors(gpu.Errors)
		if gpu.NVLinks != nil && errors != nil {
			for name, count := range ownErrors(gpu.NVLinks.Errors) {
				errors["nvlink "+name] = count
			}
		}
		parts = append(parts, ProbedPart{
			Part: gpuPart(gpu), Model: gpu.Name, Serial: gpu.Serial, Firmware: gpu.VBIOS, Errors: errors,
		})
	}
	for _, nic := range t.NICs {
		part := Part{Kind: Port, Name: nic.Label(), Address: nic.PCIBusID}
		if strings.Trim(nic.GUID, "0x:") != "" { // some drivers give zeros
			part.ID = nic.GUID
		}
		parts = append(parts, ProbedPart{
			Part: part, Model: nic.Board, Firmware: nic.Firmware, Errors: ownErrors(nic.Errors),
		})
	}
	return parts
}

// ownErrors returns the counters that are watched from job to job. It is nil if none could be read.
func ownErrors(all result.Counters) result.Counters {
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(name string, _ uint64) bool { return watched(name).least == 0 })
	return own
}
