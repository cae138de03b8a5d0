#!/bin/bash
# compiler.sh ARCH GLIBC DIR prints a C compiler that links for that processor against that glibc.
# The first time, it fetches the compiler into DIR.
set -euo pipefail
arch=$1 glibc=$2 home=$3/$1-glibc$2

case $arch in
  amd64) platform=linux-64 cpu=x86_64 ;;
  arm64) platform=linux-aarch64 cpu=aarch64 ;;
  *)
    echo "ARCHES takes amd64 and arm64, not $arch" >&2
    exit 1
    ;;
esac

if [[ ! -e $home/ready ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "make dist needs micromamba, to fetch a compiler for $arch with glibc $glibc. Install it, or name" \
      "such a compiler as CC_$arch=PROGRAM. make install needs neither." >&2
    exit 1
  fi
  echo "Fetching a compiler for $arch into $home" >&2
  rm -rf "$home"
  micromamba create -q -y -p "$home" --override-channels -c conda-forge "gcc_impl_$platform=14" "sysroot_$platform=$glibc" >&2
  # conda-forge's gcc would have every program look for libraries in this folder.
  sed -i 's/-rpath [^}]*//' "$home"/lib/gcc/*/*/specs
  touch "$home/ready"
fi
echo "$home/bin/$cpu-conda-linux-gnu-gcc"
