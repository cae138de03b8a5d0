package cli

import (
	"cmp"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/report"
	"fabricbench/collector/textutil"
)

var listTopics = []string{"workloads", "profiles", "pins", "suites", "baselines", "causes"}

func (s *invocation) listCommand() *cli.Command {
	return &cli.Command{
		Name:      "list",
		Usage:     "list the workloads, profiles, pinned versions, suites, baselines or causes of failure",
		UsageText: "fabricbench list " + strings.Join(listTopics, "|") + " [options]",
		Description: `workloads   the benchmarks that you can run, with their parameters for --set
profiles    the kinds of cluster for --profile, with their settings
pins        the software versions in each image, which --pin changes
suites      the named groups of jobs that you can run
baselines   the figures that results are compared with, and their sources
causes      the code of every finding, with its advice

Examples:
  fabricbench list workloads
  fabricbench list baselines --format json`,
		Flags:  withSiteFlags(textOrJSONFlag()),
		Action: s.list,
	}
}

// listing is all the items of one topic. Its JSON is an array.
type listing interface{ WriteText(io.Writer) error }

func (s *invocation) list(c *cli.Context) error {
	format, err := textOrJSON(c)
	if err != nil {
		return err
	}
	topic := cmp.Or(strings.Join(c.Args().Slice(), " "), listTopics[0])
	items, err := s.listingOf(c, topic)
	if err != nil {
		return err
	}
	if format == report.JSON {
		return report.IndentedJSON(s.stdout, map[string]any{"schema": 1, topic: items})
	}
	return items.WriteText(s.stdout)
}

func (s *invocation) listingOf(c *cli.Context, topic string) (listing, error) {
	catalog, err := s.loadCatalog(c)
	if err != nil {
		return nil, err
	}
	switch topic {
	case "workloads":
		return listWorkloads(catalog), nil
	case "profiles":
		return listPresets(catalog.Profiles()), nil
	case "pins":
		return listPinSets(catalog), nil
	case "suites":
		return listPresets(catalog.Suites()), nil
	case "baselines":
		options, err := s.judgingOptions(c, true)
		if err != nil {
			return nil, err
		}
		db := s.databaseIfAny(c)
		defer db.Close()
		return report.ListBaselines(c.Context, db, options.Standards)
	case "causes":
		rules, err := s.loadRules(c, nil)
		if err != nil {
			return nil, err
		}
		return causeList(rules.Causes()), nil
	}
	return nil, usageError(textutil.Unknown("topic", topic, listTopics))
}
