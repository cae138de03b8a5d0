# pplx-kernels:efa1.43.2-ncclv2.27.7-1-testsv2.16.9-nvshmem3.4.5-0
# Written by fabricbench from the pin set pplx-kernels-efa.
# Change a version with `fabricbench render --pin`, which checks it, adapts the steps and renames the image.
ARG CUDA_VERSION=12.8.1
ARG UBUNTU_VERSION=22.04
ARG GDRCOPY_REF=v2.5.1
ARG EFA_INSTALLER_VERSION=1.43.2
ARG NCCL_REF=v2.27.7-1
ARG NCCL_TESTS_REF=v2.16.9
# nvshmem 3.4.5-0
ARG NVSHMEM_REF=df2814155acfba6227534dd81a8bf338da9e55f2
ARG TORCH_VERSION=2.7.1
ARG PPLX_KERNELS_REF=12cecfda252e4e646417ac263d96e994d476ee5d
ARG NVCC_GENCODE="-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_86,code=sm_86 -gencode=arch=compute_89,code=sm_89 -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_100,code=sm_100"
ARG TORCH_CUDA_ARCH_LIST="9.0a+PTX;10.0"
ARG CMAKE_VERSION=3.31.6
ARG NINJA_VERSION=1.11.1.4
ARG NUMPY_VERSION=2.2.6
ARG PYTEST_VERSION=8.4.1
ARG SETUPTOOLS_VERSION=78.1.1

FROM docker.io/nvidia/cuda:${CUDA_VERSION}-devel-ubuntu${UBUNTU_VERSION}
ARG DEBIAN_FRONTEND=noninteractive

# The base's own NCCL, MPI and driver libraries could be loaded in place of the right ones.
RUN dpkg-query --show --showformat='${Package}\n' \
    | grep -E '^(libnccl2|libnccl-dev|cuda-compat-.*|ibverbs-utils|libibverbs-dev|libibverbs1|libmlx5-1)$' \
    | xargs --no-run-if-empty apt-get purge -y --allow-change-held-packages \
 && rm -rf /opt/hpcx /usr/local/mpi /etc/ld.so.conf.d/hpcx.conf \
 && ldconfig
ENV LD_LIBRARY_PATH="/usr/local/cuda/lib64:/usr/local/cuda/extras/CUPTI/lib64:$LD_LIBRARY_PATH" \
    PATH="/usr/local/cuda/bin:$PATH"

