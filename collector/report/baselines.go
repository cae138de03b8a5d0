package report

import (
	"cmp"
	"context"
	"io"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/grade"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/store"
	"fabricbench/collector/textutil"
)

// WriteBaselines lists the site's thresholds, the blessed jobs of a database, and the published figures. The database
// may be nil.
func WriteBaselines(ctx context.Context, w io.Writer, db *store.Store, standards *grade.Standards) error {
	blessed, err := db.Blessed(ctx)
	if err != nil {
		return err
	}
	references := judge.References(standards.Site(), blessed, standards.Plugins())
	var out textWriter
	for i, r := range references {
		if i == 0 || r.Name != references[i-1].Name || r.Source != references[i-1].Source {
			out.line("%s: %s", r.Basis, r.Name)
			out.line("  %s", r.Source)
		}
		var figures []string
		for _, sample := range r.Samples {
			metric := &r.Spec.Metric(sample.Metric).Metric
			figures = append(figures, resulttext.Measured(metric, sample.SizeBytes, sample.Value))
		}
		out.paragraph("  ", describeApplies(r.Applies)+": "+strings.Join(figures, ", "))
	}
	return out.writeTo(w)
}

// describeApplies says which runs a reference is for.
func describeApplies(a benchmark.Applies) string {
	var algorithms []string
	for _, algorithm := range a.Algorithms {
		algorithms = append(algorithms, cmp.Or(algorithm, "default"))
	}
	return joinNonEmpty(", ",
		joinNonEmpty(" ", strings.Join(a.Tools, " or "), strings.Join(a.Benchmarks, " or ")),
		strings.Join(a.GPUs, " or "),
		strings.Join(a.Fabrics, " or "),
		onlyIf(a.Nodes > 0, textutil.Plural(a.Nodes, "node")),
		onlyIf(a.Ranks > 0, known(a.Ranks)+" ranks"),
		labelled("algorithm ", strings.Join(algorithms, " or ")),
		onlyIf(a.PerRail, "per rail"),
		a.Variant,
		a.Device,
		labelled("cluster ", a.Cluster),
	)
}
