# shellcheck shell=bash
# Finds the status of tasks that each run by themselves, from their marker lines.

# mpirun ends every task once one has failed, so each exits 0 and prints its true status.
# with_task_status COMMAND... passes a command's output on, and returns its status, or else that of a failed task.
with_task_status() {
  "$@" 2>&1 | {
    trap '' HUP INT TERM # mpirun still writes while it ends the tasks
    local line first=0 failure='fabricbench: task host=[^ ]* status=([1-9][0-9]*)'
    while IFS= read -r line || [[ -n $line ]]; do
      printf '%s\n' "$line"
      if ((first == 0)) && [[ $line =~ $failure ]]; then first=${BASH_REMATCH[1]}; fi
    done
    exit "$first"
  }
  return $((PIPESTATUS[0] ? PIPESTATUS[0] : PIPESTATUS[1]))
}
