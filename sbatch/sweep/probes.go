package sweep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/analyze"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
)

// runOnAllNodes runs a script on every node that the allocation still holds.
func (d *driver) runOnAllNodes(ctx context.Context, script string) ([]sbatch.Answer, error) {
	hosts := d.alive()
	if len(hosts) == 0 {
		return nil, nil
	}
	return d.allocation.Ask(ctx, hosts, script, nodes.ProbeTime)
}

// probe probes the nodes, and adds a line to each node's file, as a rendered job does. A node that does not answer
// is judged by its steps alone.
func (d *driver) probe(ctx context.Context) map[string]*result.Topology {
	if !d.Probes {
		return nil
	}
	answers, err := d.runOnAllNodes(ctx, nodes.ProbeScript)
	probes, saveErr := nodes.SaveProbes(d.folder+".nodes", answers, d.log)
	if err = errors.Join(err, saveErr); err != nil && ctx.Err() == nil {
		d.progressf("the probes are incomplete: %s", err)
	}
	for _, skipped := range nodes.Silent(answers) {
		d.progressf("no probe of %s", skipped)
	}
	return probes
}

func (d *driver) expected() analyze.Expected {
	return analyze.Expected{Hardware: d.Hardware, HCA: d.HCA, Leaves: d.Leaves}
}

// firstProbe returns a node's probe from before the tests, or nil if it did not answer.
func (d *driver) firstProbe(host string) *result.Topology { return d.probed[host].Before }

// checkHardware probes the nodes; it runs before the tests and after them. A node with an error of its own is bad.
// Nodes that share an error are undecided.
func (d *driver) checkHardware(ctx context.Context) {
	isFirst := d.probed == nil
	if isFirst {
		d.probed = map[string]result.Node{}
	}
	for host, topology := range d.probe(ctx) {
		node := d.probed[host]
		node.Host = host
		if isFirst {
			node.Before = topology
		} else {
			node.After = topology
		}
		d.probed[host] = node
	}
	errorsOf := d.readOptions.Rules.ProbeErrors(slices.Collect(maps.Values(d.probed)), d.expected())
	var shared []result.Finding
	for _, host := range d.Hosts {
		var own []string
		for _, f := range errorsOf[host].Own {
			own = append(own, f.Evidence+" ("+f.Code+")")
		}
		node := d.probed[host]
		if !isFirst && d.held[host] && node.Before != nil && node.After == nil && ctx.Err() == nil {
			d.planner.MarkUndecided(host, "it answered the probe before the tests, but not after them")
		}
		if own != nil {
			d.planner.MarkUnfit(host, strings.Join(own, "; "), errorsOf[host].Ports)
		}
		for _, f := range errorsOf[host].Shared {
			d.planner.MarkUndecided(host, "its probe shows a fault that may not be its own ("+f.Code+")")
			isSame := func(known result.Finding) bool { return known.Evidence == f.Evidence }
			if !slices.ContainsFunc(shared, isSame) {
				shared = append(shared, f)
			}
		}
	}
	if shared != nil {
		d.sharedErrors = shared
	}
}

// setHardware tells the planner each node's rails, and its GPU as the benchmark names it. A node whose benchmark did
// not print one gets the name from the nodes whose probes show the same GPU.
func (d *driver) setHardware(alone []result.SweepStep, outputs []stepOutput) {
	probed := func(host string) string {
		if topology := d.firstProbe(host); topology != nil && len(topology.GPUs) > 0 {
			return topology.GPUs[0].Name
		}
		return ""
	}
	printed, byProbedName := map[string]string{}, map[string]string{}
	for i, step := range alone {
		host := step.Hosts[0]
		printed[host] = outputs[i].gpu
		for _, name := range []string{probed(host), ""} {
			byProbedName[name] = cmp.Or(byProbedName[name], outputs[i].gpu)
		}
	}
	d.rails = map[string][]rail{}
	for _, host := range d.Hosts {
		var names []string
		d.rails[host] = d.railsOf(d.firstProbe(host))
		for _, rail := range d.rails[host] {
			names = append(names, rail.name())
		}
		d.planner.SetHardware(host, cmp.Or(printed[host], byProbedName[probed(host)], probed(host)), names)
	}
}
