# The messages by which a log shows a cause, in the format of a site's rules (docs/reference/causes.md).
# Severity and advice are in ../catalogue/causes.yaml, and `variant` chooses among its advice.
#
# A line counts for the first rule that it fits. A rule takes what it leaves out from the first rule of its code.
# Prefer `also` to `matches` for a line that every rank prints: a pattern costs several times as much.

# The debugger finds these two, so they have no phrases.
- code: odd-stack
  kind: link
- code: rank-crashed
  kind: lead # a rank also aborts because of what another did

# The job's own script.
- code: time-limit
  kind: scheduler
  blames: nobody
  has: ["fabricbench: error: the time limit is near", "fabricbench: error: the job has reached its time limit"]
- code: job-stopped
  has: "fabricbench: error: "
- code: hosts-untested
  blames: nobody
  has: "fabricbench: warning: untested: "
- code: probe-failed
  has: "fabricbench: warning: no probe"
  matches: 'no probe of (?P<node>\S+)'
- code: core-dumps-limited
  has: "fabricbench: warning: cores"
  matches: 'cores on (?P<node>[^\s:]+)'

# Alarming, and normal.
- code: harmless
  severity: ignore
  has: [Failed to open libibverbs.so, Missing "iommu=pt", NUMA auto balancing, unused environment variable,
    Conflicting CPU frequency, no version information available, Failed to dlopen libnvidia-ml.so,
    Errors with asterisks, Connection closed by localRank, NVLS multicast support is not available,
    Could not find a path for pattern, from LD_PRELOAD cannot be preloaded, going to /tmp instead]

# A diagnostic that cannot start. A job's monitor may print the same, and DCGM 4 goes on with an engine of its own.
- code: gpu-test-not-run
  blames: nobody
  variant: dcgm-diag
  has: ["Unable to connect to host engine", "DCGM is not installed on "]
  forgiven_by: output

# Starting the container.
- code: cuda-driver-too-old
  has: [CUDA driver version is insufficient, "unsatisfied condition: cuda>=", cudaErrorInsufficientDriver,
    NVIDIA driver on your system is too old, PTX was compiled with an unsupported toolchain,
    cudaErrorUnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, API call is not supported in the installed CUDA,
    forward compatibility was attempted on non supported HW, RMA requires CUDA driver,
    or if the installed CUDA driver <]
  unless: <warn> # libfabric only looks
  forgiven_by: results
- code: pyxis-container-start
  kind: link
  has: "pyxis:    "
  unless: ["[INFO]", "[WARN]"]
  with: &bad-image ["[ERROR] No such file or directory", "[ERROR] Invalid image format", "[ERROR] URL ",
    "[ERROR] Invalid image reference", "[ERROR] Could not process JSON"]
  blames: nobody # the image is at fault, and the first task to fail stops the others
- code: pyxis-container-start
  has: &pyxis ["pyxis: couldn't start container", container start failed, failed to import docker image,
    "pyxis: failed to create container filesystem", "pyxis: couldn't get list of", "pyxis: couldn't join ",
    "pyxis: couldn't get container ", "pyxis: couldn't read container ", "spank_pyxis.so: task_init() failed",
    "spank_pyxis.so: user_init() failed"]
  with: *bad-image
- code: pyxis-container-start
  has: "pyxis:    "
  unless: ["[INFO]", "[WARN]"]
  with: *pyxis
  blames: printer
- code: pyxis-container-start
  has: *pyxis
  blames: printer
- code: pyxis-container-start
  has: "unrecognized option '--container-"
- code: pyxis-container-start
  has: "error: pyxis: --container-"
# Apptainer and Singularity. Their causes are mostly the same on every node.
- code: container-start
  blames: nobody
  has: [could not open image, Unable to handle, While making image from, while extracting, while preparing image,
    could not run on the host, While checking container encryption, While pulling, Failed to get file information]
  also: "FATAL: "
- code: container-start
  has: ["container creation failed: ", "enroot-mount: failed to ", "enroot-switchroot: failed to "]
  variant: mount
- code: container-start
  has: [Failed to create user namespace, Failed to create mount namespace, Could not write info to setgroups,
    waiting event for user namespace mappings, "enroot-nsenter: failed to ", "enroot-unshare: failed to "]
  variant: namespaces
- code: container-start
  has: ["apptainer: ", "singularity: "]
  matches: '(apptainer|singularity): (not found|command not found|No such file)'
  variant: not-installed
- code: container-start
  kind: link
  blames: printer
  has: ["nvidia-container-cli: ", "enroot-aufs2ovlfs: failed to ", "enroot-mksquashovlfs: failed to "]
  also: [" error: ", failed to]
  variant: hook

# Starting the program.
- code: program-not-found
  has: ["_perf: ", "_mpi: ", "send_bw: ", "write_bw: ", "read_bw: ", "_lat: ", "exec: python3: "]
  matches: "((reduce|gather|scatter|alltoallv?|broadcast|sendrecv|hypercube)_perf\\w*|ib_(send|write|read)_(bw|lat)\
    |exec: python3): (not found|command not found|No such file)"
- code: program-not-found
  has: [tests.bench_all_to_all, "can't open file"]
  matches: "(module specification for .|No module named )tests\\.bench_all_to_all\
    |open file .*bench/test_\\w+\\.py.: \\[Errno 2\\]"
  variant: source
