package report

import (
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/internal/compare"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/collector/units"
)

// rankingView is the winners among a matrix's cells of one shape.
type rankingView struct {
	Title string
	Table grid
	Notes []string // on the table
	// Advice introduces the Lines for nccl.conf, or says why there are none.
	Advice string
	Lines  []string
	Costs  []string // of those lines, and what else speaks against them
}

// winnersOf returns the winners of the matrices that some jobs belong to. A job that is given twice counts once.
func winnersOf(jobs []result.Job) []compare.Matrix {
	type place struct {
		path string
		line int
		id   string
	}
	var matrices compare.Matrices
	seen := map[place]bool{}
	for i := range jobs {
		if at := (place{jobs[i].Path, jobs[i].Line, jobs[i].ID}); !seen[at] {
			seen[at] = true
			matrices.Add(&jobs[i])
		}
	}
	return matrices.Winners()
}

func viewOfWinners(matrices []compare.Matrix) (views []rankingView) {
	for _, matrix := range matrices {
		for _, ranking := range matrix.Rankings {
			v := rankingView{
				Title: "Winners of " + judge.Describe(ranking.Shape) +
					onlyIf(len(matrices) > 1, ", in matrix "+matrix.ID) + simulatedNote(matrix.Simulated),
				Table: rangeTable(ranking.Ranges),
				Notes: rankingNotes(ranking, matrix.LeftOut),
			}
			v.advise(ranking, matrix.Rankings)
			views = append(views, v)
		}
	}
	return views
}

func rangeTable(ranges []compare.Range) grid {
	table := grid{Columns: []column{
		{Title: "SIZES"}, {Title: "LEAD", AlignRight: true}, {Title: "NOISE", AlignRight: true},
		{Title: "WINNER", overflows: true},
	}}
	for _, r := range ranges {
		leads := slices.Compact([]string{fmt.Sprintf("%.1f%%", r.LeastLead), fmt.Sprintf("%.1f%%", r.MostLead)})
		winner := "none: within the noise"
		if r.Winner != nil {
			winner = r.Winner.String()
		} else if r.Loser != nil {
			winner = "none, but " + r.Loser.String() + " is behind"
		}
		table.Rows = append(table.Rows, []string{
			sizeRange(r.FromBytes, r.ToBytes), strings.Join(leads, " to "), fmt.Sprintf("%.1f%%", r.Noise), winner,
		})
	}
	return table
}

func sizeRange(from, to int64) string {
	return units.Size(from) + onlyIf(to != from, " to "+units.Size(to))
}

// rankingNotes says how the noise was found, and what else limits a ranking.
func rankingNotes(ranking compare.Ranking, leftOut []compare.LeftOut) []string {
	noise := fmt.Sprintf("NOISE is the most that chance could explain in a range. It comes from the spread of the "+
		"repeats (Student's t at 99.9%%), and is at least %d%%.", compare.LeastLead)
	if !ranking.NoiseMeasured {
		noise = fmt.Sprintf("There are too few runs to measure the noise, so it is assumed: at least %d%%, and %d%% "+
			"for a collective's small messages. A lead must hold at two sizes in a row. "+
			"--repeat 3 measures the noise, and can find a smaller lead.",
			compare.AssumedNoise, compare.AssumedSmallNoise)
	}
	return nonEmpty(
		noise,
		onlyIf(ranking.NodesDiffer, "The cells ran on different nodes, which may explain a lead; use --nodelist."),
		labelled("Cells that went wrong cannot win: ", describeLeftOut(leftOut)),
	)
}

// describeLeftOut names the first few cells with their verdicts, to end a sentence.
func describeLeftOut(cells []compare.LeftOut) string {
	const most = 4
	var names []string
	for _, cell := range cells[:min(len(cells), most)] {
		names = append(names, fmt.Sprintf("%s (%s)", cell.Settings, cell.Verdict))
	}
	if len(cells) > most {
		names = append(names, "and "+textutil.Plural(len(cells)-most, "other"))
	}
	return onlyIf(names != nil, strings.Join(names, ", ")+".")
}

// advise fills in the lines for nccl.conf. all is the rankings of the same matrix.
func (v *rankingView) advise(ranking compare.Ranking, all []compare.Ranking) {
	conf := ranking.NCCLConf
	if conf == nil {
		v.Advice = "No lines for nccl.conf: no cell leads by more than the noise."
		if slices.ContainsFunc(ranking.Ranges, func(r compare.Range) bool { return r.Winner != nil }) {
			v.Advice = "No lines for nccl.conf: no variable of NCCL wins without a loss at the largest size."
		}
		return
	}
	v.Lines = conf.Lines
	v.Advice = "For nccl.conf" + labelled(", leave out ", strings.Join(conf.Unset, " and "))
	if len(conf.Lines) == 0 {
		v.Advice += ": NCCL's own choice wins."
	} else {
		v.Advice += onlyIf(len(conf.Unset) > 0, ", and write") + ":"
	}
	for _, cost := range conf.Costs {
		const format = "nccl.conf cannot vary by size, so this costs up to %.1f%% of the speed at %s."
		v.Costs = append(v.Costs, fmt.Sprintf(format, cost.MostLoss, sizeRange(cost.FromBytes, cost.ToBytes)))
	}
	disagrees := func(other compare.Ranking) bool {
		return other.NCCLConf != nil && !slices.Equal(other.NCCLConf.Lines, conf.Lines)
	}
	v.Costs = append(v.Costs, nonEmpty(
		onlyIf(len(conf.Costs) == 0, "No other cell is faster at any size by more than the noise."),
		labelled("The winner also has this, which has no line in the file: ", conf.Other.String()),
		labelled("Find out first why these went wrong with the same settings: ", describeLeftOut(conf.WentWrong)),
		onlyIf(slices.ContainsFunc(all, disagrees),
			"Another benchmark or node count of this matrix needs other lines."),
		onlyIf(len(conf.Lines) > 0, "The file applies to every collective and node count, so test the others too."),
	)...)
}
