package store

import (
	"fabricbench/collector/result"
)

// nodeRow is a job's probed node, with what it takes to compare it with the same node in other jobs.
type nodeRow struct {
	result.Node
	cluster   string
	probed    int64 // in nanoseconds since 1970
	inventory map[string]string
}

func nodeRowsOf(job *result.Job, inventories []map[string]string) (rows []nodeRow) {
	for i, node := range job.Nodes {
		rows = append(rows, nodeRow{node, job.Cluster, node.Latest().Time.UnixNano(), inventories[i]})
	}
	return rows
}

var nodeTable = &table[nodeRow]{
	name: "node", keys: "job, seq",
	columns: "host, cluster, probed, file, inventory, first_probe, second_probe",
	fields: func(n *nodeRow) []any {
		return []any{&n.Host, &n.cluster, &n.probed, &n.File, asJSON(&n.inventory), asJSON(&n.Before), asJSON(&n.After)}
	},
}

// NodeChange is a node whose inventory in a job differs from that of its last probe before the job. It is looked up
// and not stored, because logs are collected in any order.
type NodeChange struct {
	Host, File string
	Since      int64 // the time of that probe, in nanoseconds since 1970
	Was, Now   map[string]string
}

var nodeChangeView = &table[NodeChange]{
	name: "node_change", keys: "job",
	columns: "host, file, since, was, inventory",
	fields:  func(c *NodeChange) []any { return []any{&c.Host, &c.File, &c.Since, asJSON(&c.Was), asJSON(&c.Now)} },
}
