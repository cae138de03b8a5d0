about: GDRCopy's library; its driver, gdrdrv, belongs to the host
git: https://github.com/NVIDIA/gdrcopy.git
dir: $PREFIX/src/gdrcopy
run:
  - make prefix="$PREFIX/gdrcopy" lib_install
paths:
  LD_LIBRARY_PATH: [$PREFIX/gdrcopy/lib]
  LIBRARY_PATH: [$PREFIX/gdrcopy/lib]
  CPATH: [$PREFIX/gdrcopy/include]
