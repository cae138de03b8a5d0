package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"fabricbench/sbatch/slurm"
)

// This file has the flags of the commands that run something on each node: doctor, cores and probe.

const defaultWait = 10 * time.Second

func waitFlag() cli.Flag {
	return &cli.StringFlag{Name: "wait", Usage: "wait up to this `TIME` in the queue for busy nodes",
		DefaultText: defaultWait.String() + ", for free nodes only"}
}

// nodeSelection returns what --job and --wait say about reaching the nodes.
func nodeSelection(c *cli.Context) (where slurm.Selection, err error) {
	where.Job, where.QueueForBusy = c.String("job"), flagOrVariable(c, "wait") != ""
	// An array's task is 4711_3, and a heterogeneous job's part 4711+1.
	for _, number := range strings.SplitN(strings.Replace(where.Job, "+", "_", 1), "_", 2) {
		if _, err := strconv.ParseUint(number, 10, 32); err != nil && c.IsSet("job") {
			return where, usagef("--job takes a job's id as squeue shows it, not %q", where.Job)
		}
	}
	where.Wait, err = durationFlag(c, "wait", defaultWait)
	return where, err
}