- code: program-not-found
  kind: crash
  has: ["mpirun: command not found", "mpiexec: command not found", "srun: command not found",
    "torchrun: command not found", "python: command not found", "python3: command not found",
    "accelerate: command not found", "deepspeed: command not found", "error: execve(): ", ": can't open file '",
    unable to find the specified executable, could not access or execute an executable]
  forgiven_by: rerun
  variant: any
- code: missing-library
  has: error while loading shared libraries
  forgiven_by: results
- code: missing-library
  has: "ModuleNotFoundError: No module named "
  matches: 'No module named .(torch|pplx_kernels|uccl|uccl\.ep).\s*$'
  variant: package
- code: missing-library
  kind: crash
  has: ["ImportError: ", "OSError: "]
  also: [cannot open shared object file, "undefined symbol: ", "version `GLIBC"]
  unless: [Warning, WARN, warn]
  forgiven_by: output
  variant: python
- code: slurm-launch-failed
  kind: crash
  blames: nobody
  has: ["srun: error: Unable to create step", "srun: error: Unable to allocate", "srun: error: Task launch for ",
    "srun: error: Application launch failed", "srun: error: Unable to confirm allocation", "srun: fatal: ",
    "sbatch: error: Batch job submission failed", Unable to satisfy cpu bind request]
  matches: 'Task launch for \S+ failed on node (?P<node>[^\s:]+)|$'
- code: mpi-launch-failed
  has: [ORTE was unable to reliably start one or more daemons, An ORTE daemon has unexpectedly failed,
    ORTE does not know how to route a message, PRTE has lost communication with a remote daemon,
    ORTE has lost communication with a remote daemon, A PRTE daemon has unexpectedly failed]
  blames: nobody
  forgiven_by: results
- code: mpi-launch-failed
  has: [There are not enough slots available, All nodes which are allocated for this job are already filled,
    than the ppr for this topology can support, binding more processes than cpus]
  variant: slots
- code: mpi-launch-failed
  has: has detected an attempt to run as root
  variant: root
- code: pmix-psec-mismatch
  blames: nobody
  has: pmix_psec_base_open failed
- code: pmix-psec-mismatch
  kind: link # PMIx 4 prints the notice and goes on
  has: "Framework: psec"
  with: [pmix_init failed, error occurred in MPI_Init, MPI_INIT failed, MPI_Init failed]
  forgiven_by: results
- code: mpi-pmi-mismatch
  not_after: [pmix_psec_base_open failed] # Open MPI then takes PMIx for missing
  has: [not built with SLURM's PMI support, not built with SLURM support, PMI2_Init failed, PMI2 failed to initialize,
    PMI2 initialized but returned bad values, nvalid MPI type, nvalid mpi type, annot create context for mpi/,
    annot create mpi context for mpi/, annot find mpi plugin for mpi/]
- code: mpi-pmi-mismatch
  kind: link # the ranks go on alone
  has: No PMIx server was reachable
  forgiven_by: results
- code: pmix-gds-error
  kind: link
  has: PMIX ERROR
  also: &gds [gds_, dstore_]
  with: [error occurred in MPI_Init, MPI_INIT failed, MPI_Init failed]
  forgiven_by: results
- code: pmix-gds-error
  severity: warning
  has: PMIX ERROR
  also: *gds
- code: port-in-use
  kind: link
  has: [server socket has failed to listen on any local, "name: EADDRINUSE"]
  forgiven_by: results
- code: port-in-use
  has: [ddress already in use, "Couldn't listen to port "]
  unless: [server socket has failed to bind, "server socket has failed to listen on [",
    "socket has failed to listen on 0"]
  kind: crash
  forgiven_by: anything

# GPUs.
- code: nvlink-fault
  has: [uncorrectable NVLink error, cudaErrorNvlinkUncorrectable, NVLINK_UNCORRECTABLE, cudaErrorContained,
    Invalid access of peer GPU memory over nvlink, P2P is disabled between NVLINK connected GPUs]
  forgiven_by: recovery
- code: nvlink-fault
  has: "NVRM: Xid"
  also: ["): 74,", "): 144,", "): 145,", "): 146,", "): 147,", "): 148,", "): 149,", "): 150,", previous Xid 74,
    previous Xid 145, previous Xid 149]
  unless: Nonfatal
- code: nvlink-fault
  has: "SXid (PCI"
  also: " Fatal"
- code: nvlink-fault
  severity: warning
  has: fabric health reports DEGRADED_BANDWIDTH
- code: gpu-xid
  has: "NVRM: Xid"
  unless: &program-xids ["): 13,", "): 31,", "): 43,", "): 45,"]
  forgiven_by: recovery
- code: gpu-xid
  has: [fallen off the bus, Unable to determine the device handle, GPU is lost]
- code: gpu-xid
  has: "NVRM: Xid"
  also: *program-xids
  forgiven_by: success
  variant: program
- code: gpu-ecc
  has: [uncorrectable ECC error, ECC_UNCORRECTABLE, cudaErrorECCUncorrectable]
- code: gpu-ecc
  has: [uncorrectable hardware error, hipErrorECCNotCorrectable, "reason :ECC"]
  variant: rocm
- code: gpu-driver-mismatch
  has: [Driver/library version mismatch, unsupported display driver / cuda driver combination,
    cudaErrorSystemDriverMismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH]
  forgiven_by: results
