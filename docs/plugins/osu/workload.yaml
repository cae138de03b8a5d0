summary: the OSU benchmarks' NCCL all-reduce
vendor: nvidia
parameters:
  - {name: max_bytes, type: size, default: 1G, help: the last message size}
constraints:
  - require: gt .ranks 1
    message: an all-reduce needs 2 ranks or more
env:
  NCCL_DEBUG: INFO
image:
  sets: [nccl-tests-infiniband, nccl-tests-efa]
  build:
    pins: {osu: "7.5"}
    archive: https://mvapich.cse.ohio-state.edu/download/mvapich/osu-micro-benchmarks-$OSU_VERSION.tar.gz
    run:
      - ./configure CC=mpicc CXX=mpicxx --enable-ncclomb --with-nccl="$NCCL_HOME" --with-cuda=/usr/local/cuda
      - make -j"$(nproc)"
    paths:
      PATH: [$PREFIX/osu/c/xccl/collective]
