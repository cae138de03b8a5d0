package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"fabricbench/collector"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
)

const defaultInterval = 10 * time.Second

func (s *invocation) probeCommand() *cli.Command {
	return &cli.Command{
		Name:      "probe",
		Usage:     "show this node's GPUs and NICs, how they connect, and what is wrong with them",
		UsageText: "fabricbench probe [options]",
		Description: "It changes nothing and needs no driver. As root it also sees Xids and PCIe ACS.\n\n" +
			"Examples:\n" +
			"  fabricbench probe\n" +
			"  srun --nodelist node07 fabricbench probe --check\n" +
			"  fabricbench probe --job 4711    # which node holds this running job back?",
		Flags: withSiteFlags(
			textOrJSONFlag(),
			&cli.StringFlag{Name: "job", Usage: "sample the nodes of your running job of this `ID` twice, and rank the outliers"},
			&cli.StringFlag{Name: "interval", Usage: "the `TIME` between those samples", DefaultText: defaultInterval.String()},
			&cli.BoolFlag{Name: "check", Usage: "exit 1 if a fault would justify draining the node", DisableDefaultText: true},
		),
		Action: s.probe,
	}
}

func (s *invocation) probe(c *cli.Context) error {
	if c.NArg() > 0 {
		return usagef("probe takes no arguments; for another node, run it there with srun")
	}
	format, err := textOrJSON(c)
	switch {
	case err != nil:
		return err
	case c.IsSet("job") && c.Bool("check"):
		return usagef("--check is for this node; leave it out with --job")
	case c.IsSet("job"):
		return s.probeJob(c, format)
	case c.IsSet("interval"):
		return usagef("--interval needs --job ID")
	}
	topology := collector.Probe(c.Context)
	if err := collector.WriteProbe(s.stdout, format, topology); err != nil {
		return err
	}
	if c.Bool("check") && slices.ContainsFunc(collector.Faults(&topology), func(f result.Finding) bool { return f.Severity == result.Error }) {
		return errVerdict
	}
	return nil
}

func (s *invocation) probeJob(c *cli.Context, format collector.Format) error {
	where, err := reachingNodes(c)
	if err != nil {
		return err
	}
	interval, err := durationFlag(c, "interval", defaultInterval)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(c)
	defer stop()
	var sampled samples
	if sampled.nodes, sampled.missed, err = sbatch.Sample(ctx, where.Job, interval, s.log); err != nil {
		return runStatus(err)
	}
	if err := s.writeAs(format, sampled); err != nil || len(sampled.nodes) > 0 {
		return err
	}
	return fmt.Errorf("no node of job %s could be sampled", where.Job)
}

// samples adds the nodes that gave none to the collector's ranking.
type samples struct {
	nodes  []result.Node
	missed []sbatch.Missed
}

func (s samples) WriteText(w io.Writer) error {
	// These come first: a node that does not answer may be the very one that holds the job back.
	for _, missed := range s.missed {
		if _, err := fmt.Fprintln(w, "not sampled:", missed); err != nil {
			return err
		}
	}
	if len(s.nodes) == 0 {
		return nil
	}
	return collector.WriteOutliers(w, collector.Text, s.nodes)
}

func (s samples) MarshalJSON() ([]byte, error) {
	var ranking bytes.Buffer
	if err := collector.WriteOutliers(&ranking, collector.JSON, s.nodes); err != nil {
		return nil, err
	}
	missed, err := json.Marshal(s.missed)
	open := bytes.TrimSuffix(bytes.TrimSpace(ranking.Bytes()), []byte("}"))
	return fmt.Appendf(open, `,"not_sampled":%s}`, missed), err
}
