summary: 8 GPUs a node over InfiniBand
fabric: infiniband
