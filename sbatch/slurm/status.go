package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/textutil"
)

// Status is what the controller knows of a job.
type Status struct {
	State      string // PENDING, RUNNING, ...
	Reason     string
	Start      string // while pending: the scheduler's estimate, if it has one
	Nodes      string
	MayRequeue bool
	Log        string // empty while its name depends on a node that is not chosen yet
}

// Forgotten is the state of a job that ended more than MinJobAge ago, five minutes by default.
const Forgotten = "no longer known to Slurm"

var endStates = []string{
	"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED",
	"BOOT_FAIL", "DEADLINE", "REVOKED", "SPECIAL_EXIT", Forgotten,
}

// Ended reports whether the job will write no more.
func (s Status) Ended() bool { return slices.Contains(endStates, s.State) }

// invalidJobID is what scontrol says of a job that the controller does not know.
const invalidJobID = "Invalid job id"

// query asks the controller for a job's status.
func query(ctx context.Context, id jobID) (Status, error) {
	stdout, stderr, err := run(ctx, "", "scontrol", id.arguments("show", "job")...)
	if err != nil {
		if strings.Contains(stderr, invalidJobID) {
			return Status{State: Forgotten}, nil
		}
		return Status{}, err
	}
	return parseStatus(stdout, id)
}

// parseStatus reads only fields that start a line, where a job's name or comment cannot pose as one.
func parseStatus(text string, id jobID) (Status, error) {
	lines := map[string]string{}
	for line := range strings.Lines(text) {
		if name, rest, _ := strings.Cut(strings.TrimSpace(line), "="); lines[name] == "" {
			lines[name] = rest
		}
	}
	field := func(name string) string {
		value, _, _ := strings.Cut(lines[name], " ")
		if value == "Unknown" || value == "(null)" || value == "None" {
			return ""
		}
		return value
	}
	_, afterState, _ := strings.Cut(lines["JobState"], "Reason=")
	lines["Reason"] = afterState
	status := Status{
		State: field("JobState"), Reason: field("Reason"), Start: field("StartTime"), Nodes: field("NodeList"),
	}
	if status.State == "" {
		return status, fmt.Errorf("scontrol printed no state for job %s", id.Number)
	}
	status.MayRequeue = field("Requeue") == "1"
	status.Log = expandLogName(lines["StdOut"], lines["WorkDir"], id, field("BatchHost"))
	return status, nil
}

// expandLogName fills in the patterns of --output that scontrol leaves as they are.
func expandLogName(path, workDir string, id jobID, batchHost string) string {
	if !strings.HasPrefix(path, workDir) {
		workDir = ""
	}
	const unknown = "\x00"
	name := textutil.ExpandLogName(path[len(workDir):], map[byte]string{
		'j': id.Number, 'J': id.Number, 'A': id.Number,
		'n': "0", 't': "0", 's': "batch", 'N': cmp.Or(batchHost, unknown),
	})
	if strings.Contains(name, unknown) {
		return ""
	}
	return workDir + name
}

// pendingReasons explains why a job waits, by the start of Slurm's reason.
var pendingReasons = []struct{ prefix, meaning string }{
	{"Resources", "it is next, and waits for nodes to come free"},
	{"Priority", "other jobs are ahead of it"},
	{"PartitionNodeLimit", "it asks for more nodes than the partition has or allows, and will not start like this"},
	{"PartitionTimeLimit", "its --time is above the partition's limit, and it will not start like this"},
	{"PartitionConfig", "the partition cannot provide what it asks for, and it will not start like this"},
	{"PartitionDown", "the partition is down"},
	{"ReqNodeNotAvail", "a node that it needs is down, drained or reserved; see sinfo -R"},
	{"Nodes_required_for_job_are_DOWN", "nodes that it needs are down, drained or reserved; see sinfo -R"},
	{"JobHeld", "it is held until someone runs scontrol release"},
	{"launch_failed", "a node could not start it, often because of its prolog; see sinfo -R"},
	{"BeginTime", "its start time has not come"},
	{"DependencyNeverSatisfied", "a job that it depends on failed, so it will never start"},
	{"Dependency", "it waits for another job"},
	{"Reservation", "it waits for its reservation"},
	{"QOS", "a limit of its QOS holds it back"},
	{"Assoc", "a limit of its account holds it back"},
}

// WhyPending gives Slurm's reason and what it means.
func (s Status) WhyPending() string {
	for _, reason := range pendingReasons {
		if strings.HasPrefix(s.Reason, reason.prefix) {
			return s.Reason + ": " + reason.meaning
		}
	}
	return s.Reason
}
