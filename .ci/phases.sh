# shellcheck shell=bash
# How .ci/run runs its phases, and reports on them. A phase is a function. Its output goes to $logs/NAME.log, and may
# hold the events of go test -json. A phase that fails does not stop the others, so that one run shows every fault.
: "${work:?}" "${logs:?}"
chosen_phases=" $* "
mkdir -p "$logs" "$work/passed" "$work/started"

# run_phases NAME... runs them in turn, and prints the time of each.
run_phases() {
  local name start status TIMEFORMAT='%0U + %0S s of CPU'
  for name; do
    [[ $chosen_phases == '  ' || $chosen_phases == *" $name "* ]] || continue
    start=$SECONDS
    touch "$work/started/$name"
    set +e # within an "if", the phase itself would go on after an error
    { time { (set -e && "$name") &>"$logs/$name.log"; }; } 2>"$work/started/$name"
    status=$?
    set -e
    ((status != 0)) || touch "$work/passed/$name"
    printf '%-20s status %d, %4d s, from %4d s on; %s\n' \
      "$name" "$status" $((SECONDS - start)) "$start" "$(<"$work/started/$name")"
  done
}

# in_background NICENESS NAME... runs phases in a process group of their own.
in_background() {
  set -m # without it, the tests would also ignore SIGINT
  (
    renice --priority "$1" --pid "$BASHPID" >/dev/null || true # the caller may be nicer already
    run_phases "${@:2}"
  ) </dev/null &
  set +m
}

stop_background() {
  local group
  for group in $(jobs -pr); do kill -- "-$group" || true; done
}

# read_logs FILTER NAME... applies a filter of tests.jq to the logs of those phases.
read_logs() {
  local filter=$1
  shift
  set -- "${@/#/$logs/}"
  jq -L .ci --null-input --raw-input --raw-output "include \"tests\"; events | $filter" "${@/%/.log}"
}

# summarize prints the slowest tests, and last of all what failed. It fails if anything did.
summarize() {
  local names name failed=() skipped
  mapfile -t names < <(ls "$work/started")
  ((${#names[@]})) || { echo "no phase has the name$chosen_phases" >&2 && return 1; }
  echo "All phases took $SECONDS s. The slowest tests:"
  read_logs slowest "${names[@]}"
  read_logs counts "${names[@]}"
  for name in "${names[@]}"; do
    [[ ! -e $work/passed/$name ]] || continue
    failed+=("$name")
    printf '\n===== %s failed\n' "$name"
    read_logs failures "$name"
  done
  skipped=$(read_logs skipped "${names[@]}")
  [[ -z $skipped ]] || printf '\nSkipped, although everything that they need should be here:\n%s\n' "$skipped"
  ((${#failed[@]} == 0)) || printf '\nFailed: %s\n' "${failed[*]}"
  [[ -z $skipped && ${#failed[@]} == 0 ]]
}
