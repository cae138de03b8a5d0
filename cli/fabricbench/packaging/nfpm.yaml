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
  GPU communication benchmarks for clusters
  Renders and runs nccl-tests, rccl-tests, perftest, pplx-kernels and UCCL-EP,
  judges their results, and names the node, link or setting to blame.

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
