package analyze

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"fabricbench/collector/internal/catalogue"
	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
	"fabricbench/collector/secret"
)

const maxSweepFile = 256 << 20

// readSweep returns the conclusions in the folder that a job's marker names. Like probes, they are written before a
// marker is.
func readSweep(log tail.File, folder parse.MarkedFolder) (*result.SweepFile, error) {
	path := filepath.Join(MarkedPath(log.Path, folder.Path), "sweep.json")
	text, err := log.ReadSideFile(path, maxSweepFile)
	if err != nil {
		return nil, err
	}
	text = []byte(secret.RedactJSON(string(text))) // the release that wrote it may have known fewer secrets
	var file result.SweepFile
	if json.Unmarshal(text, &file) != nil || file.Schema != 1 || !slices.Contains(result.WorstFirst, file.Verdict) {
		return nil, fmt.Errorf("%s is damaged, or was not written by a sweep", path)
	}
	return &file, nil
}

// unreadableSweep returns what stands in for conclusions that cannot be read.
func unreadableSweep(folder parse.MarkedFolder, err error) *result.SweepFile {
	finding := catalogue.Finding("sweep-undecided")
	finding.Evidence = "the conclusions cannot be read: " + err.Error()
	finding.Advice = "Keep the folder " + filepath.Base(folder.Path) +
		" beside the log, and collect it again with --reread."
	return &result.SweepFile{Verdict: result.Incomplete, Findings: []result.Finding{finding}}
}

// addSweep joins a sweep's findings and verdict to those of its log, in which its marker stands at a line.
func addSweep(job *result.Job, file *result.SweepFile, line int) {
	// The sweep has said in its own findings what it takes from the probes.
	job.Findings = slices.DeleteFunc(job.Findings, func(own result.Finding) bool {
		isSame := func(f result.Finding) bool { return f.Code == own.Code && f.Nodes == nil }
		return own.Nodes == nil && slices.ContainsFunc(file.Findings, isSame)
	})
	marks := inspect.Marks(job)
	for i := range file.Findings {
		finding := &file.Findings[i]
		if finding.File == "" {
			finding.Line = line
		}
		if len(finding.Nodes) == 1 && finding.Code != "node-unfit" {
			for _, mark := range marks[finding.Nodes[0]] {
				finding.Context = append(finding.Context, "probe: "+mark.Evidence)
			}
		}
	}
	if job.Sweep != nil && file.Verdict.OK() && !job.Verdict.OK() {
		reason := "its log ends early"
		if len(job.Findings) > 0 && job.Findings[0].Severity == result.Error {
			reason = job.Findings[0].Code + ": " + job.Findings[0].Evidence
		}
		job.Sweep.Overrule(job.Verdict, reason)
	}
	job.Findings = slices.Insert(job.Findings, 0, file.Findings...)
	diagnose.SortWorstFirst(job.Findings)
	job.Verdict, job.Simulated = result.Worse(job.Verdict, file.Verdict), job.Simulated || file.Simulated
}
