package cli

import (
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/report"
	"fabricbench/sbatch/sweep"
)

const (
	defaultStepTimeout  = 90 * time.Second
	defaultImageTimeout = 15 * time.Minute
	defaultSweepWait    = 5 * time.Minute
	defaultDrainLimit   = "10%"
)

func (s *invocation) sweepCommand() *cli.Command {
	return &cli.Command{
		Name:      "sweep",
		Usage:     "find the bad nodes, NICs and switches of a partition or a list of nodes",
		UsageText: "fabricbench sweep [--partition NAME | --nodelist LIST] [options]",
		Description: "It tests the idle nodes alone and in pairs, in one job that goes on if the terminal is lost.\n" +
			"Inside an allocation it uses that job. Ctrl-C cancels the job and keeps the finished rounds.\n" +
			"The exit status is 1 if it finds a fault or cannot decide.\n\n" +
			"Examples:\n" +
			"  fabricbench sweep --partition gpu\n" +
			"  fabricbench sweep --nodelist 'node[01-16]' --runtime none " +
			"--set bin_dir=/opt/nccl-tests/build --drain\n" +
			"  fabricbench sweep --partition gpu --duration 4h\n" +
			"  fabricbench sweep --nodes 8       the idle nodes that were tested longest ago, for cron\n" +
			"  fabricbench sweep --history",
		Flags: withJobFlags(append(append(submitFlags(), sweepFlags("")...),
			switchFlag("drain", "drain the bad nodes, each with its reason"),
			&cli.StringFlag{Name: "drain-limit", DefaultText: defaultDrainLimit + ", or one node",
				Usage: "do not drain if fabricbench would then have drained more than this `SHARE` of the cluster"},
			switchFlag("history", "only list the nodes that past sweeps have found bad"),
			&cli.StringFlag{Name: "drive", Hidden: true}, // what the job runs
		)...),
		Action: s.sweep,
	}
}

// sweepFlags returns the flags of a sweep that `run acceptance` takes too.
func sweepFlags(category string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "duration",
			Usage: "burn in: keep the GPUs and the network loaded for this `TIME`, such as 4h"},
		&cli.StringFlag{Category: category, Name: "step-timeout", DefaultText: "90s",
			Usage: "a step that takes longer than this `TIME` counts as hung"},
		&cli.StringFlag{Category: category, Name: "image-timeout", DefaultText: "15m",
			Usage: "a node that needs longer than this `TIME` to start the image is untested"},
		&cli.StringFlag{Category: category, Name: "wait", Usage: "queue for up to this `TIME`", DefaultText: "5m"},
		&cli.StringFlag{Category: category, Name: "reservation",
			Usage: "sweep the nodes of the reservation of this `NAME`"},
		&cli.StringFlag{Category: category, Name: "oversubscription", DefaultText: "1",
			Usage: "the leaf-to-spine oversubscription `RATIO`, such as 2"},
	}
}

func (s *invocation) sweep(c *cli.Context) error {
	switch {
	case c.NArg() > 0:
		return usagef("sweep takes no argument; name the nodes with --nodelist %s, or give --partition",
			shellWord(c.Args().First()))
	case c.IsSet("drive"):
		ctx, stop := untilCancelled(c)
		defer stop()
		// A job that was suspended, as to preempt it, would find that all its steps had hung.
		ctx, stopWatching := signal.NotifyContext(ctx, syscall.SIGCONT)
		defer stopWatching()
		if sweep.Drive(ctx, s.currentJob(), c.String("drive"), s.stdout, s.stderr) != nil {
			return errVerdict // the log has the reason
		}
		return nil
	case c.Bool("history"):
		format, err := textOrJSON(c)
		if err != nil {
			return err
		}
		db := s.databaseIfAny(c)
		defer db.Close()
		return report.WriteOffenders(c.Context, db, s.stdout, format)
	}
	layout, err := s.newReport(c, "", reportFormats)
	if err != nil {
		return err
	}
	return s.runSweep(c, layout, false)
}
