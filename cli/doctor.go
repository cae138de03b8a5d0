package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"fabricbench/sbatch"
	"fabricbench/sbatch/doctor"
	"fabricbench/templates"
)

const defaultWorkload = "nccl-tests"

func (s *invocation) doctorCommand() *cli.Command {
	return &cli.Command{
		Name:      "doctor",
		Usage:     "check that a job can run on this cluster, before you submit it",
		UsageText: "fabricbench doctor [WORKLOAD...] [options]",
		Description: "Give it the options that you would give run; the default workload is " + defaultWorkload + ".\n" +
			"It checks the nodes that the job would get, starts the image on two of them, and connects two ranks.\n" +
			"The exit status is 1 if a check failed or was skipped.\n\n" +
			"Examples:\n" +
			"  fabricbench doctor\n" +
			"  fabricbench doctor uccl-ep --profile aws-p5 --nodelist 'node[01-04]' -o /shared/logs",
		Flags: withJobFlags(
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Value: ".",
				Usage: "the `DIR` that the job's log would go to"},
			waitFlag(),
			&cli.StringFlag{Name: "job", Usage: "look at the nodes of your running job of this `ID` instead"},
			textOrJSONFlag(),
			dryRunFlag(),
		),
		Action: s.doctor,
	}
}

func (s *invocation) doctor(c *cli.Context) error {
	format, err := textOrJSON(c)
	if err != nil {
		return err
	}
	where, err := nodeSelection(c)
	if err != nil {
		return err
	}
	options := schedulerOptions{where: where}
	options.wait, _ = durationFlag(c, "wait", 0) // it has been checked
	ctx, stop := untilInterrupted(c)
	defer stop()
	jobs, scheduler, err := s.jobsToCheck(ctx, c, options)
	if err != nil {
		return err
	}
	if c.Bool("dry-run") {
		const lastLine = "doctor would check these nodes, and connect two ranks on them. Nothing was checked."
		return s.writeAs(format, newJobPlan(jobs, lastLine))
	}
	report, err := doctor.Check(ctx, scheduler, jobs, c.String("output"), s.log)
	if err != nil {
		return runStatus(err)
	}
	if err := s.writeAs(format, report); err != nil || !report.Failed && !report.Incomplete {
		return err
	}
	return errVerdict
}

// jobsToCheck renders the jobs as run would.
func (s *invocation) jobsToCheck(
	ctx context.Context, c *cli.Context, options schedulerOptions,
) ([]*templates.RenderedJob, sbatch.Scheduler, error) {
	catalog, err := s.loadCatalog(c)
	if err != nil {
		return nil, nil, err
	}
	workloads := c.Args().Slice()
	if len(workloads) == 0 {
		workloads = []string{defaultWorkload}
	}
	render := func(forced []templates.Setting) ([]*templates.RenderedJob, error) {
		jobs, err := catalog.Render("", workloads, append(jobSettings(c), forced)...)
		return jobs, usageError(err)
	}
	jobs, scheduler, err := s.renderForScheduler(ctx, options, render)
	for _, job := range jobs {
		for _, warning := range job.Warnings {
			s.log.Warn(warning)
		}
	}
	return jobs, scheduler, err
}
