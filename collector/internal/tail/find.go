package tail

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"fabricbench/collector/result"
)

// File is a file as a search saw it.
type File struct {
	Name string // that the user knows
	Path string // absolute and free of links, so that one file has one path
	Stat Stat
}

// Source is a job's output.
type Source struct {
	File
	Errors *File // standard error, where that went to a file of its own
	Stream bool  // a pipe, or standard input if Path is "-"
	// Maybe marks a file found in a folder whose name does not prove that it is a job's log.
	Maybe bool
	// SpooledID is the job's id if a spool named the log. That may be any job's on the cluster.
	SpooledID string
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
	return s.sources, errors.Join(s.errs...)
}

type search struct {
	sources []Source
	errs    []error
	index   map[string]int    // into sources, by path
	folders map[string]string // canonical paths
}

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
		s.folder(s.canonicalFolder(path))
	case info.Mode().IsRegular():
		folder, name := filepath.Split(path) // Dir would take "link/.." for "."
		folder = s.canonicalFolder(folder)
		s.file(folder, name, true, existsIn(folder))
	default:
		s.add(Source{File: File{Name: "-", Path: path}, Stream: true})
	}
}

func existsIn(folder string) func(name string) bool {
	return func(name string) bool { return unix.Access(join(folder, name), unix.F_OK) == nil }
}

// join is filepath.Join for a folder that is clean already.
func join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

func (s *search) canonicalFolder(path string) string {
	if s.folders == nil {
		s.folders = map[string]string{}
	}
	if s.folders[path] == "" {
		s.folders[path] = Canonical(path)
	}
	return s.folders[path]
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
		case isOutput(name) || isErrors(name):
			logs = append(logs, name)
		}
	}
	return logs, folders, err
}

func (s *search) folder(path string) {
	logs, folders, err := list(path)
	s.fail(err)
	slices.SortFunc(logs, result.CompareNaturally)
	slices.SortFunc(folders, result.CompareNaturally)
	exists := existsAmong(logs)
	s.sources = slices.Grow(s.sources, len(logs))
	for _, name := range logs {
		s.file(path, name, false, exists)
	}
	for _, name := range folders {
		s.folder(join(path, name))
	}
}

// existsAmong spares the file system the question. It is nil if there is nothing to pair.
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

// file adds the job to which a file in a canonical folder belongs.
func (s *search) file(folder, name string, named bool, exists func(name string) bool) {
	errorsName := ""
	if exists != nil {
		name, errorsName = pair(name, exists)
	}
	if isErrors(name) && !named { // what is left of a job whose log was deleted
		return
	}
	maybe := !named && !isSlurms(name)
	log, ok, err := look(folder, name)
	if !maybe || !errors.Is(err, fs.ErrNotExist) { // a latest.log outlives its log
		s.fail(err)
	}
	if !ok {
		return
	}
	if target := filepath.Base(log.Path); log.Path != join(folder, name) && errorsName == "" && (isSlurms(target) || isOutput(target) && !isSlurms(name)) {
		// The id and the error file go by the name that the link leads to.
		s.file(filepath.Dir(log.Path), target, !maybe, existsIn(filepath.Dir(log.Path)))
		return
	}
	source := Source{File: log, Maybe: maybe}
	if errorsName != "" {
		file, ok, err := look(folder, errorsName)
		s.fail(err)
		if ok && file.Path != log.Path {
			source.Errors = &file
		}
	}
	s.add(source)
}

// look passes over a file that has just been deleted, and a pipe, which would hang a reader.
func look(folder, name string) (file File, ok bool, err error) {
	path, op := join(folder, name), "stat"
	var raw unix.Stat_t
	err = uninterrupted(func() error { return unix.Lstat(path, &raw) })
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, false, nil
	}
	if err == nil && raw.Mode&unix.S_IFMT == unix.S_IFLNK {
		path, op = Canonical(path), "follow the link"
		err = uninterrupted(func() error { return unix.Stat(path, &raw) })
	}
	if err != nil {
		return File{}, false, &fs.PathError{Op: op, Path: path, Err: err}
	}
	return File{name, path, statOf(&raw)}, raw.Mode&unix.S_IFMT == unix.S_IFREG, nil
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
		s.sources[i].Maybe = s.sources[i].Maybe && source.Maybe
		return
	}
	s.index[source.Path] = len(s.sources)
	s.sources = append(s.sources, source)
}
