# shellcheck shell=bash
# Runs the step's script $1 for the hosts $2, which are $3 in number, from the first of them, as a batch job would.

[[ $SLURM_PROCID == 0 ]] || exit 0
gres=gpu:$SLURM_GPUS_ON_NODE
[[ $gres != gpu: && $gres != gpu:0 ]] || gres=none
words=("$SLURM_JOB_ID" "$2" "$3" --overlap --mem=0 --input=none --gres="$gres" --kill-on-bad-exit=0 --wait=30)
# The script's srun would take this step's variables for options.
for name in "${!SLURM_@}" "${!SRUN_@}"; do
  [[ $name == SLURM_CONF* || $name == SLURM_JWT ]] || unset "$name"
done
exec /bin/bash -c "$1" step "${words[@]}" 2>&1
