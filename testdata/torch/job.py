"""Provokes NCCL failures on one GPU. The logs beside this file are its output on an H200, with
PyTorch 2.11 and NCCL 2.28.9; only paths were shortened.

    duplicate.out  torchrun --nproc-per-node 2 job.py same
    ifname.out     NCCL_DEBUG=WARN NCCL_SOCKET_IFNAME=nope0 torchrun job.py same
    plugin.out     NCCL_NET=Libfabric torchrun job.py same
    sockets.out    NCCL_DEBUG=INFO torchrun --nproc-per-node 2 job.py ok
    segv.out, oom.out, stall.out: torchrun --nproc-per-node 2 job.py MODE
    raise.out      two ranks started by hand, in the mode raise
"""

import ctypes
import datetime
import os
import sys
import time

import torch
import torch.distributed as dist

mode: str = sys.argv[1]
rank: int = int(os.environ["RANK"])
if mode != "same":
    os.environ["NCCL_HOSTID"] = f"host{rank}"  # so that NCCL takes the ranks for two nodes
torch.cuda.set_device(0)
dist.init_process_group("nccl", timeout=datetime.timedelta(seconds=8))
x: torch.Tensor = torch.ones(1 << 22, device="cuda")
dist.all_reduce(x)
torch.cuda.synchronize()
if rank == 1 and mode == "segv":
    ctypes.string_at(8)
if rank == 1 and mode == "raise":
    raise ValueError("bad batch")
if rank == 1 and mode == "stall":
    time.sleep(25)
if rank == 1 and mode == "oom":
    torch.ones(1 << 40, device="cuda")
dist.all_reduce(x)
torch.cuda.synchronize()
print("done", x[0].item())
dist.destroy_process_group()
