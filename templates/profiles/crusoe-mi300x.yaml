summary: Crusoe's VMs, 8 MI300X and 8 InfiniBand NICs a node
gpu: MI300X
fabric: infiniband
nics: 8
nic_gbps: 400
workloads:
  rccl-tests:
    set:
      # Without them the test runs, but slowly.
      topology_files: [/etc/rccl.conf, /etc/crusoe/rccl_topo/mi300x-192gb-ib.xml]
