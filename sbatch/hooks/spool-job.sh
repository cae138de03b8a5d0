#!/bin/bash
# For EpilogSlurmctld in slurm.conf: notes where a job's log is, for `fabricbench collect --spool`.
# It asks the controller nothing and opens no file of the job's.

PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin # Slurm sets none
export PATH

# A job's nodes stay busy until this ends. So all that can go wrong happens in a child, which holds
# none of Slurm's pipes, and is killed if a disk hangs.
if [[ ${1-} != --child ]]; then
  timeout -s KILL 2 "$BASH" "$0" --child </dev/null &>/dev/null
  exit 0
fi

SPOOL=/var/spool/fabricbench SPOOL_LIMIT=10000

give_up() {
  logger -t fabricbench -p daemon.warning -- "job $SLURM_JOB_ID was not spooled: $1"
  exit
}

conf=${0%/*}/hooks.conf
if [[ -e $conf ]]; then
  "$BASH" -n "$conf" || give_up "$conf cannot be read or is not valid bash"
  # shellcheck source=/dev/null
  source "$conf"
fi

[[ $SLURM_JOB_ID =~ ^[0-9]+$ && -n $SLURM_JOB_WORK_DIR ]] || give_up 'Slurm gave no working folder'
[[ $SLURM_JOB_STDOUT != /dev/null ]] || exit
LC_ALL=C # sorts faster
shopt -s nullglob
waiting=("$SPOOL"/fabricbench-*)
((${#waiting[@]} < SPOOL_LIMIT)) || give_up "$SPOOL holds $SPOOL_LIMIT entries; does the collector run?"

# Names and paths are users' text, in which only NUL cannot occur. The collector fills in the % patterns.
describe() {
  local name
  for name in SLURM_JOB_{ID,UID,USER,NAME,NODELIST,WORK_DIR,STDOUT,STDERR} SLURM_ARRAY_{JOB,TASK}_ID; do
    printf '%s=%s\0' "$name" "${!name}" || return
  done
}

umask 027
entry=$SPOOL/fabricbench-$SLURM_JOB_ID-$$.job
if ! { describe >"$entry.new" && mv "$entry.new" "$entry"; }; then
  rm -f "$entry.new"
  give_up "cannot write in $SPOOL"
fi
