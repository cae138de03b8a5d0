# What every workload starts from. The targets read these parameters.
parameters:
  - name: mpi
    type: choice
    choices: [pmix, pmi2, none]
    default: '{{if eq .rendezvous "mpi"}}pmix{{else}}none{{end}}'
    help: how srun lets the ranks find each other; `srun --mpi=list` shows what the cluster has
  - name: bin_dir
    type: path
    help: the folder of the programs, as the ranks see it; without it they are looked up on PATH

launch:
  rank_per: gpu
  rendezvous: mpi
