package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// makeScratch makes a scratch folder in dir, or in the nearest folder above it that exists. It does not create dir:
// run would, but a check must leave nothing behind.
func (e *checker) makeScratch(dir string) {
	var err error
	for e.dir, err = filepath.Abs(dir); err == nil; e.dir = filepath.Dir(e.dir) {
		if _, missing := os.Stat(e.dir); !os.IsNotExist(missing) {
			e.scratch, err = os.MkdirTemp(e.dir, ".fabricbench-doctor-")
			break
		}
	}
	if err != nil {
		reason := fmt.Sprintf("cannot write in %s: %s", e.dir, cmp.Or(errors.Unwrap(err), err))
		e.addForAll(nil, outcome{"output", failed, reason, "give -o a folder of yours that the nodes share"})
	}
}
