# shellcheck shell=bash disable=SC2034,SC2154
# How a job enters its image with Pyxis. See EnterScript.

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
