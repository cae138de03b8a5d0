about: nvbandwidth for one node, and nvbandwidth_mpi for a rack; that one would test only the first of separate nodes
packages: [cmake{{if not (.AtLeast "nvbandwidth" "0.10")}}, libboost-program-options-dev{{end}}]
git: https://github.com/NVIDIA/nvbandwidth.git
dir: $PREFIX/nvbandwidth
run:
  # The driver's libraries are not there at build time.
  - export LIBRARY_PATH="/usr/local/cuda/lib64/stubs${LIBRARY_PATH:+:$LIBRARY_PATH}"
  - |
    cmake -S . -B build -DMULTINODE=0 -DCMAKE_CUDA_COMPILER=/usr/local/cuda/bin/nvcc
    -DCMAKE_CUDA_ARCHITECTURES=OFF -DCMAKE_CUDA_FLAGS="$NVCC_GENCODE"
  - cmake --build build -j "$(nproc)"
  - install -D build/nvbandwidth bin/nvbandwidth
  - cmake -S . -B build -DMULTINODE=1 -DMPI_HOME="$MPI_HOME"
  - cmake --build build -j "$(nproc)"
  - install build/nvbandwidth bin/nvbandwidth_mpi
  - rm -rf build
paths:
  PATH: [$PREFIX/nvbandwidth/bin]
