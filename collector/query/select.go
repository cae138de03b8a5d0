// Package query selects jobs from the database and from logs, judges them, and blesses baselines.
//
// Select gives only an Outline of each job, so that its memory does not depend on how large the jobs are. The caller
// then loads the jobs that it shows.
package query

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"fabricbench/collector/grade"
	"fabricbench/collector/ingest"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/store"
)

// Needs says what the caller of Select is going to ask for. Each costs time or memory.
type Needs struct {
	// Rows is set if it will load several jobs with their rows. Else the logs that are read now keep only the rows of
	// a single job or a matrix.
	Rows bool
	// History is set if it will call HistoryOf, which takes a pass over the whole database.
	History bool
}

// Select finds jobs and judges them. The database, which may be nil, also gives the logs that are read now their
// history and their baselines. It is only read.
// What cannot be found or read does not stop it: it returns the other jobs along with the errors.
func Select(
	ctx context.Context, db *store.Store, wanted Selection, options ingest.Options, needs Needs,
) (*Found, error) {
	s := &selector{Selection: wanted, standards: options.Standards, withHistory: needs.History}
	for _, typed := range wanted.Names {
		s.names = append(s.names, newJobName(typed))
	}
	var readErr, dbErr error
	if len(wanted.Paths) > 0 {
		withRows := needs.Rows || !wanted.IsZero() || wanted.IDs != nil // it is not yet known which job will be left
		s.read, s.storedCopies, readErr = ingest.ReadLogs(ctx, db, wanted.Paths, options, withRows)
	}
	if db != nil {
		dbErr = db.View(ctx, s.judgeWithDatabase)
	}
	if db == nil || dbErr != nil { // the logs that were read can still be judged
		s.start(judge.New(options.Standards.Site(), options.Standards.Blessed()), s.readJobs())
		s.judgeNamedUpTo(end)
	}

	errs := []error{readErr, dbErr}
	for _, name := range s.names {
		isMatch := func(job namedJob) bool { return name.matches(job.summary) }
		if dbErr == nil && !slices.ContainsFunc(s.named, isMatch) {
			errs = append(errs, name.notFound(db != nil))
		}
	}
	if wanted.IDs != nil {
		s.found.Jobs = newestOfIDs(s.found.Jobs, wanted.IDs)
	}
	s.found.loadStored = func(keys []int, withRows bool) (map[int]*store.StoredJob, error) {
		return db.Load(ctx, keys, withRows)
	}
	return s.found, errors.Join(errs...)
}

// Jobs returns every selected job in full: those of the paths in the order of reading, and then the stored ones in the
// order in which they were first stored.
func Jobs(ctx context.Context, db *store.Store, wanted Selection, options ingest.Options) ([]result.Job, error) {
	found, err := Select(ctx, db, wanted, options, Needs{Rows: true})
	slices.SortFunc(found.Jobs, func(a, b *Outline) int { return cmp.Compare(a.key, b.key) })
	jobs, loadErr := found.Load(found.Jobs, WithRows)
	return jobs, errors.Join(err, loadErr)
}

// Read returns the jobs of files, folders and "-", judged without a database: their only history is each other.
// Logs that cannot be read do not stop it: it returns the other jobs along with their errors.
func Read(ctx context.Context, paths []string, options ingest.Options) ([]result.Job, error) {
	return Jobs(ctx, nil, Selection{Paths: paths}, options)
}

// selector is the state of one Select.
type selector struct {
	Selection
	names        []jobName
	standards    *grade.Standards
	withHistory  bool
	read         []ingest.Job
	storedCopies []int // the keys of the stored jobs that have been read now too

	named   []namedJob // in the order of judging
	pending []namedJob // those of them that have yet to be judged
	found   *Found
}

// namedJob is a job that the selection gives by its name or its log's path.
type namedJob struct {
	summary *judge.Summary
	read    *ingest.Job // nil if it is from the database
}

// end is the position after all jobs.
var end = judge.Position{Date: math.MaxInt64}

// readJobs returns the jobs that were read now, with keys that rise up to -1.
func (s *selector) readJobs() (jobs []namedJob) {
	for i := range s.read {
		s.read[i].Summary.Key = i - len(s.read)
		jobs = append(jobs, namedJob{&s.read[i].Summary, &s.read[i]})
	}
	return jobs
}

