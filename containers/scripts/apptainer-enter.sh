# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# How a job enters its image with Apptainer. See EnterScript.

# enter_image TMPFS ARGUMENT... runs in every task, on the node. It takes Slurm's TmpFS, and the arguments of exec.
enter_image() {
  local program path binds=() tmpfs=${1//%[nh]/$SLURMD_NODENAME}
  if ! program=$(command -v apptainer || command -v singularity); then
    echo "fabricbench: error: $SLURMD_NODENAME has neither apptainer nor singularity on PATH; load its module first" >&2
    exit 127
  fi
  # The devices, in case the site hides the host's /dev; then PMIx's folders for this step, and the temporary folder.
  for path in /dev/infiniband /dev/gdrdrv /dev/nvidia-caps-imex-channels "${PMIX_SERVER_TMPDIR%/}" "${TMPDIR%/}" \
    "${SLURM_PMIX_TMPDIR:-$tmpfs}"/spmix_appdir_*"$SLURM_JOB_ID.$SLURM_STEP_ID"; do
    if [[ $path == /* && $path != /tmp && -e $path ]]; then binds+=(--bind "$path"); fi
  done
  while read -r path; do binds+=(--bind "$path:ro"); done < <(nccl_files)
  # Each task can have a user namespace of its own, from which UCX cannot open another's files in /proc.
  export UCX_POSIX_USE_PROC_LINK=${UCX_POSIX_USE_PROC_LINK-n}
  # The home folder is mounted, and Python packages there would come before the image's.
  export PYTHONNOUSERSITE=1
  exec "$program" --quiet exec "${binds[@]}" "${@:2}"
}

# The image is pulled here, once, and kept for later jobs. No job must find half a file, or lose one that it has open.
if [[ -n $pull && ! -e $image ]]; then
  echo "pulling $pull into $image"
  mkdir -p "${image%/*}" && part=$image.$(uname -n).$$ &&
    "$(command -v apptainer || command -v singularity || echo apptainer)" pull --disable-cache "$part" "$pull" &&
    mv -n "$part" "$image"
  rm -f "$part"
  [[ -e $image ]] || finish 1 "cannot pull $pull; run the build.sh of fabricbench render -o DIR with --import elsewhere"
fi
tmpfs=$(scontrol show config | sed -n 's/^TmpFS *= //p')
definitions=$(declare -p host_files && declare -f nccl_files enter_image)
inside=(/bin/bash -c "$definitions"$'\nenter_image "$@"' enter_image "${tmpfs:-/tmp}")
case $gpu_vendor in
  nvidia) inside+=(--nv) ;;
  amd) inside+=(--rocm) ;;
  *) if [[ -e /dev/kfd ]]; then inside+=(--rocm); elif [[ -e /dev/nvidiactl ]]; then inside+=(--nv); fi ;;
esac
# Of the flags that Pyxis knows for a mount, Apptainer has only ro.
for mount in "${mounts[@]}"; do
  IFS=: read -r from to flags <<<"$mount"
  if [[ +$flags+ == *+ro+* ]]; then flags=:ro; else flags=''; fi
  inside+=(--bind "$from:${to:-$from}$flags")
done
inside+=("${own_options[@]}" "$image")
