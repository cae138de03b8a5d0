package tail

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"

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
	Length   int64    // of the text, unpacked
	Sum      uint32   // of that text
	// Unsettled means that bytes before Position may yet change.
	Unsettled bool
}

// Reader says where the lines of a log go.
type Reader struct {
	Receive  func(Line)
	Progress func(bytes int) // of the file as it is stored; may be nil
}

// Log is an open file. NFS promises fresh data only at open, so a log is opened for each read.
type Log struct {
	Stat Stat
	file descriptor
}

// descriptor stands in for os.File, whose attempt to poll doubles the system calls on a small log.
type descriptor struct {
	number int
	path   string
}

// uninterrupted repeats a call that a signal has cut short, as happens on network file systems.
func uninterrupted(call func() error) error {
	err := call()
	for errors.Is(err, unix.EINTR) {
		err = call()
	}
	return err
}

func (d descriptor) fail(op string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: d.path, Err: err}
}

// ReadAt may stop short without an error, which is enough for a SectionReader.
func (d descriptor) ReadAt(into []byte, offset int64) (n int, err error) {
	err = uninterrupted(func() (err error) {
		n, err = unix.Pread(d.number, into, offset)
		return err
	})
	if n == 0 && len(into) > 0 {
		return 0, io.EOF
	}
	return max(n, 0), d.fail("read", err)
}

// Open opens a log.
func Open(path string) (*Log, error) {
	log := &Log{file: descriptor{path: path}}
	err := uninterrupted(func() (err error) {
		// A pipe that has taken the log's name must not hang the call.
		log.file.number, err = unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return nil, log.file.fail("open", err)
	}
	var raw unix.Stat_t
	if err := uninterrupted(func() error { return unix.Fstat(log.file.number, &raw) }); err != nil {
		log.Close()
		return nil, log.file.fail("stat", err)
	}
	log.Stat = statOf(&raw)
	return log, nil
}

// Close closes the file.
func (l *Log) Close() { _ = unix.Close(l.file.number) } // nothing was written, so nothing can be lost

// Continues reports whether the file still holds what was read up to a position. A requeued job
// empties its log, and may have passed the old length by the next look.
func (l *Log) Continues(at Position) bool {
	grown := l.Stat.Inode == at.Stat.Inode && l.Stat.Size > at.Stat.Size
	return at.Offset > 0 && (grown || l.Stat == at.Stat) && l.samples(at.Offset) == at.Samples
}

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
func (l *Log) Read(ctx context.Context, from Position, resumable bool, to Reader) (End, error) {
	var head [magicLength]byte
	n, _ := l.file.ReadAt(head[:], 0) // an error shows again below
	content := to.counted(io.NewSectionReader(l.file, from.Offset, l.Stat.Size-from.Offset))
	if !isPlain(head[:n]) {
		return readEncoded(ctx, content, to)
	}
	lines := splitter{newlines: from.Newlines, offset: from.Offset, sum: from.Sum, summed: from.Offset + int64(from.Rest)}
	err := lines.readAll(ctx, content, to.Receive)
	end := End{Rest: lines.rest(), Length: lines.offset, Sum: lines.sum, Unsettled: lines.lastHole > max(0, lines.offset-unsettledLength)}
	if offset := lines.offset - int64(len(lines.held)); resumable {
		end.Position = Position{l.Stat, offset, lines.newlines, l.samples(offset), lines.sum, len(lines.held)}
	}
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
	var lines splitter
	err = lines.readAll(ctx, text, to.Receive)
	return End{Rest: lines.rest(), Length: lines.offset, Sum: lines.sum}, err
}

func (r Reader) counted(content io.Reader) io.Reader {
	if r.Progress == nil {
		return content
	}
	return counter{content, r.Progress}
}
