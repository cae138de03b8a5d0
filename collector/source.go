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
	"strconv"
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
	progress *progress
	// checkpointOf is set if the jobs are for a database.
	checkpointOf func(tail.Source) store.Checkpoint
}

// reading is what came of one source.
type reading struct {
	source tail.Source
	// job is nil for a file that was only suspected to be a log and shows no sign of it.
	// For a database its runs are in entry alone.
	job   *result.Job
	entry store.Entry
	err   error
}

func (r *reader) read(ctx context.Context, source tail.Source) reading {
	read := reading{source: source, entry: store.Entry{Seen: time.Now()}}
	var job result.Job
	if source.Stream {
		job, read.err = r.readStream(ctx, source)
		job.Modified, read.entry.Stamp = read.entry.Seen, stampOf(source)
	} else {
		job, read.err = r.readFiles(ctx, source, &read.entry)
	}
	job.Modified, read.entry.Path = job.Modified.UTC().Truncate(time.Second), job.Path
	isJob := !source.Maybe || len(job.Runs) > 0 || job.Workload != "" || job.NCCL != nil || slices.ContainsFunc(job.Findings, diagnose.ShowsJob)
	if read.err != nil || !isJob {
		return read
	}
	if read.job = &job; r.checkpointOf != nil {
		read.entry.Job, read.err = store.Pack(&job)
		job.Runs = nil
	}
	return read
}

func (r *reader) readStream(ctx context.Context, source tail.Source) (result.Job, error) {
	stream := r.stdin
	if source.Path != "-" {
		pipe, err := os.Open(source.Path)
		if err != nil {
			return result.Job{}, err
		}
		defer pipe.Close()
		stream = pipe
	}
	log, content := newAnalysis(), sha256.New()
	end, err := tail.ReadStream(ctx, io.TeeReader(stream, content), tail.Reader{Receive: log.feed, Progress: r.progress.read})
	log.feed(end.Rest)
	err = naming(source.Path, err)
	// A stream has no path, so its content says whether it was collected before.
	source.Path = fmt.Sprintf("stream:%x", content.Sum(nil)[:6])
	source.Name = source.Path
	return judge(source, log, nil), err
}

func (r *reader) readFiles(ctx context.Context, source tail.Source, entry *store.Entry) (result.Job, error) {
	saved := &entry.Checkpoint
	isLarge := source.Stat.Size >= checkpointSize || source.Errors != nil && source.Errors.Stat.Size >= checkpointSize
	if r.checkpointOf != nil && isLarge {
		*saved = r.checkpointOf(source)
	}
	log, length, err := r.readFile(ctx, &source.File, &saved.Log)
	var errorLog *analysis
	if source.Errors != nil && err == nil {
		source.Errors = new(*source.Errors)
		errorLog, _, err = r.readFile(ctx, source.Errors, &saved.Errors)
	}
	if err != nil {
		return result.Job{}, err
	}
	entry.Stamp = stampOf(source)
	entry.Identity = fmt.Sprint(strings.TrimSuffix(source.Name, ".gz"), " ", source.Stat.Modified, length)
	job := judge(source, log, errorLog)
	job.Modified = time.Unix(0, source.Stat.Modified)
	return job, nil
}

// readFile goes on from a saved analysis if it can, and replaces that. It sets the file's Stat to that
// of what it has read, and returns the length of its text.
func (r *reader) readFile(ctx context.Context, file *tail.File, saved *[]byte) (*analysis, int64, error) {
	log, err := tail.Open(file.Path)
	if err != nil {
		return nil, 0, err
	}
	defer log.Close()
	file.Stat = log.Stat
	lines := newAnalysis()
	if *saved != nil && (json.Unmarshal(*saved, lines) != nil || lines.Version != readerVersion || !log.Continues(lines.Position)) {
		lines, *saved = newAnalysis(), nil
	}
	r.progress.read(int(lines.Position.Offset))
	resumable := r.checkpointOf != nil && log.Stat.Size >= checkpointSize
	end, err := log.Read(ctx, lines.Position, resumable, tail.Reader{Receive: lines.feed, Progress: r.progress.read})
	if lines.Position = end.Position; err == nil && end.Position.Offset > 0 && !end.Unsettled {
		*saved, err = json.Marshal(lines)
	}
	lines.feed(end.Rest) // after the checkpoint, for the next read will find it longer
	return lines, end.Length, naming(file.Path, err)
}

func naming(path string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); named || err == nil {
		return err
	}
	if path == "-" {
		path = "standard input"
	}
	return fmt.Errorf("%s: %w", path, err)
}

// stampOf changes whenever reading a source again could give another job.
func stampOf(source tail.Source) string {
	stamp := appendStat(strconv.AppendInt(make([]byte, 0, 64), readerVersion, 10), source.Stat)
	if source.Errors != nil {
		stamp = appendStat(stamp, source.Errors.Stat)
	}
	return string(stamp)
}

func appendStat(stamp []byte, stat tail.Stat) []byte {
	for _, n := range [...]uint64{uint64(stat.Size), uint64(stat.Modified), stat.Inode} {
		stamp = strconv.AppendUint(append(stamp, ' '), n, 16)
	}
	return append(stamp, ';')
}
