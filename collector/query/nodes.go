package query

import (
	"context"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/store"
)

// Nodes returns every node that the database knows, worst first, with those stale that were last tested longer ago
// than staleAfter. The hosts that are given get their stories. The database may be nil, and is only read.
func Nodes(ctx context.Context, db *store.Store, staleAfter time.Duration, stories ...string) (fleet.Nodes, error) {
	if db == nil {
		return nil, nil
	}
	nodes, err := db.Nodes(ctx, stories...)
	nodes.MarkStale(time.Now().Add(-staleAfter))
	nodes.Sort()
	return nodes, err
}
