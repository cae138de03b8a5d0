package fleet

import (
	"hash/fnv"
	"slices"
	"time"
)

// Weeks is for how long users' jobs count, back from the week of the newest.
const Weeks = 12

func weekOf(date time.Time) int { return int(date.Unix() / (7 * 24 * 3600)) }

// usage is users' jobs on the nodes, and those of them that have failed as hardware does.
type usage struct {
	Periods  []period
	Failures []failedJob
	// Unlisted counts the nodes that are known of jobs whose logs do not list them all. Such a log names a node mostly
	// when it fails, so these count as spread over all nodes.
	Unlisted weekCounts
	Week     int // of the newest job
}

// period is a node's time from one repair or retest to the next. One that has ended still explains its failures, so
// that they do not pass to the other nodes of those jobs.
type period struct {
	Weeks  weekCounts // of jobs
	WasBad bool       // it ended with a repair
}

type weekCount struct{ Week, Count int }

// weekCounts is in the order of the weeks.
type weekCounts []weekCount

func (counts *weekCounts) add(week, count int) {
	if last := len(*counts) - 1; last >= 0 && (*counts)[last].Week == week {
		(*counts)[last].Count += count
	} else {
		*counts = append(*counts, weekCount{week, count})
	}
}

func (counts weekCounts) total() (total int) {
	for _, week := range counts {
		total += week.Count
	}
	return total
}

// failedJob is a user's job that has failed as hardware does.
type failedJob struct {
	Time      time.Time
	Simulated bool
	Code      string
	// Periods are those of the nodes that may have caused it. Unknown counts further ones that have no name.
	Periods []int
	Unknown int
	IsNamed bool // the log points at these among the job's nodes

	MayBeProgram bool
	// These tell whether it may be the same program again: a hash of all its nodes, their number, and the first rank
	// that the log points at, or -1.
	Allocation uint64
	Size, Rank int
}

func (u *usage) newPeriod() int {
	u.Periods = append(u.Periods, period{})
	return len(u.Periods) - 1
}

// dropOld forgets the jobs that no longer count.
func (u *usage) dropOld() {
	isOld := func(week weekCount) bool { return week.Week <= u.Week-Weeks }
	for i := range u.Periods {
		u.Periods[i].Weeks = slices.DeleteFunc(u.Periods[i].Weeks, isOld)
	}
	u.Unlisted = slices.DeleteFunc(u.Unlisted, isOld)
	u.Failures = slices.DeleteFunc(u.Failures, func(job failedJob) bool { return weekOf(job.Time) <= u.Week-Weeks })
}

// addUsersJob counts a job that is no test for each of its nodes, and keeps its failure.
func (f *Fleet) addUsersJob(job *Job, nodes []*record) {
	if len(nodes) == 0 {
		return
	}
	u := &f.Usage
	u.Week = weekOf(job.Time)
	count := 1
	if job.Unlisted {
		u.Unlisted.add(u.Week, len(nodes))
		count = 0
	}
	for _, node := range nodes {
		u.Periods[node.Period].Weeks.add(u.Week, count)
	}
	// The nodes that an unlisted job's log mentions may only be those that waited.
	failure := job.Failure
	if failure == nil || failure.Named == nil && job.Unlisted {
		return
	}
	failed := failedJob{
		Time: job.Time, Simulated: job.Source.Simulated, Code: failure.Code, IsNamed: failure.Named != nil,
		MayBeProgram: failure.MayBeProgram, Size: len(nodes), Rank: -1,
	}
	if failure.Ranks != nil {
		failed.Rank = failure.Ranks[0]
	}
	if !job.Unlisted {
		hash := fnv.New64()
		for _, node := range nodes {
			_, _ = hash.Write([]byte(shortName(node.Host) + ",")) // a hash cannot fail
		}
		failed.Allocation = hash.Sum64()
	}
	candidates := nodes
	if failed.IsNamed {
		candidates = f.recordsOf(job, failure.Named)
		failed.Unknown = len(failure.Named) - len(candidates)
	}
	for _, node := range candidates {
		failed.Periods = append(failed.Periods, node.Period)
		f.tellFailure(node, job, len(candidates)+failed.Unknown)
	}
	if candidates != nil {
		u.Failures = append(u.Failures, failed)
	}
}
