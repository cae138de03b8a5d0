package agent

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"fabricbench/collector/textutil"
	"fabricbench/sbatch/internal/nodes"
)

//go:embed agent.sh
var agentScript string

// Bootstrap is the script that reads the agent from standard input. It has no single quote.
const Bootstrap = `IFS= read -r -d "" agent; eval "$agent"`

const (
	connectTime = 30 * time.Second
	// The agent gets a message at least once in pingInterval, and cleans up if none comes for silenceLimit.
	pingInterval, silenceLimit = 5 * time.Second, time.Minute
	// stopTime is how long the agent may take to end a script's processes.
	stopTime = 30 * time.Second
)

// errLost means that a session has ended, and was not told to.
var errLost = errors.New("the connection was lost")

// event is one of the agent's own lines.
type event struct{ kind, rest string }

// session is one connection to a host, with agent.sh at its far end. It runs one script at a time.
type session struct {
	host     *host
	folder   string // the agent's own, on the host
	hostname string // as the host calls itself
	machine  string // as uname -m prints it
	address  string // the host's first; it may be empty
	program  string // fabricbench on the host; empty until install has run

	command *exec.Cmd
	token   string
	stderr  strings.Builder
	events  chan event    // closed when the connection has ended
	ended   chan struct{} // closed after that, when the command has exited

	sending sync.Mutex
	stdin   io.WriteCloser

	printing sync.Mutex
	print    func(line string) // takes the scripts' output; nil discards it
}

// connect starts a session. Its processes carry a mark that starts with owner.
func connect(ctx context.Context, h *host, owner string) (*session, error) {
	s := &session{
		host: h, token: owner + "-" + rand.Text()[:12], events: make(chan event, 16), ended: make(chan struct{}),
	}
	if err := s.start(); err != nil {
		return nil, err
	}
	s.send(fmt.Sprintf("token=%s silence=%.0f\n%s", s.token, silenceLimit.Seconds(), agentScript))
	limited, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	greeting, err := s.await(limited, "ready", "failed")
	if greeting.kind == "ready" {
		_, _ = fmt.Sscan(greeting.rest, &s.folder, &s.hostname, &s.machine, &s.address) // it may have no address
		go s.ping()
		return s, nil
	}
	s.kill()
	switch {
	case err == nil:
		return nil, errors.New(greeting.rest)
	case limited.Err() != nil:
		return nil, fmt.Errorf("unreachable: no answer within %s", connectTime)
	}
	return nil, s.whyUnreachable()
}

// start starts the host's command.
func (s *session) start() (err error) {
	s.command = exec.Command(s.host.command[0], s.host.command[1:]...)
	// Ctrl-C must not end the command before the host is clean. If we are killed, the end of its input does the same.
	// Without a terminal, a jump host's question fails at once. In the background of one it would stop ssh for good.
	s.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	s.command.WaitDelay = time.Second // a ControlMaster of the user's keeps the pipes open
	output, input := io.Pipe()
	s.command.Stdout, s.command.Stderr = input, &s.stderr
	if s.stdin, err = s.command.StdinPipe(); err != nil {
		return err
	}
	if err := s.command.Start(); err != nil {
		return err
	}
	go s.read(output)
	go func() {
		_ = s.command.Wait() // what it has printed says more
		_ = input.Close()
		close(s.ended)
	}()
	return nil
}

// whyUnreachable explains a connection that has ended before the agent's first line.
func (s *session) whyUnreachable() error {
	message := textutil.Printable(nodes.LastLine(s.stderr.String()))
	if s.host.explain != nil {
		message = s.host.explain(message)
	}
	ending := s.command.Args[0] + " ended with " + s.command.ProcessState.String()
	return errors.New("unreachable: " + cmp.Or(message, ending))
}

// read parts the agent's own lines from the output of its scripts. One of them can land in the middle of such a line.
func (s *session) read(output io.Reader) {
	defer close(s.events)
	partial := ""
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString('\n')
		text, own, isOwn := strings.Cut(line, s.token+" ")
		kind, rest, _ := strings.Cut(strings.TrimSpace(own), " ")
		partial += text
		if partial != "" && kind != "relay" {
			s.printLine(strings.TrimSuffix(partial, "\n") + "\n")
			partial = ""
		}
		if isOwn {
			s.events <- event{kind, rest}
		}
		if err != nil {
			return
		}
	}
}

func (s *session) printLine(line string) {
	s.printing.Lock()
	defer s.printing.Unlock()
	if s.print != nil {
		s.print(line)
	}
}

// printTo sets what takes the output from now on.
func (s *session) printTo(print func(line string)) {
	s.printing.Lock()
	defer s.printing.Unlock()
	s.print = print
}

// send sends one message, and then any bytes that belong to it. A broken connection shows in the events.
func (s *session) send(message string, attached ...byte) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if _, err := io.WriteString(s.stdin, message+"\x00"); err == nil {
		_, _ = s.stdin.Write(attached)
	}
}

func (s *session) ping() {
	for {
		select {
		case <-s.ended:
			return
		case <-time.After(pingInterval):
			s.send("ping")
		}
	}
}

// await returns the next event of some kinds, and drops the others. Without kinds it waits for the session's end.
func (s *session) await(ctx context.Context, kinds ...string) (event, error) {
	for {
		select {
		case <-ctx.Done():
			return event{}, ctx.Err()
		case next, isOpen := <-s.events:
			if !isOpen {
				return event{}, errLost
			}
			if slices.Contains(kinds, next.kind) {
				return next, nil
			}
		}
	}
}

// stop ends what the last script has left running, and reports whether the session can run another. The output from
// now on is dropped, since it only tells of the stop.
func (s *session) stop() bool {
	s.printTo(nil)
	ctx, cancel := context.WithTimeout(context.Background(), stopTime)
	defer cancel()
	go s.send("stop") // it blocks behind a copy that has stalled
	if _, err := s.await(ctx, "stopped"); err != nil {
		s.kill()
		return false
	}
	return true
}

// close ends the agent, and waits until it has cleaned up.
func (s *session) close() {
	_ = s.stdin.Close() // the connection may be gone already
	ctx, cancel := context.WithTimeout(context.Background(), stopTime)
	defer cancel()
	_, _ = s.await(ctx)
	s.kill()
}

// kill ends the connection at once. The agent then cleans up by itself.
func (s *session) kill() {
	_ = s.stdin.Close()
	select {
	case <-s.ended:
	default:
		_ = syscall.Kill(-s.command.Process.Pid, syscall.SIGTERM) // with any ProxyCommand
	}
	_, _ = s.await(context.Background())
	<-s.ended
}
