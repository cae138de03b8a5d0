package report

import (
	"cmp"
	"context"
	"io"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/grade"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/store"
	"fabricbench/collector/textutil"
)

// Baselines is the references that runs are compared with.
type Baselines []Baseline

// Baseline is a reference: the runs that it is for, and its figures.
type Baseline struct {
	Basis   result.Basis      `json:"basis"`
	Name    string            `json:"name"`
	Source  string            `json:"source"`
	Applies benchmark.Applies `json:"applies_to"`
	Figures []BaselineFigure  `json:"figures"`
}

// BaselineFigure is a value that runs should reach.
type BaselineFigure struct {
	benchmark.Sample
	Unit string `json:"unit"`
	text string
}

// ListBaselines returns the site's thresholds, the blessed jobs of a database, and the published figures. The database
// may be nil.
func ListBaselines(ctx context.Context, db *store.Store, standards *grade.Standards) (list Baselines, err error) {
	blessed, err := db.Blessed(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range judge.References(standards.Site(), blessed, standards.Plugins()) {
		figures := []BaselineFigure{}
		for _, sample := range r.Samples {
			metric := &r.Spec.Metric(sample.Metric).Metric
			text := resulttext.Measured(metric, sample.SizeBytes, sample.Value)
			figures = append(figures, BaselineFigure{sample, metric.Unit, text})
		}
		list = append(list, Baseline{r.Basis, r.Name, r.Source, r.Applies, figures})
	}
	return list, nil
}

// WriteText writes the baselines, with one heading for those of the same source.
func (list Baselines) WriteText(w io.Writer) error {
	var out textWriter
	for i, b := range list {
		if i == 0 || b.Name != list[i-1].Name || b.Source != list[i-1].Source {
			out.line("%s: %s", b.Basis, b.Name)
			out.line("  %s", b.Source)
		}
		var figures []string
		for _, figure := range b.Figures {
			figures = append(figures, figure.text)
		}
		out.paragraph("  ", describeApplies(b.Applies)+": "+strings.Join(figures, ", "))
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
