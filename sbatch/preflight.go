package sbatch

// Preflight is what a scheduler can say of some jobs without starting anything.
type Preflight struct {
	Checks []Check
	// Unreachable says why no node can be checked. It is nil if they can.
	Unreachable error

	// Hosts and Partition are where the largest job would run. What the scheduler cannot tell is empty.
	Hosts     []string
	Partition string
	// InUse says that the nodes are running the user's work, so their GPUs and ports must be left alone.
	InUse bool
	// NeedsSharedFolder says that the nodes write the log themselves.
	NeedsSharedFolder bool
	// NeedsMpirun says that the nodes themselves must have Open MPI.
	NeedsMpirun bool
	Advice      Advice
}

// Add adds a check's result. The workload is empty if it applies to all.
func (p *Preflight) Add(workload, name string, status Status, reason, fix string) {
	p.Checks = append(p.Checks, Check{workload, name, status, reason, fix})
}

// Advice is the fixes for those of doctor's checks whose fix depends on the scheduler.
type Advice struct {
	NoNodes   string // no node could be checked
	Memlock   string // the limit of locked memory is too low
	CoreLimit string
	RanAlone  string // each rank has started as a job of its own
}

// Check is the result of one of doctor's checks.
type Check struct {
	Workload string // empty if it applies to all
	Name     string
	Status   Status
	Reason   string
	Fix      string
}

// Status says how a check went.
type Status string

// The statuses of a check.
const (
	OK         Status = "ok"
	Warning    Status = "warning"
	Failed     Status = "failed"
	NotChecked Status = "not-checked"
)
