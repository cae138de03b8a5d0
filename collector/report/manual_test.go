package report

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fabricbench/collector/benchmark"
)

// namesInManual returns the names in the first column of the tables under one heading of a reference page. They are
// sorted, and each is given once.
func namesInManual(t *testing.T, page, heading string) (names []string) {
	text, err := os.ReadFile("../../docs/reference/" + page)
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(text), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	firstCell, name := regexp.MustCompile(`(?m)^\|[^|]*`), regexp.MustCompile("`(\\w+)`")
	for _, cell := range firstCell.FindAllString(section, -1) {
		for _, match := range name.FindAllStringSubmatch(cell, -1) {
			names = append(names, match[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestTheManualListsTheGauges(t *testing.T) {
	for page, written := range map[string][][2]string{"reports.md": gauges, "nodes.md": nodeGauges} {
		var want []string
		for _, gauge := range written {
			want = append(want, "fabricbench_"+gauge[0])
		}
		slices.Sort(want)
		if got := namesInManual(t, page, "Prometheus"); !slices.Equal(got, want) {
			t.Errorf("%s lists %v, want %v", page, got, want)
		}
	}
}

func TestTheManualListsTheCSVColumns(t *testing.T) {
	want := slices.Concat(csvRunColumns, csvTextColumns, benchmark.FigureColumns, csvMetricColumns)
	slices.Sort(want)
	if got := namesInManual(t, "reports.md", "CSV"); !slices.Equal(got, want) {
		t.Errorf("reports.md lists %v, want %v", got, want)
	}
}
