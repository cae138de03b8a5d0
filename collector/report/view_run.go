package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/textutil"
)

// runView is all that a report says of one run.
type runView struct {
	Heading   string
	Variables string     // those that the run's library reported
	Speed     *speedView // nil for a run that was not judged
	Totals    string
	Rows      benchmark.Table
	charts    []chart // the main one first
}

// speedView is how a run's figures compare with its references.
type speedView struct {
	Verdict            result.Verdict
	JudgedAs           string // the run's shape, and any reason that the checks do not give
	Checks             []checkView
	NotApplied         string // the site's thresholds that are for other shapes
	Assumed, Exercised string
}

// checkView is one figure against one reference.
type checkView struct {
	Basis     result.Basis
	Statement string
	Limits    string // the reference's figure and the slow threshold
	Source    string
	IsLink    bool // the source is a web address of our own data, and so is safe to link to
}

func viewOfRun(job *result.Job, run *result.Run) runView {
	return runView{
		Heading:   runHeading(job, run),
		Variables: describeVariables(run.NCCL),
		Speed:     viewOfSpeed(run.Judgement),
		Totals:    describeTotals(run),
		Rows:      registry.Of(run).Table(run, 0),
		charts:    chartsOf(run),
	}
}

// Grid returns the run's rows under a single line of titles.
func (v runView) Grid() grid {
	table := grid{Rows: v.Rows.Rows}
	for _, c := range v.Rows.Columns {
		title := joinNonEmpty(" ", c.Group, c.Title, c.Unit)
		table.Columns = append(table.Columns, column{Title: title, AlignRight: !c.IsLabel})
	}
	return table
}

func viewOfSpeed(j *result.Judgement) *speedView {
	if j == nil {
		return nil
	}
	v := &speedView{
		Verdict:    j.Verdict,
		JudgedAs:   joinNonEmpty(": ", judge.Describe(j.Shape), j.Reason),
		NotApplied: describeNotApplied(j),
		Assumed:    j.Assumed,
		Exercised:  j.Exercised,
	}
	for _, check := range j.Checks {
		v.Checks = append(v.Checks, checkView{
			Basis:     check.Basis,
			Statement: resulttext.Statement(check),
			Limits:    describeLimits(check),
			Source:    check.Source,
			IsLink:    check.Basis == result.Published && strings.HasPrefix(check.Source, "https:"),
		})
	}
	return v
}

// describeLimits gives the figure of a check's reference, and its slow threshold.
func describeLimits(check result.Check) string {
	text := resulttext.Number(check.Reference) + " " + check.Metric.Unit
	if check.Basis == result.History {
		text += fmt.Sprintf(" ± %.1f%%", check.Spread)
	}
	return fmt.Sprintf("%s; slow below %g%%", text, check.SlowBelow)
}

// describeNotApplied names the site's thresholds that do not apply to a run, each with the key that rules it out.
func describeNotApplied(j *result.Judgement) string {
	var thresholds []string
	for _, threshold := range j.NotApplied {
		file := filepath.Base(threshold.Source)
		thresholds = append(thresholds, fmt.Sprintf("%s (the run differs in %s)", file, threshold.Key))
	}
	return strings.Join(thresholds, ", ")
}

// percentOfReference is the cell "OF REF" of a table: the percentage of the check that decides.
func percentOfReference(j *result.Judgement) string {
	if j == nil || len(j.Checks) == 0 || j.Verdict == result.Unjudged {
		return "-"
	}
	return resulttext.PercentOf(j.Checks[0])
}

