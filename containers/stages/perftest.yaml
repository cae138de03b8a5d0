about: perftest, with GPU memory
packages: [libibumad-dev, libibverbs-dev, libpci-dev, librdmacm-dev]
git: https://github.com/linux-rdma/perftest.git
dir: $PREFIX/src/perftest
run:
  # The driver's library is not there at build time.
  - export LIBRARY_PATH="/usr/local/cuda/lib64/stubs${LIBRARY_PATH:+:$LIBRARY_PATH}"
  - ./autogen.sh
  - ./configure --prefix="$PREFIX/perftest" CUDA_H_PATH=/usr/local/cuda/include/cuda.h
  - make -j"$(nproc)" install
paths:
  PATH: [$PREFIX/perftest/bin]
