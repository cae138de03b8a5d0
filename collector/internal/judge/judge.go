package judge

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/plugin"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
)

const defaultSlowBelow = 90

// Site is what a site says of its cluster, and asks of it.
type Site struct {
	Hardware result.Hardware // as configured
	Supplied result.Supplied // by the user, for the command at hand

	Thresholds []benchmark.Reference
	SlowBelow  float64 // percent of a measured reference; 0 is the default
}

// supply returns the defaults for the facts that a job's log lacks. The options of this command come first, then those
// that are stored with the job, then the configuration.
func (s *Site) supply(stored result.Supplied) result.Supplied {
	return s.Supplied.Or(stored).Or(result.Supplied{Hardware: s.Hardware})
}

// Judge judges jobs in the order of their Positions, each against those before it.
type Judge struct {
	site      Site
	blessed   []blessedRun // the newest first
	classes   map[classKey]*class
	histories map[HistoryKey]*history
}

// blessedRun is a run that the site has made a baseline.
type blessedRun struct {
	conditions benchmark.Conditions
	spec       *benchmark.Spec
	reference  benchmark.Reference
}

// New returns a Judge with no history. It takes the blessed jobs in the order of their blessing.
func New(site Site, blessed []Summary) *Judge {
	site.SlowBelow = cmp.Or(site.SlowBelow, defaultSlowBelow)
	j := &Judge{site: site, classes: map[classKey]*class{}, histories: map[HistoryKey]*history{}}
	for _, job := range slices.Backward(blessed) {
		name := fmt.Sprintf("blessed job %s of %s", cmp.Or(job.ID, path.Base(job.Path)), job.Date.Format(time.DateOnly))
		for _, run := range job.Runs {
			b := blessedRun{conditions: run.Conditions, spec: registry.Find(run.Conditions.Tool, run.Definitions)}
			b.conditions.GPU = shortNames(b.conditions.GPU)
			b.reference = benchmark.Reference{
				Basis: result.Blessed, Name: name, Source: job.Path, Samples: run.samples(),
			}
			j.blessed = append(j.blessed, b)
		}
	}
	return j
}

// isBaselineFor reports whether a blessed run is the baseline of another. A cluster or a fabric that only one
// of the two names does not rule that out.
func (b *blessedRun) isBaselineFor(c *benchmark.Conditions) bool {
	own, shape := &b.conditions, c.Shape
	if own.Cluster != "" && own.Cluster == c.Cluster && own.GPU == "" {
		shape.GPU = "" // its cluster has since been given a profile
	}
	if agree(own.Fabric, c.Fabric) && mayBeUnnamed(own.Fabric) && mayBeUnnamed(c.Fabric) {
		shape.Fabric = own.Fabric
	}
	return shape == own.Shape && own.Simulated == c.Simulated && agree(own.Cluster, c.Cluster)
}

// mayBeUnnamed reports whether a run that names no fabric may have gone over this one.
func mayBeUnnamed(fabric string) bool { return fabric != hardware.TCP && fabric != hardware.NVLink }

// Outcome is the result of judging a job.
type Outcome struct {
	Verdict result.Verdict
	Runs    []JudgedRun // the complete ones
}

// JudgedRun is the judgement of one of a job's runs.
type JudgedRun struct {
	Index int // among the job's runs
	result.Judgement
}

// Past is the history that each of a job's runs was judged against. It is far smaller than the Outcome, so a report
// can keep it for every job, and get each Outcome back in the order in which it prints them.
type Past []runPast

type runPast struct {
	class  *class
	levels levels
}

// Keys returns the key of each run's history.
func (p Past) Keys() []HistoryKey {
	keys := make([]HistoryKey, len(p))
	for i, run := range p {
		keys[i] = run.class.historyKey()
	}
	return keys
}

// Next judges a job that comes after all that the Judge has seen, and adds its good runs to their histories.
// The checks lack their curves.
func (j *Judge) Next(job *Summary) (Outcome, Past) {
	past := make(Past, len(job.Runs))
	for i := range job.Runs {
		c := j.classOf(&job.Runs[i], job.Supplied)
		past[i] = runPast{c, c.history.current()}
	}
	outcome := j.judge(job, past, checker{slowBelow: j.site.SlowBelow})
	for i, run := range outcome.Runs {
		c := past[i].class
		if job.IsGraded() && c.history != nil && run.Verdict != result.Slow && !c.FellBack() {
			c.history.add(c.spec, job.Runs[i].Series)
		}
	}
	return outcome, past
}

// Again judges a job as Next did, and gives the checks the curves that a chart needs. If the job has gained a run of
// another kind since then, that run is judged against the present history.
func (j *Judge) Again(job *Summary, past Past) Outcome {
	matched := make(Past, len(job.Runs))
	for i := range job.Runs {
		c := j.classOf(&job.Runs[i], job.Supplied)
		matched[i] = runPast{c, c.history.current()}
		if at := slices.IndexFunc(past, func(run runPast) bool { return run.class == c }); at >= 0 {
			matched[i] = past[at]
		}
	}
	return j.judge(job, matched, checker{slowBelow: j.site.SlowBelow, withCurves: true})
}

// judge takes an entry of past for each of the job's runs.
func (j *Judge) judge(job *Summary, past Past, checker checker) Outcome {
	outcome := Outcome{Runs: make([]JudgedRun, len(job.Runs))}
	for i, run := range job.Runs {
		c := past[i].class
		judgement := c.judge(c.seriesOf(&run), run.Collapse, past[i].levels, checker)
		if run.GPUs != nil {
			c.judgeGPUs(&judgement, run.GPUs)
		}
		outcome.Runs[i] = JudgedRun{run.Index, judgement}
		outcome.Verdict = result.Worse(outcome.Verdict, judgement.Verdict)
	}
	if !job.IsGraded() {
		outcome.Verdict = job.Verdict
	}
	return outcome
}

// Listed is a reference with the Spec that describes its metrics.
type Listed struct {
	benchmark.Reference
	Spec *benchmark.Spec
}

// References lists the site's thresholds, the blessed runs with the newest first, and the published figures.
func References(site Site, blessed []Summary, plugins []*plugin.Plugin) (all []Listed) {
	for _, threshold := range site.Thresholds {
		spec, _ := registry.FindTest(threshold.Benchmarks[0], plugins)
		all = append(all, Listed{threshold, spec})
	}
	for _, b := range New(site, blessed).blessed {
		c := &b.conditions
		b.reference.Applies = benchmark.Applies{
			Benchmarks: []string{c.Benchmark}, GPUs: []string{c.GPU}, Fabrics: strings.Fields(c.Fabric),
			Algorithms: strings.Fields(c.Algorithm), Nodes: c.Nodes, Ranks: c.Ranks, PerRail: c.PerRail,
			Variant: c.Variant, Device: c.Device, Cluster: c.Cluster,
		}
		all = append(all, Listed{b.reference, b.spec})
	}
	for _, spec := range registry.BuiltIn {
		for _, published := range spec.Published() {
			all = append(all, Listed{published, spec})
		}
	}
	return all
}
