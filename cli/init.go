package cli

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"fabricbench/sbatch"
	"fabricbench/templates"
)

func (s *invocation) initCommand() *cli.Command {
	return &cli.Command{
		Name:      "init",
		Usage:     "draft a fabricbench.yaml from what Slurm and this node show",
		UsageText: "fabricbench init [options]",
		Description: "It submits no job. What it cannot see is left as a comment to fill in.\n\n" +
			"Example:\n  fabricbench init --partition gpu",
		Flags: withSiteFlags(
			&cli.StringFlag{Name: "partition", Usage: "describe the partition of this `NAME`", DefaultText: "the one with the most GPUs"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write this `FILE`, or - for standard output", DefaultText: defaultConfig},
			&cli.BoolFlag{Name: "force", Usage: "replace a file that exists", DisableDefaultText: true},
		),
		Action: s.init,
	}
}

func (s *invocation) init(c *cli.Context) error {
	if c.NArg() > 0 {
		return usagef("init takes no arguments; name the file with -o")
	}
	path := cmp.Or(c.String("output"), flagOrVariable(c, "config"), defaultConfig)
	if _, err := os.Lstat(path); err == nil && path != "-" && !c.Bool("force") {
		return usagef("%s exists; see a new draft with -o -, or replace it with --force", path)
	}
	site, err := sbatch.Survey(c.Context, flagOrVariable(c, "partition"), os.DirFS("/"))
	if err != nil {
		return runStatus(err)
	}
	text, err := templates.Draft(site)
	if err != nil {
		return err
	}
	if path == "-" {
		_, err := s.stdout.Write(text)
		return err
	}
	if err := replaceFile(path, text, 0o666); err != nil {
		return err
	}
	s.log.Infof("wrote %s for the partition %s; read it through before the first job", path, site.Partition)
	return nil
}
