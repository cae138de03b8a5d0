package sweep

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/marker"
	"fabricbench/collector/textutil"
)

// writeLine writes a line to the job's log. It ignores an error, because the sweep's folder may still be writable.
func (d *driver) writeLine(line string) { _, _ = fmt.Fprintln(d.log, line) }

// mark writes a marker with one value to the job's log.
func (d *driver) mark(kind marker.Kind, name, value string) {
	d.writeLine(kind.Line(marker.ExactPair(name, value)))
}

// progressf tells the user what the sweep is doing, in the log and on the terminal.
func (d *driver) progressf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	d.mark(marker.Progress, "text", text)
	_, _ = fmt.Fprintln(d.progress, textutil.Printable(text)) // the terminal may be gone
}

func timePair() string { return marker.ExactPair("time", time.Now().UTC().Format(time.RFC3339)) }

// markStart writes the first line of the log. If the job has a separate error file, each of the two files then names
// the other, as in a rendered job. Slurm says only in the error file why it has ended a job.
func (d *driver) markStart() {
	id, cluster := d.allocation.Name()
	job := []string{marker.ExactPair("id", id), marker.ExactPair("cluster", cluster), timePair()}
	d.writeLine(marker.Job.Line(job...))
	logPath, errorPath := pathOf(d.log), pathOf(d.stderr)
	if logPath != "" && errorPath != "" && logPath != errorPath {
		d.mark(marker.Errors, "file", errorPath)
		line := marker.Stderr.Line(append(job, marker.ExactPair("log", logPath))...)
		_, _ = fmt.Fprintln(d.stderr, line) // as in writeLine
	}
}

// markExit writes the last line of the log.
func (d *driver) markExit(status int) {
	d.writeLine(marker.Exit.Line(marker.ExactPair("status", strconv.Itoa(status)), timePair()))
}

// pathOf returns the path of the regular file that a stream leads to, or "".
func pathOf(stream io.Writer) string {
	file, isFile := stream.(*os.File)
	if !isFile {
		return ""
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	path, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", file.Fd())) // empty on an error
	return path
}

// notCopied are a step's markers that would start or end another job in the sweep's log, or that only the driver reads.
var notCopied = []marker.Kind{marker.Job, marker.Nodes, marker.Exit, marker.Started}

// copyToLog copies the run on all nodes into the job's log, so that it is judged, charted and compared like any other.
func (d *driver) copyToLog(out stepOutput) {
	file, err := os.Open(out.path)
	if err != nil {
		d.progressf("%s", err)
		return
	}
	defer file.Close()
	from, to := bufio.NewReader(io.NewSectionReader(file, 0, out.size)), bufio.NewWriter(d.log)
	for line, err := from.ReadString('\n'); err == nil; line, err = from.ReadString('\n') {
		if m, _ := marker.Parse(line); !strings.HasPrefix(line, marker.Tag) || !slices.Contains(notCopied, m.Kind) {
			_, _ = to.WriteString(line) // as in writeLine
		}
	}
	_ = to.Flush()
}
