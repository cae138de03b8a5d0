# Pins that are known to go together, with the stages that use them. A tag names pins in braces.
# "stock" lists the stages that add the programs to an image which already has CUDA and NCCL.
# "extras" lists further stages of the image, which a build on hosts leaves out.
# "for" gives other pins for a model of GPU, or for a Slurm that has only PMI-2.
# "needs" lists the oldest versions that the programs take, on any GPU or from an architecture on.

nccl-tests-infiniband:
  stages: [cuda, gdrcopy, verbs, rdma-core, openmpi, nccl, nccl-tests]
  extras: [nvbandwidth, gpu-burn] # for a burn-in
  stock: [stock, nccl-tests]
  tag: ib-cuda{cuda}-nccl{nccl}-tests{nccl-tests}
  pins:
    cuda: 13.0.1
    ubuntu: "22.04"
    gdrcopy: v2.4
    rdma-core: v56.1
    openmpi: 4.1.8
    nccl: v2.29.2-1
    nccl-tests: 9a5c15461abcef145b907c54d04aea4e8d1cb21f
    nvbandwidth: &nvbandwidth 82fc4e8c6afa0babb8687793678f615b3b8d793e
    gpu-burn: &gpu-burn 3ead140434da9473582b68452f7115967a7a0581
    sm: 80,89,90,100,120+PTX

nccl-tests-efa:
  stages: [cuda, gdrcopy, efa, nccl, nccl-tests]
  extras: [nvbandwidth, gpu-burn]
  tag: efa{efa}-cuda{cuda}-nccl{nccl}-tests{nccl-tests}
  pins:
    cuda: 13.0.2
    ubuntu: "22.04"
    gdrcopy: v2.5.2
    efa: 1.48.0
    nccl: v2.30.4-1
    nccl-tests: v2.18.3
    nvbandwidth: *nvbandwidth
    gpu-burn: *gpu-burn
    sm: 80,86,89,90,100,103

# These three use no NIC. Their Open MPI starts the tasks on the targets other than Slurm.
nvbandwidth:
  stages: [cuda, openmpi, nvbandwidth]
  stock: [stock, nvbandwidth]
  tag: cuda{cuda}-{nvbandwidth}
  pins:
    nvbandwidth: *nvbandwidth
    sm: 80,89,90,100,120+PTX
    <<: &no-nic
      cuda: 12.8.1
      ubuntu: "22.04"
      openmpi: 4.1.8
  for: &newest-gpus
    B300: {cuda: 13.0.2}
    GB300: {cuda: 13.0.2}

gpu-burn:
  stages: [cuda, openmpi, gpu-burn]
  stock: [stock, gpu-burn]
  tag: cuda{cuda}-{gpu-burn}
  pins:
    gpu-burn: *gpu-burn
    sm: 80,89,90,100,120+PTX
    <<: *no-nic
  for: *newest-gpus

dcgm:
  stages: [cuda, openmpi, dcgm]
  tag: cuda{cuda}-dcgm{dcgm}
  pins:
    # DCGM needs its package for the driver's CUDA, which is 13 from driver 580 on.
    cuda: 13.0.2
    dcgm: 4.4.2
    <<: *no-nic

rccl-tests:
  stages: [rocm, verbs, rdma-core, ucx, openmpi, python, rccl, rccl-tests]
  tag: rocm{rocm}-ucx{ucx}-ompi{openmpi}-tests{rccl-tests}
  pins:
    rocm: 6.2.4
    ubuntu: "22.04"
    rdma-core: v56.1
    ucx: 1.15.0
    openmpi: 5.0.8
    cmake: 3.31.6
    rccl: rocm-6.2.0
    rccl-tests: 40b1b17
    gfx: gfx942
  for:
    MI325X: {rocm: 6.4.3, rccl: rocm-6.4.3}
    pmi2: {openmpi: 4.1.8}

perftest-infiniband:
  stages: [cuda, verbs, rdma-core, openmpi, perftest]
  stock: [stock, perftest]
  tag: ib-cuda{cuda}-perftest{perftest}
  pins:
    cuda: 12.8.1
    ubuntu: "22.04"
    rdma-core: v56.1
    openmpi: 4.1.8
    perftest: 25.04.0-0.84

perftest-efa:
  stages: [cuda, efa, perftest]
  tag: efa{efa}-cuda{cuda}-perftest{perftest}
  pins:
    cuda: 12.8.1
    ubuntu: "22.04"
    efa: 1.48.0
    perftest: 25.04.0-0.84

