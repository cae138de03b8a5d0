summary: loads every GPU with matrix products, and finds wrong results, dead workers and slow GPUs
vendor: nvidia

parameters:
  - name: seconds
    type: int
    min: 1
    default: 300
    help: how long to run; a GPU takes a few minutes to heat up
  - name: precision
    type: choice
    choices: [tensor, float, double]
    default: tensor
    help: floats on tensor cores, which draws the most power; floats without them; or doubles
  - name: memory_percent
    type: int
    min: 1
    default: 90
    help: the share of each GPU's free memory to fill with results

constraints:
  - require: le .memory_percent 99
    message: memory_percent ({{.memory_percent}}) leaves no memory for cuBLAS; use 99 or less

launch:
  rank_per: node
  rendezvous: none
  independent: true
  seconds: "{{add .seconds 300}}"

env:
  # Count the GPUs as nvidia-smi does.
  CUDA_DEVICE_ORDER: PCI_BUS_ID

image:
  sets: [gpu-burn]
  path: /opt/gpu-burn
