package ingest

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/analyze"
	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/identity"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
	"fabricbench/collector/store"
)

// checkpointSize is that of a file from which it isWorthSaving to go on where the last read ended.
var checkpointSize int64 = 1 << 20

// clockSkew is how far ahead of ours another host's clock may be.
const clockSkew = 5 * time.Minute

// reader turns sources into jobs. Any number of goroutines may use it.
type reader struct {
	stdin    io.Reader
	rules    *analyze.Rules
	dumps    DumpFolders
	progress *progress
	// These are set if the jobs are for a database.
	lastRead func(tail.Source) store.LastRead
	supplied result.Supplied
}

// reading is what came of one source.
type reading struct {
	source tail.Source
	entry  logEntry
	err    error // of the log, or of its error file
	// changed takes the place of entry once that is stored. It has the jobs that were new or have changed.
	changed []*identity.Job
}

// logEntry is a log that has been read, as it will be stored.
type logEntry struct {
	// The Reading has no Jobs if the file was unconfirmed and shows no sign of a job. Its Grown says that the log
	// begins with since.
	identity.Reading
	encoded []*store.EncodedJob // for each of Jobs, if they are for a database; their runs and nodes are only here

	path          string // empty if the log could not be read
	signature     string
	seen          time.Time // when it had that signature
	lastSignature string    // the one that was stored before it was read
	since, read   tail.Extent
	checkpoint    store.Checkpoint
}

// bytes is roughly how much there is to store.
func (e *logEntry) bytes() int {
	bytes := len(e.checkpoint.Log) + len(e.checkpoint.Errors)
	for _, job := range e.encoded {
		bytes += job.Bytes()
	}
	return bytes
}

func (r *reader) read(ctx context.Context, source tail.Source) reading {
	source.Dumps = r.dumps
	read := reading{source: source, entry: logEntry{seen: time.Now()}}
	entry := &read.entry
	if source.Stream {
		read.err = r.readStream(ctx, source, entry)
	} else {
		read.err = r.readFiles(ctx, source, entry)
	}
	if source.Unconfirmed {
		entry.Jobs = slices.DeleteFunc(entry.Jobs, func(job *identity.Job) bool { return !showsJob(job.Job, source) })
	}
	if len(entry.Jobs) == 0 && source.JobID != "" {
		return reading{source: source, err: read.err} // not even its path is kept
	}
	if r.lastRead == nil {
		return read
	}
	for _, job := range entry.Jobs {
		job.Supplied = r.supplied
		encoded, err := encode(job)
		if err != nil {
			return reading{source: source, err: withPath(job.Path, err)}
		}
		entry.encoded = append(entry.encoded, encoded)
		job.Runs, job.Nodes = nil, nil
	}
	return read
}

// encode prepares a job for the store, along with the facts that are derived from it.
func encode(job *identity.Job) (*store.EncodedJob, error) {
	var inventories []map[string]string
	for _, node := range job.Nodes {
		inventories = append(inventories, inspect.Inventory(node.Latest()))
	}
	return store.Encode(job, new(judge.Summarize(job.Job)), inventories)
}

// showsJob reports whether a file that may be anything is a job's log.
func showsJob(job *result.Job, source tail.Source) bool {
	isSign := diagnose.ShowsJob
	if source.JobID != "" { // any job can be cancelled or crash
		isSign = func(f result.Finding) bool { return strings.Contains(strings.ToUpper(f.Evidence), "NCCL") }
	}
	return len(job.Runs) > 0 || job.Workload != "" || job.NCCL != nil || slices.ContainsFunc(job.Findings, isSign)
}

// setDates gives jobs their log's time. One that lies in the future would stay the newest, so it also gets the time at
// which its log was really changed.
func setDates(jobs []*identity.Job, modified, changed, now time.Time) {
	for _, job := range jobs {
		job.Modified = modified.UTC().Truncate(time.Second)
		if job.Date().After(now.Add(clockSkew)) {
			earliest := slices.MinFunc([]time.Time{modified, changed, now}, time.Time.Compare)
			job.Redated = earliest.UTC().Truncate(time.Second)
		}
	}
}

// readStream reads a pipe. It gives no job for an empty one, which is what a command that has failed leaves.
func (r *reader) readStream(ctx context.Context, source tail.Source, entry *logEntry) error {
	stream := r.stdin
	if source.Path != "-" {
		pipe, err := tail.OpenStream(source.File)
		if err != nil {
			return err
		}
		defer pipe.Close()
		stream = pipe
	}
	name := source.Path
	log, content := r.rules.NewAnalysis(), sha256.New()
	receiver := tail.Reader{Receive: log.Feed, Progress: r.progress.read}
	end, err := tail.ReadStream(ctx, io.TeeReader(stream, content), receiver)
	if err != nil || end.Read.Length == 0 {
		return withPath(name, err)
	}
	log.Finish(end.Rest)
	// A stream has no path, so its content stands for one. Whoever pipes a log is taken for its owner.
	source.File = tail.OwnFile(fmt.Sprintf("stream:%x", content.Sum(nil)[:6]))
	entry.path, entry.signature = source.Path, r.signatureOf(source).String()
	entry.Jobs, entry.Stream = analyze.JobsOf(source, log, nil), true
	entry.read, entry.Checksum = end.Read, end.Read.Key()
	setDates(entry.Jobs, entry.seen, entry.seen, entry.seen)
	return withPath(name, log.CheckLimits())
}

// isOtherJSON reports whether a file that was found in a folder is JSON, and no benchmark's output. Only its start is
// read, since it may be a data set. One that cannot be read is passed over too.
func (r *reader) isOtherJSON(source tail.Source) bool {
	const startSize = 16 << 10
	if !source.Unconfirmed || source.JobID != "" || !tail.IsJSON(source.Name) {
		return false
	}
	log, err := tail.Open(source.File)
	if err != nil {
		return true
	}
	defer log.Close()
	start, err := log.Start(startSize)
	return err != nil || !r.rules.HasDocument(string(start))
}

