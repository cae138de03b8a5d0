package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/ingest"
	"fabricbench/collector/query"
	"fabricbench/collector/report"
	"fabricbench/collector/store"
)

const defaultTolerance = "5"

func (s *invocation) compareCommand() *cli.Command {
	return &cli.Command{
		Name:      "compare",
		Usage:     "show how job B differs from job A: speed at each size, versions, variables and nodes",
		UsageText: "fabricbench compare A B [options]",
		Description: "Each side is a log, a folder of logs, a job's id, or a label; label:TEXT is always a label.\n" +
			"Several runs of the same test on one side are used to measure the noise. The exit status is 1 if B is\n" +
			"slower than A by more than the tolerance, or if B failed and A did not. For two logs without a\n" +
			"benchmark, such as training jobs, it shows only the versions, variables and nodes that differ.\n\n" +
			"Examples:\n" +
			"  fabricbench compare 4711 4712\n" +
			"  fabricbench compare ib.out tcp.out -o ib-or-not.html\n" +
			"  fabricbench compare nccl-2.27 nccl-2.28 --tolerance 3",
		Flags: withJudgingFlags(
			&cli.StringFlag{
				Name: "tolerance", DefaultText: defaultTolerance,
				Usage: "B may be slower by this `PERCENT` before it counts as a regression",
			},
			formatFlag(comparisonFormats), outputFlag(), workersFlag(),
		),
		Action: s.compare,
	}
}

func (s *invocation) compare(c *cli.Context) error {
	if c.NArg() != 2 {
		return usagef("compare takes two logs, jobs or labels, as in `fabricbench compare 4711 4712`")
	}
	given := cmp.Or(flagOrVariable(c, "tolerance"), defaultTolerance)
	tolerance, err := strconv.ParseFloat(strings.TrimSuffix(given, "%"), 64)
	if inRange := tolerance >= 0 && tolerance <= 100; err != nil || !inRange {
		return usagef("--tolerance takes a percentage from 0 to 100, such as 5; not %q", given)
	}
	layout, err := s.newReport(c, c.String("output"), comparisonFormats)
	if err != nil {
		return err
	}
	options, err := s.readingOptions(c)
	if err != nil {
		return err
	}
	db, err := s.databaseFor(c, selectionOf(c.Args().Slice()...))
	if err != nil {
		return err
	}
	defer db.Close()
	var sides [2]report.Side
	for i := range sides {
		if sides[i], err = findSide(c, db, c.Args().Get(i), options); err != nil {
			return err
		}
	}
	var logs []string
	for _, job := range slices.Concat(sides[0].Jobs, sides[1].Jobs) {
		logs = append(logs, job.Path)
	}
	var regressed bool
	err = s.deliver(c, db, layout.Format, logs, func(w io.Writer) (err error) {
		regressed, err = layout.Compare(w, sides[0], sides[1], tolerance)
		return err
	})
	if err == nil && regressed {
		return errVerdict
	}
	return err
}

// findSide returns the jobs of a path, an id or a label, which it tries in that order.
func findSide(c *cli.Context, db *store.Store, name string, options ingest.Options) (side report.Side, err error) {
	label, isLabel := strings.CutPrefix(name, "label:")
	side.Name = label
	wanted := selectionOf(name)
	if !isLabel {
		side.Jobs, err = query.Jobs(c.Context, db, wanted, options)
	}
	switch {
	case len(side.Jobs) > 0 || wanted.Paths != nil && err != nil:
		return side, err
	case wanted.Paths != nil:
		return side, usagef("%s holds no log", name)
	}
	labelled := query.Selection{Filter: query.Filter{Labels: []string{label}}}
	side.Jobs, err = query.Jobs(c.Context, db, labelled, options)
	switch {
	case err != nil || len(side.Jobs) > 0:
		return side, err
	case strings.ContainsAny(name, "/."):
		return side, fmt.Errorf("%s: no such file or folder, and no collected log or label of that name", name)
	}
	return side, usagef("%q is not a file, and no collected job has that id or label; "+
		"`fabricbench report --all` lists them", label)
}
