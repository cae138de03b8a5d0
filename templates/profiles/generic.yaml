# Every other profile starts from this one.
summary: 2 nodes of 8 GPUs, no vendor or fabric
nodes: 2
gpus_per_node: 8
gpu_gres: true
time: "00:30:00"
target: slurm
runtime: pyxis
workloads:
  nccl-tests:
    # CoreWeave's public build for amd64 and arm64: InfiniBand and RoCE, GPUs up to B200, PMIx.
    image: ghcr.io/coreweave/nccl-tests:12.8.1-devel-ubuntu22.04-nccl2.27.6-1-7c12c62
