package parse

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/secret"
	"fabricbench/collector/textutil"
)

// maxChoices bounds a list of what the ranks have used: networks or NICs.
const maxChoices = 64

// debugSection is what NCCL's own lines say during one run. Lines that come before a run's first
// belong to it too, because PyTorch starts NCCL before the benchmark prints anything.
type debugSection struct {
	Run    int // its run's Number; 0 until one starts
	Closed bool
	result.NCCL
	Versions map[string]string
	Paths    paths
	Domains  map[string]bool // the NVLink domains that ranks have named
}

// section returns the one to which the next line belongs.
func (s *Shared) section() *debugSection {
	if n := len(s.Debug); n == 0 || s.Debug[n-1].Closed {
		// Of the sections without a run only the last is kept.
		s.Debug = append(slices.DeleteFunc(s.Debug, func(s debugSection) bool { return s.Run == 0 }), debugSection{})
	}
	return &s.Debug[len(s.Debug)-1]
}

// SetVersion notes the version of a component of the current run.
func (s *Shared) SetVersion(name, version string) { Set(&s.section().Versions, name, version) }

// CloseSection says that NCCL's further lines belong to the next run.
func (s *Shared) CloseSection() {
	if n := len(s.Debug); n > 0 {
		s.Debug[n-1].Closed = true
	}
}

// OpenRun starts a run of a program that uses NCCL, and gives it a section.
func (s *Shared) OpenRun(tool, benchmark string, line int) NumberedRun {
	s.Runs++
	if n := len(s.Debug); n > 0 && !s.Debug[n-1].Closed && s.Debug[n-1].Run == 0 {
		s.Debug[n-1].Run = s.Runs
	} else {
		s.Debug = append(s.Debug, debugSection{Run: s.Runs})
	}
	return NumberedRun{Run: result.Run{Tool: tool, Benchmark: benchmark, Line: line}, Number: s.Runs}
}

// explain hands each section to its run, or else to the job.
func (s *Shared) explain(job *result.Job, runs []NumberedRun, problems *Problems) {
	for _, section := range s.Debug {
		i, found := slices.BinarySearchFunc(runs, section.Run, func(r NumberedRun, n int) int { return r.Number - n })
		if !found {
			job.NCCL, job.Versions = section.facts(), maps.Clone(section.Versions)
			section.addSlowPaths(&result.Run{}, problems)
			if job.NCCL != nil {
				job.NCCL.Hosts = s.hostList()
			}
			continue
		}
		run := &runs[i]
		if run.NCCL = section.facts(); run.Versions == nil { // else its reader has found them
			run.Versions = maps.Clone(section.Versions)
		}
		section.addSlowPaths(&run.Run, problems)
	}
	// A job's nodes count even if NCCL has said nothing else.
	if job.NCCL == nil && s.Runs == 0 {
		if hosts := s.hostList(); hosts != "" {
			job.NCCL = &result.NCCL{Hosts: hosts}
		}
	}
}

// hostList returns the hosts whose ranks have printed their address or their place in a communicator.
func (s *Shared) hostList() string {
	hosts := slices.Collect(maps.Values(s.Addresses))
	for _, process := range s.Processes {
		hosts = append(hosts, process.Host)
	}
	for _, section := range s.Debug {
		hosts = slices.AppendSeq(hosts, maps.Keys(section.Paths.Hosts))
	}
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return host == "" })
	return secret.Redact(hostlist.Compress(hosts))
}

func (s *debugSection) facts() *result.NCCL {
	facts := s.NCCL
	facts.Networks, facts.NICs = slices.Clone(facts.Networks), slices.Clone(facts.NICs)
	facts.Env = maps.Clone(facts.Env)
	if facts.NetConnections > 0 {
		facts.GPUDirectRDMA = new(facts.GDRConnections > 0)
	}
	listed := len(facts.Networks) + len(facts.NICs) + len(facts.Env) + facts.NVLinkDomains
	if facts.GPUDirectRDMA == nil && facts.MNNVL == nil && facts.Plugin+facts.Provider == "" && listed == 0 {
		return nil
	}
	return &facts
}

