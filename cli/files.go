package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// replaceFile never leaves half a file at path.
func replaceFile(path string, content []byte, mode os.FileMode) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, mode) // a link, a pipe or /dev/stdout must stay what it is
	}
	draft := filepath.Join(filepath.Dir(path), fmt.Sprintf(".%d-%s", os.Getpid(), filepath.Base(path)))
	err := os.WriteFile(draft, content, mode)
	if err == nil {
		err = os.Rename(draft, path)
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
