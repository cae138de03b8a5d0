# What is known of each GPU model. The key is the word of the GPU's name that identifies it.
#
# architecture   NVIDIA's SM number, or AMD's gfx name
# arm            the model comes with Grace CPUs
# board          the maker's board. A model without one is judged by a site's references only.
#   gpus         on the board, joined by NVLink or xGMI
#   nic_gbps     the NIC that each GPU usually has, which is also all that its PCIe link carries
#   efa_gbps     each GPU's share of EFA on AWS, if that is less
#   ring_GBps    the best busbw of a ring over the board's links
#   reduce_GBps  the same for all_reduce, which a switch may speed up
#   rack         NVLink usually joins the nodes
#   varies       nodes are built with several counts of GPUs and NICs, so neither is assumed; nic_gbps is the slowest
# These are the peaks of one GPU on the board, from its maker's data sheet. Of several variants the slowest counts.
#   host_GBps    its link to the CPU, each way
#   link_GBps    its NVLinks to any one other GPU, each way
#   memory_GBps  its own memory
#   tf32_TFLOPS  dense products of floats on tensor cores; fp32_TFLOPS is without them, and fp64_TFLOPS for doubles

V100: {architecture: "70"}
A10: {architecture: "86"}
L4: {architecture: "89"}
L40S: {architecture: "89"}
RTXPRO6000: {architecture: "120"}

A100:
  architecture: "80"
  board: {gpus: 8, nic_gbps: 200, efa_gbps: 50, ring_GBps: 231, reduce_GBps: 231,
    host_GBps: 31.5, link_GBps: 300, memory_GBps: 1555, tf32_TFLOPS: 156, fp32_TFLOPS: 19.5, fp64_TFLOPS: 19.5}
H100:
  architecture: "90"
  board: {gpus: 8, nic_gbps: 400, ring_GBps: 370, reduce_GBps: 480,
    host_GBps: 63, link_GBps: 450, memory_GBps: 3350, tf32_TFLOPS: 494, fp32_TFLOPS: 67, fp64_TFLOPS: 67}
H200:
  architecture: "90"
  board: {gpus: 8, nic_gbps: 400, ring_GBps: 370, reduce_GBps: 480,
    host_GBps: 63, link_GBps: 450, memory_GBps: 4800, tf32_TFLOPS: 494, fp32_TFLOPS: 67, fp64_TFLOPS: 67}
H800:
  architecture: "90"
  board: {gpus: 8, nic_gbps: 400,
    host_GBps: 63, link_GBps: 200, memory_GBps: 3350, tf32_TFLOPS: 494, fp32_TFLOPS: 67}
GH200:
  architecture: "90"
  arm: true
  # Derived: each of four has the H100's 18 links, and there is no switch that reduces.
  # The CPU's memory is slower than the link to it.
  board: {gpus: 4, nic_gbps: 200, ring_GBps: 370, reduce_GBps: 370, varies: true,
    host_GBps: 384, memory_GBps: 4000, tf32_TFLOPS: 494, fp32_TFLOPS: 67, fp64_TFLOPS: 67}
B200:
  architecture: "100"
  board: {gpus: 8, nic_gbps: 400, ring_GBps: 680, reduce_GBps: 830,
    host_GBps: 63, link_GBps: 900, memory_GBps: 7700, tf32_TFLOPS: 1100, fp32_TFLOPS: 75, fp64_TFLOPS: 37}
B300:
  architecture: "103"
  board: {gpus: 8, nic_gbps: 800, ring_GBps: 680, reduce_GBps: 830,
    host_GBps: 63, link_GBps: 900, memory_GBps: 7700, tf32_TFLOPS: 1100, fp32_TFLOPS: 75}
GB200:
  architecture: "100"
  arm: true
  board: {gpus: 4, nic_gbps: 400, ring_GBps: 680, reduce_GBps: 680, rack: true,
    host_GBps: 225, link_GBps: 900, memory_GBps: 8000, tf32_TFLOPS: 1250, fp32_TFLOPS: 80, fp64_TFLOPS: 40}
GB300:
  architecture: "103"
  arm: true
  board: {gpus: 4, nic_gbps: 800, ring_GBps: 680, reduce_GBps: 680, rack: true,
    host_GBps: 225, link_GBps: 900, memory_GBps: 8000, tf32_TFLOPS: 1250, fp32_TFLOPS: 80}

MI250: {architecture: gfx90a}
MI250X: {architecture: gfx90a}
MI300X:
  architecture: gfx942
  board: &mi300 {gpus: 8, nic_gbps: 400, ring_GBps: 314, reduce_GBps: 314}
MI325X:
  architecture: gfx942
  board: *mi300
MI350X:
  architecture: gfx950
  # Derived: the MI300X's figure, on links of 76.8 GB/s in place of 64.
  board: &mi350 {gpus: 8, nic_gbps: 400, ring_GBps: 377, reduce_GBps: 377}
MI355X:
  architecture: gfx950
  board: *mi350
