# shellcheck shell=bash
# What every script on a node starts with.

node=${FABRICBENCH_NODE:-${SLURMD_NODENAME:-${HOSTNAME%%.*}}}

# relay KEY sends standard input back as marker lines. srun mixes long lines of different nodes, so these are short
# and each names its node.
relay() {
  base64 -w 600 | while read -r piece; do echo "fabricbench: fact node=$node key=$1 base64=$piece"; done
}

# tell KEY VALUE sends one fact back.
tell() { printf %s "$2" | relay "$1"; }

# attempt KEY SECONDS COMMAND... tells what a command that may hang prints, and how it ends.
attempt() {
  local key=$1
  shift
  {
    {
      timeout -k 1 "$@" 2>&1 >&3 3>&- 4>&- | relay "$key.errors" >&4
      tell "$key.status" "${PIPESTATUS[0]}" >&4
    } 3>&1 | relay "$key"
  } 4>&1
}
