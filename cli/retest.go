package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/fleet"
	"fabricbench/collector/grade"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/query"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
	"fabricbench/sbatch/sweep"
)

func (s *invocation) retestCommand() *cli.Command {
	flags := slices.DeleteFunc(append(submitFlags(), sweepFlags("")...), func(flag cli.Flag) bool {
		return slices.Contains([]string{"detach", "reservation"}, flag.Names()[0])
	})
	return &cli.Command{
		Name:      "retest",
		Usage:     "test drained nodes against good partners, and return those that pass to service",
		UsageText: "fabricbench retest [--resume] [options] HOSTLIST",
		Description: "It tests each node alone, on every rail, and with the test that it has failed.\n" +
			"No other job can start on the node meanwhile, even if this command is killed; a rerun cleans up.\n" +
			"The partners are idle nodes of the same partition, or of --nodelist.\n" +
			"Under Slurm it takes the rights to resume a node. The exit status is 1 unless every node passes.\n\n" +
			"Examples:\n" +
			"  fabricbench retest node07\n" +
			"  fabricbench retest 'node[07,12]' --resume",
		Flags: withJobFlags(append(flags,
			switchFlag("resume", "return the nodes that pass to service"),
			switchFlag("drain", "drain a named node that fails, even if it was in service"),
		)...),
		Action: s.retest,
	}
}

func (s *invocation) retest(c *cli.Context) error {
	hosts, err := hostlist.Expand(strings.Join(c.Args().Slice(), ","))
	switch {
	case err != nil:
		return usageError(err)
	case len(hosts) == 0:
		return usagef("retest needs the nodes to test, as in `fabricbench retest node07`")
	case c.IsSet("nodes"):
		return usagef("retest chooses how many partners it needs; leave out --nodes")
	}
	layout, err := s.newReport(c, "", reportFormats)
	if err != nil {
		return err
	}
	options, err := s.judgingOptions(c, true)
	if err != nil {
		return err
	}
	request, err := s.retestRequest(c, options.Standards)
	if err != nil {
		return err
	}
	if c.Bool("dry-run") {
		return s.planRetest(c, request, hosts, layout.Format)
	}
	db, err := s.openDatabase(c)
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, stop := untilCancelled(c)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // the hold must be released without a terminal too
	if request.Standards, err = options.Standards.Pack(ctx, db); err != nil {
		return err
	}
	ran := &ranJobs{db: db, options: options}
	known, err := s.knownNodes(c, request, ran)
	if err != nil {
		return err
	}
	retest, err := request.Retest(ctx, hosts, known)
	if err != nil {
		return runStatus(err)
	}

	outcome, runErr := request.Run(ctx, s.stderr)
	stored := s.storeRetest(c.Context, ran, outcome, layout)
	judged := stored.job
	if stored.err != nil || ctx.Err() != nil && judged != nil && judged.Sweep != nil && judged.Sweep.Finished {
		judged = nil // after Ctrl-C the user wants no node resumed
	}
	ending := sweep.Ending{Resume: c.Bool("resume"), Drain: c.Bool("drain")}
	retested, endErr := retest.End(judged, stored.nodes, ending)
	writeErr := s.writeRetest(layout, stored, retested)
	if err := errors.Join(endErr, stored.err, writeErr); err != nil {
		return errors.Join(err, runErr)
	}
	return cmp.Or(runStatus(runErr), checkRetested(stored.job, retested))
}

// retestRequest returns the request of a retest, which always has a job of its own.
func (s *invocation) retestRequest(c *cli.Context, standards *grade.Standards) (*sweep.Request, error) {
	request, err := s.sweepRequest(c, false, standards, schedulerOptions{})
	if err != nil {
		return nil, err
	}
	_, canHold := request.Scheduler.(sbatch.Holder)
	for _, name := range []string{"resume", "drain"} {
		if c.Bool(name) && !canHold {
			return nil, usagef("nothing schedules the hosts of the target %s, so none is drained; leave out --%s",
				request.Scripts.Target, name)
		}
	}
	s.warn(&request.Scripts.RenderedJob)
	if c.Bool("dry-run") {
		return request, nil
	}
	return request, usageError(request.Scripts.Missing)
}

// planRetest prints what a retest would do.
func (s *invocation) planRetest(c *cli.Context, request *sweep.Request, hosts []string, format report.Format) error {
	known, err := s.storedNodes(c)
	if err != nil {
		return err
	}
	plan, err := request.DryRunRetest(c.Context, hosts, known)
	if err != nil {
		return runStatus(err)
	}
	return s.writeAs(format, plan)
}

// storedRetest is a retest's sweep as the database has it.
type storedRetest struct {
	found *query.Found
	job   *result.Job // nil if it never ran
	nodes fleet.Nodes
	err   error
}

func (s *invocation) storeRetest(
	ctx context.Context, ran *ranJobs, outcome sweep.Outcome, layout *report.Report,
) (stored storedRetest) {
	if outcome.Log == "" {
		return stored
	}
	collectErr := ran.collect(ctx, outcome.JobID, outcome.Log)
	found, readErr := s.loadForReport(ctx, ran, layout)
	jobs, loadErr := found.Load(found.Jobs, query.WithRows)
	if len(jobs) > 0 {
		stored.found, stored.job = found, &jobs[0]
	}
	nodes, nodesErr := query.Nodes(ctx, ran.db, fleet.DefaultStaleAfter)
	stored.nodes = nodes
	stored.err = errors.Join(collectErr, readErr, loadErr, nodesErr)
	return stored
}

// writeRetest writes the sweep's report, and then a line for each named node. Where the format has no place for those
// lines, they go to the standard error.
func (s *invocation) writeRetest(layout *report.Report, stored storedRetest, retested []sweep.Retested) (err error) {
	if layout.Format == report.JSON {
		answer := sweepJSON(cmp.Or(stored.job, &result.Job{Verdict: result.Incomplete}), []string{})
		answer.Retested = retested
		for _, node := range retested {
			if node.Service == sweep.Drained {
				answer.Drained = append(answer.Drained, node.Host)
			}
		}
		return report.IndentedJSON(s.stdout, answer)
	}
	if stored.job != nil {
		err = layout.Write(s.stdout, stored.found)
	}
	out := s.stderr
	if layout.Format == report.Text {
		out = s.stdout
	}
	for _, node := range retested {
		line := textutil.Printable(node.String())
		if stored.job != nil && stored.job.Simulated {
			line += " [simulated]"
		}
		err = cmp.Or(err, printLines(out, line))
	}
	return err
}

// checkRetested returns errVerdict unless every node has passed and was resumed as asked, and no partner has failed.
func checkRetested(job *result.Job, retested []sweep.Retested) error {
	fallsShort := func(r sweep.Retested) bool { return r.Outcome != sweep.Passed || r.Service == sweep.DrainedAnew }
	if slices.ContainsFunc(retested, fallsShort) || !job.Verdict.OK() {
		return errVerdict
	}
	return nil
}
