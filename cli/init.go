package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/probe"
	"fabricbench/sbatch/slurm"
	"fabricbench/templates"
)

func (s *invocation) initCommand() *cli.Command {
	return &cli.Command{
		Name:      "init",
		Usage:     "draft a fabricbench.yaml from what Slurm and this node show",
		UsageText: "fabricbench init [options]",
		Description: "It submits no job. What it cannot see is left as a comment to fill in. The file names its\n" +
			"database by an absolute path: that of --db, or else one beside the file.\n\n" +
			"Example:\n  fabricbench init --partition gpu",
		Flags: withSiteFlags(
			&cli.StringFlag{Name: "partition", Usage: "describe the partition of this `NAME`",
				DefaultText: "the one with the most GPUs"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"},
				Usage: "write this `FILE`, or - for standard output", DefaultText: defaultConfig},
			switchFlag("force", "replace a file that exists"),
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
	config, database, err := draftPaths(c, path)
	if err != nil {
		return err
	}
	site, err := slurm.DescribeSite(c.Context, flagOrVariable(c, "partition"), "/")
	if err != nil {
		return runStatus(err)
	}
	// Slurm's names often lack the model. A login node may have another GPU, but hardly as many.
	if gpus := probe.Read(c.Context).GPUs; len(gpus) > 0 && len(gpus) == site.GPUsPerNode {
		site.Names = append(site.Names, strings.ReplaceAll(gpus[0].Name, " ", "_"))
	}
	text, err := templates.Draft(site, config, database)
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
	s.log.Infof("to use it and its database from any folder: export FABRICBENCH_CONFIG=%s", shellWord(config))
	return nil
}

// draftPaths returns the absolute paths of the draft and of its database. Without --db the draft keeps the database
// of the file that it replaces, so that the history stays whole. A new file gets one in its own folder.
func draftPaths(c *cli.Context, path string) (config, database string, err error) {
	if database = flagOrVariable(c, "db"); path == "-" {
		path = configPath(c) // the one that it would replace
	} else if config, err = filepath.Abs(path); err != nil {
		return "", "", err
	}
	if info, err := os.Stat(path); database == "" && err == nil && info.Mode().IsRegular() {
		old, _ := templates.ReadConfig(path) // a broken file is a reason to draft anew
		database, _ = old.Database()
	}
	database, err = filepath.Abs(cmp.Or(database, filepath.Join(filepath.Dir(path), defaultDatabase)))
	return config, database, err
}
