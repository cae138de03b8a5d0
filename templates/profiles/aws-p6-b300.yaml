summary: AWS p6-b300.48xlarge, 8 B300 and 16 EFA devices a node
gpu: B300
fabric: efa
nics: 16
nic_gbps: 400
instance_type: p6-b300.48xlarge
