package tail

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"fabricbench/collector/result"
)

// PollInterval is the pause between calls to Watcher.Changes for which its figures are set.
const PollInterval = 400 * time.Millisecond

const (
	// At every poll, the files and folders that changed last are opened, because NFS answers a mere stat
	// from a cache that may be a minute old.
	maxBusy  = 128
	busyTime = time.Hour
	// All the others get a stat in turn, once in pollsPerRound polls unless they are too many.
	pollsPerRound = 4
	maxStats      = 3000
	// Lustre's clock has whole seconds, so a folder can change twice and keep its time.
	clockStep = 1100 * time.Millisecond
)

// Watcher finds the logs that appear or change. It polls: inotify does not see what other hosts write.
type Watcher struct {
	byPath  map[string]*watched
	all     []*watched
	turn    int // the next of all to get a stat
	busy    []*watched
	changed []*watched // files, since the last poll
	errs    []error
}

type watched struct {
	path    string
	folder  bool
	named   bool // by the user, so that it is waited for when it is gone
	gone    bool
	busy    bool
	stat    Stat
	active  time.Time // when it last changed
	relist  time.Time // when a folder is due, although it has not changed
	problem bool      // that has been reported
}

// Watch starts to watch files and folders, the latter at any depth. All their logs are the first Changes.
func Watch(paths []string) (*Watcher, error) {
	w := &Watcher{byPath: map[string]*watched{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, err
		case info.IsDir():
			w.add(&watched{path: Canonical(path), folder: true, named: true})
		case info.Mode().IsRegular():
			folder, name := filepath.Split(path)
			w.addNamedFile(Canonical(folder), name)
		default:
			return nil, fmt.Errorf("%s: only files and folders can be followed", path)
		}
	}
	return w, nil
}

// addNamedFile also waits for the error file, which may come later.
func (w *Watcher) addNamedFile(folder, name string) {
	name, errorsName := pair(name, existsIn(folder))
	w.add(&watched{path: join(folder, name), named: true})
	if stem, _ := splitEnding(name); isOutput(name) {
		w.add(&watched{path: join(folder, cmp.Or(errorsName, stem+errorEndings[0])), named: true})
	}
}

func (w *Watcher) add(item *watched) {
	if known := w.byPath[item.path]; known != nil {
		known.named = known.named || item.named
		return
	}
	w.byPath[item.path], w.all = item, append(w.all, item)
	w.look(item, false)
}

// Changes returns the logs that have changed since the last call, and the problems that are new.
func (w *Watcher) Changes() ([]Source, error) {
	for _, item := range w.busy {
		w.look(item, true)
	}
	for range min(len(w.all)/pollsPerRound+1, len(w.all), maxStats) {
		if w.turn = (w.turn + 1) % len(w.all); !w.all[w.turn].busy {
			w.look(w.all[w.turn], false)
		}
	}
	w.tidy()

	slices.SortFunc(w.changed, func(a, b *watched) int { return result.CompareNaturally(a.path, b.path) })
	s := search{errs: w.errs}
	for _, item := range w.changed {
		folder := filepath.Dir(item.path)
		s.file(folder, filepath.Base(item.path), item.named, func(name string) bool {
			other := w.byPath[join(folder, name)]
			return other != nil && !other.gone
		})
	}
	w.changed, w.errs = nil, nil
	return s.sources, errors.Join(s.errs...)
}

func (w *Watcher) look(item *watched, fresh bool) {
	stat, err := statPath(item.path, fresh)
	if item.gone = err != nil && IsGone(item.path); item.gone {
		item.stat = Stat{}
		return
	} else if err != nil {
		stat = Stat{Size: -1} // a change, once, on which the search or the listing says what is wrong
	}
	now, changed := time.Now(), stat != item.stat
	if changed {
		// A first look goes by the file's time. Later ones do not, for the server's clock may differ from ours.
		if item.active = now; item.stat == (Stat{}) {
			item.active = time.Unix(0, stat.Modified)
		}
		if !item.busy && (now.Sub(item.active) < busyTime || item.named && item.folder) {
			item.busy, w.busy = true, append(w.busy, item)
		}
		item.stat = stat
	}
	switch {
	case changed && item.folder:
		item.relist = now.Add(clockStep)
		w.list(item)
	case changed:
		w.changed = append(w.changed, item)
	case item.problem || !item.relist.IsZero() && now.After(item.relist):
		item.relist = time.Time{}
		w.list(item)
	}
}

func statPath(path string, fresh bool) (Stat, error) {
	if fresh {
		if log, err := Open(path); err == nil {
			log.Close()
			return log.Stat, nil
		}
	}
	var raw unix.Stat_t
	err := uninterrupted(func() error { return unix.Stat(path, &raw) })
	return statOf(&raw), err
}

func (w *Watcher) list(folder *watched) {
	logs, folders, err := list(folder.path)
	if err != nil && !folder.problem {
		w.errs = append(w.errs, err)
	}
	folder.problem = err != nil
	for i, name := range slices.Concat(logs, folders) {
		if path := join(folder.path, name); w.byPath[path] == nil {
			w.add(&watched{path: path, folder: i >= len(logs)})
		}
	}
}

// tidy forgets what was deleted, and keeps the busy ones few. The user's own folders stay among them.
func (w *Watcher) tidy() {
	w.all = slices.DeleteFunc(w.all, func(item *watched) bool {
		if item.gone && !item.named {
			delete(w.byPath, item.path)
			// It may be back before its folder shows a change.
			if folder := w.byPath[filepath.Dir(item.path)]; folder != nil {
				folder.relist = time.Now()
			}
		}
		return item.gone && !item.named
	})
	slices.SortFunc(w.busy, func(a, b *watched) int { return b.active.Compare(a.active) })
	kept := 0
	w.busy = slices.DeleteFunc(w.busy, func(item *watched) bool {
		kept++
		item.busy = item.named && item.folder || !item.gone && kept <= maxBusy && time.Since(item.active) < busyTime
		return !item.busy
	})
}
