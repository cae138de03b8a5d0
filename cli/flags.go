package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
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

// withSiteFlags adds the flags that every command takes, so that a wrapper can pass them blindly.
func withSiteFlags(flags ...cli.Flag) []cli.Flag {
	return append(flags,
		&cli.StringFlag{Name: "db", Usage: "the database `FILE`", DefaultText: defaultDatabase},
		&cli.StringFlag{Name: "config", Usage: "the configuration `FILE`", DefaultText: defaultConfig + ", if there is one"},
	)
}

// loadCatalog reads the configuration when it is first needed, and only then.
func (s *invocation) loadCatalog(c *cli.Context) (*templates.Catalog, error) {
	if s.catalog != nil {
		return s.catalog, nil
	}
	path := flagOrVariable(c, "config")
	if _, err := os.Lstat(defaultConfig); path == "" && err == nil {
		path = defaultConfig
	}
	catalog, err := templates.Load(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	}
	if err != nil {
		return nil, usageError(err)
	}
	s.catalog = catalog
	return catalog, nil
}

func (s *invocation) databasePath(c *cli.Context) (string, error) {
	if path := flagOrVariable(c, "db"); path != "" {
		return path, nil
	}
	catalog, err := s.loadCatalog(c)
	if err != nil {
		return "", err
	}
	path, err := catalog.Database()
	return cmp.Or(path, defaultDatabase), usageError(err)
}

func (s *invocation) openDatabase(c *cli.Context) (*collector.Database, error) {
	path, err := s.databasePath(c)
	if err != nil {
		return nil, err
	}
	return collector.Open(path)
}

func formatFlag() cli.Flag {
	return &cli.StringFlag{Name: "format", Usage: "the report's `FORMAT`: text or json", DefaultText: "text"}
}

func reportFormat(c *cli.Context, fallback collector.Format) (collector.Format, error) {
	format, err := collector.ParseFormat(cmp.Or(flagOrVariable(c, "format"), string(fallback)))
	return format, usageError(err)
}
