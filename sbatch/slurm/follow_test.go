package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	logStart = "fabricbench: job id=1 time=2026-01-02T03:04:05Z\nfabricbench: nodes list=n[1-2]\n"
	logRow   = "1024 256 float sum -1 4.00 2.00 3.00 0 5.00 2.00 3.50 0\n"
	logEnd   = "fabricbench: exit status=0\n"
)

// scenario follows a job on a fake clock, so that hours take no time. cluster is called for each
// query of the controller, with the time since the submission.
type scenario struct {
	log       string
	cluster   func(s *scenario, elapsed time.Duration) (state string)
	interrupt time.Duration
	cancelErr error

	queries, cancels int
	elapsed          time.Duration
	printed          strings.Builder
	hasLog           bool
	err              error
}

const down = "down"

func (s *scenario) write(text string) {
	if old, _ := os.ReadFile(s.log); string(old) != text {
		_ = os.WriteFile(s.log, []byte(text), 0o600) // the assertions on the outcome notice a failure
	}
}

func followIn(t *testing.T, s *scenario) *scenario {
	if s.log == "" {
		s.log = filepath.Join(t.TempDir(), "slurm-1.out")
	}
	submitted := time.Now().Add(-time.Minute)
	synctest.Test(t, func(t *testing.T) {
		logger := logrus.New()
		logger.SetOutput(&s.printed)
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		if s.interrupt > 0 {
			time.AfterFunc(s.interrupt, interrupt)
		}
		start := time.Now()
		job := &Job{ID: "1", Log: s.log, submitted: submitted, log: logger}
		s.hasLog, s.err = job.follow(ctx, &s.printed, controller{
			query: func(context.Context, jobID) (Status, error) {
				s.queries++
				if state := s.cluster(s, time.Since(start)); state != down {
					return Status{State: state, Reason: "Resources", Nodes: "n[1-2]"}, nil
				}
				return Status{}, errors.New("Unable to contact slurm controller")
			},
			cancel: func(jobID) error { s.cancels++; return s.cancelErr },
		})
		s.elapsed = time.Since(start)
	})
	return s
}

func (s *scenario) expect(t *testing.T, hasLog bool, err string, once ...string) {
	t.Helper()
	if s.hasLog != hasLog || !strings.Contains(fmt.Sprint(s.err), err) {
		t.Errorf("got log %v and error %v; want %v and %s", s.hasLog, s.err, hasLog, err)
	}
	for _, text := range once {
		if strings.Count(s.printed.String(), text) != 1 {
			t.Errorf("want %q once in\n%s", text, s.printed.String())
		}
	}
}

func TestAnHourInTheQueueCostsThreeQueriesAMinute(t *testing.T) {
	s := followIn(t, &scenario{cluster: func(s *scenario, elapsed time.Duration) string {
		if elapsed < time.Hour {
			return "PENDING"
		}
		s.write(logStart + logRow + logEnd)
		return "RUNNING"
	}})
	s.expect(t, true, "<nil>", "is pending (Resources: it is next", "is running on n[1-2]", "1 KiB")
	if s.queries > 3*60+5 {
		t.Errorf("asked %d times", s.queries)
	}
}

func TestAnOutageOfTheControllerIsOutlived(t *testing.T) {
	followIn(t, &scenario{cluster: func(s *scenario, elapsed time.Duration) string {
		s.write(logStart + logRow)
		if elapsed < 10*time.Minute {
			return down
		}
		return "NODE_FAIL"
	}}).expect(t, true, "<nil>", "does not answer", "answers again", "1 KiB", "ended: NODE_FAIL")
}

func TestTheLogAloneCanEndTheWait(t *testing.T) {
	for _, end := range []string{logEnd, "fabricbench: exit status=1\n"} {
		s := followIn(t, &scenario{cluster: func(s *scenario, _ time.Duration) string {
			s.write(logStart + logRow + end)
			return down
		}})
		s.expect(t, true, "<nil>", "1 KiB")
	}
}

