about: NVSHMEM
packages: [cmake]
git: https://github.com/NVIDIA/nvshmem.git
dir: $PREFIX/src/nvshmem
run:
  # In 3.4.5 IBGDA leaves this structure uninitialised, and then fails at random with "Unable to create ah".
  - sed -i 's/^\( *struct ibv_ah_attr ah_attr\);/\1 = {};/' src/modules/transport/ibgda/ibgda.cpp
  - |
    cmake -S . -B build -DNVSHMEM_PREFIX="$PREFIX/nvshmem" -DCMAKE_INSTALL_PREFIX="$PREFIX/nvshmem"
    -DCUDA_HOME=/usr/local/cuda -DCMAKE_CUDA_ARCHITECTURES="{{.CMakeArchitectures}}"
    -DNVSHMEM_USE_GDRCOPY=1 -DGDRCOPY_HOME="$PREFIX/gdrcopy"
    -DNVSHMEM_USE_NCCL=1 -DNCCL_HOME="$NCCL_HOME" -DNCCL_INCLUDE="$NCCL_HOME/include"
    -DNVSHMEM_MPI_SUPPORT=1 -DMPI_HOME="$MPI_HOME"
    {{- if .Has "efa"}}
    -DNVSHMEM_LIBFABRIC_SUPPORT=1 -DLIBFABRIC_HOME=/opt/amazon/efa
    -DNVSHMEM_PMIX_SUPPORT=1 -DPMIX_HOME=/opt/amazon/pmix -DNVSHMEM_DEFAULT_PMIX=1
    {{- end}}
    -DNVSHMEM_IBRC_SUPPORT=1 -DNVSHMEM_IBGDA_SUPPORT=1 -DNVSHMEM_TIMEOUT_DEVICE_POLLING=0
    -DNVSHMEM_BUILD_TESTS=0 -DNVSHMEM_BUILD_EXAMPLES=0 -DNVSHMEM_BUILD_HYDRA_LAUNCHER=0
    -DNVSHMEM_BUILD_TXZ_PACKAGE=0 -DNVSHMEM_BUILD_PYTHON_LIB=0
  - make -C build -j"$(nproc)" install
  - rm -rf build
env:
  NVSHMEM_DIR: $PREFIX/nvshmem
  NVSHMEM_HOME: $PREFIX/nvshmem
paths:
  PATH: [$PREFIX/nvshmem/bin]
  LD_LIBRARY_PATH: [$PREFIX/nvshmem/lib]
