#!/bin/bash
# For make dist: builds a tarball, a .deb and an .rpm in dist/ for each of $ARCHES, and their checksums.
set -euo pipefail
: "${VERSION:?}" "${ARCHES:?}" "${DIST_TOOLS:?}"
here=$(realpath "$(dirname "$0")") tools=$(realpath -m "$DIST_TOOLS")
export GLIBC=2.28 # RHEL 8's; Ubuntu 20.04 has 2.31
nfpm_version=v2.46.3
umask 022

die() {
  echo "make dist $*" >&2
  exit 1
}

[[ $VERSION =~ ^[0-9][A-Za-z0-9.+~]*$ ]] || die "needs a VERSION that dpkg and rpm take, such as 1.2.0 or 1.2.0~rc1, not $VERSION"
for program in readelf tar gzip sha256sum; do
  command -v "$program" >/dev/null || die "needs $program, which is not on the PATH"
done
declare -A compilers
for arch in $ARCHES; do
  own=CC_$arch
  compilers[$arch]=${!own:-$("$here/compiler.sh" "$arch" "$GLIBC" "$tools")}
done
nfpm=$tools/nfpm-$nfpm_version/nfpm
[[ -x $nfpm ]] || GOBIN=${nfpm%/*} go install "github.com/goreleaser/nfpm/v2/cmd/nfpm@$nfpm_version"

# dist/ appears only when all of it is sound.
work=$PWD/build/dist
rm -rf dist "$work"
mkdir -p "$work/out"
for arch in $ARCHES; do
  binary=build/dist/$arch/fabricbench name=fabricbench-$VERSION-linux-$arch root=$work/$arch/root
  GOARCH=$arch GOAMD64=v1 GOARM64=v8.0 CC=${compilers[$arch]} \
    make --no-print-directory build BINARY="$binary" LINK_FLAGS='-s -w'
  "$here/check-binary.sh" "$binary" "$GLIBC"

  "$here/stage.sh" "$binary" "$work/$name"
  tar -C "$work" --owner=0 --group=0 --numeric-owner --sort=name -czf "$work/out/$name.tar.gz" "$name"

  PREFIX=/usr DESTDIR=$root "$work/$name/install.sh" >/dev/null
  gzip -9n "$root/usr/share/man/man1/fabricbench.1"
  for packager in deb rpm; do
    (cd "$root" && ARCH=$arch "$nfpm" package --config "$here/nfpm.yaml" --packager "$packager" --target "$work/out" >/dev/null)
  done
done
(cd "$work/out" && sha256sum fabricbench* >SHA256SUMS)
mv "$work/out" dist
ls -1 dist/*
