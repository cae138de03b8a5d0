about: DCGM, for the targets that cannot reach the host's; dcgmi starts an engine of its own
run:
  - apt-get update
  - |
    apt-get install -y --no-install-recommends "datacenter-gpu-manager-4-core=1:${DCGM_VERSION}-1"
    "datacenter-gpu-manager-4-cuda${CUDA_VERSION%%.*}=1:${DCGM_VERSION}-1"
  - rm -rf /var/lib/apt/lists/*
