package judge

import (
	"fmt"
	"slices"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
)

// A GPU is slow below these percentages of its peers: where healthy ones agree, and where they need not.
const agreeingSlowBelow, varyingSlowBelow = 90, 70

// peerGroup is the GPUs of one model that have a figure for one test of a run.
type peerGroup struct {
	run     *result.Run
	members []int // indexes into the run's results
	metric  *benchmark.Metric
	agree   bool
	level   float64 // what a healthy one reaches
}

// comparePeers marks the GPUs and the pairs of a run that are slower than the others.
func comparePeers(run *result.Run, spec *benchmark.Spec) {
	type key struct{ test, model, figure string }
	groups := map[key]*peerGroup{}
	for i := range run.GPUs {
		r := &run.GPUs[i]
		if r.Value == 0 || r.Code != "" {
			continue
		}
		k := key{r.Test, r.Model, r.Figure}
		if groups[k] == nil {
			groups[k] = &peerGroup{run: run, metric: spec.Metric(r.Figure), agree: spec.PeersAgree(r)}
		}
		groups[k].members = append(groups[k].members, i)
	}
	for _, g := range groups {
		if len(g.members) > 1 {
			g.compare()
		}
	}
}

func slowBelowPeers(agree bool) float64 {
	if agree {
		return agreeingSlowBelow
	}
	return varyingSlowBelow
}

// slowestFirst sorts values in place, and returns them.
func (g *peerGroup) slowestFirst(values []float64) []float64 {
	slices.Sort(values)
	if g.metric.LowerIsBetter {
		slices.Reverse(values)
	}
	return values
}

func valuesOf(r *result.GPUResult) (values []float64) {
	for _, pair := range r.Pairs {
		values = append(values, pair.Value)
	}
	if values == nil {
		return []float64{r.Value}
	}
	return values
}

// findLevel returns what a healthy member reaches. Where peers agree, that is the upper quartile of each one's best
// figure, which holds even if most of them are slow. Otherwise it is the lower median of all figures, since a few
// may be much faster by design.
func (g *peerGroup) findLevel() float64 {
	var all, best []float64
	for _, i := range g.members {
		values := g.slowestFirst(valuesOf(&g.run.GPUs[i]))
		all, best = append(all, values...), append(best, values[len(values)-1])
	}
	if g.agree {
		return g.slowestFirst(best)[max(len(best)/2, 3*len(best)/4-1)]
	}
	return g.slowestFirst(all)[(len(all)-1)/2]
}

func (g *peerGroup) check(value float64) result.Check {
	return checkOf(g.metric, benchmark.Sample{Value: value}, g.level, slowBelowPeers(g.agree))
}

func (g *peerGroup) isSlow(value float64) bool { return g.check(value).IsSlow() }

// mark gives a result a status for a slow figure.
func (g *peerGroup) mark(r *result.GPUResult, status result.GPUStatus, code string, value float64) {
	r.Status, r.Code, r.Value = status, code, value
	r.Detail = fmt.Sprintf("%s %s is %s of its peers' %s", resulttext.Number(value), g.metric.Unit,
		resulttext.PercentOf(g.check(value)), resulttext.Number(g.level))
}

func (g *peerGroup) compare() {
	g.level = g.findLevel()
	hasPairs := false
	for _, i := range g.members {
		r := &g.run.GPUs[i]
		r.Peers = g.level
		for n := range r.Pairs {
			r.Pairs[n].Slow, hasPairs = g.isSlow(r.Pairs[n].Value), true
		}
		if r.Pairs == nil && g.isSlow(r.Value) {
			g.mark(r, result.GPUSlow, result.CodeSlowGPU, r.Value)
		}
	}
	if hasPairs {
		g.attributePairs()
	}
}

// cell is a pair with both its GPUs.
type cell struct {
	from, to *result.GPUResult
	result.Pair
}

// direction is a GPU at one end of its pairs.
type direction struct {
	gpu     *result.GPUResult
	isFirst bool
}

