# shellcheck shell=bash disable=SC2016,SC2154
# What each task of doctor's trial does in place of the benchmark. Needs log.sh and call.sh.

report() { mark inside "node=$node $1=$(quoted "$2")"; }

# count_usable FILE... prints how many of the devices this task may read and write.
count_usable() {
  local device count=0
  for device; do
    if [[ -r $device && -w $device ]]; then count=$((count + 1)); fi
  done
  echo "$count"
}

# report_environment PROGRAM... reports the missing programs and libraries, and the devices that this task can use.
# It fails if a program is missing.
report_environment() {
  local root=${FABRICBENCH_PROBE_ROOT//%h/$node} program found library arrow place status=0
  for program; do
    if found=$(type -P "${program}_mpi" || type -P "$program") && [[ -x $found ]]; then
      ldd "$found" 2>/dev/null | while read -r library arrow place; do
        [[ "$arrow $place" != '=> not found' ]] || report library "$library"
      done
    else
      report program "$program"
      status=127
    fi
  done
  report nvidia "$(count_usable "$root"/dev/nvidia[0-9]*)"
  if (($(count_usable "$root/dev/kfd"))); then report amd "$(count_usable "$root"/dev/dri/renderD*)"; fi
  for library in "$root"/{.singularity.d/libs,usr/lib,usr/lib64,usr/lib/*,usr/local/nvidia/lib64}/libcuda.so.1; do
    if [[ -e $library ]]; then report driver "$library"; fi
  done
  # libibverbs needs a device's entry in sysfs too.
  if compgen -G "$root/sys/class/infiniband/*" >/dev/null; then
    report rdma "$(count_usable "$root"/dev/infiniband/uverbs*)"
  fi
  report finished yes
  return "$status"
}

# Rank 0 listens where the benchmark's would, and the other rank connects to it. bash cannot listen, so perl does.
connect_ranks() {
  ((WORLD_SIZE > 1)) || return 0
  if ! type -P perl >/dev/null; then
    report met unknown
    return
  fi
  perl -MIO::Socket::INET -e '
    alarm 60;
    my $id = "fabricbench " . ($ENV{SLURM_JOB_ID} // "trial");
    my ($peer, %to) = (undef, PeerAddr => $ENV{MASTER_ADDR}, PeerPort => $ENV{MASTER_PORT});
    if ($ENV{RANK} == 0) {
      my $server = IO::Socket::INET->new(LocalPort => $ENV{MASTER_PORT}, Listen => 1, ReuseAddr => 1) or die "$@\n";
      $peer = $server->accept;
    }
    sleep 1 until $peer ||= IO::Socket::INET->new(%to);
    print $peer "$id\n";
    exit(<$peer> ne "$id\n");
  ' && report met yes
}

# Runs the benchmark in place of the task. Ranks that do not find each other would wait for ever.
run_briefly() { exec timeout --kill-after=5 120 "$@"; }

send_to_nodes -f quoted report count_usable report_environment connect_ranks run_briefly