func TestASlowEpilogDoesNotHoldUpACancelledJob(t *testing.T) {
	s := followIn(t, &scenario{cluster: func(s *scenario, elapsed time.Duration) string {
		if s.write(logStart + logRow); elapsed < time.Hour {
			return "COMPLETING"
		}
		return "CANCELLED"
	}})
	if s.expect(t, true, "<nil>"); s.elapsed > time.Minute {
		t.Errorf("waited %s", s.elapsed)
	}
}

func TestALongOutageEndsTheWaitAndLeavesTheJob(t *testing.T) {
	s := followIn(t, &scenario{cluster: func(*scenario, time.Duration) string { return down }})
	s.expect(t, false, "it was not cancelled. When it has run: fabricbench collect")
	if s.cancels > 0 || s.elapsed < outageLimit {
		t.Errorf("gave up after %s, with %d cancellations", s.elapsed, s.cancels)
	}
}

func TestAnEarlierJobsLogIsNotTakenForOurs(t *testing.T) {
	withOldLog := func(cluster func(*scenario, time.Duration) string) *scenario {
		s := &scenario{log: filepath.Join(t.TempDir(), "slurm-1.out"), cluster: cluster}
		s.write(logStart + strings.Replace(logRow, "1024", "2048", 1) + logEnd)
		if err := os.Chtimes(s.log, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
		return followIn(t, s)
	}
	s := withOldLog(func(s *scenario, elapsed time.Duration) string {
		if elapsed > time.Minute {
			s.write(logStart + logRow + logEnd)
		}
		return "PENDING"
	})
	if s.expect(t, true, "<nil>", "1 KiB"); strings.Contains(s.printed.String(), "2 KiB") {
		t.Error("printed the earlier job's row")
	}
	s = withOldLog(func(*scenario, time.Duration) string { return "CANCELLED" })
	s.expect(t, false, "job 1 is CANCELLED: it did not run")
}

func TestAJobWithoutALogPointsAtTheFolder(t *testing.T) {
	s := followIn(t, &scenario{cluster: func(*scenario, time.Duration) string { return "FAILED" }})
	s.expect(t, false, "must exist on the compute nodes too")
}

func TestAJobThatDiesBeforeItsFirstLineIsNoSuccess(t *testing.T) {
	s := followIn(t, &scenario{cluster: func(s *scenario, _ time.Duration) string {
		s.write("\n")
		return "NODE_FAIL"
	}})
	s.expect(t, true, "job 1 is NODE_FAIL: it did not run")
}

func TestAnInterruptCancels(t *testing.T) {
	hangs := func(s *scenario, _ time.Duration) string { s.write(logStart + logRow); return "RUNNING" }
	s := followIn(t, &scenario{interrupt: time.Minute + time.Millisecond, cluster: hangs})
	if s.expect(t, true, "interrupted: job 1 was cancelled"); s.cancels != 1 {
		t.Errorf("%d cancellations", s.cancels)
	}
	outage := errors.New("no controller")
	s = followIn(t, &scenario{interrupt: time.Minute + time.Millisecond, cluster: hangs, cancelErr: outage})
	s.expect(t, true, "job 1 may still run; cancel it with `scancel 1`")
}

func TestTheEndOfAnotherJobInTheSameLogIsNotOurs(t *testing.T) {
	earlier := strings.Replace(logStart, "id=1", "id=7", 1) + strings.Replace(logRow, "1024", "2048", 1) + logEnd
	s := followIn(t, &scenario{cluster: func(s *scenario, elapsed time.Duration) string {
		if elapsed < time.Minute {
			s.write(earlier)
			return "PENDING"
		}
		s.write(earlier + logStart + logRow + logEnd)
		return "RUNNING"
	}})
	s.expect(t, true, "<nil>", "1 KiB")
	if strings.Contains(s.printed.String(), "2 KiB") {
		t.Errorf("shows the other job's row:\n%s", s.printed.String())
	}
}
