package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"fabricbench/templates"
)

// copyTime is how long the copy of this program to one host may take, as in agent.sh.
const copyTime = 15 * time.Minute

// copies limits how many hosts get the program at once, so that a thin line still finishes each in time.
var copies = make(chan struct{}, 16)

var ownProgram = sync.OnceValues(func() ([]byte, error) { return os.ReadFile("/proc/self/exe") })

// ownMachine is what uname -m prints where this program runs.
var ownMachine = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]

// install finds a fabricbench for the session: the one that the user has named, else a copy of this program in the
// agent's folder, and where that cannot run, one on the host's PATH.
func (s *session) install(ctx context.Context, probe templates.Probe) error {
	if probe.IsNamed {
		s.program = probe.Path
		return nil
	}
	s.program = "fabricbench"
	program, err := ownProgram()
	if err != nil || s.machine != ownMachine {
		return nil // the probe will say that it is missing
	}
	select {
	case copies <- struct{}{}:
		defer func() { <-copies }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, copyTime)
	defer cancel()
	go s.send("put "+strconv.Itoa(len(program)), program...)
	answer, err := s.await(ctx, "put")
	if answer.rest == "yes" {
		s.program = s.folder + "/fabricbench"
	}
	if errors.Is(err, errLost) {
		return errors.New("the probe could not be copied to " + filepath.Dir(s.folder) +
			"; is that full? Else the connection was lost")
	}
	return err
}
