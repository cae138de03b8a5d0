package nvbandwidth

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

const (
	// bothDirections is in the title of a matrix that adds up the two directions.
	bothDirections = "Total"
	// directionsOption is set for a run with such a matrix.
	directionsOption = "directions"
	// waivedTests is the benchmark of the tests that a release waives without their names.
	waivedTests = "waived"
)

// partsOf returns a part for each test of an output.
func partsOf(o *output) (parts []pergpu.Part) {
	for _, test := range o.State.Tests {
		part := pergpu.Part{Benchmark: test.Name}
		whole := result.GPUResult{Test: test.Name, Line: test.Line, Detail: test.Message}
		switch {
		case test.Waived:
			whole.Status, whole.Code = result.GPUSkipped, result.CodeTestSkipped
		case test.Wrong && isAcrossNodes(test.Name): // the message does not say between which
			whole.Status, whole.Code = result.GPUUndecided, result.CodeWrongData
		case test.Wrong:
			whole.Status, whole.Code = result.GPUFailed, result.CodeWrongData
		case test.Message != "":
			whole.Status, whole.Code = result.GPUUndecided, result.CodeTestNotRun
		case !test.Done:
			whole.Status, whole.Detail = result.GPUUnjudged, "the test has not ended"
		default:
			part.Results = resultsOf(o, test)
			whole.Status, whole.Detail = result.GPUUnjudged, "its matrix could not be read"
		}
		if part.Results == nil {
			part.Results = []result.GPUResult{whole}
		}
		if strings.Contains(test.Title, bothDirections) {
			part.Options = map[string]string{directionsOption: "both"}
		}
		parts = append(parts, part)
	}
	if s := &o.State; s.Unnamed > 0 {
		parts = append(parts, pergpu.Part{Benchmark: waivedTests, Results: []result.GPUResult{{
			Test: textutil.Plural(s.Unnamed, "unnamed test"), Line: s.UnnamedLine,
			Status: result.GPUSkipped, Code: result.CodeTestSkipped,
		}}})
	}
	return parts
}

// resultsOf returns a result for each column of a test's matrix, or nil if that is damaged.
func resultsOf(o *output, test *testcase) (results []result.GPUResult) {
	if len(test.Matrix) == 0 {
		return nil
	}
	columns := len(test.Matrix[0])
	isOfPairs := test.hasGPURows() && len(test.Matrix) > 1
	isDamaged := func(row []float64) bool { return len(row) != columns || columns == 0 }
	if slices.ContainsFunc(test.Matrix, isDamaged) || isOfPairs && len(test.Matrix) != columns {
		return nil
	}
	figure, worse, better := bandwidth, slices.Min[[]float64], slices.Max[[]float64]
	if strings.Contains(test.Title, "(ns)") {
		figure, worse, better = latency, better, worse
	}
	for column := range columns {
		r := gpuOf(o, test, column, columns)
		var values []float64
		for other := range test.Matrix {
			if value := test.Matrix[other][column]; !isOfPairs && value > 0 {
				values = append(values, value)
			} else if isOfPairs && other != column && test.Matrix[column][other] > 0 {
				values = append(values, test.Matrix[column][other])
				r.Pairs = append(r.Pairs, result.Pair{With: other, Value: test.Matrix[column][other]})
			}
		}
		switch {
		case values == nil:
			r.Status, r.Code = result.GPUSkipped, result.CodeTestSkipped
		case isOfPairs:
			r.Figure, r.Value = figure, worse(values)
			r.Line = test.Lines[column]
		default: // where each CPU has a row, the nearest counts
			r.Figure, r.Value = figure, better(values)
		}
		results = append(results, r)
	}
	// Across nodes the program may be told to measure only some pairs.
	if isOfPairs && pathOf(test.Name) == gpuLinks && !isAcrossNodes(test.Name) && peersAgree(&results[0]) {
		warnOfMissingPairs(results, test.Matrix)
	}
	return results
}

// warnOfMissingPairs marks the GPUs of a board that lack a figure with some other. The program leaves a pair out if
// its GPUs have no direct way to each other, and on a board all have one.
func warnOfMissingPairs(results []result.GPUResult, matrix [][]float64) {
	for i := range results {
		var missing []int
		for other := range results {
			if other != i && matrix[i][other] == 0 && results[other].Pairs != nil {
				missing = append(missing, other)
			}
		}
		if missing != nil {
			r := &results[i]
			r.Status, r.Code = result.GPUUnjudged, result.CodeTestWarning
			r.Detail = "no copy with GPU " + hostlist.Ranges(missing) + " was measured; check its NVLinks"
		}
	}
}

// gpuOf returns the result of a matrix's column, without a figure.
func gpuOf(o *output, test *testcase, column, columns int) result.GPUResult {
	r := result.GPUResult{Test: test.Name, Status: result.GPUUnjudged, Line: test.Lines[0]}
	devices := o.State.Devices
	if len(devices) > 0 {
		r.Model = devices[0].Model
	}
	switch {
	case len(devices) == columns:
		d := devices[column]
		r.Index, r.BusID, r.Model = &d.Index, d.BusID, d.Model
		if isAcrossNodes(test.Name) {
			r.Host = d.Host
		}
	case isAcrossNodes(test.Name): // the list is of the first node only
		r.Source = strconv.Itoa(column)
	default:
		r.Index = &column
	}
	if !isAcrossNodes(test.Name) {
		listed := o.ListedGPU(column, columns)
		r.UUID, r.Model = listed.UUID, cmp.Or(r.Model, listed.Model)
		if len(devices) > 0 { // a build with MPI names the host only there
			r.Host = devices[0].Host
		}
	}
	return r
}

func isAcrossNodes(test string) bool { return strings.HasPrefix(test, "multinode_") }
