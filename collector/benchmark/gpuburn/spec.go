// Package gpuburn describes gpu-burn, which multiplies matrices on every GPU of a node and compares the repeats.
package gpuburn

import (
	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
)

// Tool is the value of Run.Tool.
const Tool = "gpu-burn"

// The tests, by what is multiplied.
const (
	floatTest   = "burn_float"
	tensorTest  = "burn_tensor"
	doubleTest  = "burn_double"
	unknownTest = "burn_unknown"
)

const rate = "gemm_GFLOPS"

// Spec describes gpu-burn.
var Spec = pergpu.NewSpec(benchmark.Spec{
	Tools:   []string{Tool},
	Metrics: []benchmark.Metric{{Metric: result.Metric{Name: rate, Label: "matrix products", Unit: "GFLOPS"}}},
	Tests: []benchmark.Test{
		{Name: tensorTest, Metrics: []string{rate}},
		{Name: floatTest, Metrics: []string{rate}},
		{Name: doubleTest, Metrics: []string{rate}},
	},
	Format: parse.Format{
		Keywords: keywords,
		NewReader: func(shared *parse.Shared) parse.Reader {
			return &reader{Reader: pergpu.Reader[state]{Shared: shared, Tool: Tool}}
		},
	},
	Judging: benchmark.Judging{
		Describe:    func(_ *result.Job, run *result.Run, c *benchmark.Conditions) { pergpu.CountGPUs(run, c) },
		Ceilings:    ceilings,
		PeersAgree:  func(*result.GPUResult) bool { return true },
		WhyUnjudged: whyUnjudged,
		Exercised: func(*benchmark.Conditions) string {
			return "each GPU's arithmetic and memory under load; no link. " +
				"A GPU is compared only with itself, so silent corruption is not ruled out"
		},
	},
	Display: benchmark.Display{
		SlowAdvice: func(result.Shape) string {
			return "Look for a low power limit, locked clocks, poor cooling and other processes " +
				"with `fabricbench probe`."
		},
	},
})

// testOf names the test. cuBLAS multiplies doubles on tensor cores whether it is asked to or not.
func testOf(doubles, tensorCores bool) string {
	switch {
	case doubles:
		return doubleTest
	case tensorCores:
		return tensorTest
	}
	return floatTest
}

// ceilings returns the peak on the maker's data sheet. Under this load a GPU runs at its power limit, and stays well
// below that: an H100 reaches 70% to 75% of it on tensor cores, 78% without and 82% with doubles.
func ceilings(c *benchmark.Conditions) []*benchmark.Reference {
	board := c.Model().Board
	peak := map[string]struct {
		name              string
		tflops, slowBelow float64
	}{
		tensorTest: {"TF32", board.TF32TFLOPS, 55},
		floatTest:  {"FP32", board.FP32TFLOPS, 65},
		doubleTest: {"FP64", board.FP64TFLOPS, 65},
	}[c.Benchmark]
	if peak.tflops == 0 {
		return nil
	}
	limit := benchmark.Sample{Metric: rate, Value: 1000 * peak.tflops}
	ceiling := benchmark.Ceiling("the "+c.GPU+" in "+peak.name, limit)
	ceiling.SlowBelow = peak.slowBelow
	return []*benchmark.Reference{ceiling}
}

func whyUnjudged(c *benchmark.Conditions, hasSamples bool) string {
	if hasSamples && c.Benchmark == unknownTest {
		return "the log does not say whether floats or doubles were multiplied"
	}
	return ""
}
