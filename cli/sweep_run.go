package cli

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/query"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/sweep"
)

// runSweep runs a sweep and reports it, for `sweep` and for `run acceptance`.
func (s *invocation) runSweep(c *cli.Context, layout *report.Report, acceptance bool) error {
	limit, err := drainLimit(c)
	if err != nil {
		return err
	}
	options, err := s.judgingOptions(c, true)
	if err != nil {
		return err
	}
	request, err := s.sweepRequest(c, acceptance, options.Standards, whereToSweep(c))
	if err != nil {
		return err
	}
	drainer, canDrain := request.Scheduler.(sbatch.Drainer)
	if c.Bool("drain") && !canDrain {
		return usagef("nothing schedules the hosts of the target %s, so they cannot be drained; "+
			"leave out --drain, and take the bad hosts off your list", request.Scripts.Target)
	} else if c.Bool("drain") {
		request.DrainLimit = limit
	}
	if missing := request.Scripts.Missing; missing != nil && !c.Bool("dry-run") {
		return usageError(missing)
	}
	s.warn(&request.Scripts.RenderedJob)
	if acceptance {
		request.Thresholds = options.Standards.Thresholds()
	}
	ctx, stop := untilCancelled(c)
	defer stop()
	isRotation := request.Limit > 0 && !acceptance
	if c.Bool("dry-run") {
		if isRotation {
			if err := s.rotate(c, request, &ranJobs{}); err != nil {
				return err
			}
		}
		plan, err := request.DryRun(ctx)
		if err != nil {
			return runStatus(err)
		}
		return s.writeAs(layout.Format, plan)
	}
	queue, err := queueOf(request.Scheduler, &request.Scripts.RenderedJob)
	if err != nil && c.Bool("detach") {
		return err
	}
	db, err := s.openDatabase(c)
	if err != nil {
		return err
	}
	defer db.Close()
	if request.Standards, err = options.Standards.Pack(ctx, db); err != nil {
		return err
	}
	ran := &ranJobs{db: db, options: options}
	if isRotation {
		if err := s.rotate(c, request, ran); err != nil {
			return err
		}
	}
	if c.Bool("detach") {
		job, err := request.Submit(ctx, queue)
		if err != nil {
			return s.unsweptStatus(err, layout.Format)
		}
		return s.printSubmitted(c, []sbatch.Submission{job.Submission()}, layout.Format)
	}
	// If the terminal is lost, the result still goes into the database.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)

	outcome, err := request.Run(ctx, s.stderr)
	if outcome.Log == "" {
		return s.unsweptStatus(err, layout.Format)
	}
	if hosts := hostlist.Compress(outcome.Drained); hosts != "" {
		s.log.Infof("drained %s; to undo: %s", hosts, drainer.ResumeCommand(outcome.Drained))
	}
	err = errors.Join(ran.collect(c.Context, outcome.JobID, outcome.Log), err)
	found, readErr := s.loadForReport(c.Context, ran, layout)
	jobs, loadErr := found.Load(found.Jobs, query.WithRows)
	if err = errors.Join(readErr, loadErr, err); len(jobs) == 0 {
		return runStatus(err)
	}
	if layout.Format == report.JSON && !acceptance {
		answer := sweepJSON(&jobs[0], append([]string{}, outcome.Drained...))
		err = errors.Join(err, report.IndentedJSON(s.stdout, answer))
	} else {
		err = errors.Join(err, layout.Write(s.stdout, found))
	}
	return cmp.Or(runStatus(err), checkVerdicts(found.Jobs))
}

// sweepAnswer is what `sweep --format json` and `retest --format json` print.
type sweepAnswer struct {
	Schema    int            `json:"schema"`
	ID        string         `json:"id"`
	Path      string         `json:"path"`
	Verdict   result.Verdict `json:"verdict"`
	Simulated bool           `json:"simulated,omitempty"`
	*result.Sweep
	Drained  []string         `json:"drained_nodes"`
	Retested []sweep.Retested `json:"retested_nodes,omitempty"`
	Findings []result.Finding `json:"findings"`
	Runs     []result.Run     `json:"runs"`
}

// sweepJSON returns the answer for a job. One whose driver never started gets empty lists.
func sweepJSON(job *result.Job, drained []string) sweepAnswer {
	none := []string{}
	unstarted := &result.Sweep{
		BadNodes: none, HealthyNodes: none, UndecidedNodes: none, UntestedNodes: none, BadSwitches: none, Exclude: none,
		Nodes: []result.SweepNode{}, Passes: []result.SweepPass{}, Steps: []result.SweepStep{},
	}
	return sweepAnswer{
		Schema: 1, ID: job.ID, Path: job.Path, Verdict: job.Verdict, Simulated: job.Simulated,
		Sweep: cmp.Or(job.Sweep, unstarted), Drained: drained, Findings: job.Findings, Runs: job.Runs,
	}
}
