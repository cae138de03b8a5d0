summary: AWS p5en.48xlarge, 8 H200 and 16 EFA devices a node
gpu: H200
fabric: efa
nics: 16
nic_gbps: 200
instance_type: p5en.48xlarge
workloads:
  nccl-tests:
    # AWS's public build.
    image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9
