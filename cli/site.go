package cli

import (
	"os"

	"github.com/urfave/cli/v2"

	"fabricbench/templates"
)

const (
	defaultConfig   = "fabricbench.yaml"
	defaultDatabase = "fabricbench.db"
)

// withSiteFlags adds the flags that every command takes, so that a wrapper can pass them blindly.
func withSiteFlags(flags ...cli.Flag) []cli.Flag {
	return append(flags,
		&cli.StringFlag{Name: "db", Usage: "the database `FILE`", DefaultText: defaultDatabase},
		&cli.StringFlag{Name: "config", Usage: "the configuration `FILE`", DefaultText: defaultConfig + ", if there is one"},
		repeatedFlag("plugins", "a `DIR` of your own workloads"),
		repeatedFlag("rules", "a `FILE` of your own diagnosis rules"),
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

// loadCatalog reads the configuration and the plug-ins when they are first needed, and only then.
func (s *invocation) loadCatalog(c *cli.Context) (*templates.Catalog, error) {
	if s.catalog == nil {
		catalog, err := templates.Load(configPath(c), append(variableLines("plugins"), valuesOf(c, "plugins")...)...)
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
