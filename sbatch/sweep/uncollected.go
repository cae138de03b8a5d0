package sweep

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"fabricbench/collector/result"
	"fabricbench/sbatch"
)

// A job cannot write to the database, and the command that waits for it may be killed or detached. So a rotation and
// a retest leave a note in their folder, by which the next one stores the job.

// uncollectedFile, in a sweep's folder, holds an uncollected.
const uncollectedFile = "uncollected.json"

// uncollected is a job whose end may not be in its database yet.
type uncollected struct {
	sbatch.Submission
	Database string
	EndsBy   time.Time
}

// noteSubmitted leaves that note, if the request has a Database.
func (r *Request) noteSubmitted(folder string, job sbatch.Job) {
	if r.Database == "" {
		return
	}
	note := uncollected{job.Submission(), r.Database, time.Now().Add(r.Wait + r.Duration + 24*time.Hour)}
	if err := replaceJSON(filepath.Join(folder, uncollectedFile), note); err != nil {
		r.Log.Warnf("if this command does not store job %s, no later one will: %s", note.ID, err)
	}
}

// manyFolders is from how many sweeps' folders on the user is told of them.
const manyFolders = 200

// CollectEarlier calls collect for each earlier job in Dir that may be missing from Database. It also warns if the
// folders pile up. A failure is only logged, since it must not stop the tests for ever.
func (r *Request) CollectEarlier(collect func(id, log string) error) {
	entries, _ := os.ReadDir(r.Dir) // there may be no folder yet
	folders := 0
	for _, entry := range entries {
		folder := filepath.Join(r.Dir, entry.Name())
		if _, err := os.Stat(filepath.Join(folder, configFile)); err != nil {
			continue
		}
		folders++
		var note uncollected
		if readJSON(filepath.Join(folder, uncollectedFile), &note) != nil || note.Database != r.Database {
			continue
		}
		_, err := os.Stat(note.Log)
		if errors.Is(err, os.ErrNotExist) { // the job has not started, or its log was deleted
			err = nil
		} else if err = collect(note.ID, note.Log); err != nil {
			r.Log.Warnf("cannot store the earlier job %s: %s", note.ID, err)
		}
		if err == nil && hasEnded(folder) || time.Now().After(note.EndsBy) {
			_ = os.Remove(filepath.Join(folder, uncollectedFile)) // storing it again would do no harm
		}
	}
	if folders >= manyFolders {
		dir, _ := filepath.Abs(r.Dir) // it has just been read
		r.Log.Warnf("%s holds the folders of %d sweeps, and nothing deletes them. Their results are in the database, "+
			"so you may delete the old ones with their logs and probes", dir, folders)
	}
}

// hasEnded reports whether a sweep has finished long enough ago for its log to be whole.
func hasEnded(folder string) bool {
	var file result.SweepFile
	path := filepath.Join(folder, resultFile)
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > 10*time.Minute && readJSON(path, &file) == nil && file.Finished
}
