summary: bandwidth and latency of RCCL's collectives on AMD GPUs, size by size
vendor: amd
extends: nccl-tests

parameters:
  - name: datatype
    type: choice
    choices: [float, half, bfloat16, double, int8, uint8, int32, uint32, int64, uint64, fp8_e4m3, fp8_e5m2, all]
    default: float
    help: the type of the elements
  - name: topology_files
    type: list
    pattern: /[\w./+-]+
    help: absolute paths that every node must have, because a VM cannot detect its PCI topology; containers get them too

launch:
  host_files: '{{join .topology_files " "}}'

env:
  HSA_FORCE_FINE_GRAIN_PCIE: "1"
  # An MI300 needs it for full speed before ROCm 6.4.
  HSA_NO_SCRATCH_RECLAIM: "1"
  NCCL_MNNVL_ENABLE: ""

image:
  sets: [rccl-tests]
  path: /opt/rccl-tests/build
