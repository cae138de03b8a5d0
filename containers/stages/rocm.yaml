from: docker.io/rocm/dev-ubuntu-${UBUNTU_VERSION}:${ROCM_VERSION}-complete
about: ROCm
requires: [/opt/rocm/bin/hipcc]
paths:
  PATH: [/opt/rocm/bin]
  LD_LIBRARY_PATH: [/opt/rocm/lib]
