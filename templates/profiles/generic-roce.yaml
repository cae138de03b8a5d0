# NCCL picks the GID itself from 2.21. The traffic class, NCCL_IB_TC, is the site's to set.
summary: 8 GPUs a node over RoCE
fabric: roce
