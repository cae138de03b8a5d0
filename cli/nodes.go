package cli

import (
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/fleet"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/query"
	"fabricbench/collector/report"
)

var nodeFormats = []report.Format{report.Text, report.JSON, report.CSV, report.HTML, report.Prometheus}

func (s *invocation) nodesCommand() *cli.Command {
	return &cli.Command{
		Name:      "nodes",
		Usage:     "list every node's health, worst first, or tell one node's story",
		UsageText: "fabricbench nodes [HOSTLIST] [options]",
		Description: "It joins the database's sweeps, benchmarks, probes and users' jobs, and tests nothing itself.\n" +
			"A node is bad, suspect, untested, stale or healthy.\n\n" +
			"Examples:\n" +
			"  fabricbench nodes\n" +
			"  fabricbench nodes node07\n" +
			"  fabricbench nodes 'node[01-16]' --check\n" +
			"  fabricbench nodes -o /var/lib/node_exporter/fabricbench-nodes.prom",
		Flags: withSiteFlags(
			formatFlag(nodeFormats), outputFlag(),
			switchFlag("all", "give every node a row, however many there are"),
			switchFlag("check", "exit 1 unless every node that is listed is healthy"),
			&cli.StringFlag{Name: "stale-after", Usage: "a pass counts for this `TIME`, such as 36h or 4w",
				DefaultText: "7d"},
			&cli.StringFlag{Name: "cluster", Usage: "only the nodes of the cluster of this `NAME`"},
		),
		Action: s.nodes,
	}
}

func (s *invocation) nodes(c *cli.Context) error {
	layout, err := s.newReport(c, c.String("output"), nodeFormats)
	if err != nil {
		return err
	}
	layout.All = c.Bool("all")
	hosts, err := hostlist.Expand(strings.Join(c.Args().Slice(), ","))
	if err != nil || c.NArg() > 0 && len(hosts) == 0 {
		return usagef("nodes takes a name, or a host list such as node[01-04]; not %q", c.Args().Slice())
	}
	staleAfter, err := staleAfterOf(c)
	if err != nil {
		return err
	}
	db, dbErr := s.openExistingDatabase(c)
	if dbErr != nil && !errors.Is(dbErr, errNoDatabase) {
		return dbErr
	}
	defer db.Close()
	var stories []string
	if len(hosts) == 1 {
		stories = hosts
	}
	nodes, err := query.Nodes(c.Context, db, staleAfter, stories...)
	if err != nil {
		return err
	}
	nodes = s.withKubernetesNodes(c, s.withSlurmsNodes(c, nodes))
	nodes = chooseNodes(nodes, c.String("cluster"), hosts)
	for i := range nodes {
		if stories != nil && nodes[i].Story == nil {
			nodes[i].Story = &fleet.Story{Parts: []fleet.InstalledPart{}, History: []fleet.Event{}}
		}
	}
	switch {
	case dbErr != nil && len(nodes) == 0:
		return dbErr
	case dbErr != nil:
		s.log.Warn(dbErr)
	}
	err = s.deliver(c, db, layout.Format, nil, func(w io.Writer) error { return layout.WriteNodes(w, nodes) })
	if err != nil || !c.Bool("check") {
		return err
	}
	return checkNodes(nodes)
}

func staleAfterOf(c *cli.Context) (time.Duration, error) {
	given, now := flagOrVariable(c, "stale-after"), time.Now()
	if given == "" {
		return fleet.DefaultStaleAfter, nil
	}
	since := parseSince(given, now)
	if since.IsZero() || !since.Before(now) {
		return 0, usagef("--stale-after takes a time such as 36h, 7d or 4w, not %q", given)
	}
	return now.Sub(since), nil
}

// chooseNodes returns the nodes of a cluster and a host list, each with its next step. Either may be empty. A host that
// is not among them is untested.
func chooseNodes(nodes fleet.Nodes, cluster string, hosts []string) fleet.Nodes {
	nodes = slices.DeleteFunc(nodes, func(node fleet.Node) bool { return cluster != "" && node.Cluster != cluster })
	index := nodes.Index()
	for _, host := range hosts {
		if index.Find("", host) == nil {
			nodes = append(nodes, fleet.NeverSeen(cluster, host))
		}
	}
	nodes.Sort()
	if hosts == nil {
		nodes.AddNextSteps(nodes)
		return nodes
	}
	named := nodes.Named(hosts)
	named.AddNextSteps(nodes)
	return named
}

func checkNodes(nodes fleet.Nodes) error {
	switch {
	case len(nodes) == 0:
		return errors.New("there is no node to check")
	case slices.ContainsFunc(nodes, func(node fleet.Node) bool { return node.State != fleet.Healthy }):
		return errVerdict
	}
	return nil
}
