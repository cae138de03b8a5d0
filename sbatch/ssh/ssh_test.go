package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"fabricbench/sbatch"
	"fabricbench/templates"
)

// standIns are the programs of hosts that all are this machine. ssh notes its process and its arguments.
var standIns = map[string]string{
	"ssh": `host=${*: -2:1}
echo $$ >"$NOTES/$host.pid"
echo "$*" >>"$NOTES/arguments"
[[ $host != dead ]] || { echo "ssh: connect to host dead port 22: No route to host" >&2; exit 255; }
[[ $host != new ]] || { echo "Host key verification failed." >&2; exit 255; }
echo "a greeting from .bashrc"
eval "exec ${*: -1}"`,
	"nvidia-smi": `cat "$NOTES/$FABRICBENCH_NODE.gpus" 2>/dev/null || echo "No devices were found"`,
	"mpirun":     "",
}

// newHosts returns a job on stand-in hosts, and the folder of their notes. It checks at the end that the hosts'
// temporary folder is empty.
func newHosts(t *testing.T, hosts ...string) (job *templates.RenderedJob, notes string) {
	notes, temporary := t.TempDir(), t.TempDir()
	for name, body := range standIns {
		write(t, filepath.Join(notes, name), "#!/bin/bash\n"+body+"\n")
	}
	t.Setenv("PATH", notes+":"+os.Getenv("PATH"))
	t.Setenv("NOTES", notes)
	t.Setenv("TMPDIR", temporary)
	t.Cleanup(func() {
		if left, err := os.ReadDir(temporary); len(left) > 0 || err != nil {
			t.Errorf("the hosts still have %v: %v", left, err)
		}
	})
	return &templates.RenderedJob{Needs: templates.Needs{Hosts: hosts}}, notes
}

func write(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func allocate(t *testing.T, job *templates.RenderedJob) sbatch.Allocation {
	a, err := new(Scheduler).Allocate(t.Context(), sbatch.AllocationRequest{Job: job})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Release() }) // it has no errors
	return a
}

func TestANameIsNeverAnOption(t *testing.T) {
	job, notes := newHosts(t, "a")
	_, err := new(Scheduler).Survey(t.Context(), sbatch.Selection{Job: job, Hosts: []string{"a", "-v"}})
	if calls, _ := os.ReadFile(notes + "/arguments"); !errors.Is(err, sbatch.ErrRefused) || calls != nil {
		t.Errorf("got %v after:\n%s", err, calls)
	}
}

// A process that leads its own session has no terminal, on which a jump host could ask and wait.
func TestSSHHasNoTerminal(t *testing.T) {
	job, notes := newHosts(t, "a")
	write(t, notes+"/ssh", `#!/bin/bash
read -r _ _ _ _ _ session _ </proc/$$/stat
((session != $$)) || echo "it leads its session" >&2
exit 255`)
	survey, err := new(Scheduler).Survey(t.Context(), sbatch.Selection{Job: job})
	if got := fmt.Sprint(survey.Others, err); !strings.Contains(got, "it leads its session") {
		t.Errorf("got %s", got)
	}
}

