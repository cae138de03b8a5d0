package tail

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"fabricbench/collector/textutil"
)

// File is a file as a search saw it.
type File struct {
	Name  string // that the user knows
	Path  string // absolute and free of links, so that one file has one path
	Stat  Stat
	Owner uint32
}

// Source is a job's output.
type Source struct {
	File
	Errors *File // standard error, where that went to a file of its own
	Stream bool  // a pipe, or standard input if Path is "-"
	// Unconfirmed marks a file found in a folder whose name does not prove that it is a job's log.
	Unconfirmed bool
	// JobID is that of the job which has last written to the log, if Slurm has said so.
	JobID    string
	NodeList string // of that job, if the spool gives it
	Dumps    DumpFolders
}

// DumpFolders are where PyTorch's flight-recorder dumps may be, apart from where a log says.
type DumpFolders struct {
	Named  string   // the user has said so
	Others []string // the user has named these for their logs
}

// Size is that of both files.
func (s Source) Size() int64 {
	if s.Errors != nil {
		return s.Stat.Size + s.Errors.Stat.Size
	}
	return s.Stat.Size
}

// Find lists the logs among files, folders (at any depth) and "-", each once.
// It returns what it could find along with the errors for the rest.
func Find(paths []string) ([]Source, error) {
	var s search
	for _, path := range paths {
		s.argument(path)
	}
	return jsonLast(s.sources), errors.Join(s.errs...)
}

// jsonLast moves JSON files to the end. A benchmark's result file is then read after the log that has the same run.
func jsonLast(sources []Source) []Source {
	var moved []Source
	others := slices.DeleteFunc(sources, func(source Source) bool {
		isJSON := strings.Contains(filepath.Base(source.Name), ".json") // nccl-tests may add a number
		if isJSON {
			moved = append(moved, source)
		}
		return isJSON
	})
	return append(others, moved...)
}

// search gathers sources, and the errors on the way.
type search struct {
	sources []Source
	errs    []error
	index   map[string]int   // into sources, by path
	folders map[string]place // by their paths as given
}

// argument adds the logs of a path that the user has given.
func (s *search) argument(path string) {
	if path == "-" {
		s.add(Source{File: File{Name: "-", Path: "-"}, Stream: true})
		return
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		s.fail(err)
	case info.IsDir():
		if folder, ok := s.resolveFolder(path); ok {
			s.folder(folder)
		}
	case info.Mode().IsRegular():
		given, name := filepath.Split(path) // Dir would take "link/.." for "."
		if folder, ok := s.resolveFolder(given); ok {
			s.file(folder, name, true, existsIn(folder.path))
		}
	default:
		s.stream(path, info)
	}
}

// stream takes a pipe or a device. Its path need not lead to a name, as /dev/fd/63 does not.
func (s *search) stream(path string, info fs.FileInfo) {
	raw := info.Sys().(*syscall.Stat_t)
	reached, _ := resolve(place{}, path)
	if slices.ContainsFunc(reached.users, func(uid uint32) bool { return uid != raw.Uid }) {
		s.fail(fmt.Errorf("%s is not read: another user's link leads to it, and it is not a regular file", path))
		return
	}
	s.add(Source{File: File{Name: "-", Path: path, Stat: Stat{Inode: raw.Ino}, Owner: raw.Uid}, Stream: true})
}

// OpenStream opens a pipe that a search has found.
func OpenStream(stream File) (*os.File, error) {
	pipe, err := os.Open(stream.Path)
	if err != nil {
		return nil, err
	}
	var raw unix.Stat_t
	if err := unix.Fstat(int(pipe.Fd()), &raw); err != nil || raw.Ino != stream.Stat.Inode || raw.Uid != stream.Owner {
		err = &fs.PathError{Op: "open", Path: stream.Path, Err: cmp.Or(err, errSwapped)}
		return nil, errors.Join(err, pipe.Close())
	}
	return pipe, nil
}

func existsIn(folder string) func(name string) bool {
	return func(name string) bool { return unix.Access(join(folder, name), unix.F_OK) == nil }
}

// join is filepath.Join for a folder that is clean already.
func join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

func (s *search) resolveFolder(path string) (folder place, ok bool) {
	if folder, ok = s.folders[path]; ok {
		return folder, true
	}
	folder, err := resolve(place{}, path)
	if s.fail(err); err != nil {
		return folder, false
	}
	if s.folders == nil {
		s.folders = map[string]place{}
	}
	s.folders[path] = folder
	return folder, true
}

