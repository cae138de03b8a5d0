package compare

import (
	"maps"
	"slices"

	"fabricbench/collector/result"
)

// Matrix is the winners among the cells of one matrix. Its JSON form is what reports print.
type Matrix struct {
	ID        string    `json:"id"`
	Label     string    `json:"label,omitempty"`
	Simulated bool      `json:"simulated,omitempty"`
	Rankings  []Ranking `json:"rankings"`
	LeftOut   []LeftOut `json:"left_out"`
}

// LeftOut is a cell that cannot win, because one of its jobs failed, gave wrong data or stopped short.
type LeftOut struct {
	Workload string         `json:"workload"`
	Settings Settings       `json:"settings"`
	Verdict  result.Verdict `json:"verdict"`
}

// Ranking is the outcome for the cells of one shape.
type Ranking struct {
	Shape  result.Shape `json:"shape"`
	Figure string       `json:"figure"`
	Cells  []Settings   `json:"cells"` // the rivals, by the settings in which they differ
	// NoiseMeasured is set if repeats gave the noise. Otherwise it is assumed.
	NoiseMeasured bool `json:"noise_measured"`
	// NodesDiffer is set if the runs were not all on the same nodes, which may explain a lead too.
	NodesDiffer bool      `json:"nodes_differ"`
	Ranges      []Range   `json:"ranges"`
	NCCLConf    *NCCLConf `json:"nccl_conf"` // nil if no winner can be recommended
}

// Range is neighbouring sizes with the same winner, or with none.
type Range struct {
	FromBytes int64 `json:"from_bytes"`
	ToBytes   int64 `json:"to_bytes"`
	// Winner is the settings that the fastest cell shares with all those that are within noise of it. It is nil if
	// they share none. So of two axes, it leaves out one that makes no difference.
	Winner Settings `json:"winner"`
	// Loser is set where there is no winner, if the cells that are behind share settings that no other has.
	Loser Settings `json:"loser,omitempty"`
	// The least and the most by which the fastest cell is faster than the best without the Winner's settings, or
	// than the second if there is no winner.
	LeastLead float64 `json:"least_lead_percent"`
	MostLead  float64 `json:"most_lead_percent"`
	// Noise is the largest lead that chance could explain at any of the sizes.
	Noise float64 `json:"noise_percent"`
}

func (r Range) hasOutcomeOf(other Range) bool {
	return maps.Equal(r.Winner, other.Winner) && maps.Equal(r.Loser, other.Loser)
}

// Winners returns the matrices so far that have rival cells.
func (m *Matrices) Winners() (all []Matrix) {
	for _, runs := range m.all {
		matrix := Matrix{
			ID: runs.id, Label: runs.label, Simulated: runs.simulated, LeftOut: append([]LeftOut{}, runs.leftOut...),
		}
		isLeftOut := func(c *cell) bool { return runs.indexOfLeftOut(c.workload, c.settings) >= 0 }
		for _, group := range runs.groups {
			sound := *group
			sound.cells = slices.DeleteFunc(slices.Clone(group.cells), isLeftOut)
			if len(sound.cells) < 2 {
				continue
			}
			if ranking := sound.rank(matrix.LeftOut); len(ranking.Ranges) > 0 {
				matrix.Rankings = append(matrix.Rankings, ranking)
			}
		}
		if matrix.Rankings != nil {
			all = append(all, matrix)
		}
	}
	return all
}

// rank compares two or more cells at each size that all of them have.
func (r *rivals) rank(leftOut []LeftOut) Ranking {
	speeds, fixed := speedsOf(r), sharedBy(r.cells)
	ranking := Ranking{Shape: r.shape, Figure: r.metric.Name, NoiseMeasured: speeds.isNoiseMeasured()}
	for _, c := range r.cells {
		ranking.Cells = append(ranking.Cells, c.settings.without(fixed))
		isElsewhere := func(hosts string) bool { return hosts != r.cells[0].hosts[0] }
		ranking.NodesDiffer = ranking.NodesDiffer || slices.ContainsFunc(c.hosts, isElsewhere)
	}
	for at := range speeds.sizes {
		next := speeds.outcomeAt(at, fixed)
		n := len(ranking.Ranges)
		if n == 0 || !ranking.Ranges[n-1].hasOutcomeOf(next) {
			ranking.Ranges = append(ranking.Ranges, next)
			continue
		}
		last := &ranking.Ranges[n-1]
		last.ToBytes = next.ToBytes
		last.LeastLead, last.MostLead = min(last.LeastLead, next.LeastLead), max(last.MostLead, next.MostLead)
		last.Noise = max(last.Noise, next.Noise)
	}
	ranking.NCCLConf = speeds.recommend(ranking.Ranges, leftOut)
	return ranking
}

// outcomeAt returns the Range of one size. fixed is the settings that all the cells have.
func (s *speeds) outcomeAt(at int, fixed Settings) Range {
	order := s.fastestFirst(at)
	best := order[0]
	var leaders, behind []*cell
	for _, c := range order {
		if c == best || !s.isBehind(at, c, best) {
			leaders = append(leaders, c)
		} else {
			behind = append(behind, c)
		}
	}
	outcome, second := Range{FromBytes: s.sizes[at], ToBytes: s.sizes[at]}, order[1]
	if winner := sharedBy(leaders).without(fixed); len(winner) > 0 {
		outcome.Winner = winner
		second = order[slices.IndexFunc(order, func(c *cell) bool { return !c.settings.includes(winner) })]
	} else if behind != nil {
		loser := sharedBy(behind).without(fixed)
		if !slices.ContainsFunc(leaders, func(c *cell) bool { return c.settings.includes(loser) }) {
			outcome.Loser = loser
		}
	}
	outcome.LeastLead = percent(s.lead(at, best, second))
	outcome.MostLead = outcome.LeastLead
	outcome.Noise = percent(s.noise(at, best, second))
	return outcome
}
