summary: bandwidth between each GPU and its host, between GPUs, and across an NVLink rack
vendor: nvidia

parameters:
  - name: scope
    type: choice
    choices: [node, rack]
    default: "{{if and .multi_node_nvlink (gt .nodes 1)}}rack{{else}}node{{end}}"
    help: each node by itself, or every pair of GPUs on all the nodes; where NVLink joins those, the default is rack
  - name: test
    type: list
    pattern: '[a-z]\w*'
    default: >-
      {{if eq .scope "rack"}}multinode_device_to_device_memcpy_read_ce
      {{- else}}host_to_device_memcpy_ce,device_to_host_memcpy_ce,device_to_device_memcpy_read_ce,
      {{- "device_to_device_bidirectional_memcpy_read_ce"}}{{end}}
    help: the tests, as `nvbandwidth --list` names them
  - name: buffer
    type: size
    default: 512M
    help: the size of each copy, in whole MiB
  - name: samples
    type: int
    min: 1
    default: 3
    help: measurements of each copy, of which the median counts
  - name: extra_args
    type: words
    help: more arguments for the program, split at spaces; -d if it may not set its CPU affinity

constraints:
  - require: and (gt (bytes .buffer) 0) (eq (mod (bytes .buffer) 1048576) 0)
    message: buffer ({{.buffer}}) must be a whole number of MiB, such as 512M
  - require: gt (len .test) 0
    message: test is empty; name one, as in test=host_to_device_memcpy_ce
  - require: or (eq .scope "node") (gt .ranks 1)
    message: scope=rack measures pairs of GPUs, and this job has one; use scope=node
  - require: or (eq .scope "node") (eq .nodes 1) .multi_node_nvlink
    message: scope=rack needs NVLink between the nodes; give --multi-node-nvlink=true if they have it, or use scope=node

launch:
  rank_per: '{{if eq .scope "rack"}}gpu{{else}}node{{end}}'
  bootstrap: mpi
  independent: '{{eq .scope "node"}}'
  variant: '{{if eq .scope "rack"}}rack{{end}}'

env:
  # Count the GPUs as nvidia-smi does.
  CUDA_DEVICE_ORDER: PCI_BUS_ID

image:
  sets: [nvbandwidth]
  path: /opt/nvbandwidth/bin