// attributePairs finds whose fault the slow pairs are: a GPU's, or else the pair's own.
func (g *peerGroup) attributePairs() {
	var cells []cell
	for _, i := range g.members {
		for _, pair := range g.run.GPUs[i].Pairs {
			cells = append(cells, cell{&g.run.GPUs[i], &g.run.GPUs[pair.With], pair})
		}
	}
	isExplained := func(c cell) bool { return c.from.Code == result.CodeSlowGPU || c.to.Code == result.CodeSlowGPU }
	g.markSlowGPUs(cells)
	cells = slices.DeleteFunc(cells, isExplained)
	g.markSlowAcrossNodes(cells)
	cells = slices.DeleteFunc(cells, isExplained)

	// A GPU that is not slow itself keeps the worst figure that it has with others like it.
	remaining := map[*result.GPUResult][]float64{}
	for _, c := range cells {
		remaining[c.from] = append(remaining[c.from], c.Value)
	}
	for _, i := range g.members {
		r := &g.run.GPUs[i]
		if values := remaining[r]; values != nil {
			r.Value = g.slowestFirst(values)[0]
		} else if r.Code == "" {
			r.Status = result.GPUUndecided // all its partners are slow
		}
	}
	for _, c := range cells {
		if c.Slow {
			g.markPair(c)
		}
	}
}

// markPair marks both ends of a slow pair. Within a node the fault is that node's. Between two it may be either's.
func (g *peerGroup) markPair(c cell) {
	status := result.GPUUndecided
	if c.from.Node() == c.to.Node() {
		status = result.GPUSlow
	}
	for _, ends := range [][2]*result.GPUResult{{c.from, c.to}, {c.to, c.from}} {
		if r := ends[0]; r.Code == "" {
			g.mark(r, status, result.CodeSlowPair, c.Value)
			r.Detail = "with " + ends[1].Name() + ", " + r.Detail
		}
	}
}

// markSlowGPUs marks each GPU that is slow with all of several partners, in one direction or both.
func (g *peerGroup) markSlowGPUs(cells []cell) {
	values := map[direction][]float64{}
	for _, c := range cells {
		values[direction{c.from, true}] = append(values[direction{c.from, true}], c.Value)
		values[direction{c.to, false}] = append(values[direction{c.to, false}], c.Value)
	}
	for _, i := range g.members {
		r := &g.run.GPUs[i]
		for _, isFirst := range []bool{false, true} {
			if all := g.slowestFirst(values[direction{r, isFirst}]); len(all) > 1 && g.isSlow(all[len(all)-1]) {
				g.mark(r, result.GPUSlow, result.CodeSlowGPU, all[0])
			}
		}
	}
}

// markSlowAcrossNodes marks each GPU that is slow with all those of other nodes, in one direction or both, if several
// of them are fast that way with a third.
func (g *peerGroup) markSlowAcrossNodes(cells []cell) {
	values, partners := map[direction][]float64{}, map[direction][]direction{}
	hasFastPair := map[direction]bool{}
	for _, c := range cells {
		if c.from.Node() == c.to.Node() {
			continue
		}
		from, to := direction{c.from, true}, direction{c.to, false}
		for end, partner := range map[direction]direction{from: to, to: from} {
			values[end], partners[end] = append(values[end], c.Value), append(partners[end], partner)
			hasFastPair[end] = hasFastPair[end] || !c.Slow
		}
	}
	for _, i := range g.members {
		for _, isFirst := range []bool{false, true} {
			end := direction{&g.run.GPUs[i], isFirst}
			cleared := slices.DeleteFunc(partners[end], func(partner direction) bool { return !hasFastPair[partner] })
			if !hasFastPair[end] && len(cleared) > 1 {
				g.mark(end.gpu, result.GPUSlow, result.CodeSlowGPU, g.slowestFirst(values[end])[0])
			}
		}
	}
}
