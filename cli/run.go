package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"fabricbench/sbatch"
	"fabricbench/templates"
)

func (s *invocation) runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "start a workload on the cluster, follow it, collect it and report it",
		UsageText: "fabricbench run WORKLOAD|SUITE... [options]",
		Description: "Ctrl-C cancels the job. The exit status is 1 if the verdict is other than pass or unjudged.\n\n" +
			"Examples:\n" +
			"  fabricbench run nccl-tests --nodes 2\n" +
			"  fabricbench run acceptance --profile nebius-h100 --partition gpu\n" +
			"  fabricbench run nccl-tests --nodes 2,4,8 --vary NCCL_ALGO=Ring,Tree\n" +
			"  fabricbench run nccl-tests --nodelist 'node[01-04]' --runtime none --set bin_dir=/opt/nccl-tests/build",
		Flags:  withJobFlags(append(submitFlags(), sweepFlags("for the suite acceptance")...)...),
		Action: s.run,
	}
}

// submitFlags returns the flags of the commands that submit a job and report it.
func submitFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("detach", "only submit, and say how to collect later"),
		&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Value: ".",
			Usage: "the `DIR` for the log and the script; Slurm's nodes must share it"},
		formatFlag(reportFormats),
		dryRunFlag(),
	}
}

func (s *invocation) run(c *cli.Context) error {
	if c.NArg() == 0 {
		return usagef("run needs a workload, as in `fabricbench run nccl-tests`")
	}
	layout, err := s.newReport(c, "", reportFormats)
	if err != nil {
		return err
	}
	if catalog, err := s.loadCatalog(c); err == nil && c.NArg() == 1 && catalog.IsAcceptance(c.Args().First()) {
		return s.runSweep(c, layout, true)
	}
	for _, flag := range sweepFlags("") {
		if name := flag.Names()[0]; c.IsSet(name) && name != "wait" {
			return usagef("--%s is for `fabricbench sweep` and `fabricbench run acceptance` only", name)
		}
	}
	wait, err := durationFlag(c, "wait", 0)
	if err != nil {
		return err
	}
	// Wrong settings and a bad database are refused before the wait in the queue.
	render := func(forced []templates.Setting) ([]*templates.RenderedJob, error) {
		return s.renderJobs(c, newMatrixID(), forced)
	}
	rendered, scheduler, err := s.renderForScheduler(c.Context, schedulerOptions{wait: wait}, render)
	if err != nil {
		return err
	}
	if c.IsSet("wait") && rendered[0].Target != "mpijob" {
		return usagef("--wait is for `fabricbench sweep` and `fabricbench run acceptance` only, " +
			"unless the target is mpijob")
	}
	if c.Bool("dry-run") {
		for _, job := range rendered {
			s.warn(job)
		}
		const lastLine = "Nothing was submitted. `fabricbench render` with the same options prints the script."
		return s.writeAs(layout.Format, newJobPlan(rendered, lastLine))
	}
	for _, job := range rendered {
		if job.Missing != nil {
			return usageError(job.Missing)
		}
	}
	options, err := s.judgingOptions(c, true)
	if err != nil {
		return err
	}
	if queue, err := queueOf(scheduler, rendered[0]); err == nil {
		if err := queue.Prepare(rendered); err != nil {
			return runStatus(err)
		}
	} else if c.Bool("detach") {
		return err
	}
	ctx, stop := untilCancelled(c)
	defer stop()
	if _, isQueue := scheduler.(sbatch.Queue); !isQueue && !signal.Ignored(syscall.SIGHUP) {
		// The job cannot go on without this command, so the loss of the terminal cancels it.
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	if c.Bool("detach") {
		return runStatus(s.detach(ctx, c, scheduler, rendered, layout.Format))
	}
	db, err := s.openDatabase(c)
	if err != nil {
		return err
	}
	defer db.Close()

	ran := &ranJobs{db: db, options: options}
	for i, one := range rendered {
		if one.InMatrix {
			s.log.Infof("%d of %d: %s", i+1, len(rendered), one.Title())
		}
		if err = s.runOne(ctx, c, scheduler, one, ran); err != nil {
			break
		}
	}
	if len(ran.logs.IDs) == 0 {
		return runStatus(err)
	}
	found, readErr := s.loadForReport(c.Context, ran, layout)
	return cmp.Or(runStatus(errors.Join(err, readErr, layout.Write(s.stdout, found))), checkVerdicts(found.Jobs))
}

func (s *invocation) submit(
	ctx context.Context, c *cli.Context, scheduler sbatch.Scheduler, rendered *templates.RenderedJob,
) (sbatch.Job, error) {
	s.warn(rendered)
	job, err := scheduler.Submit(ctx, rendered, c.String("output"))
	if err == nil {
		s.log.Infof("submitted job %s; its script is %s", job.Submission().ID, job.Submission().Script)
	}
	return job, err
}

// runOne submits a job and follows it. It collects whatever the job has logged, also after an error.
func (s *invocation) runOne(
	ctx context.Context, c *cli.Context, scheduler sbatch.Scheduler, rendered *templates.RenderedJob, ran *ranJobs,
) error {
	job, err := s.submit(ctx, c, scheduler, rendered)
	if err != nil {
		return err
	}
	progress := s.stderr
	if rendered.InMatrix { // the rows of many jobs would hide the progress
		progress = io.Discard
	}
	hasLog, followErr := job.Follow(ctx, progress)
	if !hasLog {
		return followErr
	}
	return errors.Join(followErr, ran.collect(c.Context, job.Submission().ID, job.Submission().Log))
}
