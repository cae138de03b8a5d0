about: The user space of InfiniBand and RoCE
packages: [ibverbs-providers, ibverbs-utils, infiniband-diags, libibumad-dev, libibverbs-dev, libnuma-dev, librdmacm-dev]
