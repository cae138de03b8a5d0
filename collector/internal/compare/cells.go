package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
)

// Settings are values of a matrix's axes, by their names. An empty value is that of an unset variable.
type Settings map[string]string

// String gives the settings as "NCCL_ALGO=Ring nodes=4".
func (s Settings) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		pairs = append(pairs, name+"="+cmp.Or(s[name], "(unset)"))
	}
	return strings.Join(pairs, " ")
}

// includes reports whether s has all of some settings.
func (s Settings) includes(some Settings) bool {
	for name, value := range some {
		if own, has := s[name]; !has || own != value {
			return false
		}
	}
	return true
}

// sharedBy returns the settings that all of some cells have. There must be a cell.
func sharedBy(cells []*cell) Settings {
	shared := maps.Clone(cells[0].settings)
	for _, c := range cells {
		maps.DeleteFunc(shared, func(name, value string) bool { return !c.settings.includes(Settings{name: value}) })
	}
	return shared
}

// without returns the settings whose names some others lack.
func (s Settings) without(others Settings) Settings {
	rest := maps.Clone(s)
	for name := range others {
		delete(rest, name)
	}
	return rest
}

// Matrices gathers the figures of jobs, one job at a time, to find the winners of their matrices.
// The zero value is ready.
type Matrices struct {
	all  []*matrixRuns
	byID map[string]*matrixRuns
}

// matrixRuns is what has been gathered of one matrix.
type matrixRuns struct {
	id, label string
	simulated bool
	groups    []*rivals
	leftOut   []LeftOut
}

// rivals is the cells of a matrix that did the same work, with a figure for each size.
type rivals struct {
	shape  result.Shape
	metric *benchmark.Metric
	cells  []*cell
}

// cell is the runs of one shape at one set of a matrix's values.
type cell struct {
	workload string
	settings Settings
	hosts    []string // of each run, joined
	figures  map[int64][]benchmark.Compared
}

// Add takes a judged job, which must have its rows. It ignores one that is of no matrix.
func (m *Matrices) Add(job *result.Job) {
	if len(job.Matrix) == 0 {
		return
	}
	matrix := m.byID[job.MatrixID]
	if matrix == nil {
		if m.byID == nil {
			m.byID = map[string]*matrixRuns{}
		}
		matrix = &matrixRuns{id: job.MatrixID, label: job.Label}
		m.byID[job.MatrixID] = matrix
		m.all = append(m.all, matrix)
	}
	matrix.simulated = matrix.simulated || job.Simulated
	if !job.Verdict.Sound() {
		matrix.leaveOut(job)
		return
	}
	for i := range job.Runs {
		if run := &job.Runs[i]; run.Judgement != nil && run.Judgement.Figure != "" {
			matrix.add(job, run)
		}
	}
}

// leaveOut notes that a job of a cell went wrong.
func (m *matrixRuns) leaveOut(job *result.Job) {
	if at := m.indexOfLeftOut(job.Workload, job.Matrix); at >= 0 {
		m.leftOut[at].Verdict = result.Worse(m.leftOut[at].Verdict, job.Verdict)
		return
	}
	m.leftOut = append(m.leftOut, LeftOut{Workload: job.Workload, Settings: job.Matrix, Verdict: job.Verdict})
}

func (m *matrixRuns) indexOfLeftOut(workload string, settings Settings) int {
	return slices.IndexFunc(m.leftOut, func(l LeftOut) bool {
		return l.Workload == workload && maps.Equal(l.Settings, settings)
	})
}

// add gives a run's figures to its cell among its rivals, if its main metric has sizes.
func (m *matrixRuns) add(job *result.Job, run *result.Run) {
	spec := registry.Of(run)
	figures := spec.Compared(job, run)
	if len(figures) == 0 || figures[0].SizeBytes == 0 {
		return
	}
	shape, metric := workOf(job, run), spec.Metric(figures[0].Metric)
	at := slices.IndexFunc(m.groups, func(r *rivals) bool { return r.shape == shape })
	if at < 0 {
		at = len(m.groups)
		m.groups = append(m.groups, &rivals{shape: shape, metric: metric})
	}
	group := m.groups[at]
	at = slices.IndexFunc(group.cells, func(c *cell) bool { return maps.Equal(c.settings, job.Matrix) })
	if at < 0 {
		at = len(group.cells)
		group.cells = append(group.cells,
			&cell{workload: job.Workload, settings: job.Matrix, figures: map[int64][]benchmark.Compared{}})
	}
	c := group.cells[at]
	c.hosts = append(c.hosts, strings.Join(judge.HostsOf(job), ","))
	for _, figure := range figures {
		if figure.Metric == metric.Name && (figure.Value > 0 || figure.TimeUS > 0) {
			c.figures[figure.SizeBytes] = append(c.figures[figure.SizeBytes], figure)
		}
	}
}

// workOf returns the part of a run's shape that says what was done on what. It leaves out how, since the effect of that
// is what a matrix is to show.
func workOf(job *result.Job, run *result.Run) result.Shape {
	shape := run.Judgement.Shape
	shape.Fabric, shape.Algorithm, shape.Setup = "", "", ""
	shape.Variant = judge.ConditionsOf(job, run).Work
	if len(run.Table) > 0 && run.Table[0].Type != "float" && shape.Variant == "" {
		shape.Setup = "type=" + run.Table[0].Type
	}
	return shape
}
