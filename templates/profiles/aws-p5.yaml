summary: AWS p5.48xlarge, 8 H100 and 32 EFA devices a node
gpu: H100
fabric: efa
nics: 32
nic_gbps: 100
instance_type: p5.48xlarge
workloads:
  nccl-tests:
    # AWS's public build.
    image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9
