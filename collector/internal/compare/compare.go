// Package compare compares two sets of judged jobs, by their figures and by their settings, and finds the winners among
// the cells of a matrix. It is pure.
package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/units"
)

// Comparison says how B differs from A. Its JSON form is what `compare --format json` prints.
type Comparison struct {
	Schema      int          `json:"schema"`
	A           *Side        `json:"a"`
	B           *Side        `json:"b"`
	Tolerance   float64      `json:"tolerance_percent"`
	Regressed   bool         `json:"regression"`
	Broken      bool         `json:"broken"` // a larger share of B's jobs went wrong, which is a regression too
	Warnings    []string     `json:"warnings"`
	Differences []Difference `json:"differences"`
	Pairs       []Pair       `json:"pairs"`
	// Matrices has the winners among the cells of each matrix that the sides' jobs belong to.
	Matrices []Matrix `json:"matrices,omitempty"`
}

// Side is a set of jobs.
type Side struct {
	Name      string    `json:"name"`
	Jobs      []SideJob `json:"jobs"`
	Simulated bool      `json:"simulated,omitempty"`

	facts   map[string][]string
	groups  []*group
	broken  int // jobs that failed, gave wrong data or stopped short
	hasRuns bool
}

// SideJob names one of a side's jobs.
type SideJob struct {
	ID      string         `json:"id,omitempty"`
	Log     string         `json:"log"`
	Path    string         `json:"path"`
	Verdict result.Verdict `json:"verdict"`
	Code    string         `json:"code,omitempty"` // of its first error
}

// Pair is the runs of one shape on each side.
type Pair struct {
	A     result.Shape `json:"a"`
	B     result.Shape `json:"b"`
	RunsA int          `json:"runs_a"`
	RunsB int          `json:"runs_b"`
	// Unlike says how the shapes differ. The figures are then shown, and none counts as a regression.
	Unlike   string   `json:"unlike,omitempty"`
	Warnings []string `json:"warnings"`
	Rows     []Row    `json:"rows"`
}

// group is a side's runs of one shape.
type group struct {
	shape result.Shape
	spec  *benchmark.Spec
	work  string // the part of the shape's variant that changes the work
	runs  [][]benchmark.Compared
}

func (g *group) test() benchmark.Test {
	test, _ := g.spec.Test(g.shape.Benchmark) // the zero value for an unnamed one
	return test
}

// add puts a judged run into the group of its shape.
func (s *Side) add(job *result.Job, run *result.Run) {
	shape, spec := judge.AsRun(run.Judgement), registry.Of(run)
	at := slices.IndexFunc(s.groups, func(g *group) bool { return g.shape == shape })
	if at < 0 {
		at = len(s.groups)
		s.groups = append(s.groups, &group{shape: shape, spec: spec, work: judge.ConditionsOf(job, run).Work})
	}
	s.groups[at].runs = append(s.groups[at].runs, spec.Compared(job, run))
}

// NewSide returns the side of some jobs, which must have their rows. A job that went wrong gives figures and facts
// only if all did.
func NewSide(name string, jobs []result.Job) *Side {
	side := &Side{Name: name, facts: map[string][]string{}}
	anySound := slices.ContainsFunc(jobs, func(job result.Job) bool { return job.Verdict.Sound() })
	for i := range jobs {
		job := &jobs[i]
		named := SideJob{ID: job.ID, Log: job.Log, Path: job.Path, Verdict: job.Verdict}
		if len(job.Findings) > 0 && job.Findings[0].Severity == result.Error {
			named.Code = job.Findings[0].Code
		}
		side.Jobs = append(side.Jobs, named)
		side.Simulated = side.Simulated || job.Simulated
		side.hasRuns = side.hasRuns || len(job.Runs) > 0
		if !job.Verdict.Sound() {
			side.broken++
			if anySound {
				continue
			}
		}
		side.noteFacts(job)
		for n := range job.Runs {
			if run := &job.Runs[n]; run.Judgement != nil && run.Rows > 0 {
				side.add(job, run)
			}
		}
	}
	return side
}

// Sides compares B with A. If neither ran a benchmark, as in the logs of training jobs, it compares only their facts.
// It fails if the two have nothing to compare, unless that is because B went wrong.
func Sides(a, b *Side, tolerance float64) (*Comparison, error) {
	c := &Comparison{
		Schema: 1, A: a, B: b, Tolerance: tolerance, Warnings: []string{}, Pairs: []Pair{},
		Differences: differences(a, b),
	}
	c.Broken = b.broken*len(a.Jobs) > a.broken*len(b.Jobs)
	c.Regressed = c.Broken
	if !a.hasRuns && !b.hasRuns {
		return compareFactsOnly(c)
	}
	partners := pairGroups(a.groups, b.groups)
	for _, first := range a.groups {
		second := partners[first]
		if second == nil {
			c.Warnings = append(c.Warnings, "only A has "+judge.Describe(first.shape))
			continue
		}
		p := Pair{
			A: first.shape, B: second.shape, RunsA: len(first.runs), RunsB: len(second.runs),
			Unlike: unlike(first, second),
		}
		p.measure(first, second, tolerance)
		c.Pairs = append(c.Pairs, p)
		c.Regressed = c.Regressed || slices.ContainsFunc(p.Rows, func(row Row) bool { return row.Outcome == Slower })
	}
	taken := slices.Collect(maps.Values(partners))
	for _, second := range b.groups {
		if !slices.Contains(taken, second) {
			c.Warnings = append(c.Warnings, "only B has "+judge.Describe(second.shape))
		}
	}
	if !c.Broken && !slices.ContainsFunc(c.Pairs, func(p Pair) bool { return len(p.Rows) > 0 }) {
		return nil, fmt.Errorf("%s and %s have no measurement in common: the first has %s, the second %s; "+
			"name two that completed the same benchmark at the same sizes",
			a.Name, b.Name, a.describeRuns(), b.describeRuns())
	}
	return c, nil
}

