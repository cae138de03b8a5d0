// Package ingest reads the logs in files, folders and streams, into the database or into memory.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"fabricbench/collector/analyze"
	"fabricbench/collector/fleet"
	"fabricbench/collector/grade"
	"fabricbench/collector/internal/identity"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
	"fabricbench/collector/store"
)

// Options say how logs are read and judged. The zero value is ready.
type Options struct {
	Stdin     io.Reader // the log called "-"
	Rules     *analyze.Rules
	Standards *grade.Standards
	Workers   int  // how many logs are read at once; 0 is DefaultWorkers
	Reread    bool // whether a database's logs are read from the start even if they have not changed
	Dumps     DumpFolders
	// Progress is called a few times a second, and once more with Done set unless it never was.
	Progress func(Progress)
}

// DumpFolders are where flight-recorder dumps may be.
type DumpFolders = tail.DumpFolders

// DefaultWorkers is modest, because login nodes are shared.
func DefaultWorkers() int { return min(4, runtime.GOMAXPROCS(0)) }

// Job is a job that has been read into memory. Its verdict is that of its log alone.
type Job struct {
	*result.Job
	Summary  judge.Summary
	Evidence *fleet.Evidence
}

// ReadLogs returns the jobs of files, folders and "-", each once, and stores nothing. A job that the database has too
// gets its id, date and supplied facts from there, and its key is in storedKeys. The database may be nil.
//
// Unless withRows is set, only the first job and those of a matrix keep their ranks, rows and topology.
// Logs that cannot be read do not stop it: it returns the other jobs along with the errors.
func ReadLogs(
	ctx context.Context, db *store.Store, paths []string, options Options, withRows bool,
) (jobs []Job, storedKeys []int, err error) {
	sources, err := tail.Find(paths)
	errs := []error{err}
	r := &reader{stdin: options.Stdin, rules: options.Rules, dumps: options.Dumps}
	r.progress = startProgress(sources, options.Progress)
	defer r.progress.stop()

	var logs []*logEntry
	summaries := map[*identity.Job]*judge.Summary{} // of the jobs that are no copies of others
	evidence := map[*identity.Job]*fleet.Evidence{}
	index := identity.NewIndex(isNeverGone)
	for read := range r.readAll(ctx, sources, options.Workers) {
		errs, logs = append(errs, read.err), append(logs, &read.entry)
		for i, match := range index.Take(read.entry.Reading) {
			if match.Old != nil && !match.Replaces {
				continue
			}
			job := read.entry.Jobs[i]
			delete(summaries, match.Old)
			summaries[job] = new(judge.Summarize(job.Job))
			evidence[job] = fleet.EvidenceOf(job.Job, summaries[job].Hosts)
			if !withRows && len(summaries) > 1 && job.MatrixID == "" {
				dropRows(job.Job, summaries[job])
			}
		}
	}
	for _, log := range logs {
		log.Jobs = slices.DeleteFunc(log.Jobs, func(job *identity.Job) bool { return summaries[job] == nil })
	}
	if db != nil {
		storedKeys, _ = matchStored(ctx, db, logs) // the caller's next use of the database will meet the same error
	}
	for _, log := range logs {
		for _, job := range log.Jobs {
			summaries[job].SetOrigin(job.Job)
			jobs = append(jobs, Job{job.Job, *summaries[job], evidence[job]})
		}
	}
	return jobs, storedKeys, cmp.Or(ctx.Err(), errors.Join(errs...))
}

// dropRows frees what only a report of the whole job needs.
func dropRows(job *result.Job, summary *judge.Summary) {
	job.Hosts = summary.Hosts
	for i := range job.Runs {
		run := &job.Runs[i]
		run.Devices, run.Table, run.Records = nil, nil, nil
	}
	job.Nodes, job.Script = nil, ""
}

// readAhead is how many logs each worker may be ahead of the receiver.
const readAhead = 16

// readAll reads several sources at once, and sends the readings in the order of the sources. The receiver must take
// them all. Once ctx ends no more sources are begun.
func (r *reader) readAll(ctx context.Context, sources []tail.Source, workers int) <-chan reading {
	// Worker n reads the sources n, n+workers and so on, so taking from each in turn keeps the order.
	byWorker := make([]chan reading, min(cmp.Or(workers, DefaultWorkers()), len(sources)))
	for n := range byWorker {
		byWorker[n] = make(chan reading, readAhead)
		go func() {
			defer close(byWorker[n])
			for i := n; i < len(sources) && ctx.Err() == nil; i += len(byWorker) {
				byWorker[n] <- r.read(ctx, sources[i])
				r.progress.logs.Add(1)
			}
		}()
	}
	inOrder := make(chan reading, readAhead)
	go func() {
		defer close(inOrder)
		for i := range sources {
			if read, ok := <-byWorker[i%len(byWorker)]; ok {
				inOrder <- read
			}
		}
	}()
	return inOrder
}