- code: gpu-lost
  kind: link
  has: [nvmlDeviceGetHandleBy, nvmlDeviceGetP2PStatus(, nvmlDeviceGetPciInfo, nvmlDeviceGetCurrPcieLink,
    nvmlDeviceGetCudaComputeCapability]
  also: "failed: Unknown Error"
  forgiven_by: results
- code: gpu-needs-reset
  has: [GPU requires reset, GPU Reset Required]
  forgiven_by: results
- code: fabric-manager-not-running
  has: [system not yet initialized, SYSTEM_NOT_READY, cudaErrorSystemNotReady]
- code: imex-unavailable
  has: [is available but not working on this system, is available but not supported on this system,
    "run 'nvidia-imex-ctl", FABRIC handle not valid]
  forgiven_by: results
- code: imex-unavailable
  kind: link
  has: ["800 'operation not permitted'", CUDA_ERROR_NOT_PERMITTED, "CUDA driver error: operation not permitted"]
  forgiven_by: anything
- code: cuda-no-kernel-image
  has: [no kernel image is available, cudaErrorNoKernelImageForDevice, NO_BINARY_FOR_GPU, hipErrorNoBinaryForGpu,
    "'named symbol not found'", "error: invalid device function", "'invalid device function'",
    exceeds device/fn maxSharedMem]
  forgiven_by: results
- code: cuda-out-of-memory # the program has caught it, or TensorFlow tries a smaller size
  has: [CUDA out of memory, HIP out of memory, CUDA_ERROR_OUT_OF_MEMORY]
  also: [retry, Retry, skipping, Skipping, WARNING, "]:[W", "] failed to allocate "]
  unless: "Error: CUDA out"
  forgiven_by: anything
- code: cuda-out-of-memory
  has: [Failed to CUDA calloc, Failed to CUDA malloc, CUDA out of memory, HIP out of memory,
    "CUDA error: out of memory", "HIP error: out of memory", CUDA_ERROR_OUT_OF_MEMORY, cudaErrorMemoryAllocation,
    hipErrorOutOfMemory, CUBLAS_STATUS_ALLOC_FAILED, CUDNN_STATUS_ALLOC_FAILED, "RESOURCE_EXHAUSTED: Out of memory",
    OOM when allocating tensor, HSA_STATUS_ERROR_OUT_OF_RESOURCES]
  forgiven_by: results
- code: cuda-out-of-memory
  has: "'out of memory'"
  also: [uda failure, CUDA failure, HIP failure, uda error, CUDA error, HIP error]
  forgiven_by: results
- code: duplicate-gpu
  has: [Duplicate GPU detected, Multiple Ranks are using the same GPU]
- code: gpu-not-visible
  has: [invalid device ordinal, cudaErrorInvalidDevice), hipErrorInvalidDevice), "Invalid number of GPUs: "]
  forgiven_by: results
- code: gpu-not-visible
  kind: link # a helper process without a GPU prints these too
  has: [no CUDA-capable device is detected, no ROCm-capable device is detected, No CUDA GPUs are available,
    No HIP GPUs are available, Found no NVIDIA driver on your system, CUDA_ERROR_NO_DEVICE, hipErrorNoDevice,
    "Failed to open libnvidia-ml.so", "nvmlInit() failed", "nvmlInit_v2() failed", "ByPciBusId() failed: Not Found",
    Unable to open /dev/kfd, "] Failed to set CUDA device", NET/OFI CUDA initialization failed]
  unless: [<warn>, failed call to cuInit]
  forgiven_by: anything
  variant: none
- code: gpu-unavailable
  has: [busy or unavailable, cudaErrorDevicesUnavailable, CUDA_ERROR_DEVICE_UNAVAILABLE]
  forgiven_by: results
- code: gpu-unavailable
  kind: link
  has: [CUDA unknown error, CUDA driver initialization failed, "999 'unknown error'"]
  forgiven_by: anything
- code: nvls-failure
  has: [Failed to bind NVLink SHARP]
  forgiven_by: results
- code: nvls-failure
  has: ["nvls.cc:", "multicast.cc:"]
  also: Cuda failure
- code: nvls-failure
  severity: warning
  has: NVLS Multicast bind of size
- code: p2p-unavailable
  has: [failed to peer with device, peer access is not supported between, "peer mapping resources exhausted",
    cudaIpcOpenMemHandle failed, failed to open CUDA IPC handle, "hipIpcGetMemHandle failed",
    "No transport found for rank ", " has no transport for ", Diagnostics P2P]
  also: [fail, not supported, exhausted, transport]
  forgiven_by: results

# The host's memory, files and limits.
- code: shm-too-small
  has: [failed to extend /dev/shm/nccl-, "posix_fallocate failed : No space left on device"]
- code: shm-too-small
  has: Error while creating shared memory segment
  not_after: ["'invalid argument'"]
- code: shm-too-small
  has: [insufficient shared memory (shm), workers are out of shared memory, unable to write to file </torch_]
  forgiven_by: results
  variant: loader
- code: open-files-limit
  has: [Too many open files, "received 0 items of ancdata"]
  unless: inotify
  forgiven_by: results
- code: memlock-limit
  has: [ibv_reg_mr, ibv_create_cq, ibv_create_qp, ibv_create_srq]
  also: Cannot allocate memory
  forgiven_by: results
