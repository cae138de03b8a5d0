package fleet

import (
	"cmp"
	"slices"
)

// Member is a node as its scheduler knows it.
type Member struct {
	Host    string
	HasGPUs bool
	Place
	Drain *Drain // nil if it takes jobs
}

// WithMembers returns the nodes with what the scheduler of a cluster says of them, and with its other GPU nodes as
// untested. If the list has nodes and none is of that cluster, it is returned as it is.
func (nodes Nodes) WithMembers(cluster string, members []Member) Nodes {
	index := nodes.Index()
	anyHasGPUs := slices.ContainsFunc(members, func(member Member) bool { return member.HasGPUs })
	isRelated := len(nodes) == 0 || slices.ContainsFunc(nodes, func(node Node) bool {
		return node.Cluster == cluster && cluster != ""
	})
	var others Nodes
	for _, member := range members {
		found := index.Find(cluster, member.Host)
		for _, node := range found {
			isRelated = true
			node.Place, node.Drain = member.or(node.Place), member.Drain
		}
		if len(found) == 1 { // it may be known only from users' logs, which name no cluster
			found[0].Cluster = cmp.Or(found[0].Cluster, cluster)
		}
		if found == nil && (member.HasGPUs || !anyHasGPUs) {
			node := NeverSeen(cluster, member.Host)
			node.Place, node.Drain = member.Place, member.Drain
			others = append(others, node)
		}
	}
	if !isRelated {
		return nodes
	}
	return append(nodes, others...)
}
