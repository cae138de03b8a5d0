package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"fabricbench/sbatch"
)

// requestTime is how long one call of kubectl may take, unless it follows a log or runs a step.
const requestTime = 90 * time.Second

// errNoKubectl means that kubectl is not installed.
var errNoKubectl = errors.New("there is no kubectl on the PATH")

// kubectl is the user's kubectl, held to one context and namespace. A switch of the current context in another
// terminal must not send a running command to another cluster.
type kubectl struct {
	context, namespace string // empty where the configuration names none, as inside a pod
	cluster            string
}

// currentKubectl reads the current context from kubectl's configuration. It contacts nothing.
func currentKubectl(ctx context.Context) (kubectl, error) {
	output, err := kubectl{}.run(ctx, nil, "config", "view", "--output=json")
	if err != nil {
		return kubectl{}, err
	}
	var config struct {
		Current  string `json:"current-context"`
		Contexts []struct {
			Name    string
			Context struct{ Cluster, Namespace string }
		}
	}
	if err := json.Unmarshal(output, &config); err != nil {
		return kubectl{}, fmt.Errorf("cannot read the output of `kubectl config view`: %w", err)
	}
	for _, entry := range config.Contexts {
		if entry.Name == config.Current {
			return kubectl{context: entry.Name, namespace: entry.Context.Namespace, cluster: entry.Context.Cluster}, nil
		}
	}
	return kubectl{}, nil
}

// words returns the command line that calls kubectl with some arguments.
func (k kubectl) words(args ...string) []string {
	words := []string{"kubectl"}
	if k.context != "" {
		words = append(words, "--context="+k.context)
	}
	if k.namespace != "" {
		words = append(words, "--namespace="+k.namespace)
	}
	return append(words, args...)
}

func (k kubectl) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "kubectl", k.words(args...)[1:]...)
	command.WaitDelay = time.Second // a plug-in for credentials may hold the pipes
	return command
}

// run calls kubectl once, and returns its standard output.
func (k kubectl) run(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	limited, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	var stderr bytes.Buffer
	command := k.command(limited, args...)
	command.Stdin = bytes.NewReader(input)
	command.Stderr = &stderr
	output, err := command.Output()
	switch {
	case err == nil:
		return output, nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, errNoKubectl
	case ctx.Err() != nil:
		return nil, sbatch.ErrInterrupted
	case limited.Err() != nil:
		return nil, fmt.Errorf("kubectl %s: no answer within %s", args[0], requestTime)
	}
	return output, &kubectlError{verb: args[0], message: cmp.Or(complaint(stderr.String()), err.Error())}
}

// list returns the objects that `kubectl get` finds.
func list[T any](ctx context.Context, k kubectl, args ...string) ([]T, error) {
	output, err := k.run(ctx, nil, slices.Concat([]string{"get"}, args, []string{"--output=json"})...)
	if err != nil {
		return nil, err
	}
	var found struct{ Items []T }
	if err := json.Unmarshal(output, &found); err != nil {
		return nil, fmt.Errorf("cannot read the output of `kubectl get %s`: %w", args[0], err)
	}
	return found.Items, nil
}

// kubectlError is what kubectl has said of its failure.
type kubectlError struct{ verb, message string }

func (e *kubectlError) Error() string { return "kubectl " + e.verb + ": " + e.message }

// isRefusal reports whether the API server has answered, and has said no.
func isRefusal(err error) bool {
	failure, ok := errors.AsType[*kubectlError](err)
	return ok && (strings.Contains(failure.message, "(Forbidden)") || strings.Contains(failure.message, " is invalid"))
}

// complaint returns kubectl's standard error on one line, without its warnings and the log of its client library.
func complaint(stderr string) string {
	var kept []string
	for line := range strings.Lines(stderr) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "Warning:") && !strings.Contains(line, ".go:") {
			kept = append(kept, strings.TrimPrefix(line, "error: "))
		}
	}
	return strings.Join(kept, "; ")
}
