package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/analyze"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/probe"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
	"fabricbench/sbatch/slurm"
)

const defaultInterval = 10 * time.Second

func (s *invocation) probeCommand() *cli.Command {
	return &cli.Command{
		Name:      "probe",
		Usage:     "show this node's GPUs and NICs, how they connect, and what is wrong with them",
		UsageText: "fabricbench probe [options]",
		Description: "It changes nothing and needs no driver. As root it also sees Xids and PCIe ACS.\n\n" +
			"Examples:\n" +
			"  fabricbench probe\n" +
			"  srun --nodelist node07 fabricbench probe --check\n" +
			"  fabricbench probe --nodelist 'node[01-18]'    # do the trays of this rack agree?\n" +
			"  fabricbench probe --job 4711    # does this running job hang, and on which node?",
		Flags: withSiteFlags(append(inCategory("what the node should have", declare(clusterFlags)),
			textOrJSONFlag(),
			&cli.StringFlag{
				Name: "nodelist", Usage: "probe the free nodes of this host `LIST` through Slurm, and compare them",
			},
			waitFlag(),
			repeatedFlag("sbatch", "with --nodelist, an `OPTION` that Slurm needs to admit a job"),
			&cli.StringFlag{
				Name:  "job",
				Usage: "sample your running job of this `ID` twice, and name the rank or node that holds it back",
			},
			&cli.StringFlag{
				Name: "interval", Usage: "the `TIME` between those samples", DefaultText: defaultInterval.String(),
			},
			switchFlag("ras", "with --job, also ask NCCL's RAS service; this can crash a job on some NCCL versions"),
			switchFlag("check", "exit 1 if a fault would justify draining the node"),
			&cli.StringFlag{Name: "job-part", Hidden: true}, // what --job runs on the nodes
		)...),
		Action: s.probe,
	}
}

func (s *invocation) probe(c *cli.Context) error {
	if c.NArg() > 0 {
		return usagef("probe takes no arguments; for other nodes, give --nodelist")
	}
	format, err := textOrJSON(c)
	switch {
	case err != nil:
		return err
	case c.IsSet("job") && c.Bool("check"):
		return usagef("--check is for this node; leave it out with --job")
	case c.IsSet("job") && c.IsSet("nodelist"):
		return usagef("choose the nodes in one way: --nodelist or --job")
	case (c.IsSet("sbatch") || c.IsSet("wait")) && !c.IsSet("nodelist"):
		return usagef("--sbatch and --wait need --nodelist")
	case c.IsSet("job"):
		return s.probeJob(c, format)
	case c.IsSet("interval"):
		return usagef("--interval needs --job ID")
	case c.Bool("ras"):
		return usagef("--ras needs --job ID")
	case c.IsSet("job-part"):
		return s.probeJobPart(c)
	}
	rules, want, err := s.expectedOfThisNode(c)
	if err != nil && c.Bool("check") {
		return settingsError(err)
	} else if err != nil {
		s.log.Warnf("the node is not compared with the configuration: %s", err)
	}
	if c.IsSet("nodelist") {
		return s.probeNodes(c, format, rules, want)
	}
	topology := probe.Read(c.Context)
	faults := rules.Faults(&topology, want)
	if err := report.WriteProbe(s.stdout, format, topology, faults); err != nil {
		return err
	}
	if c.Bool("check") && slices.ContainsFunc(faults, isError) {
		return errVerdict
	}
	return nil
}

func isError(f result.Finding) bool { return f.Severity == result.Error }

// probeNodes probes the nodes of --nodelist, and says what is wrong with them and where they disagree.
func (s *invocation) probeNodes(
	c *cli.Context, format report.Format, rules *analyze.Rules, want analyze.Expected,
) error {
	where, err := nodeSelection(c)
	if err != nil {
		return err
	}
	if where.Hosts, err = hostlist.Expand(c.String("nodelist")); err != nil {
		return usagef("--nodelist: %w", err)
	} else if where.Hosts == nil {
		return usagef("--nodelist is empty; name the nodes")
	}
	catalog, err := s.loadCatalog(c)
	if err != nil {
		return err
	}
	if where.Partition, where.Options, err = catalog.SlurmSettings(); err != nil {
		return usageError(err)
	}
	where.Options = slices.Concat(where.Options, variableLines("sbatch"), valuesOf(c, "sbatch"))

	ctx, stop := untilInterrupted(c)
	defer stop()
	var probed report.ProbedNodes
	if probed.Nodes, probed.Missed, err = slurm.Probe(ctx, where); err != nil {
		return runStatus(err)
	}
	probed.Findings = rules.FaultsOfNodes(probed.Nodes, want)
	switch err := report.WriteProbedNodes(s.stdout, format, probed); {
	case err != nil:
		return err
	case c.Bool("check") && slices.ContainsFunc(probed.Findings, isError):
		return errVerdict
	case probed.Nodes == nil || c.Bool("check") && len(probed.Missed) > 0:
		return fmt.Errorf("only %d of %d nodes could be probed", len(probed.Nodes), len(where.Hosts))
	}
	return nil
}

// expectedOfThisNode returns the site's severities, and the hardware that the configuration and the flags describe.
func (s *invocation) expectedOfThisNode(c *cli.Context) (rules *analyze.Rules, want analyze.Expected, err error) {
	files, err := s.ruleFiles(c)
	if err == nil {
		rules, err = analyze.LoadRules(nil, files...)
	}
	if err == nil {
		variables, flags := settingsOf(c, clusterFlags)
		config, _ := s.readConfig(c) // ruleFiles has had its error
		want.Hardware, err = config.Hardware(variables, flags)
	}
	if err != nil {
		return nil, analyze.Expected{}, err
	}
	return rules, want, nil
}

// probeJob samples a running job, and says what holds it back.
func (s *invocation) probeJob(c *cli.Context, format report.Format) error {
	where, err := nodeSelection(c)
	if err != nil {
		return err
	}
	interval, err := durationFlag(c, "interval", defaultInterval)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(c)
	defer stop()
	options := slurm.SampleOptions{Job: where.Job, Interval: interval, RAS: c.Bool("ras")}
	samples, err := slurm.Sample(ctx, options, s.log)
	if err != nil {
		return runStatus(err)
	}
	if err := report.WriteOutliers(s.stdout, format, samples); err != nil || len(samples.Nodes) > 0 {
		return err
	}
	return fmt.Errorf("no node of job %s could be sampled", where.Job)
}

// probeJobPart runs in a step of the job that is being sampled, and prints one part of a sample as JSON.
func (s *invocation) probeJobPart(c *cli.Context) error {
	job := os.Getenv("SLURM_JOB_ID")
	switch part := c.String("job-part"); {
	case job != "" && part == "processes":
		return json.NewEncoder(s.stdout).Encode(probe.ReadProcesses(c.Context, job))
	case job != "" && part == "ras":
		return json.NewEncoder(s.stdout).Encode(probe.AskRAS(c.Context, job))
	}
	return usagef("--job-part is for the steps that probe --job starts")
}