- code: memlock-limit
  has: [Please set max locked memory, memlock limits" being set too low, allocate some locked memory]
- code: disk-full
  kind: link
  has: [No space left on device, Disk quota exceeded]
  unless: [inotify, ibv_, /dev/shm, NET/]
  forgiven_by: anything
- code: host-out-of-memory
  kind: link
  has: [Failed to malloc, Failed to CUDA host alloc, "Unrecoverable error detected: malloc", "std::bad_alloc",
    "DefaultCPUAllocator: ", "[Errno 12] Cannot allocate memory", Failed to allocate CPU backup,
    killed due to the node running low on memory]
  forgiven_by: anything
- code: process-limit
  kind: link
  has: [hread creation failed, "can't start new thread", "pthread_create failed", "fork: Resource temporarily",
    "fork: retry: Resource temporarily"]
  forgiven_by: anything

# GPU memory for the NICs.
- code: no-gpudirect-rdma
  has: Couldn't allocate MR
  with: [GPU buffer]
  variant: perftest
- code: no-gpudirect-rdma
  has: RDMA buffer MR registration failed
- code: no-gpudirect-rdma
  has: [ibv_reg_mr]
  also: Bad address
  forgiven_by: results
- code: no-gpudirect-rdma
  has: [_reg_dmabuf_mr failed, Peermem is not supported, GDR disabled on GDR-supported instance,
    GDR support reported to NCCL but, requires DMABUF support]
  forgiven_by: results
- code: no-gpudirect-rdma
  severity: warning
  has: neither nv_peer_mem
- code: gdrcopy-unavailable
  has: [gdrcopy_dl_hmem_init failed, transport 'gdr_copy' is not available, unable to open GDR driver,
    GDR Copy is not available, gdr_pin_buffer, gdr_map(handle, gdr_driver_get_version() failed,
    internal DMA-BUF mmap backend could not, mmap DMA-BUF fd]
- code: ofi-memory-registration
  has: [NET/OFI Unable to register memory, Couldn't register memory region, Could not register memory on]
  forgiven_by: results
- code: gin-unavailable
  kind: link
  has: [GIN not supported., No GIN-capable devices, does not support symmetric memory, GIN is disabled.,
    "GIN: DevComm setup failed", in the communicator support GIN, the GIN plugin does not support,
    GIN Symmetric register failed, No RMA-capable devices, RMA not supported., host RMA is not supported,
    RMA Symmetric register failed, "RMA backend not found", "but NVLS is disabled or unsupported", DOCA failure,
    system does not support multimem, in the communicator support CFT, min local net count is zero]
  forgiven_by: anything
- code: nvshmem-init-failed
  has: [Unable to initialize any transports, nvshmem setup connections failed, nvshmem initialization failed]
- code: nvshmem-init-failed
  kind: link
  has: init failed for transport
  forgiven_by: results

# InfiniBand and RoCE.
- code: ib-port-down
  has: [port error]
  also: [async event, async fatal event, Async event]
  forgiven_by: recovery
- code: ib-port-down
  has: state is Down
  also: "Port number "
- code: ib-fatal-event
  has: [async fatal event, communicator encountered a fatal error, "async event : local catastrophic",
    "async event : device fatal", GIN Error detected]
  kind: link # a queue pair's event also follows a peer's fault
  forgiven_by: recovery
- code: ib-fatal-event
  has: [" marked as failed. Initiating", is not on a functional device, Maximum number of probing attempts]
- code: ib-retry-exceeded
  kind: link
  blames: both
  has: ["with error 12,", "status=12 ", "status=12(", RETRY_EXC_ERR(12), "Failed status 12:"]
  also: &completions [ompletion, CQE ERROR, Failed]
- code: ib-retry-exceeded
  has: [Transport retry count exceeded, RETRY EXCEEDED ERROR status]
- code: ib-retry-exceeded
  has: [transport retry counter exceeded, "with status=12"]
  matches: 'counter exceeded|status=12\b'
  forgiven_by: results
- code: ib-local-protection-acs
  has: ["with error 4,", "status=4 ", "status=4(", "_ERR(4)", "Failed status 4:"]
  also: *completions
- code: ib-transfer-failed
  kind: link
  blames: both
  has: [status=IBV_WC_, Got completion, "Failed status "]
  also: [_LEN_ERR, _QP_OP_ERR, _ACCESS_ERR, REM_INV_REQ_ERR, REM_OP_ERR, RNR_RETRY, BAD_RESP_ERR, FATAL_ERR,
    GENERAL_ERR, "error 1,", "error 2,", "error 9,", "error 10,", "error 11,", "error 13,", "status=1 ", "status=2 ",
    "status=9 ", "status=10 ", "status=11 ", "status=13 ", "status 9:", "status 10:", "status 11:", "status 13:"]
  forgiven_by: results
- code: roce-gid-index
  has: [Call to ibv_modify_qp failed, failed in ncclIbRoceGetVersionNum, Call to ibv_query_gid failed]
  forgiven_by: results
- code: roce-gid-index
  has: Failed to modify QP
  also: to RTR
  variant: perftest
- code: roce-gid-index
  has: ibv_create_ah(
  also: failed
  variant: ucx
- code: roce-gid-index
  has: [ibv_modify_qp failed, Unable to create ah.]
  variant: nvshmem
- code: nics-differ
  has: [device is incompatible with the local, " incompatible devices: [", Detected mixed local Net device counts,
    Detected mixed local CollNet device counts, Unexpected number of remote rails, number of remote control rails,
    not supported on both sides of the connection, Inconsistent rail/plane]
  blames: nobody # every rank says so
  forgiven_by: results
- code: rdma-device-missing
  has: [" Did not detect devices", Unable to find the Infiniband/RoCE device, No IB devices found]
  forgiven_by: results
  variant: perftest
- code: rdma-device-missing
  kind: link # the library goes on with the other NICs
  has: [does not support the kernel ABI of, "NET/IB : Unable to open device", "NET/IB : Unable to query ",
    Call to ibv_open_device failed, Call to ibv_query_device failed, Call to ibv_query_port failed,
    "dlvsym failed on ibv_", no active ports detected, Error in mlx5dv_get_data_direct_sysfs_path,
    Call to mlx5dv_query_device failed]
  forgiven_by: anything
- code: rdma-device-missing
  has: ["network device '", "network devices '"]
  also: not available
  forgiven_by: anything
  variant: ucx
- code: rdma-call-failed
  kind: link
  has: [Call to ibv_alloc_pd failed, Call to ibv_create_cq failed, Call to ibv_create_qp failed, Call to ibv_reg_mr,
    Call to ibv_fork_init failed, Call to ibv_query_pkey failed, Call to ibv_set_ece failed,
    Call to ibv_query_ece failed, Call to ibv_get_async_event failed, ibv_post_send() failed, ibv_post_recv() failed,
    Call to ibv_poll_cq()]
  forgiven_by: anything
- code: ucx-no-transport
  has: [no active messages transport to, "no remote ep address for lane", "Destination is unreachable",
    unable to reach each other for, At least one pair of MPI processes are unable to reach]
  kind: link
  blames: nobody
  forgiven_by: results
- code: sharp-unavailable
  blames: nobody
  has: [SHARP coll init error, "Cannot initialize CollNet", "SHARP group create", "sharp_create_job failed",
    "sharp_get_job_data_len failed", "Failed to connect to Aggregation Manager", "No Aggregation Manager (sharp_am)",
    SHARP initialization failed]

# libfabric and EFA.
- code: efa-security-group
  has: [reachable by EFA device but handshake failed, "Error: 4126",
    Unable to insert remote address into address vector]
- code: efa-security-group
  has: [Unreachable remote, never received a response]
  also: NET/OFI
- code: ofi-plugin-mismatch
  has: [Couldn't set FI_OPT_, Could not set FI_OPT_, Failed to set FI_OPT_, Couldn't get FI_OPT_, when checking FI_OPT_,
    Disabling shared memory failed, requires at least libfabric, FI_OPT_CUDA_API_PERMITTED is not declared,
    FI_OPT_EFA_EMULATED_WRITE, supports MR key size of]
  forgiven_by: results
- code: ofi-init-failed
  kind: link # NCCL goes on with another network
  has: ["NET/OFI Couldn't create ", "NET/OFI Couldn't open ", "NET/OFI Couldn't allocate endpoint",
    "NET/OFI Couldn't enable endpoint", "NET/OFI Couldn't bind EP", NET/OFI Failed to initialize,
    aws-ofi-nccl initialization failed, Unable to find a protocol that worked, NET/OFI No eligible providers,
    "OFI fi_getinfo() call failed", NET/OFI Unable to configure, OFI endpoint open failed, OFI fi_getinfo() failed,
    OFI addrinfo() failed, OFI fi_open domain failed, Open MPI failed an OFI Libfabric library call]
  forgiven_by: anything
- code: nccl-remote-error
  kind: symptom
  blames: peer
  has: connection previously established
  forgiven_by: success
- code: ofi-transfer-failed
  kind: lead # a peer that has died does not answer either
  has: "completed with error. RC: "
  blames: both
  forgiven_by: success

# NCCL's set-up.
- code: net-plugin-missing
  has: "Error: network "
  also: not found
- code: net-plugin-missing
  has: Failed to initialize any NET plugin
- code: net-plugin-missing
  kind: link
  has: [" plugin has incompatible version", External network plugin, network plugin returned invalid,
    plugin returned invalid value for]
  also: [incompatible, unsupported, invalid]
  forgiven_by: anything
  variant: version
- code: nccl-version-mismatch
  has: [Mismatched NCCL version detected, NCCL version mismatch with remote peer, NCCL library is too old,
    NCCL library is not backwards compatible, compiled with too old version of NCCL]
  blames: nobody
  forgiven_by: results
- code: nccl-version-mismatch
  severity: warning
  has: Mismatched NCCL git versions
- code: nccl-bad-setting
  has: [o algorithm/protocol, Unrecognized element token, Unrecognized prefix token, Invalid NCCL_COMM_ID,
    Could not force merge NICs, Tried to merge too many NICs, "Invalid NCCL_GDRCOPY", Invalid config min/max channels,
    not found in PKey table, NCCL_IB_SUBNET_PREFIX_LEN=, OOO RQ is force enabled but, Invalid GIN type requested,
    should not be called when NCCL_COMM_ID is set, "algSelection: no algorithm", Fusing NET devices from different NUMA,
    Unable to find plugin protocol, NCCL_OFI_NIC_DUP_CONNS set on, exceeds maximum QP capacity,
    NCCL_ELASTIC_BUFFER_REGISTER is set to 0, "Net : No valid "]
  blames: nobody
  forgiven_by: results
- code: nccl-bad-setting
  severity: warning
  has: [", using default ", "NCCL_NET_MERGE_POLICY: unknown", is greater than the maximum allowed,
    Ignoring SHM locality, exceeds provisioned contexts, Resiliency is enabled on a]
  also: NCCL WARN
- code: nccl-topology
  has: [" of node ", too many XML, "XML Parse : ", "XML Parse error : ", XML parser is limited, has wrong version,
    XML Import Channel, XML Export Channel, "KV Convert to "]
  also: ["Attribute ", XML, "KV Convert"]
  matches: 'Attribute \S+ of node \S+ not found|XML |KV Convert'
  blames: nobody
  forgiven_by: results
- code: nccl-topology
  has: [Failed to find reverse path, does not loop back to start, does not contain rank,
    could not find CPU close to GPU, Could not find intermediate GPU, No path computed to go from,
    Could not find NIC for rank, too many Topo links, tried to create too many nodes of type, "Add NVLink error : ",
    "Add PCI Link error : ", "Add C2c error : ", Could not find any local path from, Could not open XML graph file,
    could not find CPU numa ID, "hops, maximum is", system node not found in XML, ncclTopoRankToIndex could not,
    ncclTopoDevToRank could not, too many DEV nodes, ran out of room to store found nodes, "WARN Could not find id ",
    "Can't find busId of child", "ncclTopoFillNet: parent is NULL"]
- code: nccl-topology
  kind: link
  has: [Could not find real path of, Could not open XML topology file, "TOPO/NET : Changing "]
  forgiven_by: anything
- code: collective-mismatch
  has: ["essage truncated : rec", collective mismatch error, ranks has already checked in, mismatch in info from procs,
    mismatch in rank count from procs, Detected mismatch between collectives on ranks, "Invalid rank requested : ",
    symmetric registration check failed, capabilities disagree between rank, have mismatched hostCftMode,
    must have identical segment configurations, "MPI_ERR_TRUNCATE"]
  blames: nobody
  forgiven_by: results

# Sockets.
- code: wrong-socket-ifname
  has: [no socket interface found, No usable listening interface, verify NCCL_OOB_NET_IFNAME,
    "NET/IB : No IP interface found", "NET/Socket : no interface found", error encountered when getting address info,
    "bind failed : Cannot assign requested", "bind failed: Cannot assign requested"]
- code: wrong-socket-ifname
  kind: lead # a peer that has died cannot be reached either
  blames: both
  has: &connect [ocketStartConnect, ocketPollConnect, "Net : Connect to"]
  also: &unreachable [failed, No route to host, exceeded, refused]
  with: [Node failure on, DUE TO NODE FAILURE, Segmentation fault, oom_kill event, oom-kill event, "exitcode: -11)",
    "exitcode: -9)"]
  forgiven_by: results
- code: wrong-socket-ifname
  kind: lead
  blames: both
  has: *connect
  also: Connection refused
  forgiven_by: results
- code: wrong-socket-ifname
  kind: link
  blames: both
  has: *connect
  also: *unreachable
  forgiven_by: results
- code: wrong-socket-ifname
  kind: link
  has: [Socket magic mismatch from, "wrong magic "]
  also: NCCL WARN
  forgiven_by: anything
- code: wrong-socket-ifname
  kind: lead
  blames: nobody
  has: [Gloo connectFullMesh failed, "Unable to find address for: "]
  variant: gloo
- code: rendezvous-failed
  kind: lead # the store goes with the rank that holds it
  blames: nobody
  has: [RendezvousTimeoutError, RendezvousConnectionError, The client socket has timed out after, " clients joined",
    Timed out initializing process group in store, client socket has failed to connect to any,
    "key-value store by key "]
  unless: ['File "', "raise ", "retrying", "will retry", failed to shutdown the rendezvous]
  forgiven_by: results

- code: wrong-data # the parser finds that of nccl-tests
- code: wrong-data
  has: DATA VALIDATION ERROR # OSU's benchmarks
  variant: any
- code: below-minimum-bandwidth
  has: Avg bus bandwidth
  also: FAILED

# Slurm's own ends.
- code: slurm-time-limit
  kind: scheduler
  blames: nobody
  has: DUE TO TIME LIMIT
  also: [CANCELLED, "***"]
- code: slurm-oom
  kind: scheduler
  has: [oom_kill event, oom-kill event, ": Out Of Memory", Exceeded job memory limit, "State: OUT_OF_MEMORY (exit"]
- code: slurm-node-failure
  kind: scheduler
  blames: nobody # the node after "ON" is merely the job's first
  has: ["Node failure on ", DUE TO NODE FAILURE]
  matches: 'Node failure on (?P<node>\S+)|DUE TO NODE FAILURE'
- code: slurm-unkillable-step
  kind: lead # it follows whatever ended the step
  has: NOT ENDING WITH SIGNALS
  matches: 'STEPD TERMINATED ON (?P<node>\S+)'

# Those of PBS and LSF.
- code: time-limit
  has: ["PBS: job killed: walltime", "TERM_RUNLIMIT: job killed"]
  variant: other-scheduler
- code: host-out-of-memory
  kind: scheduler
  has: ["PBS: job killed: mem ", "PBS: job killed: vmem ", "TERM_MEMLIMIT: job killed"]
  variant: other-scheduler
  forgiven_by: nothing

# Ranks that died or stalled.
- code: segfault
  kind: crash
  has: Segmentation fault
  unless: ["fault when ", "fault and ", "fault if ", "fault] PASSED"] # amid a sentence
- code: segfault
  has: [Caught signal 11, "exitcode: -11)", "exitcode  : -11 ", terminated with signal SIGSEGV,
    "exits with return code = -11", "*** SIGSEGV received", "SIGSEGV, segmentation fault occurred",
    died from signal 11]
- code: collective-timeout
  kind: crash
  blames: silent
  has: Watchdog caught collective operation timeout
- code: collective-timeout
  has: "DeepEP "
  also: timeout
  matches: 'DeepEP (error: )?([\w:]+ ){0,5}timeout(,| check| \(|\s*$)'
- code: collective-timeout
  blames: printer
  has: watchdog got stuck for
- code: gpu-exception
  kind: crash
  has: [illegal memory access was encountered, illegal instruction was encountered, device-side assert triggered,
    "error: misaligned address", CUDA_ERROR_ILLEGAL_ADDRESS, cudaErrorIllegalAddress, "error: hardware stack error",
    the launch timed out and was terminated, "error: invalid program counter"]
- code: gpu-exception
  has: [Memory access fault by GPU, HSA_STATUS_ERROR_EXCEPTION, HSA_STATUS_ERROR_MEMORY_, HW Exception by GPU node,
    HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION, hipErrorIllegalAddress]
  variant: rocm
- code: gpu-exception
  kind: symptom # DeepEP's kernels trap when they time out
  has: &launch-failure [unspecified launch failure, CUDA_ERROR_LAUNCH_FAILED]
  with: [DeepEP timeout, "timeout, channel", "timeout (RDMA"]
- code: gpu-exception
  has: *launch-failure
- code: rank-killed
  kind: crash
  has: [": Killed", "exitcode: -9)", "exitcode  : -9 ", exited on signal 9, terminated with signal SIGKILL,
    "killed by signal: Killed", "exits with return code = -9", "died with <Signals.SIGKILL"]
  matches: 'task \d+: Killed|exitcode|on signal 9|SIGKILL|by signal|return code'
  not_after: &stopping [" CANCELLED AT ", Terminating StepId, Terminating job step, Job step aborted,
    Exited with exit code, Force Terminated, forcefully exiting, MPI_ABORT was invoked]
- code: rank-killed # as bash reports it
  has: Killed
  matches: 'line \d+: +\d+ Killed|^Killed\s*$'
  unless: [-smi, dcgmi, monitor, tensorboard, " sleep ", " tail -"] # the script ends these
  not_after: *stopping
  forgiven_by: rerun

- code: nccl-remote-error
  has: [remote process exited, Connection closed by remote peer, ncclRemoteError, "Call to recv from ",
    "Call to send to ", "Net : Connection closed by"]
- code: nccl-remote-error
  has: [Connection closed by peer, Connection reset by peer]
  also: gloo/transport
  variant: gloo
- code: nccl-system-error
  kind: symptom
  has: [unhandled system error, ncclSystemError]

- code: job-interrupted
  kind: cancellation
  blames: nobody
  has: ["SignalException: Process ", "death signal, shutting down workers"]
  unless: "raise "
  not_after: [" CANCELLED AT ", Terminating StepId, Terminating job step, Job step aborted]
- code: job-interrupted
  exception: uncaught
  also: KeyboardInterrupt

# Python's exceptions. Those of a launcher or of a lost connection only follow from another rank's failure.
- code: rank-exception
  kind: crash
  exception: rank
  unless: &secondary [torch.distributed., NCCL, "]: nccl", gloo/transport, by peer, Broken pipe, Socket Timeout,
    "signal: Terminated", ChildFailedError, ProcessExitedException, ProcessRaisedException, "Command '[",
    EngineDeadError, Engine core initialization failed, KeyboardInterrupt]
  not_after: &cancelled ["*** JOB ", DUE TO PREEMPTION, DUE TO TIME LIMIT]
- code: rank-exception
  exception: uncaught
  unless: *secondary
  not_after: *cancelled
  forgiven_by: rerun
- code: rank-exception
  exception: logged
  unless: *secondary
  not_after: *cancelled
  forgiven_by: output

# A script's complaints matter only at the end of its log: many go on after `module: command not found`.
- code: program-not-found
  kind: lead
  has: [": command not found", "bad interpreter: ", "cannot execute binary file"]
  forgiven_by: output
  variant: any
- code: program-not-found
  kind: lead
  has: [": No such file or directory", ": Permission denied", ": not found"]
  matches: ': (line )?\d+: [^:]+: (No such file or directory|Permission denied|not found)\s*$'
  forgiven_by: output
  variant: any

- code: slurm-cancelled
  kind: cancellation
  blames: nobody
  has: " CANCELLED AT "
  matches: '\*\*\* JOB .* CANCELLED AT \S+ (\*\*\*|DUE (TO|to) SIGNAL)|DUE TO (PREEMPTION|JOB REQUEUE)'

# SIGILL, SIGABRT, SIGBUS and SIGFPE.
- code: rank-crashed
  kind: abort
  has: ["exitcode  : -4 ", "exitcode  : -6 ", "exitcode  : -7 ", "exitcode  : -8 ", "exited on signal 4 ",
    "exited on signal 6 ", "exited on signal 7 ", "exited on signal 8 ", "] Signal: Aborted", "] Signal: Bus error",
    "] Signal: Illegal instruction", "] Signal: Floating point", terminated with signal SIGABRT,
    terminated with signal SIGBUS, "Fatal Python error: Aborted", "Fatal Python error: Bus error",
    "exits with return code = -6", "exitcode: -6)", "exitcode: -7)", Caught signal 7, Caught signal 8, Caught signal 4]
- code: rank-crashed # as bash reports it
  kind: abort
  has: (core dumped)
  unless: "srun: error: "
- code: rank-crashed
  kind: abort
  has: [" Aborted", " Bus error", " Illegal instruction", " Floating point exception"]
  matches: 'line \d+: +\d+ (Aborted|Bus error|Illegal|Floating)'
- code: rank-crashed # as other shells do
  kind: abort
  has: [Aborted, Bus error, Illegal instruction, Floating point exception]
  matches: '^(Aborted|Bus error|Illegal instruction|Floating point exception)\s*$'
  forgiven_by: output

# A task that exits first need not be the one at fault.
- code: unknown-failure
  kind: failure
  blames: nobody
  exception: rank
- code: unknown-failure
  exception: uncaught
  forgiven_by: rerun
- code: unknown-failure
  exception: logged
  forgiven_by: output
- code: unknown-failure
  has: ["Test failure ", Test NCCL failure, Test CUDA failure, Test HIP failure, "mpirun was unable to",
    "mpiexec was unable to", "prterun was unable to", " detected that one or more processes exited",
    " noticed that process rank", "*** An error occurred in MPI_", error occurred in MPI_Init, MPI_ABORT was invoked,
    "ChildFailedError:", "DistBackendError: ", terminate called after throwing, "] failed (exitcode: ",
    "exits with return code = ", BAD TERMINATION OF ONE OF YOUR APPLICATION, "Fatal Python error: ",
    application called MPI_Abort, Fatal error in PMPI_, Fatal error in MPI_, "Primary job  terminated normally, but",
    CHILD PROCESS FAILED WITH NO ERROR_FILE, ") FAILED (exitcode ", "ssh exited with exit code",
    "State: FAILED (exit code", "*** Check failure stack trace"]
- code: unknown-failure
  has: "srun: error: "
  also: [": Exited with exit code", ": Aborted", ": Bus error", ": Illegal instruction", ": Floating point",
    ": Trace/breakpoint trap", ": Broken pipe", ": User defined signal", " limit exceeded"]
- code: unknown-failure # Cray's PALS, which ends the other ranks with signal 15
  has: [" exited with code ", " died from signal "]
  matches: '^(?P<node>[\w.-]+): rank \d+ (exited with code [1-9]|died from signal \d\b)'
- code: unknown-failure # LSF's report
  has: ["Exited with exit code ", "Exited with signal termination"]
  matches: '^Exited with (exit code \d+\.|signal)'
- code: unknown-failure
  has: ["PBS: job killed: ", "slurmstepd: error: IO setup failed", process manager error waiting for completion]
- code: unknown-failure # the last words of other languages and of common programs
  has: ["forrtl: severe (", "forrtl: error (", "Fortran runtime error: ", "thread 'main' panicked at",
    "ERROR: LoadError: ", Execution halted, 'Exception in thread "main" ', "Error executing job with overrides",
    "tips for troubleshooting, please check the GROMACS", "` failed. (See above for error)",
    Terminating process because the JAX distributed service]
  forgiven_by: rerun
- code: unknown-failure # those of C's assert, of make and of bash
  has: ["' failed.", "make: *** ", ": unbound variable", "syntax error near unexpected token",
    "syntax error: unexpected end of file"]
  matches: ': Assertion .*. failed\.|make: \*\*\* |line \d+: '
  forgiven_by: output
- code: unknown-failure # a script or a parser of arguments gives up
  has: ["ERROR", "Error: ", ": error: ", "FATAL"]
  also: [not found, does not exist, No such file, "error: argument ", "error: unrecognized arguments",
    "error: the following arguments are required"]
  unless: [slurmstepd, Warning, WARN, 'File "', skipping, Skipping, retrying, Retrying]
  forgiven_by: output
# Slurm's PMIx kills the step when it loses a task. The tasks that it loses after that are no news.
- code: rank-lost
  kind: failure
  has: "Error handler invoked: status"
  not_after: ["Error handler invoked: status", " CANCELLED AT ", Terminating StepId, Terminating job step,
    Job step aborted, Force Terminated, forcefully exiting]

# Slurm also prints this when it ends the other tasks of a step in which one failed.
- code: slurm-cancelled
  kind: step-cancellation
  has: " CANCELLED AT "
  also: "*** STEP "
# A signal shows that a job has died, where nothing else does.
- code: job-interrupted
  kind: step-cancellation
  has: [": Terminated", ": Killed"]
  also: "srun: error: "
  not_after: *stopping
- code: job-interrupted
  kind: step-cancellation
  has: Terminated
  matches: 'line \d+: +\d+ Terminated|^Terminated\s*$'
  unless: [-smi, dcgmi, monitor, tensorboard, " sleep ", " tail -", serve, ray start] # the script ends these
  not_after: *stopping
  forgiven_by: output

# No suspect for an unknown failure.
- code: harmless
  has: [Unable to register cu, "Warning: ", "WARNING", "| WARN", "error_file: ", "exitcode  : ",
    torch/distributed/elastic/multiprocessing/errors]
