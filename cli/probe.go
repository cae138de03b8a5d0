package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"fabricbench/collector"
	"fabricbench/collector/result"
)

func (s *invocation) probeCommand() *cli.Command {
	return &cli.Command{
		Name:      "probe",
		Usage:     "show this node's GPUs and NICs, how they connect, and what is wrong with them",
		UsageText: "fabricbench probe [options]",
		Description: "It changes nothing and needs no driver. As root it also sees Xids and PCIe ACS.\n\n" +
			"Examples:\n" +
			"  fabricbench probe\n" +
			"  srun --nodelist node07 fabricbench probe --check",
		Flags: withSiteFlags(
			formatFlag(),
			&cli.BoolFlag{Name: "check", Usage: "exit 1 if a fault would justify draining the node", DisableDefaultText: true},
		),
		Action: s.probe,
	}
}

func (s *invocation) probe(c *cli.Context) error {
	if c.NArg() > 0 {
		return usagef("probe takes no arguments; for another node, run it there with srun")
	}
	format, err := reportFormat(c, collector.Text)
	if err != nil {
		return err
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
