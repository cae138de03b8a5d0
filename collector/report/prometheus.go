package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/query"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/collector/units"
)

// gauges has each one's name and help.
var gauges = [][2]string{
	{"jobs", "Jobs in the report, by verdict."},
	{"job_verdict", "1 for the verdict of the newest job of its kind, and 0 for the others."},
	{"job_timestamp_seconds", "When that job started."},
	{"job_finding", "1 for each error and warning of that job, and each node that it accuses."},
	{"node_bad", "1 from a test that proves a fault of a node until a later one disproves it, and then 0."},
	{"run_bandwidth_bytes_per_second", "A bandwidth of the newest complete run of its shape; " +
		"for a collective, that at the largest size."},
	{"run_latency_seconds", "A latency of that run."},
	{"run_value", "A figure of that run that is neither a bandwidth nor a time, as printed."},
	{"run_reference_ratio", "That run's speed as a share of a reference's; of several figures, the lowest."},
	{"run_slow", "1 if that run is slow, 0 if it passes; absent if it is unjudged."},
	{"run_timestamp_seconds", "When the job of that run started."},
}

// gaugeValues has each gauge's values by their series. A series is its labels, as text.
type gaugeValues map[string]map[string]float64

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// labels formats names and values. It leaves out those that are empty, as Prometheus would.
func labels(pairs ...string) (text string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			text += pair[0] + `="` + labelEscapes.Replace(textutil.Printable(pair[1])) + `",`
		}
	}
	return text
}

// writePrometheus writes gauges of the newest job of each kind and the newest run of each shape. No label holds
// a job's id, so that a series goes on from job to job.
func writePrometheus(w io.Writer, found *query.Found) error {
	type datedRun struct {
		*result.Judgement
		date time.Time
	}
	newestJobs, newestRuns := map[string]*result.Job{}, map[string]datedRun{} // by series
	nodes, accusers := fleet.New(), map[accuser]string{}
	for job, err := range found.EachInto(nodes, inReplacingOrder(found.Jobs)) {
		if err != nil {
			return err
		}
		newestJobs[jobSeries(job)] = job
		for _, run := range job.Runs {
			if j := run.Judgement; j != nil && j.Figure != "" {
				newestRuns[runSeries(job, j)] = datedRun{j, job.Date()}
			}
		}
		if !job.Verdict.OK() {
			accusers[accuser{job.Path, job.Date().Unix()}] = jobSeries(job)
		}
	}

	g := newGaugeValues(gauges)
	counts := countsOf(found.Jobs)
	for _, verdict := range result.WorstFirst {
		g["jobs"][labels("verdict", string(verdict))] = float64(counts.Verdicts[verdict])
	}
	for series, job := range newestJobs {
		g.setJob(series, job)
	}
	for series, run := range newestRuns {
		g.setRun(series, run.Judgement, run.date)
	}
	g.setBadNodes(nodes.Nodes(), accusers)
	return g.writeTo(w, gauges)
}

// inReplacingOrder takes jobs by date, and orders them so that each replaces those before it. A job that was dated in
// the future may have run at any time before it was collected, so it can raise an alarm, and cannot end one.
func inReplacingOrder(jobs []*query.Outline) []*query.Outline {
	var first, rest []*query.Outline
	for _, job := range jobs {
		if job.Redated && job.Verdict.OK() {
			first = append(first, job)
		} else {
			rest = append(rest, job)
		}
	}
	return append(first, rest...)
}

func newGaugeValues(gauges [][2]string) gaugeValues {
	g := gaugeValues{}
	for _, gauge := range gauges {
		g[gauge[0]] = map[string]float64{}
	}
	return g
}

func (g gaugeValues) writeTo(w io.Writer, gauges [][2]string) error {
	var text strings.Builder
	for _, gauge := range gauges {
		name, values := "fabricbench_"+gauge[0], g[gauge[0]]
		if len(values) > 0 {
			fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, gauge[1])
		}
		for _, series := range slices.Sorted(maps.Keys(values)) {
			value := strconv.FormatFloat(values[series], 'g', 12, 64)
			fmt.Fprintf(&text, "%s{%s} %s\n", name, strings.TrimSuffix(series, ","), value)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// benchmarkOf returns a job's workload or tool. It is empty for a job that is no test, such as a user's training.
func benchmarkOf(job *result.Job) string {
	if len(job.Runs) > 0 {
		return cmp.Or(job.Workload, job.Runs[0].Tool)
	}
	return job.Workload
}

// commonLabels returns the labels that a job and its runs share.
func commonLabels(job *result.Job) string {
	return labels(
		"cluster", job.Cluster, "label", job.Label, "matrix", cellOf(job), "simulated", onlyIf(job.Simulated, "true"),
	)
}

func jobSeries(job *result.Job) string {
	return commonLabels(job) + labels("workload", cmp.Or(benchmarkOf(job), "other"))
}

func runSeries(job *result.Job, j *result.Judgement) string {
	s := j.Shape
	return commonLabels(job) + labels(
		"tool", s.Tool, "benchmark", s.Benchmark, "gpu", s.GPU, "fabric", s.Fabric,
		"nodes", known(s.Nodes), "ranks", known(s.Ranks),
		"algorithm", s.Algorithm, "per_rail", onlyIf(s.PerRail, "true"),
		"variant", s.Variant, "device", s.Device, "setup", s.Setup, "size_bytes", known(j.SizeBytes),
	)
}

func findingLabels(finding result.Finding, node string) string {
	return labels("code", finding.Code, "severity", string(finding.Severity), "node", node)
}

// setJob sets the gauges of a job. A user's job gets no verdict and no time, since the fabric's alerts go by those.
func (g gaugeValues) setJob(series string, job *result.Job) {
	if benchmarkOf(job) != "" {
		g["job_timestamp_seconds"][series] = float64(job.Date().Unix())
		for _, verdict := range result.WorstFirst {
			g["job_verdict"][series+labels("verdict", string(verdict))] = oneIf(verdict == job.Verdict)
		}
	}
	for _, finding := range job.Findings {
		if finding.Severity == result.Info {
			continue
		}
		nodes := finding.Nodes
		if len(nodes) == 0 {
			nodes = []string{""}
		}
		for _, node := range nodes {
			g["job_finding"][series+findingLabels(finding, node)] = 1
		}
	}
}

// setRun sets the gauges of a run.
func (g gaugeValues) setRun(series string, j *result.Judgement, date time.Time) {
	g["run_timestamp_seconds"][series] = float64(date.Unix())
	for _, figure := range j.Figures {
		switch unit := units.Of(figure.Metric); unit.Quantity {
		case units.Bandwidth, units.Time:
			gauge := "run_bandwidth_bytes_per_second"
			if unit.Quantity == units.Time {
				gauge = "run_latency_seconds"
			}
			name := strings.TrimSuffix(figure.Metric, unit.Suffix)
			g[gauge][series+labels("figure", name)] = figure.Value * unit.InBase
		default:
			g["run_value"][series+labels("figure", figure.Metric)] = figure.Value
		}
	}
	for _, check := range j.Checks {
		ratios, basis := g["run_reference_ratio"], series+labels("basis", string(check.Basis))
		if lowest, seen := ratios[basis]; !seen || check.Percent/100 < lowest {
			ratios[basis] = check.Percent / 100
		}
	}
	if j.Verdict != result.Unjudged {
		g["run_slow"][series] = oneIf(j.Verdict == result.Slow)
	}
}
