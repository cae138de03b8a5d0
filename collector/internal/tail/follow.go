package tail

import (
	"io"
	"os"
)

// Position remembers how far a growing file has been read.
type Position struct {
	file   os.FileInfo
	offset int64
}

// CopyNew writes what the file has gained since the last call and returns its length. If the file
// was truncated or replaced, as when a job is requeued, it calls restart and begins again.
//
// The file is opened anew each time: NFS promises fresh data only at open.
func (p *Position) CopyNew(path string, to io.Writer, restart func()) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if p.file != nil && (!os.SameFile(p.file, info) || info.Size() < p.offset) {
		p.offset = 0
		restart()
	}
	p.file = info
	copied, err := io.Copy(to, io.NewSectionReader(file, p.offset, info.Size()-p.offset))
	p.offset += copied
	return copied, err
}
