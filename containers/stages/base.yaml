# Follows every base image, and starts every build on a host.
packages: [autoconf, automake, build-essential, ca-certificates, curl, git, libtool, pkg-config
  {{- if .InImage}}, gdb, kmod, openssh-client, openssh-server{{end}}]
{{- if .InImage}}
about: Build tools, gdb for core dumps, and the sshd through which mpirun starts ranks
run:
  - mkdir -p /var/run/sshd
  - printf 'StrictModes no\n' >/etc/ssh/sshd_config.d/ranks.conf
  - printf 'StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n' >/etc/ssh/ssh_config.d/ranks.conf
{{- end}}
