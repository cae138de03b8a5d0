about: rccl-tests; without MPI=1 every rank would run alone
git: https://github.com/ROCm/rccl-tests.git
dir: $PREFIX/rccl-tests
run:
  - make -j"$(nproc)" MPI=1 MPI_HOME="$MPI_HOME" HIP_HOME=/opt/rocm NCCL_HOME="$PREFIX/rccl" GPU_TARGETS="$GPU_TARGETS"
  - test -x build/all_reduce_perf
paths:
  PATH: [$PREFIX/rccl-tests/build]
