# Every kind of finding. The keys are those of Entry in catalogue.go. ../diagnose/rules.yaml has the messages by
# which a log shows a cause.
#
# A finding from a log gets the first of these variants that its cause has: the one that its rule names; `survived`, if
# the job went on; `nccl-info`, if the job ran with NCCL_DEBUG=INFO; the name of a benchmark tool that it ran;
# `attributed`, if a node or a rank is named; `no-slurm`, if it is ours and has another target; `other-job`, if it is
# neither ours nor a benchmark.

# Shown by a log.
- code: wrong-data
  hardware: possible
  advice: The data was corrupted, so do not trust results from these nodes. Try a newer NCCL, then NCCL_NET_GDR_LEVEL=0
    and NCCL_P2P_DISABLE=1 in turn to find the path that corrupts.
  variants:
    any: The data was corrupted, so do not trust results from these nodes. Run it on other nodes, and with another MPI.
    gpu-burn: Take the GPU out of service, and trust nothing that it has computed. Look at its ECC counts and its Xids,
      then run dcgm-diag at level 3 for the vendor.
    nvbandwidth: The data was corrupted, so do not trust results from this node. Look at its Xids and at the errors of
      its PCIe links and NVLinks, then run dcgm-diag at level 3.
- code: mpi-singleton-ranks
  advice: Build the tests with MPI=1, and launch with a plugin from `srun --mpi=list` that their MPI supports. Each
    process ran alone, so no figure here measures the fabric.
  variants:
    no-slurm: Build the tests with MPI=1, against the Open MPI whose mpirun starts them. Each process ran alone, so no
      figure here measures the fabric.
- code: socket-fallback
  severity: warning
  advice: Give the job /dev/infiniband and the verbs libraries, or its network plug-in, and check that NCCL_IB_DISABLE
    and NCCL_NET do not forbid them. Where enroot has ENROOT_RESTRICT_DEV, export MELLANOX_VISIBLE_DEVICES=all before
    srun. The nodes talk over TCP, which is many times slower.
  variants:
    no-slurm: Give the job /dev/infiniband and the verbs libraries, or its network plug-in, and check that
      NCCL_IB_DISABLE and NCCL_NET do not forbid them. A pod may need --rdma-resource. The nodes talk over TCP, which is
      many times slower.
- code: odd-stack
  hardware: in-benchmarks
  advice: Look at these ranks and their node first. Near the time limit their stacks differed from those of most ranks,
    which were probably waiting for them.
- code: interleaved-runs
  severity: warning
  advice: Several runs wrote to this log at once, so rows may be listed under the wrong one. Give each its own file with
    srun --output.
- code: unreadable-row
  severity: warning
  advice: This row is damaged and was left out. If debug output cut it, send that elsewhere with NCCL_DEBUG_FILE.
- code: line-too-long
  severity: warning
  advice: A line of over 1 MiB was read in pieces, so a message in it may have been missed. Check that this file is a
    log.
- code: too-many-results
  severity: warning
  advice: From this line on no results were kept, though failures were still looked for. Split the log to keep them all.
- code: probe-missing
  severity: warning
  advice: Keep the job's .nodes folder beside its log, with the same permissions, and collect with --reread. Until then
    the state of these nodes is unknown.
- code: time-limit
  advice: If the benchmark was still printing results, raise --time. If it had stopped printing, the job hung.
  core_dumps: --core-dumps shows where.
  variants:
    other-scheduler: If the job was still making progress, ask for more time. If its output had stopped, it hung.
- code: job-stopped
  advice: The job's own script stopped it, for the reason on this line.
- code: hosts-untested
  severity: warning
  advice: The job went without these hosts, so it says nothing of them. Run it again when they are free and reachable,
    or take them off the list.
- code: probe-failed
  severity: warning
  advice: Run `fabricbench probe` there. Either these nodes cannot reach the program (name a shared copy with --probe
    PATH), or a GPU hangs so badly that it never returned.
- code: core-dumps-limited
  severity: warning
  advice: Run `fabricbench cores check`, which says what to change. Until then a crash there may leave no core or no
    backtrace.
- code: cuda-driver-too-old
  advice: Use an image with an older CUDA (--pin cuda=VERSION), or upgrade the driver. A container that got no driver at
    all gives the same error.
  variants:
    other-job: Upgrade the node's driver, or use a build for an older CUDA. A container that got no driver at all gives
      the same error.
- code: pyxis-container-start
  advice: Check the image's name, the registry's credentials, the mounts and the node's free disk space; the indented
    line from enroot says which. On a cluster without Pyxis use --runtime none.
