package tail

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// A job's standard output and error go to files whose names differ in these endings. Either may be compressed, and
// numbered by logrotate.
var (
	outputEndings  = []string{".out", ".log", ".stdout"}
	errorEndings   = []string{".err", ".stderr"}
	archiveEndings = []string{".tar", ".tgz", ".txz", ".tbz2", ".tzst", ".zip"}
)

// probeFolderEnding is that of the folder beside a job's log that has a JSON file for each node.
const probeFolderEnding = ".nodes"

// IsJSON reports whether a file is named as JSON is.
func IsJSON(name string) bool { return filepath.Ext(name) == ".json" }

func splitEnding(name string) (stem, ending string) {
	name, _ = splitRotation(name)
	ending = filepath.Ext(name)
	return name[:len(name)-len(ending)], ending
}

// splitRotation takes slurm-5.out.1.gz for slurm-5.out and .1.
func splitRotation(name string) (plain, rotation string) {
	ending := filepath.Ext(name)
	if slices.ContainsFunc(compressions, func(c compression) bool { return c.ending == ending }) {
		name = strings.TrimSuffix(name, ending)
	}
	plain = strings.TrimRight(name, "0123456789")
	if len(plain) < len(name) && (strings.HasSuffix(plain, ".") || strings.HasSuffix(plain, "-")) {
		return plain[:len(plain)-1], name[len(plain)-1:]
	}
	return name, ""
}

func isArchive(name string) bool {
	_, ending := splitEnding(name)
	return slices.Contains(archiveEndings, ending)
}

func isOutput(name string) bool {
	_, ending := splitEnding(name)
	return slices.Contains(outputEndings, ending)
}

func isErrors(name string) bool {
	_, ending := splitEnding(name)
	return slices.Contains(errorEndings, ending)
}

// isSlurmLog reports whether the name alone proves that a file is a job's log.
func isSlurmLog(name string) bool {
	stem, ending := splitEnding(name)
	return ending == ".out" && strings.HasPrefix(stem, "slurm-")
}

// withEnding returns the first file that is there, of those named like name but for the ending.
func withEnding(name string, endings []string, exists func(name string) bool) string {
	stem, _ := splitEnding(name)
	_, rotation := splitRotation(name)
	for _, ending := range endings {
		plain := stem + ending + rotation
		if exists(plain) {
			return plain
		}
		for _, kind := range compressions {
			if exists(plain + kind.ending) {
				return plain + kind.ending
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
	_, ending := splitEnding(name)
	preferred := outputEndings[:slices.Index(outputEndings, ending)]
	if errors != "" && withEnding(name, preferred, exists) != "" {
		return name, "" // it is the .out's, not the .log's
	}
	return name, errors
}
