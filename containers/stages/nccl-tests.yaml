about: nccl-tests; without MPI=1 every rank would run alone
git: https://github.com/NVIDIA/nccl-tests.git
dir: $PREFIX/nccl-tests
run:
  - |
    make -j"$(nproc)" MPI=1 MPI_HOME="$MPI_HOME" CUDA_HOME=/usr/local/cuda
    NCCL_HOME="$NCCL_HOME" NVCC_GENCODE="$NVCC_GENCODE"
  - test -x build/all_reduce_perf
paths:
  PATH: [$PREFIX/nccl-tests/build]
