# shellcheck shell=bash disable=SC2016
# Runs functions on other nodes, which cannot read the job's script. Needs log.sh.

# call FUNCTION [ARGUMENT...] prints a script that runs the function on another node. That script has the node's
# name in $node, and the functions (-f) and variables (-p) that were given to send_to_nodes.
# shellcheck disable=SC2034
node='' node_setup=('node=${FABRICBENCH_NODE:-${SLURMD_NODENAME:-$(uname -n)}}')
send_to_nodes() { node_setup+=("$(declare "$@")"); }
call() {
  printf '%s\n' "${node_setup[@]}"
  declare -f "$1"
  printf '%q ' "$@"
}
send_to_nodes -f mark warn