- code: container-start
  advice: Check that every node can read the image, that the file is complete, and that it was built for their
    processors.
  variants:
    mount: Apptainer could not set the container up. The end of this line says why. Usually a folder to bind is missing.
    namespaces: Allow user namespaces on the nodes (the sysctl user.max_user_namespaces, and AppArmor on Ubuntu), or
      install Apptainer with setuid.
    not-installed: Put apptainer on the nodes' PATH, or load its module before you submit the job.
    hook: The container's set-up failed on this node. Check that nvidia-smi works there, and that its NVIDIA Container
      Toolkit is current.
- code: program-not-found
  advice: >-
    Say where the benchmark is with --set bin_dir=DIR: in the image, or on every node with --runtime none.
  variants:
    source: Say where the benchmark's checkout is with --set source_dir=DIR, using its path inside the container, if
      there is one.
    any: Check the name and the path on this line. If they are right, load the module or activate the environment in the
      job's script.
- code: missing-library
  advice: Add the library's folder with --env LD_LIBRARY_PATH=DIRS. It is not on the path that the ranks get.
  variants:
    package: This python3 lacks a package. Name the folder of one that has it with --set bin_dir=DIR, or use the
      workload's image.
    python: Python could not load a compiled library. Check that its packages were built for each other, and that
      LD_LIBRARY_PATH names no other CUDA or NCCL.
    other-job: Load the library's module, or add its folder to LD_LIBRARY_PATH in the job's script.
- code: pmix-psec-mismatch
  advice: Set PMIX_MCA_psec=native for the ranks. Slurm's PMIx asks for munge, which the program's PMIx lacks.
- code: mpi-pmi-mismatch
  advice: Pick a plugin from `srun --mpi=list` that the program's MPI supports, with --set mpi=NAME, or start it with
    mpirun.
- code: pmix-gds-error
  advice: Set PMIX_MCA_gds=hash for the ranks. PMIx could not use its shared-memory store.
- code: cuda-no-kernel-image
  advice: Rebuild the program for this GPU; `render --gpu MODEL` writes such a build. By hand, set NVCC_GENCODE or
    TORCH_CUDA_ARCH_LIST.
- code: cuda-out-of-memory
  advice: Look for other processes on the GPU with `fabricbench probe`. If there are none, lower the largest size or the
    batch.
  variants:
    survived: The job went on after this. If it happens often, lower the batch size.
    other-job: Lower the batch size or the model's share of each GPU. If the same job fits elsewhere, look for other
      processes on the GPU with `fabricbench probe`.
- code: duplicate-gpu
  advice: Start one rank for each GPU, and check that CUDA_VISIBLE_DEVICES does not give several ranks the same GPU.
- code: nvls-failure
  advice: Reset the GPUs or reboot the node. That is needed after each restart of Fabric Manager. Until then, set
    NCCL_NVLS_ENABLE=0.