pplx-kernels-efa:
  stages: [cuda, gdrcopy, efa, nccl, nccl-tests, nvshmem, python, torch, pplx-kernels]
  tag: efa{efa}-nccl{nccl}-tests{nccl-tests}-nvshmem{nvshmem}
  pins:
    efa: 1.43.2
    <<: &pplx-kernels
      cuda: 12.8.1
      ubuntu: "22.04"
      gdrcopy: v2.5.1
      nccl: v2.27.7-1
      nccl-tests: v2.16.9
      nvshmem: df2814155acfba6227534dd81a8bf338da9e55f2
      torch: 2.7.1
      pplx-kernels: 12cecfda252e4e646417ac263d96e994d476ee5d
      sm: 80,86,89,90,100
      kernel-sm: 90a+PTX,100
      cmake: 3.31.6
      ninja: 1.11.1.4
      numpy: 2.2.6
      pytest: 8.4.1
      setuptools: 78.1.1

pplx-kernels-infiniband:
  stages: [cuda, gdrcopy, verbs, rdma-core, openmpi, nccl, nccl-tests, nvshmem, python, torch, pplx-kernels]
  tag: ib-nccl{nccl}-tests{nccl-tests}-nvshmem{nvshmem}
  pins:
    rdma-core: v56.1
    openmpi: 4.1.8
    <<: *pplx-kernels

deepep-infiniband:
  stages: [cuda, gdrcopy, verbs, rdma-core, openmpi, nccl, nccl-tests, python, torch, deepep]
  tag: ib-deepep{deepep}-nccl{nccl}-cu{cuda.major}
  pins:
    rdma-core: v56.1
    openmpi: 4.1.8
    nccl: v2.30.4-1
    deepep: dd758caf451848bd150e1046af3d0a73e5fff38d
    <<: &deepep
      cuda: 13.1.0
      ubuntu: "24.04"
      gdrcopy: v2.5.2
      nccl-tests: v2.18.3
      torch: 2.11.0
      sm: 90,100,103
      kernel-sm: 90,100,103
      ninja: 1.11.1.4
      numpy: 2.2.6
      pynvml: 13.0.1
      setuptools: 78.1.1
  needs:
    - {pin: nccl, least: 2.30.4, by: DeepEP}
    - &deepep-torch {pin: torch, least: 2.10.0, by: DeepEP}
    - &deepep-blackwell {pin: cuda, least: "13.1", by: DeepEP on Blackwell, from_sm: 100}

deepep-efa:
  stages: [cuda, gdrcopy, efa, nccl, nccl-tests, python, torch, deepep]
  tag: efa{efa}-deepep{deepep}-nccl{nccl}-cu{cuda.major}
  pins:
    efa: 1.50.0
    nccl: v2.31.2-1
    deepep: 9c1f251118873e5dee9652cdfaf9848753cda7f1
    <<: *deepep
  needs:
    - {pin: efa, least: 1.50.0, by: DeepEP on EFA}
    - {pin: nccl, least: "2.31", by: DeepEP on EFA}
    - *deepep-torch
    - *deepep-blackwell

uccl-ep-efa:
  stages: [cuda, gdrcopy, efa, nccl, nccl-tests, python, torch, uccl]
  tag: efa{efa}-uccl{uccl}-cu{cuda.major}
  pins:
    efa: 1.48.0
    <<: &uccl-ep
      cuda: 13.0.3
      ubuntu: "24.04"
      gdrcopy: v2.5.2
      nccl: v2.30.4-1
      nccl-tests: v2.18.3
      torch: 2.11.0
      uccl: da914a2054c29725464803e379bb3b98de90dfa1
      sm: 80,86,89,90,100,103
      kernel-sm: 90a+PTX,100a+PTX,103a+PTX
      nanobind: 2.9.2
      ninja: 1.11.1.4
      numpy: 2.2.6
      pynvml: 13.0.1
      setuptools: 78.1.1

uccl-ep-infiniband:
  stages: [cuda, gdrcopy, verbs, rdma-core, openmpi, nccl, nccl-tests, python, torch, uccl]
  tag: ib-uccl{uccl}-cu{cuda.major}
  pins:
    rdma-core: v56.1
    openmpi: 4.1.8
    <<: *uccl-ep
