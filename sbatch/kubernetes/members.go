package kubernetes

import (
	"context"

	"fabricbench/collector/fleet"
)

// Members returns the cluster's nodes that have GPUs.
func (s *Scheduler) Members(ctx context.Context) (members []fleet.Member, err error) {
	reasons, err := s.DrainReasons(ctx)
	for host, reason := range reasons {
		member := fleet.Member{Host: host, HasGPUs: true}
		if reason != "" {
			member.Drain = &fleet.Drain{State: "cordoned", Reason: reason}
		}
		members = append(members, member)
	}
	return members, err
}
