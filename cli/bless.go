package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/query"
)

func (s *invocation) blessCommand() *cli.Command {
	return &cli.Command{
		Name:      "bless",
		Usage:     "make a job the baseline that later runs of the same test are compared with",
		UsageText: "fabricbench bless JOB|LOG... [options]",
		Description: "Runs of the same benchmark, hardware and node count are then compared with that job, and no\n" +
			"longer with published figures or their history. The job's figures are copied into the database,\n" +
			"so you can delete its log.\n\n" +
			"Examples:\n" +
			"  fabricbench bless 4711\n" +
			"  fabricbench bless --remove 4711\n" +
			"  fabricbench list baselines",
		Flags:  withJudgingFlags(switchFlag("remove", "stop using the job as a baseline")),
		Action: s.bless,
	}
}

func (s *invocation) bless(c *cli.Context) error {
	if c.NArg() == 0 {
		return usagef("bless needs a job or a log, as in `fabricbench bless 4711`")
	}
	options, err := s.readingOptions(c)
	if err != nil {
		return err
	}
	wanted, open := selectionOf(c.Args().Slice()...), s.openExistingDatabase
	if wanted.Names == nil && !c.Bool("remove") {
		open = s.openDatabase
	}
	db, err := open(c)
	if err != nil {
		return err
	}
	defer db.Close()
	if c.Bool("remove") {
		for _, name := range c.Args().Slice() {
			if err := query.Unbless(c.Context, db, name, options.Standards); err != nil {
				return err
			}
			s.log.Infof("%s is no longer a baseline", name)
		}
		return nil
	}

	jobs, err := query.Jobs(c.Context, db, wanted, options)
	switch {
	case err != nil:
		return err
	case len(jobs) != c.NArg():
		return usagef("that matches %d jobs; name each by its id, or by the path of its log", len(jobs))
	}
	if err := query.Bless(c.Context, db, jobs, options.Standards); err != nil {
		return err
	}
	for _, job := range jobs {
		s.log.Infof("%s, which was %s, is now the baseline for runs of the same test and size",
			cmp.Or(job.ID, job.Log), job.Verdict)
	}
	return nil
}
