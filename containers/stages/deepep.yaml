about: DeepEP{{if .Has "efa"}}, from AWS's fork for EFA{{end}}. V1 links the NVSHMEM of PyTorch's wheel
git: https://github.com/{{if .Has "efa"}}amazon-contributing{{else}}deepseek-ai{{end}}/DeepEP.git
dir: $PREFIX/deepep
run:
  - pip install --no-cache-dir "pynvml==$PYNVML_VERSION"
  # DeepEP refuses to start if any NCCL is loaded but the one that it was linked with.
  - pip uninstall -y nvidia-nccl-cu12 nvidia-nccl-cu13
  # The wheel lacks the name that the linker looks for.
  - |
    for lib in "$PREFIX"/venv/lib/*/site-packages/nvidia/nvshmem/lib;
    do ln -sf libnvshmem_host.so.3 "$lib/libnvshmem_host.so"; done
  # It links the driver's library, so it cannot be imported here as a check.
  - |
    env EP_NCCL_ROOT_DIR="$NCCL_HOME" LIBRARY_PATH="$NCCL_HOME/lib:/usr/local/cuda/lib64/stubs"
    TORCH_CUDA_ARCH_LIST="$TORCH_CUDA_ARCH_LIST" pip install --no-cache-dir --no-build-isolation --no-deps .
env:
  SOURCE_DIR: $PREFIX/deepep
