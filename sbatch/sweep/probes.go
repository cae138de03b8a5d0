package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fabricbench/collector"
	"fabricbench/collector/result"
	"fabricbench/sbatch/internal/nodes"
)

func (d *driver) ask(ctx context.Context, script string) ([]nodes.Answer, error) {
	hosts := d.alive()
	if len(hosts) == 0 {
		return nil, nil
	}
	return nodes.Ask(ctx, nodes.Selection{Job: d.jobID, Hosts: hosts, Wait: 10 * time.Second}, script, nodes.ProbeTime)
}

// probe adds a line to each node's file, as a rendered job does. A node that tells nothing is left to the steps.
func (d *driver) probe(ctx context.Context) map[string]*result.Topology {
	if !d.Probes {
		return nil
	}
	script, err := nodes.ProbeScript()
	answers, askErr := d.ask(ctx, script)
	dir, probes := d.folder+".nodes", map[string]*result.Topology{}
	err = errors.Join(err, askErr, os.MkdirAll(dir, 0o777))
	for i, answer := range answers {
		if answer.Problem == "" {
			probes[answer.Host], answers[i].Problem = nodes.ReadProbe(answer.Facts)
		}
		line := ""
		if probes[answer.Host] != nil {
			line = strings.TrimSpace(answer.Facts["probe"])
		}
		err = cmp.Or(err, appendLine(filepath.Join(dir, answer.Host+".json"), line))
	}
	if err != nil && ctx.Err() == nil {
		d.say("the probes are incomplete: %s", err)
	}
	for _, missed := range nodes.Silent(answers) {
		d.mark("warning: no probe of %s", strings.Join(missed.Nodes, ","))
		d.say("no probe of %s", missed)
	}
	d.mark("probes dir=%q", dir)
	return probes
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

// probeFirst takes out the nodes that the health check would drain. What half of them share, such as a port without a cable, is by design.
func (d *driver) probeFirst(ctx context.Context) {
	d.probes = d.probe(ctx)
	faults, shared := map[string][]string{}, map[string]int{}
	for host, topology := range d.probes {
		for _, finding := range collector.Faults(topology) {
			if fault := finding.Evidence + " (" + finding.Code + ")"; finding.Severity == result.Error {
				faults[host] = append(faults[host], fault)
				shared[fault]++
			}
		}
	}
	for _, host := range d.Hosts {
		own := slices.DeleteFunc(faults[host], func(fault string) bool { return shared[fault] > 1 && 2*shared[fault] >= len(d.probes) })
		if len(own) > 0 {
			d.planner.Unfit(host, strings.Join(own, "; "))
		}
	}
}

// describeNodes names each node's GPU as the benchmark does. One that did not get that far is like those whose probes are like its own.
func (d *driver) describeNodes(alone []result.SweepStep, outputs []output) {
	probed := func(host string) string {
		if topology := d.probes[host]; topology != nil && len(topology.GPUs) > 0 {
			return topology.GPUs[0].Name
		}
		return ""
	}
	printed, usually := map[string]string{}, map[string]string{}
	for i, step := range alone {
		host := step.Hosts[0]
		printed[host] = outputs[i].gpu
		for _, name := range []string{probed(host), ""} {
			usually[name] = cmp.Or(usually[name], outputs[i].gpu)
		}
	}
	d.rails = map[string][]rail{}
	for _, host := range d.Hosts {
		var names []string
		d.rails[host] = railsOf(d.probes[host], d.GPUsPerNode, d.Hardware.Fabric)
		for _, rail := range d.rails[host] {
			names = append(names, rail.name())
		}
		d.planner.Describe(host, cmp.Or(printed[host], usually[probed(host)], probed(host)), names)
	}
}

// rail is a GPU and its way into the network. Without a NIC, NCCL chooses the nearest itself.
type rail struct {
	gpu int
	nic string
}

func (r rail) name() string { return cmp.Or(r.nic, fmt.Sprintf("GPU %d's NIC", r.gpu)) }

// railsOf gives one for each NIC that is a GPU's nearest. EFA's plug-in cannot be told which to use.
func railsOf(topology *result.Topology, gpus int, fabric string) (rails []rail) {
	for gpu := 0; gpu < gpus && fabric != "tcp"; gpu++ {
		next := rail{gpu: gpu}
		if topology != nil && gpu < len(topology.GPUs) && slices.ContainsFunc(topology.NICs, func(nic result.NIC) bool {
			return nic.Label() == topology.GPUs[gpu].NearestNIC && nic.Fabric != "efa"
		}) {
			next.nic = topology.GPUs[gpu].NearestNIC
		}
		if !slices.ContainsFunc(rails, func(other rail) bool { return other.name() == next.name() }) {
			rails = append(rails, next)
		}
	}
	return rails
}

func (d *driver) railOf(step *result.SweepStep) rail {
	rails := d.rails[step.Hosts[0]]
	return rails[slices.IndexFunc(rails, func(r rail) bool { return r.name() == step.Rail })]
}

// railVariables give both ends the same GPU, whose NICs are on the same rail whatever they are called.
func (d *driver) railVariables(step *result.SweepStep) []string {
	if step.Test != result.TestRail {
		return nil
	}
	own, theirs := d.railOf(step), ""
	for _, other := range d.rails[step.Hosts[1]] {
		if other.gpu == own.gpu {
			theirs = other.nic
		}
	}
	return []string{fmt.Sprintf("FABRICBENCH_RAIL=%s=%d=%s %s=%[2]d=%[5]s", step.Hosts[0], own.gpu, own.nic, step.Hosts[1], theirs)}
}
