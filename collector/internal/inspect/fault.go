package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/internal/catalogue"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

const maxExamples = 3 // in a finding's evidence

// fault is one thing that is wrong with one device of one node.
type fault struct {
	cause    cause
	kind     string // tells apart faults of one cause that are separate findings, such as two Xids
	device   string
	isPort   bool
	evidence string
	serious  bool    // it justifies draining the node
	fatal    bool    // it would explain the failure of a job
	extent   float64 // orders faults of one cause: the higher, the worse
	// isNVLink is set for a GPU's fault that a rack's NVLink switches can cause.
	isNVLink bool
	// mayBeBooting is set for what a healthy node also shows while it starts.
	mayBeBooting bool

	isShared   bool   // with other nodes, so that none is accused
	host, file string // no host: nobody is accused
	line       int
	tray       *result.Tray // of the host
}

func (f fault) isOfIMEX() bool { return f.cause == imexNotReady || f.cause == imexMismatch }

func (f fault) severity() result.Severity {
	switch {
	case f.serious:
		return result.Error
	case catalogue.Finding(codes[f.cause]).Severity == result.Info:
		return result.Info
	}
	return result.Warning
}

func worstFirst(a, b fault) int {
	if a.serious != b.serious {
		if a.serious {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.cause, b.cause), cmp.Compare(b.extent, a.extent))
}

// A node's file has a line for each of its probes.
const beforeLine, afterLine = 1, 2

// locate gives faults the node and the line of its probe file in which they were found.
func locate(node result.Node, line int, faults []fault) []fault {
	for i := range faults {
		faults[i].host, faults[i].file, faults[i].line = node.Host, node.File, line
		if t := node.First(); t != nil {
			faults[i].tray = t.Tray
		}
	}
	return faults
}

// distinct keeps one account of each fault, since several checks may notice the same one: the first that is serious,
// or else the first.
func distinct(faults []fault) (kept []fault) {
	type key struct {
		cause              cause
		host, device, kind string
	}
	places := map[key]int{}
	for _, f := range faults {
		k := key{f.cause, f.host, f.device, f.kind}
		if f.cause == portDown || f.cause == nvlinkDown {
			k.kind = "" // a link that went down is also down
		}
		if at, seen := places[k]; !seen {
			places[k] = len(kept)
			kept = append(kept, f)
		} else if f.serious && !kept[at].serious {
			kept[at] = f
		}
	}
	return kept
}

// toFindings makes one finding of the faults of each kind, most important first.
func toFindings(faults []fault) []result.Finding {
	findings := []result.Finding{}
	for _, group := range grouped(faults) {
		findings = append(findings, findingOf(group))
	}
	return findings
}

// grouped sorts faults into those that make one finding, worst first.
func grouped(faults []fault) (groups [][]fault) {
	type key struct {
		cause                      cause
		kind                       string
		serious, accuses, isShared bool
	}
	places := map[key]int{}
	for _, f := range faults {
		k := key{f.cause, f.kind, f.serious, f.host != "", f.isShared}
		if _, known := places[k]; !known {
			places[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], f)
	}
	slices.SortStableFunc(groups, func(a, b []fault) int { return worstFirst(a[0], b[0]) })
	return groups
}

// hostsOf returns the hosts of some faults in order, each once.
func hostsOf(faults []fault) (hosts []string) {
	for _, f := range faults {
		if f.host != "" {
			hosts = append(hosts, f.host)
		}
	}
	slices.SortFunc(hosts, textutil.CompareNaturally)
	return slices.Compact(hosts)
}

// findingOf makes one finding of a group of like faults.
func findingOf(group []fault) result.Finding {
	slices.SortStableFunc(group, func(a, b fault) int { return textutil.CompareNaturally(a.host, b.host) })
	first := group[0]
	finding := catalogue.Finding(codes[first.cause])
	finding.Severity, finding.Count = first.severity(), len(group)
	finding.File, finding.Line = first.file, first.line
	if first.isShared {
		finding.Evidence = sharedEvidence(group)
	} else {
		finding.Nodes = hostsOf(group)
		finding.Evidence = examples(group, len(finding.Nodes) > 1)
	}
	finding.Evidence += trayNames(group)
	return finding
}

// examples returns the evidence of the worst of some faults, with their hosts if there are several.
func examples(group []fault, withHosts bool) string {
	if !slices.ContainsFunc(group, func(f fault) bool { return f.evidence != group[0].evidence }) {
		return group[0].evidence
	}
	slices.SortStableFunc(group, worstFirst)
	var texts []string
	for _, f := range group[:min(len(group), maxExamples)] {
		if withHosts {
			f.evidence = f.host + ": " + f.evidence
		}
		texts = append(texts, f.evidence)
	}
	if more := len(group) - len(texts); more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, "; ")
}

// trayNames says where in their racks the hosts of some errors are, if they are few.
func trayNames(group []fault) (text string) {
	hosts := hostsOf(group)
	if !group[0].serious || len(hosts) > maxExamples {
		return ""
	}
	for _, host := range hosts {
		at := slices.IndexFunc(group, func(f fault) bool { return f.host == host })
		if tray := group[at].tray; tray != nil {
			text += fmt.Sprintf("; %s is %s", host, tray)
		}
	}
	return text
}

// gpuFault returns a fault whose evidence starts with the GPU's name.
func gpuFault(cause cause, gpu result.GPU, format string, args ...any) fault {
	name := fmt.Sprintf("GPU %d", gpu.Index)
	device := cmp.Or(gpu.PCIBusID, name)
	if gpu.PCIBusID != "" {
		name += " (" + gpu.PCIBusID + ")"
	}
	return fault{cause: cause, device: device, evidence: name + " " + fmt.Sprintf(format, args...)}
}

// portFault returns a fault whose evidence starts with the port's name.
func portFault(cause cause, nic result.NIC, format string, args ...any) fault {
	evidence := nic.Label() + " " + fmt.Sprintf(format, args...)
	return fault{cause: cause, device: nic.Label(), isPort: true, evidence: evidence}
}

func (f fault) ofKind(kind string) fault {
	f.kind = kind
	return f
}

func (f fault) seriousIf(serious bool) fault {
	f.serious = serious
	return f
}

func (f fault) asFatal() fault {
	f.serious, f.fatal = true, true
	return f
}

func (f fault) withExtent(extent float64) fault {
	f.extent = extent
	return f
}

func isTrue(known *bool) bool { return known != nil && *known }
