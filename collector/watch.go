package collector

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"fabricbench/collector/internal/store"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

// retryInterval is the pause after a file or the database has failed. Tests lower it.
var retryInterval = 5 * time.Second

// Events are what Follow tells. Each must be set.
type Events struct {
	CaughtUp func(Tally)      // once, when the logs that were there at the start are stored
	Verdict  func(result.Job) // after that, when a job is first stored or its verdict changes
	Problem  func(error)      // once for as long as it lasts
}

// Follow collects files and folders, and then what is written to them, until ctx ends. It waits out
// a locked database, a full disk and a log that cannot be read.
func (d *Database) Follow(ctx context.Context, paths []string, options Options, events Events) error {
	watcher, err := tail.Watch(paths)
	if err != nil {
		return err
	}
	f := following{events: events, waiting: map[string]tail.Source{}, verdicts: map[string]result.Verdict{}, problems: map[string]string{}}
	poll := time.NewTicker(tail.PollInterval)
	defer poll.Stop()
	for {
		changed, err := watcher.Changes()
		if err != nil {
			events.Problem(err)
		}
		if due, ok := f.due(changed); ok {
			tally, err := d.collect(ctx, due, options, f.hear)
			if ctx.Err() != nil {
				return nil
			}
			if err != nil && !store.MayPass(err) {
				return err
			}
			if f.finish(due, tally, err); f.caughtUp {
				options.Reread, options.Progress = false, nil
			}
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
			return nil
		}
	}
}

type following struct {
	events   Events
	caughtUp bool
	waiting  map[string]tail.Source // for another try, by path
	retry    time.Time
	verdicts map[string]result.Verdict // of the jobs that have been told, by path
	problems map[string]string         // that have been told, by path; the database's has none
}

// due returns the sources to collect now, and whether to.
func (f *following) due(changed []tail.Source) ([]tail.Source, bool) {
	if _, databaseFails := f.problems[""]; databaseFails || len(f.waiting) > 0 && time.Now().After(f.retry) {
		for _, source := range changed {
			f.waiting[source.Path] = source
		}
		if time.Now().Before(f.retry) {
			return nil, false
		}
		changed = slices.SortedFunc(maps.Values(f.waiting), func(a, b tail.Source) int { return result.CompareNaturally(a.Path, b.Path) })
		f.retry = time.Now().Add(retryInterval)
	}
	for _, source := range changed {
		delete(f.waiting, source.Path)
	}
	return changed, len(changed) > 0 || !f.caughtUp
}

func (f *following) hear(read reading) {
	if errors.Is(read.err, fs.ErrNotExist) {
		delete(f.problems, read.source.Path)
	} else if read.err != nil {
		f.tell(read.source.Path, read.err)
		// What is wrong with a file's content stays so until the file changes.
		if _, mayPass := errors.AsType[*fs.PathError](read.err); mayPass {
			f.waiting[read.source.Path] = read.source
		}
	} else if delete(f.problems, read.source.Path); f.caughtUp && read.job != nil && f.verdicts[read.source.Path] != read.job.Verdict {
		f.verdicts[read.source.Path] = read.job.Verdict
		f.events.Verdict(*read.job)
	}
}

func (f *following) finish(due []tail.Source, tally Tally, err error) {
	if err != nil {
		f.tell("", err)
		for _, source := range due {
			f.waiting[source.Path] = source
		}
		f.retry = time.Now().Add(retryInterval)
		return
	}
	if delete(f.problems, ""); !f.caughtUp {
		f.caughtUp = true
		f.events.CaughtUp(tally)
	}
}

func (f *following) tell(path string, err error) {
	if f.problems[path] != err.Error() {
		f.problems[path] = err.Error()
		f.events.Problem(err)
	}
}