- code: shm-too-small
  advice: Enlarge /dev/shm (Docker's is 64 MB) or clear its stale files. NCCL_SHM_DISABLE=1 confirms the cause.
  variants:
    loader: Enlarge /dev/shm (Docker's is 64 MB), or use fewer DataLoader workers.
- code: memlock-limit
  advice: Set LimitMEMLOCK=infinity for slurmd and memlock unlimited in limits.conf, then check `ulimit -l` inside a
    job. RDMA could not lock its memory.
- code: no-gpudirect-rdma
  advice: Load nvidia-peermem on the node, or use a driver and kernel with DMA-BUF. The NIC cannot map GPU memory.
  variants:
    perftest: Load nvidia-peermem on the node, or give perftest --use_cuda_dmabuf. The NIC cannot map GPU memory.
    slow-path: Load nvidia-peermem on these nodes, and check that NCCL_NET_GDR_LEVEL does not forbid GPUDirect. Their
      traffic goes through host memory, which is slower.
- code: gdrcopy-unavailable
  severity: warning
  advice: Load the gdrdrv module and give the job /dev/gdrdrv and libgdrapi. Without GDRCopy small messages are slower.
- code: ofi-memory-registration
  advice: For RC -22 use EFA installer 1.29.1 or later, or set FI_EFA_SET_CUDA_SYNC_MEMOPS=0. For RC -12 raise `ulimit
    -l`.
- code: nvshmem-init-failed
  advice: For IBGDA load the driver with NVreg_EnableStreamMemOPs=1 and PeerMappingOverride=1, and load nvidia-peermem.
    On RoCE check NVSHMEM_IB_GID_INDEX.
- code: ib-local-protection-acs
  advice: Turn PCIe ACS off on the node's switches; NCCL_NET_GDR_LEVEL=0 confirms the cause. The NIC was refused access
    to GPU memory.
  variants:
    perftest: Turn PCIe ACS off on the node's switches; a run without --use_cuda confirms the cause. The NIC was refused
      access to GPU memory.
- code: ib-retry-exceeded
  hardware: likely
  advice: Run `fabricbench run perftest` on this pair of nodes, and check their links, GID index and traffic class. The
    peer never answered. This also happens when a rank on the peer has died.
  variants:
    perftest: Check both ports' links, the GID index (-x) and the traffic class (--tclass). The other end never
      answered.
- code: roce-gid-index
  advice: Set NCCL_IB_GID_INDEX to the RoCE v2 entry of the right address in show_gids, or leave it unset. On a
    rail-only fabric try NCCL_CROSS_NIC=0.
  variants:
    perftest: Give perftest -x with the RoCE v2 entry of the right address in show_gids. On a rail-only fabric use the
      same rail on both nodes.
    ucx: Set UCX_IB_GID_INDEX to the RoCE v2 entry of the right address in show_gids, or name a port that can be routed
      in UCX_NET_DEVICES.
    nvshmem: Set NVSHMEM_IB_GID_INDEX to the RoCE v2 entry of the right address in show_gids, and check that the NICs in
      NVSHMEM_HCA_LIST reach each other.
- code: efa-security-group
  advice: Allow all traffic to and from the security group itself (0.0.0.0/0 does not cover EFA), and keep the nodes in
    one subnet.
- code: net-plugin-missing
  advice: Put the plug-in's libnccl-net.so on LD_LIBRARY_PATH and check NCCL_NET_PLUGIN, or unset NCCL_NET, which
    demands a network that did not load.
  variants:
    version: Install a network plug-in that was built for this NCCL.
- code: wrong-socket-ifname
  advice: Set NCCL_SOCKET_IFNAME to an interface that every node has and can reach, not a container's bridge. If it is
    right, check the firewall.
  variants:
    gloo: Set GLOO_SOCKET_IFNAME to an interface that every node has and can reach. Without it Gloo takes the address of
      the node's own name, which may be 127.0.1.1.
- code: below-minimum-bandwidth
  advice: The average bandwidth is below NCCL_TESTS_MIN_BW. Check that this limit suits the range of sizes, then look at
    the results for the large sizes.
- code: slurm-time-limit
  advice: If the benchmark was still printing results, raise --time. If it had stopped printing, the job hung.
  core_dumps: --core-dumps shows where.
  variants:
    other-job: >-
      If the job was still making progress, raise --time. If its output had stopped, it hung: next time, run
      `fabricbench probe --job ID` during the hang.
- code: slurm-oom
  advice: Ask for more host memory, or for all of it with --sbatch=--mem=0.
  variants:
    other-job: Ask for more host memory, or for all of it with --mem=0. Data-loading workers often use the most.
- code: slurm-node-failure
  hardware: likely
  advice: Leave the node out with --sbatch=--exclude=NODE, and look it up in slurmctld's log. It went down.
  variants:
    other-job: Submit the job again with --exclude=NODE, and look the node up in slurmctld's log. It went down.
- code: slurm-unkillable-step
  hardware: possible
  advice: Look in this node's kernel log for a GPU, NIC or file system that hangs, and reboot it. A process there did
    not end after SIGKILL. If many nodes report this, suspect the file system that they share.
- code: segfault
  hardware: in-benchmarks
  advice: If it is the same node each time, suspect that node; otherwise try another release of NCCL or of the program.
  core_dumps: --core-dumps gives a backtrace.
- code: collective-timeout
  hardware: possible
  advice: >-
    Find the rank that reports no timeout: the others waited for it. `fabricbench probe --job ID` checks the nodes of a
    job that still runs.
  variants:
    attributed: >-
      The other ranks waited for this one. Look at what it did last: data loading, a checkpoint, a crash. Then check its
      node with `fabricbench probe`.
    never-joined: >-
      Look at what that rank did before: data loading, a checkpoint, a crash, or a branch that the others did not take.
    silent: Its process was stopped or stuck, or had ended. If it ended without an error, it made fewer collective calls
      than the other ranks, or different ones. Otherwise look at what it printed last, then at its node's `dmesg` and
      `fabricbench probe`.
    all-joined: No rank is missing, so look at the network and the GPUs. `fabricbench sweep` tests these nodes.
- code: dumps-unused
  severity: warning
  advice: Give --dumps the folder of this job's flight-recorder dumps. TORCH_FR_DUMP_TEMP_FILE sets where they go; give
    each job its own shared folder.
- code: gpu-exception
  hardware: in-benchmarks
  advice: If it is the same GPU each time, look for Xids with `fabricbench probe`; otherwise a kernel has a bug.
  core_dumps: --core-dumps shows which.
  variants:
    rocm: If it is the same GPU each time, read `dmesg` and `amd-smi metric --ecc` on its node; otherwise a kernel has a
      bug. AMD_SERIALIZE_KERNEL=3 shows which.
    other-job: If it is the same GPU each time, look for Xids with `fabricbench probe`; otherwise a kernel has a bug or
      an index is out of range. CUDA_LAUNCH_BLOCKING=1 shows where.
- code: rank-killed
  advice: Look for the out-of-memory killer in that node's kernel log. Something outside the job sent this rank SIGKILL.
- code: rank-crashed
  hardware: in-benchmarks
  advice: Read the backtrace, and what the rank printed last.
  variants:
    other-job: Read what the rank printed last. PYTHONFAULTHANDLER=1 or a core dump shows where it was.
- code: nccl-remote-error
  hardware: possible
  advice: Read the output and the kernel log of the rank that died. The ranks that print this only lost their peer.
  variants:
    gloo: Read the output and the kernel log of the rank that died. The ranks that print this only lost their Gloo
      connection to it.
    survived: The job went on or had finished, so no action is needed. A rank closed its connections before its peers
      did.
- code: nccl-system-error
  advice: Run again with NCCL_DEBUG=INFO, and read the first WARN line. This message does not say what failed.
  variants:
    nccl-info: Read the first WARN line of the rank that printed this, and the INFO lines before it. This message does
      not say what failed.
- code: rank-exception
  advice: Fix what this exception says. It ended the rank, and the other ranks' errors follow from that.
  variants:
    survived: This exception ended a process, and the job went on. Check that the job did not need that process.
- code: slurm-cancelled
  advice: Run it again. The job was cancelled or preempted (sacct says by whom), and that is not a fault of the nodes.
- code: unknown-failure
  advice: The cause is unknown. Read the log from this line on.
  variants:
    survived: A process failed here, and the job went on.
    attributed: The cause is unknown. Read the log from this line on. The job failed here first, which does not prove
      that the node is at fault.
    nccl-tests: The cause is unknown. Read the log from this line on; NCCL_DEBUG=INFO makes NCCL say more. Any node that
      is named is only where the job failed first.
    nccl-info: The cause is unknown. Read the log from this line on, and NCCL's first WARN line. Any node that is named
      is only where the job failed first.
- code: rank-lost
  hardware: possible
  advice: The task at the end of this line ended without MPI_Finalize, so Slurm killed the step. Read what it printed
    last, and its node's kernel log.
- code: slurm-launch-failed
  advice: Slurm did not start the step, for the reason on this line. Check srun's options against the job's allocation.
    If a node is named, read its slurmd log.
- code: mpi-launch-failed
  advice: >-
    mpirun could not start or keep its daemons. Fix what the line before this notice names: DNS, sshd, or the PATH on
    the other nodes.
  variants:
    slots: Ask for as many tasks as mpirun starts, or give it the slots with --host NODE:N. It has fewer slots or cores
      than ranks.
    root: Run mpirun as another user, or give it --allow-run-as-root.
- code: port-in-use
  advice: Give each job a port of its own (MASTER_PORT, or perftest's -p), and end any processes that earlier jobs left
    on the node. Another process holds this port.
- code: nvlink-fault
  hardware: likely
  advice: Drain the node, read its Xids with `fabricbench probe`, and reboot it. On an NVLink rack check the switch
    trays too. NVLink failed, unless a peer rank died first.
- code: imex-unavailable
  advice: Give the job a device in /dev/nvidia-caps-imex-channels, and check the daemon with `nvidia-imex-ctl -N`.
    NCCL_MNNVL_ENABLE=0 runs without NVLink between nodes.
- code: gpu-not-visible
  advice: Ask for GPUs per node, or give srun --gpu-bind=none, and start no more ranks than the node has GPUs. A rank
    asked for a GPU that it cannot see.
  variants:
    none: Check that the job asks for GPUs, that its container is given them, and that nvidia-smi works on the node. The
      program found no GPU.
    no-slurm: Give --gpus-per-node no more than the node has, and check CUDA_VISIBLE_DEVICES. A rank asked for a GPU
      that it cannot see.
- code: gpu-unavailable
  hardware: possible
  advice: Look for other processes and the compute mode with `fabricbench probe`. If there are none, drain the node and
    reset its GPUs. The GPU refused to start CUDA.
- code: p2p-unavailable
  advice: Let the ranks of a node see all its GPUs and share one container, and check `nvidia-smi topo -p2p r`.
    NCCL_P2P_DISABLE=1 confirms the cause.
- code: open-files-limit
  advice: Raise `ulimit -n` for the ranks; Slurm passes on the limit of the shell that submits. The process ran out of
    file descriptors.
  variants:
    no-slurm: Raise nofile in the hosts' /etc/security/limits.conf, or LimitNOFILE for a pod's container runtime. The
      process ran out of file descriptors.
- code: disk-full
  advice: Free space or quota on the file system that this line names. If it is the node's own, such as /tmp, clear what
    earlier jobs left.
- code: host-out-of-memory
  advice: Ask for more host memory, and check `ulimit -v`. The process could not allocate memory on the host.
  variants:
    other-scheduler: Ask for more host memory. The scheduler ended the job for using more than it had asked for.
- code: process-limit
  advice: Raise `ulimit -u` or the container's limit on processes, or start fewer threads (OMP_NUM_THREADS).
- code: gin-unavailable
  advice: The program needs NCCL's device API, which these nodes do not offer. Check the NIC, the driver, and DMA-BUF or
    nvidia-peermem; or use the program's other backend.
- code: ib-fatal-event
  hardware: likely
  advice: Read the node's kernel log for this NIC, and drain the node if the device failed. An event on one queue pair
    can also come from its peer.
- code: ib-transfer-failed
  hardware: likely
  advice: A NIC refused a transfer. If a rank died or freed its buffers first, that is the cause. Otherwise run
    `fabricbench run perftest` on this pair of nodes.
- code: nics-differ
  advice: Name the compute NICs in NCCL_IB_HCA, and compare the nodes with `fabricbench probe`. InfiniBand and Ethernet
    ports are mixed, or a node has lost a NIC.
  variants:
    slow-path: Check these nodes' ports with `fabricbench probe`. NCCL found fewer NICs on them than on the others, and
      all ranks wait for the slowest.
- code: rdma-device-missing
  advice: Run `ibv_devinfo` inside the job. It needs /dev/infiniband, and verbs libraries that fit the host's driver.
  variants:
    perftest: Run `ibv_devinfo` inside the job, and give perftest's -d a name from it. The job needs /dev/infiniband,
      and verbs libraries that fit the host's driver.
    ucx: Give UCX_NET_DEVICES only ports that `ucx_info -d` lists inside the job.
- code: rdma-call-failed
  advice: Read the node's kernel log for the NIC's driver, and check that the job's verbs libraries fit it. The NIC
    refused this call.
- code: ucx-no-transport
  advice: Unset UCX_TLS and UCX_NET_DEVICES, or name a transport and a port that all nodes share. MPI found no way from
    one rank to another.
- code: sharp-unavailable
  severity: warning
  advice: SHARP was asked for, and the job ran without it. Check that sharp_am runs, that the SHARP plug-in is loaded,
    and that no other job holds the trees.
- code: ofi-plugin-mismatch
  advice: Take aws-ofi-nccl and libfabric from one EFA installer, and check LD_LIBRARY_PATH. The plug-in does not fit
    the libfabric that it loaded.
- code: ofi-init-failed
  advice: Run `fi_info` inside the job, and check FI_PROVIDER, the devices in /dev/infiniband and `ulimit -l`.
    libfabric could not use the NICs.
  variants:
    survived: The libfabric plug-in could not start, and NCCL used another network. That is normal without EFA or
      Slingshot. Otherwise run `fi_info` inside the job.
- code: ofi-transfer-failed
  hardware: possible
  advice: If the peer did not die first, read both nodes' kernel logs for the NIC's driver. libfabric could not complete
    a transfer, for the reason on this line.
- code: nccl-version-mismatch
  advice: Use one image and one library path on every node, with an NCCL as new as the program needs.
- code: nccl-bad-setting
  advice: Unset or correct the variable that this line names, or else NCCL_ALGO and NCCL_PROTO. Look in /etc/nccl.conf
    too.
- code: nccl-topology
  advice: Unset NCCL_TOPO_FILE and NCCL_GRAPH_FILE, in /etc/nccl.conf too, and update NCCL and its plug-in. In a
    container, mount /sys. The topology that NCCL found does not match the job.
- code: collective-mismatch
  advice: Make every rank call the same collectives with the same sizes, and give all the same NCCL variables.
    NCCL_DEBUG_SUBSYS=COLL lists the calls. No node is at fault.
  variants:
    calls-differ: Make every rank call the same collectives, in the same order and with the same sizes. The fault is in
      the program, not in the node.
- code: rendezvous-failed
  advice: Check that every node started, and that all reach MASTER_ADDR on MASTER_PORT. Some ranks never joined, or the
    rank that holds the store had died.
- code: job-interrupted
  advice: A signal from outside ended the job, such as Ctrl-C, a closed terminal or the scheduler. That is not a fault
    of the nodes.

# Shown by a probe. A log can show some of them too.
- code: gpu-lost
  hardware: proven
  advice: Drain the node and power-cycle it. If the GPU drops off the bus again, have its power, cooling and seating
    checked.
- code: gpu-unresponsive
  hardware: proven
  advice: Drain the node, look for Xids in `dmesg`, and reboot it. If nvidia-smi is merely slow there, start
    nvidia-persistenced.
- code: gpu-driver-mismatch
  advice: The driver was upgraded while its old kernel module stayed loaded. Reboot the node.
- code: gpu-ecc
  hardware: proven
  advice: Drain the node and reset the GPU (`nvidia-smi -r`). Have it replaced if the errors return or a row remap has
    failed.
  variants:
    rocm: Drain the node, read `amd-smi metric --ecc` and reboot it. Have the GPU replaced if the errors return.
- code: gpu-xid
  hardware: likely
  advice: Unless the GPU has been reset since this Xid, drain the node, run nvidia-bug-report.sh and reboot. Xid 79 is a
    GPU that fell off the bus; 48, 64 and 95 are memory errors; 74 and 144 to 150 are NVLink errors; 119 and 120 are
    firmware errors.
  variants:
    program: This Xid usually comes from the program. Drain the node only if other programs fault on the same GPU.
- code: gpu-needs-reset
  hardware: proven
  advice: Drain the node, then reset the GPU (`nvidia-smi -r`) or reboot. `dmesg` has the Xid that led to it.
- code: fabric-manager-not-running
  advice: Run `systemctl enable --now nvidia-fabricmanager`. Its version must be the driver's.
- code: fabric-not-ready
  advice: CUDA cannot start on this GPU. Read /var/log/fabricmanager.log; then stop Fabric Manager, reset the GPUs and
    start it again.
- code: nvlink-down
  advice: Confirm with `nvidia-smi nvlink -s`, drain the node and reset its GPUs. A link that stays down needs service.
- code: fabric-unhealthy
  advice: Read the Fabric section of `nvidia-smi -q`. If one tray has this, drain it, reset its GPUs and reseat it. If
    its neighbours have it too, look at the NVLink switches.
- code: nvlink-bit-errors
  advice: Confirm with `nvidia-smi nvlink -e`. Drain the node and reseat it; in a rack, have its cable cartridge
    checked. The same link on many nodes points to a switch.
- code: nvlink-domain-mismatch
  advice: Jobs on these nodes cannot use NVLink between them. Compare ClusterUUID and CliqueId in `nvidia-smi -q` with
    `scontrol show topology`. Correct Slurm's topology, or add the tray to its rack's NVLink partition.
- code: imex-members-differ
  advice: Give every node of the NVLink domain the same /etc/nvidia-imex/nodes_config.cfg, with all of them in it, and
    restart nvidia-imex.
- code: imex-not-ready
  advice: NVLink between nodes needs IMEX on each. Check `nvidia-imex-ctl -N` and /var/log/nvidia-imex.log, and restart
    nvidia-imex. If your prolog starts it for each job, this is normal on an idle node.
- code: gpu-missing
  advice: Power-cycle the node, and have it serviced if `lspci` still lacks the GPU. If the node has fewer GPUs by
    design, correct gpus_per_node.
- code: rail-faulty
  advice: Look at this rail's leaf switch and the subnet manager, and do not drain the nodes. If this is by design,
    correct nics and nic_gbps.
- code: nic-missing
  advice: Look for the card in `lspci` and for its driver's errors in `dmesg`, and power-cycle the node. If the node has
    fewer NICs by design, correct nics.
- code: node-booting
  advice: Links and Fabric Manager can take minutes to start. Look again when the node has been up for ten minutes.
- code: ib-port-down
  hardware: proven
  advice: Check the port with `ibstat` and `mlxlink`, then its cable and switch port. INIT means that no subnet manager
    has set it up.
- code: nic-unresponsive
  severity: warning
  advice: Look for the card's firmware timeouts in `dmesg`; reset the card or reboot.
- code: pcie-link-narrow
  advice: Compare LnkSta with LnkCap in `lspci -vv`. Unless the slot has fewer lanes by design, drain the node,
    power-cycle it, and reseat the card or its riser.
- code: node-rebooted
  severity: warning
  advice: >-
    `journalctl -b -1` and the BMC's event log may say why.
- code: gpu-throttled
  severity: warning
  advice: Check the node's fans, inlet temperature and power supplies; `nvidia-smi -q -d PERFORMANCE` shows how long it
    has lasted.
- code: gpu-slow-clock
  severity: warning
  advice: >-
    All ranks wait for the slowest. Compare its cooling, power limit and locked clocks with a peer's: `nvidia-smi -q -d
    CLOCK,POWER,TEMPERATURE`.
- code: ib-port-slow
  advice: See what the link negotiated with `mlxlink`; reseat or replace the cable, and check the switch port's speed.
- code: pcie-link-slow
  advice: Check the slot's generation in the BIOS, and look for PCIe AER errors in `dmesg`; reseat the card if there are
    any.
- code: nvlink-errors
  severity: warning
  advice: Watch `nvidia-smi nvlink -e` under load. If the counts keep rising, drain the node and have its GPU board
    checked.
- code: nic-errors
  advice: Symbol, receive and recovery errors point to this port's cable or optics. Timeouts, drops and discards point
    to congestion or a peer.
- code: gpu-errors
  severity: warning
  advice: The GPU recovered from these. If they keep rising, run `dcgmi diag -r 3`; for PCIe replays, reseat the card.
- code: gpu-underused
  severity: warning
  advice: Its peers may be waiting for this rank. Look at the rank's stack, its CPU binding and its data loading.
- code: gpu-busy
  severity: warning
  advice: The results may be low. End the processes that earlier jobs left on the GPU, or ask for the nodes with
    --exclusive.
- code: gpu-remap-pending
  severity: warning
  advice: Reset the GPU (`nvidia-smi -r`) when the node is next idle, to take the bad memory out of use.
- code: gpu-program-fault
  severity: warning
  advice: This Xid usually comes from the program, not the GPU. Suspect the GPU only if other programs fault on it too.
- code: pcie-acs-enabled
  severity: warning
  advice: GPUDirect traffic takes a detour through the CPU, or fails. On bare metal turn ACS off in the BIOS or with
    setpci; virtual machines need it, with ATS.
- code: node-differs
  severity: warning
  advice: Give the nodes the same versions and settings, or do not use them in one job.
- code: node-changed
  severity: info
  advice: If the results moved since then, look at this change first.

# Shown by the processes of a running job.
- code: rank-stopped
  advice: Resume the process with `kill -CONT PID` on that node, or detach its debugger. The node is not at fault.
- code: rank-blocked
  advice: Read `dmesg` and /proc/PID/stack on that node. The usual causes are a file system or a GPU driver that does
    not answer.
- code: rank-gone
  advice: Look for this rank's last lines in the log, and for the out-of-memory killer in its node's `dmesg`. Cancel
    the job; `srun --kill-on-bad-exit` ends such a job by itself.
- code: rank-idle
  advice: See where it waits with `py-spy dump --pid PID` on that node. The usual causes are data loading, a lock and a
    checkpoint; if it may only be slow, look again with a longer --interval.
- code: rank-behind
  advice: The others wait in a collective that this rank has not called. See where it waits with `py-spy dump` on that
    node.
- code: rank-unresponsive
  advice: This rank did not answer NCCL's status query. Check the state of its process, and its node's management
    network, which carries the query.

# Shown by the figures of a run.
- code: bandwidth-dip
  severity: warning
  advice: >-
    Run it again. If the dip moves to another size, the cause is congestion or a busy node. If it stays, NCCL probably
    chose a poor algorithm for that size: try NCCL_ALGO and NCCL_PROTO.
- code: data-unchecked
  severity: warning
  advice: Run it with -c 1 (--set check=1). Without the check, a link that corrupts data looks healthy.
- code: gpu-worker-died
  advice: Look for this GPU's Xid in the node's kernel log, and for another process that holds its memory. If it fails
    again after a reset, have it replaced.
- code: gpu-test-failed
  advice: Drain the node, and do what the message says. If the test fails again after a reset of the GPU, send the
    output to the vendor.
- code: gpu-test-not-run
  advice: The test could not run to its end, which shows no fault of a GPU. Fix what the message names, and run it
    again.
  variants:
    dcgm-diag: DCGM could not test the GPUs, which shows no fault of theirs. Fix what the message names. Check that
      nvidia-dcgm runs, that no other diagnostic does, and that DCGM's package suits the driver's CUDA.
    gpu-burn: &own-program The test could not run to its end, which shows no fault of a GPU. Fix what the message names.
      Status 127 means that the image or the node lacks the program. This job's build.sh builds it, unless --image or
      bin_dir is set.
    nvbandwidth: *own-program
- code: gpu-slow
  severity: warning
  advice: Look at this GPU's clocks, temperature, PCIe link and NVLinks with `fabricbench probe`. Its peers were faster
    in the same test.
- code: gpu-pair-slow
  severity: warning
  advice: Neither GPU is shown to be the cause, so look at the links and the switches between them. If they are on two
    nodes, run the test again with a third to see whether it stays with this pair.
- code: gpu-test-warning
  severity: warning
  advice: The test neither passed nor failed. Do what the message says, and run it again.
- code: gpu-test-skipped
  severity: info
  advice: These tests count neither as passed nor as faults. A test is left out where the hardware or a setting does not
    allow it.
- code: range-too-small
  severity: info
  advice: Run a collective up to 8G (-e, or --set max_bytes=8G), and perftest at 64K or more. Small messages measure
    latency, not the links.

# Concluded by a sweep.
- code: nic-faulty
  advice: Drain the node. Check this port's rate, errors and PCIe link with `fabricbench probe`, then its cable and its
    switch port with `mlxlink`.
- code: node-slow
  advice: Drain the node. If it is slow alone, check its NVLinks, clocks and cooling. If it is slow only with other
    nodes, check GPUDirect RDMA, ACS and its PCIe links.
- code: node-fails
  advice: Drain the node, read the step's log and the node's `dmesg`, and sweep it again with three good nodes after a
    reboot.
- code: node-wrong-data
  advice: Drain the node now, because it can corrupt data without any error. Run `dcgmi diag -r 3`, and check the
    results of the jobs that have run on it.
- code: node-unfit
  advice: Its probe shows a fault that its neighbours do not have. Drain the node, and have the part that is named
    checked. Where the probe has a finding of its own, that says more.
- code: node-lost
  advice: See `sinfo -R`, slurmd's log and the BMC's event log. A node that goes down under load often lacks power or
    cooling.
- code: uplink-faulty
  advice: Check this leaf's links to the spines (`ibdiagnet`, `iblinkinfo`) for ports that are down, are slow or have
    errors. Its nodes need no repair.
- code: switch-faulty
  advice: Look at the switch first, then at whatever else only these nodes share, such as a rack's power or an image.
- code: slow-across
  advice: Check the spines, the routing and other jobs' traffic. If the uplinks are oversubscribed by design,
    give --oversubscription.
- code: cluster-slow
  advice: All these nodes are slow, so the cause is probably a setting. Check GPUDirect RDMA, ACS, NCCL's variables and
    the profile. `fabricbench doctor` checks the usual causes.
- code: test-broken
  advice: No node is to blame. Fix what the diagnosis names, or raise --step-timeout, and try `fabricbench run` on two
    nodes first.
- code: confirmation-failed
  advice: The sweep repeated this run on smaller sets of nodes. If every set above some size fails, look for a limit,
    such as open files, locked memory or --step-timeout. If only some sets fail, look at the switches and routes between
    their nodes.
- code: node-fails-at-scale
  advice: Drain the node. It passes in pairs, so compare its limits, memory and NIC firmware with its neighbours', and
    test the repair with as many nodes as the failed run had.
- code: tray-faulty
  advice: Drain the node. Check `nvidia-smi nvlink -s`, the Fabric section of `nvidia-smi -q` and `nvidia-imex-ctl -N`
    on it. If those show no fault, have the tray reseated and its cable cartridge checked.
- code: domain-faulty
  advice: No single tray is to blame. Check the domain's IMEX with `nvidia-imex-ctl -N`, the job's IMEX channel, and the
    rack's NVLink switches.
- code: nvlink-unused
  advice: Jobs in this domain get only the NICs' bandwidth. Check that its nodes share a ClusterUUID and CliqueId in
    `nvidia-smi -q`, that NCCL is 2.25 or later, and that NCCL_CUMEM_ENABLE is not 0.
- code: nvlink-untested
  severity: warning
  advice: Sweep these nodes again with two more of their domain, and with the probe. If NVLink does not join the nodes
    here, give --multi-node-nvlink=false.
- code: sweep-undecided
  advice: Sweep these nodes again, along with some that are known to be good.
- code: inventory-mismatch
  advice: Have the missing or wrong parts replaced. If the profile is wrong or incomplete instead, correct gpu,
    gpus_per_node, fabric, nics and nic_gbps.
- code: run-unjudged
  advice: Give --profile, or write what the vendor has promised under `thresholds:` in fabricbench.yaml.
- code: reference-missed
  advice: These nodes are close to their peers, so the whole cluster is close to the threshold. Look for a setting, and
    sweep them again.
- code: threshold-missed
  advice: Compare the step's log with what the vendor has promised. If all groups miss it, the cause is probably a
    setting and not a node.
- code: threshold-not-applied
  severity: warning
  advice: An acceptance runs only collectives, on the nodes that it has. Check this threshold with `fabricbench run`,
    using the threshold's benchmark and node count.
- code: nodes-unprobed
  severity: warning
  advice: Link errors and Xids would have gone unseen. Leave out --probe none, and check that `fabricbench probe` lists
    the GPUs on a node.
- code: nodes-untested
  advice: Sweep them when they are idle and reachable. Under Slurm you can reserve them and give --reservation. Where a
    test could not start, `fabricbench doctor --nodelist NODE` says why.
- code: not-reproduced
  advice: One failure is not enough to blame a node. If the next sweep lists the same nodes or leaf switches here, look
    at their cables and error counters.
- code: fault-shared
  advice: Many nodes or neighbours had this fault at once, or no test could tell whose it is. Look at what they share at
    that time, such as a switch, a rack's cooling or a setting, and test them again.
- code: load-unfinished
  advice: What it has found so far holds, and nothing is accepted. Run it again for the whole time; if the job ran out
    of time, leave out --time.
- code: workload-not-run
  severity: warning
  advice: The verdict says nothing of what this workload tests. Install its program on the nodes or build its image,
    as `fabricbench render WORKLOAD -o DIR` says, and run this again.
