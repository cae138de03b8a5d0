package result

// Hardware is what a profile says of a cluster's nodes. What it does not say is zero.
type Hardware struct {
	GPU         string `json:"gpu,omitempty"` // a model, such as H100
	GPUsPerNode int    `json:"gpus_per_node,omitempty"`
	Fabric      string `json:"fabric,omitempty"` // infiniband, roce, efa, or tcp for a run that is meant to go without RDMA
	NICs        int    `json:"nics,omitempty"`   // on a node
	NICGbps     int    `json:"nic_Gbps,omitempty"`
	// MultiNodeNVLink is set if NVLink joins the nodes.
	MultiNodeNVLink *bool `json:"multi_node_nvlink,omitempty"`
}
