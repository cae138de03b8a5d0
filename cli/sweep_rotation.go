package cli

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/fleet"
	"fabricbench/collector/ingest"
	"fabricbench/collector/query"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
	"fabricbench/sbatch/sweep"
	"fabricbench/templates"
)

// sweepSize reads a sweep's --nodes, which is 0 if it is not given. A configuration's count is meant for single jobs.
func sweepSize(c *cli.Context) (int, error) {
	if !c.IsSet("nodes") {
		return 0, nil
	}
	size, err := strconv.Atoi(c.String("nodes"))
	if err != nil || size < 1 {
		return 0, usagef("a sweep's --nodes takes one number, such as 8, not %q", c.String("nodes"))
	}
	return size, nil
}

// withoutSize removes --nodes from the settings of the flags, where it would contradict a longer --nodelist.
func withoutSize(layers [][]templates.Setting) [][]templates.Setting {
	flags := &layers[len(layers)-1]
	*flags = slices.DeleteFunc(*flags, func(s templates.Setting) bool { return s.Key == "nodes" })
	return layers
}

// rotate makes a request a rotation. For a dry run ran has no database, and the one on disk is only read.
func (s *invocation) rotate(c *cli.Context, request *sweep.Request, ran *ranJobs) (err error) {
	var known fleet.Nodes
	if ran.db != nil {
		known, err = s.knownNodes(c, request, ran)
	} else {
		known, err = s.storedNodes(c)
	}
	if err != nil {
		return err
	}
	return runStatus(request.Rotate(c.Context, known, flagOrVariable(c, "wait") != ""))
}

// storedNodes returns the nodes of the database, if there is one. It stores nothing.
func (s *invocation) storedNodes(c *cli.Context) (fleet.Nodes, error) {
	db := s.databaseIfAny(c)
	defer db.Close()
	return query.Nodes(c.Context, db, fleet.DefaultStaleAfter)
}

// knownNodes returns the database's nodes, after it has stored the earlier jobs whose commands did not.
func (s *invocation) knownNodes(c *cli.Context, request *sweep.Request, ran *ranJobs) (fleet.Nodes, error) {
	path, _ := s.databasePath(c) // it has been opened
	request.Database, _ = filepath.Abs(path)
	request.CollectEarlier(func(id, log string) error {
		return ingest.CollectJob(c.Context, ran.db, id, log, ran.options)
	})
	return query.Nodes(c.Context, ran.db, fleet.DefaultStaleAfter)
}

// unsweptStatus gives the error of a sweep that has not run its exit status. A rotation that has given way is no error.
func (s *invocation) unsweptStatus(err error, format report.Format) error {
	if !errors.Is(err, sweep.ErrBusy) {
		return runStatus(err)
	}
	s.log.Info(err)
	if format == report.JSON {
		answer := sweepJSON(&result.Job{Verdict: result.Unjudged}, []string{})
		answer.Summary = err.Error()
		return report.IndentedJSON(s.stdout, answer)
	}
	return nil
}
