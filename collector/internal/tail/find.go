package tail

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Source is a log to read.
type Source struct {
	Name string      // the file name that the user knows
	Path string      // absolute and free of links, so that one file has one path; "-" is standard input
	Info fs.FileInfo // nil for standard input and pipes
	// Maybe marks a file found in a folder whose name does not prove that it is a job's log.
	Maybe bool
}

// Find lists the logs among files, folders (at any depth) and "-", each once.
// It returns what it could find along with the errors for the rest.
func Find(paths []string) ([]Source, error) {
	search := search{seen: map[string]bool{}}
	for _, path := range paths {
		search.argument(path)
	}
	return search.sources, errors.Join(search.errs...)
}

type search struct {
	sources []Source
	errs    []error
	seen    map[string]bool
}

func (s *search) argument(path string) {
	if path == "-" {
		s.add(Source{Name: "-", Path: "-"})
		return
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		s.errs = append(s.errs, err)
	case info.IsDir():
		s.folder(path)
	case info.Mode().IsRegular():
		s.file(path, false)
	default:
		s.add(Source{Name: "-", Path: path})
	}
}

func (s *search) folder(path string) {
	entries, err := os.ReadDir(path)
	if err != nil {
		s.errs = append(s.errs, err)
	}
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".gz")
		switch {
		case strings.HasPrefix(name, "."):
		case entry.IsDir():
			s.folder(filepath.Join(path, entry.Name()))
		case strings.HasSuffix(name, ".out") || strings.HasSuffix(name, ".log"):
			slurms := strings.HasPrefix(name, "slurm-") && strings.HasSuffix(name, ".out")
			s.file(filepath.Join(path, entry.Name()), !slurms)
		}
	}
}

func (s *search) file(path string, maybe bool) {
	key, err := Canonical(path)
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(key)
	}
	if err != nil {
		s.errs = append(s.errs, err)
	} else if info.Mode().IsRegular() { // opening a pipe that happens to lie in a folder would hang
		s.add(Source{Name: filepath.Base(path), Path: key, Info: info, Maybe: maybe})
	}
}

func (s *search) add(source Source) {
	if !s.seen[source.Path] {
		s.seen[source.Path] = true
		s.sources = append(s.sources, source)
	}
}

// Canonical returns the one path of an existing file: absolute and free of links.
func Canonical(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}
