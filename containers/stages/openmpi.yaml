about: Open MPI, with its own PMIx for srun; it only starts the ranks
packages: [libnuma-dev, python3, zlib1g-dev]
archive: https://download.open-mpi.org/release/open-mpi/v${OPENMPI_VERSION%.*}/openmpi-${OPENMPI_VERSION}.tar.gz
dir: $PREFIX/src/openmpi
run:
  - |
    ./configure --prefix="$PREFIX/ompi" --disable-mpi-fortran --disable-oshmem --with-slurm
    --with-pmix=internal --with-hwloc=internal --with-libevent=internal
    {{- if .Has "ucx"}}
    --with-ucx="$PREFIX/ucx" --with-rocm=/opt/rocm
    {{- end}}
  - make -j"$(nproc)" install
  - make clean
env:
  MPI_HOME: $PREFIX/ompi
  OMPI_MCA_btl_tcp_if_exclude: lo,docker0
  PMIX_MCA_gds: hash
{{- if not (.Has "ucx")}}
  OMPI_MCA_pml: ob1
  OMPI_MCA_btl: tcp,self
{{- end}}
paths:
  PATH: [$PREFIX/ompi/bin]
  LD_LIBRARY_PATH: [$PREFIX/ompi/lib]