// start begins a pass, and forgets any earlier one.
func (s *selector) start(j *judge.Judge, named []namedJob) {
	slices.SortFunc(named, func(a, b namedJob) int { return a.summary.Position().Compare(b.summary.Position()) })
	s.named, s.pending = named, named
	s.found = &Found{judge: j}
}

// judgeWithDatabase judges the named jobs among the stored ones. It starts at the last snapshot before the first job
// that matters, and stops after the last.
func (s *selector) judgeWithDatabase(tx *store.Tx) error {
	named, replaced, err := s.findNamed(tx)
	if err != nil {
		return err
	}
	j, after, err := s.standards.Resume(tx, s.firstPosition(named, replaced))
	if err != nil {
		return err
	}
	s.start(j, named)
	needsAll := s.isWholeDatabase() || s.withHistory
	for job, err := range tx.SummariesAfter(after, needsAll) {
		if err != nil {
			return err
		}
		s.judgeNamedUpTo(job.Position())
		if len(s.pending) == 0 && !needsAll {
			break
		}
		if _, isReplaced := replaced[job.Key]; !isReplaced {
			s.judgeNext(job, nil, s.isWholeDatabase())
		}
	}
	s.judgeNamedUpTo(end)
	return nil
}

// findNamed returns the named jobs, and by key the positions of the stored jobs whose place they take in the pass.
func (s *selector) findNamed(tx *store.Tx) (named []namedJob, replaced map[int]judge.Position, err error) {
	named, replaced = s.readJobs(), map[int]judge.Position{}
	copies, err := tx.SummariesOf(s.storedCopies)
	if err != nil {
		return nil, nil, err
	}
	for _, job := range copies {
		replaced[job.Key] = job.Position()
	}
	for _, name := range s.names {
		jobs, err := tx.SummariesNamed(filepath.Base(name.typed), name.typed)
		if err != nil {
			return nil, nil, err
		}
		for i := range jobs {
			if _, isReplaced := replaced[jobs[i].Key]; !isReplaced && name.matches(&jobs[i]) {
				named = append(named, namedJob{summary: &jobs[i]})
				replaced[jobs[i].Key] = jobs[i].Position()
			}
		}
	}
	return named, replaced, nil
}

// firstPosition returns the position from which the pass needs every job, or has other jobs than the database.
func (s *selector) firstPosition(named []namedJob, replaced map[int]judge.Position) judge.Position {
	switch {
	case s.isWholeDatabase() && !s.Since.IsZero():
		return judge.Position{Date: s.Since.Unix()}
	case s.isWholeDatabase() || s.withHistory:
		return judge.Start
	}
	positions := slices.AppendSeq([]judge.Position{end}, maps.Values(replaced))
	for _, job := range named {
		positions = append(positions, job.summary.Position())
	}
	return slices.MinFunc(positions, judge.Position.Compare)
}

func (s *selector) judgeNamedUpTo(last judge.Position) {
	for len(s.pending) > 0 && s.pending[0].summary.Position().Compare(last) <= 0 {
		s.judgeNext(s.pending[0].summary, s.pending[0].read, true)
		s.pending = s.pending[1:]
	}
}

// judgeNext judges a job, and keeps its outline if that is needed. read is nil for a job from the database.
func (s *selector) judgeNext(job *judge.Summary, read *ingest.Job, isWanted bool) {
	outcome, past := s.found.judge.Next(job)
	if isWanted && !s.admits(job, outcome.Verdict) || !isWanted && !s.withHistory {
		return
	}
	outline := outlineOf(job, outcome.Verdict)
	outline.past, outline.read = past, read
	if isWanted {
		s.found.Jobs = append(s.found.Jobs, outline)
	}
	if s.withHistory {
		s.found.history = append(s.found.history, outline)
	}
}

// newestOfIDs takes jobs by date, and keeps the last with each of some ids. Of the jobs that were read now and have no
// id it keeps the last too.
func newestOfIDs(jobs []*Outline, ids []string) (newest []*Outline) {
	for i, job := range jobs {
		isWanted := slices.Contains(ids, job.ID) || job.read != nil && job.ID == ""
		if isWanted && !slices.ContainsFunc(jobs[i+1:], func(later *Outline) bool { return later.ID == job.ID }) {
			newest = append(newest, job)
		}
	}
	return newest
}
