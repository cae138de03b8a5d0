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
now() { date -u +%Y-%m-%dT%H:%M:%SZ; }
finish() {
  if [[ -n ${2-} ]]; then echo "fabricbench: error: $2" >&2; fi
  echo "fabricbench: exit status=$1 time=$(now)"
  exit "$1"
}
id=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
echo "fabricbench: job id=${id:-$SLURM_JOB_ID} cluster=$SLURM_CLUSTER_NAME time=$(now)"
echo "fabricbench: nodes list=$SLURM_JOB_NODELIST"
cat <<'MARKERS'
fabricbench: workload name=nccl-tests profile=generic label="after the upgrade"
fabricbench: parameters collective=all_gather,alltoall min_bytes=1M max_bytes=16G step_factor=2
fabricbench: parameters iters=20 warmup_iters=5 check=0 datatype=float op=sum rank_per=node
fabricbench: parameters per_rail=false mpi=pmi2 bin_dir=/opt/tests
fabricbench: env NCCL_DEBUG=INFO NCCL_IB_HCA=^mlx5_0,mlx5_1
MARKERS

# Runs in every task.
task() {
  ulimit -S -l hard # RDMA locks memory, and a task may inherit a low limit
  export NCCL_DEBUG=INFO
  export NCCL_IB_HCA='^mlx5_0,mlx5_1'
  exec "$@"
}

options=(
  --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$((SLURM_JOB_NUM_NODES * 1))" --ntasks-per-node=1
  --mpi=pmi2 --cpu-bind=none --kill-on-bad-exit=1 --export=ALL
)

launch() { srun "${options[@]}" /bin/bash -c "$(declare -f task); task \"\$@\"" task "$@"; }

# A step that fails does not stop the next. The job exits with the status of the first that failed.
status=0
step() {
  echo "fabricbench: step program=${1##*/}"
  launch "$@" || status=$((status ? status : $?))
}

step /opt/tests/all_gather_perf -b 1M -e 16G -f 2 -g 4 -n 20 -w 5 -c 0 -d float -o sum
step /opt/tests/alltoall_perf -b 1M -e 16G -f 2 -g 4 -n 20 -w 5 -c 0 -d float -o sum

finish "$status"
