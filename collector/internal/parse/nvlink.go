package parse

import (
	"bytes"
	"strings"
)

// readMNNVL takes "MNNVL busId 0x801000 fabric UUID 1a.2b cliqueId 0x7ffe state 3 …", which each rank prints of its
// GPU, and "MNNVL 1 cliqueId …", which it prints once NVLink between nodes works.
func (s *debugSection) readMNNVL(message []byte) {
	if starts(message, "MNNVL 1 ") {
		s.noteMNNVL(true)
	}
	_, rest, _ := bytes.Cut(message, []byte(" fabric UUID "))
	domain, state, _ := bytes.Cut(rest, []byte(" state "))
	isInDomain := starts(state, "3") && !starts(domain, "0.0 ")
	if !isInDomain || s.Domains[string(domain)] || len(domain) > MaxName || len(s.Domains) >= maxHosts {
		return
	}
	if s.Domains == nil {
		s.Domains = map[string]bool{}
	}
	s.Domains[strings.ToValidUTF8(string(domain), "")] = true
	s.NVLinkDomains = max(s.NVLinkDomains, len(s.Domains))
}

// readCommunicatorMNNVL takes "comm 0x1 rank 0 nRanks 8 nNodes 1 localRanks 8 localRank 0 MNNVL 1". With MNNVL, NCCL
// counts each domain as one node, so this also tells of domains whose ranks print nothing.
func (s *debugSection) readCommunicatorMNNVL(message []byte) {
	switch numberAfter(bytes.TrimSpace(message), " MNNVL ") {
	case 0:
		s.noteMNNVL(false)
	case 1:
		s.noteMNNVL(true)
		s.NVLinkDomains = max(s.NVLinkDomains, numberAfter(message, " nNodes "))
	}
}

// noteMNNVL notes whether a communicator uses NVLink between nodes. One that does is enough, since another may lie
// within a node.
func (s *debugSection) noteMNNVL(isUsed bool) {
	if s.MNNVL == nil || isUsed && !*s.MNNVL {
		s.MNNVL = &isUsed
	}
}
