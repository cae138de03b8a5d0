# The figures of healthy clusters; ../published.go explains the keys. The first entry that applies to a run counts.
# The H100 and the H200 have the same NVLink.
# UCCL-EP has its own transport between nodes, so its figures do not judge DeepEP there. DeepEP's hold for both tools,
# since a log of DeepEP that does not show its library counts as uccl-ep. Within an H200 node both reach the same.

- reference: UCCL-EP's H200 node
  source: https://github.com/uccl-project/uccl/blob/014a45f402c955dbf5eeef8e89baf032676ef765/ep/README.md
  benchmarks: [intranode]
  gpus: [H100, H200]
  metrics: [dispatch_fp8_nvl_GBps, combine_nvl_GBps]
  runs:
    - {nodes: 1, ranks: 8, values: [320, 319]}

- reference: UCCL-EP's B200 node
  source: https://github.com/uccl-project/uccl/blob/014a45f402c955dbf5eeef8e89baf032676ef765/ep/README.md
  tools: [uccl-ep]
  benchmarks: [intranode]
  gpus: [B200]
  metrics: [dispatch_fp8_nvl_GBps, combine_nvl_GBps]
  runs:
    - {nodes: 1, ranks: 8, values: [280, 426]}

- reference: UCCL-EP's MI300X node
  source: https://github.com/uccl-project/uccl/blob/014a45f402c955dbf5eeef8e89baf032676ef765/ep/README.md
  tools: [uccl-ep]
  benchmarks: [intranode]
  gpus: [MI300X]
  metrics: [dispatch_fp8_nvl_GBps, combine_nvl_GBps]
  runs:
    - {nodes: 1, ranks: 8, values: [260, 304]}

- reference: DeepEP's H800 node
  source: https://github.com/deepseek-ai/DeepEP/blob/0297fc801788b14b338a46554faca28d419e518a/docs/legacy.md
  benchmarks: [intranode]
  gpus: [H800]
  metrics: [dispatch_fp8_nvl_GBps, combine_nvl_GBps]
  runs:
    - {nodes: 1, ranks: 8, values: [153, 158]}

- reference: the low end of AWS's runs on EFA
  source: https://github.com/awslabs/awsome-distributed-ai/blob/5124428eeb514953080fd60f94a5a1693e0ed810/micro-benchmarks/expert-parallelism/uccl-ep-benchmark/README.md
  tools: [uccl-ep]
  benchmarks: [internode]
  gpus: [H200]
  fabrics: [efa]
  metrics: [dispatch_fp8_rdma_GBps, combine_rdma_GBps]
  runs:
    - {nodes: 2, ranks: 16, values: [48, 15]}
    - {nodes: 3, ranks: 24, values: [52, 23]}
    - {nodes: 4, ranks: 32, values: [53, 40]}

- reference: UCCL-EP's B200 nodes on EFA
  source: https://github.com/uccl-project/uccl/blob/014a45f402c955dbf5eeef8e89baf032676ef765/ep/README.md
  tools: [uccl-ep]
  benchmarks: [internode]
  gpus: [B200]
  fabrics: [efa]
  metrics: [dispatch_fp8_rdma_GBps, combine_rdma_GBps]
  runs:
    - {nodes: 2, ranks: 16, values: [53, 60]}
    - {nodes: 3, ranks: 24, values: [53, 59]}
    - {nodes: 4, ranks: 32, values: [53, 57]}

- reference: AWS's H100 nodes on EFA
  source: https://github.com/awslabs/awsome-distributed-ai/blob/46793a8d47446418333a501540c7cbb1f437566d/micro-benchmarks/expert-parallelism/ep-backend-comparison/RESULTS-p5.md
  tools: [uccl-ep]
  benchmarks: [internode]
  gpus: [H100]
  fabrics: [efa]
  metrics: [dispatch_bf16_rdma_GBps, combine_rdma_GBps]
  runs:
    - {nodes: 4, ranks: 32, values: [38.2, 30.2]}
    - {nodes: 8, ranks: 64, values: [29.9, 26.7]}

- reference: AWS's B300 nodes on EFA
  source: https://github.com/awslabs/awsome-distributed-ai/blob/46793a8d47446418333a501540c7cbb1f437566d/micro-benchmarks/expert-parallelism/ep-backend-comparison/RESULTS.md
  tools: [uccl-ep]
  benchmarks: [internode]
  gpus: [B300]
  fabrics: [efa]
  metrics: [dispatch_bf16_rdma_GBps, combine_rdma_GBps]
  runs:
    - {nodes: 2, ranks: 16, values: [91.9, 59.6]}
    - {nodes: 4, ranks: 32, values: [102.1, 95.3]}
    - {nodes: 8, ranks: 64, values: [93.9, 90.5]}

- reference: UCCL-EP's MI300X nodes on InfiniBand
  source: https://github.com/uccl-project/uccl/blob/014a45f402c955dbf5eeef8e89baf032676ef765/ep/README.md
  tools: [uccl-ep]
  benchmarks: [internode]
  gpus: [MI300X]
  fabrics: [infiniband]
  metrics: [dispatch_fp8_rdma_GBps, combine_rdma_GBps]
  runs:
    - {nodes: 2, ranks: 16, values: [74, 78]}
    - {nodes: 4, ranks: 32, values: [60, 60]}
    - {nodes: 8, ranks: 64, values: [52, 51]}

