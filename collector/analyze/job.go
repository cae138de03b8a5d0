package analyze

import (
	"cmp"
	"regexp"
	"slices"

	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/hang"
	"fabricbench/collector/internal/identity"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
	"fabricbench/collector/secret"
)

// ErrorFile is a job's standard error, where that went to a file of its own.
type ErrorFile struct {
	tail.File
	*Analysis
	IsMarked bool // only a marker says that it belongs to the log, so only its parts with a marker count
}

// jobParts is a job's lines in its log and in its error file.
type jobParts struct {
	log             *part
	resultFileLines []int // as in the log's Analysis
	errors          *part // may be nil
	file            string
}

// id is that of the job's own lines, if they have one.
func (j *jobParts) id() string {
	if id := j.log.Bounds.id(); id != "" || j.errors == nil {
		return id
	}
	return j.errors.Bounds.id()
}

// likeliestOwner returns the job to which errors go that name none: the last that lacks a whole result, else the last.
func likeliestOwner(jobs []jobParts) int {
	for i := len(jobs) - 1; i >= 0 && len(jobs) > 1; i-- {
		if job, _ := jobs[i].log.Parser.Job(); jobs[i].errors == nil && (len(job.Runs) == 0 || job.StopsShort()) {
			return i
		}
	}
	return len(jobs) - 1
}

// pairParts gives each part of the error files to a job of the log. One that has an id and fits none is a job of its
// own.
func pairParts(log *Analysis, errorFiles []ErrorFile) []jobParts {
	var alone []jobParts
	jobs := make([]jobParts, len(log.Parts))
	for i, part := range log.Parts {
		jobs[i] = jobParts{log: part, resultFileLines: log.ResultFileLines}
	}
	for _, file := range errorFiles {
		for i, errors := range file.Parts {
			marker, id := errors.Bounds.Marker, errors.Bounds.id()
			at := slices.IndexFunc(jobs, func(job jobParts) bool {
				own := job.log.Bounds.Marker
				return job.errors == nil && id != "" && job.log.Bounds.hasID(id) &&
					(marker.Time == "" || marker.Time == own.Time)
			})
			switch last := len(jobs) - 1; {
			case file.IsMarked && (at < 0 || marker.Kind != parse.StderrMarker):
				continue
			case at >= 0:
			case len(file.Parts) == len(jobs) && jobs[i].errors == nil:
				at = i
			case i == len(file.Parts)-1 && jobs[last].errors == nil:
				at = likeliestOwner(jobs)
			default:
				alone = append(alone,
					jobParts{log: &part{Parser: log.rules.formats.NewParser()}, errors: errors, file: file.Name})
				continue
			}
			jobs[at].errors, jobs[at].file = errors, file.Name
		}
	}
	return append(alone, jobs...)
}

// slurmLogName holds the id of a job, an array's task or a heterogeneous job's part.
var slurmLogName = regexp.MustCompile(`^slurm-(\d+(?:[_+]\d+)?)[.-]`)

// JobsOf returns the jobs of a log, in its order. The log's name is that of the first job, and of any that has no
// id of its own. Slurm may have named the last.
func JobsOf(source tail.Source, log *Analysis, errorFiles []ErrorFile) (jobs []*identity.Job) {
	for _, parts := range pairParts(log, errorFiles) {
		id := ""
		if name := slurmLogName.FindStringSubmatch(source.Name); name != nil &&
			(parts.log == log.Parts[0] || parts.id() == "") {
			id = name[1]
		} else if parts.log == log.Last() {
			id = source.JobID
		}
		job := newJob(source, parts, id)
		if source.Path != "" {
			job.readSideFiles(source.File)
			job.readDumps(source)
		}
		job.diagnose(log.rules)
		jobs = append(jobs, job.Job)
	}
	return jobs
}

// draft is a job on its way through the three steps of JobsOf.
type draft struct {
	*identity.Job
	files         []diagnose.File // the log, and then any error file
	missingProbes []result.Finding
	dumpWarnings  []result.Finding
	watchdog      *hang.Watchdog
	hung          *hang.Job // nil unless the watchdog has reported a failure
	sweep         *result.SweepFile
}

