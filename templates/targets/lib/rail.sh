# shellcheck shell=bash disable=SC2154
# Limits a task of a sweep's rail test to one GPU and one NIC. Needs call.sh.

# The sweep names each node's GPU and NIC in $FABRICBENCH_RAIL, as HOST=GPU=NIC.
use_rail() {
  local rail host gpu nic
  for rail in $FABRICBENCH_RAIL; do
    IFS='=' read -r host gpu nic <<<"$rail"
    [[ $host == "$node" ]] || continue
    # ROCm numbers its GPUs in an order of its own, so those are named by UUID.
    [[ $gpu != GPU-* ]] || { export ROCR_VISIBLE_DEVICES=$gpu GPU_DEVICE_ORDINAL=0 && gpu=0; }
    export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=$gpu HIP_VISIBLE_DEVICES=$gpu
    [[ -z $nic ]] || export NCCL_IB_HCA="=$nic"
  done
}
send_to_nodes -f use_rail
