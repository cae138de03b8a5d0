about: UCX, with ROCm
archive: https://github.com/openucx/ucx/releases/download/v${UCX_VERSION}/ucx-${UCX_VERSION}.tar.gz
dir: $PREFIX/src/ucx
run:
  - ./contrib/configure-release --prefix="$PREFIX/ucx" --with-rocm=/opt/rocm --without-go --without-java
  - make -j"$(nproc)" install
paths:
  PATH: [$PREFIX/ucx/bin]
  LD_LIBRARY_PATH: [$PREFIX/ucx/lib]
