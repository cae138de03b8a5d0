package kubernetes

import (
	"maps"
	"path"
	"slices"
)

// leafLabels are the labels that name a node's leaf switch, or the group of them that it is cabled to.
var leafLabels = []string{
	"fabric.topograph.run/tier-0",
	"network.topology.nvidia.com/leaf", // Topograph before 1.0
	"topology.k8s.aws/network-node-layer-4",
	"topology.k8s.aws/network-node-layer-3", // the last layer where there are only three
	"cloud.google.com/gce-topology-subblock",
	"backend.coreweave.cloud/leafgroup-name",
	"topology.nebius.com/tier-1",
}

// leafNames are what a site would call such a label of its own, after any prefix.
var leafNames = []string{"leaf", "leaf-switch", "switch", "rack"}

// domainLabels are the labels that name a node's NVLink domain.
var domainLabels = []string{
	"nvidia.com/gpu.clique",
	"accelerator.topograph.run/domain",
	"network.topology.nvidia.com/accelerator",
}

// leavesOf returns each node's leaf switch. The label is the one that the user has chosen, if any.
func leavesOf(nodes []node, label string) map[string]string {
	if label != "" {
		return labelValues(nodes, []string{label})
	}
	present := map[string]string{}
	for _, n := range nodes {
		maps.Copy(present, n.Metadata.Labels)
	}
	keys := slices.Clone(leafLabels)
	for _, name := range leafNames {
		for _, key := range slices.Sorted(maps.Keys(present)) {
			if path.Base(key) == name {
				keys = append(keys, key)
			}
		}
	}
	return labelValues(nodes, keys)
}

// labelValues returns each node's value of the first key that any node has. Two keys could name one switch twice.
func labelValues(nodes []node, keys []string) map[string]string {
	for _, key := range keys {
		values := map[string]string{}
		for _, n := range nodes {
			if value := n.Metadata.Labels[key]; value != "" {
				values[n.Metadata.Name] = value
			}
		}
		if len(values) > 0 {
			return values
		}
	}
	return nil
}
