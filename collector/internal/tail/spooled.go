package tail

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/textutil"
)

// ErrNoLog means that a spool's entry leads to nothing that may be collected, now or later.
var ErrNoLog = errors.New("it has no log to collect")

// Spooled returns the log that a spool's entry describes. The entry holds the variables which Slurm
// gave its epilog, as NAME=VALUE and a NUL each.
func Spooled(entry []byte) (Source, error) {
	job := map[string]string{}
	for variable := range strings.SplitSeq(string(entry), "\x00") {
		name, value, _ := strings.Cut(variable, "=")
		job[strings.TrimPrefix(name, "SLURM_")] = value
	}
	if job["JOB_ID"] == "" || !filepath.IsAbs(job["JOB_WORK_DIR"]) {
		return Source{}, fmt.Errorf("%w, since the entry is damaged", ErrNoLog)
	}
	source, standard := Source{Unconfirmed: true, JobID: job["JOB_ID"]}, "slurm-%j.out"
	if task := job["ARRAY_TASK_ID"]; task != "" {
		source.JobID, standard = job["ARRAY_JOB_ID"]+"_"+task, "slurm-%A_%a.out"
	}
	source.NodeList = job["JOB_NODELIST"]
	var err error
	if source.File, err = fileOfJob(job, cmp.Or(job["JOB_STDOUT"], standard)); err != nil {
		return Source{}, err
	}
	if job["JOB_STDERR"] != "" {
		if file, err := fileOfJob(job, job["JOB_STDERR"]); err == nil && file.Path != source.Path {
			source.Errors = &file
		}
	}
	return source, nil
}

// fileOfJob finds the file of one of Slurm's patterns. It must be a plain file of the job's user, who chose the path.
func fileOfJob(job map[string]string, pattern string) (File, error) {
	values := map[byte]string{
		'j': job["JOB_ID"], 'J': job["JOB_ID"],
		'A': cmp.Or(job["ARRAY_JOB_ID"], job["JOB_ID"]), 'a': cmp.Or(job["ARRAY_TASK_ID"], "4294967294"),
		'x': job["JOB_NAME"], 'u': job["JOB_USER"], 'n': "0", 't': "0", 's': "batch",
	}
	if hosts, _ := hostlist.Expand(job["JOB_NODELIST"]); len(hosts) > 0 {
		values['N'] = hosts[0]
	}
	// A % in the working folder's own name is no pattern.
	folder := job["JOB_WORK_DIR"] + "/"
	path := textutil.ExpandLogName(strings.TrimPrefix(pattern, folder), values)
	if !filepath.IsAbs(pattern) || strings.HasPrefix(pattern, folder) {
		path = folder + path
	}

	if _, err := os.Stat(filepath.Dir(path)); err != nil { // its file system may be away
		return File{}, err
	}
	file, err := Look(path)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, ErrNoLog
	} else if err != nil {
		return File{}, err
	}
	// NFS gives root's files to nobody.
	if owner := strconv.Itoa(int(file.Owner)); owner != job["JOB_UID"] && job["JOB_UID"] != "0" {
		return File{}, fmt.Errorf("%w, since %s belongs to another user than the job", ErrNoLog, path)
	}
	return file, nil
}