func TestASurveySaysWhyItLeavesAHostOut(t *testing.T) {
	job, notes := newHosts(t, "a", "dead", "new", "busy", "watched")
	write(t, notes+"/busy.gpus", "41, /usr/bin/python3\n41, /usr/bin/python3\n")
	write(t, notes+"/watched.gpus", "42, /usr/bin/nv-hostengine\n")
	survey, err := new(Scheduler).Survey(t.Context(), sbatch.Selection{Job: job})
	got := fmt.Sprint(survey.Hosts, survey.Others, err)
	for _, want := range []string{
		"[a watched]", "dead: unreachable: ssh: connect to host dead",
		"new: unreachable: ssh does not know its host key",
		"busy: its GPUs are in use by python3 (pid 41)]", "<nil>",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
	if arguments, _ := os.ReadFile(notes + "/arguments"); strings.Contains(string(arguments), "Host") {
		t.Errorf("ssh's check of host keys was changed: %s", arguments)
	}

	job.Needs.Programs = []string{"no-such-benchmark"}
	survey, _ = new(Scheduler).Survey(t.Context(), sbatch.Selection{Job: job, Hosts: []string{"a"}})
	if got := fmt.Sprint(survey.Others); !strings.Contains(got, "a: it has no no-such-benchmark") {
		t.Errorf("got %s", got)
	}
}

func TestADryRunContactsNothing(t *testing.T) {
	job, notes := newHosts(t, "a", "dead")
	survey, err := new(Scheduler).Survey(t.Context(), sbatch.Selection{Job: job, DryRun: true})
	if _, statErr := os.Stat(notes + "/arguments"); statErr == nil || err != nil || len(survey.Hosts) != 2 {
		t.Errorf("got %+v, %v; ssh's notes: %v", survey, err, statErr)
	}
}

// onBothHosts is a step that starts a process on its second host as mpirun would. Both processes leave their
// sessions, ignore SIGTERM, and note their ids.
const onBothHosts = `
stay='trap "" TERM; echo $$ >"$NOTES/$FABRICBENCH_NODE.task"; echo "$FABRICBENCH_NODE has $X"; exec sleep 1000'
"${OMPI_MCA_plm_rsh_agent%% *}" "$5" "setsid bash -c '$stay'"
setsid bash -c "$stay"
`

// logFunc is a step's log that calls a function with all that it has so far.
type logFunc struct {
	text string
	then func(text string)
}

func (l *logFunc) Write(line []byte) (int, error) {
	l.text += string(line)
	l.then(l.text)
	return len(line), nil
}

// runUntilStarted runs onBothHosts, calls act when both processes have started, and checks that they are then ended.
func runUntilStarted(ctx context.Context, t *testing.T, act func(notes string)) (stops int, err error) {
	job, notes := newHosts(t, "a", "b")
	step := sbatch.Step{
		Script: []byte(onBothHosts), Hosts: []string{"a", "b"}, Env: []string{"X=it's here"},
		Limit: 5 * time.Minute, BeforeStop: func() { stops++ },
	}
	err = allocate(t, job).RunStep(ctx, step, &logFunc{then: func(text string) {
		if text == "a has it's here\nb has it's here\n" || text == "b has it's here\na has it's here\n" {
			act(notes)
		}
	}})
	for _, host := range step.Hosts {
		pid, readErr := os.ReadFile(filepath.Join(notes, host+".task"))
		command, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/cmdline") // none, once it has ended
		if readErr != nil || len(command) > 0 {
			t.Errorf("the task on %s: %q, %v", host, command, readErr)
		}
	}
	return stops, err
}

func TestAnInterruptEndsTheTasksOnAllHosts(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	stops, err := runUntilStarted(ctx, t, func(string) { interrupt() })
	if stops != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after %d stops", err, stops)
	}
}

func TestALostConnectionEndsTheTasksAndNamesItsHost(t *testing.T) {
	_, err := runUntilStarted(t.Context(), t, func(notes string) {
		var pid int
		text, _ := os.ReadFile(notes + "/b.pid") // a failure shows in the next line
		if _, err := fmt.Sscan(string(text), &pid); err != nil || syscall.Kill(pid, syscall.SIGTERM) != nil {
			t.Errorf("cannot end the session %q", text)
		}
	})
	if lost, isLost := errors.AsType[*sbatch.LostError](err); !isLost || fmt.Sprint(lost.Hosts) != "[b]" {
		t.Errorf("got %v", err)
	}
}

func TestADaemonThatFailsIsNoHang(t *testing.T) {
	job, _ := newHosts(t, "a", "b")
	const script = `"${OMPI_MCA_plm_rsh_agent%% *}" "$5" /no/such/orted; sleep 1000`
	step := sbatch.Step{Script: []byte(script), Hosts: []string{"a", "b"}, Limit: time.Hour}
	err := allocate(t, job).RunStep(t.Context(), step, io.Discard)
	if lost, isLost := errors.AsType[*sbatch.LostError](err); !isLost || fmt.Sprint(lost.Hosts) != "[b]" {
		t.Errorf("got %v", err)
	}
}

func TestAHostIsLeftOutOnceSomebodyElseUsesIt(t *testing.T) {
	job, notes := newHosts(t, "a", "b")
	a := allocate(t, job)
	var log strings.Builder
	step := sbatch.Step{Script: []byte(`printf "$2 cut short"; exit 3`), Hosts: []string{"b", "a"}, Limit: time.Hour}
	if err := a.RunStep(t.Context(), step, &log); fmt.Sprint(err, log.String()) != "exit status 3b,a cut short\n" {
		t.Errorf("got %v and %q", err, log.String())
	}
	write(t, notes+"/b.gpus", fmt.Sprintln(os.Getpid(), ", train"))
	state, err := a.State(t.Context())
	if got := fmt.Sprint(state, err); !strings.HasPrefix(got, "{[a] [b: its GPUs are in use by train") {
		t.Errorf("got %s", got)
	}
}
