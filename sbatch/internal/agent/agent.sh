# shellcheck shell=bash disable=SC2154,SC2016
# The far end of a session. It runs scripts as standard input tells it to. When that ends or falls silent, it ends
# their processes and removes its folder. It needs:
#   token     starts each of its own lines of output, and marks its scripts' processes
#   silence   how many seconds it waits for a message
#
# Each message ends in a NUL, and starts with a word: ping, run SCRIPT, stop, or put SIZE, after which a program's bytes
# follow. Its own lines are: ready FOLDER NAME MACHINE ADDRESS, failed REASON, started, exit STATUS, stopped,
# put yes|no, and relay HOST BASE64.

exec 2>&1
say() { echo "$token $*"; }

# The scripts' processes are known by a variable, since mpirun gives them other parents and process groups.
own_processes() {
  timeout 5 grep --line-buffered -lszxF "FABRICBENCH_SESSION=$token" /proc/[0-9]*/environ | cut -d / -f 3
}

# forget_script keeps the end of the last script from being reported. The script itself goes on.
forget_script() {
  if [[ -n $runner ]]; then kill -KILL "$runner" && wait "$runner"; fi
  runner=''
} &>/dev/null

# end_processes gives them up to two seconds to end by themselves. It gives up on one that is stuck in the kernel.
end_processes() {
  local signal=TERM start=$SECONDS found
  forget_script
  while mapfile -t found < <(own_processes) && ((${#found[@]} && SECONDS < start + 10)); do
    [[ -z $signal ]] || kill -s "$signal" "${found[@]}"
    signal=''
    ((SECONDS < start + 2)) || signal=KILL
    sleep 0.1
  done
} &>/dev/null

clean_up() {
  trap '' HUP INT TERM PIPE
  end_processes
  [[ -z $listener ]] || kill "$listener"
  [[ -n $folder ]] || return
  # A script may name a folder of its own for removal. Other hosts can share the one above it.
  if IFS= read -r scratch <"$folder/scratch"; then rm -rf "$scratch" && rmdir "${scratch%/*}"; fi
  rm -rf "$folder"
} 2>/dev/null

# make_folder takes the first temporary folder from which programs can run. It puts there what mpirun calls in place
# of ssh: that asks the user's machine to start the daemon, so the hosts need no keys for each other.
make_folder() {
  local parent
  for parent in "${TMPDIR:-/tmp}" /var/tmp /dev/shm; do
    [[ $parent =~ ^/[[:alnum:]/._-]*$ ]] || continue
    folder=$(mktemp -d "$parent/fabricbench.XXXXXXXX") || continue
    printf '%s\n' '#!/bin/bash' '(($#)) || exit 0' \
      'echo "$FABRICBENCH_SESSION relay $1 $(echo "${*:2}" | base64 -w 0)" >"${0%/*}/requests"' >"$folder/relay"
    chmod +x "$folder/relay" && "$folder/relay" && mkfifo "$folder/requests" && return
    rm -rf "$folder"
  done
  return 1
} 2>/dev/null

runner='' listener='' folder=''
trap clean_up EXIT
trap exit HUP INT TERM PIPE
if ! make_folder; then
  say failed 'no program can be written to its /tmp, /var/tmp or /dev/shm, and run from there'
  exit 1
fi
cat <>"$folder/requests" &
listener=$!
read -r address _ < <(hostname -I 2>/dev/null)
say ready "$folder" "$(uname -n)" "$(uname -m)" "$address"

while IFS= read -r -d '' -t "$silence" message; do
  case ${message%% *} in
  run)
    forget_script
    say started
    {
      script=$(mktemp -p "$folder") && printf %s "${message#* }" >"$script" &&
        FABRICBENCH_SESSION=$token /bin/bash "$script"
      say exit $?
    } </dev/null &
    runner=$!
    ;;
  stop)
    end_processes
    rm -f "$folder"/tmp.*
    say stopped
    ;;
  put)
    timeout 900 head -c "${message#* }" >"$folder/fabricbench" || exit
    chmod +x "$folder/fabricbench"
    if "$folder/fabricbench" --version &>/dev/null </dev/null; then say put yes; else say put no; fi
    ;;
  esac
done
