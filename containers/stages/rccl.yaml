about: RCCL
git: https://github.com/ROCm/rccl.git
dir: $PREFIX/src/rccl
run:
  - pip install --no-cache-dir "cmake==$CMAKE_VERSION"
  - targets=$(echo "$GPU_TARGETS" | tr , ';')
  - |
    CXX=/opt/rocm/bin/hipcc cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=/opt/rocm
    -DCMAKE_INSTALL_PREFIX="$PREFIX/rccl" -DAMDGPU_TARGETS="$targets" -DGPU_TARGETS="$targets" -DBUILD_TESTS=OFF
  - make -C build -j"$(nproc)" install
  - rm -rf build
paths:
  LD_LIBRARY_PATH: [$PREFIX/rccl/lib]
