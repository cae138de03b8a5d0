package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/analyze"
	"fabricbench/collector/benchmark/plugin"
	"fabricbench/collector/grade"
	"fabricbench/collector/ingest"
	"fabricbench/templates"
)

// withJudgingFlags adds the flags that supply what a log does not say, and the site's flags.
func withJudgingFlags(flags ...cli.Flag) []cli.Flag {
	lacking := append(declare(clusterFlags), &cli.StringFlag{Name: "nodes", Usage: "the runs were on `N` nodes"},
		&cli.StringFlag{Name: "benchmark",
			Usage: "the `TEST` that ran: a collective such as all_gather, or a plug-in's"})
	return withSiteFlags(append(flags, inCategory("for logs that do not say what ran", lacking)...)...)
}

// inCategory puts flags that take a value under a heading of the help.
func inCategory(heading string, flags []cli.Flag) []cli.Flag {
	for _, flag := range flags {
		flag.(*cli.StringFlag).Category = heading
	}
	return flags
}

// judgingOptions returns the site's rules and standards. A broken configuration causes only a warning, so that logs
// can still be read. With strict it is an error, because an exit status depends on it.
func (s *invocation) judgingOptions(c *cli.Context, strict bool) (options ingest.Options, err error) {
	plugins, err := s.loadPlugins(c, strict)
	if err != nil {
		return options, err
	}
	if options.Rules, err = s.loadRules(c, plugins); err == nil {
		options.Standards, err = s.loadStandards(c, plugins, strict)
	}
	return options, err
}

// loadPlugins returns the plug-ins that read figures. A fault is an error if the command itself names plug-ins.
func (s *invocation) loadPlugins(c *cli.Context, strict bool) ([]*plugin.Plugin, error) {
	config, _ := s.readConfig(c) // loadStandards reports the error
	folders := pluginFolders(c)
	if len(folders) == 0 && !config.NamesPlugins() {
		return nil, nil
	}
	catalog, err := s.catalog, error(nil)
	if catalog == nil {
		catalog, err = templates.Load(config, folders...)
	}
	switch {
	case err == nil:
		return catalog.Plugins(), nil
	case strict || c.IsSet("plugins"):
		return nil, settingsError(err)
	}
	s.log.Warnf("the figures of plug-ins are not read: %s", err)
	return nil, nil
}

func (s *invocation) loadRules(c *cli.Context, plugins []*plugin.Plugin) (*analyze.Rules, error) {
	files, err := s.ruleFiles(c)
	if err != nil {
		s.log.Warnf("any rules that the configuration names are left out: %s", err)
	}
	rules, err := analyze.LoadRules(plugins, files...)
	return rules, settingsError(err)
}

// ruleFiles lists the rule files of the flags, the variable and the configuration; after an error, of the first two.
func (s *invocation) ruleFiles(c *cli.Context) ([]string, error) {
	config, readErr := s.readConfig(c)
	configured, err := config.RuleFiles()
	return slices.Concat(valuesOf(c, "rules"), variableLines("rules"), configured), cmp.Or(readErr, err)
}

// loadStandards returns what jobs are judged by: the site's thresholds and its hardware.
func (s *invocation) loadStandards(
	c *cli.Context, plugins []*plugin.Plugin, strict bool,
) (*grade.Standards, error) {
	config, readErr := s.readConfig(c)
	if readErr != nil && strict {
		return nil, settingsError(readErr)
	}
	if _, err := config.Hardware(); cmp.Or(readErr, err) != nil && !strict {
		s.log.Warnf("jobs are judged without the configuration's profile and thresholds: %s", cmp.Or(readErr, err))
		config = templates.Config{}
	}
	site := grade.SiteConfig{Plugins: plugins}
	site.Thresholds, site.SlowBelow = config.Thresholds()
	supplied := &site.Supplied
	supplied.Benchmark = strings.TrimSuffix(c.String("benchmark"), "_perf")
	variables, flags := settingsOf(c, clusterFlags)
	// The flags of run and sweep describe one job. They are in that job's log, and must not apply to other jobs.
	if c.Command.Name == "run" || c.Command.Name == "sweep" {
		flags = nil
	} else if supplied.Nodes, _ = strconv.Atoi(c.String("nodes")); c.IsSet("nodes") && supplied.Nodes < 1 {
		return nil, usagef("--nodes takes a whole number, not %q", c.String("nodes"))
	}
	var err error
	site.Hardware, err = config.Hardware(variables)
	if len(flags) > 0 { // they may correct what the variables say
		supplied.Hardware, err = config.Hardware(variables, flags)
	}
	if err != nil {
		return nil, settingsError(err)
	}
	standards, err := grade.LoadStandards(site)
	return standards, settingsError(err)
}
