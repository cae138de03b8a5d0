package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sirupsen/logrus"

	"fabricbench/sbatch"
)

func TestWhatCameOfAJobWithoutAnAnswer(t *testing.T) {
	for _, c := range []struct {
		answers     string // one for each question, and the last from then on: s is silence, n no job, j the job
		interrupted bool
		id, says    string
		unconfirmed bool
	}{
		{answers: "sssj", id: "7", says: "<nil>"},
		{answers: "snnj", id: "7", says: "<nil>"},
		{answers: "j", interrupted: true, id: "7", says: "<nil>"},
		{answers: "sn", says: "lists no job of /a/script"},
		{answers: "s", says: "look for /a/script in `squeue", unconfirmed: true},
		{answers: "ns", says: "may still run", unconfirmed: true},
		{answers: "sj", interrupted: true, says: "interrupted: ", unconfirmed: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			if c.interrupted {
				interrupt()
			}
			logger, asked := logrus.New(), 0
			logger.SetOutput(io.Discard)
			find := func(ctx context.Context, _ string) (jobID, error) {
				asked++
				switch c.answers[min(asked, len(c.answers))-1] {
				case 'j':
					return jobID{Number: "7"}, ctx.Err()
				case 'n':
					return jobID{}, nil
				}
				return jobID{}, errors.New("Socket timed out")
			}
			id, err := findSubmitted(ctx, "/a/script", sbatch.ErrUnconfirmed, find, logger)
			if id.Number != c.id || !strings.Contains(fmt.Sprint(err), c.says) ||
				errors.Is(err, sbatch.ErrUnconfirmed) != c.unconfirmed {
				t.Errorf("%+v: got job %q and %v", c, id.Number, err)
			}
		})
	}
}
