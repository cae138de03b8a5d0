package collector

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/store"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

// checkpointSize is that of a file from which it pays to go on where the last read ended. Tests lower it.
var checkpointSize int64 = 1 << 20

// reader turns sources into jobs. Any number of goroutines may use it.
type reader struct {
	stdin    io.Reader
	rules    *Rules
	progress *progress
	// checkpointOf is set if the jobs are for a database.
	checkpointOf func(tail.Source) store.Checkpoint
}

// newReader starts to tell of progress, which the caller must stop.
func newReader(sources []tail.Source, options Options) *reader {
	return &reader{stdin: options.Stdin, rules: options.Rules, progress: startProgress(sources, options.Progress)}
}

// reading is what came of one source.
type reading struct {
	source tail.Source
	// job is nil for a file that was only suspected to be a log and shows no sign of it.
	// For a database its runs and nodes are in entry alone.
	job   *result.Job
	entry store.Entry // without a Path if the log could not be read
	err   error       // of the log, or of its error file
}

func (r *reader) read(ctx context.Context, source tail.Source) reading {
	read := reading{source: source, entry: store.Entry{Seen: time.Now()}}
	var job *result.Job
	if source.Stream {
		job, read.err = r.readStream(ctx, source, &read.entry)
	} else {
		job, read.err = r.readFiles(ctx, source, &read.entry)
	}
	if job == nil {
		return read
	}
	job.Modified = job.Modified.UTC().Truncate(time.Second)
	showsJob := diagnose.ShowsJob
	if source.SpooledID != "" {
		showsJob = mentionsNCCL // any job can be cancelled or crash
	}
	if !source.Maybe || len(job.Runs) > 0 || job.Workload != "" || job.NCCL != nil || slices.ContainsFunc(job.Findings, showsJob) {
		read.job = job
	} else if source.SpooledID != "" {
		return reading{source: source, err: read.err} // not even its path is kept
	}
	if read.job != nil && r.checkpointOf != nil {
		var err error
		if read.entry.Job, err = store.Pack(job); err != nil {
			return reading{source: source, err: naming(job.Path, err)}
		}
		job.Runs, job.Nodes = nil, nil
	}
	read.entry.Path = job.Path
	return read
}

func mentionsNCCL(finding result.Finding) bool {
	return strings.Contains(strings.ToUpper(finding.Evidence), "NCCL")
}

// readStream gives no job for an empty one, which is what a command that has failed leaves.
func (r *reader) readStream(ctx context.Context, source tail.Source, entry *store.Entry) (*result.Job, error) {
	stream := r.stdin
	if source.Path != "-" {
		pipe, err := os.Open(source.Path)
		if err != nil {
			return nil, err
		}
		defer pipe.Close()
		stream = pipe
	}
	log, content := r.rules.newAnalysis(), sha256.New()
	end, err := tail.ReadStream(ctx, io.TeeReader(stream, content), tail.Reader{Receive: log.feed, Progress: r.progress.read})
	if err != nil || end.Length == 0 {
		return nil, naming(source.Path, err)
	}
	log.feed(end.Rest)
	// A stream has no path, so its content says whether it was collected before.
	source.Path = fmt.Sprintf("stream:%x", content.Sum(nil)[:6])
	source.Name = source.Path
	job := jobOf(source, log, nil)
	job.Modified, entry.Stamp = entry.Seen, r.rules.stampOf(source).String()
	return &job, nil
}

// readFiles gives the job even if its error file cannot be read.
func (r *reader) readFiles(ctx context.Context, source tail.Source, entry *store.Entry) (*result.Job, error) {
	if r.checkpointOf != nil && source.Size() >= checkpointSize {
		entry.Checkpoint = r.checkpointOf(source)
	}
	log, end, err := r.readFile(ctx, &source.File, &entry.Checkpoint.Log)
	if err != nil {
		return nil, err
	}
	var errorLog *analysis
	if source.Errors != nil {
		source.Errors = new(*source.Errors)
		if errorLog, _, err = r.readFile(ctx, source.Errors, &entry.Checkpoint.Errors); err != nil {
			source.Errors, errorLog = nil, nil
		}
	}
	job := jobOf(source, log, errorLog)
	job.Modified, entry.Stamp = time.Unix(0, source.Stat.Modified), r.rules.stampOf(source).String()
	entry.Identity = fmt.Sprint(strings.TrimSuffix(source.Name, ".gz"), " ", job.Modified.Unix(), end.Length, end.Sum)
	return &job, err
}

// Saving and restoring a row takes about as long as reading bytesPerRow of a log.
const bytesPerRow = 2000

// readFile goes on from a saved analysis if it can, and replaces that. It sets the file's Stat to that of what it has read.
func (r *reader) readFile(ctx context.Context, file *tail.File, saved *[]byte) (*analysis, tail.End, error) {
	log, err := tail.Open(file.Path)
	if err != nil {
		return nil, tail.End{}, err
	}
	defer log.Close()
	file.Stat = log.Stat
	lines := r.rules.newAnalysis()
	if *saved != nil && (json.Unmarshal(*saved, lines) != nil || lines.Version != lines.rules.version || !log.Continues(lines.Position)) {
		lines, *saved = r.rules.newAnalysis(), nil
	}
	r.progress.read(int(lines.Position.Offset))
	resumable := r.checkpointOf != nil && log.Stat.Size >= checkpointSize
	end, err := log.Read(ctx, lines.Position, resumable, tail.Reader{Receive: lines.feed, Progress: r.progress.read})
	pays := int64(lines.Parser.Rows())*bytesPerRow < max(log.Stat.Size, 1<<20)
	lines.Position = end.Position
	if err == nil && end.Position.Offset > 0 && !end.Unsettled && pays {
		*saved, err = json.Marshal(lines)
	}
	lines.feed(end.Rest) // after the checkpoint, for the next read will find it longer
	return lines, end, naming(file.Path, err)
}

// naming adds the path to an error that lacks it.
func naming(path string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); named || err == nil {
		return err
	}
	if path == "-" {
		path = "standard input"
	}
	return fmt.Errorf("%s: %w", path, err)
}
