package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/urfave/cli/v2"

	"fabricbench/collector"
	"fabricbench/collector/result"
)

func (s *invocation) reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "show a summary of many jobs, or the table of one",
		UsageText: "fabricbench report [JOB|PATH...] [options]",
		Description: "A PATH (a log, a folder, or - for standard input) is read directly, without a database. A JOB\n" +
			"(an id, or the name of a collected log) comes from the database, as all jobs do if none is named.\n\n" +
			"Examples:\n" +
			"  fabricbench report .\n" +
			"  fabricbench report 4711 --format json",
		Flags: withSiteFlags(
			formatFlag(), workersFlag(),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`; a name that ends in .json implies that format"},
			&cli.BoolFlag{Name: "all", Usage: "list every job, not one screen of them", DisableDefaultText: true},
			&cli.BoolFlag{Name: "check", Usage: "exit 1 if a verdict is other than pass or unjudged", DisableDefaultText: true},
		),
		Action: s.report,
	}
}

func (s *invocation) report(c *cli.Context) error {
	output, implied := c.String("output"), collector.Text
	if filepath.Ext(output) == ".json" {
		implied = collector.JSON
	}
	format, err := reportFormat(c, implied)
	if err != nil {
		return err
	}
	report := collector.Report{Format: format, All: c.Bool("all")}

	// What could be read is reported even if something else could not.
	jobs, readErr := s.jobsToReport(c, &report)
	if len(jobs) == 0 && readErr != nil {
		return readErr
	}
	if output == "" {
		err = report.Write(s.stdout, jobs)
	} else {
		err = s.saveReport(c, output, report, jobs)
	}
	if err = errors.Join(readErr, err); err != nil || !c.Bool("check") {
		return err
	}
	if len(jobs) == 0 {
		return errors.New("there is no job to check")
	}
	return checkVerdicts(jobs)
}

func (s *invocation) saveReport(c *cli.Context, path string, report collector.Report, jobs []result.Job) error {
	if existing, err := os.Stat(path); err == nil {
		var namesakes []result.Job
		if c.NArg() == 0 { // a summary has not loaded every job
			namesakes, _ = s.findCollected(c, filepath.Base(path))
		}
		database, _ := s.databasePath(c) // a broken configuration does not matter to a report from logs
		sources := []string{database}
		for _, job := range append(namesakes, jobs...) {
			sources = append(sources, job.Path)
		}
		for _, source := range sources {
			if info, err := os.Stat(source); err == nil && os.SameFile(existing, info) {
				return usagef("-o %s would overwrite a log or the database; name another file", path)
			}
		}
	}
	var text bytes.Buffer
	if err := report.Write(&text, jobs); err != nil {
		return err
	}
	return replaceFile(path, text.Bytes(), 0o666)
}

func (s *invocation) jobsToReport(c *cli.Context, report *collector.Report) ([]result.Job, error) {
	if c.NArg() == 0 {
		db, err := s.openExistingDatabase(c)
		if err != nil {
			return nil, err
		}
		defer db.Close()
		return db.Select(c.Context, report)
	}

	var paths []string
	var jobs []result.Job
	var errs []error
	for _, name := range c.Args().Slice() {
		if _, err := os.Lstat(name); name == "-" || !errors.Is(err, fs.ErrNotExist) {
			paths = append(paths, name)
			continue
		}
		found, err := s.findCollected(c, name)
		jobs, errs = append(jobs, found...), append(errs, err)
	}
	if len(paths) > 0 {
		options, err := s.readingOptions(c)
		if err != nil {
			return nil, err
		}
		options.Brief = report.Format == collector.Text
		read, err := collector.Read(c.Context, paths, options)
		if len(read) == 0 && err == nil {
			s.warnOfNoLogs(paths)
		}
		jobs, errs = append(jobs, read...), append(errs, err)
	}
	return jobs, errors.Join(errs...)
}

var errNoDatabase = errors.New("there is no database")

func (s *invocation) openExistingDatabase(c *cli.Context) (*collector.Database, error) {
	path, err := s.databasePath(c)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w at %s; fill it with `fabricbench collect DIR`, or read logs directly with `fabricbench report DIR`", errNoDatabase, path)
	}
	return collector.Open(c.Context, path)
}

var jobID = regexp.MustCompile(`^\d+([_+]\d+)?$`)

// findCollected looks up what is not a file: a job's id, or a log that has since been deleted.
func (s *invocation) findCollected(c *cli.Context, name string) ([]result.Job, error) {
	isID, noFile := jobID.MatchString(name), fmt.Errorf("%s: no such file or folder, and no collected log of that name", name)
	db, err := s.openExistingDatabase(c)
	if errors.Is(err, errNoDatabase) && !isID {
		return nil, noFile
	} else if err != nil {
		return nil, err
	}
	defer db.Close()
	switch jobs, err := db.Find(c.Context, name); {
	case err != nil || len(jobs) > 0:
		return jobs, err
	case isID:
		return nil, usagef("the database has no job %s; `fabricbench report --all` lists those that it has", name)
	}
	return nil, noFile
}
