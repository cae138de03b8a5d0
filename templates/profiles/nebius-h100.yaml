summary: Nebius, 8 H100 and 8 InfiniBand NICs a node
gpu: H100
fabric: infiniband
nics: 8
nic_gbps: 400
env:
  SHARP_COLL_ENABLE_PCI_RELAXED_ORDERING: 1
  NCCL_COLLNET_ENABLE: 0
fabrics:
  infiniband:
    env:
      NCCL_IB_HCA: mlx5
      UCX_NET_DEVICES: mlx5_0:1,mlx5_1:1,mlx5_2:1,mlx5_3:1,mlx5_4:1,mlx5_5:1,mlx5_6:1,mlx5_7:1
  tcp:
    env:
      UCX_NET_DEVICES: eth0
targets:
  skypilot:
    workloads:
      nccl-tests:
        image: cr.eu-north1.nebius.cloud/nebius-benchmarks/nccl-tests:2.23.4-ubu22.04-cu12.4
