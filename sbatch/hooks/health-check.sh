#!/bin/bash
# For HealthCheckProgram or Prolog in slurm.conf: probes this node's GPUs and NICs, logs any fault, and
# drains the node if hooks.conf, beside this file, asks for that.

PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin # Slurm sets none
export PATH

# Slurm gives a health check 60 seconds, and by default a batch job 10 to start.
limit=55 PROBE_SECONDS=30
[[ -z ${SLURM_JOB_ID-} ]] || limit=8 PROBE_SECONDS=5

# Slurm drains a node whose prolog fails. So all that can go wrong happens in a child, which holds
# none of Slurm's pipes, and is killed in time.
if [[ ${1-} != --child ]]; then
  timeout -s KILL "$limit" "$BASH" "$0" --child </dev/null &>/dev/null
  exit 0
fi

FABRICBENCH=/usr/bin/fabricbench DRAIN=no LOG=''
node=${SLURMD_NODENAME:-${HOSTNAME%%.*}}

log() {
  [[ -n $LOG ]] && printf '%(%FT%T%z)T %s: %s\n' -1 "$node" "$1" >>"$LOG" && return
  timeout 2 logger --size 8192 -t fabricbench -p daemon.warning -- "$node: $1"
}

conf=${0%/*}/hooks.conf
if [[ -e $conf ]]; then
  "$BASH" -n "$conf" || { log "$conf cannot be read or is not valid bash, so nothing was checked"; exit; }
  # shellcheck source=/dev/null
  source "$conf"
fi

output=$(timeout -k 1 "$PROBE_SECONDS" "$FABRICBENCH" probe --check --format json)
status=$?
((status)) || exit

# Status 1 alone could also come from a broken loader or wrapper. A fault has a finding to show for it.
findings=${output#*'"findings":'} codes=''
fault='"code":"([a-z0-9-]+)","severity":"error"(.*)'
rest=$findings
while [[ $rest =~ $fault ]]; do
  [[ ,$codes, == *,${BASH_REMATCH[1]},* ]] || codes+=${codes:+,}${BASH_REMATCH[1]}
  rest=${BASH_REMATCH[2]}
done
if ((status != 1)) || [[ -z $codes ]]; then
  log "$FABRICBENCH ended with status $status and no verdict, so nothing was checked"
  exit
fi

outcome='not drained, since hooks.conf does not say DRAIN=yes'
if [[ $DRAIN == yes ]]; then
  state=$(timeout 10 sinfo --all --noheader --Node --nodes="$node" --format=%T)
  if [[ $state == *drain* || $state == *down* || $state == *fail* ]]; then
    outcome='out of service already' # and the reason may be an admin's
  elif error=$(timeout 10 scontrol update nodename="$node" state=drain reason="fabricbench: $codes" 2>&1); then
    outcome=drained
  else
    outcome="could not be drained (${error//$'\n'/; })"
  fi
fi
log "$codes; $outcome; ${findings:0:4000}"
