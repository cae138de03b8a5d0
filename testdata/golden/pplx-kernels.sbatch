#!/bin/bash
# Written by fabricbench, and needs nothing of it: edit at will, then submit with sbatch.
#SBATCH --job-name=pplx-kernels
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --time=00:30:00
#SBATCH --exclusive
#SBATCH --no-requeue
#SBATCH --wait-all-nodes=1
# Quoted text is meant literally, and the launcher calls task:
# shellcheck disable=SC1003,SC1091,SC1110,SC1111,SC1112,SC2016,SC2028,SC2088,SC2317,SC2329

# The "fabricbench:" lines tell the collector what this log is.
mark() { echo "fabricbench: $*"; }
warn() { echo "fabricbench: warning: $1" >&2; }
now() { date -u +%Y-%m-%dT%H:%M:%SZ; }
quoted() {
  local text=${1//\\/\\\\}
  text=${text//\"/\\\"}
  echo "\"${text//$'\n'/\\n}\""
}
finish() {
  if [[ -n ${2-} ]]; then echo "fabricbench: error: $2" >&2; fi
  mark exit "status=$1 time=$(now)"
  exit "$1"
}

# call FUNCTION [ARGUMENT...] prints a script that runs the function on another node. That script has the node's
# name in $node, and the functions (-f) and variables (-p) that were given to send_to_nodes.
# shellcheck disable=SC2034
node='' node_setup=('node=${FABRICBENCH_NODE:-${SLURMD_NODENAME:-$(uname -n)}}')
send_to_nodes() { node_setup+=("$(declare "$@")"); }
call() {
  printf '%s\n' "${node_setup[@]}"
  declare -f "$1"
  printf '%q ' "$@"
}
send_to_nodes -f mark warn

# The submitter's defaults would take the tasks' output out of this log, or filter what sinfo and squeue say.
unset -v SLURM_STDOUTMODE SLURM_STDERRMODE SLURM_LABELIO SRUN_OUTPUT SRUN_ERROR "${!SINFO_@}" "${!SQUEUE_@}"
id=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
job="id=${id:-$SLURM_JOB_ID} cluster=$SLURM_CLUSTER_NAME time=$(now)${SLURM_RESTART_COUNT:+ restart=$SLURM_RESTART_COUNT}"
mark job "$job"
if [[ -f /dev/stdout && -f /dev/stderr && ! /dev/stdout -ef /dev/stderr ]]; then
  mark errors "file=$(quoted "$(readlink "/proc/$$/fd/2")")"
  mark stderr "$job log=$(quoted "$(readlink "/proc/$$/fd/1")")" >&2
fi
mark nodes "list=$SLURM_JOB_NODELIST"
cat <<'MARKERS'
fabricbench: workload name=pplx-kernels profile=aws-p5 gpus_per_node=8
fabricbench: hardware gpu=H100 gpus_per_node=8 fabric=efa nics=32 nic_gbps=100
fabricbench: parameters dp_size=1 in_dtype=float8_e4m3fn out_dtype=bfloat16 mpi=none
fabricbench: env FI_EFA_ENABLE_SHM_TRANSFER=0 FI_EFA_FORK_SAFE=1 FI_EFA_USE_DEVICE_RDMA=1
fabricbench: env FI_PROVIDER=efa NCCL_DEBUG=INFO NVSHMEM_LIBFABRIC_PROVIDER=efa
fabricbench: env NVSHMEM_REMOTE_TRANSPORT=libfabric
fabricbench: pins image=$WORK/pplx-kernels-efa1.43.2-ncclv2.27.7-1-testsv2.16.9-nvshmem3.4.5-0.sqsh
fabricbench: pins cuda=12.8.1 ubuntu=22.04 gdrcopy=v2.5.1 efa=1.43.2 nccl=v2.27.7-1
fabricbench: pins nccl-tests=v2.16.9 nvshmem=df2814155acfba6227534dd81a8bf338da9e55f2 torch=2.7.1
fabricbench: pins pplx-kernels=12cecfda252e4e646417ac263d96e994d476ee5d sm=80,86,89,90,100
fabricbench: pins kernel-sm=90a+PTX,100 cmake=3.31.6 ninja=1.11.1.4 numpy=2.2.6 pytest=8.4.1
fabricbench: pins setuptools=78.1.1
MARKERS

# The tasks meet at the first node, whose name in Slurm need not be one that resolves.
first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
address=$(sinfo --all --noheader --nodes="$first" --format=%o | head -n 1)
export MASTER_ADDR=${address:-$first}

# Prints the interface that reaches the other nodes: the one that NCCL is told, or else that of the default route.
find_interface() {
  local found='' name destination
  while read -r name destination _; do
    if [[ $name == "${NCCL_SOCKET_IFNAME#=}" || -z $found && $destination == 00000000 ]]; then found=$name; fi
  done
  echo "$found"
} <"$route_table"
route_table=/proc/net/route
send_to_nodes -p route_table
send_to_nodes -f find_interface

# Gloo listens at the address of the node's own name, which Debian and Ubuntu make 127.0.1.1.
set_gloo_interface() {
  local interface address
  interface=$(find_interface)
  read -r address _ < <(getent ahosts "$(uname -n)")
  if [[ -n $interface && ${address:-::1} =~ ^(127\.|::1$) ]]; then
    export GLOO_SOCKET_IFNAME=${GLOO_SOCKET_IFNAME:-$interface}
  fi
}
send_to_nodes -f set_gloo_interface

# Runs in every task, inside the container, where these values beat the image's own.
task() {
  ulimit -S -l hard # RDMA locks memory, and a task may inherit a low limit
  export RANK=$SLURM_PROCID WORLD_SIZE=$SLURM_NTASKS LOCAL_RANK=$SLURM_LOCALID LOCAL_WORLD_SIZE=1
  export NODE_RANK=$((RANK / LOCAL_WORLD_SIZE)) MASTER_PORT=29500
  export FI_EFA_ENABLE_SHM_TRANSFER=0
  export FI_EFA_FORK_SAFE=1
  export FI_EFA_USE_DEVICE_RDMA=1
  export FI_PROVIDER=efa
  export NCCL_DEBUG=INFO
  export NVSHMEM_LIBFABRIC_PROVIDER=efa
  export NVSHMEM_REMOTE_TRANSPORT=libfabric
  export PYTHONFAULTHANDLER=1
  export PYTHONUNBUFFERED=1
  set_gloo_interface
  PATH=/opt/venv/bin:$PATH
  local source=/pplx-kernels
  if [[ -d ${SOURCE_DIR:=$source} ]]; then cd "$SOURCE_DIR" || return; fi
  # The benchmark counts GPUs, not tasks, and has its own name for a node's share.
  export WORLD_SIZE=$((WORLD_SIZE * 8)) WORLD_LOCAL_SIZE=8
  unset RANK LOCAL_RANK LOCAL_WORLD_SIZE
  exec "$@"
}

# The image is read-only.
data=$PWD/slurm-$SLURM_JOB_ID.data
mkdir -p "$data"

placement=()
# Calls a function once on every node, for at most $within seconds if that is set.
each_node() {
  SLURM_OVERLAP=1 timeout --foreground --kill-after=5 "${within:-0}" srun "${placement[@]}" \
    --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
    --mpi=none --kill-on-bad-exit=0 --wait=0 --export=ALL /bin/bash -c "$(call "$@")" </dev/null
}
files=$(readlink "/proc/$$/fd/1")
[[ -f $files ]] || files=$PWD/
files=${files%/*}/slurm-${id:-$SLURM_JOB_ID}

options=(
  --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$((SLURM_JOB_NUM_NODES * 1))" --ntasks-per-node=1
  --mpi=none --cpu-bind=none --kill-on-bad-exit=1 --export=ALL --distribution=block
  --container-image=$WORK/pplx-kernels-efa1.43.2-ncclv2.27.7-1-testsv2.16.9-nvshmem3.4.5-0.sqsh
)

own_options=()
mounts=()
mounts+=("$data":/pplx-kernels/data)

# A container gets each of this shell's variables that its image does not set. A module's paths would mislead it.
unset -v "${!OPAL_@}" PMIX_INSTALL_PREFIX PMIX_PREFIX PRTE_PREFIX UCX_MODULE_DIR PYTHONHOME PYTHONPATH FI_PROVIDER_PATH

host_files=()
# Prints a mount for the site's settings for NCCL, and for the topology file that they name, if this node has them.
nccl_files() {
  local root=${FABRICBENCH_PROBE_ROOT//%h/$SLURMD_NODENAME} file
  for file in /etc/nccl.conf "$(sed -n 's/^NCCL_TOPO_FILE=//p' "$root/etc/nccl.conf" 2>/dev/null | tail -n 1)"; do
    if [[ $file == /* && -f $root$file && " ${host_files[*]} " != *" $file "* ]]; then echo "$root$file:$file"; fi
  done
}

# enroot can be set to hide the host's /dev. MELLANOX_VISIBLE_DEVICES would bring back only one vendor's devices, and
# hide those of others, such as EFA. With nofail a node that lacks a device still starts the container.
for device in /dev/infiniband /dev/gdrdrv /dev/nvidia-caps-imex-channels /dev/kfd /dev/dri; do
  if [[ -e ${FABRICBENCH_PROBE_ROOT//%h/$SLURMD_NODENAME}$device ]]; then mounts+=("$device:$device:nofail"); fi
done
while read -r mount; do mounts+=("$mount:ro+nofail"); done < <(nccl_files)
options+=("${own_options[@]}")
# The nodes get only the last of several such options.
if ((${#mounts[@]})); then options+=(--container-mounts="$(IFS=, && echo "${mounts[*]}")"); fi
inside=()
launch() { srun "${options[@]}" "${inside[@]}" /bin/bash -c "$(call task "$@")"; }

probe_program=$(command -v $FABRICBENCH || command -v fabricbench)
# The nodes' GPUs and NICs go into a file for each, if they can reach fabricbench.
probe_node() {
  echo "$node"
  # Launchers mix long lines. Nothing waits for the program itself, which a hung GPU can keep from ending.
  head -n 1 < <("$(command -v "$1" || echo fabricbench)" probe --format json 2>/dev/null) |
    fold -b -w 700 | LC_ALL=C sed "s/^/$node /"
}
# save_probes DIR joins each node's lines again, and prints the nodes that sent none.
save_probes() {
  DIR=$1 LC_ALL=C awk '
    $1 ~ /^[A-Za-z0-9][A-Za-z0-9_.-]*$/ && (NF == 1 || $1 in json) { json[$1] = json[$1] substr($0, length($1) + 2) }
    END {
      for (node in json) {
        file = ENVIRON["DIR"] "/" node ".json"
        print json[node] >>file
        close(file)
        if (json[node] == "") failed = failed "," node
      }
      print substr(failed, 2)
    }'
}
probe() {
  local failed
  [[ -n $probe_program ]] && mkdir -p "$files.nodes" || return 0
  failed=$(within=60 each_node probe_node "$probe_program" 2>/dev/null | save_probes "$files.nodes")
  [[ -z $failed ]] || warn "no probe of $failed" 2>&1
  mark probes "dir=$(quoted "$files.nodes")"
}
rm -f "$files.nodes"/*.json # of an earlier attempt
probe

# A step that fails does not stop the next. The job exits with the status of the first that failed.
status=0 after_step=true
step() {
  mark step "program=${1##*/}"
  launch "$@" || status=$((status ? status : $?))
  "$after_step"
}

step python3 -m tests.bench_all_to_all --dp-size 1 --in-dtype float8_e4m3fn --out-dtype bfloat16

probe
finish "$status"
