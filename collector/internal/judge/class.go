package judge

import (
	"fmt"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
)

// class is the runs that have the same conditions, and so the same references. Those are found once for all of them.
type class struct {
	benchmark.Conditions
	spec               *benchmark.Spec
	exercised, assumed string

	own        []*benchmark.Reference // the site's thresholds, and the newest blessed run
	notApplied []result.NotApplied    // the site's thresholds for the benchmark that are for other shapes
	// external has the published figure and the ceilings. Where the fabric is unknown there is a list for each likely
	// one, and otherwise one.
	external [][]*benchmark.Reference
	history  *history // nil if too little is known to tell which runs are alike
}

// classKey is what makes a class, without pointers, so that equal facts give equal keys.
type classKey struct {
	conditions  benchmark.Conditions
	supplied    result.Supplied
	nvlink      [2]int8 // the two's MultiNodeNVLink
	definitions string
}

func keyOf(run *RunSummary, supplied result.Supplied) classKey {
	key := classKey{conditions: run.Conditions, supplied: supplied}
	for i, joined := range [...]*bool{run.Conditions.Hardware.MultiNodeNVLink, supplied.Hardware.MultiNodeNVLink} {
		if joined != nil && *joined {
			key.nvlink[i] = 1
		} else if joined != nil {
			key.nvlink[i] = -1
		}
	}
	key.conditions.Hardware.MultiNodeNVLink, key.supplied.Hardware.MultiNodeNVLink = nil, nil
	if run.Definitions != nil {
		key.definitions = fmt.Sprint(run.Definitions)
	}
	return key
}

func (j *Judge) classOf(run *RunSummary, supplied result.Supplied) *class {
	key := keyOf(run, supplied)
	if j.classes[key] == nil {
		j.classes[key] = j.newClass(run, supplied)
	}
	return j.classes[key]
}

func (j *Judge) newClass(run *RunSummary, supplied result.Supplied) *class {
	c := &class{Conditions: run.Conditions, spec: registry.Find(run.Conditions.Tool, run.Definitions)}
	conditions := &c.Conditions
	c.GPU = shortNames(c.GPU) // the model may have become known since the run was stored
	complete(conditions, c.spec, j.site.supply(supplied))
	c.exercised, c.assumed = c.spec.Exercised(conditions), c.assumptions()
	if c.Domains > 0 && c.Nodes > 1 && c.exercised != "" {
		c.exercised += "; the nodes are in " + describeDomains(c.Domains)
	}
	if c.FellBack() {
		c.exercised = "TCP between the nodes; no RDMA NIC was tested"
	}

	for i := range j.site.Thresholds {
		threshold := &j.site.Thresholds[i]
		if key := threshold.Mismatch(conditions); key == "" {
			c.own = append(c.own, threshold)
		} else if slices.Contains(threshold.Benchmarks, c.Benchmark) {
			c.notApplied = append(c.notApplied, result.NotApplied{Source: threshold.Source, Key: key})
		}
	}
	if i := slices.IndexFunc(j.blessed, func(b blessedRun) bool { return b.isBaselineFor(conditions) }); i >= 0 {
		c.own = append(c.own, &j.blessed[i].reference)
	}
	for _, fabric := range c.likelyFabrics() {
		supposed := c.Conditions
		supposed.Fabric = fabric
		c.external = append(c.external, externalReferences(&supposed, c.spec))
	}

	if isIdentified(conditions, c.spec) {
		key := c.historyKey()
		if j.histories[key] == nil {
			j.histories[key] = &history{}
		}
		c.history = j.histories[key]
	}
	return c
}

// likelyFabrics returns the fabric, or two where it is in doubt. A verdict must then hold for both.
func (c *class) likelyFabrics() []string {
	mayBeSeveralRacks := c.Hardware.MultiNodeNVLink == nil && c.Nodes < hardware.RackNodes
	switch {
	case c.spec.Subject == benchmark.EachGPU:
	case c.Fabric == "" && c.Nodes > 1:
		return []string{hardware.InfiniBand, hardware.EFA}
	case c.Fabric == hardware.NVLink && mayBeSeveralRacks:
		return []string{hardware.NVLink, hardware.InfiniBand}
	}
	return []string{c.Fabric}
}

// externalReferences returns those that count if the site has none: the published one, then the ceilings.
func externalReferences(c *benchmark.Conditions, spec *benchmark.Spec) (references []*benchmark.Reference) {
	// A cluster with fewer or slower NICs is not the one that was measured.
	actual, usual := c.GbpsPerGPU()
	if actual == usual || c.Nodes == 1 || c.Fabric == hardware.NVLink || spec.Subject != benchmark.GPULinks {
		all := spec.Published()
		if i := slices.IndexFunc(all, func(r benchmark.Reference) bool { return r.Mismatch(c) == "" }); i >= 0 {
			references = append(references, &all[i])
		}
	}
	return append(references, spec.Ceilings(c)...)
}
