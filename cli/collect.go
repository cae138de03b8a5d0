package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/ingest"
	"fabricbench/collector/result"
)

func (s *invocation) collectCommand() *cli.Command {
	return &cli.Command{
		Name:      "collect",
		Usage:     "read logs into the database",
		UsageText: "fabricbench collect PATH... [options]",
		Description: "A PATH is a log, a folder of logs, or - for standard input. Collecting a log again changes\n" +
			"nothing unless the log has changed. A job is stored once, and stays when its log is overwritten or\n" +
			"deleted. Options that describe the logs, such as --profile, are stored with them.\n\n" +
			"Examples:\n" +
			"  fabricbench collect ~/nccl-runs slurm-4711.out\n" +
			"  fabricbench collect --follow /shared/logs\n" +
			"  fabricbench collect --follow --spool /var/spool/fabricbench\n" +
			"  kubectl logs nccl-launcher | fabricbench collect -",
		Flags: withJudgingFlags(
			&cli.BoolFlag{
				Name: "follow", Aliases: []string{"f"}, DisableDefaultText: true,
				Usage: "keep collecting as logs appear and grow, until Ctrl-C or SIGTERM",
			},
			switchFlag("reread",
				"read unchanged logs too; without a PATH, read again every collected log that still exists"),
			&cli.StringFlag{
				Name:  "spool",
				Usage: "also collect the benchmark and NCCL jobs that Slurm's epilog has recorded in this `DIR`",
			},
			dumpsFlag(), workersFlag(),
		),
		Action: s.collect,
	}
}

func (s *invocation) collect(c *cli.Context) error {
	paths, spool := c.Args().Slice(), c.String("spool")
	options, err := s.readingOptions(c)
	if err != nil {
		return err
	}
	options.Reread = c.Bool("reread") || c.IsSet("dumps")
	open := s.openDatabase
	switch {
	case len(paths) == 0 && spool == "" && (!options.Reread || c.Bool("follow")):
		return usagef("collect needs a log, a folder or -, as in `fabricbench collect .`")
	case c.Bool("follow") && slices.Contains(paths, "-"):
		return usagef("--follow takes files and folders; to follow a pipe, write it to a file")
	case c.Bool("follow"):
		return s.follow(c, paths, options)
	case len(paths) == 0 && spool == "":
		open = s.openExistingDatabase
	}
	db, err := open(c)
	if err != nil {
		return err
	}
	defer db.Close()
	counts, err := ingest.Collect(c.Context, db, paths, options)
	if spool != "" {
		more, spoolErr := ingest.CollectSpool(c.Context, db, spool, options)
		counts = counts.Plus(more)
		err = errors.Join(err, spoolErr)
	}
	if counts != (ingest.Counts{}) || len(paths) == 0 {
		s.logCounts(counts)
	} else if err == nil {
		s.warnOfNoLogs(paths)
	}
	return err
}

func (s *invocation) logCounts(counts ingest.Counts) {
	s.log.Infof("logs collected: %d new, %d changed, %d unchanged", counts.New, counts.Changed, counts.Unchanged)
}

func (s *invocation) follow(c *cli.Context, paths []string, options ingest.Options) error {
	var stop context.CancelFunc
	c.Context, stop = signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(c.Context, stop) // a second signal ends the process at once, which loses nothing either
	db, err := s.openDatabase(c)
	if c.Err() != nil && err != nil {
		return nil //nolint:nilerr // it was stopped while it waited for a lock
	} else if err != nil {
		return err
	}
	defer db.Close()
	events := ingest.Events{
		CaughtUp: func(counts ingest.Counts) {
			s.logCounts(counts)
			s.log.Info("following; Ctrl-C stops")
		},
		Verdict: func(job result.Job) {
			cause := ""
			if len(job.Findings) > 0 {
				cause = " (" + job.Findings[0].Code + ")"
			}
			s.log.Infof("%s: %s%s", job.Path, job.Verdict, cause)
		},
		Problem: func(err error) { s.log.Warn(err) },
	}
	switch spool := c.String("spool"); {
	case spool == "":
		return ingest.Follow(c.Context, db, paths, options, events)
	case len(paths) == 0:
		return ingest.FollowSpool(c.Context, db, spool, options, events)
	default:
		ctx, cancel := context.WithCancel(c.Context)
		ended := make(chan error)
		go func() { ended <- ingest.Follow(ctx, db, paths, options, events) }()
		go func() { ended <- ingest.FollowSpool(ctx, db, spool, options, events) }()
		err := <-ended
		cancel()
		return errors.Join(err, <-ended)
	}
}

func (s *invocation) warnOfNoLogs(paths []string) {
	if slices.Equal(paths, []string{"-"}) {
		s.log.Warn("standard input was empty")
	} else {
		s.log.Warn("found no logs: a folder is searched for *.out and *.log, so name other files one by one")
	}
}
