package tail

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// sampleLength bytes at each end of what was read tell a file that has grown from one that was written anew.
	sampleLength = 4096
	// Holes this near the end may be writes that NFS has yet to deliver.
	unsettledLength = 8 << 20
)

// Stat is what tells whether a file has changed.
type Stat struct {
	Size     int64
	Modified int64 // in nanoseconds since 1970
	Inode    uint64
}

func statOf(raw *unix.Stat_t) Stat { return Stat{raw.Size, raw.Mtim.Nano(), raw.Ino} }

// Position is a place between two lines of a file. The zero value is the start.
type Position struct {
	Stat     Stat // of the file when it was read
	Offset   int64
	Newlines int
	Samples  uint32
	// The checksum covers the unfinished line too, which was Rest bytes long.
	Sum  uint32
	Rest int
}

// End is what is left after the whole lines of a log.
type End struct {
	Position Position // the start, if the log can only be read as a whole
	Rest     Line     // a last line without an ending, which the next read will meet again
	Read     Extent
	// Settled is less than Read if bytes near the end may yet change.
	Settled Extent
	Grown   bool      // the text begins with the Reader's Since
	Changed time.Time // when the file last did, which unlike its modification time cannot be set
}

// Reader says where the lines of a log go.
type Reader struct {
	Receive  func(Line)
	Progress func(bytes int) // of the file as it is stored; may be nil
	Since    Extent          // what an earlier read has found
}

// Log is an open file. NFS promises fresh data only at open, so a log is opened for each read.
type Log struct {
	Stat    Stat
	changed time.Time
	file    *os.File
}

// uninterrupted repeats a call that a signal has cut short, as happens on network file systems.
func uninterrupted(call func() error) error {
	err := call()
	for errors.Is(err, unix.EINTR) {
		err = call()
	}
	return err
}

// Open opens a file that a search has found. It refuses a link or another user's file that has taken its place since.
func Open(file File) (*Log, error) {
	log, raw, err := open(file.Path)
	if err == nil && (raw.Uid != file.Owner || raw.Mode&unix.S_IFMT != unix.S_IFREG) {
		log.Close()
		return nil, &fs.PathError{Op: "open", Path: file.Path, Err: errSwapped}
	}
	return log, err
}

func open(path string) (log *Log, raw unix.Stat_t, err error) {
	// A pipe that has taken the log's name must not hang the call.
	file, raw, err := openWithoutLinks(path, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, raw, err
	}
	return &Log{Stat: statOf(&raw), changed: time.Unix(raw.Ctim.Unix()), file: file}, raw, nil
}

// Start returns up to size bytes from the start of the file.
func (l *Log) Start(size int64) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(l.file, 0, size))
}

// Close closes the file.
func (l *Log) Close() { _ = l.file.Close() } // nothing was written, so nothing can be lost

// Continues reports whether the file still holds what was read up to a position. A requeued job
// empties its log, and may have passed the old length by the next look.
func (l *Log) Continues(at Position) bool {
	grown := l.Stat.Inode == at.Stat.Inode && l.Stat.Size > at.Stat.Size
	return at.Offset > 0 && (grown || l.Stat == at.Stat) && l.samples(at.Offset) == at.Samples
}

// samples returns a checksum of the first and the last bytes before an offset.
func (l *Log) samples(end int64) uint32 {
	length := min(end, sampleLength)
	sample := make([]byte, 2*length)
	// What cannot be read stays zero, and so differs from what could.
	_, _ = l.file.ReadAt(sample[:length], 0)
	_, _ = l.file.ReadAt(sample[length:], end-length)
	return crc32.ChecksumIEEE(sample)
}

// Read hands over the whole lines from a position up to the size that the file had at Open.
// Only if resumable is set does the End have a Position.
func (l *Log) Read(ctx context.Context, from Position, resumable bool, to Reader) (end End, err error) {
	var head [magicLength]byte
	n, _ := l.file.ReadAt(head[:], 0) // an error shows again below
	content := to.counted(io.NewSectionReader(l.file, from.Offset, l.Stat.Size-from.Offset))
	switch {
	case isZip(head[:n]):
		err = refuseZip(io.NewSectionReader(l.file, 0, l.Stat.Size))
	case !isPlain(head[:n]):
		end, err = readEncoded(ctx, content, to)
	default:
		read := Extent{from.Offset + int64(from.Rest), from.Sum}
		lines := splitter{newlines: from.Newlines, offset: from.Offset, read: read, since: to.Since}
		err = lines.readAll(ctx, content, to.Receive)
		end = lines.end()
		if offset := lines.offset - int64(len(lines.held)); resumable {
			end.Position = Position{l.Stat, offset, lines.newlines, l.samples(offset), lines.read.Sum, len(lines.held)}
		}
	}
	end.Changed = l.changed
	return end, err
}

// ReadStream hands over the whole lines of a pipe.
func ReadStream(ctx context.Context, stream io.Reader, to Reader) (End, error) {
	return readEncoded(ctx, to.counted(stream), to)
}

func readEncoded(ctx context.Context, content io.Reader, to Reader) (End, error) {
	text, err := decode(content)
	if err != nil {
		return End{}, err
	}
	lines := splitter{since: to.Since}
	err = lines.readAll(ctx, text, to.Receive)
	return lines.end(), err
}

func (r Reader) counted(content io.Reader) io.Reader {
	if r.Progress == nil {
		return content
	}
	return counter{content, r.Progress}
}
