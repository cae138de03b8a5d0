// Package registry lists the benchmarks that are built in, and finds the Spec of a run.
package registry

import (
	"fmt"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/dcgm"
	"fabricbench/collector/benchmark/deepep"
	"fabricbench/collector/benchmark/gpuburn"
	"fabricbench/collector/benchmark/nccl"
	"fabricbench/collector/benchmark/nvbandwidth"
	"fabricbench/collector/benchmark/perftest"
	"fabricbench/collector/benchmark/plugin"
	"fabricbench/collector/benchmark/pplx"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
)

// BuiltIn lists the Specs of the tools whose formats take Go to read. It must not be changed.
var BuiltIn = []*benchmark.Spec{
	nccl.Spec, perftest.Spec, deepep.Spec, pplx.Spec,
	dcgm.Spec, nvbandwidth.Spec, gpuburn.Spec, // in the order of an acceptance
}

// MainFigures says what the first of the Totals is for the tools of some jobs, for the legend of a summary.
func MainFigures(tools map[string]bool) string {
	if slices.ContainsFunc(ToolsFor(benchmark.EachGPU), func(tool string) bool { return tools[tool] }) {
		return "the slowest GPU's figure, or else the run's main one"
	}
	return "the peak (bus) bandwidth, latency or dispatch figure"
}

// ExampleTest is the test that messages give as an example.
const ExampleTest = "all_reduce"

// Find returns the Spec of a tool. One that is not built in is a plug-in, with the metrics that are given.
func Find(tool string, definitions []result.Metric) *benchmark.Spec {
	for _, spec := range BuiltIn {
		if slices.Contains(spec.Tools, tool) {
			return spec
		}
	}
	return plugin.SpecOf(tool, definitions)
}

// IsBuiltIn reports whether a tool is one of those that are built in.
func IsBuiltIn(tool string) bool {
	return slices.ContainsFunc(BuiltIn, func(spec *benchmark.Spec) bool { return slices.Contains(spec.Tools, tool) })
}

// ToolsFor lists the built-in tools that measure a subject.
func ToolsFor(subject benchmark.Subject) (tools []string) {
	for _, spec := range BuiltIn {
		if spec.Subject == subject {
			tools = append(tools, spec.Tools...)
		}
	}
	return tools
}

// Of returns the Spec of a run.
func Of(run *result.Run) *benchmark.Spec { return Find(run.Tool, run.Definitions) }

// FindTest returns the test of a name and its Spec, which is nil if neither a built-in tool nor a plug-in has it.
func FindTest(name string, plugins []*plugin.Plugin) (*benchmark.Spec, benchmark.Test) {
	specs := slices.Clone(BuiltIn)
	// The longest name first: of the plug-ins a and a_b, the test a_b is the latter's.
	longerFirst := func(a, b *plugin.Plugin) int { return len(b.Name) - len(a.Name) }
	for _, p := range slices.SortedFunc(slices.Values(plugins), longerFirst) {
		specs = append(specs, p.Spec())
	}
	for _, spec := range specs {
		if test, ok := spec.Test(name); ok {
			return spec, test
		}
	}
	return nil, benchmark.Test{}
}

// NameableTests lists the built-in tests that a log may leave unnamed.
func NameableTests() (names []string) {
	for _, spec := range BuiltIn {
		for _, test := range spec.Tests {
			if spec.TestNoun != "" {
				names = append(names, test.Name)
			}
		}
	}
	return names
}

// CheckName refuses a plug-in's name that its runs could not be told from a built-in tool's by.
func CheckName(name string) error {
	for _, spec := range BuiltIn {
		if _, isTest := spec.Test(name); isTest || slices.Contains(spec.Tools, name) {
			return fmt.Errorf("the figures of %s are read by a built-in parser; remove results, or rename the folder",
				name)
		}
	}
	return nil
}

// Formats returns all that a parser should read. A site's plug-ins get the first look at a line.
func Formats(plugins []*plugin.Plugin) *parse.Formats {
	var formats []parse.Format
	if len(plugins) > 0 {
		formats = append(formats, plugin.Format(plugins))
	}
	for _, spec := range BuiltIn {
		formats = append(formats, spec.Format)
	}
	return parse.NewFormats(formats)
}
