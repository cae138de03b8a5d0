package compare

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// NCCLConf is one winner's settings as lines for nccl.conf. That file cannot vary by size, so it has a cost where
// another cell wins.
type NCCLConf struct {
	Lines []string `json:"lines"` // NCCL's variables that the winner sets
	Unset []string `json:"unset"` // those that it leaves to NCCL
	// Other is the winner's settings that do not belong in the file, or whose values the log withholds.
	Other Settings `json:"other_settings,omitempty"`
	Costs []Cost   `json:"costs"`
	// WentWrong lists the cells that were left out, and have these settings too.
	WentWrong []LeftOut `json:"went_wrong,omitempty"`
}

// Cost is neighbouring sizes at which the best cell with some settings is behind another by more than noise.
type Cost struct {
	FromBytes int64 `json:"from_bytes"`
	ToBytes   int64 `json:"to_bytes"`
	// MostLoss is the largest share of the fastest cell's speed that is lost, and AtBytes is where.
	MostLoss float64 `json:"most_loss_percent"`
	AtBytes  int64   `json:"at_bytes"`
}

var (
	ncclVariable = regexp.MustCompile(`^NCCL_\w+$`)
	// A line of nccl.conf has no quotes. A value that starts with # is the number that a log has for a secret.
	confValue = regexp.MustCompile(`^[^#\pC]*$`)
)

// recommend returns the lines of the winner at the largest sizes that have one. It passes over a winner that is behind
// at the very largest, since most of a job's bytes travel in large messages. It returns nil if none is left, or if that
// winner has no variable of NCCL.
func (s *speeds) recommend(ranges []Range, leftOut []LeftOut) *NCCLConf {
	for _, r := range slices.Backward(ranges) {
		if r.Winner == nil {
			continue
		}
		costs := s.costsOf(r.Winner)
		if n := len(costs); n > 0 && costs[n-1].ToBytes == s.sizes[len(s.sizes)-1] {
			continue
		}
		conf := confOf(r.Winner)
		if len(conf.Lines)+len(conf.Unset) == 0 {
			return nil
		}
		conf.Costs = costs
		for _, cell := range leftOut {
			if cell.Settings.includes(r.Winner) {
				conf.WentWrong = append(conf.WentWrong, cell)
			}
		}
		return conf
	}
	return nil
}

// confOf sorts settings into those for the file and the others.
func confOf(settings Settings) *NCCLConf {
	conf := &NCCLConf{Lines: []string{}, Unset: []string{}, Other: Settings{}}
	for _, axis := range slices.Sorted(maps.Keys(settings)) {
		name, value := strings.TrimPrefix(axis, "env."), settings[axis]
		isOfTests := strings.HasPrefix(name, "NCCL_TESTS_") // the library does not read those
		switch {
		case !ncclVariable.MatchString(name) || isOfTests || !confValue.MatchString(value):
			conf.Other[axis] = value
		case value == "":
			conf.Unset = append(conf.Unset, name)
		default:
			conf.Lines = append(conf.Lines, name+"="+value)
		}
	}
	return conf
}

// costsOf returns where the best cell that has some settings is behind. There must be such a cell.
func (s *speeds) costsOf(settings Settings) []Cost {
	costs, wasBehind := []Cost{}, false
	for at, size := range s.sizes {
		order := s.fastestFirst(at)
		own := order[slices.IndexFunc(order, func(c *cell) bool { return c.settings.includes(settings) })]
		isBehind := s.isBehind(at, own, order[0])
		if isBehind && !wasBehind {
			costs = append(costs, Cost{FromBytes: size})
		}
		if isBehind {
			cost := &costs[len(costs)-1]
			cost.ToBytes = size
			if loss := -percent(s.lead(at, own, order[0])); loss > cost.MostLoss {
				cost.MostLoss, cost.AtBytes = loss, size
			}
		}
		wasBehind = isBehind
	}
	return costs
}
