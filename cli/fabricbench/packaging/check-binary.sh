#!/bin/bash
# check-binary.sh BINARY GLIBC refuses a binary, of any processor, that would not run on a node with
# that glibc and no NVIDIA driver.
set -euo pipefail
binary=$1 limit=GLIBC_$2 status=0
export LC_ALL=C

refuse() {
  echo "$binary ${*//$'\n'/ }" >&2
  status=1
}

dynamic=$(readelf --wide --dynamic "$binary")
if [[ $dynamic != *'(NEEDED)'* ]]; then
  refuse "is linked statically, so it cannot load NVML"
  exit 1
fi
! grep -qE 'BIND_NOW|Flags:.* NOW' <<<"$dynamic" || refuse "binds at start, so it dies where there is no driver"
! grep -qE '\((RPATH|RUNPATH)\)' <<<"$dynamic" || refuse "looks for libraries in a folder of the build machine"
others=$(awk '/\(NEEDED\)/ && $NF !~ /^\[(lib(c|dl|m|pthread|resolv)\.so|ld-linux)/ { print $NF }' <<<"$dynamic")
[[ -z $others ]] || refuse "needs libraries beyond glibc: $others"

# Names such as GLIBC_ABI_DT_RELR sort after the numbers, and so are refused too.
newest=$(readelf --wide --version-info "$binary" | awk '$2 == "Name:" && $3 ~ /^GLIBC_/ { print $3 }' | sort -V | tail -n 1)
printf '%s\n' "$newest" "$limit" | sort -CV || refuse "needs $newest, which is newer than $limit"

# go-nvml tells the linker to let missing functions pass, and then one that the old glibc lacks has no version.
missing=$(readelf --wide --dyn-syms "$binary" | awk '$5 == "GLOBAL" && $7 == "UND" && $8 !~ /@|^nvml/ { print $8 }')
[[ -z $missing ]] || refuse "calls functions that no library has: $missing"

((status)) || echo "$binary needs $newest and binds lazily"
exit "$status"
