package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"fabricbench/collector"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

func (s *invocation) runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "submit a workload to Slurm, follow it, collect it and report it",
		UsageText: "fabricbench run WORKLOAD... [options]",
		Description: "Ctrl-C cancels the job. The exit status is 1 if the verdict is other than pass or unjudged.\n\n" +
			"Examples:\n" +
			"  fabricbench run nccl-tests --nodes 2\n" +
			"  fabricbench run nccl-tests --nodelist 'node[01-04]' --runtime none --set bin_dir=/opt/nccl-tests/build",
		Flags: withJobFlags(
			&cli.BoolFlag{Name: "detach", Usage: "only submit, and say how to collect later", DisableDefaultText: true},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Value: ".", Usage: "the `DIR` for the log and the script; the nodes must share it"},
			formatFlag(),
		),
		Action: s.run,
	}
}

func (s *invocation) run(c *cli.Context) error {
	if c.NArg() == 0 {
		return usagef("run needs a workload, as in `fabricbench run nccl-tests`")
	}
	format, err := reportFormat(c, collector.Text)
	if err != nil {
		return err
	}
	// Wrong settings are refused before Slurm is asked anything, and a bad database before the wait in the queue.
	rendered, err := s.renderAll(c, nil)
	if err != nil {
		return err
	}
	for _, job := range rendered {
		if job.Target != "slurm" {
			return usagef("run submits to Slurm only; for the target %s use `fabricbench render %s -o DIR`, which says how to start the job", job.Target, job.Workload)
		}
	}
	rules, err := s.loadRules(c)
	if err != nil {
		return err
	}
	if forced := sbatch.ClusterSettings(c.Context); forced != nil {
		if rendered, err = s.renderAll(c, forced); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	// Ctrl-C also ends a `| tee`, and writing to it must not end us before the rows are collected.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if c.Bool("detach") {
		return runStatus(s.detach(ctx, c, rendered, format))
	}
	db, err := s.openDatabase(c)
	if err != nil {
		return err
	}
	defer db.Close()

	var jobs []result.Job
	for _, one := range rendered {
		var collected []result.Job
		collected, err = s.runOne(ctx, c, one, db, collector.Options{Rules: rules})
		if jobs = append(jobs, collected...); err != nil {
			break
		}
	}
	if len(jobs) > 0 {
		s.log.Info("\n")
		report := collector.Report{Format: format, Detail: true, OmitRows: sameDestination(s.stdout, s.stderr)}
		err = errors.Join(err, report.Write(s.stdout, jobs))
	}
	return cmp.Or(runStatus(err), checkVerdicts(jobs))
}

func (s *invocation) submit(ctx context.Context, c *cli.Context, rendered *templates.Job) (*sbatch.Job, error) {
	s.warn(rendered)
	job, err := sbatch.Submit(ctx, rendered, c.String("output"), s.log)
	if err == nil {
		s.log.Infof("submitted job %s; its script is %s", job.ID, job.Script)
	}
	return job, err
}

// runOne returns whatever the job left, even along with an error.
func (s *invocation) runOne(ctx context.Context, c *cli.Context, rendered *templates.Job, db *collector.Database, options collector.Options) ([]result.Job, error) {
	job, err := s.submit(ctx, c, rendered)
	if err != nil {
		return nil, err
	}
	hasLog, followErr := job.Follow(ctx, s.stderr)
	if !hasLog {
		return nil, followErr
	}
	_, collectErr := db.Collect(c.Context, []string{job.Log}, options)
	// Only the database knows what has changed on the nodes, but one that fails now must not cost the report.
	if jobs, err := db.Find(c.Context, job.Log); collectErr == nil && err == nil && len(jobs) == 1 {
		return jobs, followErr
	}
	jobs, readErr := collector.Read(c.Context, []string{job.Log}, options)
	return jobs, errors.Join(followErr, cmp.Or(readErr, collectErr))
}

// runStatus gives the errors of running a job their exit status.
func runStatus(err error) error {
	switch {
	case errors.Is(err, sbatch.ErrRefused):
		return usageError(err)
	case errors.Is(err, sbatch.ErrInterrupted) || errors.Is(err, sbatch.ErrNeverRan):
		return statusError{err, exitVerdict}
	}
	return err
}
