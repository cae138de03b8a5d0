#!/bin/bash
# Written by fabricbench, and needs nothing of it: edit at will, then submit with sbatch.
#SBATCH --job-name=nccl-tests
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --partition=gpu
#SBATCH --nodelist=node[01-04]
#SBATCH --time=01:30:00
#SBATCH --exclusive
#SBATCH --no-requeue
#SBATCH --wait-all-nodes=1
#SBATCH --account=hpc
#SBATCH --comment="it's #1, \"really\""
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
fabricbench: workload name=nccl-tests profile=generic gpus_per_node=4 label="after the upgrade"
fabricbench: hardware gpus_per_node=4
fabricbench: parameters collective=all_gather,alltoall min_bytes=1M max_bytes=16G step_factor=2
fabricbench: parameters iters=20 warmup_iters=5 check=0 datatype=float op=sum rank_per=node
fabricbench: parameters per_rail=false mpi=pmi2 bin_dir=/opt/tests
fabricbench: env NCCL_DEBUG=INFO NCCL_IB_HCA=^mlx5_0,mlx5_1
MARKERS

# NGC's images and Soperator's hosts have two builds, and only the one whose name ends in _mpi joins the ranks.
mpi_build() {
  local with_mpi
  with_mpi=$(type -P -- "$1" || echo "$1")_mpi
  if type -P -- "$with_mpi" >/dev/null; then printf %s "$with_mpi"; else printf %s "$1"; fi
}
send_to_nodes -f mpi_build

# Runs in every task.
task() {
  ulimit -S -l hard # RDMA locks memory, and a task may inherit a low limit
  export NCCL_DEBUG=INFO
  export NCCL_IB_HCA='^mlx5_0,mlx5_1'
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
  --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$((SLURM_JOB_NUM_NODES * 1))" --ntasks-per-node=1
  --mpi=pmi2 --cpu-bind=none --kill-on-bad-exit=1 --export=ALL
)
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

step /opt/tests/all_gather_perf -b 1M -e 16G -f 2 -g 4 -n 20 -w 5 -c 0 -d float -o sum
step /opt/tests/alltoall_perf -b 1M -e 16G -f 2 -g 4 -n 20 -w 5 -c 0 -d float -o sum

probe
finish "$status"
