package cli

import (
	"errors"
	"fmt"
	"slices"

	"fabricbench/collector"
	"fabricbench/collector/result"
)

const (
	exitVerdict     = 1
	exitUsage       = 2
	exitEnvironment = 3 // every error that claims no other status
)

type statusError struct {
	error
	status int
}

func usageError(err error) error {
	if err == nil {
		return nil
	}
	return statusError{err, exitUsage}
}

func usagef(format string, args ...any) error { return usageError(fmt.Errorf(format, args...)) }

// errVerdict has no words, because the report has said it all.
var errVerdict = statusError{errors.New(""), exitVerdict}

func checkVerdicts(jobs []result.Job) error {
	if slices.ContainsFunc(jobs, func(job result.Job) bool { return !job.Verdict.OK() }) {
		return errVerdict
	}
	return nil
}

func exitStatus(err error) int {
	if err == nil {
		return 0
	}
	if claimed, ok := errors.AsType[statusError](err); ok {
		return claimed.status
	}
	if _, misnamed := errors.AsType[collector.NameError](err); misnamed {
		return exitUsage
	}
	return exitEnvironment
}