func starts(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// readInfo takes the message of an INFO line. Millions are about connections, so it sorts them by
// their first letter, and allocates only for the few that each rank prints once.
func (s *Shared) readInfo(l *info) {
	message := l.message
	if len(message) == 0 {
		return
	}
	switch message[0] {
	case 'C', 'R':
		switch {
		case starts(message, "Channel ") || starts(message, "Ring "):
			s.readConnection(l)
		case starts(message, "RCCL"):
			s.readSetting(string(message))
		case starts(message, "Coll"):
			s.section().Paths.noteCollNet(l)
		}
	case 'B':
		if starts(message, "Bootstrap") {
			s.readAddress(l)
		}
	case 'G':
		s.readGPUDirect(l, message)
	case 'N':
		if starts(message, "NCCL") {
			s.readSetting(string(message))
			if starts(message, "NCCL_COLLNET_ENABLE set by environment to 1") {
				s.section().Paths.SHARPAsked = l.number
			}
		} else if starts(message, "NET/") {
			s.readNetwork(l, message[len("NET/"):])
		}
	case 'M':
		if starts(message, "MNNVL ") {
			s.section().readMNNVL(message)
		}
	case 'U':
		if name, ok := bytes.CutPrefix(message, []byte("Using network ")); ok {
			section := s.section()
			addChoice(&section.Networks, bytes.TrimSpace(name))
			section.Paths.noteHost(l)
			if starts(name, "Socket") {
				section.Paths.Sockets.add(l)
			}
		}
	case 'P':
		if name, ok := bytes.CutPrefix(message, []byte("P2P plugin ")); ok { // as HPC-X's names itself
			s.section().Plugin = cmp.Or(s.section().Plugin, Keep(string(bytes.TrimSpace(name)), MaxName))
		}
	case 'F':
		name, ok := bytes.CutPrefix(message, []byte("Failed to initialize NET plugin "))
		if ok && strings.HasPrefix(s.section().Plugin, string(name)+" (") {
			s.section().Plugin = ""
		}
	case 'c':
		if starts(message, "comm ") {
			s.readCommunicator(l)
		} else if code, ok := bytes.CutPrefix(message, []byte("cudaDriverVersion ")); ok {
			if n := OptionalInt(string(bytes.TrimSpace(code))); n != nil && *n > 0 {
				Set(&s.section().Versions, "cuda-driver", strconv.Itoa(*n/1000)+"."+strconv.Itoa(*n%1000/10))
			}
		}
	}
}

func addChoice(choices *[]string, choice []byte) {
	isChoice := func(known string) bool { return known == string(choice) }
	fits := len(choice) > 0 && len(choice) <= MaxName && len(*choices) < maxChoices
	if !fits || slices.ContainsFunc(*choices, isChoice) {
		return
	}
	if kept := Keep(string(choice), MaxName); !slices.Contains(*choices, kept) {
		*choices = append(*choices, kept)
	}
}

// readConnection takes "Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA".
func (s *Shared) readConnection(l *info) {
	message := l.message
	at := bytes.IndexByte(message, 'N')
	if at < 0 || !starts(message[at:], "NET/") {
		return
	}
	section := s.section()
	section.NetConnections++
	// The search alone would do, but the suffix settles nearly every line sooner.
	if path := message[at:]; bytes.HasSuffix(path, []byte("/GDRDMA")) || bytes.Contains(path, []byte("/GDRDMA")) {
		section.GDRConnections++
		section.Paths.noteConnection(l, true)
	} else if starts(path, "NET/Socket") {
		section.Paths.noteHost(l)
		section.Paths.Sockets.add(l)
	} else {
		section.Paths.noteConnection(l, false)
	}
}

func (s *Shared) readGPUDirect(l *info, message []byte) {
	enabled := starts(message, "GPU Direct RDMA Enabled") || starts(message, "GPU Direct RDMA (")
	if !enabled && !starts(message, "GPU Direct RDMA Disabled") {
		return
	}
	if known := &s.section().GPUDirectRDMA; *known == nil || enabled && !**known {
		*known = new(enabled)
	}
	if !enabled {
		s.section().Paths.NoGPUDirect.add(l)
	}
}

// readNetwork takes a message of a transport or a plug-in, such as "IB : Using [0]mlx5_0:1/IB".
func (s *Shared) readNetwork(l *info, message []byte) {
	transport, rest, _ := bytes.Cut(message, []byte{' '})
	rest = bytes.TrimPrefix(rest, []byte(": "))
	if starts(rest, "GPU") {
		s.readGPUDirect(l, rest)
	} else if starts(rest, "Using [0]") {
		list, _, _ := bytes.Cut(rest, []byte{';'})
		if string(transport) != "Socket" {
			s.section().Paths.noteNICs(l, bytes.Count(list, []byte(" ["))-bytes.Count(list, []byte(" [RO]")))
		}
		for field := range bytes.SplitSeq(list, []byte{' '}) {
			_, nic, _ := bytes.Cut(field, []byte{']'})
			if string(transport) == "Socket" {
				nic, _, _ = bytes.Cut(nic, []byte{':'}) // the address differs on every node
			}
			addChoice(&s.section().NICs, nic)
		}
	} else if name, ok := bytes.CutPrefix(rest, []byte("Loaded net plugin ")); ok {
		s.section().Plugin = Keep(string(bytes.TrimSpace(name)), MaxName)
	} else if starts(transport, "OFI") {
		s.readLibfabric(rest)
		if count := numberAfter(rest, "(found "); count > 0 {
			s.section().Paths.noteNICs(l, count)
		}
	}
}

var libfabricFact = textutil.LazyRegexp(`^(?:(?:Initializing|Using) (aws-ofi-nccl|Libfabric)(?: version)? (\S+)` +
	`|Selected [Pp]rovider is ([^\s,]+)` +
	`|Setting ([A-Z]\w+) (?:environment variable )?to (\S+))`)

// readLibfabric takes a message of aws-ofi-nccl.
func (s *Shared) readLibfabric(message []byte) {
	if !starts(message, "Initializing ") && !starts(message, "Using ") && !starts(message, "Se") {
		return
	}
	switch match := libfabricFact().FindStringSubmatch(string(message)); {
	case match == nil:
	case match[1] != "":
		Set(&s.section().Versions, strings.ToLower(match[1]), match[2])
	case match[3] != "":
		s.section().Provider = KeepLike(s.section().Provider, match[3])
	default:
		s.setVariable(match[4], match[5])
	}
}

// readSetting takes "NCCL_IB_TC set by environment to 96.", "NCCL_IB_HCA set to mlx5" and "NCCL version 2.27.7".
func (s *Shared) readSetting(message string) {
	name, rest, _ := strings.Cut(message, " ")
	if strings.HasPrefix(rest, "version") {
		s.readVersion(message)
		return
	}
	value, ok := strings.CutPrefix(rest, "set by environment to ")
	if !ok {
		value, ok = strings.CutPrefix(rest, "set to ")
	}
	value = strings.TrimSpace(value)
	if number := strings.TrimSuffix(value, "."); IsInteger(strings.TrimPrefix(number, "-")) {
		value = number
	}
	if ok {
		s.setVariable(name, value)
	}
}

func (s *Shared) setVariable(name, value string) {
	section := s.section()
	old, known := section.Env[name]
	if old == value && known || secret.IsSecret(name) {
		return
	}
	if value = Keep(value, MaxText); known && slices.Contains(strings.Split(old, " | "), value) {
		return
	}
	if known {
		value = old + " | " + value
	}
	if (!known || len(value) <= MaxText) && s.VariableBytes < maxVariableBytes {
		s.VariableBytes += min(len(name)+len(value), MaxText) - len(old) + 64
		Set(&section.Env, name, value)
	}
}

// versionPhrases start the lines that NCCL_DEBUG=VERSION prints.
var versionPhrases = []string{"NCCL version", "RCCL version", "HIP version", "ROCm version"}

// readVersion takes "NCCL version 2.27.7+cuda12.8" and "RCCL version : 2.22.3-HEAD:9f8e7d6".
func (s *Shared) readVersion(text string) {
	for _, phrase := range versionPhrases {
		_, rest, _ := strings.Cut(text, phrase)
		version, rest := cutVersion(strings.TrimLeft(rest, " :"))
		if version == "" {
			continue
		}
		versions := &s.section().Versions
		Set(versions, strings.ToLower(strings.TrimSuffix(phrase, " version")), version)
		for _, runtime := range []string{"+cuda", "+hip"} {
			if version, _ := cutVersion(strings.TrimPrefix(rest, runtime)); version != "" {
				Set(versions, runtime[1:], version)
			}
		}
	}
}

func cutVersion(text string) (version, rest string) {
	rest = strings.TrimLeft(text, "0123456789.")
	return strings.Trim(text[:len(text)-len(rest)], "."), rest
}
