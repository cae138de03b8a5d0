package ssh

import (
	"os"
	"slices"
	"strings"

	"fabricbench/sbatch/internal/agent"
)

// localhost is the one destination that needs no ssh.
const localhost = "localhost"

// sshOptions come before the user's own configuration. None of them bears on keys, or on the check of a host's key.
var sshOptions = []string{
	"-T", "-o", "BatchMode=yes", "-o", "ClearAllForwardings=yes",
	"-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=6",
}

// nameOf returns the name under which a host's results are stored. This machine gets its own.
func nameOf(listed string) string {
	if name, err := os.Hostname(); listed == localhost && err == nil {
		return name
	}
	return listed
}

// reach says how to reach a host: by ssh through its login shell, of whatever kind, or for this machine directly.
func reach(name, destination string) agent.Host {
	if destination == localhost {
		return agent.Host{Name: name, Command: []string{"bash", "-c", agent.Bootstrap}}
	}
	command := slices.Concat([]string{"ssh"}, sshOptions, []string{destination, "bash -c '" + agent.Bootstrap + "'"})
	return agent.Host{Name: name, Command: command, Explain: explain}
}

// explain says what to do about a host key that ssh does not accept.
func explain(message string) string {
	if strings.Contains(message, "Host key verification failed") {
		return "ssh does not know its host key, or the key has changed; log in once with ssh, and check the key"
	}
	return message
}
