about: PyTorch, which is made to load the NCCL built above
run:
  - pip install --no-cache-dir "numpy==$NUMPY_VERSION" "ninja==$NINJA_VERSION" "setuptools==$SETUPTOOLS_VERSION"
  - pip install --no-cache-dir "torch==$TORCH_VERSION" --index-url https://download.pytorch.org/whl/{{.TorchIndex}}
{{- if .Has "nvshmem"}}
  # Recent wheels bring an NVSHMEM of their own.
  - pip uninstall -y nvidia-nvshmem-cu12 nvidia-nvshmem-cu13
{{- end}}
env:
  LD_PRELOAD: $PREFIX/nccl/build/lib/libnccl.so
