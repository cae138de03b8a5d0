package cli

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"fabricbench/collector"
	"fabricbench/sbatch"
)

// What the commands that run something on each node have in common.

const defaultWait = 10 * time.Second

func waitFlag() cli.Flag {
	return &cli.StringFlag{Name: "wait", Usage: "queue for up to this `TIME`, for busy nodes too", DefaultText: defaultWait.String() + ", for free nodes only"}
}

// durationFlag takes a bare number for seconds.
func durationFlag(c *cli.Context, name string, fallback time.Duration) (time.Duration, error) {
	given := flagOrVariable(c, name)
	if given == "" {
		return fallback, nil
	}
	text := given
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 || duration > 24*time.Hour {
		return 0, usagef("--%s takes a time such as 30s or 5m, up to 24h, not %q", name, given)
	}
	return duration, nil
}

// reachingNodes reads --job and --wait.
func reachingNodes(c *cli.Context) (where sbatch.Nodes, err error) {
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

// untilInterrupted ends on Ctrl-C, SIGTERM or the loss of the terminal. A second one ends the process at once.
func untilInterrupted(c *cli.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// textOrJSON is for the commands that have no other formats.
func textOrJSON(c *cli.Context) (collector.Format, error) {
	switch format := collector.Format(flagOrVariable(c, "format")); {
	case format == collector.JSON:
		return format, nil
	case format == collector.Text || c.String("format") == "": // the variable may be meant for reports
		return collector.Text, nil
	default:
		return "", usagef("unknown format %q; use text or json", format)
	}
}

func textOrJSONFlag() cli.Flag {
	return &cli.StringFlag{Name: "format", Usage: "the `FORMAT`: text or json", DefaultText: "text"}
}

func (s *invocation) writeAs(format collector.Format, value interface{ WriteText(io.Writer) error }) error {
	if format == collector.Text {
		return value.WriteText(s.stdout)
	}
	return s.writeJSON(value)
}

func (s *invocation) writeJSON(value any) error {
	encoder := json.NewEncoder(s.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
