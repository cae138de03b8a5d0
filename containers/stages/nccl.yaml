about: NCCL
packages: [python3]
git: https://github.com/NVIDIA/nccl.git
dir: $PREFIX/nccl
run:
  - make -j"$(nproc)" src.build CUDA_HOME=/usr/local/cuda NVCC_GENCODE="$NVCC_GENCODE"
  - rm -rf build/obj
env:
  NCCL_HOME: $PREFIX/nccl/build
paths:
  LD_LIBRARY_PATH: [$PREFIX/nccl/build/lib]
