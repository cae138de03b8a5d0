# shellcheck shell=bash
# Removes, on one node, the containers that Pyxis has unpacked for sweeps. Unless its container_scope is job, Pyxis
# keeps a named one for good.

# sweep_containers prints a job's id and a name for each of them. The prefix depends on the container_scope.
sweep_containers() {
  enroot list | sed -nE 's/^pyxis_([0-9]+_)?fabricbench-([0-9]+)-[0-9.-]+$/\2 &/p'
}

# remove_container NAME takes the name that Pyxis was given.
remove_container() {
  local name
  while read -r _ name; do
    if [[ $name == *_"$1" ]]; then enroot remove --force "$name"; fi
  done < <(sweep_containers)
}

# remove_abandoned takes those of jobs that have ended.
remove_abandoned() {
  local found active job name
  found=$(sweep_containers) && [[ -n $found ]] && active=$(squeue --noheader --user="$UID" --format=%A) || return 0
  while read -r job name; do
    grep -qx "$job" <<<"$active" || enroot remove --force "$name"
  done <<<"$found"
}

# remove_at_end NAME waits for the SIGTERM that Slurm sends to every task when a job is cancelled or out of time.
remove_at_end() {
  trap 'remove_container "$1"; exit' TERM
  remove_abandoned
  sleep infinity &
  wait
}
