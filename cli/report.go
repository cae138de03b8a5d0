package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/query"
)

func (s *invocation) reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "judge jobs: show one job in full, or a summary of many",
		UsageText: "fabricbench report [JOB|PATH...] [options]",
		Description: "A PATH (a log, a folder, or - for standard input) is read directly, and needs no database. " +
			"A JOB\n" +
			"(an id, or the name of a collected log) comes from the database, as all jobs do if none is named.\n\n" +
			"Examples:\n" +
			"  fabricbench report .\n" +
			"  fabricbench report pasted.out --profile nebius-h100\n" +
			"  fabricbench report --since 7d --node node07 -o node07.html\n" +
			"  fabricbench report --label nightly -o /var/lib/node_exporter/fabricbench.prom",
		Flags: withJudgingFlags(append(filterFlags(),
			formatFlag(reportFormats), outputFlag(), dumpsFlag(), workersFlag(),
			switchFlag("all", "list every job, not only one screen; in html and md, show each job in full"),
			switchFlag("check", "exit 1 if a verdict is other than pass or unjudged"),
		)...),
		Action: s.report,
	}
}

func (s *invocation) report(c *cli.Context) error {
	layout, err := s.newReport(c, c.String("output"), reportFormats)
	if err != nil {
		return err
	}
	layout.All = c.Bool("all")
	wanted := selectionOf(c.Args().Slice()...)
	if wanted.Filter, err = filterOf(c); err != nil {
		return err
	}
	options, err := s.readingOptions(c)
	if err != nil {
		return err
	}
	db, err := s.databaseFor(c, wanted)
	if err != nil {
		return err
	}
	defer db.Close()

	// What could be read is reported even if something else could not.
	found, readErr := query.Select(c.Context, db, wanted, options, layout.Needs())
	switch {
	case len(found.Jobs) > 0:
	case readErr != nil:
		return readErr
	case !wanted.IsZero():
		s.log.Warn("no job matches the filters")
	case len(wanted.Paths) > 0:
		s.warnOfNoLogs(wanted.Paths)
	}
	logs := make([]string, len(found.Jobs))
	for i, job := range found.Jobs {
		logs[i] = job.Path
	}
	err = s.deliver(c, db, layout.Format, logs, func(w io.Writer) error { return layout.Write(w, found) })
	if err = errors.Join(readErr, err); err != nil || !c.Bool("check") {
		return err
	}
	if len(found.Jobs) == 0 {
		return errors.New("there is no job to check")
	}
	return checkVerdicts(found.Jobs)
}

// selectionOf sorts arguments into paths and names. What is no file is a job's id, or a log that has been deleted.
func selectionOf(names ...string) (wanted query.Selection) {
	for _, name := range names {
		if _, err := os.Lstat(name); name == "-" || !errors.Is(err, fs.ErrNotExist) {
			wanted.Paths = append(wanted.Paths, name)
		} else {
			wanted.Names = append(wanted.Names, name)
		}
	}
	return wanted
}