// compareFactsOnly completes a comparison of logs without benchmark runs.
func compareFactsOnly(c *Comparison) (*Comparison, error) {
	const advice = "run the job with NCCL_DEBUG=INFO"
	if len(c.A.facts) == 0 && len(c.B.facts) == 0 && !c.Broken {
		return nil, fmt.Errorf("%s and %s hold no benchmark results, and name no versions, variables or nodes; %s",
			c.A.Name, c.B.Name, advice)
	}
	for i, side := range []*Side{c.A, c.B} {
		if side.facts["network"] == nil {
			const format = "%c does not show NCCL's set-up, so its network, variables and nodes may be missing; %s"
			c.Warnings = append(c.Warnings, fmt.Sprintf(format, "AB"[i], advice))
		}
	}
	return c, nil
}

// describeRuns names the first of a side's groups, for an error message.
func (s *Side) describeRuns() string {
	var runs []string
	for _, g := range s.groups[:min(len(s.groups), 3)] {
		described := judge.Describe(g.shape)
		if figures := g.runs[0]; len(figures) > 0 && figures[0].SizeBytes > 0 {
			smallest, largest := figures[0].SizeBytes, figures[len(figures)-1].SizeBytes
			described += fmt.Sprintf(" (%s to %s)", units.Size(smallest), units.Size(largest))
		}
		runs = append(runs, described)
	}
	return cmp.Or(strings.Join(runs, " and "), "no complete run")
}

// pairGroups returns the partner of each first group that has one. The most alike are paired first. Groups of
// different shapes are paired only if neither has another choice.
func pairGroups(first, second []*group) map[*group]*group {
	partners := map[*group]*group{}
	second = slices.Clone(second)
	isAlike := func(a, b *group) bool { return isSameTest(a, b) && unlike(a, b) == "" }
	settings := func(s result.Shape) [4]string { return [4]string{s.Algorithm, s.Device, s.Variant, s.Setup} }
	for _, fits := range []func(a, b *group) bool{
		func(a, b *group) bool { return a.shape == b.shape },
		func(a, b *group) bool { return isAlike(a, b) && settings(a.shape) == settings(b.shape) },
		isAlike,
		isSameTest,
	} {
		for _, a := range first {
			var choices []int
			for i, b := range second {
				if partners[a] == nil && fits(a, b) {
					choices = append(choices, i)
				}
			}
			if len(choices) != 1 {
				continue
			}
			b := second[choices[0]]
			alsoFits := func(other *group) bool { return other != a && partners[other] == nil && fits(other, b) }
			if !slices.ContainsFunc(first, alsoFits) {
				partners[a] = b
				second = slices.Delete(second, choices[0], choices[0]+1)
			}
		}
	}
	return partners
}

// isSameTest reports whether two groups ran the same test, or tests of one family, or may have.
func isSameTest(a, b *group) bool {
	if a.shape.Benchmark == "" || b.shape.Benchmark == "" {
		return slices.Contains(a.spec.Tools, b.shape.Tool) && a.spec.MayBeSameTest(a.shape, b.shape)
	}
	return a.shape.Benchmark == b.shape.Benchmark || a.test().Family != "" && a.test().Family == b.test().Family
}

// unlike says how the work of two groups differs. It ignores the fabric, the GPU and the settings, since their effect
// is what the user wants to see.
func unlike(first, second *group) string {
	a, b := first.shape, second.shape
	var reasons []string
	differ := func(what string, first, second string) {
		if first != second {
			reasons = append(reasons,
				fmt.Sprintf("%s against %s%s", cmp.Or(first, "the usual"), cmp.Or(second, "the usual"), what))
		}
	}
	if a.Nodes > 0 && b.Nodes > 0 {
		differ(" nodes", strconv.Itoa(a.Nodes), strconv.Itoa(b.Nodes))
	}
	if a.Ranks > 0 && b.Ranks > 0 && reasons == nil {
		differ(" ranks", strconv.Itoa(a.Ranks), strconv.Itoa(b.Ranks))
	}
	if a.PerRail != b.PerRail {
		reasons = append(reasons, "one runs each rail by itself")
	}
	differ("", first.work, second.work)
	return strings.Join(reasons, ", ")
}
