package fleet

import (
	"net/netip"
	"strings"
)

// shortName returns a host's name without its domain. Slurm's name for a node is often only that.
func shortName(host string) string {
	short, _, hasDomain := strings.Cut(host, ".")
	if hasDomain && isAddress(host) {
		return host
	}
	return short
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// isSameHost ignores a domain that only one of two names has.
func isSameHost(a, b string) bool { return a == b || a == shortName(b) || b == shortName(a) }

// agree reports whether two facts are equal, or one is unknown.
func agree(a, b string) bool { return a == b || a == "" || b == "" }
