from: docker.io/nvidia/cuda:${CUDA_VERSION}-devel-ubuntu${UBUNTU_VERSION}
{{- if .InImage}}
about: The base's own NCCL, MPI and driver libraries could be loaded in place of the right ones
run:
  - |
    dpkg-query --show --showformat='${Package}\n'
    | grep -E '^(libnccl2|libnccl-dev|cuda-compat-.*{{if .Has "efa"}}|ibverbs-utils|libibverbs-dev|libibverbs1|libmlx5-1{{end}})$'
    | xargs --no-run-if-empty apt-get purge -y --allow-change-held-packages
  - rm -rf /opt/hpcx /usr/local/mpi /etc/ld.so.conf.d/hpcx.conf
  - ldconfig
{{- else}}
about: The host's CUDA
requires: [/usr/local/cuda/bin/nvcc]
checks:
  - cuda=$(/usr/local/cuda/bin/nvcc --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
  - |
    [[ $cuda =~ ^({{.HostCUDA}})$ ]] ||
      die "these pins do not suit this host's CUDA; render again with --pin cuda=$cuda.0, which says what else to change"
{{- end}}
paths:
  PATH: [/usr/local/cuda/bin]
  LD_LIBRARY_PATH: [/usr/local/cuda/lib64, /usr/local/cuda/extras/CUPTI/lib64]
