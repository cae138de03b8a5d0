package analyze

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fabricbench/collector/internal/catalogue"
	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/hang"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
	"fabricbench/collector/secret"
)

// watchdogWord tags the lines that hold one of hang.Keywords.
const watchdogWord = 1 << 63

// watchdog returns what PyTorch's watchdog has said of a job, in whichever of its files has the failures.
func (j *jobParts) watchdog() *hang.Watchdog {
	if j.errors == nil || !j.errors.Watchdog.HasFailures() {
		return &j.log.Watchdog
	}
	watchdog := j.errors.Watchdog
	watchdog.DumpPrefix = cmp.Or(watchdog.DumpPrefix, j.log.Watchdog.DumpPrefix)
	return &watchdog
}

// dumpPlace is a folder in which to look for a job's dumps.
type dumpPlace struct {
	folder, prefix string // of the files' names
	isExpected     bool   // somebody has said that they are there, so it is worth a warning if they are not
}

// dumpPlaces lists the user's folder, the one that the log names, and then the folders that are being read anyway.
func dumpPlaces(source tail.Source, loggedPrefix string) (places []dumpPlace) {
	if source.Dumps.Named != "" {
		places = append(places, dumpPlace{folder: source.Dumps.Named, isExpected: true})
	}
	if loggedPrefix != "" {
		folder, prefix := filepath.Split(loggedPrefix)
		if filepath.IsAbs(folder) {
			folder = MarkedPath(source.Path, filepath.Clean(folder))
		} else {
			folder = filepath.Join(filepath.Dir(source.Path), folder)
		}
		places = append(places, dumpPlace{folder, prefix, true})
	}
	for _, folder := range source.Dumps.Others {
		places = append(places, dumpPlace{folder: folder})
	}
	return places
}

// readDumps gives a job that has hung its flight-recorder dumps, from the first place that has any.
func (d *draft) readDumps(source tail.Source) {
	const maxProblem = 300 // bytes
	warn := func(evidence string) {
		warning := catalogue.Finding("dumps-unused")
		warning.Evidence = secret.Excerpt(evidence, maxProblem)
		d.dumpWarnings = []result.Finding{warning}
	}
	if d.hung == nil {
		if source.Dumps.Named != "" {
			warn("the log has no line of PyTorch's watchdog, so this job's dumps cannot be told from another job's")
		}
		return
	}
	for _, place := range dumpPlaces(source, d.watchdog.DumpPrefix) {
		read, err := place.read(source.File, d.hung)
		if read.Used > 0 {
			d.SideFiles++
			d.dumpWarnings = nil
		}
		if err != nil && d.dumpWarnings == nil && (place.isExpected || read.Used > 0) {
			warn(err.Error())
		}
		if read.Used > 0 {
			return
		}
	}
}

// read adds a folder's dumps to a job. Its error says what was not used.
func (p dumpPlace) read(log tail.File, job *hang.Job) (hang.DumpsRead, error) {
	entries, err := log.ListSideFolder(p.folder)
	if err != nil {
		return hang.DumpsRead{}, err
	}
	folder := hang.DumpFolder{Read: func(name string) ([]byte, error) {
		return log.ReadSideFile(filepath.Join(p.folder, name), hang.MaxDumpSize)
	}}
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasPrefix(entry.Name(), p.prefix) {
			folder.Names = append(folder.Names, entry.Name())
		}
	}
	switch read := job.AddDumps(folder); {
	case read.FirstProblem != nil:
		return read, fmt.Errorf("%d of %d dumps in %s were not used; %w",
			read.Unused, read.Used+read.Unused, p.folder, read.FirstProblem)
	case read.Used == 0:
		return read, fmt.Errorf("%s has no dump of a rank that reported a failure", p.folder)
	default:
		return read, nil
	}
}

// explainHang gives a job that died of a hang the rank that it waited for. After any other cause the hang is only a
// result, and is left alone.
func (d *draft) explainHang(rules *compiledRules, lines *diagnose.Assessment) {
	if len(d.Findings) == 0 || d.Findings[0].Severity != result.Error {
		return
	}
	if d.dumpWarnings != nil {
		d.Findings = append(d.Findings, rules.Adjust(d.dumpWarnings)...)
		diagnose.SortWorstFirst(d.Findings)
	}
	if d.hung == nil {
		return
	}
	cause := &d.Findings[0]
	layout := hang.Layout{Size: slices.Max(append([]int{-1}, cause.Ranks...)) + 1, NodeOf: lines.NodeOf}
	found, ok := d.hung.Explain(layout)
	// The ranks that wait for one which has left lose their connections to it, and need not time out.
	isLostPeer := cause.Code == "nccl-remote-error" && cause.Nodes == nil && found.Ranks != nil
	if !ok || cause.Code != hang.TimeoutCode && cause.Code != found.Code && !isLostPeer {
		return
	}
	entry, _ := catalogue.Lookup(found.Code)
	explained := *cause
	explained.Advice = entry.AdviceFor(found.Variant)
	if found.Code == hang.MismatchCode {
		explained.Code = found.Code
	}
	explained.Nodes, explained.Ranks = found.Nodes, found.Ranks
	explained.Context = nil // it said how other nodes were found
	if adjusted := rules.Adjust([]result.Finding{explained}); slices.ContainsFunc(adjusted, isError) {
		*cause = adjusted[0]
		cause.Advice = found.Statement + " " + cause.Advice
	}
}

func isError(finding result.Finding) bool { return finding.Severity == result.Error }
