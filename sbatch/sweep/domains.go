package sweep

import (
	"slices"

	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
	"fabricbench/sbatch/internal/plan"
)

// findDomains says which nodes NVLink joins. They are the scheduler's blocks or cliques, and where it knows none, the
// cliques that the probes show. probes may lack hosts, and gpus are the models that the benchmark has printed.
func (c *driverConfig) findDomains(probes map[string]*result.Topology, gpus []string) plan.Domains {
	domains := plan.Domains{Names: map[string]string{}, Trays: map[string]string{}}
	cliques, sizes := map[string]string{}, map[string]int{}
	described := []string{c.Hardware.GPU} // by the profile and the probes
	for _, host := range c.Hosts {
		if name := c.Domains[host]; name != "" {
			domains.Names[host] = name
		}
		probe := probes[host]
		if probe == nil {
			continue
		}
		if clique := probe.NVLinkDomain(); clique != "" {
			cliques[host] = clique
			sizes[clique]++
		}
		if probe.Tray != nil {
			domains.Trays[host] = probe.Tray.String()
		}
		if len(probe.GPUs) > 0 {
			described = append(described, probe.GPUs[0].Name)
		}
	}
	sharesClique := len(cliques) > len(sizes)
	isRack := func(gpu string) bool { return hardware.Find(gpu).Board.Rack }
	isOtherModel := func(gpu string) bool { return hardware.Find(gpu).Board.GPUs > 0 && !isRack(gpu) }
	saysJoined := c.Hardware.MultiNodeNVLink != nil && *c.Hardware.MultiNodeNVLink
	hasRackGPUs := slices.ContainsFunc(slices.Concat(described, gpus), isRack)

	domains.Expected = sharesClique || saysJoined || hasRackGPUs && (!c.NVLinkOff || len(domains.Names) > 0)
	if len(domains.Names) == 0 && domains.Expected {
		domains.Names = cliques
	}
	domains.NICsOnly = c.NVLinkOff || !domains.Expected && slices.ContainsFunc(described, isOtherModel)
	return domains
}

// setDomains tells the planner which nodes NVLink joins, after the pass that has run each by itself.
func (d *driver) setDomains(outputs []stepOutput) {
	probes, gpus := map[string]*result.Topology{}, make([]string, len(outputs))
	for _, host := range d.Hosts {
		probes[host] = d.firstProbe(host)
	}
	for i, out := range outputs {
		gpus[i] = out.gpu
	}
	d.domains = d.findDomains(probes, slices.Compact(gpus))
	d.planner.SetDomains(d.domains)
}

// scriptOf returns the name of the script that a step runs. Where the domains are tested by themselves, the run on
// all nodes takes the NICs: it is then comparable with its subsets, and a bad domain cannot spoil it.
func (d *driver) scriptOf(step *result.SweepStep) result.SweepTest {
	switch isOnAll := step.Test == result.TestAll || step.Test == result.TestSubset; {
	case step.Test == result.TestAcross:
		return result.TestPair
	case isOnAll && step.Domain != "":
		return result.TestDomain
	case isOnAll && len(d.domains.Names) > 0 && !d.domains.NICsOnly:
		return allOverNICs
	case isOnAll:
		return result.TestAll
	}
	return step.Test
}

// setPath notes whether a step in a domain has gone over the NICs. It has no reference if the domain is only a block
// of nodes that are not known to have NVLink between them.
func (d *driver) setPath(step *result.SweepStep, job *result.Job) {
	step.OverNICs = slices.ContainsFunc(job.Runs, func(run result.Run) bool {
		return run.NCCL != nil && (run.NCCL.NetConnections > 0 || run.NCCL.MNNVL != nil && !*run.NCCL.MNNVL)
	})
	if !d.domains.Expected && step.Outcome == result.StepGood {
		step.Baseline, step.Shortfall = result.Unjudged, ""
	}
}
