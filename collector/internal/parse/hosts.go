package parse

import (
	"bytes"
	"maps"
	"slices"
	"strconv"

	"fabricbench/collector/result"
)

// maxHosts bounds each list of what INFO lines say about hosts.
const maxHosts = 10_000

// info is a line of NCCL's INFO.
type info struct {
	number          int
	before, message []byte // "NCCL INFO"
}

// process reads the "host:pid:tid [device]" before the message.
func (l *info) process() (host, pid []byte) {
	origin := l.before[:max(0, bytes.LastIndexByte(l.before, ' '))]
	origin = origin[:max(0, bytes.LastIndexByte(origin, ':'))]
	colon := bytes.LastIndexByte(origin, ':')
	if colon < 0 {
		return nil, nil
	}
	host = origin[bytes.LastIndexAny(origin[:colon], " :]>\t")+1 : colon]
	return host[:min(len(host), MaxName)], origin[colon+1:]
}

// HostOccurrence is a kind of INFO line, and the hosts that printed it.
type HostOccurrence struct {
	Occurrence
	Hosts []string // in order
}

func (s *HostOccurrence) add(l *info) {
	if s.Count == 0 {
		s.Add(l.number, string(l.before)+" NCCL INFO "+string(l.message))
	} else {
		s.Count++
	}
	host, _ := l.process()
	at, known := slices.BinarySearch(s.Hosts, string(host))
	if !known && len(host) > 0 && len(s.Hosts) < maxHosts {
		s.Hosts = slices.Insert(s.Hosts, at, string(host))
	}
}

func (s *HostOccurrence) join(other HostOccurrence) {
	if s.Count == 0 {
		s.Line, s.Text = other.Line, other.Text
	}
	s.Count, s.Hosts = s.Count+other.Count, append(s.Hosts, other.Hosts...)
}

// readCommunicator takes "comm 0x3e67 rank 0 nRanks 16 nNodes 2 localRanks 8". Older releases write "nranks".
func (s *Shared) readCommunicator(l *info) {
	size := max(numberAfter(l.message, " nRanks "), numberAfter(l.message, " nranks "))
	if size < 0 {
		return
	}
	section := s.section()
	section.Paths.Nodes = max(section.Paths.Nodes, numberAfter(l.message, "nNodes "))
	section.readCommunicatorMNNVL(l.message)
	// A benchmark lists its ranks itself. Of a training job's communicators the largest numbers them all.
	if section.Run != 0 || size < s.WorldSize || size > maxRanks {
		return
	}
	if size > s.WorldSize {
		s.WorldSize, s.Processes = size, nil
		s.RanksClash = false
	}
	host, digits := l.process()
	pid, err := strconv.Atoi(string(digits))
	rank := numberAfter(l.message, " rank ")
	if err != nil || rank < 0 || rank >= size {
		return
	}
	if s.Processes == nil {
		s.Processes = map[int]result.Device{}
	}
	switch old, known := s.Processes[rank]; {
	case !known:
		s.Processes[rank] = result.Device{Rank: rank, Host: string(host), PID: &pid}
	case old.Host != string(host):
		s.RanksClash = true
	case old.PID != nil && *old.PID != pid: // two groups share the node, or the program ran twice
		s.Processes[rank] = result.Device{Rank: rank, Host: old.Host}
	}
}

// numberAfter returns -1 if there is none.
func numberAfter(text []byte, key string) int {
	_, rest, _ := bytes.Cut(text, []byte(key))
	digits, _, _ := bytes.Cut(rest, []byte{' '})
	number, err := strconv.Atoi(string(digits))
	if err != nil {
		return -1
	}
	return number
}

// readAddress takes a message that ends in "eth0:10.0.0.2<0>", by which the host's peers will call it.
func (s *Shared) readAddress(l *info) {
	text := l.message[:max(0, bytes.LastIndexByte(l.message, '<'))]
	_, address, _ := bytes.Cut(text[bytes.LastIndexByte(text, ' ')+1:], []byte{':'})
	host, _ := l.process()
	if old, known := s.Addresses[string(address)]; known && old != "" && old != string(host) {
		s.Addresses[string(address)] = "" // as that of a container's bridge is
	} else if !known && len(address) > 0 && len(address) <= MaxName && len(s.Addresses) < maxHosts {
		if s.Addresses == nil {
			s.Addresses = map[string]string{}
		}
		s.Addresses[string(address)] = string(host)
	}
}

func (s *Shared) placement() Placement {
	if s.RanksClash {
		return Placement{Addresses: s.Addresses}
	}
	return Placement{s.Addresses, s.WorldSize, slices.Collect(maps.Values(s.Processes))}
}
