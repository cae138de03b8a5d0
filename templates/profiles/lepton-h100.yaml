summary: Lepton, 8 H100 a worker over InfiniBand
gpu: H100
fabric: infiniband
fabrics:
  infiniband:
    env:
      NCCL_IB_DISABLE: 0
      NCCL_IB_HCA: mlx
targets:
  lepton:
    # The stock image. The run command builds the programs in it.
    workloads:
      nccl-tests:
        image: nvcr.io/nvidia/pytorch:24.11-py3
      perftest:
        image: nvcr.io/nvidia/pytorch:24.11-py3
