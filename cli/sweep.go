package cli

import (
	"cmp"
	"errors"
	"math"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"fabricbench/collector"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/sweep"
	"fabricbench/templates"
)

const (
	defaultStepTimeout = 90 * time.Second
	defaultSweepWait   = 5 * time.Minute
	defaultDrainLimit  = "10%"
)

func (s *invocation) sweepCommand() *cli.Command {
	return &cli.Command{
		Name:      "sweep",
		Usage:     "find the bad nodes, NICs and switches of a partition or a list of nodes",
		UsageText: "fabricbench sweep [--partition NAME | --nodelist LIST] [options]",
		Description: "It tests the idle nodes alone and in pairs, in one job that outlives the terminal; inside an allocation it uses that.\n" +
			"Ctrl-C cancels the job and keeps the finished rounds. The exit status is 1 if it finds a fault or cannot decide.\n\n" +
			"Examples:\n" +
			"  fabricbench sweep --partition gpu\n" +
			"  fabricbench sweep --nodelist 'node[01-16]' --runtime none --set bin_dir=/opt/nccl-tests/build --drain\n" +
			"  fabricbench sweep --history",
		Flags: withJobFlags(append(append(submitFlags(), sweepFlags("")...),
			&cli.BoolFlag{Name: "drain", Usage: "drain the bad nodes, each with its reason", DisableDefaultText: true},
			&cli.StringFlag{Name: "drain-limit", Usage: "drain none if over this `SHARE` of the cluster would be out on fabricbench's word", DefaultText: defaultDrainLimit + ", or one node"},
			&cli.BoolFlag{Name: "history", Usage: "only list the nodes that past sweeps have found bad", DisableDefaultText: true},
			&cli.StringFlag{Name: "drive", Hidden: true}, // what the job runs
		)...),
		Action: s.sweep,
	}
}

// sweepFlags are those that an acceptance takes too.
func sweepFlags(category string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "step-timeout", Usage: "a step that takes over this `TIME` has hung", DefaultText: "90s"},
		&cli.StringFlag{Category: category, Name: "wait", Usage: "queue for up to this `TIME`", DefaultText: "5m"},
		&cli.StringFlag{Category: category, Name: "reservation", Usage: "sweep the nodes of the reservation of this `NAME`"},
		&cli.StringFlag{Category: category, Name: "oversubscription", Usage: "the `RATIO` by which the fabric is thinner above the leaves, such as 2", DefaultText: "1"},
		&cli.BoolFlag{Category: category, Name: "dry-run", Usage: "only print the plan", DisableDefaultText: true},
	}
}

func (s *invocation) sweep(c *cli.Context) error {
	switch {
	case c.NArg() > 0:
		return usagef("sweep takes no argument; name the nodes with --nodelist %s, or give --partition", shellWord(c.Args().First()))
	case c.IsSet("drive"):
		ctx, stop := untilCancelled(c)
		defer stop()
		if sweep.Drive(ctx, c.String("drive"), s.stdout) != nil {
			return errVerdict // the log has the reason
		}
		return nil
	case c.Bool("history"):
		format, err := textOrJSON(c)
		if err != nil {
			return err
		}
		db := s.databaseIfAny(c)
		defer db.Close()
		return db.WriteOffenders(c.Context, s.stdout, format)
	case c.Bool("drain") && c.Bool("detach"):
		return usagef("--drain needs this command to wait for the result; leave out --detach")
	}
	report, err := s.newReport(c, "", reportFormats)
	if err != nil {
		return err
	}
	return s.runSweep(c, report, false)
}

// sweepRequest refuses wrong settings before Slurm is asked anything.
func (s *invocation) sweepRequest(c *cli.Context, acceptance bool) (r *sweep.Request, err error) {
	r = &sweep.Request{Acceptance: acceptance, Dir: c.String("output"), Allocation: os.Getenv("SLURM_JOB_ID"), Log: s.log}
	if r.StepTimeout, err = durationFlag(c, "step-timeout", defaultStepTimeout); err != nil {
		return nil, err
	}
	if r.Wait, err = durationFlag(c, "wait", defaultSweepWait); err != nil {
		return nil, err
	}
	ratio := cmp.Or(flagOrVariable(c, "oversubscription"), "1")
	if r.Oversubscription, err = strconv.ParseFloat(strings.TrimSuffix(ratio, ":1"), 64); err != nil || math.IsNaN(r.Oversubscription) || r.Oversubscription < 1 || r.Oversubscription > 100 {
		return nil, usagef("--oversubscription takes a ratio from 1 to 100, such as 2 or 3:1, not %q", ratio)
	}
	catalog, err := s.loadCatalog(c)
	if err != nil {
		return nil, err
	}
	layers := jobSettings(c)
	if name := flagOrVariable(c, "reservation"); name != "" {
		layers = append(layers, []templates.Setting{{Key: "sbatch", Value: "--reservation=" + name, Origin: "--reservation"}})
	}
	if r.Scripts, err = catalog.RenderSweep(acceptance, layers...); err == nil {
		if forced := sbatch.ClusterSettings(c.Context); forced != nil {
			r.Scripts, err = catalog.RenderSweep(acceptance, append(layers, forced)...)
		}
	}
	if err != nil {
		return nil, usageError(err)
	}
	if c.IsSet("nodes") { // a configuration's count is meant for single jobs
		r.Limit = r.Scripts.Needs.Nodes
	}
	r.RuleFiles, _ = ruleFiles(c) // the configuration has been read
	program, err := os.Executable()
	r.Driver = []string{program, "sweep", "--drive"}
	return r, err
}

