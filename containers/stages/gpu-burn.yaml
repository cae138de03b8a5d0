about: gpu-burn, with its kernel beside it
git: https://github.com/wilicc/gpu-burn.git
dir: $PREFIX/gpu-burn
run:
  # The driver's library is not there at build time.
  - export LIBRARY_PATH="/usr/local/cuda/lib64/stubs${LIBRARY_PATH:+:$LIBRARY_PATH}"
  - make CUDAPATH=/usr/local/cuda COMPUTE= NVCCFLAGS="$NVCC_GENCODE"
  - test -x gpu_burn
paths:
  PATH: [$PREFIX/gpu-burn]
