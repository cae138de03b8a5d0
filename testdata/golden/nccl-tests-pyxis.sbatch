#!/bin/bash
# Written by fabricbench, and needs nothing of it: edit at will, then submit with sbatch.
#SBATCH --job-name=nccl-tests
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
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
fabricbench: workload name=nccl-tests profile=generic gpus_per_node=8
fabricbench: hardware gpus_per_node=8
fabricbench: parameters collective=all_reduce min_bytes=8 max_bytes=8G step_factor=2 iters=20
fabricbench: parameters warmup_iters=5 check=1 datatype=float op=sum rank_per=gpu per_rail=false
fabricbench: parameters mpi=pmix
fabricbench: env NCCL_DEBUG=INFO PMIX_MCA_gds=hash PMIX_MCA_psec=native
MARKERS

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

# Open MPI would also try a bridge or a BMC's link, whose address is the same on every node, and hang.
set_mpi_interface() {
  if [[ -n ${OMPI_MCA_btl_tcp_if_include:=$(find_interface)} ]]; then
    export OMPI_MCA_btl_tcp_if_include
    unset OMPI_MCA_btl_tcp_if_exclude
  else
    export OMPI_MCA_btl_tcp_if_exclude=${OMPI_MCA_btl_tcp_if_exclude:-lo,docker0}
  fi
}
send_to_nodes -f set_mpi_interface

# NGC's images and Soperator's hosts have two builds, and only the one whose name ends in _mpi joins the ranks.
mpi_build() {
  local with_mpi
  with_mpi=$(type -P -- "$1" || echo "$1")_mpi
  if type -P -- "$with_mpi" >/dev/null; then printf %s "$with_mpi"; else printf %s "$1"; fi
}
send_to_nodes -f mpi_build

# Runs in every task, inside the container, where these values beat the image's own.
task() {
  ulimit -S -l hard # RDMA locks memory, and a task may inherit a low limit
  # MPI only starts the ranks. Over UCX it would open every NIC, and one bad NIC would fail the tests of the others.
  export OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_coll_hcoll_enable=0 OMPI_MCA_coll_ucc_enable=0
  export NCCL_DEBUG=INFO
  export PMIX_MCA_gds=hash
  export PMIX_MCA_psec=native
  set_mpi_interface
  PATH=/opt/nccl-tests/build:$PATH
  set -- "$(mpi_build "$1")" "${@:2}"
  exec "$@"
}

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
  --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$((SLURM_JOB_NUM_NODES * 8))" --ntasks-per-node=8
  --mpi=pmix --cpu-bind=none --kill-on-bad-exit=1 --export=ALL
)

# A file that build.sh has made comes first. Pyxis imports a registry's image anew for every step.
if [[ -e $WORK/nccl-tests-ib-cuda13.0.1-ncclv2.29.2-1-tests9a5c154.sqsh ]]; then
  options+=(--container-image=$WORK/nccl-tests-ib-cuda13.0.1-ncclv2.29.2-1-tests9a5c154.sqsh)
  echo 'fabricbench: pins image=$WORK/nccl-tests-ib-cuda13.0.1-ncclv2.29.2-1-tests9a5c154.sqsh'
  echo 'fabricbench: pins cuda=13.0.1 ubuntu=22.04 gdrcopy=v2.4 rdma-core=v56.1 openmpi=4.1.8 nccl=v2.29.2-1'
  echo 'fabricbench: pins nccl-tests=9a5c15461abcef145b907c54d04aea4e8d1cb21f'
  echo 'fabricbench: pins nvbandwidth=82fc4e8c6afa0babb8687793678f615b3b8d793e'
  echo 'fabricbench: pins gpu-burn=3ead140434da9473582b68452f7115967a7a0581 sm=80,89,90,100,120+PTX'
elif [[ -e $WORK/ghcr.io+coreweave+nccl-tests+12.9.1-devel-ubuntu22.04-nccl2.30.4-1-2eedd7c.sqsh ]]; then
  options+=(--container-image=$WORK/ghcr.io+coreweave+nccl-tests+12.9.1-devel-ubuntu22.04-nccl2.30.4-1-2eedd7c.sqsh)
  echo 'fabricbench: pins image=ghcr.io#coreweave/nccl-tests:12.9.1-devel-ubuntu22.04-nccl2.30.4-1-2eedd7c'
else
  options+=('--container-image=ghcr.io#coreweave/nccl-tests:12.9.1-devel-ubuntu22.04-nccl2.30.4-1-2eedd7c')
  echo 'fabricbench: pins image=ghcr.io#coreweave/nccl-tests:12.9.1-devel-ubuntu22.04-nccl2.30.4-1-2eedd7c'
fi
own_options=()
mounts=()
# PMIx admits only the job's own user, so the container must not turn that user into root.
if ((EUID == 0)); then own_options+=(--container-remap-root); else own_options+=(--no-container-remap-root); fi

# A container gets each of this shell's variables that its image does not set. A module's paths would mislead it.
unset -v "${!OPAL_@}" PMIX_INSTALL_PREFIX PMIX_PREFIX PRTE_PREFIX UCX_MODULE_DIR PYTHONHOME PYTHONPATH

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

step all_reduce_perf -b 8 -e 8G -f 2 -g 1 -n 20 -w 5 -c 1 -d float -o sum

probe
finish "$status"