// newJob joins what a job's log says with what its error file does. An id from outside may be empty.
func newJob(source tail.Source, parts jobParts, outerID string) *draft {
	job, facts := parts.log.Parser.Job()
	job.Log, job.Path = source.Name, source.Path
	job.Line = parts.log.Line
	if outerID != "" && outerID == source.JobID {
		job.NodeList = cmp.Or(job.NodeList, source.NodeList)
	}
	job.ID = cmp.Or(job.ID, outerID)
	d := &draft{
		Job: &identity.Job{
			Job: &job, Named: job.ID != "", Fingerprint: identity.Fingerprint{Output: parts.log.Trace},
		},
		files: []diagnose.File{{Diagnosis: &parts.log.Diagnosis, Facts: facts}},
	}
	job.ID = cmp.Or(job.ID, parts.id())
	if d.watchdog = parts.watchdog(); d.watchdog.HasFailures() {
		d.hung = hang.NewJob(d.watchdog)
	}
	d.NoteRuns(parts.resultFileLines)
	if errors := parts.errors; errors != nil {
		more, facts := errors.Parser.Job()
		d.files = append(d.files, diagnose.File{Name: parts.file, Diagnosis: &errors.Diagnosis, Facts: facts})
		for _, run := range more.Runs {
			run.File, run.Attempt = parts.file, job.Attempts
			job.Runs = append(job.Runs, run)
		}
		if job.NCCL == nil && job.Versions == nil {
			job.NCCL, job.Versions = more.NCCL, more.Versions
		}
		job.Simulated = job.Simulated || more.Simulated
		d.Errors, d.HasErrorFile = errors.Trace, true
	}
	return d
}

// readSideFiles reads the probes, the script and the sweep's conclusions that lie beside the log. Only it and
// readDumps open files.
func (d *draft) readSideFiles(log tail.File) {
	job, paths := d.Job.Job, d.files[0].Facts.Paths
	job.Nodes, d.missingProbes = readNodes(log, paths.Probes)
	d.SideFiles = len(job.Nodes)
	if job.Script = readScript(log, job); job.Script != "" {
		d.SideFiles++
	}
	if paths.Sweep.Path == "" {
		return
	}
	var err error
	if d.sweep, err = readSweep(log, paths.Sweep); err != nil {
		d.sweep = unreadableSweep(paths.Sweep, err)
	} else {
		job.Sweep = &d.sweep.Sweep
		d.SideFiles++
	}
}

// diagnose gives the job its findings, and the verdict of its own files.
func (d *draft) diagnose(rules *compiledRules) {
	job := d.Job.Job
	lines := rules.Assess(job, d.files...)
	var causes, others []result.Finding
	if len(job.Nodes) > 0 {
		causes, others = inspect.Job(job.Nodes, inspect.ExpectedBy(job), lines.Unexplained())
	}
	job.Findings = joinFindings(job, lines, causes, slices.Concat(d.missingProbes, others))
	d.explainHang(rules, lines)
	if job.NodeList == "" && len(job.Runs) == 0 { // else it lists them itself
		job.Hosts = slices.DeleteFunc(lines.Hosts(), func(host string) bool { return secret.Redact(host) != host })
		slices.Sort(job.Hosts)
	}
	inspect.SpareSharers(job)
	job.Verdict = judge.OfLog(job)
	if d.sweep != nil {
		addSweep(job, d.sweep, d.files[0].Facts.Paths.Sweep.Line)
	}
	d.Failed = job.Verdict == result.Failed || job.Verdict == result.WrongData
}

// joinFindings returns the findings of a job's lines, of its results, and those given, root cause first. A GPU that
// fails a test is the cause of whatever follows. A test that has not run is so only if the lines give no better reason.
func joinFindings(job *result.Job, lines *diagnose.Assessment, causes, others []result.Finding) []result.Finding {
	var gpuCauses []result.Finding
	var notRunOn []string
	for _, finding := range judge.AssessGPUs(job) {
		switch isNotRun := finding.Code == result.CodeTestNotRun; {
		case isNotRun && lines.HasError(finding.Code): // which quotes the reason, and lacks the nodes
			notRunOn = append([]string{finding.Evidence}, finding.Context...)
		case finding.Severity == result.Error && (!isNotRun || lines.Unexplained()):
			gpuCauses = append(gpuCauses, finding)
		default:
			others = append(others, finding)
		}
	}
	findings := lines.Findings(append(gpuCauses, causes...), append(others, judge.Findings(job.Runs)...))
	for i := range findings {
		if findings[i].Code == result.CodeTestNotRun {
			findings[i].Context = append(findings[i].Context, notRunOn...)
		}
	}
	return findings
}

// LastJob returns the last job so far, by the log's lines alone.
func (a *Analysis) LastJob() result.Job {
	job := newJob(tail.Source{}, jobParts{log: a.Last(), resultFileLines: a.ResultFileLines}, "")
	job.diagnose(a.rules)
	return *job.Job.Job
}
