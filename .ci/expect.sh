# shellcheck shell=bash
# What the checks of the packages share.

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# prints PATTERN COMMAND... wants success, and refuses PATTERN COMMAND... failure, with matching output.
prints() {
  local output
  output=$("${@:2}" 2>&1) || fail "${*:2} failed: $output"
  grep -qE -- "$1" <<<"$output" || fail "${*:2} did not print $1, but: $output"
}

refuses() {
  local output
  ! output=$("${@:2}" 2>&1) || fail "${*:2} should have failed, but printed: $output"
  grep -qE -- "$1" <<<"$output" || fail "${*:2} did not fail with $1, but: $output"
}