# Build tools, gdb for core dumps, and the sshd through which mpirun starts ranks.
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
    autoconf automake build-essential ca-certificates curl git libtool pkg-config gdb kmod openssh-client openssh-server \
 && rm -rf /var/lib/apt/lists/*
RUN mkdir -p /var/run/sshd \
 && printf 'StrictModes no\n' >/etc/ssh/sshd_config.d/ranks.conf \
 && printf 'StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n' >/etc/ssh/ssh_config.d/ranks.conf

# GDRCopy's library; its driver, gdrdrv, belongs to the host.
ARG GDRCOPY_REF
RUN git clone --no-checkout "https://github.com/NVIDIA/gdrcopy.git" "/opt/src/gdrcopy" \
 && cd "/opt/src/gdrcopy" \
 && git -c advice.detachedHead=false checkout "$GDRCOPY_REF" -- \
 && git submodule update --init --recursive \
 && make prefix="/opt/gdrcopy" lib_install
ENV CPATH="/opt/gdrcopy/include" \
    LD_LIBRARY_PATH="/opt/gdrcopy/lib:$LD_LIBRARY_PATH" \
    LIBRARY_PATH="/opt/gdrcopy/lib:$LIBRARY_PATH"

# EFA's user space: rdma-core, libfabric, Open MPI and the NCCL plugin, without which NCCL uses sockets.
ARG EFA_INSTALLER_VERSION
RUN mkdir -p "/tmp/aws-efa-installer" \
 && cd "/tmp/aws-efa-installer" \
 && curl -fsSL --retry 3 -o source.tar.gz "https://efa-installer.amazonaws.com/aws-efa-installer-${EFA_INSTALLER_VERSION}.tar.gz" \
 && tar -xf source.tar.gz --strip-components=1 --no-same-owner \
 && rm source.tar.gz \
 && apt-get update \
 && ./efa_installer.sh -y --skip-kmod --skip-limit-conf --no-verify \
 && ldconfig \
 && test -e /opt/amazon/ofi-nccl/lib/x86_64-linux-gnu/libnccl-net-ofi.so \
 && rm -rf /tmp/aws-efa-installer /var/lib/apt/lists/*
ENV MPI_HOME="/opt/amazon/openmpi" \
    NCCL_SOCKET_IFNAME="^docker,lo,veth" \
    OMPI_MCA_btl="tcp,self" \
    OMPI_MCA_btl_tcp_if_exclude="lo,docker0,veth_def_agent" \
    OMPI_MCA_pml="^ucx" \
    OPAL_PREFIX="/opt/amazon/openmpi" \
    PMIX_MCA_gds="hash" \
    LD_LIBRARY_PATH="/opt/amazon/openmpi/lib:/opt/amazon/efa/lib:/opt/amazon/ofi-nccl/lib:/opt/amazon/ofi-nccl/lib/x86_64-linux-gnu:$LD_LIBRARY_PATH" \
    PATH="/opt/amazon/openmpi/bin:/opt/amazon/efa/bin:$PATH"

# NCCL.
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
    python3 \
 && rm -rf /var/lib/apt/lists/*
ARG NCCL_REF
ARG NVCC_GENCODE
RUN git clone --no-checkout "https://github.com/NVIDIA/nccl.git" "/opt/nccl" \
 && cd "/opt/nccl" \
 && git -c advice.detachedHead=false checkout "$NCCL_REF" -- \
 && git submodule update --init --recursive \
 && make -j"$(nproc)" src.build CUDA_HOME=/usr/local/cuda NVCC_GENCODE="$NVCC_GENCODE" \
 && rm -rf build/obj
ENV NCCL_HOME="/opt/nccl/build" \
    LD_LIBRARY_PATH="/opt/nccl/build/lib:$LD_LIBRARY_PATH"

# nccl-tests; without MPI=1 every rank would run alone.
ARG NCCL_TESTS_REF
RUN git clone --no-checkout "https://github.com/NVIDIA/nccl-tests.git" "/opt/nccl-tests" \
 && cd "/opt/nccl-tests" \
 && git -c advice.detachedHead=false checkout "$NCCL_TESTS_REF" -- \
 && git submodule update --init --recursive \
 && make -j"$(nproc)" MPI=1 MPI_HOME="$MPI_HOME" CUDA_HOME=/usr/local/cuda \
    NCCL_HOME="$NCCL_HOME" NVCC_GENCODE="$NVCC_GENCODE" \
 && test -x build/all_reduce_perf
ENV PATH="/opt/nccl-tests/build:$PATH"

# NVSHMEM.
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
    cmake \
 && rm -rf /var/lib/apt/lists/*
ARG NVSHMEM_REF
RUN git clone --no-checkout "https://github.com/NVIDIA/nvshmem.git" "/opt/src/nvshmem" \
 && cd "/opt/src/nvshmem" \
 && git -c advice.detachedHead=false checkout "$NVSHMEM_REF" -- \
 && git submodule update --init --recursive \
 && sed -i 's/^\( *struct ibv_ah_attr ah_attr\);/\1 = {};/' src/modules/transport/ibgda/ibgda.cpp \
 && cmake -S . -B build -DNVSHMEM_PREFIX="/opt/nvshmem" -DCMAKE_INSTALL_PREFIX="/opt/nvshmem" \
    -DCUDA_HOME=/usr/local/cuda -DCMAKE_CUDA_ARCHITECTURES="90a;100" \
    -DNVSHMEM_USE_GDRCOPY=1 -DGDRCOPY_HOME="/opt/gdrcopy" \
    -DNVSHMEM_USE_NCCL=1 -DNCCL_HOME="$NCCL_HOME" -DNCCL_INCLUDE="$NCCL_HOME/include" \
    -DNVSHMEM_MPI_SUPPORT=1 -DMPI_HOME="$MPI_HOME" \
    -DNVSHMEM_LIBFABRIC_SUPPORT=1 -DLIBFABRIC_HOME=/opt/amazon/efa \
    -DNVSHMEM_PMIX_SUPPORT=1 -DPMIX_HOME=/opt/amazon/pmix -DNVSHMEM_DEFAULT_PMIX=1 \
    -DNVSHMEM_IBRC_SUPPORT=1 -DNVSHMEM_IBGDA_SUPPORT=1 -DNVSHMEM_TIMEOUT_DEVICE_POLLING=0 \
    -DNVSHMEM_BUILD_TESTS=0 -DNVSHMEM_BUILD_EXAMPLES=0 -DNVSHMEM_BUILD_HYDRA_LAUNCHER=0 \
    -DNVSHMEM_BUILD_TXZ_PACKAGE=0 -DNVSHMEM_BUILD_PYTHON_LIB=0 \
 && make -C build -j"$(nproc)" install \
 && rm -rf build
ENV NVSHMEM_DIR="/opt/nvshmem" \
    NVSHMEM_HOME="/opt/nvshmem" \
    LD_LIBRARY_PATH="/opt/nvshmem/lib:$LD_LIBRARY_PATH" \
    PATH="/opt/nvshmem/bin:$PATH"

# A Python of its own, because Ubuntu keeps pip out of the system's.
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
    python3-dev python3-venv \
 && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv "/opt/venv"
ENV PATH="/opt/venv/bin:$PATH"

# PyTorch, which is made to load the NCCL built above.
ARG TORCH_VERSION
ARG NINJA_VERSION
ARG NUMPY_VERSION
ARG SETUPTOOLS_VERSION
RUN pip install --no-cache-dir "numpy==$NUMPY_VERSION" "ninja==$NINJA_VERSION" "setuptools==$SETUPTOOLS_VERSION" \
 && pip install --no-cache-dir "torch==$TORCH_VERSION" --index-url https://download.pytorch.org/whl/cu128 \
 && pip uninstall -y nvidia-nvshmem-cu12 nvidia-nvshmem-cu13
ENV LD_PRELOAD="/opt/nccl/build/lib/libnccl.so"

# pplx-kernels; the benchmark is in the source's tests, and imports pytest.
ARG PPLX_KERNELS_REF
ARG TORCH_CUDA_ARCH_LIST
ARG CMAKE_VERSION
ARG PYTEST_VERSION
RUN git clone --no-checkout "https://github.com/ppl-ai/pplx-kernels.git" "/pplx-kernels" \
 && cd "/pplx-kernels" \
 && git -c advice.detachedHead=false checkout "$PPLX_KERNELS_REF" -- \
 && git submodule update --init --recursive \
 && pip install --no-cache-dir "cmake==$CMAKE_VERSION" "pytest==$PYTEST_VERSION" \
 && env TORCH_CUDA_ARCH_LIST="$TORCH_CUDA_ARCH_LIST" python3 setup.py bdist_wheel \
 && pip install --no-cache-dir dist/*.whl \
 && mkdir -p data
ENV PYTHONPATH="/pplx-kernels" \
    SOURCE_DIR="/pplx-kernels"

ARG CUDA_VERSION
ARG UBUNTU_VERSION
LABEL org.opencontainers.image.title="pplx-kernels" \
    org.opencontainers.image.version="efa1.43.2-ncclv2.27.7-1-testsv2.16.9-nvshmem3.4.5-0" \
    fabricbench.pin.cuda="${CUDA_VERSION}" \
    fabricbench.pin.ubuntu="${UBUNTU_VERSION}" \
    fabricbench.pin.gdrcopy="${GDRCOPY_REF}" \
    fabricbench.pin.efa="${EFA_INSTALLER_VERSION}" \
    fabricbench.pin.nccl="${NCCL_REF}" \
    fabricbench.pin.nccl-tests="${NCCL_TESTS_REF}" \
    fabricbench.pin.nvshmem="${NVSHMEM_REF}" \
    fabricbench.pin.torch="${TORCH_VERSION}" \
    fabricbench.pin.pplx-kernels="${PPLX_KERNELS_REF}" \
    fabricbench.pin.sm="${NVCC_GENCODE}" \
    fabricbench.pin.kernel-sm="${TORCH_CUDA_ARCH_LIST}" \
    fabricbench.pin.cmake="${CMAKE_VERSION}" \
    fabricbench.pin.ninja="${NINJA_VERSION}" \
    fabricbench.pin.numpy="${NUMPY_VERSION}" \
    fabricbench.pin.pytest="${PYTEST_VERSION}" \
    fabricbench.pin.setuptools="${SETUPTOOLS_VERSION}"
