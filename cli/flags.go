package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"fabricbench/collector"
	"fabricbench/templates"
)

const (
	defaultConfig   = "fabricbench.yaml"
	defaultDatabase = "fabricbench.db"
)

func variableOf(flag string) string {
	return "FABRICBENCH_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// flagOrVariable treats an empty value as none.
func flagOrVariable(c *cli.Context, name string) string {
	return cmp.Or(c.String(name), os.Getenv(variableOf(name)))
}

// variableLines returns the values in a repeatable flag's variable, which holds one a line.
func variableLines(flag string) []string {
	return strings.FieldsFunc(os.Getenv(variableOf(flag)), func(r rune) bool { return r == '\n' })
}

// withSiteFlags adds the flags that every command takes, so that a wrapper can pass them blindly.
func withSiteFlags(flags ...cli.Flag) []cli.Flag {
	return append(flags,
		&cli.StringFlag{Name: "db", Usage: "the database `FILE`", DefaultText: defaultDatabase},
		&cli.StringFlag{Name: "config", Usage: "the configuration `FILE`", DefaultText: defaultConfig + ", if there is one"},
		&cli.GenericFlag{Name: "plugins", Usage: "a `DIR` of your own workloads (repeatable)", Value: &repeated{}},
		&cli.GenericFlag{Name: "rules", Usage: "a `FILE` of your own diagnosis rules (repeatable)", Value: &repeated{}},
	)
}

// configPath is empty if there is no configuration file.
func configPath(c *cli.Context) string {
	path := flagOrVariable(c, "config")
	if _, err := os.Lstat(defaultConfig); path == "" && err == nil {
		return defaultConfig
	}
	return path
}

// settingsError blames the user for what a file says, and the environment for one that cannot be read.
func settingsError(err error) error {
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return err
	}
	return usageError(err)
}

// loadCatalog reads the configuration and the plug-ins when they are first needed, and only then.
func (s *invocation) loadCatalog(c *cli.Context) (*templates.Catalog, error) {
	if s.catalog == nil {
		catalog, err := templates.Load(configPath(c), append(variableLines("plugins"), *c.Generic("plugins").(*repeated)...)...)
		if err != nil {
			return nil, settingsError(err)
		}
		if program, err := os.Executable(); err == nil {
			catalog.ProbeWith(program)
		}
		s.catalog = catalog
	}
	return s.catalog, nil
}

// loadRules lets a broken configuration pass, so that it keeps nobody from their logs.
func (s *invocation) loadRules(c *cli.Context) (*collector.Rules, error) {
	files, err := ruleFiles(c)
	if err != nil {
		s.log.Warnf("any rules that the configuration names are left out: %s", err)
	}
	rules, err := collector.LoadRules(files...)
	return rules, settingsError(err)
}

func ruleFiles(c *cli.Context) ([]string, error) {
	configured, err := templates.ConfiguredRules(configPath(c))
	return slices.Concat(*c.Generic("rules").(*repeated), variableLines("rules"), configured), err
}

func (s *invocation) databasePath(c *cli.Context) (string, error) {
	if path := flagOrVariable(c, "db"); path != "" {
		return path, nil
	}
	path, err := templates.ConfiguredDatabase(configPath(c))
	return cmp.Or(path, defaultDatabase), settingsError(err)
}

func (s *invocation) openDatabase(c *cli.Context) (*collector.Database, error) {
	path, err := s.databasePath(c)
	if err != nil {
		return nil, err
	}
	return collector.Open(c.Context, path)
}

// loadStandards lets a broken configuration pass with a warning, as loadRules does, unless an exit status hangs on it.
func (s *invocation) loadStandards(c *cli.Context, strict bool) (*collector.Standards, error) {
	path := configPath(c)
	if _, err := templates.ConfiguredHardware(path); err != nil && !strict {
		s.log.Warnf("jobs are judged without the configuration's profile and thresholds: %s", err)
		path = ""
	}
	var supplied collector.Supplied
	layers := hardwareSettings(c)
	// What run is told of its job is in that job's log, and must not bear on the others.
	if c.Command.Name == "run" || c.Command.Name == "sweep" {
		layers = layers[:1]
	} else if supplied.Nodes, _ = strconv.Atoi(c.String("nodes")); c.IsSet("nodes") && supplied.Nodes < 1 {
		return nil, usagef("--nodes takes a whole number, not %q", c.String("nodes"))
	}
	if supplied.Collective = strings.TrimSuffix(c.String("benchmark"), "_perf"); c.IsSet("benchmark") && !slices.Contains(collectives, supplied.Collective) {
		return nil, usagef("--benchmark takes %s, not %q", listOf(collectives), supplied.Collective)
	}
	var err error
	if supplied.Hardware, err = templates.ConfiguredHardware(path, layers...); err != nil {
		return nil, settingsError(err)
	}
	standards, err := collector.LoadStandards(path, supplied)
	return standards, settingsError(err)
}

var collectives = strings.Fields("all_reduce all_gather reduce_scatter alltoall broadcast reduce sendrecv gather scatter hypercube")

// withJudgingFlags adds those that supply what a log lacks.
func withJudgingFlags(flags ...cli.Flag) []cli.Flag {
	lacking := append(hardwareFlags(), &cli.StringFlag{Name: "nodes", Usage: "the runs were on `N` nodes"},
		&cli.StringFlag{Name: "benchmark", Usage: "the `COLLECTIVE` that ran, such as all_gather"})
	for _, flag := range lacking {
		flag.(*cli.StringFlag).Category = "what a log does not say"
	}
	return withSiteFlags(append(flags, lacking...)...)
}
