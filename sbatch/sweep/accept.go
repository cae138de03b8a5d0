package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/result"
	"fabricbench/containers"
)

// accept holds a finished sweep to what an acceptance asks beyond it: nothing may be missing, untested or unjudged.
func accept(file *result.SweepFile, profile result.Hardware, probes map[string]*result.Topology) {
	var reasons []string
	fail := func(code, reason, evidence string, hosts []string) {
		file.Findings = append(file.Findings, result.Finding{Code: code, Severity: result.Error, Count: max(1, len(hosts)), Evidence: evidence, Nodes: hosts})
		if file.Verdict = result.Worse(file.Verdict, result.Failed); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	for i, finding := range file.Findings {
		if finding.Code == "nodes-untested" {
			file.Findings[i].Severity, file.Verdict = result.Error, result.Worse(file.Verdict, result.Failed)
		}
	}
	if profile.GPU == "" || profile.Fabric == "" || profile.NICs == 0 && profile.Fabric != "tcp" {
		fail("inventory-mismatch", "the inventory could not be checked", "the profile does not give the nodes' gpu, fabric and nics", nil)
	}
	differing := map[string][]string{}
	for _, node := range file.Nodes {
		if node.State != result.NodeUntested {
			for _, difference := range differences(profile, probes[node.Host]) {
				differing[difference] = append(differing[difference], node.Host)
			}
		}
	}
	for _, difference := range slices.Sorted(maps.Keys(differing)) {
		fail("inventory-mismatch", "the inventory is not the profile's", difference, differing[difference])
	}
	for _, step := range file.Steps {
		if step.Test == result.TestAll && step.Baseline == result.Unjudged {
			fail("run-unjudged", "a run has no reference", step.Shortfall, nil)
		}
	}
	word := "not accepted: "
	if file.Verdict == result.Pass {
		word = "accepted: "
	}
	file.Summary = word + strings.Join(append(reasons, file.Summary), "; ")
}

// differences says how a node falls short of the profile. More NICs are none: it may have others for storage.
func differences(profile result.Hardware, node *result.Topology) (found []string) {
	if node == nil {
		return []string{"there is no probe to take the inventory from"}
	}
	if count := max(len(node.GPUs), node.InstalledGPUs); count != profile.GPUsPerNode {
		found = append(found, fmt.Sprintf("%d GPUs, and the profile has %d", count, profile.GPUsPerNode))
	}
	if at := slices.IndexFunc(node.GPUs, func(gpu result.GPU) bool { return !isModel(gpu.Name, profile.GPU) }); at >= 0 && profile.GPU != "" {
		found = append(found, fmt.Sprintf("a GPU is %s, and the profile has %s", cmp.Or(node.GPUs[at].Name, "of no known model"), profile.GPU))
	} else if len(node.GPUs) < node.InstalledGPUs {
		found = append(found, fmt.Sprintf("the probe could read only %d of %d GPUs", len(node.GPUs), node.InstalledGPUs))
	}
	fit, wanted := 0, profile.Fabric+" ports are up"
	checksRate := profile.NICGbps > 0 && profile.Fabric != "efa" // EFA's driver reports a nominal one
	for _, nic := range node.NICs {
		if nic.Active() && nic.Fabric == profile.Fabric && (!checksRate || nic.RateGbps >= float64(profile.NICGbps)) {
			fit++
		}
	}
	if checksRate {
		wanted += fmt.Sprintf(" at %d Gb/s", profile.NICGbps)
	}
	if fit < profile.NICs && profile.Fabric != "tcp" && profile.Fabric != "" {
		found = append(found, fmt.Sprintf("%d %s, and the profile has %d", fit, wanted, profile.NICs))
	}
	return found
}

func isModel(name, wanted string) bool {
	if model := containers.Model(wanted); model != "" {
		return containers.Model(name) == model
	}
	return strings.Contains(strings.ToLower(name), strings.ToLower(wanted))
}
