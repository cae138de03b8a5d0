#!/bin/bash
# Prints the source's version in a form that dpkg and rpm accept and sort: 1.2.0 at the tag v1.2.0,
# and 1.2.0+20261225193700.gcab0b62 at a later commit. Before the first tag it counts from 0.0.0.
set -euo pipefail
cd "$(dirname "$0")/../../.."

# git archive fills these in.
# shellcheck disable=SC2016
commit='$Format:%ct %h$' tag='$Format:%(describe:tags,match=v[0-9]*)$' dirty=''
# Without .git here, git would describe some repository around the unpacked archive.
if [[ -e .git ]] && head=$(git log -1 --no-show-signature --format='%ct %h' 2>/dev/null); then
  commit=$head
  tag=$(git describe --tags --match 'v[0-9]*' 2>/dev/null) || true
  [[ -z $(git --no-optional-locks status --porcelain --untracked-files=no) ]] || dirty=.dirty
fi

if [[ $commit != [0-9]* ]]; then
  echo 0.0.0+unknown
  exit
fi
[[ $tag == v* ]] || tag=v0.0.0-0-g
release=${tag%-[0-9]*-g*} suffix=''
if [[ $release != "$tag" || -n $dirty ]]; then
  suffix=+$(date -u -d "@${commit% *}" +%Y%m%d%H%M%S).g${commit#* }$dirty
fi
# A tilde sorts 1.2.0~rc1 before 1.2.0.
echo "${release#v}$suffix" | tr - '~'