- reference: UCCL-EP's MI300X nodes on Thor2
  source: https://github.com/uccl-project/uccl/blob/014a45f402c955dbf5eeef8e89baf032676ef765/ep/README.md
  tools: [uccl-ep]
  benchmarks: [internode]
  gpus: [MI300X]
  fabrics: [roce]
  metrics: [dispatch_fp8_rdma_GBps, combine_rdma_GBps]
  runs:
    - {nodes: 2, ranks: 16, values: [71, 45]}
    - {nodes: 4, ranks: 32, values: [49, 50]}

- reference: UCCL-EP's H200 pair on InfiniBand
  source: https://github.com/uccl-project/uccl/pull/444
  tools: [uccl-ep]
  benchmarks: [internode]
  gpus: [H200]
  fabrics: [infiniband]
  metrics: [dispatch_fp8_rdma_GBps, combine_rdma_GBps]
  runs:
    - {nodes: 2, ranks: 16, values: [77.8, 66.5]}

- reference: DeepEP's H800 nodes on InfiniBand
  source: https://github.com/deepseek-ai/DeepEP/blob/0297fc801788b14b338a46554faca28d419e518a/docs/legacy.md
  benchmarks: [internode]
  gpus: [H800]
  fabrics: [infiniband]
  metrics: [dispatch_fp8_rdma_GBps, combine_rdma_GBps]
  runs:
    - {nodes: 2, ranks: 16, values: [43, 43]}
    - {nodes: 4, ranks: 32, values: [58, 57]}
    - {nodes: 8, ranks: 64, values: [51, 50]}

- reference: UCCL-EP's H200 nodes on EFA
  source: https://github.com/uccl-project/uccl/blob/014a45f402c955dbf5eeef8e89baf032676ef765/ep/README.md
  tools: [uccl-ep]
  benchmarks: [low_latency]
  gpus: [H200]
  fabrics: [efa]
  metrics: [dispatch_us, combine_us]
  runs:
    - {nodes: 2, ranks: 16, values: [226, 293]}
    - {nodes: 4, ranks: 32, values: [465, 694]}

- reference: UCCL-EP's B200 nodes on EFA
  source: https://github.com/uccl-project/uccl/blob/014a45f402c955dbf5eeef8e89baf032676ef765/ep/README.md
  tools: [uccl-ep]
  benchmarks: [low_latency]
  gpus: [B200]
  fabrics: [efa]
  metrics: [dispatch_us, combine_us]
  runs:
    - {nodes: 2, ranks: 16, values: [228, 318]}
    - {nodes: 4, ranks: 32, values: [406, 617]}

- reference: UCCL-EP's MI300X nodes
  source: https://github.com/uccl-project/uccl/blob/014a45f402c955dbf5eeef8e89baf032676ef765/ep/README.md
  tools: [uccl-ep]
  benchmarks: [low_latency]
  gpus: [MI300X]
  fabrics: [infiniband]
  metrics: [dispatch_us, combine_us]
  runs:
    - {nodes: 1, ranks: 8, values: [65, 92]}
    - {nodes: 2, ranks: 16, values: [136, 207]}
    - {nodes: 4, ranks: 32, values: [224, 341]}

- reference: DeepEP's H800 nodes
  source: https://github.com/deepseek-ai/DeepEP/blob/0297fc801788b14b338a46554faca28d419e518a/docs/legacy.md
  benchmarks: [low_latency]
  gpus: [H800]
  fabrics: [infiniband]
  metrics: [dispatch_us, combine_us]
  runs:
    - {nodes: 1, ranks: 8, values: [77, 114]}
    - {nodes: 2, ranks: 16, values: [118, 195]}
    - {nodes: 4, ranks: 32, values: [155, 273]}
    - {nodes: 8, ranks: 64, values: [173, 314]}
    - {nodes: 16, ranks: 128, values: [192, 369]}

# The source does not say which rank's figure it gives, and ours is the slowest's. Hence the wider margin.
- reference: DeepEP V2's Hopper nodes on ConnectX-7
  source: https://github.com/deepseek-ai/DeepEP/blob/0297fc801788b14b338a46554faca28d419e518a/README.md
  benchmarks: [v2]
  gpus: [H100, H200, H800]
  fabrics: [infiniband]
  variant: tokens=8192
  metrics: [dispatch_fp8_rdma_GBps, combine_rdma_GBps]
  slow_below: 80
  runs:
    - {nodes: 2, ranks: 16, values: [90, 81]}
    - {nodes: 4, ranks: 32, values: [61, 61]}

- reference: DeepEP V2's Blackwell nodes on ConnectX-7
  source: https://github.com/deepseek-ai/DeepEP/blob/0297fc801788b14b338a46554faca28d419e518a/README.md
  benchmarks: [v2]
  gpus: [B200]
  fabrics: [infiniband]
  variant: tokens=8192
  metrics: [dispatch_fp8_rdma_GBps, combine_rdma_GBps]
  slow_below: 80
  runs:
    - {nodes: 2, ranks: 16, values: [90, 91]}
