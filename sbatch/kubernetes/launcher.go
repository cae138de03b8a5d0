package kubernetes

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"fabricbench/collector/marker"
	"fabricbench/sbatch"
)

// launcher is an allocation whose one step is the script of its MPIJob's launcher.
type launcher struct {
	*allocation
	isGated bool // until the workers have been probed
}

// RunStep lets the launcher start, and copies its log. It ignores the step's script.
func (l *launcher) RunStep(ctx context.Context, step sbatch.Step, log io.Writer) error {
	name, err := l.start(ctx)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, step.Limit)
	defer cancel()
	copier := logCopier{out: log, names: newNodeNamer(l.job.name, l.workers)}
	err = l.follow(limited, name, &copier)
	if ctx.Err() == nil && limited.Err() != nil {
		return errors.New("it has outlasted its time limit")
	}
	// A worker that is evicted fails the benchmark, through no fault of any node.
	if lost, _ := l.lostWorkers(ctx); lost != nil && copier.exitStatus != "0" {
		failure := &sbatch.LostError{Reason: lost[0].Problem}
		for _, answer := range lost {
			failure.Hosts = append(failure.Hosts, answer.Host)
		}
		return failure
	}
	return err
}

// start waits until the launcher's script has started, and returns the name of its pod.
func (l *launcher) start(ctx context.Context) (string, error) {
	await := func(isUp func(*pod) bool) (string, error) {
		up, obstacles, err := l.job.await(ctx, startup{role: "launcher", count: 1, isUp: isUp, limit: pullTime})
		if err != nil {
			return "", err
		} else if obstacles != nil {
			return "", l.job.neverRan(obstacles)
		}
		return up[0].Metadata.Name, nil
	}
	if l.isGated {
		name, err := await(func(*pod) bool { return true })
		if err == nil {
			_, err = l.job.run(ctx, nil, "patch", "pod/"+name, `--patch={"spec": {"schedulingGates": null}}`)
		}
		if err != nil {
			return "", err
		}
	}
	return await((*pod).hasStarted)
}

// follow copies the launcher's log up to its last line. Where the stream breaks, it goes on from there.
func (l *launcher) follow(ctx context.Context, name string, copier *logCopier) error {
	for isOver, failures := false, 0; ; sbatch.Pause(ctx, time.Second) {
		before := copier.last
		err := copier.copy(ctx, l.job.kubectl, name)
		if copier.exitStatus != "" {
			return nil
		}
		if failures++; err == nil || copier.last != before {
			failures = 0
		}
		pods, listErr := l.job.podsOnceReachable(ctx, "launcher")
		at := slices.IndexFunc(pods, func(p pod) bool { return p.Metadata.Name == name })
		switch {
		case listErr != nil:
			return listErr
		case at < 0:
			return errors.New("the launcher: " + podDeleted)
		case isRefusal(err) || failures > 30:
			return err
		case isOver && err == nil:
			return errors.New("the launcher: " + whyEnded(&pods[at]))
		}
		isOver = pods[at].hasEnded() // but its last lines may have come since the copy
	}
}

// logCopier copies a launcher's log, with the names of the nodes in place of those of the pods.
type logCopier struct {
	out   io.Writer
	names nodeNamer

	last       time.Time // when the container printed the latest line so far
	exitStatus string    // from the script's last line
}

// copy runs `kubectl logs` once, and skips the lines that an earlier call has copied.
func (c *logCopier) copy(ctx context.Context, k kubectl, pod string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stderr bytes.Buffer
	command := k.command(ctx, "logs", "--follow", "--timestamps", "--container=launcher", pod)
	command.Stderr = &stderr
	stream, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	writeErr := c.copyLines(stream)
	if writeErr != nil || c.exitStatus != "" {
		cancel()
	}
	if err := command.Wait(); err != nil && writeErr == nil {
		return &kubectlError{verb: "logs", message: fmt.Sprint(complaint(stderr.String()), " (", err, ")")}
	}
	return writeErr
}

// copyLines reads lines that start with their time. A line that is cut short is left for the next call.
func (c *logCopier) copyLines(stream io.Reader) error {
	copied := c.last
	for lines := bufio.NewReader(stream); c.exitStatus == ""; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // kubectl's status says why
		} else if err != nil {
			return err
		}
		stamp, rest, _ := bytes.Cut(line, []byte(" "))
		if printed, err := time.Parse(time.RFC3339Nano, string(stamp)); err == nil {
			if line = rest; !printed.After(copied) {
				continue
			}
			if printed.After(c.last) {
				c.last = printed
			}
		}
		if _, err := c.out.Write(c.names.rename(line)); err != nil {
			return err
		}
		if bytes.HasPrefix(line, []byte(marker.Tag+marker.Exit+" ")) {
			exit, _ := marker.Parse(string(line))
			c.exitStatus = exit.Values["status"]
		}
	}
	return nil
}
