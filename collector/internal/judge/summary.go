package judge

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// Summary is as much of a job as it takes to judge it and to select it for a report.
type Summary struct {
	Key       int             `json:"-"` // in the database; below 0 for a job that was read from its log
	Date      time.Time       `json:"date,omitzero"`
	Path      string          `json:"path,omitempty"`
	Line      int             `json:"line,omitempty"`
	ID        string          `json:"id,omitempty"`
	Verdict   result.Verdict  `json:"verdict"` // by its log alone
	Simulated bool            `json:"simulated,omitempty"`
	Redated   bool            `json:"redated,omitempty"` // it was dated in the future when it was read
	Label     string          `json:"label,omitempty"`
	MatrixID  string          `json:"matrix_id,omitempty"`
	Tools     []string        `json:"tools,omitempty"` // its workload and its runs' tools
	Hosts     []string        `json:"hosts,omitempty"`
	Supplied  result.Supplied `json:"supplied,omitzero"`
	Runs      []RunSummary    `json:"runs,omitempty"` // the last attempt's that were not cut short or skipped
}

// IsGraded reports whether a job's verdict rests on its figures. Only such a job adds to a history.
func (s *Summary) IsGraded() bool { return s.Verdict == result.Unjudged && len(s.Runs) > 0 }

// SetOrigin copies from a job the facts that a later reading of its log can change while the results stay the same.
func (s *Summary) SetOrigin(job *result.Job) {
	s.Path = job.Path
	s.ID = job.ID
	s.Date, s.Redated = job.Date(), !job.Redated.IsZero()
	s.Supplied = job.Supplied
}

// Position is a job's place in the order of judging.
type Position struct {
	Date int64 // in seconds since 1970
	Path string
	Key  int
}

// Start is the position before all jobs.
var Start = Position{Date: math.MinInt64}

// Position returns the job's place in the order of judging.
func (s *Summary) Position() Position { return Position{s.Date.Unix(), s.Path, s.Key} }

// Compare orders positions by date, then by path with numbers by their value, then by key.
func (p Position) Compare(other Position) int {
	if p.Date != other.Date {
		return cmp.Compare(p.Date, other.Date)
	}
	return cmp.Or(textutil.CompareNaturally(p.Path, other.Path), cmp.Compare(p.Key, other.Key))
}

// RunSummary is what a run is judged by.
type RunSummary struct {
	Index       int                  `json:"index,omitempty"` // among the job's runs
	Conditions  benchmark.Conditions `json:"conditions"`      // as far as the log gives them
	Definitions []result.Metric      `json:"definitions,omitempty"`
	Series      []Series             `json:"series,omitempty"`
	Collapse    *Collapse            `json:"collapse,omitempty"`
	GPUs        *GPUSummary          `json:"gpus,omitempty"`
}

// Series is a run's values of one metric, by rising size.
type Series struct {
	Metric string    `json:"metric"`
	Sizes  []int64   `json:"sizes"`
	Values []float64 `json:"values,omitempty"`
}

// Add appends a sample. Those of one metric must come one after the other.
func (r *RunSummary) Add(sample benchmark.Sample) {
	if len(r.Series) == 0 || r.Series[len(r.Series)-1].Metric != sample.Metric {
		r.Series = append(r.Series, Series{Metric: sample.Metric})
	}
	last := &r.Series[len(r.Series)-1]
	last.Sizes = append(last.Sizes, sample.SizeBytes)
	last.Values = append(last.Values, sample.Value)
}

func (s Series) samples() []benchmark.Sample {
	samples := make([]benchmark.Sample, len(s.Sizes))
	for i, size := range s.Sizes {
		samples[i] = benchmark.Sample{Metric: s.Metric, SizeBytes: size, Value: s.Values[i]}
	}
	return samples
}

func (r *RunSummary) samples() (all []benchmark.Sample) {
	for _, s := range r.Series {
		all = append(all, s.samples()...)
	}
	return all
}

// seriesOf returns a run's series in the form that the checks take. It leaves out one that only a threshold judges,
// unless the class has such a threshold.
func (c *class) seriesOf(run *RunSummary) []series {
	all := make([]series, 0, len(run.Series))
	for _, s := range run.Series {
		if metric := c.spec.Metric(s.Metric); !metric.IsThresholdOnly() || c.hasSiteFigure(s.Metric) {
			all = append(all, series{metric, s.samples()})
		}
	}
	return all
}

// hasSiteFigure reports whether one of the site's references for the class names a metric.
func (c *class) hasSiteFigure(metric string) bool {
	isOfMetric := func(s benchmark.Sample) bool { return s.Metric == metric }
	names := func(r *benchmark.Reference) bool { return slices.ContainsFunc(r.Samples, isOfMetric) }
	return slices.ContainsFunc(c.own, names)
}

// Collapse is a dip in a run's bandwidth that is deep enough to make it slow.
type Collapse struct {
	From result.Point `json:"from"`
	To   result.Point `json:"to"`
}