// runHeading names a run's program, ranks, nodes, GPUs, options and library.
func runHeading(job *result.Job, run *result.Run) string {
	heading := run.Tool + " " + cmp.Or(run.Benchmark, "(benchmark not named)")
	if strings.HasPrefix(run.Benchmark, run.Tool) { // as a plug-in's does
		heading = run.Benchmark
	}
	var shape []string
	if run.Ranks > 0 {
		shape = append(shape, textutil.Plural(run.Ranks, "rank"))
	}
	hosts, gpus := map[string]bool{}, map[string]bool{}
	for _, device := range run.Devices {
		hosts[device.Host], gpus[device.GPU] = true, true
	}
	for _, r := range run.GPUs {
		hosts[r.Host], gpus[r.Model] = true, true
	}
	if run.Nodes > 0 {
		named := hostlist.Compress(slices.Collect(maps.Keys(hosts)))
		shape = append(shape, cmp.Or(named, textutil.Plural(run.Nodes, "node")))
	}
	parts := append([]string{strings.Join(shape, " on ")}, slices.Sorted(maps.Keys(gpus))...)
	for _, option := range registry.Of(run).Options {
		if value := run.Options[option.Name]; value != "" {
			parts = append(parts, fmt.Sprintf(option.Format, value))
		}
	}
	parts = append(parts, describeLibrary(run.Versions, run.NCCL)...)
	if run.Attempt > 0 {
		parts = append(parts, fmt.Sprintf("attempt %d", run.Attempt))
	}
	return joinNonEmpty(": ", heading, joinNonEmpty(", ", parts...)) + simulatedNote(job.Simulated)
}

// describeLibrary gives the version of NCCL or RCCL, and the network that it used.
func describeLibrary(versions map[string]string, nccl *result.NCCL) (parts []string) {
	if version := versions["rccl"]; version != "" {
		parts = append(parts, "RCCL "+version)
	} else if version := versions["nccl"]; version != "" {
		parts = append(parts, "NCCL "+version)
	}
	if nccl == nil || len(nccl.Networks) == 0 {
		return parts
	}
	network := "network " + strings.Join(nccl.Networks, " and ")
	if nccl.Provider != "" {
		network += " (" + nccl.Provider + ")"
	}
	switch {
	case nccl.GDRConnections > 0:
		network += " with GPUDirect RDMA"
	case nccl.NetConnections > 0:
		network += " without GPUDirect RDMA"
	}
	return append(parts, network)
}

// describeVariables lists the variables that NCCL reported, as NAME=VALUE.
func describeVariables(nccl *result.NCCL) string {
	if nccl == nil {
		return ""
	}
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(nccl.Env)) {
		settings = append(settings, shorten(name+"="+nccl.Env[name], 90))
	}
	return strings.Join(settings, " ")
}

// mainFigure returns the one figure of a run that a summary has room for.
func mainFigure(run *result.Run) string {
	if totals := registry.Of(run).Totals(run); len(totals) > 0 {
		return totalAmount(totals[0])
	}
	return ""
}

func totalAmount(total benchmark.Total) string {
	return fmt.Sprintf("%.*f %s", total.Decimals, total.Value, total.Unit)
}

// describeTotals gives a run's overall figures, the result of its data check, and whether it stops short.
func describeTotals(run *result.Run) string {
	var parts []string
	spec := registry.Of(run)
	for _, total := range spec.Totals(run) {
		parts = append(parts, strings.TrimSpace(total.Label+" "+totalAmount(total)+" "+total.Note))
	}
	switch {
	case run.Wrong != nil && *run.Wrong > 0:
		parts = append(parts, textutil.Plural(int(*run.Wrong), "wrong value"))
	case run.OutOfBounds != nil && *run.OutOfBounds != 0:
		parts = append(parts, "the data check failed")
	case run.Wrong != nil:
		parts = append(parts, "no wrong values")
	case run.Rows > 0 && run.Complete && spec.SkippedDataCheck != nil:
		parts = append(parts, "data not checked")
	}
	parts = append(parts, countStatuses(run.GPUs)...)
	if !run.Complete {
		parts = append(parts, "stops after "+textutil.Plural(run.Rows, "row"))
	} else if run.Rows == 0 {
		parts = append(parts, "no rows")
	}
	return strings.Join(parts, "; ")
}

// countStatuses says how many of a run's GPU results have each status, the worst first.
func countStatuses(results []result.GPUResult) (counts []string) {
	byStatus := map[result.GPUStatus]int{}
	for _, r := range results {
		byStatus[r.Status]++
	}
	for _, status := range result.GPUStatuses {
		if byStatus[status] > 0 {
			counts = append(counts, fmt.Sprint(byStatus[status], " ", status))
		}
	}
	return counts
}
