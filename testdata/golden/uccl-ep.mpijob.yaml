# Written by fabricbench.
# The cluster needs:
# - the MPI operator, whose CRD is too large for an apply without --server-side:
#     kubectl apply --server-side -f https://raw.githubusercontent.com/kubeflow/mpi-operator/v0.6.0/deploy/v2beta1/mpi-operator.yaml
# - the device plugin for nvidia.com/gpu
# - the EFA device plugin for vpc.amazonaws.com/efa, and huge pages on the nodes
#
# Run the job, read its log, and delete it, which must come before another apply:
#   kubectl apply -f uccl-ep-internode.mpijob.yaml
#   kubectl wait --for=condition=Running --timeout=1h mpijob/uccl-ep-internode
#   kubectl logs --follow job/uccl-ep-internode-launcher | tee uccl-ep-internode.out
#   kubectl delete -f uccl-ep-internode.mpijob.yaml
#   fabricbench report uccl-ep-internode.out
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: uccl-ep-internode
  labels:
    app.kubernetes.io/managed-by: fabricbench
spec:
  slotsPerWorker: 8
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    cleanPodPolicy: Running
    # A retry would repeat the benchmark and hide its failure.
    backoffLimit: 0
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          # On a GPU node too, because the image would fill a small node's disk.
          nodeSelector:
            kubernetes.io/arch: amd64
            node.kubernetes.io/instance-type: "p6-b300.48xlarge"
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            - {key: capacity-reservation, operator: Exists, effect: NoSchedule}
          containers:
            - name: launcher
              image: "registry.example/uccl-ep:efa1.48.0-ucclda914a2-cu13"
              resources:
                requests: {cpu: "1", memory: 2Gi}
              command:
                - /bin/bash
                - -c
                - |
                  # Quoted text is meant literally, and the launcher calls task:
                  # shellcheck disable=SC1003,SC1091,SC1110,SC1111,SC1112,SC2016,SC2028,SC2088,SC2317,SC2329

                  # The "fabricbench:" lines tell the collector what this log is.
                  mark() { echo "fabricbench: $*"; }
                  warn() { echo "fabricbench: warning: $1" >&2; }
                  now() { date -u +%Y-%m-%dT%H:%M:%SZ; }
                  quoted() {
                    local text=${1//\\/\\\\}
                    text=${text//\"/\\\"}
                    echo "\"${text//$'\n'/\\n}\""
                  }
                  finish() {
                    if [[ -n ${2-} ]]; then echo "fabricbench: error: $2" >&2; fi
                    mark exit "status=$1 time=$(now)"
                    exit "$1"
                  }

                  # call FUNCTION [ARGUMENT...] prints a script that runs the function on another node. That script has the node's
                  # name in $node, and the functions (-f) and variables (-p) that were given to send_to_nodes.
                  # shellcheck disable=SC2034
                  node='' node_setup=('node=${FABRICBENCH_NODE:-${SLURMD_NODENAME:-$(uname -n)}}')
                  send_to_nodes() { node_setup+=("$(declare "$@")"); }
                  call() {
                    printf '%s\n' "${node_setup[@]}"
                    declare -f "$1"
                    printf '%q ' "$@"
                  }
                  send_to_nodes -f mark warn
                  id=$(date -u +%Y%m%d%H%M%S)
                  mark job "id=$id time=$(now)"
                  cat <<'MARKERS'
                  fabricbench: workload name=uccl-ep target=mpijob profile=aws-p6-b300 gpus_per_node=8
                  fabricbench: hardware gpu=B300 gpus_per_node=8 fabric=efa nics=16 nic_gbps=400
                  fabricbench: parameters test=internode tokens=4096 hidden=7168 topk=8 experts=256 mpi=none
                  fabricbench: env FI_EFA_FORK_SAFE=1 FI_EFA_USE_DEVICE_RDMA=1 FI_PROVIDER=efa NCCL_DEBUG=INFO
                  fabricbench: pins image=registry.example/uccl-ep:efa1.48.0-ucclda914a2-cu13
                  fabricbench: pins cuda=13.0.3 ubuntu=24.04 gdrcopy=v2.5.2 efa=1.48.0 nccl=v2.30.4-1
                  fabricbench: pins nccl-tests=v2.18.3 torch=2.11.0 uccl=da914a2054c29725464803e379bb3b98de90dfa1
                  fabricbench: pins sm=80,86,89,90,100,103 kernel-sm=90a+PTX,100a+PTX,103a+PTX nanobind=2.9.2
                  fabricbench: pins ninja=1.11.1.4 numpy=2.2.6 pynvml=13.0.1 setuptools=78.1.1
                  MARKERS

                  ssh_options=()
                  hostfile=/etc/mpi/hostfile
                  read_hosts() {
                    mapfile -t hosts < <(LC_ALL=C awk '{ gsub(/#.*|[^[:print:]\t]/, "") } NF { print $1 }' "$1")
                    ((${#hosts[@]} == $2)) || finish 2 "the job was rendered with --nodes $2, and $1 lists ${#hosts[@]}"
                  }
                  read_hosts "$hostfile" 8
                  # A name may not resolve at first, and sshd may start late.
                  deadline=$((SECONDS + ${WAIT_SECONDS:-600}))
                  await_ssh() {
                    local error
                    until error=$(ssh -n -o ConnectTimeout=5 -o BatchMode=yes "${ssh_options[@]}" "$1" true 2>&1); do
                      ((SECONDS < deadline)) || finish 1 "cannot reach $1: $error"
                      sleep 1
                    done
                  }
                  ssh_options=(-o StrictHostKeyChecking=no -o ConnectionAttempts=10)
                  for host in "${hosts[@]}"; do await_ssh "$host"; done
                  mark nodes "list=$(IFS=, && echo "${hosts[*]#*@}")"
                  export MASTER_ADDR=${hosts[0]#*@}

                  # Runs in every task, inside the container, where these values beat the image's own.
                  task() {
                    ulimit -S -l hard # RDMA locks memory, and a task may inherit a low limit
                    export RANK=$OMPI_COMM_WORLD_RANK WORLD_SIZE=$OMPI_COMM_WORLD_SIZE
                    export LOCAL_RANK=$OMPI_COMM_WORLD_LOCAL_RANK LOCAL_WORLD_SIZE=$OMPI_COMM_WORLD_LOCAL_SIZE
                    export NODE_RANK=$((RANK / LOCAL_WORLD_SIZE)) MASTER_PORT=29500
                    export FI_EFA_FORK_SAFE=1
                    export FI_EFA_USE_DEVICE_RDMA=1
                    export FI_PROVIDER=efa
                    export NCCL_DEBUG=INFO
                    export OMP_NUM_THREADS=8
                    export PYTHONFAULTHANDLER=1
                    PATH=/opt/venv/bin:$PATH
                    local source=/opt/uccl/ep
                    if [[ -d ${SOURCE_DIR:=$source} ]]; then cd "$SOURCE_DIR" || return; fi
                    exec "$@"
                  }

                  # Called by its full path, mpirun finds its daemon on the other nodes too.
                  mpirun=$(command -v mpirun) || finish 127 'there is no mpirun; the launcher needs Open MPI'
                  # Open MPI 4 and 5 have different names for these.
                  export OMPI_MCA_orte_keep_fqdn_hostnames=true PRTE_MCA_prte_keep_fqdn_hostnames=true
                  if ((${#ssh_options[@]})); then
                    export OMPI_MCA_plm_rsh_args="${ssh_options[*]}" PRTE_MCA_plm_ssh_args="${ssh_options[*]}"
                  fi
                  options=(--hostfile "$hostfile" --bind-to none)
                  if ((EUID == 0)); then options+=(--allow-run-as-root); fi
                  # ssh starts the ranks without this shell's variables and the image's.
                  forward='^(PATH|LD_LIBRARY_PATH|LD_PRELOAD|PYTHONPATH|OPAL_PREFIX|MASTER_ADDR|SOURCE_DIR|(NCCL|RCCL|NVSHMEM|UCCL|UCX|FI|OFI|HSA|SHARP|PMIX_MCA)_.*|CPATH|LIBRARY_PATH|MPI_HOME|PER_EXPERT_BATCHING)$'
                  for name in $(compgen -e); do
                    if [[ $name =~ $forward ]]; then options+=(-x "$name"); fi
                  done

                  ends=$((SECONDS + 1800))
                  check_time() { ((SECONDS < ends)) || finish 124 'the job has reached its time limit; raise --time, unless a step hung'; }
                  launch() {
                    check_time
                    # The command travels as one word, because mpirun takes some words, such as ":", for its own.
                    "$mpirun" "${options[@]}" -np 64 --map-by ppr:8:node --timeout $((ends - SECONDS)) --tag-output \
                      /bin/bash -c "$(call task "$@")" </dev/null && return
                    local failure=$?
                    check_time
                    return "$failure"
                  }

                  # A step that fails does not stop the next. The job exits with the status of the first that failed.
                  status=0 after_step=true
                  step() {
                    mark step "program=${1##*/}"
                    launch "$@" || status=$((status ? status : $?))
                    "$after_step"
                  }

                  step python3 bench/test_internode.py --num-tokens 4096 --hidden 7168 --num-topk 8 --num-experts 256 --test-ll-compatibility

                  finish "$status"
    Worker:
      replicas: 8
      restartPolicy: Never
      template:
        spec:
          nodeSelector:
            kubernetes.io/arch: amd64
            node.kubernetes.io/instance-type: "p6-b300.48xlarge"
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            - {key: capacity-reservation, operator: Exists, effect: NoSchedule}
          affinity:
            # Two workers on one node would test no fabric.
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      training.kubeflow.org/job-name: uccl-ep-internode
                      training.kubeflow.org/job-role: worker
          containers:
            - name: worker
              image: "registry.example/uccl-ep:efa1.48.0-ucclda914a2-cu13"
              securityContext:
                capabilities:
                  add: [IPC_LOCK, SYS_ADMIN]
              resources:
                limits:
                  nvidia.com/gpu: 8
                  vpc.amazonaws.com/efa: 16
                  hugepages-2Mi: 5120Mi
                requests:
                  nvidia.com/gpu: 8
                  vpc.amazonaws.com/efa: 16
                  hugepages-2Mi: 5120Mi
                  memory: 32000Mi
              volumeMounts:
                - {name: shared-memory, mountPath: /dev/shm}
          volumes:
            - {name: shared-memory, emptyDir: {medium: Memory}}
