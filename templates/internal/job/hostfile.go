package job

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/templates/internal/settings"
)

// setHostFile takes the hosts from the first word of each line of a file, such as Open MPI's.
func (b *builder) setHostFile(s setting) error {
	path, err := settings.Absolute(s.Dir, s.Value)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", s.Value, errors.Unwrap(err))
	}
	var hosts []string
	for number, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			list, _ := cutLogins(words[0])
			if _, err := hostlist.Expand(list); err != nil {
				return fmt.Errorf("%s:%d: %w", s.Value, number+1, err)
			}
			hosts = append(hosts, words[0])
		}
	}
	if hosts == nil {
		return fmt.Errorf("%s names no host; write one on each line", s.Value)
	}
	s.Value = strings.Join(hosts, ",")
	err = b.setNodeList(s)
	b.HostPool = b.Hosts
	return err
}

// withLogin matches an item of a host list that starts with a user, as in ubuntu@node[1-4].
var withLogin = regexp.MustCompile(`(?:^|[,\s])(\w[\w.-]*)@((?:[^,\s\[]|\[[^\]]*\])+)`)

// cutLogins returns a host list without its users, and the user of each host that had one.
func cutLogins(list string) (bare string, logins map[string]string) {
	logins = map[string]string{}
	bare = withLogin.ReplaceAllStringFunc(list, func(item string) string {
		match := withLogin.FindStringSubmatch(item)
		hosts, _ := hostlist.Expand(match[2]) // the caller has the error from the whole list
		for _, host := range hosts {
			logins[host] = match[1]
		}
		return strings.Replace(item, match[1]+"@", "", 1)
	})
	return bare, logins
}

// Destination returns a host as ssh takes it: with its user, if the list gave one.
func (j *Job) Destination(host string) string {
	if user := j.Logins[host]; user != "" {
		return user + "@" + host
	}
	return host
}

// takeFromHostFile gives a job the first hosts of a file that has more than it needs.
func (b *builder) takeFromHostFile() {
	if len(b.HostPool) > b.Nodes && !b.cell.NodesVary {
		b.Hosts = b.HostPool[:b.Nodes]
		b.NodeList.Value = strings.Join(b.Hosts, ",")
	}
}
