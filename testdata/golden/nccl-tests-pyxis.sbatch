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
# Quoted text is meant literally, and srun calls task:
# shellcheck disable=SC1003,SC1110,SC1111,SC1112,SC2016,SC2088,SC2317,SC2329

# The "fabricbench:" lines tell the collector what this log is.
now() { date -u +%Y-%m-%dT%H:%M:%SZ; }
echo "fabricbench: job id=$SLURM_JOB_ID cluster=$SLURM_CLUSTER_NAME time=$(now)"
echo "fabricbench: nodes list=$SLURM_JOB_NODELIST"
cat <<'MARKERS'
fabricbench: workload name=nccl-tests profile=generic
fabricbench: parameters collective=all_reduce min_bytes=8 max_bytes=8G step_factor=2 iters=20
fabricbench: parameters warmup_iters=5 check=1 datatype=float op=sum rank_per=gpu mpi=pmix
fabricbench: env NCCL_DEBUG=INFO PMIX_MCA_gds=hash
fabricbench: pins image=ghcr.io#coreweave/nccl-tests:12.8.1-devel-ubuntu22.04-nccl2.27.6-1-7c12c62
MARKERS

# Runs in every task, inside the container, where these values beat the image's own.
task() {
  ulimit -S -l hard # RDMA locks memory, and Slurm copies the submitting shell's low limit
  export NCCL_DEBUG=INFO
  export PMIX_MCA_gds=hash
  PATH=/opt/nccl-tests/build:$PATH
  exec "$@"
}

options=(
  --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$((SLURM_JOB_NUM_NODES * 8))" --ntasks-per-node=8
  --mpi=pmix --cpu-bind=none --kill-on-bad-exit=1
  '--container-image=ghcr.io#coreweave/nccl-tests:12.8.1-devel-ubuntu22.04-nccl2.27.6-1-7c12c62'
)
# PMIx admits only the job's own user, so the container must not turn that user into root.
if ((EUID == 0)); then options+=(--container-remap-root); else options+=(--no-container-remap-root); fi

# A step that fails does not stop the next. The job exits with the status of the first that failed.
status=0
step() {
  echo "fabricbench: step program=${1##*/}"
  srun "${options[@]}" /bin/bash -c "$(declare -f task); task \"\$@\"" task "$@" || status=$((status ? status : $?))
}

step all_reduce_perf -b 8 -e 8G -f 2 -g 1 -n 20 -w 5 -c 1 -d float -o sum

echo "fabricbench: exit status=$status time=$(now)"
exit "$status"
