package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/report"
	"fabricbench/sbatch/cores"
	"fabricbench/sbatch/slurm"
)

func (s *invocation) coresCommand() *cli.Command {
	return &cli.Command{
		Name:      "cores",
		Usage:     "check whether nodes keep core dumps; set up or restore their core_pattern",
		UsageText: "fabricbench cores check|setup|restore [options]",
		Description: "Without --nodelist, --partition, --job or --local it takes the current allocation,\n" +
			"or this host if there is no Slurm. Outside an allocation, check takes the configured or default\n" +
			"partition. setup and restore only say what they would do, unless --yes is given.\n\n" +
			"Examples:\n" +
			"  fabricbench cores check --partition gpu\n" +
			"  fabricbench cores setup --nodelist 'node[01-04]' --sudo --yes\n" +
			"  fabricbench cores restore --nodelist 'node[01-04]' --sudo --yes",
		Flags: withSiteFlags(
			&cli.StringFlag{Name: "nodelist", Usage: "the nodes, as a host `LIST` such as node[01-04]"},
			&cli.StringFlag{Name: "partition", Usage: "the nodes of the partition of this `NAME`"},
			&cli.StringFlag{Name: "job", Usage: "the nodes of your running job of this `ID`"},
			switchFlag("local", "this host only, without Slurm"),
			waitFlag(),
			repeatedFlag("sbatch", "an `OPTION` that Slurm needs to admit a job, as in --sbatch=--account=hpc"),
			&cli.StringFlag{Name: "pattern", Usage: "the `PATTERN` that setup sets",
				DefaultText: cores.DefaultPattern},
			switchFlag("yes", "make the change"),
			switchFlag("sudo", "become root on the nodes with sudo -n"),
			textOrJSONFlag(),
		),
		Action: s.cores,
	}
}

func (s *invocation) cores(c *cli.Context) error {
	verb := c.Args().First()
	switch {
	case c.NArg() != 1 || !slices.Contains([]string{"check", "setup", "restore"}, verb):
		return usagef("cores takes one of check, setup and restore, as in `fabricbench cores check`")
	case verb != "setup" && c.IsSet("pattern"):
		return usagef("--pattern is for `cores setup`")
	case verb == "check" && (c.Bool("yes") || c.Bool("sudo")):
		return usagef("`cores check` changes nothing, so it takes neither --yes nor --sudo")
	}
	format, err := textOrJSON(c)
	if err != nil {
		return err
	}
	where, err := s.coresNodes(c, verb)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(c)
	defer stop()
	if verb != "check" {
		return s.changeCores(ctx, c, where, format)
	}
	survey, err := cores.Check(ctx, where)
	if err == nil {
		err = s.writeAs(format, survey)
	}
	if err == nil && len(survey.Groups) == 0 {
		return errors.New("no node could be asked")
	}
	return runStatus(err)
}

// coresNodes selects the nodes for `cores`. The nodes to change never come from the configuration or a FABRICBENCH_*
// variable.
func (s *invocation) coresNodes(c *cli.Context, verb string) (slurm.Selection, error) {
	where, err := nodeSelection(c)
	if err != nil {
		return where, err
	}
	if where.Hosts, err = hostlist.Expand(c.String("nodelist")); err != nil {
		return where, usagef("--nodelist: %w", err)
	}
	named := where.Hosts != nil || c.String("partition") != "" || where.Job != ""
	switch allocation := slurm.CurrentJob(); {
	case c.IsSet("nodelist") && where.Hosts == nil || c.IsSet("partition") && c.String("partition") == "":
		return where, usagef("--nodelist or --partition is empty; name the nodes")
	case c.Bool("local") && named || where.Job != "" && c.IsSet("partition"):
		return where, usagef("choose the nodes in one way: --nodelist, --partition, --job or --local")
	case c.Bool("local") || !named && !slurm.Installed():
		return slurm.Selection{Local: true}, nil
	case !named && allocation != "":
		where.Job = allocation
	case !named && verb != "check":
		return where, usagef(
			"`cores %s` needs the nodes: give --nodelist, --partition or --job, or --local for this host", verb)
	}
	catalog, err := s.loadCatalog(c)
	if err != nil {
		return where, err
	}
	partition, options, err := catalog.SlurmSettings()
	where.Partition = cmp.Or(flagOrVariable(c, "partition"), partition)
	where.Options = slices.Concat(options, variableLines("sbatch"), valuesOf(c, "sbatch"))
	return where, usageError(err)
}

// coresCaution is the warning before every setup.
const coresCaution = "core_pattern is one setting for the whole host: " +
	"it applies to every user, job and container until\n" +
	"`fabricbench cores restore` or a reboot, " +
	"and a handler such as apport or systemd-coredump gets no more crashes.\n" +
	"The old value is saved in /run/fabricbench, and a missing folder is made with mode 1777. Nothing empties that\n" +
	"folder, and one core can take many GB and holds the secrets of its process."

// changeCores runs `cores setup` or `cores restore`.
func (s *invocation) changeCores(
	ctx context.Context, c *cli.Context, where slurm.Selection, format report.Format,
) error {
	request := cores.Request{Act: c.Bool("yes"), Sudo: c.Bool("sudo")}
	if c.Args().First() == "setup" {
		request.Pattern = cores.DefaultPattern
		if c.IsSet("pattern") {
			request.Pattern = c.String("pattern")
		}
		if err := cores.CheckPattern(request.Pattern); err != nil {
			return usagef("--pattern %q: %w; the default is %s", request.Pattern, err, cores.DefaultPattern)
		}
		s.log.Warn(coresCaution)
	}
	outcome, err := cores.Change(ctx, where, request)
	if len(outcome.Groups)+len(outcome.NotAsked) > 0 { // after Ctrl-C too, for some nodes may have changed
		err = errors.Join(err, s.writeAs(format, outcome))
	}
	if outcome.Pending() {
		s.log.Info("nothing was changed; to make the change, add --yes")
	}
	if left := outcome.Unfinished(); err == nil && left != nil {
		return fmt.Errorf("not done on %s", hostlist.Compress(left))
	}
	return runStatus(err)
}