func drainLimit(c *cli.Context) (float64, error) {
	given := cmp.Or(flagOrVariable(c, "drain-limit"), defaultDrainLimit)
	number, isPercent := strings.CutSuffix(given, "%")
	if percent, err := strconv.ParseFloat(number, 64); err == nil && isPercent && percent > 0 && percent <= 100 {
		return percent, nil
	}
	return 0, usagef("--drain-limit takes a share of the cluster such as 10%%, not %q", given)
}

func (s *invocation) runSweep(c *cli.Context, report *collector.Report, acceptance bool) error {
	limit, err := drainLimit(c)
	if err != nil {
		return err
	}
	request, err := s.sweepRequest(c, acceptance)
	if err != nil {
		return err
	}
	s.warn(&request.Scripts.Job)
	var options collector.Options
	if options.Rules, err = s.loadRules(c); err != nil {
		return err
	}
	if options.Standards, err = s.loadStandards(c, true); err != nil {
		return err
	}
	ctx, stop := untilCancelled(c)
	defer stop()
	switch {
	case c.Bool("dry-run"):
		plan, err := request.DryRun(ctx)
		if err != nil {
			return runStatus(err)
		}
		return s.writeAs(map[bool]collector.Format{true: collector.JSON, false: collector.Text}[report.Format == collector.JSON], plan)
	case c.Bool("detach") && request.Allocation != "":
		return usagef("inside an allocation there is nothing to submit; leave out --detach")
	}
	db, err := s.openDatabase(c)
	if err != nil {
		return err
	}
	defer db.Close()
	if request.Standards, err = options.Standards.Pack(ctx, db); err != nil {
		return err
	}
	if c.Bool("detach") {
		job, err := request.Submit(ctx)
		if err != nil {
			return runStatus(err)
		}
		return s.nameSubmitted(c, []*sbatch.Job{job}, report.Format)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // without the terminal, the result still goes into the database

	log, err := request.Run(ctx, s.stderr)
	if log == "" {
		return runStatus(err)
	}
	var logs collector.Selection
	err = errors.Join(err, collectInto(c, db, log, options, &logs))
	jobs, readErr := s.jobsJustRun(c, report, db, logs, options)
	if err = errors.Join(err, readErr); len(jobs) == 0 {
		return runStatus(err)
	}
	job, drained := &jobs[0], []string{}
	if c.Bool("drain") && job.Sweep != nil {
		hosts, drainErr := sweep.Drain(c.Context, job, limit)
		if drained, err = append(drained, hosts...), errors.Join(err, drainErr); hosts != nil {
			s.log.Infof("drained %s; to undo: scontrol update nodename=%s state=resume\n\n", result.CompressHosts(hosts), shellWord(result.CompressHosts(hosts)))
		}
	}
	if report.Format == collector.JSON && !acceptance {
		err = errors.Join(err, s.writeJSON(sweepJSON(job, drained)))
	} else {
		err = errors.Join(err, report.Write(s.stdout, jobs))
	}
	return cmp.Or(runStatus(err), checkVerdicts(jobs))
}

// sweepJSON has the sweep's own keys at the top. A job whose driver never started has tested nothing.
func sweepJSON(job *result.Job, drained []string) any {
	none := []string{}
	return struct {
		Schema    int            `json:"schema"`
		ID        string         `json:"id"`
		Path      string         `json:"path"`
		Verdict   result.Verdict `json:"verdict"`
		Simulated bool           `json:"simulated,omitempty"`
		*result.Sweep
		Drained  []string         `json:"drained_nodes"`
		Findings []result.Finding `json:"findings"`
		Runs     []result.Run     `json:"runs"`
	}{1, job.ID, job.Path, job.Verdict, job.Simulated, cmp.Or(job.Sweep, &result.Sweep{BadNodes: none, HealthyNodes: none}), drained, job.Findings, job.Runs}
}
