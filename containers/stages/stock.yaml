# Stands in for the MPI and NCCL stages, on an image that has CUDA and NCCL and a GPU to ask.
about: The image's own CUDA, NCCL and Open MPI
packages: [libibumad-dev, libibverbs-dev, librdmacm-dev, ibverbs-providers]
run:
  - command -v mpicc >/dev/null || apt-get install -y -qq libopenmpi-dev openmpi-bin
  - MPI_HOME=$(dirname "$(mpicc --showme:incdirs | cut -d' ' -f1)")
  - sm=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader | tr -d .)
  - export MPI_HOME NCCL_HOME=/usr NVCC_GENCODE="-gencode=arch=compute_$sm,code=sm_$sm"
