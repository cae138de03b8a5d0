package benchmark

import (
	"cmp"
	"slices"
	"sync"

	"fabricbench/collector/result"
	"fabricbench/collector/units"
	"fabricbench/collector/yamlfile"
)

// publication is an entry of a tool's published.yaml: figures of one source, and the runs that they are for.
type publication struct {
	Name   string `yaml:"reference"` // as reports call it
	Source string
	Tools  []string // set if the figures hold for only some of the Spec's tools
	// An empty list admits any GPU or RDMA fabric. The algorithm "" is NCCL's own choice, and the default.
	Benchmarks, GPUs, Algorithms []string
	// These two are for the runs on more than one node.
	Fabrics []string
	Variant string

	Metrics   []string
	SlowBelow float64 `yaml:"slow_below"` // percent, for a source that gives a limit and not a measurement
	Runs      []struct {
		Nodes, Ranks int
		Values       []float64          // one for each metric
		Sizes        map[string]float64 // or the only metric's by size
	}
}

// PublishedIn returns a Published function for an embedded file, which it reads at the first call.
func PublishedIn(file []byte) func() []Reference {
	return sync.OnceValue(func() (all []Reference) {
		var publications []publication
		if _, err := yamlfile.Decode("published.yaml", file, &publications); err != nil {
			panic(err) // no test passes with a fault in the file
		}
		for _, p := range publications {
			all = append(all, p.references()...)
		}
		return all
	})
}

func (p *publication) references() (all []Reference) {
	for _, run := range p.Runs {
		r := Reference{Basis: result.Published, Name: p.Name, Source: p.Source, SlowBelow: p.SlowBelow}
		r.Applies = Applies{
			Tools: p.Tools, Benchmarks: p.Benchmarks, GPUs: p.GPUs, Algorithms: p.Algorithms,
			Nodes: run.Nodes, Ranks: run.Ranks,
		}
		if run.Nodes != 1 {
			r.Fabrics, r.Variant = p.Fabrics, p.Variant
		}
		for i, value := range run.Values {
			r.Samples = append(r.Samples, Sample{Metric: p.Metrics[i], Value: value})
		}
		for text, value := range run.Sizes {
			size, err := units.ParseSize(text)
			if err != nil {
				panic(err)
			}
			r.Samples = append(r.Samples, Sample{p.Metrics[0], size, value})
		}
		slices.SortStableFunc(r.Samples, func(a, b Sample) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) })
		all = append(all, r)
	}
	return all
}
