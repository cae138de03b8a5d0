package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"fabricbench/collector/internal/verdict"
)

// Baselines lists references, with those of one name and source together.
func Baselines(w io.Writer, references []verdict.Reference) error {
	var p page
	for i, r := range references {
		if i == 0 || r.Name != references[i-1].Name || r.Source != references[i-1].Source {
			p.line("%s: %s", r.Basis, r.Name)
			p.line("  %s", r.Source)
		}
		var figures []string
		for _, point := range r.Points {
			figures = append(figures, strings.Replace(measured(point.Figure, point.SizeBytes, point.Value), " at 0 B", "", 1))
		}
		p.paragraph("  ", conditions(r.Applies)+": "+strings.Join(figures, ", "))
	}
	return p.writeTo(w)
}

func conditions(a verdict.Applies) string {
	var parts []string
	add := func(format, value string) {
		if value != "" {
			parts = append(parts, fmt.Sprintf(format, value))
		}
	}
	add("%s", strings.Join(a.Benchmarks, " or "))
	add("%s", strings.Join(a.GPUs, " or "))
	add("%s", strings.Join(a.Fabrics, " or "))
	if a.Nodes > 0 {
		add("%s", plural(a.Nodes, "node"))
	}
	add("%s ranks", known(a.Ranks))
	add("%s Gb/s", known(a.NICGbps))
	var algorithms []string
	for _, algorithm := range a.Algorithms {
		algorithms = append(algorithms, cmp.Or(algorithm, "default"))
	}
	add("algorithm %s", strings.Join(algorithms, " or "))
	add("%s", onlyIf(a.PerRail, "per rail"))
	add("%s", a.Variant)
	add("%s", a.Device)
	add("cluster %s", a.Cluster)
	return strings.Join(parts, ", ")
}