// readFiles reads a log and its error files. It gives the jobs even if an error file cannot be read.
func (r *reader) readFiles(ctx context.Context, source tail.Source, entry *logEntry) error {
	if r.lastRead != nil {
		last := r.lastRead(source)
		entry.checkpoint, entry.since = last.Checkpoint, last.Read
	}
	if r.isOtherJSON(source) {
		entry.path, entry.signature = source.Path, r.signatureOf(source).String()
		return nil
	}
	log, end, err := r.readFile(ctx, &source.File, entry.since, &entry.checkpoint.Log)
	if source.Unconfirmed && errors.Is(err, tail.ErrNoLogInside) {
		entry.path, entry.signature = source.Path, r.signatureOf(source).String()
		return nil
	} else if err != nil {
		return err
	}
	errs := []error{withPath(source.Path, log.CheckLimits())}
	var errorFiles []analyze.ErrorFile
	if source.Errors != nil {
		source.Errors = new(*source.Errors)
		if lines, _, err := r.readFile(ctx, source.Errors, tail.Extent{}, &entry.checkpoint.Errors); err != nil {
			source.Errors, errs = nil, append(errs, err)
		} else {
			errorFiles = append(errorFiles, analyze.ErrorFile{File: *source.Errors, Analysis: lines})
			errs = append(errs, withPath(source.Errors.Path, lines.CheckLimits()))
		}
	}
	marked, err := r.readMarkedErrorFiles(ctx, source, log)
	signature := r.signatureOf(source)
	if len(marked) > 0 { // the last job's may still grow
		signature = signature.withMarked(marked[len(marked)-1].File)
	}
	entry.read, entry.Checksum = end.Settled, end.Read.Key()
	entry.Grown = end.Grown
	if !r.isErrorFile(source, log) {
		entry.Jobs = analyze.JobsOf(source, log, append(errorFiles, marked...))
	}
	entry.path, entry.signature = source.Path, signature.withPlugins(entry.Jobs).String()
	setDates(entry.Jobs, time.Unix(0, source.Stat.Modified), end.Changed, entry.seen)
	return errors.Join(append(errs, err)...)
}

// readMarkedErrorFiles reads those that a log's markers name, unless its own name has led to them.
func (r *reader) readMarkedErrorFiles(
	ctx context.Context, source tail.Source, log *analyze.Analysis,
) (files []analyze.ErrorFile, err error) {
	var done []string
	for _, part := range log.Parts {
		marked := part.Parser.Shared.Paths.ErrorFile
		isPaired := source.Errors != nil && filepath.Base(marked) == source.Errors.Name
		if marked == "" || isPaired || slices.Contains(done, marked) {
			continue
		}
		done = append(done, marked)
		file, readErr := source.SideFile(analyze.MarkedPath(source.Path, marked))
		var lines *analyze.Analysis
		if readErr == nil {
			lines, _, readErr = r.readFile(ctx, &file, tail.Extent{}, nil)
		}
		if readErr == nil {
			files = append(files, analyze.ErrorFile{File: file, Analysis: lines, IsMarked: true})
		} else if !errors.Is(readErr, fs.ErrNotExist) { // a log may be copied without it
			err = errors.Join(err, readErr)
		}
	}
	return files, err
}

// isErrorFile reports whether a file is read with a job's log, and is thus no job itself. One that the user has
// named for a report is shown all the same.
func (r *reader) isErrorFile(source tail.Source, file *analyze.Analysis) bool {
	log := file.Last().Parser.Shared.Paths.Log
	if log == "" || file.Last().Parser.Markers.Workload != "" {
		return false
	}
	return source.Unconfirmed || r.lastRead != nil && !tail.IsGone(analyze.MarkedPath(source.Path, log))
}

// Saving and restoring a row takes about as long as reading bytesPerRow of a log.
const bytesPerRow = 2000

// readFile analyzes a file. It goes on from a saved analysis if it can, and replaces that; saved may be nil.
// It sets the file's Stat to that of what it has read.
func (r *reader) readFile(
	ctx context.Context, file *tail.File, since tail.Extent, saved *[]byte,
) (*analyze.Analysis, tail.End, error) {
	log, err := tail.Open(*file)
	if err != nil {
		return nil, tail.End{}, err
	}
	defer log.Close()
	file.Stat = log.Stat
	lines := r.rules.NewAnalysis()
	if saved != nil && *saved != nil && (!lines.Restore(*saved) || !log.Continues(lines.Position)) {
		lines, *saved = r.rules.NewAnalysis(), nil
	}
	r.progress.read(int(lines.Position.Offset))
	resumable := r.lastRead != nil && saved != nil && log.Stat.Size >= checkpointSize
	receiver := tail.Reader{Receive: lines.Feed, Progress: r.progress.read, Since: since}
	end, err := log.Read(ctx, lines.Position, resumable, receiver)
	isWorthSaving := int64(lines.Rows())*bytesPerRow < max(log.Stat.Size, 1<<20)
	lines.Position = end.Position
	if err == nil && end.Position.Offset > 0 && end.Settled == end.Read && isWorthSaving && !lines.HoldsLines() {
		*saved, err = json.Marshal(lines)
	}
	lines.Finish(end.Rest) // after the checkpoint, for the next read will find it longer
	return lines, end, withPath(file.Path, err)
}

// withPath adds the path to an error that lacks it.
func withPath(path string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); named || err == nil {
		return err
	}
	if path == "-" {
		path = "standard input"
	}
	return fmt.Errorf("%s: %w", path, err)
}
