# shellcheck shell=bash disable=SC2154
# Finds what keeps a host from being tested. It is a body for nodes.Script.

# gpu_processes prints an id and a name for each process that computes on a GPU. AMD's driver also lists monitors,
# which hold none of a GPU's memory.
gpu_processes() {
  local folder
  nvidia-smi --query-compute-apps=pid,process_name --format=csv,noheader 2>/dev/null | tr -d ,
  for folder in "$1"/sys/class/kfd/kfd/proc/[0-9]*; do
    if grep -qs '[1-9]' "$folder"/vram_*; then echo "${folder##*/} $(cat "$1/proc/${folder##*/}/comm")"; fi
  done
}

# others_of OWNER passes on the processes that are neither left from that owner's steps nor exiting.
others_of() {
  local pid name
  while read -r pid name; do
    if grep -qsz "^FABRICBENCH_SESSION=$1-" "/proc/$pid/environ"; then continue; fi
    if [[ -e /proc/$pid ]] && ! grep -qsa . "/proc/$pid/cmdline"; then continue; fi
    echo "$pid $name"
  done
}

# tell_processes [OWNER]. A driver that hangs is for the tests to find.
tell_processes() {
  attempt processes 20 /bin/bash -c "$(declare -f gpu_processes others_of)
    gpu_processes \"\$1\" | if [[ -n \$2 ]]; then others_of \"\$2\"; else cat; fi" check "$root" "${1-}"
}

# tell_missing ENV_FILE PATH PROGRAM... finds programs as the job's script would.
tell_missing() {
  local program
  # shellcheck source=/dev/null
  [[ ! -r $1 ]] || source "$1" >/dev/null
  for program in "${@:3}"; do
    PATH=${2:+$2:}$PATH type -P "$program" "${program}_mpi" | grep -q . || echo "$program"
  done | relay missing
}

# tell_missing_files FILE...
tell_missing_files() {
  local file
  for file; do [[ -e $file ]] || echo "$file"; done | relay missing
}
