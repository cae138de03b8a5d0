package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// streams are sbatch's options that name a job's files.
var streams = []Option{
	{Long: "--output", Shortest: "--ou", Letter: "-o", Variable: "SBATCH_OUTPUT"},
	{Long: "--error", Shortest: "--er", Letter: "-e", Variable: "SBATCH_ERROR"},
}

// separateLogs puts the job's id into the name of every output or error file that several of the jobs would write,
// since each would erase the last one's. It returns a note for each name that it has changed.
func separateLogs(jobs []*templates.RenderedJob) (notes []string, err error) {
	writers := map[string]int{}
	for _, job := range jobs {
		var files []string
		for _, stream := range streams {
			files = append(files, fixedFile(job, stream.Value(job.SbatchOptions)))
		}
		for _, file := range slices.Compact(files) {
			writers[file]++
		}
	}
	for _, job := range jobs {
		for _, stream := range streams {
			pattern := stream.Value(job.SbatchOptions)
			if file := fixedFile(job, pattern); file == "" || writers[file] < 2 {
				continue
			}
			if strings.Contains(pattern, `\`) {
				return nil, sbatch.Refusalf("several jobs would write %s, and its backslash "+
					"keeps Slurm from filling in %%j; give %s a name without one", pattern, stream.Long)
			}
			extension := filepath.Ext(pattern)
			own := strings.TrimSuffix(pattern, extension) + "-%j" + extension
			// The last one counts. The rounds of a matrix share their options.
			job.SbatchOptions = append(slices.Clip(job.SbatchOptions), stream.Long+"="+own)
			note := fmt.Sprintf("several jobs would write %s, so each writes %s, with its id for %%j", pattern, own)
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes, nil
}

// fixedFile returns the file that a pattern names, as far as that is known before the job starts. It is empty for
// Slurm's default, for a name with the job's id, and for output that is discarded.
func fixedFile(job *templates.RenderedJob, pattern string) string {
	name := Option{Long: "--job-name", Shortest: "--job-n", Letter: "-J"}.Value(job.SbatchOptions)
	expand := func(id string) string {
		return textutil.ExpandLogName(pattern, map[byte]string{'j': id, 'J': id, 'A': id, 'x': name})
	}
	file := expand("1")
	if file != "" && file == expand("2") && file != os.DevNull && !strings.EqualFold(file, "none") {
		return filepath.Clean(file)
	}
	return ""
}
