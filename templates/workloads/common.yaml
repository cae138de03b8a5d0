# Parameters that every workload has, because the targets read them.
parameters:
  - name: mpi
    type: choice
    choices: [pmix, pmi2, none]
    default: pmix
    help: how the ranks find each other; `srun --mpi=list` shows what the cluster has
  - name: bin_dir
    type: path
    help: the folder of the programs, as the ranks see it; without it they are looked up on PATH
