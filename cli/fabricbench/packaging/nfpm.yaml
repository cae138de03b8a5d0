# dist.sh runs nfpm in a tree that install.sh has filled. The packages run no script: they add no
# user, start no service and leave slurm.conf alone.
name: fabricbench
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: "1"
section: admin
maintainer: The fabricbench maintainers
license: Apache-2.0
description: |-
  Tests GPU clusters, and names the node, NIC or switch at fault
  Runs and judges nccl-tests, rccl-tests, perftest, DeepEP, UCCL-EP,
  pplx-kernels, gpu-burn, nvbandwidth and DCGM's diagnostic on Slurm,
  Kubernetes or ssh hosts. Accepts and burns in a new cluster or NVLink rack,
  tests idle nodes in rotation, tracks each node's health, retests repaired
  nodes, and explains why a training job died or hangs.

overrides:
  deb:
    depends: ["libc6 (>= ${GLIBC})"]
  rpm:
    depends: ["glibc >= ${GLIBC}", bash]

contents:
  - {src: usr/bin/fabricbench, dst: /usr/bin/fabricbench}
  - {src: usr/lib/systemd/system/*, dst: /usr/lib/systemd/system/}
  - {src: usr/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: usr/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: usr/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: usr/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: usr/share/doc/fabricbench, dst: /usr/share/doc/fabricbench, type: tree}
  - {dst: /usr/share/fabricbench, type: dir}
  - {dst: /usr/share/fabricbench/hooks, type: dir}
  - {src: usr/share/fabricbench/hooks/*.sh, dst: /usr/share/fabricbench/hooks/}
  # The hooks look for their settings beside them, and an admin looks in /etc.
  - {dst: /etc/fabricbench, type: dir}
  - {src: usr/share/fabricbench/hooks/hooks.conf, dst: /etc/fabricbench/hooks.conf, type: config|noreplace}
  - {src: /etc/fabricbench/hooks.conf, dst: /usr/share/fabricbench/hooks/hooks.conf, type: symlink}
