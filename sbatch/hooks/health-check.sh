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

FABRICBENCH=/usr/bin/fabricbench DRAIN=no LOG='' CONFIG=''
LINK_SECONDS=240 DRAIN_LIMIT=10 STATE=/run/fabricbench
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

output=$(timeout -k 1 "$PROBE_SECONDS" "$FABRICBENCH" probe --check --format json ${CONFIG:+--config "$CONFIG"})
status=$?
since=$STATE/$node.fault # holds the time at which a fault was first seen
((status)) || { rm -f "$since"; exit; }

# Status 1 alone could also come from a broken loader or wrapper. A fault has a finding to show for it.
findings=${output#*'"findings":'} codes='' own=''
fault='"code":"([a-z0-9-]+)","severity":"error"(.*)'
rest=$findings
while [[ $rest =~ $fault ]]; do
  code=${BASH_REMATCH[1]} rest=${BASH_REMATCH[2]}
  [[ ,$codes, == *,$code,* ]] || codes+=${codes:+,}$code
  # A switch or a wrong configuration gives these to many nodes at once, and a link may come back.
  case $code in ib-port-* | nvlink-down | fabric-not-ready | nic-missing | gpu-missing | pcie-link-slow) ;; *) own=yes ;; esac
done
if ((status != 1)) || [[ -z $codes ]]; then
  log "$FABRICBENCH ended with status $status and no verdict, so nothing was checked"
  exit
fi

has_lasted() {
  local first now
  printf -v now '%(%s)T' -1
  if ! read -r first <"$since" || [[ ! $first =~ ^[0-9]+$ ]]; then
    first=$now
    mkdir -p "$STATE"
    echo "$now" >"$since" || log "cannot write $since, so no fault can be seen to last"
  fi
  ((now - first >= LINK_SECONDS))
}

# within_limit N: whether fabricbench may have N more nodes out of service. One node is always allowed.
within_limit() {
  local nodes all ours most
  nodes=$(timeout 10 sinfo --all --noheader --Node --format='%N %E' | sort -u) && [[ -n $nodes ]] || return
  all=$(wc -l <<<"$nodes") ours=$(grep -c '^[^ ]* fabricbench: ' <<<"$nodes")
  most=$((all * ${DRAIN_LIMIT%\%} / 100))
  ((ours + $1 <= (most > 1 ? most : 1)))
}

# drain prints what came of it.
drain() {
  local state error over="not drained, since that would pass DRAIN_LIMIT=${DRAIN_LIMIT%\%}%"
  state=$(timeout 10 sinfo --all --noheader --Node --nodes="$node" --format='%T %G')
  if [[ $state == *drain* || $state == *down* || $state == *fail* ]]; then
    echo 'out of service already' # and the reason may be an admin's
  elif [[ $codes == *gpu-missing* && $state != *gpu* ]]; then
    echo 'not drained, since Slurm gives it no GPU, and CONFIG is for other nodes'
  elif [[ -z $own ]] && ! has_lasted; then
    echo "not drained, since it has not lasted LINK_SECONDS=$LINK_SECONDS"
  elif [[ -z $own ]] && ! within_limit 1; then
    echo "$over"
  elif ! error=$(timeout 10 scontrol update nodename="$node" state=drain reason="fabricbench: $codes" 2>&1); then
    echo "could not be drained (${error//$'\n'/; })"
  # All nodes are checked at once, so others may have taken the room meanwhile.
  elif [[ -z $own ]] && ! within_limit 0 && timeout 10 scontrol update nodename="$node" state=undrain; then
    echo "$over"
  else
    echo drained
  fi
}

outcome='not drained, since hooks.conf does not say DRAIN=yes'
[[ $DRAIN != yes ]] || outcome=$(drain)
log "$codes; $outcome; ${findings:0:4000}"