// Canonical returns the one path of a file: absolute and, as far as it exists, free of links.
func Canonical(path string) string {
	if working, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = join(working, path)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

// IsGone reports whether there is surely nothing at path.
func IsGone(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// list returns what may be logs in a folder, and the folders to search below it.
func list(folder string) (logs, folders []string, err error) {
	open, err := os.Open(folder)
	if err != nil {
		return nil, nil, err
	}
	defer open.Close()
	entries, err := open.ReadDir(-1)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "."):
		case entry.IsDir():
			folders = append(folders, name)
		case isOutput(name) || isErrors(name) || isArchive(name):
			logs = append(logs, name)
		case IsJSON(name) && !strings.HasSuffix(folder, probeFolderEnding):
			logs = append(logs, name)
		}
	}
	return logs, folders, err
}

func (s *search) folder(at place) {
	logs, folders, err := list(at.path)
	s.fail(err)
	slices.SortFunc(logs, textutil.CompareNaturally)
	slices.SortFunc(folders, textutil.CompareNaturally)
	exists := existsAmong(logs)
	s.sources = slices.Grow(s.sources, len(logs))
	for _, name := range logs {
		s.file(at, name, false, exists)
	}
	for _, name := range folders {
		s.folder(at.below(name))
	}
}

// existsAmong is existsIn for a folder that has been listed. It is nil if there is no error file to pair.
func existsAmong(names []string) func(name string) bool {
	if !slices.ContainsFunc(names, isErrors) {
		return nil
	}
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return func(name string) bool { return set[name] }
}

// file adds the job to which a file in a folder belongs.
func (s *search) file(folder place, name string, named bool, exists func(name string) bool) {
	errorsName := ""
	if exists != nil {
		name, errorsName = pair(name, exists)
	}
	if isErrors(name) && !named { // what is left of a job whose log was deleted
		return
	}
	unconfirmed := !named && !isSlurmLog(name)
	log, users, err := look(folder, name)
	if err != nil {
		// A latest.log outlives its log, and any file may have just been deleted.
		if !errors.Is(err, errNoFile) && (!unconfirmed || !errors.Is(err, fs.ErrNotExist)) {
			s.fail(err)
		}
		return
	}
	target, isLink := filepath.Base(log.Path), log.Path != join(folder.path, name)
	if isLink && errorsName == "" && (isSlurmLog(target) || isOutput(target) && !isSlurmLog(name)) {
		// The id and the error file go by the name that the link leads to.
		s.file(place{filepath.Dir(log.Path), users}, target, !unconfirmed, existsIn(filepath.Dir(log.Path)))
		return
	}
	source := Source{File: log, Unconfirmed: unconfirmed}
	if errorsName != "" {
		file, _, err := look(place{folder.path, withUser(folder.users, log.Owner)}, errorsName)
		if err == nil && file.Path != log.Path {
			source.Errors = &file
		} else if !errors.Is(err, errNoFile) {
			s.fail(err)
		}
	}
	s.add(source)
}

// errNoFile is for a name that has just been deleted, and for a pipe, which would hang a reader.
var errNoFile = fmt.Errorf("%w, or is not a regular file", fs.ErrNotExist)

// Look finds the file at a path.
func Look(path string) (File, error) { return lookAt(nil, path) }

func lookAt(users []uint32, path string) (File, error) {
	given, name := filepath.Split(path)
	folder, err := resolve(place{users: users}, given)
	if err != nil {
		return File{}, err
	}
	file, _, err := look(folder, name)
	return file, err
}

// look returns a file, and the users whose links or logs have led to it.
func look(folder place, name string) (file File, users []uint32, err error) {
	at := folder.below(name)
	var raw unix.Stat_t
	lstat := func() error { return unix.Lstat(at.path, &raw) }
	if err = uninterrupted(lstat); err == nil && raw.Mode&unix.S_IFMT == unix.S_IFLNK {
		link := at.path
		if at, err = resolve(folder, name); err != nil {
			return File{}, nil, &fs.PathError{Op: "follow the link", Path: link, Err: errors.Unwrap(err)}
		}
		err = uninterrupted(lstat)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && raw.Mode&unix.S_IFMT != unix.S_IFREG {
		err = errNoFile
	}
	if err != nil {
		return File{}, nil, &fs.PathError{Op: "stat", Path: at.path, Err: err}
	}
	// Nothing says who has made a hard link. It may have been the folder's owner.
	if raw.Nlink > 1 {
		var parent unix.Stat_t
		if unix.Lstat(filepath.Dir(at.path), &parent) == nil {
			at.users = withUser(at.users, parent.Uid)
		}
	}
	if len(at.users) > 0 {
		err = at.check(&raw)
	}
	return File{name, at.path, statOf(&raw), raw.Uid}, at.users, err
}

func (s *search) fail(err error) {
	if err != nil {
		s.errs = append(s.errs, err)
	}
}

func (s *search) add(source Source) {
	if s.index == nil {
		s.index = make(map[string]int, cap(s.sources))
	}
	if i, seen := s.index[source.Path]; seen {
		s.sources[i].Unconfirmed = s.sources[i].Unconfirmed && source.Unconfirmed
		return
	}
	s.index[source.Path] = len(s.sources)
	s.sources = append(s.sources, source)
}
