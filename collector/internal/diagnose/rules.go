package diagnose

import (
	"regexp"

	"fabricbench/collector/result"
)

// Cause is a kind of finding.
type Cause struct {
	Code     string
	Severity result.Severity
	Advice   string
}

// rank orders findings. Ranks interleave their output and a symptom may print before its cause, so
// the kind counts before the position.
type rank int

const (
	specific rank = iota
	scheduler
	crash
	cancellation
	// The ranks from here on follow from any of the above, and show only where nothing else does.
	taskFailure
	stepCancellation
	scriptFailure
	warning
)

// rule recognises a cause by what a line says, wherever in the line it stands.
type rule struct {
	Cause
	rank rank
	any  []string       // the line holds one of these, each of phrase.MinLength or more,
	also *regexp.Regexp // and matches this, if set
	node *regexp.Regexp // the first group that matches names the node at fault
}

// srunNode is the node in "srun: error: node06: task 11: Segmentation fault".
var srunNode = regexp.MustCompile(`srun: error: (\S+): tasks? |\[([\w.-]+):\d+(?:[ :][ :\d]*)?\] `)

var (
	wrongData = Cause{"wrong-data", result.Error,
		"Trust no result from these nodes until it is explained. Try a newer NCCL, then NCCL_NET_GDR_LEVEL=0 and NCCL_P2P_DISABLE=1 in turn to find the path that corrupts."}
	singletons = Cause{"mpi-singleton-ranks", result.Error,
		"Each process ran alone, so no figure here measures the fabric. Build the tests with MPI=1, and launch with a plugin from `srun --mpi=list` that their MPI speaks."}
	cancelled = Cause{"slurm-cancelled", result.Error,
		"The job was cancelled or preempted; this says nothing against the nodes. Run it again."}
	unknown = Cause{"unknown-failure", result.Error,
		"The cause is unknown. Read the log from this line on; NCCL_DEBUG=INFO makes NCCL say more."}
	interleaved = Cause{"interleaved-runs", result.Warning,
		"Several runs wrote to this log at once, so rows may be listed under the wrong one. Give each its own file with srun --output."}
	earlierJobs = Cause{"earlier-jobs", result.Warning,
		"Other jobs wrote to this log first, and only the one that starts here is reported. Split the file to see them, and put %j in --output."}
	unreadable = Cause{"unreadable-row", result.Warning,
		"This row is damaged and was left out. If debug output cut it, send that elsewhere with NCCL_DEBUG_FILE."}
	longLine = Cause{"line-too-long", result.Warning,
		"A line of over 1 MiB was read in pieces, so what stands across a cut is missed. Check that this file is a log."}
	tooMany = Cause{"too-many-results", result.Warning,
		"From this line on no results were kept, though failures were still looked for. Split the log to keep them all."}
)

var rules = []rule{
	{
		Cause: Cause{"job-stopped", result.Error, "The job's own script stopped it, for the reason on this line."},
		rank:  specific, any: []string{"fabricbench: error: "},
	},
	{
		Cause: Cause{"program-not-found", result.Error, "The ranks cannot find the benchmark. Say where it is with --set bin_dir=DIR: in the image, or on every node with --runtime none."},
		rank:  specific, any: []string{": not found", ": command not found", ": No such file or directory"},
		also: regexp.MustCompile(`((reduce|gather|scatter|alltoallv?|broadcast|sendrecv|hypercube)_perf\w*|ib_(send|write|read)_(bw|lat)|exec: python3): (not found|command not found|No such file)`),
	},
	{
		Cause: Cause{"missing-library", result.Error, "A library that the program needs is not on the ranks' path. Add its folder with --env LD_LIBRARY_PATH=DIRS."},
		rank:  specific, any: []string{"error while loading shared libraries"},
	},
	{
		Cause: Cause{"below-minimum-bandwidth", result.Error, "The average is under the minimum that NCCL_TESTS_MIN_BW set. Check that the minimum suits this range of sizes, then look at the large ones."},
		rank:  specific, any: []string{"Avg bus bandwidth"}, also: regexp.MustCompile(`FAILED`),
	},
	{
		Cause: Cause{"pyxis-container-start", result.Error, "The container did not start. Check that the cluster has Pyxis (else use --runtime none), and that the nodes can reach the image and its mounts."},
		rank:  specific, any: []string{"pyxis: couldn't start container", "container start failed", "failed to import docker image", "unrecognized option '--container-"},
	},
	{
		Cause: Cause{"mpi-pmi-mismatch", result.Error, "Slurm and the program's MPI have no process manager in common. Pick one from `srun --mpi=list` with --set mpi=NAME."},
		rank:  specific, any: []string{"not built with SLURM's PMI support", "PMI2_Init failed", "nvalid MPI type", "annot create context for mpi/", "annot create mpi context for mpi/"},
	},
	{
		Cause: Cause{"slurm-time-limit", result.Error, "If rows were still arriving, raise --time. If they had stopped, the job hung."},
		rank:  scheduler, any: []string{"DUE TO TIME LIMIT"},
	},
	{
		Cause: Cause{"slurm-oom", result.Error, "The job ran out of host memory. Ask for more, or for all of it with --sbatch=--mem=0."},
		rank:  scheduler, any: []string{"oom_kill event", "oom-kill event", ": Out Of Memory"}, node: srunNode,
	},
	{
		// The node after "ON" in slurmstepd's line is merely the first of the job.
		Cause: Cause{"slurm-node-failure", result.Error, "A node went down. Look it up in slurmctld's log, and leave it out with --sbatch=--exclude=NODE."},
		rank:  scheduler, any: []string{"Node failure on ", "DUE TO NODE FAILURE"}, node: regexp.MustCompile(`Node failure on (\S+)`),
	},
	{
		Cause: Cause{"segfault", result.Error, "A rank crashed. If it is the same node each time, suspect that node; otherwise try another NCCL release."},
		rank:  crash, any: []string{"Segmentation fault", "Caught signal 11"}, node: srunNode,
	},
	{
		Cause: cancelled, rank: cancellation, any: []string{" CANCELLED AT "},
		also: regexp.MustCompile(`\*\*\* JOB .* CANCELLED AT \S+ \*\*\*|DUE TO (PREEMPTION|JOB REQUEUE|SIGNAL)`),
	},
	{
		// No node is named: a task that exits first need not be the one at fault.
		Cause: unknown, rank: taskFailure,
		any: []string{"Test ", "srun: error: ", "mpirun ", "mpiexec ", "prterun "},
		also: regexp.MustCompile(`Test (NCCL |CUDA |HIP )?failure|` +
			`srun: error: (\S+ tasks? \S+ (Exited with exit code|Aborted|Bus error|Illegal instruction|Floating point)|Unable to (create step|allocate))|` +
			`(mpirun|mpiexec|prterun) (was unable to|detected that one or more|noticed that process)`),
	},
	// Slurm also prints this when it ends the other tasks of a step in which one failed.
	{Cause: cancelled, rank: stepCancellation, any: []string{" CANCELLED AT "}, also: regexp.MustCompile(`\*\*\* STEP `)},
}

// ShowsJob reports whether a finding is a sign that its file is a job's log, as a long line is not.
func ShowsJob(finding result.Finding) bool {
	return finding.Code != longLine.Code && finding.Code != unreadable.Code
}

// Causes lists every kind of finding, each once.
func Causes() []Cause {
	causes := []Cause{wrongData, singletons}
	for _, rule := range rules {
		if rule.rank != stepCancellation {
			causes = append(causes, rule.Cause)
		}
	}
	return append(causes, earlierJobs, interleaved, unreadable, longLine, tooMany)
}
