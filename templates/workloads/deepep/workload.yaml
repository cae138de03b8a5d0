summary: bandwidth and latency of DeepEP's expert-parallel dispatch and combine, V1 and V2
vendor: nvidia

parameters:
  - name: test
    type: choice
    choices: [v2, v2_decode, intranode, internode, low_latency]
    default: v2
    help: V2's test with a large or a small batch, or one of V1's three
  - name: tokens
    type: int
    min: 1
    default: '{{if eq .test "low_latency" "v2_decode"}}128{{else}}4096{{end}}'
    help: tokens of each rank; for low_latency and v2_decode the default is 128
  - name: hidden
    type: int
    min: 128
    default: 7168
    help: the size of a token
  - name: topk
    type: int
    min: 1
    default: 8
    help: experts that each token goes to
  - name: experts
    type: int
    min: 1
    default: 256
    help: experts in all; a multiple of the ranks
  - name: sms
    type: int
    min: 0
    default: 0
    help: the SMs that V2 uses; with 0 it chooses them from the rates of the links
  - name: extra_args
    type: words
    help: more arguments for the test, split at spaces
  - name: source_dir
    type: path
    help: DeepEP's checkout, as the ranks see it; without it the build's, or else the working folder

constraints:
  - require: or (eq .sm 0) (ge .sm 90)
    message: DeepEP's kernels are built for Hopper or later, which the {{.gpu}} is not
  - require: or (eq .nodes 1) (ne .fabric "tcp") (eq .test "intranode")
    message: DeepEP needs RDMA between nodes, which the fabric tcp lacks; use --nodes 1
  - require: or (eq .nodes 1) (ne .fabric "efa") (eq .test "v2" "v2_decode" "intranode")
    message: V1's {{.test}} needs IBGDA, which EFA lacks; use test=v2 or test=v2_decode, or the workload uccl-ep
  - require: or (ne .test "intranode") (eq .nodes 1)
    message: intranode runs on one node, not {{.nodes}}; use --nodes 1, or test=internode
  - require: or (ne .test "intranode") (eq .gpus_per_node 2 4 8)
    message: intranode runs on 2, 4 or 8 GPUs, not {{.gpus_per_node}}
  - require: or (ne .test "internode") (eq .gpus_per_node 8)
    message: internode needs 8 GPUs a node, not {{.gpus_per_node}}; use test=v2
  - require: or (ne .test "internode") (eq .nodes 2 3 4 6 8 12 16 18 20)
    message: internode is compiled for 2, 3, 4, 6, 8, 12, 16, 18 or 20 nodes, not {{.nodes}}; use test=v2
  - require: eq (mod .experts .ranks) 0
    message: "{{.experts}} experts do not divide among {{.ranks}} ranks; set experts to {{nearest .experts .ranks}}"
  - require: le .topk .experts
    message: topk ({{.topk}}) is above experts ({{.experts}}); lower the one or raise the other
  - require: or (ne .test "low_latency") (eq .hidden 2048 2560 3072 4096 5120 6144 7168 8192)
    message: low_latency is compiled for hidden of 2048, 2560, 3072, 4096, 5120, 6144, 7168 or 8192, not {{.hidden}}
  - require: or (eq .test "low_latency") (eq (mod .hidden 128) 0)
    message: FP8 scales a token in blocks of 128; set hidden to {{nearest .hidden 128}}
  - require: or (ne .test "v2_decode") (le .tokens 512)
    message: v2_decode is for at most 512 tokens, not {{.tokens}}; use test=v2
  - require: or (eq .sms 0) (eq .test "v2" "v2_decode")
    message: sms is for V2, and has no effect on {{.test}}; leave it out

launch:
  # The tests start their own process for each GPU.
  rank_per: node
  rendezvous: env
  nodes: '{{if eq .test "intranode"}}1{{end}}'
  variant: "{{.test}}"
  # Every node prints its own figures, and names no host.
  label_lines: true
  # All but intranode time their kernels with the CUDA profiler.
  needs: >-
    core_pattern {{if ne .test "intranode"}}profiling{{end}}
    {{if and (gt .nodes 1) (eq .fabric "efa")}}gdrcopy{{end}}

env:
  NCCL_DEBUG: INFO
  PYTHONFAULTHANDLER: "1"
  # NCCL's GIN would otherwise go through a proxy on the CPU. Its symmetric kernels do not run on this backend.
  NCCL_GIN_TYPE: '{{if and (gt .nodes 1) (eq .fabric "efa")}}5{{end}}'
  NCCL_SYM_GIN_KERNELS_ENABLE: '{{if and (gt .nodes 1) (eq .fabric "efa")}}0{{end}}'

image:
  sets: [deepep-infiniband, deepep-efa]
  path: /opt/venv/bin
  source: /opt/deepep
