package diagnose

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"fabricbench/collector/result"
)

// origin is what a line tells of the process that printed it, and of whom it speaks.
type origin struct {
	Host  string `json:",omitempty"`
	PID   int    `json:",omitempty"`
	Rank  int    `json:",omitempty"` // plus one, so that the zero value is unknown
	Peer  string `json:",omitempty"` // a name or an address
	Named bool   `json:",omitempty"` // the rule's own pattern gave the host or rank, whomever it blames otherwise
}

func (o origin) compare(other origin) int {
	return cmp.Or(strings.Compare(o.Host, other.Host), o.PID-other.PID, o.Rank-other.Rank, strings.Compare(o.Peer, other.Peer))
}

// clone lets go of the line.
func (o origin) clone() origin {
	o.Host, o.Peer = strings.Clone(o.Host), strings.Clone(o.Peer)
	return o
}

const (
	hostPattern = `([A-Za-z0-9][\w.-]{0,254})`
	// maxHead is how much of a line is searched for its origin, which follows a launcher's labels or half a row at most.
	maxHead = 400
)

// sign is one way in which programs say who they are. Its groups are the host and the pid, or one number.
type sign struct {
	hint    string // spares the pattern most lines
	pattern func() *regexp.Regexp
}

func newSign(hint, pattern string) sign {
	return sign{hint, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

var (
	hostSigns = []sign{
		newSign("NCCL WARN", hostPattern+`:(\d+):\d+ \[-?\d+\] `),
		newSign(" pid ", `\.\. `+hostPattern+` pid (\d+): `),
		newSign(": Test ", hostPattern+`(): Test `),
		newSign(": task", `error: `+hostPattern+`(): tasks? `),
		newSign(" on node ", ` on node `+hostPattern+`() exited`),
		newSign("]", `\[([A-Za-z][\w.-]{0,254}): ?(\d+)(?: *:[ \d]+){0,2}\] `), // Open MPI, PMIx and UCX
		newSign(" kernel: ", ` `+hostPattern+`() kernel: `),
		newSign("slurmstepd-", `slurmstepd-`+hostPattern+`(): `),
	}
	// A launcher's label comes last, because its task may be a torchrun with many ranks.
	rankSigns = []sign{
		newSign("ank", `\[[Rr]ank ?(\d+)\]`),
		newSign("rank ", `(?:process rank|detected : rank|failed: rank =) (\d+)`),
		newSign(": task", `: tasks? ([\d,-]+): `),
		newSign("]<std", `\[[^\s,]+,(\d+)\]<std`),
		newSign(": ", `^ *(\d{1,6}): `),
	}
	peerSigns = []sign{newSign("<", `(?:peer|from) ([\w.:%-]{1,255})<\d+>`)}
)

func firstSign(signs []sign, text string) []string {
	for _, s := range signs {
		if strings.Contains(text, s.hint) {
			if groups := s.pattern().FindStringSubmatch(text); groups != nil {
				return groups[1:]
			}
		}
	}
	return []string{"", ""}
}

// originsOf gives several for a line that lists tasks or nodes.
func originsOf(text string, r *rule, summary origin) (all []origin) {
	if nodes, ranks := namedBy(r, text); nodes+ranks != "" {
		hosts, _ := result.ExpandHosts(strings.TrimRight(nodes, ".,:;")) // none, if it is no host list
		for _, host := range hosts {
			all = append(all, origin{Host: host, Named: true})
		}
		return append(all, withRanks(origin{Named: true}, ranks)...)
	}
	if r.blames == blamesNobody {
		return nil
	}
	if strings.Contains(text, summaryExit) {
		return []origin{summary}
	}
	head := text[:min(len(text), maxHead)]
	process := firstSign(hostSigns, head)
	from := origin{Host: process[0], Peer: firstSign(peerSigns, head)[0]}
	from.PID, _ = strconv.Atoi(process[1])
	if strings.Contains(head, "local_rank") { // torchrun speaks, under the label of its own task
		return nil
	}
	if all = withRanks(from, firstSign(rankSigns, head)[0]); all == nil && from != (origin{}) {
		all = []origin{from}
	}
	return all
}

// namedBy returns what the groups "node" and "rank" of a rule's pattern match.
func namedBy(r *rule, text string) (nodes, ranks string) {
	if r.matches == nil || r.matches().SubexpIndex("node") < 0 && r.matches().SubexpIndex("rank") < 0 {
		return "", ""
	}
	for i, group := range r.matches().FindStringSubmatch(text) {
		switch r.matches().SubexpNames()[i] {
		case "node":
			nodes = cmp.Or(nodes, group)
		case "rank":
			ranks = cmp.Or(ranks, group)
		}
	}
	return nodes, ranks
}

// withRanks takes a list such as "8-10,12".
func withRanks(from origin, list string) (all []origin) {
	const mostOnANode = 1024
	for span := range strings.SplitSeq(list, ",") {
		low, high, _ := strings.Cut(span, "-")
		first, err := strconv.ParseUint(low, 10, 24)
		last, _ := strconv.ParseUint(high, 10, 24)
		for rank := first; err == nil && rank <= max(first, last) && len(all) < mostOnANode; rank++ {
			from.Rank = int(rank) + 1
			all = append(all, from)
		}
	}
	return all
}

// torchrun ends with a few lines for each rank that failed. The one with the exit code follows the other two.
const summaryHost, summaryRank, summaryExit = "host      : ", "rank      : ", "exitcode  : "

func (o *origin) readSummary(text []byte) {
	word := func(key string) string {
		_, rest, _ := bytes.Cut(text, []byte(key))
		value, _, _ := bytes.Cut(bytes.TrimSpace(rest), []byte{' '})
		return string(value[:min(len(value), 255)])
	}
	if host := word(summaryHost); host != "" {
		*o = origin{Host: host}
	} else if rank, err := strconv.ParseUint(word(summaryRank), 10, 24); err == nil {
		o.Rank = int(rank) + 1
	}
}
