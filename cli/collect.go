package cli

import (
	"github.com/urfave/cli/v2"
)

func (s *invocation) collectCommand() *cli.Command {
	return &cli.Command{
		Name:      "collect",
		Usage:     "read logs into the database",
		UsageText: "fabricbench collect PATH... [options]",
		Description: "A PATH is a log, a folder of logs, or - for standard input. Collecting a log again changes\n" +
			"nothing unless the log has changed.\n\n" +
			"Examples:\n" +
			"  fabricbench collect ~/nccl-runs slurm-4711.out\n" +
			"  kubectl logs nccl-launcher | fabricbench collect -",
		Flags:  withSiteFlags(),
		Action: s.collect,
	}
}

func (s *invocation) collect(c *cli.Context) error {
	if c.NArg() == 0 {
		return usagef("collect needs a log, a folder or -, as in `fabricbench collect .`")
	}
	db, err := s.openDatabase(c)
	if err != nil {
		return err
	}
	defer db.Close()
	tally, err := db.Collect(c.Args().Slice(), s.stdin)
	if total := tally.New + tally.Changed + tally.Unchanged; total > 0 {
		s.log.Infof("logs collected: %d new, %d changed, %d unchanged", tally.New, tally.Changed, tally.Unchanged)
	} else if err == nil {
		s.log.Warn(noLogsFound)
	}
	return err
}

const noLogsFound = "found no logs: a folder is searched for *.out and *.log, so name other files one by one"
