{{- /* AWS's image has it in /pplx-kernels, and one job should suit both. */}}
{{- $dir := "$PREFIX/pplx-kernels"}}{{if .InImage}}{{$dir = "/pplx-kernels"}}{{end}}
about: pplx-kernels; the benchmark is in the source's tests, and imports pytest
git: https://github.com/ppl-ai/pplx-kernels.git
dir: {{$dir}}
run:
  - pip install --no-cache-dir "cmake==$CMAKE_VERSION" "pytest==$PYTEST_VERSION"
  - env TORCH_CUDA_ARCH_LIST="$TORCH_CUDA_ARCH_LIST" python3 setup.py bdist_wheel
  - pip install --no-cache-dir dist/*.whl
  - mkdir -p data
env:
  SOURCE_DIR: {{$dir}}
  PYTHONPATH: {{$dir}}
