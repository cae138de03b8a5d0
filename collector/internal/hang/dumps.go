package hang

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// timeSlack is how far a log's time and a dump's may lie apart, and the clocks of two nodes.
	timeSlack = 5 * time.Second
	// maxAllDumps bounds the time that one job's dumps take to read. That is some minutes.
	maxAllDumps = 4 << 30
	// maxFailedTries is how many files of one prefix are read before it is given up, if none fits the log.
	maxFailedTries = 16
	maxPrefixes    = 64
)

var (
	errOtherJob = errors.New("it belongs to another job")
	errTooMuch  = errors.New("the job's dumps are too large in all")
)

// DumpFolder is a folder that may hold a job's dumps: files whose names end in a rank.
type DumpFolder struct {
	Names []string
	Read  func(name string) ([]byte, error)
}

// DumpsRead says what came of a folder.
type DumpsRead struct {
	Used, Unused int
	FirstProblem error // of the first file that was not used
}

// AddDumps reads the dumps that belong to the job. A dump has neither a job's id nor a host's name, and a later job
// overwrites only some of an earlier one's. So that of a rank which has reported a failure must hold that very
// operation, begun at that time, and the others must agree with those.
func (j *Job) AddDumps(folder DumpFolder) (read DumpsRead) {
	byPrefix := map[string]map[int]string{}
	for _, name := range folder.Names {
		prefix := strings.TrimRight(name, "0123456789")
		rank, err := strconv.Atoi(name[len(prefix):])
		if err != nil || rank >= maxRanks {
			continue
		}
		if byPrefix[prefix] == nil {
			byPrefix[prefix] = map[int]string{}
		}
		byPrefix[prefix][rank] = name
	}
	prefixes := slices.Sorted(maps.Keys(byPrefix))
	for _, prefix := range prefixes[:min(len(prefixes), maxPrefixes)] {
		if next := j.addDumpSet(byPrefix[prefix], folder.Read); next.Used > 0 {
			return next
		} else if read.FirstProblem == nil {
			read = next
		}
	}
	return read
}

// addDumpSet reads the files of one prefix, those of the ranks that have reported a failure first.
func (j *Job) addDumpSet(names map[int]string, readFile func(string) ([]byte, error)) (read DumpsRead) {
	failing := filter(j.log.failingRanks(), func(rank int) bool { return names[rank] != "" })
	others := filter(slices.Sorted(maps.Keys(names)), func(rank int) bool {
		_, hasFailed := slices.BinarySearch(failing, rank)
		return !hasFailed
	})
	var unreadable []int
	for i, rank := range slices.Concat(failing, others) {
		if read.Used == 0 && i >= min(len(failing), maxFailedTries) {
			break
		}
		err := j.addDumpFile(rank, names[rank], readFile)
		if err == nil {
			read.Used++
			continue
		}
		if read.FirstProblem == nil {
			read.FirstProblem = fmt.Errorf("%s: %w", names[rank], err)
		}
		if !errors.Is(err, errOtherJob) {
			unreadable = append(unreadable, rank)
		}
	}
	if read.Used > 0 {
		for _, rank := range unreadable {
			j.rank(rank).isHeard = true // it may well have written that file
		}
	}
	read.Unused = len(names) - read.Used
	return read
}

func (j *Job) addDumpFile(rank int, name string, readFile func(string) ([]byte, error)) error {
	if j.dumpBytes > maxAllDumps {
		return errTooMuch
	}
	data, err := readFile(name)
	if err != nil {
		return err
	}
	j.dumpBytes += len(data)
	d, err := parseDump(data)
	if err != nil {
		return err
	}
	if lines := j.log.Ranks[rank]; lines != nil && lines.Failed != nil {
		failed, found := d.find(lines.Failed[0])
		if !found {
			return errOtherJob
		}
		if j.began.IsZero() || d.oldest.Before(j.began) {
			j.began = d.oldest
		}
		j.failedAt = slices.MaxFunc([]time.Time{j.failedAt, failed.created.Add(lines.Failed[0].Ran)}, time.Time.Compare)
	} else if !j.agreesWith(rank, d) {
		return errOtherJob
	}
	j.addDump(rank, d)
	return nil
}

// find returns the dump's record of an operation that the log says has failed.
func (d *dump) find(work failedWork) (call, bool) {
	for name, group := range d.groups {
		for _, c := range group.calls {
			if (work.Group == "" || work.Group == name) && work.is(c) {
				return c, true
			}
		}
		// A program that does not wait for its collectives can be further ahead than the calls that were kept.
		if n := len(group.calls); n == maxGroupCalls && work.Group == name {
			oldest := group.calls[n-1]
			if work.Seq < oldest.seq && !oldest.isDone && work.wasRunningAt(oldest.created) {
				return oldest, true
			}
		}
	}
	return call{}, false
}

// is reports whether a call in a dump is this work.
func (work failedWork) is(c call) bool {
	sizeDiffers := c.op == work.Op && c.elements > 0 && work.Elements > 0 && c.elements != work.Elements
	// The log calls a barrier an all-reduce of one element.
	sizeDiffers = sizeDiffers || strings.HasSuffix(c.op, "barrier") && work.Elements > 1
	return c.seq == work.Seq && !sizeDiffers && work.beganAt(c.created)
}

// beganAt reports whether failed work can have been called at a time. A line without a time fits any.
func (work failedWork) beganAt(created time.Time) bool {
	if work.Ran == 0 {
		return work.wasRunningAt(created)
	}
	// The log is in an unknown time zone, and those differ by quarters of an hour.
	offset := work.offsetFrom(created.Add(work.Ran))
	return work.wasRunningAt(created) && (offset-offset.Round(15*time.Minute)).Abs() <= timeSlack
}

// wasRunningAt reports whether a time is near that of the failure, in any time zone.
func (work failedWork) wasRunningAt(t time.Time) bool {
	return work.offsetFrom(t).Abs() <= 15*time.Hour+work.Ran
}

// offsetFrom returns how much later than a time the line was printed, or 0 if that is unknown.
func (work failedWork) offsetFrom(t time.Time) time.Duration {
	if work.At == 0 {
		return 0
	}
	const leapYear = 366 * 24 * time.Hour
	offset := work.At - sinceNewYear(t)
	return offset - offset.Round(leapYear)
}

// agreesWith reports whether the dump of a rank that has reported no failure fits those that have been read.
func (j *Job) agreesWith(rank int, d *dump) bool {
	lines := j.log.Ranks[rank]
	if d.last == nil { // only the log can show that a dump without any call is this job's
		return lines != nil && lines.WasToldToDump && lines.Enqueued <= 0
	}
	if d.newest.Before(j.began.Add(-timeSlack)) || d.oldest.After(j.failedAt.Add(timeSlack)) {
		return false
	}
	// A rank that had nothing unfinished when it was told to dump has nothing unfinished in its dump.
	if group := d.groups[defaultGroup]; lines != nil && lines.WasToldToDump && group != nil {
		if lines.Enqueued == lines.Completed && len(group.pending()) > 0 {
			return false
		}
	}
	// Two jobs may run at once, but their ranks do not finish the same collectives at the same moments.
	hasCommonCall := false
	for name, group := range d.groups {
		for _, c := range group.calls {
			known := j.groups[name].completedAt(c.seq)
			if c.isP2P || c.completed.IsZero() || known.IsZero() {
				continue
			}
			if c.completed.Sub(known).Abs() <= timeSlack {
				return true
			}
			hasCommonCall = true
		}
	}
	return !hasCommonCall
}