// Summarize returns the summary of a job, which must have its rows and topology.
func Summarize(job *result.Job) Summary {
	summary := Summary{
		Line: job.Line, Verdict: job.Verdict, Simulated: job.Simulated,
		Label: job.Label, MatrixID: job.MatrixID, Hosts: HostsOf(job),
	}
	summary.SetOrigin(job)
	tools := []string{job.Workload}
	if job.Sweep != nil {
		tools = append(tools, "sweep")
	}
	for i := range job.Runs {
		run := &job.Runs[i]
		tools = append(tools, run.Tool)
		if IsJudged(job, run) {
			summary.Runs = append(summary.Runs, summarizeRun(job, i))
		}
	}
	summary.Tools = sortedSet(tools)
	return summary
}

// IsJudged reports whether a run gets a judgement: it is complete, of the job's last attempt, and was not skipped.
func IsJudged(job *result.Job, run *result.Run) bool {
	return run.Complete && run.Attempt == job.Attempts && !isSkipped(run)
}

func summarizeRun(job *result.Job, index int) RunSummary {
	run := &job.Runs[index]
	spec := registry.Of(run)
	summary := RunSummary{Index: index, Conditions: ConditionsOf(job, run), Definitions: run.Definitions}
	summary.Conditions.Work = ""
	summary.GPUs = summarizeGPUs(run, spec)
	for _, sample := range spec.Samples(run) {
		sample.Value = Round(sample.Value)
		summary.Add(sample)
	}
	if curve := spec.Curve; curve != nil {
		if top, bottom, found := deepestDip(curve.Points(run), curve.CollapseFrom, collapseShare); found {
			summary.Collapse = &Collapse{
				From: result.Point{SizeBytes: top.SizeBytes, Value: Round(top.Bandwidth)},
				To:   result.Point{SizeBytes: bottom.SizeBytes, Value: Round(bottom.Bandwidth)},
			}
		}
	}
	return summary
}

// Round drops the digits that only a mean or a change of unit has added. It keeps three decimals, or three digits
// of a smaller figure.
func Round(value float64) float64 {
	scale := 1000.0
	for value > 0 && value*scale < 100 && scale < 1e15 {
		scale *= 10
	}
	return math.Round(value*scale) / scale
}

// HostsOf returns the nodes that a job ran on or accuses, sorted.
func HostsOf(job *result.Job) (hosts []string) {
	if job.NodeList != "" {
		hosts, _ = hostlist.Expand(job.NodeList) // none, if it is no host list
	}
	if job.NCCL != nil && job.NCCL.Hosts != "" {
		printers, _ := hostlist.Expand(job.NCCL.Hosts)
		hosts = append(hosts, printers...)
	}
	hosts = append(hosts, job.Hosts...)
	for _, node := range job.Nodes {
		hosts = append(hosts, node.Host)
	}
	for i := range job.Runs {
		for _, gpu := range job.Runs[i].GPUs {
			hosts = append(hosts, gpu.Host)
		}
		for _, device := range job.Runs[i].Devices {
			if len(hosts) == 0 || hosts[len(hosts)-1] != device.Host {
				hosts = append(hosts, device.Host)
			}
		}
		for _, r := range job.Runs[i].GPUs {
			hosts = append(hosts, r.Host)
		}
	}
	for _, finding := range job.Findings {
		hosts = append(hosts, finding.Nodes...)
	}
	return sortedSet(hosts)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// ForBlessing returns a job's summary with what the site supplies written in, so that it means the same under any
// later profile. It leaves out the runs that show no bandwidth. If none is left, its error says why.
func ForBlessing(job *result.Job, site Site) (Summary, error) {
	summary := Summarize(job)
	if !job.Verdict.Sound() {
		return summary, fmt.Errorf("is %s", job.Verdict)
	}
	var kept []RunSummary
	whyNone := errors.New("holds no benchmark results")
	for _, run := range summary.Runs {
		spec, c := registry.Find(run.Conditions.Tool, run.Definitions), &run.Conditions
		complete(c, spec, site.supply(summary.Supplied))
		isThresholdOnly := func(s Series) bool { return spec.Metric(s.Metric).IsThresholdOnly() }
		run.Series = slices.DeleteFunc(run.Series, isThresholdOnly)
		samples := run.samples()
		switch last := len(samples) - 1; {
		case c.FellBack():
			return summary, errors.New("fell back to TCP sockets")
		case c.MissedNVLink:
			return summary, errors.New("used the NICs, though NVLink should connect its nodes")
		case last < 0 || samples[last].SizeBytes < spec.Metric(samples[last].Metric).JudgedFrom:
			whyNone = errors.New("has no size that shows the bandwidth")
		case !isIdentified(c, spec) || c.Nodes == 0:
			return summary, errors.New("does not say what ran where (give --profile, --nodes and --benchmark)")
		default:
			kept = append(kept, run)
		}
	}
	if summary.Runs = kept; kept == nil {
		return summary, whyNone
	}
	return summary, nil
}
