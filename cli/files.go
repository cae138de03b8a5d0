package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// replaceFile never leaves half a file at path, nor one that a reader of *.prom would take.
func replaceFile(path string, content []byte, mode os.FileMode) error {
	target, err := filepath.EvalSymlinks(path)
	_, absent := os.Lstat(path)
	if absent != nil {
		target = path
	} else if info, _ := os.Stat(path); err != nil || !info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/") {
		return os.WriteFile(path, content, mode) // a pipe or /dev/stdout must stay what it is
	}
	draft := filepath.Join(filepath.Dir(target), fmt.Sprintf(".%s.%d.tmp", filepath.Base(target), os.Getpid()))
	if err = os.WriteFile(draft, content, mode); err == nil {
		err = os.Rename(draft, target)
	}
	if err != nil {
		_ = os.Remove(draft) // it may never have been made
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return nil
}

// sameDestination reports whether two streams end in one terminal, pipe or file.
func sameDestination(a, b io.Writer) bool {
	stat := func(w io.Writer) os.FileInfo {
		if file, ok := w.(*os.File); ok {
			info, _ := file.Stat() // nil on failure
			return info
		}
		return nil
	}
	return os.SameFile(stat(a), stat(b))
}
