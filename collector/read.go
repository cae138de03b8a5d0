// Package collector turns logs into judged jobs, keeps them in SQLite and reports them.
package collector

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"

	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

// Options say how logs are read. The zero value is ready.
type Options struct {
	Stdin   io.Reader // the log called "-"
	Rules   *Rules
	Workers int  // how many logs are read at once; 0 is DefaultWorkers
	Reread  bool // whether a database's logs are read from the start even if they have not changed
	Brief   bool // whether Read leaves out the ranks, rows and topology of all jobs but the first, as a summary does
	// Progress is called a few times a second, and once more with Done set unless it never was.
	Progress func(Progress)
}

// DefaultWorkers is modest, because login nodes are shared.
func DefaultWorkers() int { return min(4, runtime.GOMAXPROCS(0)) }

// Read returns the jobs of files, folders and "-", without a database.
// Logs that cannot be read do not stop it: it returns the other jobs along with their errors.
func Read(ctx context.Context, paths []string, options Options) ([]result.Job, error) {
	sources, err := tail.Find(paths)
	errs := []error{err}
	r := reader{stdin: options.Stdin, rules: options.Rules, progress: startProgress(sources, options.Progress)}
	defer r.progress.stop()
	var jobs []result.Job
	for next := range r.readAll(ctx, sources, options.Workers) {
		read := <-next
		if errs = append(errs, read.err); read.job == nil {
			continue
		}
		for i := 0; options.Brief && len(jobs) > 0 && i < len(read.job.Runs); i++ {
			run := &read.job.Runs[i]
			run.Devices, run.Table, run.Records = nil, nil, nil
		}
		if options.Brief && len(jobs) > 0 {
			read.job.Nodes = nil
		}
		jobs = append(jobs, *read.job)
	}
	return jobs, cmp.Or(ctx.Err(), errors.Join(errs...))
}

const manyLogs = 200

// readAll reads several sources at once. For each in turn it sends the channel on which its reading
// will arrive. It keeps only a few ahead of the receiver, who must take them all unless ctx ends.
func (r *reader) readAll(ctx context.Context, sources []tail.Source, workers int) <-chan chan reading {
	type task struct {
		source tail.Source
		done   chan reading
	}
	workers = min(cmp.Or(workers, DefaultWorkers()), len(sources))
	inOrder, tasks := make(chan chan reading, 8*workers), make(chan task, 8*workers)
	for range workers {
		go func() {
			for task := range tasks {
				task.done <- r.read(ctx, task.source)
				r.progress.logs.Add(1)
			}
		}()
	}
	go func() {
		defer close(inOrder)
		defer close(tasks)
		// Small logs leave so little alive that the garbage collector would run every few of them.
		// These pages count towards its goal, and are never touched.
		if len(sources) >= manyLogs {
			defer runtime.KeepAlive(make([]byte, 12<<20))
		}
		for _, source := range sources {
			done := make(chan reading, 1)
			select {
			case inOrder <- done:
				tasks <- task{source, done}
			case <-ctx.Done():
				return
			}
		}
	}()
	return inOrder
}
