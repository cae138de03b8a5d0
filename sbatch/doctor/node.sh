# shellcheck shell=bash
# doctor's checks of a node's files. Each has a time limit, because a dead mount hangs.

# check_files KEY FUNCTION ARGUMENT...
check_files() { attempt "$1" 5 /bin/bash -c "$(declare -f "$2"); $2 \"\$@\"" "${@:2}"; }

# folder_state FOLDER NODE
folder_state() {
  if [[ ! -d $1 ]]; then
    echo missing
  elif echo >"$1/$2"; then
    echo writable
  fi
}

core_faults() {
  local scratch=${1:-${TMPDIR:-/tmp}}
  if [[ ! -d $scratch || ! -w $scratch ]]; then
    echo "scratch $scratch"
  elif ! type -P gdb cuda-gdb | grep -q .; then
    echo gdb
  fi
}

# image_head BYTES IMAGE
image_head() { if [[ -d $2 ]]; then printf folder; else head -c "$1" "$2"; fi; }

apptainer_version() { apptainer --version || singularity --version; }

# mpirun_version ENV_FILE PATH finds mpirun as the job's script would.
mpirun_version() {
  # shellcheck source=/dev/null
  [[ ! -r $1 ]] || source "$1" >/dev/null
  PATH=${2:+$2:}$PATH mpirun --version | head -n 1
}

missing_files() {
  local file
  for file; do [[ -e $file ]] || echo "$file"; done
}

# program_faults DIR ENV_FILE PATH LD_LIBRARY_PATH PROGRAM... finds programs as the job's script would.
program_faults() {
  local program found library arrow place
  cd "$1" 2>/dev/null || :
  # shellcheck source=/dev/null
  [[ ! -r $2 ]] || source "$2" >/dev/null
  for program in "${@:5}"; do
    if found=$(PATH=${3:-$PATH} type -P "$program") && [[ -x $found ]]; then
      LD_LIBRARY_PATH=${4:-$LD_LIBRARY_PATH} ldd "$found" 2>/dev/null | while read -r library arrow place; do
        [[ "$arrow $place" != '=> not found' ]] || echo "library $library"
      done
    else
      echo "program $program"
    fi
  done
}

tell core_limit "$(ulimit -H -c)"
tell memlock_limit "$(ulimit -H -l)"
