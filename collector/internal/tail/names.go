package tail

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// A job's standard output and error go to files whose names differ in these endings. Either may be gzipped.
var (
	outputEndings = []string{".out", ".log", ".stdout"}
	errorEndings  = []string{".err", ".stderr"}
)

func splitEnding(name string) (stem, ending string) {
	name = strings.TrimSuffix(name, ".gz")
	ending = filepath.Ext(name)
	return name[:len(name)-len(ending)], ending
}

func isOutput(name string) bool {
	_, ending := splitEnding(name)
	return slices.Contains(outputEndings, ending)
}

func isErrors(name string) bool {
	_, ending := splitEnding(name)
	return slices.Contains(errorEndings, ending)
}

// isSlurms reports whether the name alone proves that a file is a job's log.
func isSlurms(name string) bool {
	stem, ending := splitEnding(name)
	return ending == ".out" && strings.HasPrefix(stem, "slurm-")
}

// withEnding returns the first file that is there, of those named like name but for the ending.
func withEnding(name string, endings []string, exists func(name string) bool) string {
	stem, _ := splitEnding(name)
	for _, ending := range endings {
		for _, packing := range []string{"", ".gz"} {
			if other := stem + ending + packing; exists(other) {
				return other
			}
		}
	}
	return ""
}

// pair returns the names of the log and the error file of the job to which a file belongs.
// An error file on its own is returned as the log.
func pair(name string, exists func(name string) bool) (log, errors string) {
	if isErrors(name) {
		name = cmp.Or(withEnding(name, outputEndings, exists), name)
	}
	if !isOutput(name) {
		return name, ""
	}
	errors = withEnding(name, errorEndings, exists)
	if _, ending := splitEnding(name); errors != "" && withEnding(name, outputEndings[:slices.Index(outputEndings, ending)], exists) != "" {
		return name, "" // it is the .out's, not the .log's
	}
	return name, errors
}
