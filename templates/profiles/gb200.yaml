summary: GB200 NVL72, 4 GPUs a node on arm64, NVLink across the nodes of a rack
gpu: GB200
gpus_per_node: 4
arch: arm64
fabric: infiniband
nics: 4
nic_gbps: 400
multi_node_nvlink: true
workloads:
  uccl-ep:
    set:
      # internode needs 8 GPUs a node.
      test: low_latency
