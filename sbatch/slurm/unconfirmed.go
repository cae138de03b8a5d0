package slurm

import (
	"context"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"

	"fabricbench/sbatch"
)

// These limit the search for a job whose submission was not confirmed.
const (
	searchLimit = 2 * time.Minute
	searchPause = 2 * time.Second
	// A controller that has stalled handles its requests in any order, so one answer without the job proves little.
	answersWithoutJob = 4
)

// finder looks for a job by the path of its script. The id is empty if Slurm lists no such job.
type finder func(ctx context.Context, script string) (jobID, error)

// findSubmitted looks for the job after sbatch has failed with sbatch.ErrUnconfirmed. It returns that again if
// Slurm still does not answer.
func findSubmitted(
	ctx context.Context, script string, failure error, find finder, log logrus.FieldLogger,
) (jobID, error) {
	log.Warnf("%s\nlooking for the job of %s for up to %s; it is not submitted again", failure, script, searchLimit)
	for answers, deadline := 0, time.Now().Add(searchLimit); ; time.Sleep(searchPause) {
		// Also after Ctrl-C: only a job that is found can be cancelled.
		id, err := find(context.WithoutCancel(ctx), script)
		if err == nil {
			answers++
		}
		switch {
		case id.Number != "":
			log.Infof("Slurm has accepted it as job %s", id.Number)
			return id, nil
		case answers == answersWithoutJob:
			return id, fmt.Errorf("squeue answers, and lists no job of %s; run this command again", script)
		case err != nil && ctx.Err() != nil:
			return id, fmt.Errorf("%w: %w", sbatch.ErrInterrupted, unconfirmed(script, err))
		case err != nil && time.Now().After(deadline):
			return id, unconfirmed(script, err)
		}
	}
}

// unconfirmed returns an error that tells the user how to look for the job.
func unconfirmed(script string, cause error) error {
	return fmt.Errorf("%w, and it may still run:\n%s\n"+
		"Before you submit it again, look for %s in `squeue --me --states=all --format='%%i %%T %%o'`.\n"+
		"If it has run, `fabricbench collect` reads its log", sbatch.ErrUnconfirmed, cause, script)
}
