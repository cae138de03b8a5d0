package probe

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/result"
)

const (
	imexControl = "nvidia-imex-ctl"
	imexConfig  = "etc/nvidia-imex/nodes_config.cfg"
	// maxIMEXMembers is that of the largest NVLink domain, with 576 GPUs.
	maxIMEXMembers = 144
)

// imexInfo is what is known of IMEX, which is nil on a node without it.
type imexInfo struct {
	imex *result.IMEX
	note string // what could not be read
}

// readIMEX reads IMEX's files, and asks its daemon. The daemon asks its peers, so that may hang on any node's fault.
func (p prober) readIMEX(ctx context.Context) imexInfo {
	ctx, cancel := context.WithTimeout(ctx, p.readLimit/2)
	defer cancel()
	state := readAsync(p.readLimit, imexAnswer{}, func(a *imexAnswer) { *a = askIMEX(ctx, "-q") })
	table := askIMEX(ctx, "-N")
	own, _ := state.wait(context.WithoutCancel(ctx))

	imex := result.IMEX{Channels: len(p.root.list("dev/nvidia-caps-imex-channels"))}
	status := parseIMEXStatus(table.text)
	if imex.Members = status.addresses(); imex.Members == nil {
		imex.Members = parseIMEXConfig(p.root.text(imexConfig))
	}
	if errors.Is(own.err, exec.ErrNotFound) && imex.Members == nil && imex.Channels == 0 {
		return imexInfo{}
	}
	imex.Domain = status.domain
	self := slices.IndexFunc(status.members, func(m imexMember) bool { return m.isSelf })
	if self < 0 {
		self = p.findSelf(imex.Members)
	}
	if self >= 0 {
		imex.Self = imex.Members[self]
	}
	imex.State = imexStateWord.FindString(own.text)
	if self >= 0 && status.members != nil {
		imex.State = cmp.Or(imex.State, status.members[self].state)
		imex.NotConnected = status.notConnected(self)
	}

	info := imexInfo{imex: &imex}
	switch {
	case imex.State != "":
	case errors.Is(own.err, context.DeadlineExceeded):
		imex.State = string(result.Unresponsive)
	default:
		if running := p.isRunning("nvidia-imex"); running != nil && !*running {
			imex.State = result.IMEXNotRunning
		}
	}
	if table.err != nil && status.members == nil && imex.State != result.IMEXNotRunning {
		info.note = "IMEX's connections are unknown: " + imexControl + " -N: " + describeIMEXError(table.err)
	}
	return info
}

// imexAnswer is the outcome of one call of nvidia-imex-ctl.
type imexAnswer struct {
	text string
	err  error
}

func askIMEX(ctx context.Context, option string) imexAnswer {
	command := exec.CommandContext(ctx, imexControl, option)
	command.WaitDelay = 100 * time.Millisecond // for a child that keeps the pipe open
	output, err := command.Output()
	if err != nil {
		err = cmp.Or(ctx.Err(), err)
	}
	return imexAnswer{string(output), err}
}

func describeIMEXError(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "no answer in time"
	case errors.Is(err, exec.ErrNotFound):
		return "not on the PATH"
	}
	return err.Error() + "; it may take root"
}

// findSelf returns the member that has this node's name or one of its addresses, or -1.
func (p prober) findSelf(members []string) int {
	addresses, _ := net.InterfaceAddrs() // without them the name may still match
	host, _, _ := strings.Cut(p.host, ".")
	return slices.IndexFunc(members, func(member string) bool {
		name, _, _ := strings.Cut(member, ".")
		return name == host || slices.ContainsFunc(addresses, func(address net.Addr) bool {
			network, isIP := address.(*net.IPNet)
			return isIP && network.IP.Equal(net.ParseIP(member))
		})
	})
}

// parseIMEXConfig reads nodes_config.cfg, which has an address or a name on each line.
func parseIMEXConfig(text string) (members []string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 0 && len(members) < maxIMEXMembers {
			members = append(members, fields[0])
		}
	}
	return members
}

// imexStatus is what `nvidia-imex-ctl -N` prints.
type imexStatus struct {
	members     []imexMember
	connections map[int][]string // from each member to all, in the table's letters
	domain      string
}

// imexMember is one node of that list.
type imexMember struct {
	address, state string
	isSelf         bool // drivers mark this from 580 on
}

var (
	imexStateWord = regexp.MustCompile(`(?m)^(READY|UNAVAILABLE|INITIALIZING|INIT_GPU|STARTING_AUTH_SERVER|` +
		`WAITING_FOR_PEERS|WAITING_FOR_RECOVERY|SHUTTING_DOWN)\b`)
	// "Node #1   * 10.0.0.2 *   - READY   - Version: 580.95.05"
	imexMemberLine = regexp.MustCompile(`^Node #\d+\s+([-*])\s*(\S+?)[\s*]+-\s+\*?([A-Z_]+)`)
)

func parseIMEXStatus(text string) imexStatus {
	status := imexStatus{connections: map[int][]string{}}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		first, rest, _ := strings.Cut(line, " ")
		if match := imexMemberLine.FindStringSubmatch(line); match != nil && len(status.members) < maxIMEXMembers {
			status.members = append(status.members, imexMember{match[2], match[3], match[1] == "*"})
		} else if state, found := strings.CutPrefix(strings.ToUpper(line), "DOMAIN STATE:"); found {
			status.domain = strings.Trim(state, " *")
			break
		} else if row, err := strconv.Atoi(first); err == nil {
			status.connections[row] = strings.Fields(strings.ReplaceAll(rest, "*", " "))
		}
	}
	return status
}

func (s imexStatus) addresses() (addresses []string) {
	for _, member := range s.members {
		addresses = append(addresses, member.address)
	}
	return addresses
}

var imexConnectionStates = map[string]string{
	"I": "unreachable", "N": "never connected", "R": "recovering", "D": "disconnected", "A": "authenticating",
	"!V!": "version mismatch", "!M!": "node map mismatch", "!A!": "authentication error",
}

// notConnected returns the members to which one has no connection, and why.
func (s imexStatus) notConnected(from int) map[string]string {
	row := s.connections[from]
	if len(row) != len(s.members) || s.members[from].state != result.IMEXReady {
		return nil
	}
	var reasons map[string]string
	for to, letter := range row {
		if to == from || letter == "C" {
			continue
		}
		if reasons == nil {
			reasons = map[string]string{}
		}
		reasons[s.members[to].address] = cmp.Or(imexConnectionStates[letter], letter)
	}
	return reasons
}
