package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/collector/units"
)

// WriteProbe writes a probe and its findings. As text it has the findings, the matrix of paths, then each device. As
// JSON it is one line that reads back as a Topology, so that a job can append several to a file.
func WriteProbe(w io.Writer, format Format, t result.Topology, findings []result.Finding) error {
	if format == JSON {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(struct {
			result.Topology
			Findings []result.Finding `json:"findings"`
		}{t, findings})
	}
	var out textWriter
	out.line("%s: %s, %s, %s", t.Host, textutil.Plural(len(t.GPUs), "GPU"), textutil.Plural(len(t.NICs), "RDMA port"),
		countOfFindings(findings))
	out.probeFindings(findings, map[string]bool{})
	for _, note := range t.Notes {
		out.paragraph("  note: ", note)
	}
	if len(t.GPUs) > 0 {
		out.paths(t)
		out.gpuTables(t.GPUs)
	}
	if len(t.NICs) > 0 {
		out.nicTable(t.NICs)
	}
	out.line("")
	out.hostFacts(t)
	return out.writeTo(w)
}

func countOfFindings(findings []result.Finding) string {
	if len(findings) == 0 {
		return "no fault found"
	}
	return textutil.Plural(len(findings), "finding")
}

// probeFindings adds a probe's findings. It gives each code's advice once; advised has the codes that have had theirs.
func (out *textWriter) probeFindings(findings []result.Finding, advised map[string]bool) {
	for _, finding := range findings {
		out.paragraph("  "+string(finding.Severity)+": ", finding.Code+": "+finding.Evidence)
		if !advised[finding.Code] {
			out.paragraph("  advice: ", finding.Advice)
		}
		advised[finding.Code] = true
	}
}

// hostFacts adds what a probe says of the node as a whole.
func (out *textWriter) hostFacts(t result.Topology) {
	var installed, memlock, acs, xids string
	if t.InstalledGPUs > len(t.GPUs) {
		installed = strconv.Itoa(t.InstalledGPUs)
	}
	if limit := t.MemlockBytes; limit != nil {
		memlock = units.Size(*limit)
		if *limit == result.Unlimited {
			memlock = "unlimited"
		}
	}
	if t.ACSBridges != nil {
		acs = "redirects at " + textutil.Plural(len(t.ACSBridges), "port")
	}
	if t.Xids != nil {
		var codes []string
		for _, xid := range t.Xids {
			codes = append(codes, strconv.Itoa(xid.Code))
		}
		slices.SortFunc(codes, textutil.CompareNaturally)
		xids = cmp.Or(strings.Join(slices.Compact(codes), " "), "none")
	}
	out.factLine("node    ",
		t.Product,
		labelled("serial ", t.Serial),
		labelled("kernel ", t.Kernel),
		labelled("memlock ", memlock),
		labelled("ACS ", acs),
	)
	out.factLine("GPUs    ",
		labelled("installed ", installed),
		labelled("driver ", t.Driver),
		labelled("CUDA ", t.CUDA),
		labelled("NVSwitches ", known(t.NVSwitches)),
		labelled("Fabric Manager ", either(t.FabricManager, "running", "not running")),
		labelled("Xids ", xids),
		labelled("profiling ", either(t.ProfilingRestricted, "only for root", "for all")),
	)
	out.rackFacts(t)
	out.factLine("modules ",
		"gdrdrv "+either(&t.GDRDrv, "loaded", "not loaded"),
		"peer memory "+cmp.Or(t.PeerMemory, "not loaded"),
	)
}

// rackFacts adds a node's place in an NVLink rack, and the state of IMEX there.
func (out *textWriter) rackFacts(t result.Topology) {
	if t.Tray == nil && t.NVLinkDomains() == nil {
		return
	}
	out.factLine("rack    ",
		trayName(t.Tray),
		labelled("NVLink domain ", strings.Join(t.NVLinkDomains(), " and ")),
		labelled("Slurm's block ", t.Block),
	)
	if imex := t.IMEX; imex != nil {
		out.factLine("IMEX    ",
			imex.State,
			labelled("domain ", imex.Domain),
			textutil.Plural(len(imex.Members), "member"),
			textutil.Plural(imex.Channels, "channel"),
		)
	}
}

func trayName(tray *result.Tray) string {
	if tray == nil {
		return ""
	}
	return tray.String()
}

// factLine adds the facts that are not empty, if there are any.
func (out *textWriter) factLine(label string, facts ...string) {
	out.optionalParagraph(label, joinNonEmpty(", ", facts...))
}

// either formats an optional truth value. It returns "" for nil.
func either(value *bool, yes, no string) string {
	switch {
	case value == nil:
		return ""
	case *value:
		return yes
	}
	return no
}

// withUnit formats an optional number. It returns "" for nil.
func withUnit(value *int, unit string) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf("%d%s", *value, unit)
}
