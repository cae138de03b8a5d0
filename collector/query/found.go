package query

import (
	"iter"
	"slices"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/ingest"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/store"
)

// Found is the jobs that a selection has given. Its database must stay open while they are loaded.
type Found struct {
	Jobs []*Outline // by date, then by path

	history    []*Outline // those and the jobs that were not named, in the same order
	judge      *judge.Judge
	loadStored func(keys []int, withRows bool) (map[int]*store.StoredJob, error)
}

// Outline is as much of a judged job as it takes to count it, to order it and to decide whether to load it.
type Outline struct {
	ID, Path, MatrixID string
	Line               int
	Tools              []string
	Date               time.Time
	Verdict            result.Verdict
	Simulated          bool
	Redated            bool // it was dated in the future when it was read

	key  int
	past judge.Past
	read *ingest.Job // nil if it is in the database
}

func outlineOf(job *judge.Summary, verdict result.Verdict) *Outline {
	return &Outline{
		ID: job.ID, Path: job.Path, MatrixID: job.MatrixID, Line: job.Line, Date: job.Date,
		Tools: job.Tools, Verdict: verdict, Simulated: job.Simulated, Redated: job.Redated, key: job.Key,
	}
}

// FoundIn returns a Found of jobs that have been judged already.
func FoundIn(jobs []result.Job) *Found {
	found := &Found{}
	for i := range jobs {
		summary := judge.Summarize(&jobs[i])
		summary.Key = i - len(jobs)
		outline := outlineOf(&summary, jobs[i].Verdict)
		outline.read = &ingest.Job{Job: &jobs[i], Summary: summary, Evidence: fleet.EvidenceOf(&jobs[i], summary.Hosts)}
		found.Jobs = append(found.Jobs, outline)
	}
	slices.SortFunc(found.Jobs, func(a, b *Outline) int { return a.position().Compare(b.position()) })
	return found
}

func (o *Outline) position() judge.Position {
	return judge.Position{Date: o.Date.Unix(), Path: o.Path, Key: o.key}
}

// Rows says whether jobs are loaded with their ranks, table rows and topology, which are most of their size.
type Rows bool

// The two choices.
const (
	WithRows    Rows = true
	WithoutRows Rows = false
)

// jobsPerLoad is how many jobs Each holds at a time.
const jobsPerLoad = 64

// Each yields some of the jobs with their judgements, in the order given. An error ends it.
//
// It holds no lock while the caller works, so a slow reader of a report does not stop a collector. A job that has
// been deleted meanwhile is left out. One that has changed is judged as it is now, and its outline gets that verdict.
func (f *Found) Each(outlines []*Outline, rows Rows) iter.Seq2[*result.Job, error] {
	return f.each(outlines, rows, nil)
}

// EachInto is Each for jobs without their rows. It also adds each job to a fleet.
func (f *Found) EachInto(nodes *fleet.Fleet, outlines []*Outline) iter.Seq2[*result.Job, error] {
	return f.each(outlines, WithoutRows, nodes)
}

func (f *Found) each(outlines []*Outline, rows Rows, nodes *fleet.Fleet) iter.Seq2[*result.Job, error] {
	return func(yield func(*result.Job, error) bool) {
		for some := range slices.Chunk(outlines, jobsPerLoad) {
			stored, err := f.storedAmong(some, rows)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, outline := range some {
				job := f.judged(outline, stored[outline.key])
				switch {
				case job == nil:
					continue
				case nodes != nil && outline.read != nil:
					nodes.Add(fleet.JobOf(job, outline.read.Summary.Hosts, outline.read.Evidence))
				case nodes != nil:
					nodes.Add(fleet.JobOf(job, job.Hosts, stored[outline.key].Evidence))
				}
				if !yield(job, nil) {
					return
				}
			}
		}
	}
}

// Load returns what Each yields.
func (f *Found) Load(outlines []*Outline, rows Rows) (jobs []result.Job, err error) {
	for job, err := range f.Each(outlines, rows) {
		if err != nil {
			return jobs, err
		}
		jobs = append(jobs, *job)
	}
	return jobs, nil
}

func (f *Found) storedAmong(outlines []*Outline, rows Rows) (map[int]*store.StoredJob, error) {
	var keys []int
	for _, outline := range outlines {
		if outline.read == nil {
			keys = append(keys, outline.key)
		}
	}
	if keys == nil {
		return nil, nil
	}
	return f.loadStored(keys, bool(rows))
}

// judged returns an outline's job with its verdict and its runs' judgements, or nil if it has been deleted.
func (f *Found) judged(outline *Outline, stored *store.StoredJob) *result.Job {
	var job *result.Job
	var summary *judge.Summary
	switch {
	case f.judge == nil:
		return outline.read.Job
	case outline.read != nil:
		job, summary = new(*outline.read.Job), &outline.read.Summary
		job.Runs = slices.Clone(job.Runs)
	case stored != nil:
		job, summary = &stored.Job, &stored.Summary
		job.Findings = append(job.Findings, changeFindings(stored.Changes)...)
	default:
		return nil
	}
	outcome := f.judge.Again(summary, outline.past)
	for i, run := range outcome.Runs {
		judge.SetJudgement(&job.Runs[run.Index], &outcome.Runs[i].Judgement)
	}
	if job.Sweep != nil && job.Verdict.OK() && !outcome.Verdict.OK() {
		overruleSweep(job, outcome.Verdict)
	}
	job.Verdict, outline.Verdict = outcome.Verdict, outcome.Verdict
	return job
}

// changeFindings returns the findings for nodes that differ from their last probe before a job.
func changeFindings(stored []store.NodeChange) []result.Finding {
	if len(stored) == 0 {
		return nil
	}
	changes := make([]inspect.Change, len(stored))
	for i, c := range stored {
		since := time.Unix(0, c.Since).UTC()
		changes[i] = inspect.Change{Host: c.Host, File: c.File, Since: since, Was: c.Was, Now: c.Now}
	}
	return inspect.Changes(changes)
}

// HistoryOf returns the further jobs that charts of the history of some jobs need, by date. It takes the shapes of
// the newest of those jobs, up to mostShapes, and finds the newest mostJobs of each. Select must have been told of it.
func (f *Found) HistoryOf(shown []*Outline, mostShapes, mostJobs int) (others []*Outline) {
	isShown, room := map[*Outline]bool{}, map[judge.HistoryKey]int{}
	for _, job := range shown {
		isShown[job] = true
	}
	for _, job := range slices.Backward(f.history) {
		for _, key := range job.past.Keys() {
			if isShown[job] && job.Verdict.Sound() && len(room) < mostShapes {
				room[key] = mostJobs
			}
		}
	}
	for _, job := range slices.Backward(f.history) {
		isNeeded := false
		for _, key := range job.past.Keys() {
			if room[key] > 0 && job.Verdict.Sound() {
				room[key]--
				isNeeded = true
			}
		}
		if isNeeded && !isShown[job] {
			others = append(others, job)
		}
	}
	slices.Reverse(others)
	return others
}
